import { HASH_WORDS, type KeyedHash } from '../../crypto/keyed-hash.js';
import { quote } from '../../errors.js';
import { Bitset } from '../../slots/bitset.js';
import { PagedArray } from '../../slots/paged-array.js';
import type { FieldColumn } from './column.js';
import type { FieldTest, Scalar } from './condition.js';
import { HashIndex, NOT_FOUND } from './hash-index.js';
import { badFilter } from './parse.js';

/** A slot's `shape` is one of these, or `LIST` plus the list's length. */
const MISSING = 0;
const SINGLE = 1;
const LIST = 2;

/** A `keyword` field (of width 1) or a `tags` field. Values are compared by the keyed hash of their JSON. */
export class KeywordColumn implements FieldColumn {
  private readonly field: string;
  private readonly hash: KeyedHash;
  private readonly shapes: PagedArray<Uint16Array>;
  private readonly hashes: PagedArray<Uint32Array>;

  constructor(field: string, slots: number, width: number, hash: KeyedHash) {
    this.field = field;
    this.hash = hash;
    this.shapes = new PagedArray(Uint16Array, slots);
    this.hashes = new PagedArray(Uint32Array, slots, width * HASH_WORDS);
  }

  static slotBytes(width: number): number {
    return 2 + 4 * HASH_WORDS * width;
  }

  set(slot: number, value: unknown): void {
    const values: unknown[] = Array.isArray(value) ? value : value === undefined ? [] : [value];
    this.shapes.set(slot, Array.isArray(value) ? LIST + value.length : values.length);
    values.forEach((element, index) => {
      this.hash.into(JSON.stringify(element), this.hashes.pageOf(slot), this.hashes.startOf(slot) + index * HASH_WORDS);
    });
  }

  evaluate(test: FieldTest): Bitset {
    if (test.kind === 'range') {
      throw badFilter(`${quote(this.field)} holds keywords, which have no order. Declare it a number or a datetime.`);
    }
    const { shapes } = this;
    if (test.kind === 'exists') return Bitset.where(shapes.rows, (slot) => shapes.get(slot) !== MISSING);
    if (test.kind === 'outside') return this.withElement([...test.values, null], false);
    const scalars = test.values.filter((value): value is Scalar => !Array.isArray(value));
    const matches = this.withElement(scalars, true);
    for (const value of test.values) if (Array.isArray(value)) matches.unite(this.withEqualList(value));
    return matches;
  }

  state(): ArrayBufferView[] {
    return [...this.shapes.pages, ...this.hashes.pages];
  }

  private hashesOf(values: Scalar[]): Uint32Array {
    return this.hash.all(values.map((value) => JSON.stringify(value)));
  }

  /** The slots with an element that is among the values, or with one that is not. */
  private withElement(values: Scalar[], among: boolean): Bitset {
    const { shapes, hashes } = this;
    // A roomy table ends most look-ups at an empty cell.
    const wanted = HashIndex.of(this.hashesOf(values), 4 * values.length + 1024);
    const missingMatches = among && values.includes(null);
    return Bitset.where(shapes.rows, (slot) => {
      const shape = shapes.get(slot);
      const count = shape > SINGLE ? shape - LIST : shape;
      let found = shape === MISSING && missingMatches;
      for (let index = 0; index < count; index++) {
        const position = wanted.find(hashes.pageOf(slot), hashes.startOf(slot) + index * HASH_WORDS);
        if ((position !== NOT_FOUND) === among) found = true;
      }
      return found;
    });
  }

  private withEqualList(values: Scalar[]): Bitset {
    const { shapes, hashes } = this;
    const wanted = this.hashesOf(values);
    return Bitset.where(
      shapes.rows,
      (slot) =>
        shapes.get(slot) === LIST + values.length &&
        wanted.every((word, index) => word === hashes.pageOf(slot)[hashes.startOf(slot) + index]),
    );
  }
}
