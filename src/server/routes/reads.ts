import { route } from '../http/route.js';
import { readFilter } from '../qdrant/filter.js';
import { allOf } from '../qdrant/filter-size.js';
import { readPathId } from '../qdrant/ids.js';
import { needAutoFilter } from '../qdrant/indexes.js';
import { firstParts, refuseMarks } from '../qdrant/parts.js';
import { exactPath, parsePath } from '../qdrant/paths.js';
import {
  capLimit,
  checkRows,
  getPoints,
  missingPoint,
  readIds,
  readOf,
  readSelection,
  type Selection,
} from '../qdrant/points.js';
import { checkReplySize, checkResultsSize } from '../qdrant/reply-size.js';
import { schemas } from '../qdrant/schemas.js';
import { scroll } from '../query/scroll.js';
import { refuseFeatures } from '../refusal.js';

const path = '/collections/:name/points';

export const readRoutes = [
  route<Selection & { ids: unknown[] }>({
    id: 'get_points',
    method: 'POST',
    path,
    summary: 'Retrieve those of some points that exist',
    access: 'read',
    body: schemas.retrieve,
    async handle({ params, body }, { collections, options }) {
      refuseFeatures(body, ['shard_key']);
      const served = await collections.get(params.name);
      const view = readSelection(body, served, true);
      const ids = readIds(body.ids, served);
      checkReplySize([[readOf(ids.length, view)]], served, options);
      const points = (await getPoints(ids, view, served)).filter((point) => point !== undefined);
      return [...new Map(points.map((point) => [point.id, view.show(point)])).values()];
    },
  }),
  route({
    id: 'get_point',
    method: 'GET',
    path: `${path}/:id`,
    summary: 'Retrieve one point, with its payload and vector',
    access: 'read',
    async handle({ params }, { collections }) {
      const served = await collections.get(params.name);
      const id = readPathId(params.id, served.state);
      const view = readSelection({ with_vector: true }, served, true);
      const [point] = await getPoints([id], view, served);
      if (point === undefined) throw missingPoint(id);
      return view.show(point);
    },
  }),
  route<Selection & { filter?: unknown; limit?: number | null; offset?: unknown; order_by?: unknown }>({
    id: 'scroll_points',
    method: 'POST',
    path: `${path}/scroll`,
    summary: 'Page through points, by their ids or by a payload key',
    access: 'read',
    body: schemas.scroll,
    async handle({ params, body }, service) {
      refuseFeatures(body, ['shard_key']);
      const served = await service.collections.get(params.name);
      const view = readSelection(body, served, true);
      const limit = checkRows(capLimit(body.limit ?? 10, service), await served.shared.smallCapacity());
      const filter = readFilter(body.filter, served);
      await checkResultsSize([[readOf(limit, view)]], served, service.options);
      const { points, next } = await scroll(body, { filter, limit, view }, served);
      return { points: points.map((point) => view.show(point)), next_page_offset: next };
    },
  }),
  route<{ filter?: unknown }>({
    id: 'count_points',
    method: 'POST',
    path: `${path}/count`,
    summary: 'Count points, always exactly',
    access: 'read',
    body: schemas.count,
    async handle({ params, body }, { collections }) {
      refuseFeatures(body, ['shard_key']);
      const served = await collections.get(params.name);
      return { count: await served.collection.count(allOf(readFilter(body.filter, served), firstParts(served))) };
    },
  }),
  route<{ key: string; filter?: unknown; limit?: number | null }>({
    id: 'facet',
    method: 'POST',
    path: '/collections/:name/facet',
    summary: 'Count the points for each value of a payload key, always exactly',
    access: 'read',
    body: schemas.facet,
    async handle({ params, body }, service) {
      refuseFeatures(body, ['shard_key']);
      const served = await service.collections.get(params.name);
      const steps = parsePath(body.key);
      needAutoFilter('facets', served);
      refuseMarks([steps[0] as string], served);
      const limit = checkRows(capLimit(body.limit ?? 10, service), await served.shared.smallCapacity());
      const filter = allOf(readFilter(body.filter, served), firstParts(served));
      await checkResultsSize([[{ rows: limit, withVector: false }]], served, service.options);
      return { hits: await served.collection.facets(exactPath(steps), { filter, limit }) };
    },
  }),
];
