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
const vector = { description: 'A list of numbers, or vectors by their names. A sparse one is { indices, values }.' };
const filter = optional({
  type: 'object',
  description: "must, should, min_should and must_not, over any of Qdrant's conditions.",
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

const scoring = {
  filter,
  params: optional(
    objectOf({ exact: optional({ type: 'boolean' }), ...inert('hnsw_ef', 'quantization', 'indexed_only', 'acorn') }),
  ),
  score_threshold: optional({ type: 'number' }),
};

const source = {
  using: optional(text),
  lookup_from: optional(objectOf({ collection: text, vector: optional(text), ...inert('shard_key') }, 'collection')),
};

const mmr = objectOf({
  diversity: optional({ type: 'number', minimum: 0, maximum: 1 }),
  candidates_limit: optional(positive),
});

const target = {
  description: 'A vector or an id; or nearest, recommend, discover, context, order_by, fusion, rrf or sample.',
  if: objectOf({}, 'nearest'),
  // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword.
  then: objectOf({ nearest: {}, mmr: optional(mmr) }),
};

/** Prefetches may nest this deep. A schema that referred to itself could not be copied into the API's description. */
const prefetchLevels = 4;

function stage(levels: number): Record<string, Schema> {
  const own = { ...scoring, ...source, query: target, limit: optional(positive) };
  if (levels === 0) return { ...own, prefetch: { type: ['array', 'null'], maxItems: 0 } };
  const inner = objectOf(stage(levels - 1));
  // `normalizeBody` has put a lone prefetch into a list.
  return { ...own, prefetch: optional({ ...listOf(inner), description: 'A list of queries, or one.' }) };
}

const examples = optional(listOf({ description: 'A vector, or the id of a point.' }));
const older = { ...scoring, limit: positive, top: positive };
const grouping = {
  group_by: text,
  group_size: optional(positive),
  with_lookup: optional({ ...objectOf({ collection: text, ...selection }, 'collection'), type: ['string', 'object'] }),
};

/** The bodies of one search, of a batch of them, and of a search for groups. */
function searchForms(
  properties: Record<string, Schema>,
  ...required: string[]
): Record<'one' | 'batch' | 'groups', Schema> {
  const one = objectOf({ ...properties, ...selection, offset: optional({ type: 'integer', minimum: 0 }) }, ...required);
  const groups = objectOf({ ...properties, ...selection, ...grouping }, ...required, 'group_by');
  return { one, batch: objectOf({ searches: listOf(one) }, 'searches'), groups };
}

const point = objectOf({ id, vector, vectors: vector, payload: optional(anyObject) }, 'id');
const columns = {
  ids: listOf(id),
  vectors: { type: ['array', 'object'] },
  payloads: optional(listOf(optional(anyObject))),
};

/** `strict_mode_config` is left out, so that whoever relies on its limits is warned that it is ignored. */
const tuning = inert('hnsw_config', 'optimizers_config', 'optimizer_config', 'quantization_config', 'quantization');

const writes = {
  upsert: objectOf({
    points: optional(listOf(point)),
    batch: optional(objectOf(columns, 'ids', 'vectors')),
    update_filter: filter,
    update_mode: { enum: ['upsert', 'insert_only', 'update_only', null] },
    ...refused('shard_key'),
  }),
  delete: objectOf(selector),
  set_payload: objectOf({ ...selector, payload: anyObject, key: optional(text) }, 'payload'),
  overwrite_payload: objectOf({ ...selector, payload: anyObject, ...refused('key') }, 'payload'),
  delete_payload: objectOf({ ...selector, keys: listOf(text) }, 'keys'),
  clear_payload: objectOf(selector),
  update_vectors: objectOf(
    { points: listOf(objectOf({ id, vector, vectors: vector }, 'id')), update_filter: filter, ...refused('shard_key') },
    'points',
  ),
  delete_vectors: objectOf({ ...selector, vector: listOf(text), vectors: listOf(text) }),
};

function names(...keys: string[]): Schema {
  return optional(objectOf(Object.fromEntries(keys.map((key) => [key, text])), ...keys));
}

const aliasAction = objectOf({
  create_alias: names('collection_name', 'alias_name'),
  delete_alias: names('alias_name'),
  rename_alias: names('old_alias_name', 'new_alias_name'),
});

const operation = objectOf(Object.fromEntries(Object.entries(writes).map(([name, body]) => [name, optional(body)])));

export const schemas = {
  createCollection: objectOf({
    vectors: optional({ type: 'object', description: '{ size, distance }, bare or by names.' }),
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
  aliases: objectOf({ actions: listOf(aliasAction) }, 'actions'),
  writes,
  writeBatch: objectOf({ operations: listOf(operation) }, 'operations'),
  retrieve: objectOf({ ...selection, ids: listOf(id) }, 'ids'),
  scroll: objectOf({
    ...selection,
    filter,
    limit: optional(positive),
    offset: { description: "A point's id, such as a next_page_offset." },
    order_by: optional({ type: ['string', 'object'], description: 'A key, or { key, direction, start_from }.' }),
  }),
  count: objectOf({ filter, ...inert('exact'), ...refused('shard_key') }),
  facet: objectOf({ key: text, filter, limit: optional(positive), ...inert('exact'), ...refused('shard_key') }, 'key'),
  searches: {
    query: searchForms(stage(prefetchLevels)),
    search: searchForms({ ...older, vector: { type: ['array', 'object'] } }, 'vector'),
    recommend: searchForms({ ...older, ...source, positive: examples, negative: examples, strategy: optional(text) }),
    discover: searchForms({ ...older, ...source, target: id, context: optional(listOf(anyObject)) }),
  },
};

/**
 * Brings a body into the form that the schemas take. Some callers ask for everything with the largest integer, which is
 * parsed as a bigint. And a prefetch may stand alone or in a list.
 */
export function normalizeBody(body: unknown): void {
  if (!isObject(body)) return;
  if (typeof body.limit === 'bigint') body.limit = Number(body.limit);
  if (isObject(body.prefetch)) body.prefetch = [body.prefetch];
  for (const list of [body.searches, body.prefetch]) if (Array.isArray(list)) list.forEach(normalizeBody);
}
