import { allowFor } from '../../clock/costs.js';
import { HASH_WORDS, type KeyedHash } from '../../crypto/keyed-hash.js';
import { assert, OnyxError, quote } from '../../errors.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import { Bitset } from '../../slots/bitset.js';
import { sum } from '../../sum.js';
import type { FieldColumn } from './column.js';
import { type Condition, equalitiesFirst, type FieldTest, type FieldType, ID_FIELD } from './condition.js';
import { type Fields, fieldReader } from './fields.js';
import { HashIndex, NOT_FOUND } from './hash-index.js';
import { KeywordColumn } from './keyword-column.js';
import { NumberColumn } from './number-column.js';
import { Outlines } from './outlines/outlines.js';
import { PaddedElements } from './padded-elements.js';
import { PooledElements } from './pooled-elements.js';
import { badFilter, TextNotKept } from './refusals.js';
import { columnArray, Sweep } from './sweep.js';
import { TagPool } from './tag-pool.js';

const COUNTER_BYTES = 8;

function usesPool({ filterFields, packedTags }: Fields): boolean {
  return packedTags === true && Object.values(filterFields).includes('tags');
}

function columnBytes(type: FieldType, slots: number, { maxTags, packedTags }: Fields): number {
  if (type !== 'keyword' && type !== 'tags') return NumberColumn.bytesFor(slots);
  const isPooled = type === 'tags' && packedTags;
  const elementBytes = isPooled
    ? PooledElements.bytesFor(slots)
    : PaddedElements.bytesFor(slots, type === 'tags' ? maxTags : 1);
  return KeywordColumn.bytesFor(slots) + elementBytes;
}

function idOf(value: unknown): string {
  if (Number.isSafeInteger(value) || (typeof value === 'string' && value.isWellFormed())) return String(value);
  throw badFilter(`$id is compared with ${quote(value)}, which is no id. Use a string or a safe integer.`);
}

/** What memory holds of every slot: whether it is live, the keyed hash of its id, and its filter fields. */
export class Catalog {
  readonly hash: KeyedHash;
  readonly live: Bitset;
  readonly ids: HashIndex;
  /** Present under `autoFilter`. They are no part of `state`, and whoever adds a record sets its outline. */
  outlines: Outlines | undefined;
  /** The slots that are not free: the live ones, and the deleted ones that the index cannot use again yet. */
  private readonly taken: Bitset;
  /** The number of live slots, and a slot below which none is free. */
  private readonly counters = new Uint32Array(2);
  private columns = new Map<string, FieldColumn>();
  private readers: { column: FieldColumn; read: (metadata: unknown) => unknown }[] = [];
  private pool: TagPool | undefined;

  constructor(slots: number, fields: Fields, hash: KeyedHash, rung = 0) {
    this.hash = hash;
    this.live = new Bitset(slots);
    this.taken = new Bitset(slots);
    this.ids = new HashIndex(slots);
    this.pool = usesPool(fields) ? new TagPool() : undefined;
    this.raiseTo(rung);
    this.outlines = fields.keptText && new Outlines(slots, fields.keptText, hash);
    for (const [field, type] of Object.entries(fields.filterFields)) {
      const column = this.newColumn(field, type, fields.maxTags);
      this.columns.set(field, column);
      this.readers.push({ column, read: fieldReader(field) });
    }
  }

  /** The bytes of `state`, which are all that a catalog keeps but its outlines. */
  static bytesFor(slots: number, fields: Fields, rung = 0): number {
    const fieldBytes = sum(Object.values(fields.filterFields).map((type) => columnBytes(type, slots, fields)));
    const poolBytes = usesPool(fields) ? TagPool.bytesFor(rung) : 0;
    return COUNTER_BYTES + HashIndex.bytesFor(slots) + 2 * Bitset.bytesFor(slots) + fieldBytes + poolBytes;
  }

  /** All that may become public of how many packed tags there are. It never falls, and is 0 if tags are not packed. */
  get rung(): number {
    return this.pool?.rung ?? 0;
  }

  /** Gives `state` the sizes that it has at a rung, so that it can be restored. */
  raiseTo(rung: number): void {
    this.pool?.raiseTo(rung);
  }

  get count(): number {
    return this.counters[0];
  }

  get hasFields(): boolean {
    return this.columns.size > 0 || this.outlines !== undefined;
  }

  columnOf(field: string): FieldColumn | undefined {
    return this.columns.get(field);
  }

  /** The outlines, for something that cannot do without them. */
  outlinesFor(purpose: string): Outlines {
    if (this.outlines) return this.outlines;
    throw new OnyxError('INVALID_ARGUMENT', `${purpose} needs the collection's autoFilter. Set it with configure.`);
  }

  /** Takes over the filter fields of another catalog of the same records. */
  adoptFields({ columns, readers, pool, outlines }: Catalog): void {
    [this.columns, this.readers, this.pool, this.outlines] = [columns, readers, pool, outlines];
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
    for (const { column, read } of this.readers) column.set(slot, read(metadata));
  }

