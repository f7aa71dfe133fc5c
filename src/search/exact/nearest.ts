import type { Bitset } from '../../slots/bitset.js';
import type { VectorCodec } from '../codecs/codec.js';
import { Shortlist } from '../heap.js';
import type { Metric } from '../metric.js';

/**
 * The `k` nearest allowed slots, by measuring every stored vector. Slots that are not allowed are measured too, so that
 * the time taken says little about a filter.
 */
export function nearestExactly(
  { codec, metric }: { codec: VectorCodec; metric: Metric },
  query: Float32Array,
  vectors: Uint8Array,
  allowed: Bitset,
  k: number,
): { slots: Uint32Array; distances: Float64Array } {
  const count = Math.min(allowed.size, Math.floor(vectors.length / codec.bytes));
  const distances = new Float64Array(count);
  codec.distances(metric, query, vectors, count, distances);
  const best = new Shortlist(Math.min(k, count));
  for (let slot = 0; slot < count; slot++) {
    if (allowed.has(slot)) best.offer(slot, distances[slot]);
  }
  const { items, scores } = best.drain();
  return { slots: items, distances: scores };
}
