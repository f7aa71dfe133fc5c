import type { VectorKernels } from '../../kernels/vectors.js';
import type { Random } from './seeded-random.js';

/** `count` points of `width` values, one after another, in random order. */
export interface Points {
  values: Float32Array;
  count: number;
  width: number;
}

/** With fewer points than this for each centroid, the centroids would only learn the sample by heart. */
const POINTS_PER_CENTROID = 4;

/**
 * Lloyd's algorithm. As many centroids as the points can support start on points; the others start where the caller
 * put them, and stay there unless a point chooses them.
 */
export function kMeans(
  kernels: VectorKernels,
  points: Points,
  centroids: Float32Array,
  options: { rounds: number; random: Random; onRound?: () => void },
): void {
  const { values, count, width } = points;
  const seeded = Math.min(centroids.length / width, Math.floor(count / POINTS_PER_CENTROID));
  centroids.set(values.subarray(0, seeded * width));
  const nearest = new Uint32Array(count);
  for (let round = 1; round <= options.rounds; round++) {
    kernels.nearestCentroids(values, count, width, width, centroids, nearest);
    const sizes = moveToMeans(points, nearest, centroids);
    // Repeated points seed repeated centroids, of which only the first is ever chosen.
    for (let centroid = 0; centroid < seeded && round < options.rounds; centroid++) {
      if (sizes[centroid] > 0) continue;
      const point = Math.floor(options.random() * count);
      centroids.set(values.subarray(point * width, (point + 1) * width), centroid * width);
    }
    options.onRound?.();
  }
}

function moveToMeans({ values, count, width }: Points, nearest: Uint32Array, centroids: Float32Array): Uint32Array {
  const sums = new Float64Array(centroids.length);
  const sizes = new Uint32Array(centroids.length / width);
  for (let point = 0; point < count; point++) {
    const at = nearest[point] * width;
    sizes[nearest[point]]++;
    for (let axis = 0; axis < width; axis++) sums[at + axis] += values[point * width + axis];
  }
  for (let centroid = 0; centroid < sizes.length; centroid++) {
    if (sizes[centroid] === 0) continue;
    for (let at = centroid * width; at < (centroid + 1) * width; at++) centroids[at] = sums[at] / sizes[centroid];
  }
  return sizes;
}
