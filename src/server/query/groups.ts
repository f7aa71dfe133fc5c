/**
 * The best points for each value of a key. One query may find only one group, so it is run again without the groups that
 * are full, and then again for the best groups that are not. Qdrant stops once it has enough. Here the number of rounds
 * is fixed, since that would show the host how the points are grouped; a round that is not needed is run and ignored.
 */

import type { Filter } from '../../index.js';
import type { Served } from '../collections/served-collections.js';
import type { LateJson } from '../http/reply.js';
import { serverLimits } from '../options.js';
import { amongPoints, readFilter } from '../qdrant/filter.js';
import { allOf } from '../qdrant/filter-size.js';
import { isId, readId } from '../qdrant/ids.js';
import type { Point } from '../qdrant/parts.js';
import { parsePath, valuesAt } from '../qdrant/paths.js';
import {
  capLimit,
  checkRows,
  getPoints,
  type PointView,
  readSelection,
  type Selection,
  withVectorsShown,
} from '../qdrant/points.js';
import { inTurns, mapInSteps, type Steps } from '../turns.js';
import type { Run } from './find.js';
import { madeOfFound } from './found-filters.js';
import { type Query, type QueryBody, type QueryReading, readQuery } from './read-query.js';
import { runQuery, shownScore } from './run-query.js';
import { sourcePart } from './stage.js';

export interface GroupsBody extends QueryBody {
  group_by: string;
  group_size?: number | null;
  with_lookup?: string | (Selection & { collection: string }) | null;
}

export interface Grouping {
  query: Query;
  key: string;
  count: number;
  size: number;
  /** The collection in which each group's value is a point's id, and what to show of that point. */
  lookup: { served: Served; view: PointView } | undefined;
}

type Value = string | number;
type Group = [value: Value, points: Point[]];

const rounds = ['find', 'find', 'find', 'find', 'find', 'fill', 'fill'] as const;
export const groupRounds = rounds.length;

export function lookupName({ with_lookup: lookup }: GroupsBody): string | undefined {
  return typeof lookup === 'string' ? lookup : lookup?.collection;
}

export function* readGrouping(body: GroupsBody, reading: QueryReading): Steps<Grouping> {
  const [count, size] = [
    checkRows(capLimit(body.limit ?? 10, reading.service), reading.smallCapacity),
    body.group_size ?? 3,
  ];
  const query = yield* readQuery({ ...body, limit: count, offset: 0 }, { ...reading, groupSize: size });
  // A key that cannot be filtered on is refused before anything is read.
  matching(body.group_by, { except: [] }, reading.served);
  const served = reading.lookups.get(lookupName(body) ?? '');
  const lookup = served && {
    served,
    view: readSelection(typeof body.with_lookup === 'object' ? (body.with_lookup ?? {}) : {}, served, true),
  };
  return { query, key: body.group_by, count, size, lookup };
}

function matching(key: string, match: object, served: Served): Filter | undefined {
  return readFilter({ must: { key, match } }, served);
}

function valuesOf(groups: Group[]): Value[] {
  return groups.slice(0, serverLimits.results).map(([value]) => value);
}

/** Strings and integers name groups. A point with several is in each of them. */
function* gather(groups: Map<Value, Point[]>, points: Point[], { key, size }: Grouping): Steps<void> {
  const steps = parsePath(key);
  yield* mapInSteps(points, (point) => {
    for (const value of new Set(valuesAt(point.record.metadata ?? {}, steps))) {
      if (typeof value !== 'string' && !Number.isInteger(value)) continue;
      const members = groups.get(value as Value) ?? [];
      const place = members.findLastIndex(({ score }) => score >= point.score) + 1;
      if (place < size) groups.set(value as Value, members.toSpliced(place, 0, point).slice(0, size));
    }
  });
}

async function findGroups(grouping: Grouping, run: Run): Promise<Group[]> {
  const { query, key, count, size } = grouping;
  const groups = new Map<Value, Point[]>();
  const seen: string[] = [];
  const best = (): Group[] => [...groups].sort(([, [one]], [, [other]]) => other.score - one.score).slice(0, count);
  const isFull = ([, points]: Group): boolean => points.length === size;
  for (const [roundsBefore, round] of rounds.entries()) {
    const unfilled = best().filter((group) => !isFull(group));
    const match = round === 'find' ? { except: valuesOf([...groups].filter(isFull)) } : { any: valuesOf(unfilled) };
    const narrower = allOf(matching(key, match, run.served), { $not: amongPoints(seen, run.served) }) as Filter;
    // Each point that has been seen adds the ids of its records, and perhaps its group's value.
    const mostValues = roundsBefore * query.root.rows * (run.served.spaces.parts + 1);
    const points = await runQuery(query, run, madeOfFound(narrower, mostValues));
    if (groups.size >= count && unfilled.length === 0) continue;
    for (const { id } of points) seen.push(id);
    await inTurns(gather(groups, points, grouping));
  }
  return best();
}

/** Reads one point for each group that was asked for, however many were found and whatever their values are. */
async function lookUpGroups(groups: Group[], { count, lookup }: Grouping): Promise<(LateJson | undefined)[]> {
  if (!lookup) return [];
  const { served, view } = lookup;
  const ids = groups.map(([value]) => (isId(value, served.state) ? readId(value, served.state) : undefined));
  const points = await getPoints(
    Array.from({ length: count }, (_, position) => ids[position] ?? '0'),
    view,
    served,
  );
  return ids.map((id, position) => (id !== undefined && points[position] ? view.show(points[position]) : undefined));
}

export async function runGrouping(grouping: Grouping, run: Run): Promise<object[]> {
  const { root, view } = grouping.query;
  const groups = await findGroups(grouping, run);
  const members = groups.flatMap(([, points]) => points);
  const whole = await withVectorsShown(members, view, { source: sourcePart(root), rows: root.rows }, run.served);
  const byId = new Map(whole.map((point) => [point.id, view.show(point, shownScore(point, root))]));
  const lookups = await lookUpGroups(groups, grouping);
  return groups.map(([id, points], position) => ({
    id,
    hits: points.map((point) => byId.get(point.id)),
    lookup: lookups[position],
  }));
}