  /** Ends the slot's record, if it has one. The slot stays taken until it is released. */
  remove(slot: number): void {
    if (this.live.has(slot)) {
      this.ids.delete(slot);
      this.setFields(slot, undefined);
      this.outlines?.remove(slot);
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
    // Whether there is a filter is a secret too.
    allowFor(this.outlines ? 'outlineFilter' : 'filter');
    allowFor(this.outlines ? 'outlinedSlot' : 'filteredSlot', this.hasFields ? this.live.size : 0);
    if (!condition) return this.live;
    const sweep = new Sweep();
    const matches = await this.evaluate(condition, this.live, sweep);
    if (sweep.refusal) throw sweep.refusal;
    return matches.intersect(this.live);
  }

  state(): ArrayBufferView[] {
    const columns = [...this.columns.values()].flatMap((column) => column.state());
    return [
      this.counters,
      this.live.words,
      this.taken.words,
      ...this.ids.state(),
      ...columns,
      ...(this.pool?.state() ?? []),
    ];
  }

  /**
   * Whether a restored `state` agrees with itself, and with the public bound on the slots in use, in all that could
   * otherwise hang a lookup or break an assertion.
   */
  isSound(mostTaken = this.taken.size): boolean {
    const { live, taken } = this;
    const [count, firstMaybeFree] = this.counters;
    // Inverting twice drops any bits past the last slot.
    const liveAndTaken = taken.copy().invert().invert().intersect(live);
    return (
      live.count() === count &&
      liveAndTaken.count() === count &&
      taken.count() <= mostTaken &&
      taken.nextGap(0) >= firstMaybeFree &&
      this.ids.isSound() &&
      (this.pool?.isSound() ?? true)
    );
  }

  private newColumn(field: string, type: FieldType, maxTags: number): FieldColumn {
    const { size } = this.live;
    if (type !== 'keyword' && type !== 'tags') return new NumberColumn(field, size, type);
    const elements =
      type === 'tags' && this.pool
        ? new PooledElements(this.pool, size, this.columns.size)
        : new PaddedElements(size, type === 'tags' ? maxTags : 1);
    return new KeywordColumn(field, size, this.hash, elements);
  }

  /** The result is right for the slots `among`, and may say anything of the others. */
  private async evaluate(condition: Condition, among: Bitset, sweep: Sweep): Promise<Bitset> {
    if (condition.kind === 'field') return this.evaluateField(condition.field, condition.test, among, sweep);
    if (condition.kind === 'outline') {
      if (condition.field === ID_FIELD) throw badFilter(`${condition.operator} does not apply to ids. Use $eq or $in.`);
      const outlines = this.outlinesFor(`Bad filter: this ${condition.operator} on ${quote(condition.field)}`);
      // A mistake in a later part is refused with no request. That must not depend on what this part has met.
      return outlines.evaluate(condition.field, condition.test, among, sweep).catch((error) => {
        if (!(error instanceof TextNotKept)) throw error;
        sweep.refusal ??= error;
        return new Bitset(among.size);
      });
    }
    if (condition.kind === 'not') return (await this.evaluate(condition.part, among, sweep)).invert();
    if (condition.kind === 'atLeast') return this.evaluateAtLeast(condition, among, sweep);
    // Outlines are slow to read, so each part of an `and` reads only those that the parts before it have left.
    const isNarrowing = condition.kind === 'and' && condition.parts.length > 1 && this.outlines !== undefined;
    const [first, ...rest] = isNarrowing ? equalitiesFirst(condition.parts) : condition.parts;
    const matches = await this.evaluate(first, among, sweep);
    if (isNarrowing) matches.intersect(among);
    for (const part of rest) {
      const others = await this.evaluate(part, isNarrowing ? matches : among, sweep);
      if (condition.kind === 'and') matches.intersect(others);
      else matches.unite(others);
      await sweep.count(matches.size);
    }
    return matches;
  }

  private async evaluateAtLeast(
    { count, parts }: { count: number; parts: Condition[] },
    among: Bitset,
    sweep: Sweep,
  ): Promise<Bitset> {
    const passed = columnArray(Uint16Array, among.size);
    const countOne = (slot: number): void => passed.set(slot, passed.get(slot) + 1);
    for (const part of parts) await sweep.forEachMember(await this.evaluate(part, among, sweep), countOne);
    const matches = new Bitset(among.size);
    await sweep.forEachMember(among, (slot) => {
      if (passed.get(slot) >= count) matches.add(slot);
    });
    return matches;
  }

  private evaluateField(field: string, test: FieldTest, among: Bitset, sweep: Sweep): Promise<Bitset> {
    if (field === ID_FIELD) return this.evaluateId(test, sweep);
    const column = this.columns.get(field);
    if (column) return column.evaluate(test, sweep);
    if (this.outlines) return this.outlines.evaluate(field, test, among, sweep);
    const declared = this.hasFields ? `it has ${[...this.columns.keys()].map(quote).join(', ')}` : 'it has none';
    throw badFilter(
      `${quote(field)} is not among the collection's filterFields (${declared}). Add it with configure, or set autoFilter.`,
    );
  }

  private async evaluateId(test: FieldTest, sweep: Sweep): Promise<Bitset> {
    if (test.kind === 'range')
      throw badFilter('ids have no order. Use $eq or $in on $id, or a number field for ranges.');
    if (test.kind === 'outside') throw badFilter('an id is no list. Use $nin on $id, without $elemMatch.');
    if (test.kind === 'exists') return this.live.copy();
    const matches = new Bitset(this.live.size);
    await sweep.forEachBatch(test.values, (values) => {
      for (const slot of this.slotsOf(this.hash.all(values.map(idOf)))) if (slot !== NO_BLOCK) matches.add(slot);
    });
    return matches;
  }
}
