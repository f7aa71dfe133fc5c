import { readFilter } from '../qdrant/filter.js';
import { readCursor, readPathId, showCursor } from '../qdrant/ids.js';
import { capLimit, checkRows, missingPoint, readIds, readSelection, type Selection } from '../qdrant/points.js';
import { checkReplySize, checkResultsSize } from '../qdrant/reply-size.js';
import { schemas } from '../qdrant/schemas.js';
import { refuseFeatures } from '../refusal.js';
import { route } from '../route.js';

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
      const { withVector, show } = readSelection(body, served, true);
      const ids = readIds(body.ids, served);
      checkReplySize([{ rows: ids.length, withVector }], served, options);
      const records = await served.collection.get(ids, { withVector });
      const distinct = new Map(records.filter((record) => record !== undefined).map((record) => [record.id, record]));
      return [...distinct.values()].map((record) => show(record));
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
      const [record] = await served.collection.get([id]);
      if (record === undefined) throw missingPoint(id);
      return readSelection({ with_vector: true }, served, true).show(record);
    },
  }),
  route<Selection & { filter?: unknown; limit?: number | null; offset?: unknown }>({
    id: 'scroll_points',
    method: 'POST',
    path: `${path}/scroll`,
    summary: "Page through points, in an order of the server's own",
    access: 'read',
    body: schemas.scroll,
    async handle({ params, body }, service) {
      refuseFeatures(body, ['order_by', 'shard_key']);
      const served = await service.collections.get(params.name);
      const { withVector, show } = readSelection(body, served, true);
      const limit = capLimit(body.limit ?? 10, service);
      checkRows(limit);
      const filter = readFilter(body.filter, served);
      await checkResultsSize([{ rows: limit, withVector }], served, service.options);
      const { records, next } = await served.collection.list({
        filter,
        limit,
        withVector,
        after: readCursor(body.offset),
      });
      return { points: records.map((record) => show(record)), next_page_offset: showCursor(next) };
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
      return { count: await served.collection.count(readFilter(body.filter, served)) };
    },
  }),
];
