/**
 * Changes to some of a point's vectors, which leave the others and the payload as they are.
 */

import type { Served } from '../collections/served-collections.js';
import type { ServerOptions } from '../options.js';
import { readDecidingFilter } from '../qdrant/filter.js';
import { readId } from '../qdrant/ids.js';
import { changeOfPart } from '../qdrant/parts.js';
import { checkBatchSize } from '../qdrant/points.js';
import { findSpace, type Space } from '../qdrant/spaces.js';
import { readVectors, type Vectors } from '../qdrant/vectors.js';
import { listPoints } from '../query/order.js';
import { invalidBody, refuseFeatures } from '../refusal.js';
import { mapInSteps, type Steps } from '../turns.js';
import { editOf } from './edits.js';
import {
  type Change,
  checkWriteSize,
  mostMatches,
  readSelector,
  type Selector,
  tooManyMatches,
  updateExisting,
  updatePoints,
  type Write,
} from './selector.js';
import { failing } from './upsert.js';

export interface UpdateVectorsBody {
  points: { id: unknown; vector?: unknown; vectors?: unknown }[];
  update_filter?: unknown;
}

export interface DeleteVectorsBody extends Selector {
  vector?: string[];
  vectors?: string[];
}

/** Every record of the point is written, so that each knows which vectors the point has. */
function changesOf(given: Vectors, removed: Space[], served: Served): Change[] {
  return Array.from({ length: served.spaces.parts }, (_, part) => {
    const { marking, ...vectors } = changeOfPart(part, given, removed, served);
    return { ...vectors, edit: editOf([{ kind: 'mark', ...marking }]) };
  });
}

export function* readVectorUpdate(body: UpdateVectorsBody, served: Served): Steps<Write> {
  refuseFeatures(body, ['shard_key']);
  checkBatchSize(body.points.length);
  checkWriteSize(body.points.length, served);
  const changes = yield* mapInSteps(body.points, ({ id, vector, vectors }, position) => {
    const given = vector ?? vectors ?? {};
    if (Object.keys(given).length === 0)
      throw invalidBody(`[points[${position}].vector: must specify vectors to update for point]`);
    return { id: readId(id, served.state), parts: changesOf(readVectors(given, served), [], served) };
  });
  if (body.update_filter == null) return () => served.shared.write(() => updateExisting(changes, served));
  const condition = readDecidingFilter(body.update_filter, served);
  return () =>
    served.shared.writeAlone(async () => {
      const kept = await failing(
        changes.map(({ id }) => id),
        condition,
        served,
      );
      await updatePoints(
        changes.map(({ id, parts }) => ({ id: kept.has(id) ? undefined : id, parts })),
        served,
      );
    });
}

export function readVectorDeletion(body: DeleteVectorsBody, served: Served, options: ServerOptions): Write {
  const names = body.vector ?? body.vectors ?? [];
  if (names.length === 0) throw invalidBody('`vector` must name the vectors to delete.');
  const parts = changesOf(new Map(), [...new Set(names.map((name) => findSpace(name, served)))], served);
  const changes = readSelector(body, served).ids?.map((id) => ({ id, parts }));
  checkWriteSize(changes?.length ?? mostMatches(served, options), served);
  if (changes) return () => served.shared.write(() => updateExisting(changes, served));
  const filter = readDecidingFilter(body.filter, served);
  // The records of a point change in different ways, which the library's own change by a filter cannot do.
  return () =>
    served.shared.writeAlone(async () => {
      const limit = mostMatches(served, options);
      const { points, next } = await listPoints(served, { filter, limit, withVector: false });
      const matches = next === undefined ? points : [];
      await updatePoints(
        Array.from({ length: limit }, (_, position) => ({ id: matches.at(position)?.id, parts })),
        served,
      );
      if (next !== undefined) throw tooManyMatches(limit);
    });
}
