import { beforeAll, describe, expect, it, vi } from 'vitest';
import { Bitset } from '../../../src/slots/bitset.js';
import { Harness, many, vectorMaker } from './fixture.js';

describe('recall at the default effort', () => {
  it.each([
    ['l2', 'float32', 128],
    ['cosine', 'float16', 384],
    ['dot', 'int8', 100],
    ['l2', 'int8', 1],
    ['cosine', 'float32', 3],
    ['dot', 'float16', 7],
  ])('is high for %s, %s and %i dimensions', async (metric, vectorType, dimensions) => {
    const next = vectorMaker(dimensions).topics(60, 0.5);
    const harness = await Harness.build({ metric, vectorType, dimensions }, many(2500, next));
    expect(await harness.recall(many(40, next))).toBeGreaterThanOrEqual(0.95);
  });

  it.each([
    ['l2', 1e36],
    ['l2', 1e-40],
    ['dot', 1e36],
    ['cosine', 1e-40],
  ])('is high for %s on values near %d', async (metric, scale) => {
    const topic = vectorMaker(24).topics(20, 0.5);
    const next = () => topic().map((value) => value * scale);
    const harness = await Harness.build({ metric, dimensions: 24 }, many(1000, next));
    expect(await harness.recall(many(30, next))).toBeGreaterThanOrEqual(0.95);
  });

  it.each(['l2', 'cosine'])('is high for %s among zero vectors and huge outliers', async (metric) => {
    const next = vectorMaker(64).topics(30, 0.5);
    const odd = [() => new Float32Array(64), () => next().map((value) => value * 1e37), next, next];
    const vectors = many(2000, (_, at) => odd[at % 4]());
    const harness = await Harness.build({ metric, dimensions: 64 }, vectors);
    expect(await harness.recall(many(30, next))).toBeGreaterThanOrEqual(0.95);
  });
});

it('scans the cells that hold the largest dot products first, however wide they are', async () => {
  const { any, topics } = vectorMaker(32);
  const narrow = topics(100, 0.05);
  // These have the best products, but their cells' centres are no better than the others.
  const wide = topics(10, 1.2);
  const vectors = many(6000, (_, slot) => (slot % 5 === 0 ? wide() : narrow()));
  const harness = await Harness.build({ metric: 'dot', dimensions: 32 }, vectors);
  expect(await harness.recall(many(40, any), { scan: 1500 })).toBeGreaterThanOrEqual(0.95);
});

describe('a ranking', () => {
  const { topics, random } = vectorMaker(32);
  const next = topics(200, 0.6);
  const copied = next();
  const vectors = many(20_000, (_, slot) => (slot % 200 === 7 ? copied : next()));
  const queries = many(30, next);
  let harness: Harness;
  beforeAll(async () => {
    harness = await Harness.build({ dimensions: 32, metric: 'cosine' }, vectors);
  });

  it('reads exactly `rerank` vectors in one round, whatever matches', async () => {
    const read = vi.spyOn(harness.store, 'read');
    for (const matches of [0, 3, 500, 20_000]) {
      const allowed = Bitset.where(20_000, (slot) => slot < matches);
      const { slots } = await harness.search(queries[0], { allowed, rerank: 23 });
      expect(slots).toHaveLength(Math.min(10, matches));
    }
    expect(read.mock.calls.map(([addresses]) => addresses.length)).toEqual([23, 23, 23, 23]);
    read.mockRestore();
  });

  it.each([0.001, 0.05, 0.5, 0.999])('finds the nearest of a share of %d, and no others', async (share) => {
    const allowed = Bitset.where(20_000, () => random() < share);
    expect(await harness.recall(queries, { allowed, scan: 900 })).toBeGreaterThanOrEqual(0.95);
    const { slots } = await harness.search(queries[0], { allowed, scan: 900, k: 15 });
    expect(slots.filter((slot) => allowed.has(slot))).toHaveLength(Math.min(15, allowed.count()));
  });

  it('goes on to far cells when only they match', async () => {
    const farthest = new Set(harness.exact(queries[0], { k: 20_000 }).slots.slice(-3000));
    const allowed = Bitset.where(20_000, (slot) => farthest.has(slot));
    expect(await harness.recall([queries[0]], { allowed, scan: 2000, rerank: 1000 })).toBeGreaterThanOrEqual(0.9);
  });

  it('scores no more than `scan` hints, and more with more `candidates`', async () => {
    expect(await harness.recall(queries, { scan: 10, rerank: 10 })).toBeLessThan(0.5);
    const { scan, rerank, candidates } = harness.plan.effort(10, { scan: 1000 });
    const raised = harness.plan.effort(10, { scan: 1000 }, { candidates: 2 * candidates });
    expect(raised).toMatchObject({ scan: 2 * scan, rerank: 2 * rerank });
  });

  it('gives copies of one vector in the order of their slots', async () => {
    const copies = many(100, (_, at) => 200 * at + 7);
    for (const k of [10, 20, 100]) expect([...(await harness.search(copied, { k })).slots]).toEqual(copies.slice(0, k));
  });

  it('gives the lowest slots for a query with no direction', async () => {
    expect([...(await harness.search(new Float32Array(32), { k: 4 })).slots]).toEqual([0, 1, 2, 3]);
  });

  it('is the same from a restored state', async () => {
    const restored = harness.plan.open();
    const asBytes = (view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
    const saved = harness.index.state();
    for (const [at, view] of restored.state().entries()) asBytes(view).set(asBytes(saved[at]));
    await restored.prepare();
    const effort = { k: 10, ...harness.plan.effort(10, { scan: 500 }) };
    const rank = (index) => index.rank(harness.stores, queries[1], harness.live, effort);
    expect(await rank(restored)).toEqual(await rank(harness.index));
  });
});
