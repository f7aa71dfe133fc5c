/**
 * Translates between a collection's settings and Qdrant's view of it: the body that creates it, and its description.
 */

import { type CollectionSettings, limits, type Metadata, OnyxError } from '../../index.js';
import type { QdrantState, Served } from '../collections/served-collections.js';
import { isObject } from '../json.js';
import { type ServerOptions, serverLimits, withDefaults } from '../options.js';
import { invalidBody, malformed, Refusal, unsupported } from '../refusal.js';
import { describeIndexes } from './indexes.js';
import { firstParts, partKey } from './parts.js';
import { checkPayload } from './payload.js';
import { type DeclaredVector, type DenseSpace, distances, isLifted, sharedSpace } from './spaces.js';

export interface CreateBody {
  vectors?: Record<string, unknown> | null;
  sparse_vectors?: Record<string, unknown> | null;
  sharding_method?: string | null;
  metadata?: Metadata | null;
}

type Params = Record<string, unknown>;
type SparseSettings = NonNullable<CollectionSettings['sparseVectors']>;

/** The settings for a client's new collection. Lacking features are refused now, since some clients hide a failed write. */
export function readCreation(body: CreateBody, options: ServerOptions): CollectionSettings {
  if (body.sharding_method === 'custom') throw unsupported('a custom `sharding_method`');
  checkPayload(body.metadata);
  const given = body.vectors ?? {};
  const isNamed = Object.values(given).every(isObject);
  const entries = (isNamed ? Object.entries(given) : [['', given]]) as [string, Params][];
  if (entries.length > serverLimits.denseVectors) {
    throw new Refusal('too_large', `A collection takes at most ${serverLimits.denseVectors} dense vectors.`);
  }
  const vectors = entries.map(([name, params]) => readVectorParams(name, params));
  const sparseNames = Object.keys(body.sparse_vectors ?? {});
  const twice = vectors.find(({ name }) => sparseNames.includes(name));
  if (twice) throw malformed(`a dense and a sparse vector cannot share the name \`${twice.name}\`.`);
  const hasSparse = sparseNames.length > 0 && !options.ignoreSparseVectors;
  if (vectors.length === 0 && !hasSparse)
    throw unsupported('a collection without vectors', 'Give `vectors` or `sparse_vectors`.');

  const settings: CollectionSettings = { ...withDefaults(options.newCollections), ...sharedSpace(vectors) };
  if (hasSparse) settings.sparseVectors = readSparseParams(body.sparse_vectors ?? {}, {});
  if (entries.length > 0 && entries.every(([, { datatype }]) => datatype === 'float16'))
    settings.vectorType = 'float16';
  // The extra dimension holds a squared length, which the narrow types would round or refuse.
  if (vectors.some((vector) => isLifted(vector, settings.metric ?? 'cosine'))) settings.vectorType = 'float32';
  if (vectors.some(({ multi }) => multi)) settings.maxRecordBytes ??= limits.maxRecordBytes;

  const qdrant: QdrantState = { strictIds: true, ignoredVectors: hasSparse ? [] : sparseNames };
  if (isNamed && vectors.length === 1) qdrant.vectorName = vectors[0].name;
  if (body.metadata) qdrant.metadata = body.metadata;
  if (settings.autoFilter || hasSparse || !isOnePlainVector(vectors)) {
    qdrant.vectors = vectors;
    settings.filterFields = { ...settings.filterFields, [partKey]: 'keyword' };
  }
  return { ...settings, properties: { qdrant } };
}

/** Whether the library's own settings say all there is to say about these vectors. */
function isOnePlainVector([first, ...others]: DeclaredVector[]): boolean {
  return others.length === 0 && first.distance !== 'Manhattan' && !first.multi && !first.bytes;
}

function readVectorParams(name: string, params: Params): DeclaredVector {
  const { size, datatype, multivector_config: multi } = params;
  const distance = distances.find((known) => known === params.distance);
  if (distance === undefined) throw malformed(`a vector's \`distance\` must be one of ${distances.join(', ')}.`);
  if (typeof size !== 'number' || !Number.isInteger(size)) throw malformed("a vector's `size` must be an integer.");
  if (size < 1 || size > limits.dimensions)
    throw invalidBody(`a vector's \`size\` must be from 1 to ${limits.dimensions}.`);
  if (multi != null && !(isObject(multi) && multi.comparator === 'max_sim')) {
    throw malformed('the `comparator` of a `multivector_config` must be max_sim.');
  }
  return { name, size, distance, ...(multi != null && { multi: true }), ...(datatype === 'uint8' && { bytes: true }) };
}

/** A `modifier` that is left out stays as it was `before`. */
export function readSparseParams(given: Record<string, unknown>, before: SparseSettings): SparseSettings {
  const entries = Object.entries(given).map(([name, params]) => {
    const modifier = isObject(params) ? params.modifier : 'no object';
    if (modifier == null) return [name, { idf: Object.hasOwn(before, name) && before[name].idf === true }];
    if (modifier === 'idf' || modifier === 'none') return [name, { idf: modifier === 'idf' }];
    throw malformed('a sparse vector takes an object, whose `modifier` is idf or none.');
  });
  return { ...before, ...Object.fromEntries(entries) };
}

async function describeContents(served: Served): Promise<object> {
  const points = await served.collection.count(firstParts(served));
  return {
    status: 'green',
    optimizer_status: 'ok',
    points_count: points,
    indexed_vectors_count: points,
    payload_schema: await describeIndexes(served),
  };
}

/** A damaged collection is red, not an error: clients take any error here to mean that it does not exist. */
function describeDamage(error: unknown): object {
  if (!(error instanceof OnyxError && ['CORRUPT', 'ROLLED_BACK', 'IO'].includes(error.code))) throw error;
  return { status: 'red', optimizer_status: { error: error.message }, payload_schema: {} };
}

function describeVectors({ spaces: { dense }, settings, state }: Served): object {
  const describe = ({ size, distance, multi, bytes }: DenseSpace): object => ({
    size,
    distance,
    datatype: bytes ? 'uint8' : settings.vectorType === 'float16' && !multi ? 'float16' : undefined,
    multivector_config: multi ? { comparator: 'max_sim' } : undefined,
  });
  const isPlain = dense.length === 1 && state.vectorName === undefined;
  const sparse = Object.entries(settings.sparseVectors ?? {}).map(([name, { idf }]) => [
    name,
    idf ? { modifier: 'idf' } : {},
  ]);
  return {
    vectors: isPlain ? describe(dense[0]) : Object.fromEntries(dense.map((space) => [space.name, describe(space)])),
    sparse_vectors: sparse.length > 0 ? Object.fromEntries(sparse) : undefined,
  };
}

/** Qdrant's description. Its clients insist on the sections about HNSW, the optimizer and the log; here they are inert. */
export async function describeCollection(served: Served): Promise<object> {
  return {
    ...(await describeContents(served).catch(describeDamage)),
    segments_count: 1,
    config: {
      params: {
        ...describeVectors(served),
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
      metadata: served.state.metadata,
    },
  };
}
