import { describe, expect, it } from 'vitest';
import { NO_BLOCK } from '../../../src/oram/block-store.js';
import { graphKind } from '../../../src/search/graph/kind.js';
import { Quantizers } from '../../../src/search/graph/quantizers.js';
import { DIMENSIONS, ordinary, topic, zeros } from './drifting-vectors.js';
import { Fixture, shapeOf } from './fixture.js';

const range = (first, count) => Array.from({ length: count }, (_, index) => first + index);
const founded = ({ shape, index }) => new Quantizers(shape, index.model).founded;

function build(metric, slots, vectors, vectorType = 'float32', spareCells = 128) {
  return Fixture.build(shapeOf(DIMENSIONS, metric, slots, { spareCells }), vectors, {}, vectorType);
}

async function insertAll(fixture, vectors, batch) {
  for (let done = 0; done < vectors.length; done += batch) {
    const next = vectors.slice(done, done + batch);
    await fixture.insert(range(fixture.live.count(), next.length), next);
  }
}

const halved = (half) => (vector) =>
  vector.map((value, axis) => (Math.floor((2 * axis) / DIMENSIONS) === half ? value : 0));
/** Under the dot product all queries of a tight topic have the same answer, and would count as one. */
function spreadOut(queries) {
  const offsets = ordinary(queries.length, 7);
  return queries.map((query, index) => query.map((value, axis) => value + offsets[index][axis]));
}

const ORDERS = {
  'zero vectors, then real ones': () => [zeros(4500), ordinary(2100, 1)],
  'real vectors, then a tight topic': () => [ordinary(1000, 1), topic(2100, 2)],
  'many small topics in turn': () => [ordinary(1000, 1), topic(900, 2, 20)],
  'vectors in dimensions that were unused': () => [ordinary(1500, 1).map(halved(0)), ordinary(900, 2).map(halved(1))],
};

describe('recall stays within 0.03 of a fresh build', () => {
  it.each([
    ['zero vectors, then real ones', 'cosine', 'float32', 100],
    ['real vectors, then a tight topic', 'cosine', 'float16', 100],
    ['real vectors, then a tight topic', 'dot', 'float32', 2000],
    ['many small topics in turn', 'l2', 'int8', 1],
    ['vectors in dimensions that were unused', 'l2', 'float32', 10],
  ])('for %s, under %s, as %s, in batches of %i', async (order, metric, vectorType, batch) => {
    const [first, later] = ORDERS[order]();
    const queries = metric === 'dot' ? spreadOut(later.splice(-100)) : later.splice(-100);
    const slots = first.length + later.length;
    const fresh = await (await build(metric, slots, [...first, ...later], vectorType)).recall(queries);
    const drifted = await build(metric, slots, first, vectorType);
    await insertAll(drifted, later, batch);
    expect(fresh).toBeGreaterThan(0.9);
    expect(await drifted.recall(queries)).toBeGreaterThan(fresh - 0.03);
  });
});

describe('spare cells', () => {
  const settings = { dimensions: DIMENSIONS, metric: 'l2', vectorType: 'int8', degree: 32 };

  it('are founded only by a commit, and alike by its replay', async () => {
    const fixture = await build('l2', 800, ordinary(500, 1), 'int8');
    const trained = fixture.index.model.slice();
    const vectors = topic(300, 2, 3);
    await fixture.insert(new Array(300).fill(NO_BLOCK), vectors);
    const { parts } = await fixture.plan(range(500, 300), vectors);
    expect(Buffer.compare(fixture.index.model, trained)).toBe(0);

    await fixture.insert(range(500, 300), vectors);
    expect(founded(fixture)).toBeGreaterThanOrEqual(3);
    const plan = graphKind.restore(settings, 800, fixture.shape);
    const partBytes = parts.length / 300;
    for (const row of [...range(0, 300), ...range(0, 300)]) {
      plan.learn(trained, parts.subarray(row * partBytes, (row + 1) * partBytes), fixture.storedOf(500 + row));
    }
    expect(Buffer.compare(fixture.index.model, trained)).toBe(0);
  });

  it('run out with no change to the reads, and no loss of older records', async () => {
    const fixture = await build('l2', 1000, ordinary(500, 1), 'float32', 2);
    const rounds = [];
    for (const seed of range(2, 5)) {
      await insertAll(fixture, topic(100, seed), 100);
      rounds.push(fixture.traversal.rounds.splice(0));
    }
    expect(founded(fixture)).toBe(2);
    expect(rounds.at(-1)).toEqual(rounds[0]);
    expect(await fixture.recall(ordinary(30, 9))).toBeGreaterThan(0.95);
  });

  it('are absent from a description that does not name them, which keeps its layout', () => {
    const description = { cells: 10, hintBytes: 8, pruningHintBytes: 8 };
    const plan = graphKind.restore(settings, 100, description);
    expect(plan.modelBytes).toBe(8 + 4 * DIMENSIONS * (10 + 513));
    expect(JSON.stringify(plan.description)).toBe(JSON.stringify(description));
    for (const spareCells of [-1, 0.5, 32_760, '1', null]) {
      expect(graphKind.restore(settings, 100, { ...description, spareCells })).toBeUndefined();
    }
  });

  it('are given back by any build after a write, and by no other', () => {
    const planAt = (written) => [...graphKind.plansFor({ settings, slots: 9000, written, kept: undefined })][0];
    const stored = graphKind.restore(settings, 9000, JSON.parse(JSON.stringify(planAt(5000).description)));
    expect(planAt(5000).sharesModelWith(stored)).toBe(true);
    expect(planAt(5001).sharesModelWith(stored)).toBe(false);
  });
});
