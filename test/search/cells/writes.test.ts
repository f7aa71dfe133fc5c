import { describe, expect, it } from 'vitest';
import { NO_BLOCK } from '../../../src/oram/block-store.js';
import { Harness, many, vectorMaker } from './fixture.js';

const isSame = (one, other) => Buffer.compare(one, other) === 0;
const stateOf = ({ index }) =>
  Buffer.concat(index.state().map((view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength)));

/** Checks that inserting `later` after a build on `first` serves about as well as one build on both. */
async function expectNoLoss(settings, first, later, queries, batch) {
  const drifted = await Harness.build(settings, first, first.length + later.length);
  await drifted.insert(later, batch);
  const fresh = await Harness.build(settings, [...first, ...later]);
  expect(await drifted.recall(queries)).toBeGreaterThanOrEqual((await fresh.recall(queries)) - 0.03);
  expect(isSame(drifted.index.model, drifted.storedModel)).toBe(true);
  return drifted;
}

describe('recall after drift is that of a fresh build', () => {
  it.each(['l2', 'cosine'])('for zero vectors and then real ones, under %s', async (metric) => {
    const next = vectorMaker(96).topics(25, 0.4);
    const zeros = many(4500, () => new Float32Array(96));
    await expectNoLoss({ metric, dimensions: 96 }, zeros, many(2000, next), many(80, next), 500);
  });

  it.each([
    [0.3, 1],
    [0.0005, 2500],
  ])('for a new topic with a spread of %d, in batches of %i', async (spread, batch) => {
    const { topics } = vectorMaker(96);
    const topic = topics(1, spread);
    const known = many(3000, topics(40, 0.7));
    await expectNoLoss({ metric: 'cosine', dimensions: 96 }, known, many(2500, topic), many(100, topic), batch);
  });

  it('for many tight topics that lie close together and arrive mixed', async () => {
    const { topics, near, random } = vectorMaker(96);
    const centres = many(10, topics(1, 0.3));
    const next = () => near(centres[Math.floor(random() * centres.length)], 0.02);
    await expectNoLoss({ dimensions: 96 }, many(3000, topics(40, 0.7)), many(2000, next), many(60, next), 64);
  });
});

describe('inserts', () => {
  const { topics, random } = vectorMaker(48);
  const next = topics(30, 0.5);

  it('are planned with no change, and padding has no effect on the rest', async () => {
    const harness = await Harness.build({ dimensions: 48 }, many(1000, next), 1200);
    const before = stateOf(harness);
    const vectors = many(60, topics(1, 0.05));
    const plan = async (some, slots) =>
      (await harness.index.planInserts({}, harness.stored(some), Uint32Array.from(slots), { leaving: [] })).parts;
    const slots = many(60, (_, at) => 1000 + at);
    const plain = await plan(vectors, slots);
    const padded = await plan([vectors[9], ...vectors], [NO_BLOCK, ...slots]);
    expect(isSame(padded, Buffer.concat([new Uint8Array(harness.partBytes), plain]))).toBe(true);
    expect(isSame(stateOf(harness), before)).toBe(true);
  });

  it('keep copies of one vector in the order of their slots', async () => {
    const harness = await Harness.build({ dimensions: 48 }, many(1000, next), 1100);
    const copied = next();
    await harness.insert(
      many(100, () => copied),
      7,
    );
    const query = copied.map((value) => value + 0.01);
    const slots = many(100, (_, at) => 1000 + at);
    for (const k of [10, 100]) expect([...(await harness.search(query, { k })).slots]).toEqual(slots.slice(0, k));
  });

  it('fill an index that was built on nothing', async () => {
    const harness = await Harness.build({ dimensions: 48 }, [], 500);
    expect((await harness.search(next())).slots).toHaveLength(0);
    await harness.insert(many(500, next));
    expect(await harness.recall(many(30, next))).toBeGreaterThanOrEqual(0.95);
  });

  it('reuse slots and cells for ever, while the topics come and go', async () => {
    const harness = await Harness.build({ dimensions: 48 }, many(1500, next));
    let current = next;
    for (let turn = 0; turn < 16; turn++) {
      const leaving = [...harness.live].filter(() => turn % 4 === 3 || random() < 0.7);
      for (const slot of leaving) harness.remove(slot);
      current = topics(12, 0.2);
      await harness.insert(many(leaving.length, current));
    }
    expect(await harness.recall(many(40, current))).toBeGreaterThanOrEqual(0.95);
    expect(new Set((await harness.search(next(), { k: 1500 })).slots).size).toBe(1500);
    expect(isSame(harness.index.model, harness.storedModel)).toBe(true);
  });

  it('with an unsound part are CORRUPT', async () => {
    const { index, partBytes } = await Harness.build({ dimensions: 48 }, many(100, next), 200);
    const damaged = (at) => new Uint8Array(partBytes).fill(0xff, at, at + 4);
    const corrupt = expect.objectContaining({ code: 'CORRUPT' });
    for (const at of [0, 8, 12]) expect(() => index.put(150, damaged(at), 0)).toThrow(corrupt);
    expect(() => index.learn(damaged(4), new Uint8Array(4 * 48))).toThrow(corrupt);
  });
});
