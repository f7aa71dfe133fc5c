/**
 * The points that a write is about, by their ids or by a filter, and how a change reaches all their records.
 */

import { randomUUID } from 'node:crypto';
import { type Filter, limits, OnyxError, type RecordUpdate } from '../../index.js';
import type { Served } from '../collections/served-collections.js';
import { type ServerOptions, serverLimits } from '../options.js';
import { everything, readFilter } from '../qdrant/filter.js';
import { recordId } from '../qdrant/parts.js';
import { missingPoint, readIds } from '../qdrant/points.js';
import { malformed, Refusal, refuseFeatures } from '../refusal.js';
import { type Edit, watched } from './edits.js';

/** A write that has been checked, and is made when it is called. */
export type Write = () => Promise<void>;

export type Change = Omit<RecordUpdate, 'id' | 'edit'> & { edit?: Edit };

export interface Selector {
  points?: unknown[] | null;
  filter?: unknown;
}

/** One point's change, for each of its records. Without an id it is padding: the same requests, and no effect. */
export interface PointChange {
  id: string | undefined;
  parts: Change[];
}

/** No record has this id. */
export const nobody = randomUUID().replaceAll('-', ' ');

/** A point takes room for every vector of its collection, so a short body can stand for a large write. */
export function checkWriteSize(points: number, { spaces, settings }: Served): void {
  const most = Math.floor(serverLimits.writtenNumbers / (spaces.parts * settings.dimensions));
  if (points <= most) return;
  throw new Refusal(
    'too_large',
    `A request writes the vectors of at most ${most} points of this collection. Split it.`,
  );
}

export function readSelector(
  body: Selector,
  served: Served,
): { ids: string[]; filter?: undefined } | { ids?: undefined; filter: Filter } {
  refuseFeatures(body, ['shard_key']);
  if ((body.points == null) === (body.filter == null))
    throw malformed('name the points in either `points` or `filter`.');
  return body.points
    ? { ids: readIds(body.points, served) }
    : { filter: readFilter(body.filter, served) ?? everything };
}

/** Changes those of the points that exist, as one commit, and answers the id of the first that does not. */
export async function updatePoints(changes: PointChange[], served: Served): Promise<string | undefined> {
  const found = new Set<string | undefined>([undefined]);
  const updates = changes.flatMap(({ id, parts }) =>
    parts.map((change, part) => ({
      ...change,
      id: recordId(id ?? nobody, part),
      edit: watched(change.edit, () => found.add(id)),
    })),
  );
  await served.collection.update(updates);
  return changes.find(({ id }) => !found.has(id))?.id;
}

export async function updateExisting(changes: PointChange[], served: Served): Promise<void> {
  const missing = await updatePoints(changes, served);
  if (missing !== undefined) throw missingPoint(missing);
}

export function tooManyMatches(limit: number): Refusal {
  return new Refusal(
    'too_many_matches',
    `The filter matches more than ${limit} points, so none was changed. A change by a filter always costs ` +
      'that many, to hide how many match. Scroll for the ids and pass `points`, or raise --max-filter-updates.',
  );
}

/** Gives every record that matches the same change. It costs `--max-filter-updates` points, however few match. */
export async function updateMatches(
  filter: Filter,
  change: Change,
  served: Served,
  options: ServerOptions,
): Promise<void> {
  const limit = mostMatches(served, options);
  try {
    await served.collection.updateWhere(filter, change, { limit: limit * served.spaces.parts });
  } catch (error) {
    const isAboutMatches =
      error instanceof OnyxError && error.code === 'TOO_LARGE' && error.message.startsWith('The filter matches');
    throw isAboutMatches ? tooManyMatches(limit) : error;
  }
}

/** The library changes only so many records by one filter, and a point may be several. */
export function mostMatches({ spaces }: Served, { maxFilterUpdates }: ServerOptions): number {
  return Math.min(maxFilterUpdates, Math.floor(limits.k / spaces.parts));
}
