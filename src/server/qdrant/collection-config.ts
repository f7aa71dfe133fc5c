/**
 * Translates between a collection's settings and Qdrant's view of it: the body that creates it, the types of its payload
 * indexes, and its description.
 */

import { type CollectionSettings, type FieldType, type Metadata, type Metric, OnyxError } from '../../index.js';
import { isObject } from '../json.js';
import type { ServerOptions } from '../options.js';
import { malformed, Refusal, refuseFeatures, unsupported } from '../refusal.js';
import type { QdrantState, Served } from '../served-collections.js';
import { checkPayload } from './payload.js';

export interface CreateBody {
  vectors?: Record<string, unknown> | null;
  sparse_vectors?: Record<string, unknown> | null;
  sharding_method?: string | null;
  metadata?: Metadata | null;
}

const distances: Record<Metric, string> = { cosine: 'Cosine', l2: 'Euclid', dot: 'Dot' };

/** Any Qdrant field may hold a list, and frameworks do put lists in keyword fields; hence `tags`. */
const fieldTypes = new Map<unknown, FieldType>([
  ['keyword', 'tags'],
  ['uuid', 'tags'],
  ['integer', 'number'],
  ['float', 'number'],
  ['bool', 'boolean'],
  ['datetime', 'datetime'],
]);

const indexTypes: Record<FieldType, string> = {
  keyword: 'keyword',
  tags: 'keyword',
  number: 'float',
  boolean: 'bool',
  datetime: 'datetime',
};

/** The settings for a client's new collection. Lacking features are refused now, since some clients hide a failed write. */
export function readCreation(body: CreateBody, options: ServerOptions): CollectionSettings {
  if (body.sharding_method === 'custom') throw unsupported('a custom `sharding_method`');
  const ignoredVectors = Object.keys(body.sparse_vectors ?? {});
  if (ignoredVectors.length > 0 && !options.ignoreSparseVectors) {
    const remedy = 'Start the server with --ignore-sparse-vectors to drop them and keep the dense vector.';
    throw unsupported('sparse vectors (`sparse_vectors`)', remedy);
  }
  const [vectorName, params] = onlyVector(body.vectors ?? {});
  checkPayload(body.metadata);
  const qdrant: QdrantState = { strictIds: true, ignoredVectors };
  if (vectorName !== undefined) qdrant.vectorName = vectorName;
  if (body.metadata) qdrant.metadata = body.metadata;
  return { ...options.newCollections, ...readVectorParams(params), properties: { qdrant } };
}

function onlyVector(vectors: Record<string, unknown>): [name: string | undefined, params: Record<string, unknown>] {
  const entries = Object.entries(vectors);
  if (!entries.every(([, params]) => isObject(params))) return [undefined, vectors];
  if (entries.length === 0) throw unsupported('a collection without a dense vector', 'Give `vectors`.');
  if (entries.length > 1) throw unsupported('several named vectors in one collection', 'Give each its own collection.');
  return entries[0] as [string, Record<string, unknown>];
}

function readVectorParams(params: Record<string, unknown>): { dimensions: number; metric: Metric } {
  refuseFeatures(params, ['multivector_config']);
  const { size, distance } = params;
  if (distance === 'Manhattan') throw unsupported('the Manhattan distance', 'Use Cosine, Euclid or Dot.');
  const metric = (Object.keys(distances) as Metric[]).find((name) => distances[name] === distance);
  if (metric === undefined) throw malformed("a vector's `distance` must be Cosine, Euclid or Dot.");
  if (typeof size !== 'number' || !Number.isInteger(size)) throw malformed("a vector's `size` must be an integer.");
  if (size < 1)
    throw new Refusal('out_of_range', "Validation error in JSON body: a vector's `size` must be 1 or more.");
  return { dimensions: size, metric };
}

/** Qdrant's name for a payload index's type, and the filter field that serves it. */
export function readIndexSchema(schema: unknown, existing: FieldType | undefined): { name: string; type: FieldType } {
  const name = isObject(schema) ? schema.type : schema;
  if (name === 'text' || name === 'geo') throw unsupported(`a \`${name}\` payload index`);
  const type = name === 'integer' && isObject(schema) && schema.range === false ? 'tags' : fieldTypes.get(name);
  if (type === undefined) throw malformed(`\`field_schema\` must be one of ${[...fieldTypes.keys()].join(', ')}.`);
  // An operator who declared the field as `keyword` chose the column that takes less memory.
  return { name: name as string, type: type === 'tags' && existing === 'keyword' ? existing : type };
}

function indexTypeOf(field: string, type: FieldType, { indexes = {} }: QdrantState): string {
  const asked = Object.hasOwn(indexes, field) ? indexes[field] : undefined;
  const isList = type === 'tags' || type === 'keyword';
  // The field may have been given another type since, through the library.
  const stillFits = fieldTypes.get(asked) === (isList ? 'tags' : type) || (isList && asked === 'integer');
  return asked !== undefined && stillFits ? asked : indexTypes[type];
}

async function describeContents({ collection, settings, state }: Served): Promise<object> {
  const points = await collection.count();
  const schema = [];
  for (const [field, type] of Object.entries(settings.filterFields)) {
    // Qdrant counts the points that have a value other than null.
    const filled = await collection.count({ [field]: { $elemMatch: { $nin: [] } } });
    schema.push([field, { data_type: indexTypeOf(field, type, state), points: filled }]);
  }
  return {
    status: 'green',
    optimizer_status: 'ok',
    points_count: points,
    indexed_vectors_count: points,
    payload_schema: Object.fromEntries(schema),
  };
}

/** A damaged collection is red, not an error: clients take any error here to mean that it does not exist. */
function describeDamage(error: unknown): object {
  if (!(error instanceof OnyxError && ['CORRUPT', 'ROLLED_BACK', 'IO'].includes(error.code))) throw error;
  return { status: 'red', optimizer_status: { error: error.message }, payload_schema: {} };
}

/** Qdrant's description. Its clients insist on the sections about HNSW, the optimizer and the log; here they are inert. */
export async function describeCollection(served: Served): Promise<object> {
  const { settings, state } = served;
  const vector = { size: settings.dimensions, distance: distances[settings.metric] };
  return {
    ...(await describeContents(served).catch(describeDamage)),
    segments_count: 1,
    config: {
      params: {
        vectors: state.vectorName === undefined ? vector : { [state.vectorName]: vector },
        shard_number: 1,
        replication_factor: 1,
        write_consistency_factor: 1,
        on_disk_payload: true,
      },
      hnsw_config: { m: 16, ef_construct: 100, full_scan_threshold: 10_000, max_indexing_threads: 0, on_disk: true },
      optimizer_config: {
        deleted_threshold: 0.2,
        vacuum_min_vector_number: 1000,
        default_segment_number: 1,
        flush_interval_sec: 0,
      },
      wal_config: { wal_capacity_mb: 32, wal_segments_ahead: 0 },
      quantization_config: null,
      metadata: state.metadata,
    },
  };
}
