import { afterEach, describe, expect, it, vi } from 'vitest';
import { buildMemoryBytes, GraphBuilder } from '../../../src/search/graph/build/builder.js';
import { Fixture, randomVectors, shapeOf } from './fixture.js';

afterEach(() => vi.unstubAllEnvs());
const mapped = (vectors, change) => vectors.map((vector, slot) => vector.map((value) => change(value, slot)));

describe.each(['native', 'portable'])('a build on the %s back end', (backend) => {
  it.each([
    [0, 5],
    [1, 5],
    [255, 1],
    [12, 1009],
    [12, 4096],
  ])('works for %i vectors of %i dimensions', async (count, dimensions) => {
    if (backend === 'portable') vi.stubEnv('ONYX_BACKEND', backend);
    const shape = shapeOf(dimensions, 'l2', count + 16);
    const vectors = randomVectors(count, dimensions, 1);
    const fixture = await Fixture.build(shape, vectors, { workBytes: buildMemoryBytes(shape) });
    expect((await fixture.search(new Float32Array(dimensions))).slots.length).toBe(Math.min(10, count));
    for (const [slot, vector] of vectors.entries()) expect((await fixture.search(vector)).slots[0]).toBe(slot);
  });
});

describe('awkward data', () => {
  it.each([
    ['huge values', 'l2', (value) => value * 1e30],
    ['tiny values', 'l2', (value) => value * 1e-30],
    ['huge values', 'dot', (value) => value * 1e30],
    ['tiny values', 'cosine', (value) => value * 1e-30],
    ['values far from zero', 'l2', (value) => value + 1e5],
    ['one huge outlier', 'l2', (value, slot) => (slot === 3 ? 3e38 : value)],
    ['many zero vectors', 'cosine', (value, slot) => (slot % 3 === 0 ? 0 : value)],
    ['many zero vectors', 'dot', (value, slot) => (slot % 3 === 0 ? 0 : value)],
  ])('%s under %s do not harm the results', async (_, metric, change) => {
    const fixture = await Fixture.build(shapeOf(48, metric, 600), mapped(randomVectors(600, 48, 1), change));
    expect(await fixture.recall(mapped(randomVectors(30, 48, 2), (value) => change(value, 1)))).toBeGreaterThan(0.9);
  });

  it('finds the largest dot products when lengths differ widely', async () => {
    const lengths = randomVectors(1, 15_000, 3)[0].map((value) => Math.exp(1.5 * value));
    const vectors = mapped(randomVectors(15_000, 24, 1), (value, slot) => value * lengths[slot]);
    const fixture = await Fixture.build(shapeOf(24, 'dot', 15_000), vectors);
    expect(await fixture.recall(randomVectors(50, 24, 2))).toBeGreaterThan(0.95);
  });

  it('finds the others among 10,000 copies of one vector', async () => {
    const vectors = mapped(randomVectors(20_000, 16, 1), (value, slot) => (slot % 2 === 0 ? 0.1 : value));
    const fixture = await Fixture.build(shapeOf(16, 'l2', 20_000), vectors);
    for (let slot = 1; slot < 20_000; slot += 100) expect((await fixture.search(vectors[slot])).slots[0]).toBe(slot);
  });

  it.each([1, 5, 13])('takes hints of %i bytes for 13 dimensions', async (size) => {
    const shape = shapeOf(13, 'l2', 100, { hintBytes: size, pruningHintBytes: 14 - size, degree: 5 });
    const fixture = await Fixture.build(shape, randomVectors(100, 13, 1));
    expect(await fixture.recall(randomVectors(30, 13, 2))).toBeGreaterThan(0.85);
  });
});

// With no cells there is no scan, so recall rests on the edges alone.
describe('a compaction', () => {
  const shape = shapeOf(16, 'l2', 2500, { cells: 0, degree: 12 });

  it.each([500, 2400])('repairs the graph after %i of 2,500 nodes die, and reuses their slots', async (dead) => {
    const fixture = await Fixture.build(shape, randomVectors(2500, 16, 1));
    fixture.removeFirst(dead);
    // Far from the rest, so that an edge left over from the old record shows.
    const added = mapped(randomVectors(100, 16, 2), (value) => value + 50);
    for (const [slot, vector] of added.entries()) fixture.put(slot, vector);
    const feed = (builder) => {
      for (let slot = 0; slot < 2500; slot++) {
        if (slot < dead) builder.addDead(slot, fixture.edgesOf(slot));
        if (fixture.live.has(slot))
          builder.add(slot, fixture.vectorOf(slot), slot < dead ? undefined : fixture.edgesOf(slot));
      }
    };
    const edgesIntoReused = () =>
      fixture
        .liveSlots()
        .filter((slot) => slot >= dead)
        .flatMap((slot) => [...fixture.edgesOf(slot)].filter((edge) => edge < 100).map((edge) => `${slot}>${edge}`));
    const stale = edgesIntoReused();
    await fixture.rebuild(feed, { quantizers: fixture.index.model });
    for (const slot of fixture.liveSlots()) {
      const edges = fixture.edgesOf(slot);
      expect(edges.length > 0 && edges.every((edge) => fixture.live.has(edge) && edge !== slot)).toBe(true);
      expect(new Set(edges).size).toBe(edges.length);
    }
    expect(edgesIntoReused().filter((edge) => stale.includes(edge)).length).toBeLessThan(stale.length / 10);
    expect(await fixture.recall(randomVectors(50, 16, 3))).toBeGreaterThan(0.95);
    expect((await fixture.search(added[0], 1)).slots[0]).toBeLessThan(100);
  });
});

it('reports training, then linking, each to its end', async () => {
  const reports = [];
  const onProgress = (phase, done, total) => done === total && reports.push(phase);
  await Fixture.build(shapeOf(8, 'l2', 2500), randomVectors(2500, 8, 1), { onProgress });
  expect(reports).toEqual(['training', 'linking']);
});

it('stops a build when its signal aborts', async () => {
  const controller = new AbortController();
  const options = { shape: shapeOf(8, 'l2', 100), workBytes: 2 ** 30, quantizers: undefined };
  const builder = GraphBuilder.start({ ...options, signal: controller.signal });
  const building = builder.build();
  controller.abort(new Error('enough'));
  await expect(building).rejects.toThrow('enough');
  await builder.close();
});
