import { expect, test } from 'vitest';
import type { BlockRequests } from '../../src/disk/disk.js';
import { nodeDisk } from '../../src/disk/node-disk.js';
import { TreeLoader } from '../../src/oram/load.js';
import { bucketParameters } from '../../src/oram/parameters.js';
import { planTree } from '../../src/oram/shape.js';
import { seededRandom } from '../support/fixtures.js';

const BLOCK_BYTES = 4;
const ACCESSES = 400_000;
/** The paper chooses S so that this share of a bucket's rewrites come early. */
const RESHUFFLE_RATE = 0.001;

/** The real protocol over a file in memory, which only makes the run shorter. */
function diskInMemory(fileBytes: number) {
  const bytes = Buffer.alloc(fileBytes);
  const move = async (isWrite, { buffer, count, fileOffsets, bufferOffsets, lengths }: BlockRequests) => {
    for (let index = 0; index < count; index++) {
      const inFile = bytes.subarray(fileOffsets[index], fileOffsets[index] + lengths[index]);
      if (isWrite) inFile.set(buffer.subarray(bufferOffsets[index], bufferOffsets[index] + lengths[index]));
      else buffer.set(inFile, bufferOffsets[index]);
    }
  };
  const file = {
    access: { io: 'threads' as const, direct: false, alignmentBytes: 512 },
    allocate: (length) => new Uint8Array(length),
    read: (requests) => move(false, requests),
    write: (requests) => move(true, requests),
    sync: async () => undefined,
    close: async () => undefined,
  };
  return { ...nodeDisk, openBlocks: async () => file };
}

/** A tree with three levels below its root, as full as Theorem 3 allows. */
async function fullTree({ arity, bucketBlocks }, cachedLevels: number, force = {}) {
  const blocks = Math.floor(bucketParameters(arity, bucketBlocks).meanLoad * arity ** 3);
  const shape = { ...planTree({ blocks, blockBytes: BLOCK_BYTES, arity, bucketBlocks, cachedLevels }), ...force };
  const place = { disk: diskInMemory(shape.fileBytes), path: 'tree', spillPath: 'spill' };
  const random = seededRandom(`${bucketBlocks} ${cachedLevels}`);
  const loader = await TreeLoader.start({ ...place, shape, random, workBytes: 2 ** 30 });
  await loader.push(new Uint8Array(blocks * BLOCK_BYTES), blocks, 0, BLOCK_BYTES);
  const oram = await loader.finish();
  let next = 0;
  // Every block in turn is the worst case: each access adds one to the stash.
  const read = (count) =>
    oram.read(
      new Uint32Array(count).map(() => next++ % blocks),
      new Uint8Array(count * BLOCK_BYTES),
    );
  return { oram, shape, read };
}

/** The stash's size just after each eviction, which is what the theorem bounds. */
async function stashSizes(tree, accesses: number, force = {}) {
  const { oram, shape, read } = await fullTree(tree, 0, force);
  const sizes = [];
  for (let done = 0; done < accesses; done += shape.evictionPeriod) {
    await read(shape.evictionPeriod);
    await oram.evictor.evictDue();
    sizes.push(oram.state.stash.size);
  }
  return sizes;
}

/** Theorem 3: P[stash > size] is at most this. */
function theoremBound({ arity, bucketBlocks }, size: number) {
  const { meanLoad } = bucketParameters(arity, bucketBlocks);
  const q = bucketBlocks * Math.log(bucketBlocks / meanLoad) + meanLoad - bucketBlocks - 1 - Math.log(arity);
  return (meanLoad / bucketBlocks) ** size / (1 - Math.exp(-q));
}

const largestOf = (sizes) => sizes.reduce((most, size) => Math.max(most, size));

function breaksTheorem(tree, sizes: number[]) {
  const shareAbove = (bound) => sizes.filter((size) => size > bound).length / sizes.length;
  const bounds = Array.from({ length: largestOf(sizes) }, (_, bound) => bound);
  return bounds.some((bound) => shareAbove(bound) > theoremBound(tree, bound));
}

test.each([
  { arity: 8, bucketBlocks: 32 },
  { arity: 8, bucketBlocks: 128 },
  { arity: 8, bucketBlocks: 256 },
  { arity: 5, bucketBlocks: 256 },
  { arity: 16, bucketBlocks: 128 },
])("with d = $arity and Z = $bucketBlocks the stash keeps to Theorem 3's bound", async (tree) => {
  const sizes = await stashSizes(tree, ACCESSES);
  const { stashBound } = bucketParameters(tree.arity, tree.bucketBlocks);
  console.log(`After ${sizes.length} evictions the stash held at most ${largestOf(sizes)} of ${stashBound}.`);
  expect(breaksTheorem(tree, sizes)).toBe(false);
});

test('a tree that evicts half as often breaks that bound', async () => {
  const tree = { arity: 8, bucketBlocks: 32 };
  expect(breaksTheorem(tree, await stashSizes(tree, 40_000, { evictionPeriod: 10, dummySlots: 14 }))).toBe(true);
});

async function runInBatches(tree, cachedLevels: number, accesses: number, force = {}) {
  const { oram, shape, read } = await fullTree(tree, cachedLevels, force);
  for (let done = 0; done < accesses; done += 4000) await read(4000);
  const { earlyReshuffles, evictions, stashHighWater } = oram.counters;
  const rewrites = evictions * (shape.depth + 1 - cachedLevels);
  return { shape, earlyReshuffles, rewrites, stashHighWater };
}

/** The count that the paper's rate gives, and three standard deviations more. */
const mostReshuffles = (rewrites) => RESHUFFLE_RATE * rewrites + 3 * Math.sqrt(RESHUFFLE_RATE * rewrites);

test.each([
  [8, 128, 0],
  [8, 128, 1],
  [8, 128, 2],
  [8, 256, 1],
  [5, 512, 2],
  [12, 256, 3],
])(
  "with d = %i, Z = %i, %i cached levels and the longest batches, reshuffles keep to the paper's rate",
  async (arity, bucketBlocks, cached) => {
    const { shape, earlyReshuffles, rewrites, stashHighWater } = await runInBatches(
      { arity, bucketBlocks },
      cached,
      2 * ACCESSES,
    );
    console.log(
      `${earlyReshuffles} early reshuffles to ${rewrites} rewrites ` +
        `(${((100 * earlyReshuffles) / rewrites).toFixed(3)}%); memory held at most ${stashHighWater} blocks of ${shape.stashBlocks}.`,
    );
    expect(earlyReshuffles).toBeLessThanOrEqual(mostReshuffles(rewrites));
    expect(stashHighWater).toBeLessThanOrEqual(shape.stashBlocks);
  },
);

test('a tree with too few dummies breaks that rate', async () => {
  const { earlyReshuffles, rewrites } = await runInBatches({ arity: 8, bucketBlocks: 128 }, 1, 40_000, {
    dummySlots: 36,
    batchAccesses: 36,
  });
  expect(earlyReshuffles).toBeGreaterThan(mostReshuffles(rewrites));
});
