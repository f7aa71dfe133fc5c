/**
 * JSON Schemas of the request bodies. They check only the outline. Ids, vectors and filters are checked where they are
 * read, where a message can name a feature that we lack. A key that is not listed here gets a warning, so each object
 * lists all that Qdrant knows, with the other spellings that it takes.
 */

import { isObject } from '../json.js';

type Schema = Record<string, unknown>;

export function objectOf(properties: Record<string, Schema>, ...required: string[]): Schema {
  return { type: 'object', properties, required };
}

function listOf(items: Schema): Schema {
  return { type: 'array', items };
}

/** Clients send null for what they leave out. */
function optional(schema: Schema): Schema {
  return { ...schema, type: [schema.type, 'null'].flat() };
}

function described(description: string, names: string[]): Record<string, Schema> {
  return Object.fromEntries(names.map((name) => [name, { description }]));
}

function inert(...names: string[]): Record<string, Schema> {
  return described('Accepted, and does nothing.', names);
}

function refused(...names: string[]): Record<string, Schema> {
  return described('Not supported: it is refused unless it is null or its default.', names);
}

const text = { type: 'string' };
const anyObject = { type: 'object' };
const positive = { type: 'integer', minimum: 1 };
const id = { description: 'An unsigned 64-bit integer or a UUID.' };
const vector = { description: "A list of numbers, bare or under the vector's name." };
const filter = optional({
  type: 'object',
  description: 'must, should and must_not over match (value, any, except), range, is_empty, is_null and has_id.',
});
const selector = { points: optional(listOf(id)), filter, ...refused('shard_key') };
const withVector = optional({ type: ['boolean', 'array'], items: text });

const selection = {
  with_payload: optional({
    type: ['boolean', 'array', 'object'],
    description: 'All, none, or a list of keys.',
    properties: described('A list of keys.', ['include', 'exclude']),
  }),
  with_vector: withVector,
  with_vectors: withVector,
  ...refused('shard_key'),
};

const ranking = {
  ...selection,
  filter,
  params: optional(
    objectOf({ exact: optional({ type: 'boolean' }), ...inert('hnsw_ef', 'quantization', 'indexed_only', 'acorn') }),
  ),
  score_threshold: optional({ type: 'number' }),
  offset: optional({ type: 'integer', minimum: 0 }),
};

const mmr = objectOf({
  diversity: optional({ type: 'number', minimum: 0, maximum: 1 }),
  candidates_limit: optional(positive),
});

const target = {
  description: 'A vector or the id of a point, bare or under `nearest`.',
  if: objectOf({}, 'nearest'),
  // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword.
  then: objectOf({ nearest: {}, mmr: optional(mmr) }),
};

const query = objectOf({
  ...ranking,
  query: target,
  using: optional(text),
  limit: optional(positive),
  ...refused('prefetch', 'lookup_from'),
});
const search = objectOf(
  { ...ranking, vector: { type: ['array', 'object'] }, limit: positive, top: positive },
  'vector',
);
const point = objectOf({ id, vector, vectors: vector, payload: optional(anyObject) }, 'id');
const columns = {
  ids: listOf(id),
  vectors: { type: ['array', 'object'] },
  payloads: optional(listOf(optional(anyObject))),
};

const tuning = inert(
  'hnsw_config',
  'optimizers_config',
  'optimizer_config',
  'quantization_config',
  'quantization',
  'strict_mode_config',
);

export const schemas = {
  createCollection: objectOf({
    vectors: optional({ type: 'object', description: '{ size, distance }, bare or under one name.' }),
    sparse_vectors: optional(anyObject),
    metadata: optional(anyObject),
    sharding_method: { description: 'Only `auto`.' },
    ...tuning,
    ...inert('shard_number', 'replication_factor', 'write_consistency_factor', 'on_disk_payload', 'wal_config'),
  }),
  updateCollection: objectOf({
    sparse_vectors: optional(anyObject),
    metadata: optional(anyObject),
    ...tuning,
    ...inert('vectors', 'params'),
  }),
  createIndex: objectOf(
    { field_name: text, field_schema: { type: ['string', 'object'] } },
    'field_name',
    'field_schema',
  ),
  upsert: objectOf({
    points: optional(listOf(point)),
    batch: optional(objectOf(columns, 'ids', 'vectors')),
    ...refused('shard_key', 'update_filter', 'update_mode'),
  }),
  selector: objectOf(selector),
  setPayload: objectOf({ ...selector, payload: anyObject, ...refused('key') }, 'payload'),
  deletePayload: objectOf({ ...selector, keys: listOf(text) }, 'keys'),
  retrieve: objectOf({ ...selection, ids: listOf(id) }, 'ids'),
  scroll: objectOf({
    ...selection,
    filter,
    limit: optional(positive),
    offset: { description: 'A next_page_offset.' },
    ...refused('order_by'),
  }),
  count: objectOf({ filter, ...inert('exact'), ...refused('shard_key') }),
  query,
  search,
  queryBatch: objectOf({ searches: listOf(query) }, 'searches'),
  searchBatch: objectOf({ searches: listOf(search) }, 'searches'),
};

/** Some callers ask for everything with the largest integer, which is parsed as a bigint. A schema wants a number. */
export function roundHugeLimits(body: unknown): void {
  if (!isObject(body)) return;
  if (typeof body.limit === 'bigint') body.limit = Number(body.limit);
  if (Array.isArray(body.searches)) for (const search of body.searches) roundHugeLimits(search);
}
