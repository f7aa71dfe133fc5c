// HNSW as Faiss builds it, since Compass's graphs come from Faiss: nodes enter from the top layer down, and a list is
// thinned only when it would overflow. Distances are those of Onyx's own build, on vectors of 8 bits a dimension.
import type { Metric } from '../../dist/index.js';
import { NO_BLOCK } from '../../dist/oram/block-store.js';
import { Intake } from '../../dist/search/graph/build/intake.js';
import { PackedVectors } from '../../dist/search/graph/packed-vectors.js';
import type { GraphShape } from '../../dist/search/graph/shape.js';
import { Heap, lowestOf, type Ranking, Shortlist } from '../../dist/search/heap.js';
import { seededRandom, shuffle } from '../../dist/search/training/seeded-random.js';
import { type Matrix, row } from '../data/matrix.js';

export interface HnswGraph {
  /** M. Layer 0 has twice as many edges. */
  degree: number;
  /** The nodes from the top layer down. The first is the entry point, and each layer is a prefix. */
  order: Uint32Array;
  /** Edges, padded with `NO_BLOCK`: by node in layer 0, and by place in `order` above it. */
  layers: Uint32Array[];
}

/** A graph under construction, all in memory that threads share. */
export interface HnswDraft extends HnswGraph {
  shape: GraphShape;
  searchWidth: number;
  ranks: Uint32Array;
  vectors: SharedArrayBuffer;
  locks: Int32Array;
  /** The rank of the next node to insert. */
  next: Int32Array;
}

function sharedWords(length: number): Uint32Array {
  return new Uint32Array(new SharedArrayBuffer(4 * length));
}

export function draftHnsw(base: Matrix, metric: Metric, degree: number, searchWidth: number): HnswDraft {
  const { count, dimensions } = base;
  const shape = { dimensions, metric, slots: count, degree, cells: 0, hintBytes: 1, pruningHintBytes: 1 };
  const vectors = new SharedArrayBuffer(PackedVectors.bytes(shape, count));
  const intake = new Intake(shape, new PackedVectors(shape, vectors));
  for (let node = 0; node < count; node++) intake.add(node, row(base, node));
  intake.flush();
  const [order, ranks] = [sharedWords(count), sharedWords(count)];
  for (let node = 0; node < count; node++) order[node] = node;
  shuffle(order, seededRandom(1));
  for (let rank = 0; rank < count; rank++) ranks[order[rank]] = rank;
  const layers = [sharedWords(count * 2 * degree).fill(NO_BLOCK)];
  for (let nodes = count / degree; nodes >= 0.5; nodes /= degree) {
    layers.push(sharedWords(Math.round(nodes) * degree).fill(NO_BLOCK));
  }
  const [locks, next] = [count, 1].map((length) => new Int32Array(sharedWords(length).buffer));
  next[0] = 1;
  return { shape, degree, searchWidth, order, ranks, layers, vectors, locks, next };
}

/** One thread's share of a build. Writers lock a node; readers need not, since every entry is a node or padding. */
export class HnswLinker {
  private readonly vectors: PackedVectors;
  private readonly seenAt: Uint8Array;
  private readonly met: Uint32Array;
  private readonly distances: Float64Array;
  private epoch = 0;

  constructor(private readonly draft: HnswDraft) {
    this.vectors = new PackedVectors(draft.shape, draft.vectors);
    this.seenAt = new Uint8Array(draft.order.length);
    this.met = new Uint32Array(2 * draft.degree + 1);
    this.distances = new Float64Array(Math.max(this.met.length, draft.searchWidth));
  }

  /** Inserts nodes until `end` of them have been taken, by this thread or another. */
  insertUntil(end: number): void {
    const { next } = this.draft;
    for (let rank = Atomics.load(next, 0); rank < end; rank = Atomics.load(next, 0)) {
      if (Atomics.compareExchange(next, 0, rank, rank + 1) === rank) this.insert(rank);
    }
  }

  private insert(rank: number): void {
    const { order, layers, degree, searchWidth } = this.draft;
    const node = order[rank];
    let nearest = order[0];
    for (let layer = layers.length - 1; layer >= 0; layer--) {
      const isMember = layer === 0 || rank < layers[layer].length / degree;
      const found = this.searchLayer(node, nearest, layer, isMember ? searchWidth : 1);
      nearest = found.items[0];
      if (!isMember) continue;
      const neighbours = this.thinned(found, this.edgesOf(node, layer).length);
      for (const neighbour of neighbours) this.link(node, neighbour, layer);
      for (const neighbour of neighbours) this.link(neighbour, node, layer);
    }
  }

  private edgesOf(node: number, layer: number): Uint32Array {
    const { layers, ranks, degree } = this.draft;
    if (layer === 0) return layers[0].subarray(node * 2 * degree, (node + 1) * 2 * degree);
    return layers[layer].subarray(ranks[node] * degree, (ranks[node] + 1) * degree);
  }

  private searchLayer(node: number, entry: number, layer: number, width: number): Ranking {
    const { seenAt, met, distances } = this;
    if (++this.epoch === 256) {
      seenAt.fill(0);
      this.epoch = 1;
    }
    const { epoch } = this;
    const best = new Shortlist(width);
    const open = new Heap(4 * width);
    seenAt[node] = seenAt[entry] = epoch;
    met[0] = entry;
    for (let count = 1; ; ) {
      this.vectors.distances(node, met, count, distances);
      for (let index = 0; index < count; index++) {
        if (!(distances[index] < best.bound)) continue;
        best.offer(met[index], distances[index]);
        open.push(met[index], distances[index]);
      }
      if (open.size === 0 || open.lowestScore > best.bound) return best.drain();
      const edges = this.edgesOf(open.pop(), layer);
      count = 0;
      for (let at = 0; at < edges.length; at++) {
        const other = edges[at];
        if (other === NO_BLOCK) break;
        met[count] = other;
        count += +(seenAt[other] !== epoch);
        seenAt[other] = epoch;
      }
    }
  }

  /** HNSW's heuristic: a candidate is dropped if a chosen one is nearer to it than the node is. */
  private thinned({ items, scores }: Ranking, most: number): Uint32Array {
    if (items.length < most) return items;
    let chosen = 0;
    for (let end = items.length; chosen < end && chosen < most; ) {
      const first = ++chosen;
      this.vectors.distances(items[first - 1], items.subarray(first), end - first, this.distances);
      let kept = first;
      for (let at = first; at < end; at++) {
        if (this.distances[at - first] < scores[at]) continue;
        items[kept] = items[at];
        scores[kept++] = scores[at];
      }
      end = kept;
    }
    return items.subarray(0, chosen);
  }

  private link(from: number, to: number, layer: number): void {
    const { met, distances } = this;
    const { locks } = this.draft;
    const edges = this.edgesOf(from, layer);
    while (Atomics.compareExchange(locks, from, 0, 1) !== 0);
    const free = edges.indexOf(NO_BLOCK);
    if (free >= 0) {
      edges[free] = to;
    } else {
      met.set(edges);
      met[edges.length] = to;
      this.vectors.distances(from, met, edges.length + 1, distances);
      const { items, scores } = lowestOf(distances, edges.length + 1, edges.length + 1);
      const kept = this.thinned({ items: items.map((index) => met[index]), scores }, edges.length);
      edges.set(kept);
      edges.fill(NO_BLOCK, kept.length);
    }
    Atomics.store(locks, from, 0);
  }
}
