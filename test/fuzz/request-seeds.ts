// Sound requests of Qdrant's, as [method, path, body], and a collection that answers them. A * in a path is to be filled in.
import { morePairs, pairs, words } from '../server/request-pairs.js';
import { line, points } from '../server/test-server.js';

export const SMALL_RECORDS = { newCollections: { maxRecordBytes: 512, autoFilter: true } };

const corner = (lat, lon) => ({ lat, lon });
const ring = { points: [corner(0, 0), corner(5, 0), corner(5, 5), corner(0, 0)] };
const CONDITIONS = [
  { key: 'n', range: { gt: 1, lte: 5 } },
  { key: 'at', range: { gte: '2021-01-01T00:00:00Z' } },
  { key: 'user', match: { any: ['all', 'b'] } },
  { key: 'list[].n', match: { except: [1] } },
  { key: 'user', match: { phrase: 'all' } },
  { key: 'list', values_count: { gt: 0 } },
  { key: 'place', geo_radius: { center: corner(1, 1), radius: 1e5 } },
  { key: 'place', geo_bounding_box: { top_left: corner(5, 0), bottom_right: corner(0, 5) } },
  { key: 'place', geo_polygon: { exterior: ring, interiors: [ring] } },
  { nested: { key: 'list', filter: { must_not: { is_null: { key: 'n' } } } } },
  { min_should: { min_count: 1, conditions: [{ is_empty: { key: 'a' } }, { has_vector: 'other' }] } },
  { has_id: [1, '550e8400-e29b-41d4-a716-446655440000'] },
];

export const POINT_REQUESTS = [
  ...Object.values({ ...pairs, ...morePairs }).flatMap(([method, path, ...bodies]) =>
    bodies.map((body) => [method, (points + path).replace('/points/..', ''), body]),
  ),
  ...CONDITIONS.map((condition) => ['POST', `${points}/count`, { filter: { should: [condition] } }]),
  ['POST', `${points}/scroll`, { with_payload: { include: ['list[].n'], exclude: ['user'] }, with_vector: ['other'] }],
  ['GET', `${points}/*`],
];

const dense = { size: 2, distance: 'Dot', datatype: 'uint8', multivector_config: { comparator: 'max_sim' } };
const textSchema = { type: 'text', tokenizer: 'prefix', min_token_len: 2, lowercase: false };
const ALIAS_ACTIONS = [
  { create_alias: { collection_name: 'c', alias_name: 'a' } },
  { rename_alias: { old_alias_name: 'a', new_alias_name: 'b' } },
  { delete_alias: { alias_name: 'b' } },
];

export const UPKEEP_REQUESTS = [
  ['PUT', '/collections/new', { vectors: { size: 2, distance: 'Cosine' }, metadata: { a: 1 } }],
  ['PUT', '/collections/new', { vectors: { dense }, sparse_vectors: { words: { modifier: 'idf' } } }],
  ['PATCH', '/collections/c', { metadata: { a: 1 }, sparse_vectors: { words: { modifier: 'none' } } }],
  ['PUT', '/collections/c/index', { field_name: 'user', field_schema: textSchema }],
  ['PUT', '/collections/c/index', { field_name: 'n', field_schema: { type: 'integer', range: false } }],
  ['DELETE', '/collections/c/index/*'],
  ['GET', '/collections/*'],
  ['POST', '/collections/aliases', { actions: ALIAS_ACTIONS }],
  [
    'PATCH',
    '/onyx/collections/c',
    { properties: { a: 1 }, filterFields: { m: 'number' }, textIndex: { fields: ['a'] } },
  ],
];

export async function refill({ ok }) {
  const payloadOf = (n) => ({ user: 'all', n, at: `202${n}-01-02`, list: [{ n }], place: corner(n, n) });
  const rows = line(8, payloadOf).map((row) => ({
    ...row,
    vector: { '': row.vector, other: row.vector, words: words(1) },
  }));
  await ok('PUT', points, { points: rows });
}

export async function furnish(server) {
  const vectors = { '': { size: 2, distance: 'Euclid' }, other: { size: 2, distance: 'Manhattan' } };
  await server.ok('PUT', '/collections/c', { vectors, sparse_vectors: { words: { modifier: 'idf' } } });
  await refill(server);
}
