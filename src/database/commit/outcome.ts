import { HASH_WORDS } from '../../crypto/keyed-hash.js';
import { OnyxError } from '../../errors.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import type { Catalog } from '../../search/filter/catalog.js';
import type { Condition } from '../../search/filter/condition.js';
import { HashIndex, NOT_FOUND } from '../../search/filter/hash-index.js';
import { matchingOrRefusal } from '../../search/filter/refusals.js';
import { Bitset } from '../../slots/bitset.js';
import { limits } from '../api/limits.js';
import { PADDING_ID } from '../api/sharding.js';
import type { Settings } from '../schema/settings.js';

export interface Deletions {
  condition: Condition | undefined;
  ids: string[];
}

export const NO_DELETIONS: Deletions = { condition: undefined, ids: [] };

/** What a batch of deletions and upserts comes to. It is all secret but the sizes of its arrays. */
export interface Outcome {
  /** The records that the filter matched, if there is one. */
  matched: Bitset | undefined;
  /** For each id deleted and each id upserted, the slot that loses its record thereby, or `NO_BLOCK`. */
  removed: Uint32Array;
  /** The positions of the upserted records that are stored, as the last with their ids. */
  stored: Bitset;
  deleted: number;
  liveCount: number;
  /** If set, the batch has no effect. The caller still makes all its I/O, and throws this afterwards. */
  refusal: OnyxError | undefined;
}

/** The slots that lose their records. */
export function* leavingSlots({ matched, removed }: Pick<Outcome, 'matched' | 'removed'>): Generator<number, void> {
  if (matched) yield* matched;
  for (const slot of removed) if (slot !== NO_BLOCK) yield slot;
}

/** The refusal of a write that would leave this many records, if they are too many. */
export function overfill(liveCount: number, { capacity = limits.capacity }: Settings): OnyxError | undefined {
  if (liveCount <= capacity) return undefined;
  const message = `This write would bring the collection to ${liveCount} records, but its capacity is ${capacity}. Delete some, or raise capacity with configure.`;
  return new OnyxError('FULL', message);
}

function refused({ matched, removed, stored }: Outcome, catalog: Catalog, refusal: OnyxError): Outcome {
  return {
    matched: matched && new Bitset(matched.size),
    removed: removed.fill(NO_BLOCK),
    stored: new Bitset(stored.size),
    deleted: 0,
    liveCount: catalog.count,
    refusal,
  };
}

/** The last position of each id, leaving out padding records. */
function lastOfEach(hashes: Uint32Array, { hash }: Catalog): Bitset {
  const latest = HashIndex.of(hashes);
  const padding = latest.find(hash.all([PADDING_ID]), 0);
  return Bitset.where(
    hashes.length / HASH_WORDS,
    (index) => latest.find(hashes, index * HASH_WORDS) === index && index !== padding,
  );
}

/** The slots of the records with these ids. A repeated id, and one that the filter has matched, is padding. */
function slotsLostTo(hashes: Uint32Array, last: Bitset, catalog: Catalog, matched: Bitset | undefined): Uint32Array {
  return catalog.slotsOf(hashes).map((slot, index) => (last.has(index) && !matched?.has(slot) ? slot : NO_BLOCK));
}

function countReal(slots: Uint32Array): number {
  return slots.reduce((count, slot) => count + Number(slot !== NO_BLOCK), 0);
}

/** Works out a batch against the catalog, which it leaves unchanged. Upserts that are not `wanted` are padding. */
export async function outcomeOf(
  catalog: Catalog,
  settings: Settings,
  deletions: Deletions,
  upsertedHashes: Uint32Array,
  wanted?: Bitset,
): Promise<Outcome> {
  const found = deletions.condition && (await matchingOrRefusal(catalog, deletions.condition));
  const matched = found?.matches;
  const deletedHashes = catalog.hash.all(deletions.ids);
  const deletedSlots = slotsLostTo(deletedHashes, lastOfEach(deletedHashes, catalog), catalog, matched);
  const stored = lastOfEach(upsertedHashes, catalog);
  if (wanted) stored.intersect(wanted);
  const deletedIds = HashIndex.of(deletedHashes);
  const replacedSlots = slotsLostTo(upsertedHashes, stored, catalog, matched).map((slot, index) =>
    deletedIds.find(upsertedHashes, index * HASH_WORDS) === NOT_FOUND ? slot : NO_BLOCK,
  );
  const removed = new Uint32Array(deletedSlots.length + replacedSlots.length);
  removed.set(deletedSlots);
  removed.set(replacedSlots, deletedSlots.length);
  const deleted = (matched?.count() ?? 0) + countReal(deletedSlots);
  const liveCount = catalog.count - deleted - countReal(replacedSlots) + stored.count();
  const outcome = { matched, removed, stored, deleted, liveCount, refusal: undefined };
  const refusal = found?.refusal ?? overfill(liveCount, settings);
  return refusal ? refused(outcome, catalog, refusal) : outcome;
}
