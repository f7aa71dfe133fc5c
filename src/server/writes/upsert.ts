/**
 * Upserts, with and without conditions.
 */

import type { Filter, Metadata, NewRecord } from '../../index.js';
import type { Served } from '../collections/served-collections.js';
import { amongPoints, readDecidingFilter } from '../qdrant/filter.js';
import { allOf } from '../qdrant/filter-size.js';
import { readId } from '../qdrant/ids.js';
import { recordsOf, refuseMarks } from '../qdrant/parts.js';
import { checkPayload, splitPayload } from '../qdrant/payload.js';
import { checkBatchSize } from '../qdrant/points.js';
import { bySpace, readVector, readVectors, type Vectors } from '../qdrant/vectors.js';
import { listPoints } from '../query/order.js';
import { malformed, refuseFeatures } from '../refusal.js';
import { mapInSteps, type Steps } from '../turns.js';
import { checkWriteSize, updatePoints, type Write } from './selector.js';

interface GivenPoint {
  id: unknown;
  vector?: unknown;
  /** Qdrant's other spelling of `vector`. */
  vectors?: unknown;
  payload?: Metadata | null;
}

export interface UpsertBody {
  points?: GivenPoint[] | null;
  batch?: { ids: unknown[]; vectors: unknown; payloads?: (Metadata | null)[] | null } | null;
  update_filter?: unknown;
  update_mode?: 'upsert' | 'insert_only' | 'update_only' | null;
}

/** The records of one point. The first has the point's own id. */
type Records = (NewRecord & { id: string })[];

function recordsFor(id: unknown, vectors: Vectors, payload: Metadata | null | undefined, served: Served): Records {
  checkPayload(payload);
  refuseMarks(Object.keys(payload ?? {}), served);
  return recordsOf(readId(id, served.state), vectors, payload ? splitPayload(payload, served) : {}, served) as Records;
}

function readPoint({ id, vector, vectors, payload }: GivenPoint, served: Served): Records {
  const given = vector ?? vectors;
  if (given == null) throw malformed('a point needs a `vector`.');
  return recordsFor(id, readVectors(given, served), payload, served);
}

function readPoints({ points, batch }: UpsertBody, served: Served): Steps<Records[]> {
  if (points && !batch) {
    checkBatchSize(points.length);
    checkWriteSize(points.length, served);
    return mapInSteps(points, (point) => readPoint(point, served));
  }
  if (points || !batch) throw malformed('an upsert takes either `points` or `batch`.');
  const { ids, payloads } = batch;
  checkBatchSize(ids.length);
  checkWriteSize(ids.length, served);
  const columns = bySpace(batch.vectors, served);
  const lists = [payloads ?? ids, ...columns.map(([, column]) => column)];
  if (lists.some((list) => !Array.isArray(list) || list.length !== ids.length)) {
    throw malformed('a `batch` needs as many vectors, and payloads if it has any, as ids.');
  }
  return mapInSteps(ids, (id, index) => {
    const vectors = new Map(columns.map(([space, column]) => [space, readVector((column as unknown[])[index], space)]));
    return recordsFor(id, vectors, payloads?.[index], served);
  });
}

/** Those of the points that exist and fail the condition. It reads one record for each id. */
export async function failing(ids: string[], condition: Filter, served: Served): Promise<Set<string>> {
  if (ids.length === 0) return new Set();
  const filter = allOf(amongPoints(ids, served), { $not: condition });
  const { points } = await listPoints(served, { filter, limit: ids.length, withVector: false });
  return new Set(points.map(({ id }) => id));
}

function idsOf(points: Records[]): string[] {
  return points.map(([{ id }]) => id);
}

/** An update passes over a missing id by itself. */
async function replaceExisting(points: Records[], kept: Set<string>, served: Served): Promise<void> {
  const noSparse = Object.fromEntries(served.spaces.all.filter(({ sparse }) => sparse).map(({ name }) => [name, null]));
  const changes = points.map((records) => ({
    id: kept.has(records[0].id) ? undefined : records[0].id,
    parts: records.map(({ vector, text = null, metadata, sparse }) => ({
      vector,
      text,
      metadata,
      unset: true as const,
      sparse: { ...noSparse, ...sparse },
    })),
  }));
  await updatePoints(changes, served);
}

/**
 * Leaving out the points that are to be kept would show how many they are, and whether one that is refused was among
 * them. So all are written, and after them, in the same commit, each once more: as it was, or as it is to be.
 */
async function upsertExcept(points: Records[], isKept: (id: string) => boolean, served: Served): Promise<void> {
  const records = points.flat();
  const stored = await served.collection.get(records.map(({ id }) => id));
  const finals = records.map((record, position) => {
    const [{ id }] = points[Math.floor(position / served.spaces.parts)];
    return (isKept(id) && stored[position]) || record;
  });
  await served.collection.upsert([...records, ...finals]);
}

export function* readUpsert(body: UpsertBody, served: Served): Steps<Write> {
  refuseFeatures(body, ['shard_key']);
  const { collection, shared } = served;
  const mode = body.update_mode ?? 'upsert';
  const condition = readDecidingFilter(body.update_filter, served);
  const points = yield* readPoints(body, served);
  if (mode === 'upsert' && body.update_filter == null)
    return () => shared.write(() => collection.upsert(points.flat()));
  return () =>
    shared.writeAlone(async () => {
      if (mode === 'insert_only') return upsertExcept(points, () => true, served);
      const kept = await failing(idsOf(points), condition, served);
      return mode === 'update_only'
        ? replaceExisting(points, kept, served)
        : upsertExcept(points, (id) => kept.has(id), served);
    });
}
