import { quote } from '../../errors.js';
import { filterKernels } from '../../kernels/filters.js';
import { Bitset } from '../../slots/bitset.js';
import type { PagedArray } from '../../slots/paged-array.js';
import type { FieldColumn } from './column.js';
import type { FieldTest, RangeTest } from './condition.js';
import { parseDatetime } from './datetime.js';
import { badFilter } from './refusals.js';
import { columnArray, type Sweep } from './sweep.js';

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

/** The nearest number above a finite one. */
function justAbove(number: number): number {
  if (number === 0) return Number.MIN_VALUE;
  const float = Float64Array.of(number);
  new BigInt64Array(float.buffer)[0] += number > 0 ? 1n : -1n;
  return float[0];
}

/** A `number`, `boolean` or `datetime` field. NaN stands for null and for missing, and fails every comparison. */
export class NumberColumn implements FieldColumn {
  private readonly kernels = filterKernels();
  private readonly field: string;
  readonly type: NumericType;
  private readonly present: Bitset;
  private readonly values: PagedArray<Float64Array>;

  constructor(field: string, slots: number, type: NumericType) {
    this.field = field;
    this.type = type;
    this.present = new Bitset(slots);
    this.values = columnArray(Float64Array, slots);
  }

  static bytesFor(slots: number): number {
    return Bitset.bytesFor(slots) + 8 * slots;
  }

  set(slot: number, value: unknown): void {
    if (value === undefined) this.present.delete(slot);
    else this.present.add(slot);
    this.values.set(slot, numberFor(this.type, value) ?? Number.NaN);
  }

  /** NaN if the slot has no value. */
  get(slot: number): number {
    return this.values.get(slot);
  }

  async evaluate(test: FieldTest, sweep: Sweep): Promise<Bitset> {
    if (test.kind === 'exists') return test.filled ? this.filled(sweep) : this.present.copy();
    if (test.kind === 'range') return this.inRanges(this.boundsOf(test), sweep);
    const wanted = Float64Array.from(
      test.values.filter((value) => value !== null),
      (value) => this.operand(value),
    ).sort();
    const bounds = new Float64Array(2 * wanted.length).map((_, at) => wanted[at >>> 1]);
    const equal = await this.inRanges(bounds, sweep);
    if (test.kind === 'outside') return equal.invert().intersect(await this.filled(sweep));
    return test.values.includes(null) ? equal.unite((await this.filled(sweep)).invert()) : equal;
  }

  state(): ArrayBufferView[] {
    return [this.present.words, ...this.values.pages];
  }

  private filled(sweep: Sweep): Promise<Bitset> {
    return this.inRanges(Float64Array.of(-Infinity, Infinity), sweep);
  }

  private inRanges(bounds: Float64Array, sweep: Sweep): Promise<Bitset> {
    const { rows, pages } = this.values;
    return sweep.mark(rows, (page, marks) => this.kernels.markInRanges(pages[page], bounds, marks));
  }

  /** The least and the greatest value that pass. */
  private boundsOf({ limits }: RangeTest): Float64Array {
    if (this.type === 'boolean') throw badFilter(`${quote(this.field)} is a boolean, which has no range. Use $eq.`);
    let [least, greatest] = [-Infinity, Infinity];
    for (const { operator, value } of limits) {
      const limit = this.operand(value);
      if (operator === '$gt' || operator === '$gte')
        least = Math.max(least, operator === '$gt' ? justAbove(limit) : limit);
      else greatest = Math.min(greatest, operator === '$lt' ? -justAbove(-limit) : limit);
    }
    return Float64Array.of(least, greatest);
  }

  private operand(value: unknown): number {
    const number = numberFor(this.type, value);
    if (number !== undefined) return number;
    throw badFilter(
      `${quote(this.field)} is a ${this.type} field. Compare it with ${EXPECTED[this.type]}, not ${quote(value)}.`,
    );
  }
}
