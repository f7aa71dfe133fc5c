import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { NO_BLOCK } from '../../../src/oram/block-store.js';
import { GraphIndex } from '../../../src/search/graph/graph-index.js';
import { indexMemoryBytes, insertAccesses } from '../../../src/search/graph/shape.js';
import { Bitset } from '../../../src/slots/bitset.js';
import { Fixture, randomVectors, shapeOf } from './fixture.js';

const range = (first, count) => Array.from({ length: count }, (_, index) => first + index);

describe.each([
  { backend: 'native', metric: 'l2' },
  { backend: 'native', metric: 'cosine', spareCells: 16 },
  { backend: 'native', metric: 'dot' },
  { backend: 'native', metric: 'l2', cells: 0 },
  { backend: 'portable', metric: 'cosine', spareCells: 16 },
])('an index on the $backend back end, under $metric, with cells $cells', ({ backend, ...settings }) => {
  const queries = randomVectors(30, 19, 2);
  const shape = shapeOf(19, settings.metric, 1300, settings);
  let fixture: Fixture;
  beforeAll(async () => {
    if (backend === 'portable') vi.stubEnv('ONYX_BACKEND', backend);
    fixture = await Fixture.build(shape, randomVectors(1000, 19, 1));
  });
  afterAll(() => vi.unstubAllEnvs());
  const only = (every) => Bitset.where(shape.slots, (slot) => slot % every === every - 1).intersect(fixture.live);

  it.each([1, 2, 100, 300])('finds the nearest when one slot in %i is allowed', async (every) => {
    expect(await fixture.recall(queries, only(every))).toBeGreaterThan(0.95);
    const { slots } = await fixture.search(queries[0], 10, only(every));
    expect(new Set(slots).size).toBe(Math.min(10, Math.floor(1000 / every)));
    expect(slots.every((slot) => slot % every === every - 1)).toBe(true);
  });

  it('equals brute force, vectors and all, when the effort covers every node', async () => {
    const effort = { k: 1100, rerank: 1100, candidates: 1100, beam: 64 };
    const hits = await fixture.index.rank(fixture, queries[0], fixture.live, effort);
    expect(hits).toMatchObject(fixture.exactly(queries[0], 1100));
    expect(new Float32Array(hits.vectors.buffer).slice(19, 38)).toEqual(fixture.vectorOf(hits.slots[1]));
  });

  it('reads the same rounds whatever the query and the filter', async () => {
    for (const query of [queries[0], new Float32Array(19), new Float32Array(19).fill(3e38)]) {
      for (const allowed of [only(1), only(300), only(5000)]) {
        [fixture.traversal.rounds, fixture.refinement.rounds] = [[], []];
        const hits = await fixture.index.rank(fixture, query, allowed, { k: 3, rerank: 7, candidates: 21, beam: 8 });
        expect([fixture.traversal.rounds, fixture.refinement.rounds]).toEqual([[8, 8, 5], [7]]);
        expect(hits.slots.length).toBe(allowed.count() > 0 ? 3 : 0);
      }
    }
  });

  it('leaves out a walk only if it could not change the answer', async () => {
    const search = async (effort, allowed) => {
      [fixture.traversal.rounds, fixture.refinement.rounds] = [[], []];
      const { slots } = await fixture.index.rank(fixture, queries[0], allowed, { k: 3, ...effort });
      return { slots, rounds: [fixture.traversal.rounds, fixture.refinement.rounds] };
    };
    for (const allowed of [only(1), only(300), only(5000)]) {
      const whole = await search({ candidates: 12, rerank: 12, beam: 12 }, allowed);
      const pruned = await search({ candidates: 12, rerank: 11, beam: 12 }, allowed);
      expect(whole).toEqual({ slots: pruned.slots, rounds: [shape.cells > 0 ? [] : [12], [12]] });
      expect(pruned.rounds).toEqual([[12], [11]]);
      expect((await search({ candidates: 12, rerank: 12, beam: 8 }, allowed)).rounds).toEqual([[8, 4], [12]]);
    }
  });

  it('answers searches in flight as it does one by one, and after a restore', async () => {
    const alone = [];
    for (const query of queries) alone.push(await fixture.search(query));
    const restored = new GraphIndex(shape, fixture.codec);
    for (const [at, array] of fixture.index.state().entries()) restored.state()[at].set(array);
    restored.prepare();
    fixture.index = restored;
    expect(await Promise.all(queries.map((query) => fixture.search(query)))).toEqual(alone);
  });

  it('plans a padding insert with the reads of a real one, and changes nothing', async () => {
    const contents = () => Buffer.concat([...fixture.index.state(), fixture.traversal.bytes]);
    const before = contents();
    fixture.traversal.rounds = [];
    await fixture.plan([1000], [queries[0]]);
    const real = fixture.traversal.rounds.splice(0);
    const plan = await fixture.insert([NO_BLOCK], [queries[1]]);
    expect(fixture.traversal.rounds).toEqual(real);
    expect(real.reduce((sum, round) => sum + round)).toBe(insertAccesses(shape));
    expect([...plan.slots]).toEqual(new Array(32).fill(NO_BLOCK));
    expect(contents().equals(before)).toBe(true);
  });

  it('finds inserted vectors, and changes each older block once', async () => {
    const added = randomVectors(60, 19, 3);
    fixture.removeFirst(60);
    const changed = (await fixture.insert(range(1000, 60), added)).slots.filter((slot) => slot !== NO_BLOCK);
    expect(new Set(changed).size).toBe(changed.length);
    expect(changed.length).toBeGreaterThan(60);
    expect(changed.every((slot) => slot >= 60 && slot < 1000)).toBe(true);
    expect(await fixture.recall(added)).toBeGreaterThan(0.95);
  });

  it('links the near records of one batch to each other', async () => {
    const cluster = randomVectors(20, 19, 4).map((vector) => vector.map((value) => 5 + value / 10));
    await fixture.insert(range(1100, 20), cluster);
    for (const slot of range(1100, 20)) expect(fixture.edgesOf(slot).some((edge) => edge >= 1100)).toBe(true);
  });
});

it('finds records inserted into an index that was trained on none', async () => {
  const fixture = await Fixture.build(shapeOf(32, 'cosine', 400), []);
  await fixture.insert(range(0, 400), randomVectors(400, 32, 5));
  expect(await fixture.recall(randomVectors(30, 32, 6))).toBeGreaterThan(0.9);
});

it("estimates a vector's distance from itself as nearly 0, however coarse its code", async () => {
  const vectors = randomVectors(1000, 32, 1);
  const { index } = await Fixture.build(shapeOf(32, 'l2', 1000, { hintBytes: 4 }), vectors);
  const scores = new Float64Array(2);
  for (const slot of range(0, 50)) {
    index.takeScorer(vectors[slot]).score(Uint32Array.of(slot, slot + 1), 2, scores);
    expect(Math.abs(scores[0])).toBeLessThan(0.02 * scores[1]);
  }
});

it('fits the small budgets', () => {
  expect(indexMemoryBytes(shapeOf(300, 'cosine', 5800))).toBeLessThan(1.5e6);
  expect(indexMemoryBytes(shapeOf(300, 'cosine', 70_000))).toBeLessThan(8e6);
});
