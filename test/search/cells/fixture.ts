import { MemoryStore } from '../../../src/oram/block-store.js';
import { cellsKind } from '../../../src/search/cells/kind.js';
import { codecFor } from '../../../src/search/codecs/vector-types.js';
import { nearestExactly } from '../../../src/search/exact/nearest.js';
import { VECTOR_STORE } from '../../../src/search/index-kind.js';
import { seededRandom } from '../../../src/search/training/seeded-random.js';
import { Bitset } from '../../../src/slots/bitset.js';

/** Seeded makers of vectors. */
export function vectorMaker(dimensions, seed = 1) {
  const random = seededRandom(seed);
  const gaussian = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const near = (centre, spread) => centre.map((value) => value + spread * gaussian());
  const any = () => near(new Float32Array(dimensions), 1);
  /** A maker of vectors that lie about one of `count` new centres. */
  const topics = (count, spread) => {
    const centres = Array.from({ length: count }, any);
    return () => near(centres[Math.floor(random() * count)], spread);
  };
  return { random, any, near, topics };
}

export const many = (count, make) => Array.from({ length: count }, make);

export function planFor(settings, slots, written = slots) {
  const full = { metric: 'l2', vectorType: 'float32', degree: 0, ...settings };
  const [plan] = cellsKind.plansFor({ settings: full, slots, written, kept: undefined });
  return { plan, settings: full };
}

/** An index with what a collection keeps around it: the vectors, the live slots, and the stored model. */
export class Harness {
  static async build(given, vectors, slots = vectors.length) {
    const harness = new Harness(given, slots, vectors.length);
    const { plan, codec, index, partBytes } = harness;
    const stored = harness.stored(vectors);
    const build = plan.startBuild({ workBytes: 2 ** 28 });
    try {
      for (let slot = 0; slot < vectors.length; slot++) {
        build.add(slot, stored.subarray(slot * codec.bytes, (slot + 1) * codec.bytes));
      }
      await build.finish();
      const parts = await build.encode(0, vectors.length, stored);
      index.model.set(build.model);
      harness.storedModel = index.model.slice();
      harness.store.bytes.set(stored);
      for (let slot = 0; slot < vectors.length; slot++) harness.put(slot, parts, slot * partBytes);
    } finally {
      await build.close();
    }
    await index.prepare();
    return harness;
  }

  constructor(given, slots, written) {
    Object.assign(this, planFor(given, slots, written));
    this.codec = codecFor(this.settings);
    this.index = this.plan.open();
    this.partBytes = this.plan.columns.reduce((sum, { type, length }) => sum + length * (type === 'u32' ? 4 : 1), 0);
    this.store = new MemoryStore(slots, this.codec.bytes);
    this.stores = { [VECTOR_STORE]: this.store };
    this.live = new Bitset(slots);
  }

  stored(vectors) {
    const bytes = new Uint8Array(vectors.length * this.codec.bytes);
    for (const [at, vector] of vectors.entries()) this.codec.encode(vector, bytes.subarray(at * this.codec.bytes));
    return bytes;
  }

  put(slot, parts, offset) {
    this.index.put(slot, parts, offset);
    this.live.add(slot);
  }

  remove(slot) {
    this.index.remove(slot);
    this.live.delete(slot);
  }

  /** Inserts at the lowest free slots, as commits of `batch` records would, and replays them on the stored model. */
  async insert(vectors, batch = 100) {
    const { codec, index, partBytes, live } = this;
    for (let first = 0; first < vectors.length; first += batch) {
      const stored = this.stored(vectors.slice(first, first + batch));
      let free = -1;
      const slots = new Uint32Array(stored.length / codec.bytes).map(() => {
        free = live.nextGap(free + 1);
        return free;
      });
      const { parts } = await index.planInserts(this.stores, stored, slots, { live, leaving: [] });
      await this.store.write(slots, stored);
      for (const [at, slot] of slots.entries()) {
        const part = parts.subarray(at * partBytes, (at + 1) * partBytes);
        const vector = stored.subarray(at * codec.bytes, (at + 1) * codec.bytes);
        index.learn(part, vector);
        this.plan.learn(this.storedModel, part, vector);
        this.put(slot, part, 0);
      }
    }
  }

  search(query, { k = 10, allowed = this.live, ...asked } = {}) {
    return this.index.rank(this.stores, query, allowed, { k, ...this.plan.effort(k, undefined, asked) });
  }

  exact(query, { k = 10, allowed = this.live } = {}) {
    return nearestExactly({ codec: this.codec, metric: this.settings.metric }, query, this.store.bytes, allowed, k);
  }

  /** The share of hits that are as near as the true last one. */
  async recall(queries, options = {}) {
    let found = 0;
    let wanted = 0;
    for (const query of queries) {
      const { distances } = this.exact(query, options);
      const hits = await this.search(query, options);
      found += hits.distances.filter((distance) => distance <= distances.at(-1)).length;
      wanted += distances.length;
    }
    return found / wanted;
  }
}
