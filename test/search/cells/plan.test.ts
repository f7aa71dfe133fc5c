import { describe, expect, it } from 'vitest';
import { cellsKind } from '../../../src/search/cells/kind.js';
import { planFor, vectorMaker } from './fixture.js';

const plansFor = (given, slots) => [
  ...cellsKind.plansFor({ settings: planFor(given, slots).settings, slots, written: slots }),
];

describe('a plan', () => {
  it.each([1, 100, 768, 16_384])(
    'for %i dimensions states its memory, and is restored from its description',
    (dimensions) => {
      const { plan, settings } = planFor({ dimensions }, 3000);
      const state = plan.open().state();
      expect(state.reduce((sum, view) => sum + view.byteLength, 0)).toBe(plan.memory.stateBytes);
      expect(cellsKind.restore(settings, 3000, JSON.parse(JSON.stringify(plan.description))).shape).toEqual(plan.shape);
    },
  );

  it('is not restored from an unsound description', () => {
    const { plan, settings } = planFor({ dimensions: 8 }, 3000);
    const changes = [{ cells: 0 }, { spares: 1e6 }, { groups: 1.5 }, { hintBytes: 9000 }, { records: '5' }];
    for (const description of [null, 7, ...changes.map((change) => ({ ...plan.description, ...change }))]) {
      expect(cellsKind.restore(settings, 3000, description)).toBeUndefined();
    }
  });

  it.each([
    [1e6, 128, 60],
    [1e6, 768, 135],
    [20e6, 768, 120],
    [60e6, 96, 52],
  ])('for %i records of %i dimensions takes at most %i bytes for each', (slots, dimensions, most) => {
    const { memory } = planFor({ dimensions }, slots).plan;
    expect(memory.servingBytes / slots).toBeLessThan(most);
    expect(memory.buildBytes).toBeLessThan(Math.max(2 ** 27, memory.servingBytes / 4));
  });

  it('gives way to plans with less memory, which keep a `hintBytes` that is given', () => {
    const bytes = plansFor({ dimensions: 768 }, 1e6).map(({ memory }) => memory.servingBytes);
    expect(bytes).toEqual(bytes.toSorted((one, other) => other - one));
    expect(bytes.at(-1)).toBeLessThan(bytes[0] / 2);
    expect(new Set(plansFor({ dimensions: 768, hintBytes: 50 }, 1e6).map(({ hints }) => hints.hintBytes))).toEqual(
      new Set([50]),
    );
  });

  it('has efforts that rise, and that a search gets back as they were stored', () => {
    const { plan } = planFor({ dimensions: 128 }, 1e6);
    const ladder = plan.effortLadder(10);
    for (const [at, effort] of ladder.entries()) {
      expect(plan.effort(10, effort)).toEqual(effort);
      if (at > 0) expect(effort.scan + effort.rerank).toBeGreaterThan(ladder[at - 1].scan + ladder[at - 1].rerank);
    }
    expect(plan.effort(200, ladder[0]).rerank).toBe(plan.effort(200).rerank);
    expect(plan.effort(50, undefined, { rerank: 3, scan: 1 })).toMatchObject({ rerank: 50, scan: 50 });
  });

  it('is due for training as a collection doubles, and seldom once it is full', () => {
    const { plan } = planFor({ dimensions: 8 }, 3000);
    const isDue = (trainedAt, written) => plan.isDueForTraining({ trainedAt, written, capacity: 1000 });
    expect([isDue(0, 0), isDue(200, 399), isDue(200, 400), isDue(1000, 4999), isDue(1000, 5000)]).toEqual([
      false,
      false,
      true,
      false,
      true,
    ]);
  });
});

describe('a build', () => {
  it('reports its progress, and stops at a signal', async () => {
    const { plan } = planFor({ dimensions: 16 }, 500);
    const stopper = new AbortController();
    const steps = [];
    const onProgress = (_, done) => steps.push(done) === 3 && stopper.abort(new Error('enough'));
    const build = plan.startBuild({ workBytes: plan.memory.buildBytes, signal: stopper.signal, onProgress });
    const { any } = vectorMaker(16);
    for (let slot = 0; slot < 500; slot++) build.add(slot, new Uint8Array(any().buffer));
    await expect(build.finish()).rejects.toThrow('enough');
    await build.close();
    expect(steps).toEqual([0, 1, 2]);
  });
});
