import { bytesOf } from '../../../src/crypto/byte-stream.js';
import { MemoryStore, NO_BLOCK } from '../../../src/oram/block-store.js';
import { float32Codec } from '../../../src/search/codecs/float32.js';
import { nearestExactly } from '../../../src/search/exact/nearest.js';
import { GraphBuilder } from '../../../src/search/graph/build/builder.js';
import { GraphIndex } from '../../../src/search/graph/graph-index.js';
import * as sizes from '../../../src/search/graph/shape.js';
import { seededRandom } from '../../../src/search/training/seeded-random.js';
import { Bitset } from '../../../src/slots/bitset.js';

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
    this.live = new Bitset(shape.slots);
    this.codec = float32Codec(shape.dimensions);
  }

  put(slot, vector) {
    this.vectors.set(vector, slot * this.shape.dimensions);
    this.live.add(slot);
  }

  removeFirst(count) {
    for (let slot = 0; slot < count; slot++) this.live.delete(slot);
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
    return [...this.live];
  }

  async rebuild(feed, options = {}) {
    const { shape } = this;
    const builder = GraphBuilder.start({ shape, workBytes: 2 ** 30, quantizers: undefined, ...options });
    try {
      feed(builder);
      await builder.build();
      const slots = this.liveSlots();
      const rows = await builder.encode(flatten(slots.map((slot) => this.vectorOf(slot))), slots.length);
      const edges = Uint32Array.from(
        slots.flatMap((slot) => [...builder.edges.subarray(slot * shape.degree, (slot + 1) * shape.degree)]),
      );
      this.index = new GraphIndex(shape, this.codec);
      this.index.model.set(builder.quantizers);
      this.takeParts(slots, sizes.joinParts(slots.length, [bytesOf(edges), rows.pruningRows, rows.hintRows]));
      this.index.prepare();
      return this;
    } finally {
      await builder.close();
    }
  }

  takeParts(slots, parts) {
    const { blockBytes, bytes } = this.traversal;
    for (const [at, slot] of slots.entries()) {
      if (slot === NO_BLOCK) continue;
      const start = (at * parts.length) / slots.length;
      this.index.put(slot, parts, start);
      bytes.set(parts.subarray(start, start + blockBytes), slot * blockBytes);
    }
  }

  plan(slots, vectors) {
    const around = { live: this.live, leaving: [] };
    return this.index.planInserts(this, bytesOf(flatten(vectors)), Uint32Array.from(slots), around);
  }

  async insert(slots, vectors) {
    const { parts, others } = await this.plan(slots, vectors);
    this.takeParts(slots, parts);
    await this.traversal.write(others.slots, others.blocks);
    for (const [at, slot] of slots.entries()) if (slot !== NO_BLOCK) this.put(slot, vectors[at]);
    return others;
  }

  search(query, k = 10, allowed = this.live) {
    return this.index.rank(this, query, allowed, { k, ...sizes.defaultEffort(this.shape, k) });
  }

  exactly(query, k, allowed = this.live) {
    return nearestExactly({ codec: this.codec, metric: this.shape.metric }, query, this.refinement.bytes, allowed, k);
  }

  /** The share of the true ten nearest that searches find. A tie counts as found. */
  async recall(queries, allowed = this.live) {
    let [found, wanted] = [0, 0];
    for (const query of queries) {
      const truth = this.exactly(query, 10, allowed).distances;
      const { distances } = await this.search(query, 10, allowed);
      found += distances.filter((distance) => distance <= truth.at(-1)).length;
      wanted += truth.length;
    }
    return found / wanted;
  }
}
