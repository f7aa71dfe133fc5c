import { MemoryStore, NO_BLOCK } from '../../../src/oram/block-store.js';
import { nearestExactly } from '../../../src/search/exact/nearest.js';
import { IndexBuilder } from '../../../src/search/graph/build/builder.js';
import { GraphIndex } from '../../../src/search/graph/graph-index.js';
import * as sizes from '../../../src/search/graph/shape.js';
import { seededRandom } from '../../../src/search/training/seeded-random.js';

export function shapeOf(dimensions, metric, slots, overrides = {}) {
  const hints = {
    hintBytes: sizes.defaultHintBytes(dimensions),
    pruningHintBytes: sizes.defaultPruningHintBytes(dimensions),
  };
  return { dimensions, metric, slots, degree: 32, cells: sizes.defaultCells(slots), ...hints, ...overrides };
}

export function randomVectors(count, dimensions, seed) {
  const random = seededRandom(seed);
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  return Array.from({ length: count }, () => Float32Array.from({ length: dimensions }, normal));
}

export function flatten(vectors) {
  return Float32Array.from(vectors.flatMap((vector) => [...vector]));
}

/** Records the size of every round. */
class CountingStore extends MemoryStore {
  rounds = [];

  read(addresses, into) {
    this.rounds.push(addresses.length);
    return super.read(addresses, into);
  }
}

/** An index with its stores, kept as a collection keeps them. */
export class Fixture {
  static async build(shape, vectors, options = {}) {
    const fixture = new Fixture(shape);
    for (const [slot, vector] of vectors.entries()) fixture.put(slot, vector);
    return fixture.rebuild((builder) => vectors.map((vector, slot) => builder.add(slot, vector, undefined)), options);
  }

  constructor(shape) {
    this.shape = shape;
    this.traversal = new CountingStore(shape.slots, sizes.traversalBlockBytes(shape));
    this.refinement = new CountingStore(shape.slots, 4 * shape.dimensions);
    this.vectors = new Float32Array(this.refinement.bytes.buffer);
    this.live = new Uint8Array(shape.slots);
  }

  put(slot, vector) {
    this.vectors.set(vector, slot * this.shape.dimensions);
    this.live[slot] = 1;
  }

  vectorOf(slot) {
    return this.vectors.slice(slot * this.shape.dimensions, (slot + 1) * this.shape.dimensions);
  }

  edgesOf(slot) {
    const at = slot * this.traversal.blockBytes;
    const edges = new Uint32Array(this.traversal.bytes.slice(at, at + 4 * this.shape.degree).buffer);
    return edges.filter((edge) => edge !== NO_BLOCK);
  }

  liveSlots() {
    return [...this.live.keys()].filter((slot) => this.live[slot]);
  }

  async rebuild(feed, options = {}) {
    const { shape, traversal } = this;
    const builder = IndexBuilder.start({ shape, workBytes: 2 ** 30, quantizers: undefined, ...options });
    try {
      feed(builder);
      await builder.build();
      const slots = this.liveSlots();
      const rows = await builder.encode(flatten(slots.map((slot) => this.vectorOf(slot))), slots.length);
      const [edgeBytes, pruningBytes] = [4 * shape.degree, shape.pruningHintBytes];
      this.index = new GraphIndex(shape);
      this.index.quantizers.set(builder.quantizers);
      for (const [at, slot] of slots.entries()) {
        const start = slot * traversal.blockBytes;
        this.index.setHint(slot, rows.hintRows, at * sizes.hintRowBytes(shape));
        traversal.bytes.set(new Uint8Array(builder.edges.buffer, slot * edgeBytes, edgeBytes), start);
        traversal.bytes.set(rows.pruningRows.subarray(at * pruningBytes, (at + 1) * pruningBytes), start + edgeBytes);
      }
      this.index.prepare();
      return this;
    } finally {
      await builder.close();
    }
  }

  async insert(slots, vectors) {
    const plan = await this.index.planInserts(this.traversal, flatten(vectors), Uint32Array.from(slots), this.live);
    await this.traversal.write(Uint32Array.from(slots), plan.blocks);
    await this.traversal.write(plan.changedSlots, plan.changedBlocks);
    for (const [at, slot] of slots.entries()) {
      if (slot === NO_BLOCK) continue;
      this.index.setHint(slot, plan.hintRows, at * sizes.hintRowBytes(this.shape));
      this.put(slot, vectors[at]);
    }
    return plan;
  }

  search(query, k = 10, allowed = this.live) {
    return this.index.search(this, query, { k, ...sizes.defaultEffort(this.shape, k) }, allowed);
  }

  /** The share of the true ten nearest that searches find. A tie counts as found. */
  async recall(queries, allowed = this.live) {
    let [found, wanted] = [0, 0];
    for (const query of queries) {
      const truth = nearestExactly(this.shape.metric, query, this.vectors, allowed, 10).distances;
      const { distances } = await this.search(query, 10, allowed);
      found += distances.filter((distance) => distance <= truth.at(-1)).length;
      wanted += truth.length;
    }
    return found / wanted;
  }
}
