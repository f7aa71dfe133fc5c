import { Shortlist } from '../heap.js';
import { exactDistances, type Metric } from '../metric.js';

/**
 * The `k` nearest allowed slots, by measuring every vector. `allowed` has one byte a slot. Slots that are not allowed
 * are measured too, so that the time taken says little about a filter.
 */
export function nearestExactly(
  metric: Metric,
  query: Float32Array,
  vectors: Float32Array,
  allowed: Uint8Array,
  k: number,
): { slots: Uint32Array; distances: Float64Array } {
  const count = Math.min(allowed.length, Math.floor(vectors.length / query.length));
  const distances = new Float64Array(count);
  exactDistances(metric, query, vectors, count, distances);
  const best = new Shortlist(Math.min(k, count));
  for (let slot = 0; slot < count; slot++) {
    if (allowed[slot] !== 0) best.offer(slot, distances[slot]);
  }
  const { items, scores } = best.drain();
  return { slots: items, distances: scores };
}
