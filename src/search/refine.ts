import { allowFor } from '../clock/costs.js';
import { type BlockStore, NO_BLOCK } from '../oram/block-store.js';
import type { VectorCodec } from './codecs/codec.js';
import { lowestOf } from './heap.js';
import type { Hits } from './index-kind.js';
import type { Metric } from './metric.js';

/** The last step of every ranking: exactly `rerank` reads of whole vectors, and the nearest `k` by exact distance. */
export async function refine(
  store: BlockStore,
  { codec, metric }: { codec: VectorCodec; metric: Metric },
  query: Float32Array,
  survivors: Uint32Array,
  { k, rerank }: { k: number; rerank: number },
): Promise<Hits> {
  const { bytes } = codec;
  // In the order of their slots, so that `lowestOf` breaks ties by slot. Padding sorts last.
  const addresses = new Uint32Array(rerank).fill(NO_BLOCK);
  addresses.set(survivors);
  addresses.sort();
  const fetched = new Uint8Array(rerank * bytes);
  await store.read(addresses, fetched);
  allowFor('refining');
  allowFor('vectorValue', rerank * query.length);
  const distances = new Float64Array(rerank);
  codec.distances(metric, query, fetched, rerank, distances);
  const { items, scores } = lowestOf(distances, survivors.length, k);
  const vectors = new Uint8Array(items.length * bytes);
  items.forEach((index, rank) => {
    vectors.set(fetched.subarray(index * bytes, (index + 1) * bytes), rank * bytes);
  });
  return { slots: items.map((index) => addresses[index]), distances: scores, vectors };
}
