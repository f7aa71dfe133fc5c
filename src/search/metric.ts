import { type DistanceKind, vectorKernels } from '../kernels/vectors.js';

export type Metric = 'cosine' | 'l2' | 'dot';

export const DISTANCE_KINDS: Readonly<Record<Metric, DistanceKind>> = { l2: 0, dot: 1, cosine: 2 };

/**
 * The public distances from `query` to the first `count` of `vectors`: Euclidean, 1 - cosine (in 0..2, and 1 for a zero
 * vector), or minus the dot product. Sums are in double precision, so every finite input gives a finite distance.
 */
export function exactDistances(
  metric: Metric,
  query: Float32Array,
  vectors: Float32Array,
  count: number,
  into: Float64Array,
): void {
  vectorKernels().exactDistances(DISTANCE_KINDS[metric], query, vectors, count, into);
}
