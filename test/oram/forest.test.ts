import { expect, test } from 'vitest';
import { forestShapes, planForest } from '../../src/oram/forest.js';
import { Oram } from '../../src/oram/onyx-oram.js';
import { bucketParameters, forestStashBound } from '../../src/oram/parameters.js';
import { tightestShapes } from '../../src/oram/shape.js';
import { TreeLayout } from '../../src/oram/tree-layout.js';
import { exercise, expectSameBlocks, loadTree, sealOf, sourceOf } from './trees.js';

const FORESTS = [
  { tiers: 1, arity: 6, meanLoad: 128 },
  { tiers: 1, arity: 24, meanLoad: 256 },
  { tiers: 2, arity: 4, meanLoad: 64 },
  { tiers: 3, arity: 3, meanLoad: 32 },
];

// With blocks of this size, rounding a bucket up adds few slots, so the buckets are as tight as large ones are.
const shapesOf = (forest) => planForest({ blocks: 3000, blockBytes: 1000, ...forest });

test.each(FORESTS)('$tiers tiers with d = $arity act as a plain map, with any buffers', async (forest) => {
  for (const shape of shapesOf(forest)) {
    const { oram, model } = await loadTree({ force: shape, workBytes: shape.pathBuffers === 2 ? 1 : 2 ** 30 });
    await exercise(oram, model, 60);
    await expectSameBlocks(oram, model);
  }
});

test.each(FORESTS)('$tiers tiers with d = $arity keep to their bound, and resume from a seal', async (forest) => {
  const { oram, model, shape, options } = await loadTree({ force: shapesOf(forest)[0] });
  // Every block in turn is the worst case.
  for (let pass = 0; pass < 3; pass++) await expectSameBlocks(oram, model);
  expect(oram.counters.stashHighWater).toBeLessThanOrEqual(shape.sealBlocks + shape.batchAccesses);
  const { seal } = await sealOf(oram);
  expect(seal.length).toBe(shape.sealBytes);
  const resumed = await Oram.restore(options, sourceOf(seal));
  await expectSameBlocks(resumed, model);
  await resumed.close();
});

test.each(FORESTS)('evictions of $tiers tiers with d = $arity visit each bucket at even intervals', (forest) => {
  const [shape] = shapesOf(forest);
  const layout = new TreeLayout(shape);
  const lastVisits = new Map<number, number>();
  for (let eviction = 0; eviction < 3 * shape.leaves; eviction++) {
    for (let tier = 0; tier < layout.tiers; tier++) {
      const bucket = layout.bucketAt(tier, layout.evictionLeaf(eviction));
      if (lastVisits.has(bucket))
        expect(eviction - lastVisits.get(bucket)).toBe(shape.leaves / layout.leavesUnder[tier]);
      lastVisits.set(bucket, eviction);
    }
  }
  expect([lastVisits.size, Math.max(...lastVisits.keys()) + 1]).toEqual([shape.diskBuckets, shape.diskBuckets]);
});

test("for one of the paper's trees the bound lies between the mean and Theorem 3's", () => {
  const [arity, bucketBlocks] = [8, 256];
  const { evictionPeriod, meanLoad, stashBound } = bucketParameters(arity, bucketBlocks);
  const tree = { arity, bucketBlocks, evictionPeriod, subtrees: arity, tiers: 3, leafLoad: meanLoad, lateAccesses: 0 };
  expect(forestStashBound(tree)).toBeGreaterThan(meanLoad + 8 * Math.sqrt(meanLoad));
  expect(forestStashBound(tree)).toBeLessThanOrEqual(bucketBlocks + stashBound);
  expect(forestStashBound({ ...tree, leafLoad: 2 * meanLoad })).toBeGreaterThan(
    arity ** 3 * (2 * meanLoad - bucketBlocks),
  );
});

test('every size gets sound shapes, in plain JSON', () => {
  expect(forestShapes(0, 8)).toEqual([]);
  for (const blocks of [4097, 1.1e6, 2e9]) {
    for (const blockBytes of [1, 768, 2 ** 20]) {
      const shapes = forestShapes(blocks, blockBytes);
      expect(JSON.parse(JSON.stringify(shapes))).toEqual(shapes);
      expect(
        shapes.filter((shape) => shape.leaves * shape.bucketBlocks < blocks || !(shape.batchAccesses > 0)),
      ).toEqual([]);
    }
  }
});

test("with a tenth of the blocks in memory, a forest stores less than the paper's tree, in one tier", () => {
  const [blocks, blockBytes] = [1e6, 768];
  const leastFile = (shapes) =>
    Math.min(
      ...shapes.filter(({ memoryBytes }) => memoryBytes <= 0.1 * blocks * blockBytes).map(({ fileBytes }) => fileBytes),
    );
  const flat = forestShapes(blocks, blockBytes).filter(({ depth }) => depth === 1);
  expect(leastFile(flat)).toBeLessThan(1.25 * blocks * blockBytes);
  expect(leastFile(tightestShapes(blocks, blockBytes, 8))).toBeGreaterThan(1.7 * blocks * blockBytes);
});
