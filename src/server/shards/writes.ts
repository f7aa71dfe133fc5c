/**
 * Writes over shards. Each shard commits its own part. Whatever can be refused is therefore refused here first, or the
 * shard that refused would show the host which one holds the record, and the others would have written theirs.
 */

import { type Filter, OnyxError, type RecordUpdate, type UpdateWhereOptions, type WriteBatch } from '../../index.js';
import { type CheckedUpdate, checkIds, checkUpdates } from '../../sharding.js';
import { sum } from '../../sum.js';
import { jsonBytes, type Row } from '../calls/message.js';
import { checkedRow, idRow, mostRowBytes } from '../calls/rows.js';
import type { SentUpdate } from '../calls/write-calls.js';
import { isSecret, unsupported } from '../refusal.js';
import type { Edit, EditStep } from '../writes/edits.js';
import { mostBytesOf, type Parts } from './parts.js';
import { lastOf } from './placement.js';
import { count } from './reads.js';

/** How many records match, or why some shard cannot tell. That is a secret, so the write is still made, as padding. */
function matches(parts: Parts, filter: Filter): Promise<number | Error> {
  return count(parts, filter).catch((error) => (isSecret(error) ? error : Promise.reject(error)));
}

/** Up to this, a write is padded as if its records were as large as they may be. It leaves room for the head in 1 MiB. */
const fullyPaddedBytes = 768 * 1024;

function writtenBytes({ settings }: Parts, rows: number, mostBytes: number): number {
  return Math.max(mostBytes, Math.min(rows * mostRowBytes(settings, true), fullyPaddedBytes));
}

/** Returns how many records were deleted. */
export async function write(parts: Parts, batch: WriteBatch): Promise<number> {
  const { deleteWhere } = batch;
  const ids = checkIds(batch.delete ?? []);
  const records = (batch.upsert ?? []).map((record, position) => checkedRow(record, position, parts.settings));
  const deletes = parts.placement.deal(ids, String, lastOf);
  const upserts = parts.placement.deal(records, ({ id }) => id, lastOf);
  const refusal = deleteWhere && (await matches(parts, deleteWhere));
  const isRefused = refusal instanceof Error;
  const own = deletes.parts.map((ownIds, shard) => ({
    head: { idRows: ownIds.length, isRefused },
    rows: [...ownIds.map(idRow), ...upserts.parts[shard]],
  }));
  const replies = await parts.all<{ deleted: number }>({
    head: { call: 'write', deleteWhere, deletes: deletes.size, upserts: upserts.size },
    own: {
      parts: own,
      bytes:
        mostBytesOf(ids.map(idRow), deletes.size) +
        writtenBytes(parts, upserts.size, mostBytesOf(records, upserts.size)),
    },
  });
  if (isRefused) throw refusal;
  return sum(replies.map(({ head }) => head.deleted));
}

/** An update whose edit is steps that can be sent. */
interface Stepped extends Omit<CheckedUpdate, 'edit'> {
  steps: EditStep[];
}

function stepped({ edit, ...update }: CheckedUpdate, { settings }: Parts): Stepped {
  if (edit && !('steps' in edit)) throw unsupported('an edit by a function over shards');
  const noSparse = Object.fromEntries(Object.keys(settings.sparseVectors ?? {}).map((name) => [name, null]));
  return { ...update, sparse: update.sparse === null ? noSparse : update.sparse, steps: (edit as Edit)?.steps ?? [] };
}

function assignmentOf({ unset, metadata }: Stepped): EditStep[] {
  return unset || metadata ? [{ kind: 'assign', unset, metadata }] : [];
}

/** Two updates of one record, as one. */
function inTurn(earlier: Stepped, later: Stepped): Stepped {
  return {
    ...earlier,
    vector: later.vector ?? earlier.vector,
    text: later.text === undefined ? earlier.text : later.text,
    sparse: (earlier.sparse ?? later.sparse) && { ...earlier.sparse, ...later.sparse },
    steps: [...earlier.steps, ...assignmentOf(later), ...later.steps],
  };
}

/** One step may be a large payload that is set on thousands of points. So each is sent once, and rows name it by its place. */
function rowOf({ steps, vector, ...update }: Stepped, places: Map<EditStep, number>): Row {
  const placeOf = (step: EditStep): number => places.get(step) ?? places.set(step, places.size).size - 1;
  const sent: SentUpdate = { ...update, edits: steps.map(placeOf) };
  return { body: jsonBytes(sent), vector };
}

/** Merging two updates may turn the later one's metadata into a step. This is room for that step's own words. */
const mergingBytes = 64;

/** Returns how many of the records existed. */
export async function update(parts: Parts, given: readonly RecordUpdate[]): Promise<number> {
  const checked = checkUpdates(given, parts.settings.dimensions);
  const updates = checked.map((one) => stepped(one, parts));
  const { parts: dealt, size } = parts.placement.deal(updates, ({ id }) => id, inTurn);
  const own = dealt.map((part) => {
    const places = new Map<EditStep, number>();
    const rows = part.map((one) => rowOf(one, places));
    return { head: { steps: [...places.keys()] }, rows };
  });
  // A merged row holds what several did, so each shard is sent as much as the whole batch takes.
  const allPlaces = new Map<EditStep, number>();
  const rowsBytes = mostBytesOf(updates.map((one) => rowOf({ ...one, id: one.id.padEnd(64) }, allPlaces)));
  const bytes = writtenBytes(
    parts,
    size,
    rowsBytes + jsonBytes([...allPlaces.keys()]).length + mergingBytes * updates.length,
  );
  const head = { call: 'update', size, hasVector: updates.some(({ vector }) => vector) } as const;
  const replies = await parts.all<{ found: string }>({ head, own: { parts: own, bytes } });
  const found = new Set(
    dealt
      .flatMap((part, shard) => part.filter((_, place) => replies[shard].head.found[place] === '1'))
      .map(({ id }) => id),
  );
  for (const { id, edit } of checked) if (found.has(id)) (edit as Edit | undefined)?.onFound?.();
  return found.size;
}

/** The limit is on the matches in all shards together, so they are counted first, with no write in between. */
export function updateWhere(
  parts: Parts,
  filter: Filter,
  change: Omit<RecordUpdate, 'id'>,
  { limit = 100 }: UpdateWhereOptions = {},
): Promise<number> {
  const [checked] = checkUpdates([{ ...change, id: 0 }], parts.settings.dimensions, () => 'The change');
  const places = new Map<EditStep, number>();
  const rows = [rowOf(stepped(checked, parts), places)];
  return parts.alone(async () => {
    const found = await matches(parts, filter);
    const isRefused = found instanceof Error || found > limit;
    await parts.all({
      head: { call: 'updateWhere', filter, steps: [...places.keys()], limit },
      own: { parts: Array(parts.count).fill({ head: { isRefused }, rows }), bytes: mostBytesOf(rows) },
    });
    if (found instanceof Error) throw found;
    if (!isRefused) return found;
    throw new OnyxError('TOO_LARGE', `The filter matches ${found} records, more than the limit of ${limit}.`);
  });
}
