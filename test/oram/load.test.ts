import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Random } from '../../src/crypto/random.js';
import { OnyxError } from '../../src/errors.js';
import { ShuffleOverflow, TreeLoader } from '../../src/oram/load.js';
import { planTree } from '../../src/oram/shape.js';
import { planSpill } from '../../src/oram/spill-plan.js';
import { diskWith, expectSameBlocks, interceptedDisk, loadTree, prepare, seeded } from './trees.js';

const SPILLING = { blocks: 4000, blockBytes: 200, cachedLevels: 1, workBytes: 500_000 };

test.each([
  { spills: false, blocks: 3000 },
  { spills: false, blocks: 20, workBytes: 1 },
  { spills: true, ...SPILLING },
  // Large enough that other threads copy and cipher, and that every buffer is used again.
  { spills: false, blocks: 3000, blockBytes: 1500, workBytes: 2 ** 23 },
  { spills: true, blocks: 6000, blockBytes: 1500, workBytes: 2 ** 23 },
  { spills: true, ...SPILLING, disk: diskWith({}), arity: 2, cachedLevels: 0 },
  { spills: true, blocks: 20_000, blockBytes: 5, bucketBlocks: 128, cachedLevels: 2, workBytes: 1 },
  { spills: true, blocks: 1100, blockBytes: 4100, cachedLevels: 2, workBytes: 1 },
])('loads $blocks blocks (spilling: $spills) and leaves only the tree', async ({ spills, ...setup }) => {
  const { oram, model, directory, options, shape, loadTrace } = await loadTree(setup);
  expect(loadTrace.some((event) => event.file === 'spill')).toBe(spills);
  expect(readdirSync(directory)).toEqual(['tree']);
  expect(statSync(options.path).size).toBe(shape.fileBytes);
  await expectSameBlocks(oram, model);
});

test.each([SPILLING.workBytes, 2 ** 30])('takes strided blocks in pieces of any size, in %i B', async (workBytes) => {
  const { options, model, shape } = prepare({ ...SPILLING, workBytes });
  const loader = await TreeLoader.start(options);
  const random = seeded(5);
  const stride = shape.blockBytes + 13;
  const source = new Uint8Array(700 * stride);
  for (let first = 0; first < shape.blocks; ) {
    const count = Math.min(random.below(700), shape.blocks - first);
    for (let index = 0; index < count; index++) {
      const start = (first + index) * shape.blockBytes;
      source.set(model.bytes.subarray(start, start + shape.blockBytes), 7 + index * stride);
    }
    await loader.push(source, count, 7, stride);
    first += count;
  }
  const progress: number[] = [];
  const oram = await loader.finish((done, total) => progress.push(done / total));
  expect(progress).toEqual(progress.toSorted((one, other) => one - other));
  expect(progress.at(-1)).toBe(1);
  await expectSameBlocks(oram, model);
  await oram.close();
});

test('what a full leaf cannot hold goes to its ancestors, not to the stash', async () => {
  // A mean load of 28 in buckets of 32 overflows one leaf in five.
  const shape = planTree({ blocks: 8960, blockBytes: 24, cachedLevels: 0, bucketBlocks: 32 });
  const { oram, model } = await loadTree({ blocks: 14_336, force: { ...shape, blocks: 14_336 } });
  await oram.read(Uint32Array.of(0), new Uint8Array(24));
  expect(oram.counters.stashHighWater).toBe(1);
  await expectSameBlocks(oram, model);
});

test('the requests of a load depend on neither the blocks nor the leaves drawn', async () => {
  const one = await loadTree({ ...SPILLING, seed: 1, contentSeed: 2 });
  const other = await loadTree({ ...SPILLING, seed: 3, contentSeed: 4 });
  expect(one.loadTrace.length).toBeGreaterThan(100);
  expect(one.loadTrace).toEqual(other.loadTrace);
});

test('a spill holds nothing in the clear, and an altered one is CORRUPT', async () => {
  const { options, model, shape, directory } = prepare(SPILLING);
  const loader = await TreeLoader.start(options);
  await loader.push(model.bytes, shape.blocks, 0, shape.blockBytes);
  const spill = readFileSync(options.spillPath);
  for (let at = 0; at < model.bytes.length; at += 20 * shape.blockBytes) {
    expect(spill.includes(model.bytes.subarray(at, at + 8) as Buffer)).toBe(false);
  }
  writeFileSync(options.spillPath, Uint8Array.of(spill[0] ^ 1), { flag: 'r+' });
  await expect(loader.finish()).rejects.toMatchObject({ code: 'CORRUPT' });
  await loader.abort();
  expect(readdirSync(directory)).toEqual([]);
});

test('a draw that puts every block in one partition overflows', async () => {
  const { options, model, shape, directory } = prepare(SPILLING);
  const loader = await TreeLoader.start({ ...options, random: new Random((bytes) => bytes.fill(0)) });
  await expect(loader.push(model.bytes, shape.blocks, 0, shape.blockBytes)).rejects.toThrow(ShuffleOverflow);
  await loader.abort();
  expect(readdirSync(directory)).toEqual([]);
});

test('whichever batch of requests fails, the load fails and can be cleared away', async () => {
  const injected = new OnyxError('IO', 'Injected.');
  let failures = 0;
  for (let failing = 0; failing === failures; failing++) {
    let untilFailure = failing;
    const disk = interceptedDisk((_op, run) => (untilFailure-- === 0 ? Promise.reject(injected) : run()));
    const { options, model, shape, directory } = prepare({ ...SPILLING, blocks: 1100, workBytes: 250_000, disk });
    const loader = await TreeLoader.start(options);
    const error = await loader
      .push(model.bytes, shape.blocks, 0, shape.blockBytes)
      .then(() => loader.finish())
      .then(() => undefined)
      .catch((failure) => failure);
    expect(error).toBe(untilFailure < 0 ? injected : undefined);
    await loader.abort();
    expect(readdirSync(directory)).toEqual([]);
    if (error) failures++;
  }
  expect(failures).toBeGreaterThan(20);
});

test('the plan of a spill keeps to its budget, at any size', () => {
  for (const [blocks, blockBytes, workBytes] of [
    [1.1e6, 512, 2 ** 23],
    [20e6, 3072, 2 ** 28],
    [2e9, 512, 2 ** 31],
  ]) {
    const plan = planSpill(planTree({ blocks, blockBytes, cachedLevels: 0 }), workBytes);
    expect(plan.memoryBytes).toBeLessThanOrEqual(workBytes);
    expect(plan.rounds * plan.roundBlocks).toBeGreaterThanOrEqual(blocks);
  }
});
