import { setTimeout } from 'node:timers/promises';
import { afterEach, expect, test, vi } from 'vitest';
import type { BlockFile } from '../../src/disk/disk.js';
import { NO_BLOCK } from '../../src/oram/block-store.js';
import { diskWith, exercise, expectSameBlocks, interceptedDisk, loadTree, readBlocks, seeded } from './trees.js';

afterEach(() => vi.unstubAllEnvs());

/** Wraps a file so that its writes are slow, and so that a read which meets one at any moment gets garbage. */
const tearing = (onOverlap: () => void) => (file: BlockFile) => {
  const writes: { start: number; end: number; ended: boolean }[] = [];
  return {
    access: file.access,
    allocate: (bytes) => file.allocate(bytes),
    sync: () => file.sync(),
    close: () => file.close(),
    async write(requests) {
      const own = Array.from(requests.fileOffsets.subarray(0, requests.count), (start, index) => ({
        start,
        end: start + requests.lengths[index],
        ended: false,
      }));
      writes.push(...own);
      await Promise.all([file.write(requests), setTimeout(2)]);
      for (const write of own) write.ended = true;
    },
    async read(requests) {
      const [unended, known] = [writes.filter(({ ended }) => !ended), writes.length];
      await Promise.all([file.read(requests), setTimeout(1)]);
      const met = [...unended, ...writes.slice(known)];
      requests.fileOffsets.subarray(0, requests.count).forEach((offset, index) => {
        if (!met.some(({ start, end }) => start <= offset && offset < end)) return;
        requests.buffer.fill(0, requests.bufferOffsets[index], requests.bufferOffsets[index] + requests.lengths[index]);
        onOverlap();
      });
    },
  };
};

const trees = [2, 5, 8, 10].flatMap((arity) => [0, 1, 2].map((cachedLevels) => ({ arity, cachedLevels })));

test.each(trees)('acts as a plain map with d = $arity and $cachedLevels levels cached', async (setup) => {
  const { oram, model, shape } = await loadTree({ ...setup, blocks: 1100 });
  await exercise(oram, model, 200);
  await expectSameBlocks(oram, model);
  const { accesses, evictions, stashHighWater } = oram.counters;
  expect(evictions).toBeGreaterThanOrEqual(Math.floor((accesses - shape.batchAccesses) / shape.evictionPeriod));
  expect(evictions).toBeLessThanOrEqual(accesses / shape.evictionPeriod);
  expect(stashHighWater).toBeLessThanOrEqual(shape.sealBlocks);
});

test.each(trees)('survives constant early reshuffles with d = $arity and $cachedLevels cached', async (setup) => {
  const { oram, model } = await loadTree({ ...setup, force: { dummySlots: 4, batchAccesses: 4 } });
  await exercise(oram, model, 100);
  await expectSameBlocks(oram, model);
  expect(oram.counters.earlyReshuffles).toBeGreaterThan(100);
});

test('early reshuffles are rare with the planned parameters', async () => {
  const { oram, model, shape } = await loadTree({ blocks: 40_000, blockBytes: 4, bucketBlocks: 128, cachedLevels: 1 });
  await expectSameBlocks(oram, model);
  const { earlyReshuffles, evictions } = oram.counters;
  expect(earlyReshuffles / (evictions * shape.depth)).toBeLessThan(0.004);
});

test.each([
  { blocks: 1, blockBytes: 1 },
  { blocks: 17, blockBytes: 5001 },
  { blocks: 500, blockBytes: 33, arity: 3, cachedLevels: 1 },
  { blocks: 2000, blockBytes: 7, bucketBlocks: undefined, cachedLevels: 9 },
  { blocks: 2000, cachedLevels: 2, maxMemoryBytes: 1 },
  { blocks: 70_000, blockBytes: 1, arity: 2, bucketBlocks: 4, cachedLevels: 12 },
])('acts as a plain map with $blocks blocks of $blockBytes B', async (setup) => {
  const { oram, model } = await loadTree(setup);
  await exercise(oram, model, 60);
});

test('the stash grows rather than drop a block', async () => {
  const { oram, model } = await loadTree({ force: { stashBlocks: 2 }, cachedLevels: 1 });
  await exercise(oram, model, 50);
  await expectSameBlocks(oram, model);
});

test.each([{}, { alignmentBytes: 4096 }, { io: 'threads' as const }])(
  'works on a disk limited to %o',
  async (access) => {
    const { oram, model, trace } = await loadTree({ disk: diskWith(access), blockBytes: 300, cachedLevels: 1 });
    await exercise(oram, model, 30);
    expect(oram.access).toMatchObject(access);
    expect(trace.filter(({ offset, length }) => (offset | length) % oram.access.alignmentBytes !== 0)).toEqual([]);
  },
);

test('works on the portable back end', async () => {
  vi.stubEnv('ONYX_BACKEND', 'portable');
  const { oram, model } = await loadTree({ blocks: 500, cachedLevels: 1 });
  await exercise(oram, model, 20);
  expect(oram.access).toMatchObject({ io: 'threads', direct: false });
});

test('a disk that delays and reorders requests changes neither the results nor the trace', async () => {
  const delays = seeded(9);
  const slow = interceptedDisk(async (_op, run) => {
    if (delays.below(3) === 0) await setTimeout(1 + delays.below(3));
    await run();
  });
  const traces = [];
  for (const disk of [slow, diskWith()]) {
    const { oram, model, trace } = await loadTree({
      disk,
      cachedLevels: 1,
      force: { dummySlots: 8, batchAccesses: 8 },
    });
    await exercise(oram, model, 80);
    expect(oram.counters.earlyReshuffles).toBeGreaterThan(0);
    traces.push(trace);
  }
  expect(traces[0]).toEqual(traces[1]);
});

test.each([0, 1, 2])(
  'no slot is taken from a read that a write overlaps, with %i levels cached',
  async (cachedLevels) => {
    let overlaps = 0;
    const { oram, model } = await loadTree({
      cachedLevels,
      disk: diskWith(
        { direct: false },
        tearing(() => overlaps++),
      ),
    });
    await exercise(oram, model, 60);
    expect(overlaps).toBeGreaterThan(20);
  },
);

test('concurrent callers share batches, round after round', async () => {
  const { oram } = await loadTree({ blocks: 10_000, bucketBlocks: 128, cachedLevels: 1 });
  const caller = async (_: unknown, first: number) => {
    for (let round = 0; round < 10; round++) await readBlocks(oram, [first, first + 100, NO_BLOCK]);
  };
  await Promise.all(Array.from({ length: 8 }, caller));
  expect(oram.counters).toMatchObject({ accesses: 240, batches: 10 });
});

test('a bad call is refused before any I/O, and does no harm', async () => {
  const { oram, model, trace } = await loadTree();
  await expect(readBlocks(oram, [1, 1000])).rejects.toThrow(/address/);
  await expect(oram.write(Uint32Array.of(1, 2), new Uint8Array(47))).rejects.toThrow(/block for each/);
  expect(trace).toEqual([]);
  await expectSameBlocks(oram, model);
});

test('closing lets earlier calls finish and refuses later ones', async () => {
  const { oram, model, trace } = await loadTree();
  const addresses = [...Array(50).keys()];
  const reading = readBlocks(oram, addresses);
  const closing = oram.close();
  await expect(readBlocks(oram, [0])).rejects.toMatchObject({ code: 'CLOSED' });
  await closing;
  expect(await reading).toEqual(await readBlocks(model, addresses));
  expect(trace.at(-1)?.op).toBe('close');
});
