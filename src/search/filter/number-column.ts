import { quote } from '../../errors.js';
import { Bitset } from '../../slots/bitset.js';
import { PagedArray } from '../../slots/paged-array.js';
import type { FieldColumn } from './column.js';
import type { FieldTest, RangeOperator } from './condition.js';
import { parseDatetime } from './datetime.js';
import { badFilter } from './parse.js';

export type NumericType = 'number' | 'boolean' | 'datetime';

export const EXPECTED: Record<NumericType, string> = {
  number: 'a number',
  boolean: 'true or false',
  datetime: 'an ISO 8601 date or time, such as "2026-01-31T09:30:00Z"',
};

/** The number that stands for a value in a column of this type, or undefined if it does not belong there. */
export function numberFor(type: NumericType, value: unknown): number | undefined {
  if (type === 'datetime') return typeof value === 'string' ? parseDatetime(value) : undefined;
  return typeof value === type ? Number(value) : undefined;
}

/** A `number`, `boolean` or `datetime` field. NaN stands for null and for missing, and fails every comparison. */
export class NumberColumn implements FieldColumn {
  private readonly field: string;
  private readonly type: NumericType;
  private readonly present: Bitset;
  private readonly values: PagedArray<Float64Array>;

  constructor(field: string, slots: number, type: NumericType) {
    this.field = field;
    this.type = type;
    this.present = new Bitset(slots);
    this.values = new PagedArray(Float64Array, slots);
  }

  static bytesFor(slots: number): number {
    return Bitset.bytesFor(slots) + 8 * slots;
  }

  set(slot: number, value: unknown): void {
    if (value === undefined) this.present.delete(slot);
    else this.present.add(slot);
    this.values.set(slot, numberFor(this.type, value) ?? Number.NaN);
  }

  evaluate(test: FieldTest): Bitset {
    if (test.kind === 'exists' && test.filled) return this.evaluate({ kind: 'outside', values: [] });
    if (test.kind === 'exists') return this.present.copy();
    if (test.kind === 'range') return this.inRange(test.operator, test.value);
    const wanted = new Set(test.values.map((value) => (value === null ? Number.NaN : this.operand(value))));
    const among = test.kind === 'in';
    if (!among) wanted.add(Number.NaN);
    return Bitset.where(this.values.rows, (slot) => wanted.has(this.values.get(slot)) === among);
  }

  state(): ArrayBufferView[] {
    return [this.present.words, ...this.values.pages];
  }

  private inRange(operator: RangeOperator, operand: unknown): Bitset {
    if (this.type === 'boolean') throw badFilter(`${quote(this.field)} is a boolean, which has no range. Use $eq.`);
    const sign = operator === '$gt' || operator === '$gte' ? 1 : -1;
    const inclusive = operator === '$gte' || operator === '$lte';
    const bound = sign * this.operand(operand);
    return Bitset.where(this.values.rows, (slot) => {
      const value = sign * this.values.get(slot);
      return inclusive ? value >= bound : value > bound;
    });
  }

  private operand(value: unknown): number {
    const number = numberFor(this.type, value);
    if (number !== undefined) return number;
    throw badFilter(
      `${quote(this.field)} is a ${this.type} field. Compare it with ${EXPECTED[this.type]}, not ${quote(value)}.`,
    );
  }
}
