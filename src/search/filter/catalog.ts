import { HASH_WORDS, type KeyedHash } from '../../crypto/keyed-hash.js';
import { assert, quote } from '../../errors.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import { Bitset } from '../../slots/bitset.js';
import { sum } from '../../sum.js';
import type { FieldColumn } from './column.js';
import { type Condition, type FieldTest, type FieldType, ID_FIELD } from './condition.js';
import { type Fields, fieldValue } from './fields.js';
import { HashIndex, NOT_FOUND } from './hash-index.js';
import { KeywordColumn } from './keyword-column.js';
import { NumberColumn } from './number-column.js';
import { badFilter } from './parse.js';

function keywordWidth(type: FieldType, maxTags: number): number {
  return type === 'tags' ? maxTags : 1;
}

/** What memory holds of every slot: whether it is live, the keyed hash of its id, and its filter fields. */
export class Catalog {
  readonly hash: KeyedHash;
  readonly live: Bitset;
  readonly ids: HashIndex;
  /** The slots that are not free: the live ones, and the deleted ones that the index cannot use again yet. */
  private readonly taken: Bitset;
  /** The number of live slots, and a slot below which none is free. */
  private readonly counters = new Uint32Array(2);
  private readonly columns = new Map<string, FieldColumn>();

  constructor(slots: number, { filterFields, maxTags }: Fields, hash: KeyedHash) {
    this.hash = hash;
    this.live = new Bitset(slots);
    this.taken = new Bitset(slots);
    this.ids = new HashIndex(slots);
    for (const [field, type] of Object.entries(filterFields)) {
      const isKeyword = type === 'keyword' || type === 'tags';
      const column = isKeyword
        ? new KeywordColumn(field, slots, keywordWidth(type, maxTags), hash)
        : new NumberColumn(field, slots, type);
      this.columns.set(field, column);
    }
  }

  static bytesFor(slots: number, { filterFields, maxTags }: Fields): number {
    const columnBytes = Object.values(filterFields).map((type) =>
      type === 'keyword' || type === 'tags'
        ? slots * KeywordColumn.slotBytes(keywordWidth(type, maxTags))
        : NumberColumn.bytesFor(slots),
    );
    return HashIndex.bytesFor(slots) + 2 * Bitset.bytesFor(slots) + sum(columnBytes);
  }

  get count(): number {
    return this.counters[0];
  }

  get hasFields(): boolean {
    return this.columns.size > 0;
  }

  /** Makes a free slot live. An older record with this id has been removed by now. */
  add(slot: number, idHashes: Uint32Array, at: number, metadata: unknown): void {
    this.ids.set(slot, idHashes, at);
    this.setFields(slot, metadata);
    this.live.add(slot);
    this.taken.add(slot);
    this.counters[0]++;
  }

  setFields(slot: number, metadata: unknown): void {
    for (const [field, column] of this.columns) column.set(slot, fieldValue(metadata, field));
  }

  /** Ends the slot's record, if it has one. The slot stays taken until it is released. */
  remove(slot: number): void {
    if (this.live.has(slot)) {
      this.ids.delete(slot);
      this.live.delete(slot);
      this.counters[0]--;
    }
    this.taken.add(slot);
  }

  /** Makes a removed slot free. */
  release(slot: number): void {
    this.taken.delete(slot);
    this.counters[1] = Math.min(this.counters[1], slot);
  }

  /** The slot of the live record with this id, or `NO_BLOCK`. */
  slotOf(idHashes: Uint32Array, at: number): number {
    const slot = this.ids.find(idHashes, at);
    return slot === NOT_FOUND ? NO_BLOCK : slot;
  }

  slotsOf(idHashes: Uint32Array): Uint32Array {
    return new Uint32Array(idHashes.length / HASH_WORDS).map((_, index) => this.slotOf(idHashes, index * HASH_WORDS));
  }

  /** The lowest free slots. They stay free until they are added. */
  freeSlots(count: number): Uint32Array {
    const slots = new Uint32Array(count);
    for (let index = 0, from = this.counters[1]; index < count; index++) {
      const slot = this.taken.nextGap(from);
      assert(slot < this.taken.size, 'a rewrite comes before the free slots run out');
      slots[index] = slot;
      from = slot + 1;
    }
    if (count > 0) this.counters[1] = slots[0];
    return slots;
  }

  /** The live records that match. The caller leaves the set unchanged, and the catalog too until this settles. */
  async matching(condition: Condition | undefined): Promise<Bitset> {
    return condition ? this.evaluate(condition).intersect(this.live) : this.live;
  }

  state(): ArrayBufferView[] {
    const columns = [...this.columns.values()].flatMap((column) => column.state());
    return [this.counters, this.live.words, this.taken.words, ...this.ids.state(), ...columns];
  }

  /** Whether a restored `state` agrees with itself, in all that could otherwise hang a lookup or break an assertion. */
  isSound(): boolean {
    const { live, taken } = this;
    const [count, firstMaybeFree] = this.counters;
    // Inverting twice drops any bits past the last slot.
    const liveAndTaken = taken.copy().invert().invert().intersect(live);
    return (
      live.count() === count &&
      liveAndTaken.count() === count &&
      taken.nextGap(0) >= firstMaybeFree &&
      this.ids.isSound()
    );
  }

  private evaluate(condition: Condition): Bitset {
    if (condition.kind === 'field') return this.evaluateField(condition.field, condition.test);
    if (condition.kind === 'not') return this.evaluate(condition.part).invert();
    const matches = this.evaluate(condition.parts[0]);
    for (const part of condition.parts.slice(1)) {
      if (condition.kind === 'and') matches.intersect(this.evaluate(part));
      else matches.unite(this.evaluate(part));
    }
    return matches;
  }

  private evaluateField(field: string, test: FieldTest): Bitset {
    if (field === ID_FIELD) return this.evaluateId(test);
    const column = this.columns.get(field);
    if (column) return column.evaluate(test);
    const declared = this.hasFields ? `it has ${[...this.columns.keys()].map(quote).join(', ')}` : 'it has none';
    throw badFilter(`${quote(field)} is not among the collection's filterFields (${declared}). Add it with configure.`);
  }

  private evaluateId(test: FieldTest): Bitset {
    if (test.kind === 'range')
      throw badFilter('ids have no order. Use $eq or $in on $id, or a number field for ranges.');
    if (test.kind === 'outside') throw badFilter('an id is no list. Use $nin on $id, without $elemMatch.');
    if (test.kind === 'exists') return this.live.copy();
    const ids = test.values.map((value) => {
      if (Number.isSafeInteger(value) || (typeof value === 'string' && value.isWellFormed())) return String(value);
      throw badFilter(`$id is compared with ${quote(value)}, which is no id. Use a string or a safe integer.`);
    });
    const matches = new Bitset(this.live.size);
    for (const slot of this.slotsOf(this.hash.all(ids))) if (slot !== NO_BLOCK) matches.add(slot);
    return matches;
  }
}
