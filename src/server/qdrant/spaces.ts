/**
 * The vectors that a collection's points may have. Each name is a space, with its own size and distance.
 *
 * The library gives a record one dense vector, so a point with several is stored as several records, its parts. They lie
 * in one collection, which makes a write of all of them one commit. They therefore share its length and its metric:
 * shorter vectors are filled up with zeros, and `embed` turns each distance into that metric.
 */

import type { Metric, Settings } from '../../index.js';
import type { QdrantState, Served } from '../collections/served-collections.js';
import { malformed, unsupported } from '../refusal.js';

export const distances = ['Cosine', 'Euclid', 'Dot', 'Manhattan'] as const;
export type Distance = (typeof distances)[number];

/** A dense vector as a client declared it. */
export interface DeclaredVector {
  /** Empty for Qdrant's plain vector. */
  name: string;
  size: number;
  distance: Distance;
  /** A list of vectors, compared by MaxSim. It is kept in its record's metadata, and has no index. */
  multi?: boolean;
  /** Qdrant's `uint8`: numbers are cut to whole ones from 0 to 255. */
  bytes?: boolean;
}

export interface DenseSpace extends DeclaredVector {
  sparse?: undefined;
  /** Which of a point's records holds it. */
  part: number;
}

/** Sparse vectors all lie in a point's first record. */
export interface SparseSpace {
  name: string;
  sparse: true;
  part: 0;
}

export type Space = DenseSpace | SparseSpace;

export interface Spaces {
  dense: DenseSpace[];
  all: Space[];
  /** The number of records that each point takes. */
  parts: number;
}

const metrics: Record<Distance, Metric> = { Cosine: 'cosine', Euclid: 'l2', Dot: 'dot', Manhattan: 'l2' };
const distancesByMetric: Record<Metric, Distance> = { cosine: 'Cosine', l2: 'Euclid', dot: 'Dot' };

export function spacesOf(settings: Settings, state: QdrantState): Spaces {
  const only = {
    name: state.vectorName ?? '',
    size: settings.dimensions,
    distance: distancesByMetric[settings.metric],
  };
  const dense = (state.vectors ?? [only]).map((vector, part) => ({ ...vector, part }));
  const sparse = Object.keys(settings.sparseVectors ?? {}).map((name): Space => ({ name, sparse: true, part: 0 }));
  return { dense, all: [...dense, ...sparse], parts: Math.max(1, dense.length) };
}

export function findSpace(name: unknown, { spaces, state }: Served): Space {
  const space = spaces.all.find((candidate) => candidate.name === (name ?? ''));
  if (space) return space;
  if (state.ignoredVectors?.includes(name as string)) {
    throw unsupported('sparse vectors here', `Under --ignore-sparse-vectors, \`${name}\` was never stored.`);
  }
  if (name) throw malformed(`Not existing vector name error: ${name}`);
  const names = spaces.all.map((other) => `\`${other.name}\``).join(', ');
  throw malformed(`Not existing vector name error: none was given. This collection has ${names || 'no vectors'}.`);
}

/** Whether a lower score is a better one. */
export function isDistance(space: Space): boolean {
  return !space.sparse && metrics[space.distance] === 'l2';
}

/** Whether a distance is stored in a collection of dot products, which takes one more dimension. */
export function isLifted({ distance, multi }: DeclaredVector, metric: Metric): boolean {
  return !multi && metric === 'dot' && metrics[distance] === 'l2';
}

/** Whether the library's distance is the very one that the client asked for. */
export function isNative({ distance, multi }: DenseSpace, metric: Metric): boolean {
  return !multi && distance === distancesByMetric[metric];
}

/** The length and the metric of a collection that can hold all these vectors. */
export function sharedSpace(vectors: DeclaredVector[]): { dimensions: number; metric: Metric } {
  const indexed = vectors.filter(({ multi }) => !multi);
  const wanted = indexed.map(({ distance }) => metrics[distance]);
  const metric = (['dot', 'l2'] as const).find((candidate) => wanted.includes(candidate)) ?? 'cosine';
  const sizes = indexed.map((vector) => vector.size + Number(isLifted(vector, metric)));
  return { dimensions: Math.max(1, ...sizes), metric };
}

function squaredLength(vector: ArrayLike<number>): number {
  let squares = 0;
  for (let index = 0; index < vector.length; index++) squares += vector[index] * vector[index];
  return squares;
}

export function normalized(vector: Float32Array): Float32Array {
  const length = Math.sqrt(squaredLength(vector)) || 1;
  const result = new Float32Array(vector.length);
  for (let index = 0; index < vector.length; index++) result[index] = vector[index] / length;
  return result;
}

/**
 * A vector as the library takes it. At length 1, every metric ranks as Cosine does. And the largest dot product of
 * (q, 1) with (x, -|x|²/2) belongs to the x nearest q.
 */
export function embed(
  vector: Float32Array,
  space: DenseSpace,
  settings: Settings,
  role: 'stored' | 'query',
): Float32Array {
  const { dimensions, metric } = settings;
  const scaled = space.distance === 'Cosine' && metric !== 'cosine' ? normalized(vector) : vector;
  if (scaled.length === dimensions) return scaled;
  const result = new Float32Array(dimensions);
  result.set(scaled);
  if (isLifted(space, metric)) result[space.size] = role === 'query' ? 1 : -squaredLength(vector) / 2;
  return result;
}
