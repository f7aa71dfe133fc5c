/**
 * A `keyword` field or a `tags` field. Each value is held as the keyed hash of its JSON, in three words.
 *
 * A UUID can be compared by its spelling or by its value. So its first word is taken from the hash of its own spelling,
 * and the other two from the hash of its usual spelling. Comparing all three words tells spellings apart; comparing the
 * last two does not. Two different UUIDs agree in those with a chance of 2^-64.
 */

import { HASH_WORDS, type KeyedHash } from '../../crypto/keyed-hash.js';
import { quote } from '../../errors.js';
import { filterKernels } from '../../kernels/filters.js';
import type { Bitset } from '../../slots/bitset.js';
import type { PagedArray } from '../../slots/paged-array.js';
import type { FieldColumn } from './column.js';
import type { FieldTest, Scalar } from './condition.js';
import type { Elements } from './elements.js';
import { MOST_PACKED_TAGS } from './fields.js';
import { NO_HASH, WantedHashes } from './hash-column.js';
import { badFilter } from './refusals.js';
import { columnArray, type Sweep } from './sweep.js';
import { canonicalUuid } from './uuid.js';

/** A slot's `shape` is one of these, or `LIST` plus the list's length. */
const MISSING = 0;
const SINGLE = 1;
const LIST = 2;

const NO_HASHES = new Uint32Array(0);

export class KeywordColumn implements FieldColumn {
  private readonly kernels = filterKernels();
  private readonly field: string;
  private readonly hash: KeyedHash;
  private readonly shapes: PagedArray<Uint16Array>;
  private readonly elements: Elements;
  /** Most fields hold one value, whose hash then needs no new array. */
  private readonly oneHash = new Uint32Array(HASH_WORDS);

  constructor(field: string, slots: number, hash: KeyedHash, elements: Elements) {
    this.field = field;
    this.hash = hash;
    this.shapes = columnArray(Uint16Array, slots);
    this.elements = elements;
  }

  /** Without its elements. */
  static bytesFor(slots: number): number {
    return 2 * slots;
  }

  set(slot: number, value: unknown): void {
    const oldShape = this.shapes.get(slot);
    const isList = Array.isArray(value);
    const hashes = isList ? this.hashesOf(value) : value === undefined ? NO_HASHES : this.hashOf(value);
    this.elements.set(slot, hashes, oldShape > SINGLE ? oldShape - LIST : oldShape);
    this.shapes.set(slot, (isList ? LIST : MISSING) + hashes.length / HASH_WORDS);
  }

  async evaluate(test: FieldTest, sweep: Sweep): Promise<Bitset> {
    if (test.kind === 'range') {
      throw badFilter(`${quote(this.field)} holds keywords, which have no order. Declare it a number or a datetime.`);
    }
    if (test.kind === 'exists')
      return (await (test.filled ? this.empty(sweep) : this.shaped([MISSING], sweep))).invert();
    if (test.kind === 'outside') {
      const wanted = await this.wanted([...test.values, null], sweep, test.uuids);
      wanted.add(NO_HASH);
      return this.elements.slotsWithOther(wanted, sweep);
    }
    const scalars = test.values.filter((value): value is Scalar => !Array.isArray(value));
    const matches = await this.elements.slotsWith(await this.wanted(scalars, sweep, test.uuids), sweep);
    if (scalars.includes(null)) matches.unite(await this.shaped([MISSING], sweep));
    for (const value of test.values) if (Array.isArray(value)) await this.addEqualLists(value, matches, sweep);
    return matches;
  }

  state(): ArrayBufferView[] {
    return [...this.shapes.pages, ...this.elements.state()];
  }

  private textOf(value: unknown): string {
    return this.elements.prefix + JSON.stringify(value);
  }

  /** Valid until the next call. */
  private hashOf(value: unknown): Uint32Array {
    const usual = canonicalUuid(value) ?? value;
    if (usual !== value) return this.hashesOf([value]);
    this.hash.into(this.textOf(value), this.oneHash, 0);
    return this.oneHash;
  }

  private hashesOf(values: unknown[]): Uint32Array {
    const usual = values.map((value) => canonicalUuid(value) ?? value);
    const words = this.hash.all(usual.map((value) => this.textOf(value)));
    for (let index = 0; index < values.length; index++) {
      if (usual[index] !== values[index]) words[index * HASH_WORDS] = this.hash.all([this.textOf(values[index])])[0];
    }
    return words;
  }

  /** It has room for one more. */
  private async wanted(values: Scalar[], sweep: Sweep, anySpelling = false): Promise<WantedHashes> {
    const wanted = new WantedHashes(values.length + 1, anySpelling);
    await sweep.forEachBatch(values, (batch) => wanted.add(this.hashesOf(batch)));
    return wanted;
  }

  private shaped(shapes: number[], sweep: Sweep): Promise<Bitset> {
    const { rows, pages } = this.shapes;
    const wanted = Uint16Array.from(shapes);
    return sweep.mark(rows, (page, marks) => this.kernels.markEqual(pages[page], wanted, marks));
  }

  /** The slots that hold nothing, null by itself, or a list with nothing in it. */
  private async empty(sweep: Sweep): Promise<Bitset> {
    const withNull = await this.elements.slotsWith(await this.wanted([null], sweep), sweep);
    return withNull.intersect(await this.shaped([SINGLE], sweep)).unite(await this.shaped([MISSING, LIST], sweep));
  }

  private async addEqualLists(values: Scalar[], matches: Bitset, sweep: Sweep): Promise<void> {
    if (values.length > MOST_PACKED_TAGS) return;
    const hashes = this.hashesOf(values);
    const addIfEqual = (slot: number): void => {
      if (this.elements.equals(slot, hashes)) matches.add(slot);
    };
    await sweep.forEachMember(await this.shaped([LIST + values.length], sweep), addIfEqual, 1 + values.length);
  }
}
