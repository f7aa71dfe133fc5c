import { bytesOf } from '../../../src/crypto/byte-stream.js';
import { MemoryStore, NO_BLOCK } from '../../../src/oram/block-store.js';
import { decoded } from '../../../src/search/codecs/codec.js';
import { codecFor } from '../../../src/search/codecs/vector-types.js';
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
  return new Float32Array(
    new Uint8Array(Buffer.concat(vectors.map((vector) => bytesOf(Float32Array.from(vector))))).buffer,
  );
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
  static async build(shape, vectors, options = {}, vectorType = 'float32') {
    const fixture = new Fixture(shape, vectorType);
    for (const [slot, vector] of vectors.entries()) fixture.put(slot, vector);
    return fixture.rebuild(
      (builder) => vectors.map((_, slot) => builder.add(slot, fixture.vectorOf(slot), undefined)),
      options,
    );
  }

  constructor(shape, vectorType = 'float32') {
    this.codec = codecFor({ dimensions: shape.dimensions, vectorType });
    this.shape = shape;
    this.traversal = new CountingStore(shape.slots, sizes.traversalBlockBytes(shape));
    this.refinement = new CountingStore(shape.slots, this.codec.bytes);
    this.live = new Bitset(shape.slots);
  }

  put(slot, vector) {
    this.codec.encode(vector, this.storedOf(slot));
    this.live.add(slot);
  }

  removeFirst(count) {
    for (let slot = 0; slot < count; slot++) this.live.delete(slot);
  }

  storedOf(slot) {
    return this.refinement.bytes.subarray(slot * this.codec.bytes, (slot + 1) * this.codec.bytes);
  }

  vectorOf(slot) {
    return decoded(this.codec, this.storedOf(slot));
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
      this.index.learn(parts.subarray(start, start + parts.length / slots.length), this.storedOf(slot));
      this.index.put(slot, parts, start);
      bytes.set(parts.subarray(start, start + blockBytes), slot * blockBytes);
    }
  }

  plan(slots, vectors) {
    const around = { live: this.live, leaving: [] };
    const stored = new Uint8Array(vectors.length * this.codec.bytes);
    for (const [at, vector] of vectors.entries()) this.codec.encode(vector, stored.subarray(at * this.codec.bytes));
    return this.index.planInserts(this, stored, Uint32Array.from(slots), around);
  }

  async insert(slots, vectors) {
    const { parts, others } = await this.plan(slots, vectors);
    for (const [at, slot] of slots.entries()) if (slot !== NO_BLOCK) this.put(slot, vectors[at]);
    this.takeParts(slots, parts);
    await this.traversal.write(others.slots, others.blocks);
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
