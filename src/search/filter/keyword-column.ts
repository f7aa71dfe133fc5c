/**
 * A `keyword` field (of width 1) or a `tags` field. Each value is held as the keyed hash of its JSON, in three words, so
 * a slot has one size whatever it holds.
 *
 * A UUID can be compared by its spelling or by its value. So its first word is taken from the hash of its own spelling,
 * and the other two from the hash of its usual spelling. Comparing all three words tells spellings apart; comparing the
 * last two does not. Two different UUIDs agree in those with a chance of 2^-64.
 */

import { HASH_WORDS, type KeyedHash } from '../../crypto/keyed-hash.js';
import { quote } from '../../errors.js';
import { Bitset } from '../../slots/bitset.js';
import { PagedArray } from '../../slots/paged-array.js';
import type { FieldColumn } from './column.js';
import type { FieldTest, Scalar } from './condition.js';
import { HashIndex, NOT_FOUND } from './hash-index.js';
import { badFilter } from './parse.js';
import { canonicalUuid } from './uuid.js';

/** A slot's `shape` is one of these, or `LIST` plus the list's length. */
const MISSING = 0;
const SINGLE = 1;
const LIST = 2;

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
      this.hashInto(element, this.hashes.pageOf(slot), this.hashes.startOf(slot) + index * HASH_WORDS);
    });
  }

  evaluate(test: FieldTest): Bitset {
    if (test.kind === 'range') {
      throw badFilter(`${quote(this.field)} holds keywords, which have no order. Declare it a number or a datetime.`);
    }
    const { shapes } = this;
    if (test.kind === 'exists' && test.filled) return this.filled();
    if (test.kind === 'exists') return Bitset.where(shapes.rows, (slot) => shapes.get(slot) !== MISSING);
    if (test.kind === 'outside') return this.withElement([...test.values, null], false, test.uuids);
    const scalars = test.values.filter((value): value is Scalar => !Array.isArray(value));
    const matches = this.withElement(scalars, true, test.uuids);
    for (const value of test.values) if (Array.isArray(value)) matches.unite(this.withEqualList(value));
    return matches;
  }

  state(): ArrayBufferView[] {
    return [...this.shapes.pages, ...this.hashes.pages];
  }

  private hashesOf(values: Scalar[]): Uint32Array {
    const words = new Uint32Array(values.length * HASH_WORDS);
    for (const [index, value] of values.entries()) this.hashInto(value, words, index * HASH_WORDS);
    return words;
  }

  private hashInto(value: unknown, words: Uint32Array, at: number): void {
    const usual = canonicalUuid(value) ?? value;
    this.hash.into(JSON.stringify(usual), words, at);
    if (usual !== value) words[at] = this.hash.all([JSON.stringify(value)])[0];
  }

  /** A set of the values, as a test of whether the hash at `page[at]` is in it. */
  private setOf(values: Scalar[], anySpelling: boolean): (page: Uint32Array, at: number) => boolean {
    const words = this.hashesOf(values);
    // The first word tells the spelling, so the second stands in for it on both sides of the comparison.
    if (anySpelling) for (let at = 0; at < words.length; at += HASH_WORDS) words[at] = words[at + 1];
    // A roomy table ends most look-ups at an empty cell.
    const wanted = HashIndex.of(words, 4 * values.length + 1024);
    if (!anySpelling) return (page, at) => wanted.find(page, at) !== NOT_FOUND;
    const unspelled = new Uint32Array(HASH_WORDS);
    return (page, at) => {
      unspelled[0] = page[at + 1];
      unspelled[1] = page[at + 1];
      unspelled[2] = page[at + 2];
      return wanted.find(unspelled, 0) !== NOT_FOUND;
    };
  }

  /** The slots that hold one value other than null, or a list with anything in it. */
  private filled(): Bitset {
    const { shapes } = this;
    return this.withElement([null], false).unite(Bitset.where(shapes.rows, (slot) => shapes.get(slot) > LIST));
  }

  /** The slots with an element that is among the values, or with one that is not. */
  private withElement(values: Scalar[], among: boolean, anySpelling = false): Bitset {
    const { shapes, hashes } = this;
    const isWanted = this.setOf(values, anySpelling);
    const missingMatches = among && values.includes(null);
    return Bitset.where(shapes.rows, (slot) => {
      const shape = shapes.get(slot);
      const count = shape > SINGLE ? shape - LIST : shape;
      let found = shape === MISSING && missingMatches;
      for (let index = 0; index < count; index++) {
        if (isWanted(hashes.pageOf(slot), hashes.startOf(slot) + index * HASH_WORDS) === among) found = true;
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
