/**
 * One page of a scroll. It costs its `limit` in reads, and in the order of ids one more, which gives the next page's offset.
 */

import type { Filter, ListOptions } from '../../index.js';
import type { Served } from '../collections/served-collections.js';
import { Failures } from '../failures.js';
import type { LateJson } from '../http/reply.js';
import { serverLimits } from '../options.js';
import { readCursor, readId, showCursor, showId } from '../qdrant/ids.js';
import type { Point } from '../qdrant/parts.js';
import { type PointView, withVectorsShown } from '../qdrant/points.js';
import { badRequest } from '../refusal.js';
import { inTurns } from '../turns.js';
import { idOrder, inOrder, listPoints, readOrder } from './order.js';

interface Wanted {
  filter: Filter | undefined;
  limit: number;
  view: PointView;
}

interface Page {
  points: Point[];
  next: LateJson | string | null;
}

/** Lists some points, or none if that fails. */
type List = (options: Pick<ListOptions, 'orderBy' | 'after' | 'limit'>) => ReturnType<typeof listPoints>;

export async function scroll(
  { offset, order_by }: { offset?: unknown; order_by?: unknown },
  { filter, limit, view }: Wanted,
  served: Served,
): Promise<Page> {
  if (offset != null && order_by != null)
    throw badRequest('`offset` does not go with `order_by`. Use its `start_from`.');
  const failures = new Failures();
  const usual = { filter, limit, withVector: view.vectorsCanComeFrom(0) };
  const list: List = (options) =>
    failures.attempt(() => listPoints(served, { ...usual, ...options }), { points: [], next: undefined });
  const readPage = order_by != null ? byValue : idOrder(served) ? byId : byCursor;
  const { points, next } = await readPage(order_by ?? offset, limit, list, served);
  const whole = await withVectorsShown(points, view, { source: 0, rows: limit }, served);
  failures.throwFirst();
  return { points: whole, next };
}

/** As in Qdrant, a point with several values comes once for each. */
async function byValue(given: unknown, limit: number, list: List, served: Served): Promise<Page> {
  const order = readOrder(given, served);
  const { points } = await list({ orderBy: order.orderBy });
  return { points: (await inTurns(inOrder(points, order, limit))).slice(0, limit), next: null };
}

async function byCursor(offset: unknown, _limit: number, list: List): Promise<Page> {
  const { points, next } = await list({ after: readCursor(offset) });
  return { points, next: showCursor(next) };
}

async function byId(offset: unknown, limit: number, list: List, served: Served): Promise<Page> {
  const orderBy = idOrder(served, offset == null ? undefined : readId(offset, served.state));
  const { points } = await list({ orderBy, limit: Math.min(limit + 1, serverLimits.results) });
  if (limit === serverLimits.results) {
    // The library lists no more than that at once.
    const last = await list({ orderBy: idOrder(served, points.at(-1)?.id), limit: 2 });
    points.push(...last.points.filter(({ id }) => points.length === limit && id !== points[limit - 1].id));
  }
  const following = points.at(limit)?.id;
  return { points: points.slice(0, limit), next: following === undefined ? null : () => showId(following) };
}
