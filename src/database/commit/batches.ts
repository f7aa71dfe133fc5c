// Resolves calls that delete and upsert to slots. Calls that have waited together share one frame, and still behave as
// if run one by one: each sees those before it, and each is refused or not by itself.
import type { OnyxError } from '../../errors.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import type { VectorCodec } from '../../search/codecs/codec.js';
import { Bitset } from '../../slots/bitset.js';
import { PADDING_ID } from '../api/sharding.js';
import type { CheckedRecord } from '../schema/record.js';
import type { Serving } from '../serving/serving.js';
import type { Upserts } from './draft-rows.js';
import { type Deletions, outcomeOf, overfill } from './outcome.js';

export interface Batch {
  deletions: Deletions;
  records: CheckedRecord[];
  /** If set, the other records are padding. */
  wanted?: Bitset;
  /** The id counter after it, if it has numbered records. */
  nextId?: number;
}

/** What a call returns, or throws. A refusal that depends on a secret is thrown only after a commit of padding. */
export type Answer = number | OnyxError;

export interface Resolved {
  upserts: Upserts;
  answers: Answer[];
}

/** What an id has come to, if an earlier call of the frame has named it: the row that holds it, or this. */
const DELETED = -1;

function contentsOf(codec: VectorCodec, bodies: CheckedRecord[]): Pick<Upserts, 'vectors' | 'bodies'> {
  const vectors = new Uint8Array(bodies.length * codec.bytes);
  bodies.forEach(({ vector }, row) => {
    codec.encode(vector, vectors.subarray(row * codec.bytes));
  });
  return { vectors, bodies };
}

async function resolveOne(
  { catalog, layout }: Serving,
  { deletions, records, wanted, nextId }: Batch,
): Promise<Resolved> {
  const hashes = catalog.hash.all(records.map(({ id }) => id));
  const outcome = await outcomeOf(catalog, layout.settings, deletions, hashes, wanted);
  const upserts = { ...outcome, ...contentsOf(layout.codec, records), nextId: outcome.refusal ? undefined : nextId };
  return { upserts, answers: [outcome.refusal ?? outcome.deleted] };
}

/** For calls with no filter. */
function resolveMany(serving: Serving, batches: Batch[]): Resolved {
  const { catalog, layout } = serving;
  const records = batches.flatMap((batch) => batch.records);
  const named = batches.flatMap(({ deletions, records }) => [...deletions.ids, ...records.map(({ id }) => id)]);
  const slots = serving.slotsOf(named);
  const slotOf = new Map(named.map((id, index) => [id, slots[index]]));
  const fates = new Map<string, number>();
  let [liveCount, row] = [catalog.count, 0];
  const answers = batches.map((batch) => {
    const own = new Map<string, number>();
    const exists = (id: string): boolean =>
      (own.get(id) ?? fates.get(id) ?? (slotOf.get(id) === NO_BLOCK ? DELETED : 0)) !== DELETED;
    let [deleted, added] = [0, 0];
    for (const id of batch.deletions.ids) {
      deleted += Number(exists(id));
      own.set(id, DELETED);
    }
    for (const { id } of batch.records) {
      if (id !== PADDING_ID) {
        added += Number(!exists(id));
        own.set(id, row);
      }
      row++;
    }
    const refusal = overfill(liveCount - deleted + added, layout.settings);
    if (refusal) return refusal;
    liveCount += added - deleted;
    for (const [id, fate] of own) fates.set(id, fate);
    return deleted;
  });
  const removed = new Uint32Array(named.length).fill(NO_BLOCK);
  removed.set(Array.from(fates.keys(), (id) => slotOf.get(id) ?? NO_BLOCK));
  const stored = Bitset.where(records.length, (position) => fates.get(records[position].id) === position);
  return { upserts: { matched: undefined, removed, stored, liveCount, ...contentsOf(layout.codec, records) }, answers };
}

export async function resolveBatches(serving: Serving, batches: Batch[]): Promise<Resolved> {
  return batches.length === 1 ? resolveOne(serving, batches[0]) : resolveMany(serving, batches);
}
