// A shape is all that is public about a tree, and fixes its file, its memory and the cost of an access. This file makes
// the paper's shapes: for a number of blocks and an arity, the depth and Z that store the fewest slots. forest.ts makes
// others, and both end in `shapeOf`, which adds the buffers and does the sums.
import { MAX_ALIGNMENT_BYTES, roundUp, SECTOR_BYTES } from '../disk/block-requests.js';
import { assert, OnyxError } from '../errors.js';
import { KEY_BYTES, TAG_BYTES } from '../kernels/slot-cipher.js';
import { type BucketParameters, bucketParameters } from './parameters.js';

export interface TreeRequest {
  blocks: number;
  blockBytes: number;
  /** Clamped, so that the leaves stay on disk. */
  cachedLevels: number;
  arity?: number;
  /** Forces Z. */
  bucketBlocks?: number;
  maxMemoryBytes?: number;
}

/** Everything public about one tree, as plain JSON. */
export interface TreeShape {
  blocks: number;
  blockBytes: number;
  /** d. The root of a forest has its own number of children. */
  arity: number;
  /** L. The root is level 0 and the leaves are level L. */
  depth: number;
  cachedLevels: number;
  /** Z */
  bucketBlocks: number;
  /** S */
  dummySlots: number;
  /** A */
  evictionPeriod: number;
  leaves: number;
  diskBuckets: number;
  /** An address, a block and a tag. */
  slotBytes: number;
  /** Z + S packed slots, rounded up to suit any device. */
  bucketBytes: number;
  /** The most that the stash and the cached levels hold once evictions have caught up. */
  sealBlocks: number;
  /** The same in mid-flight, with a path passing through. */
  stashBlocks: number;
  batchAccesses: number;
  /** Holds a batch's slots and one spare, or the bucket of an early reshuffle. */
  readBufferBytes: number;
  /** Evictions that can be under way at once. */
  pathBuffers: number;
  memoryBytes: number;
  fileBytes: number;
  sealBytes: number;
  /** Averages, with evictions, for 512 B sectors. */
  perAccess: { requests: number; readBytes: number; writeBytes: number };
}

export const ADDRESS_BYTES = 4;
export const SEAL_HEADER_BYTES = 16;
/** Offsets into a buffer are 32 bits, and Node 20 has no longer arrays. */
export const MAX_BUFFER_BYTES = 2 ** 32 - 2 * MAX_ALIGNMENT_BYTES;

const DEFAULT_ARITY = 8;
const LEAST_BUCKET_BLOCKS = 128;
const MOST_BUCKET_BLOCKS = 1024;
export const MOST_BATCH_ACCESSES = 256;

/** From fastest to smallest. A read buffer that is sized for small sectors means shorter batches on large ones. */
export const BUFFERINGS = [
  { pathBuffers: 4, sectorBytes: MAX_ALIGNMENT_BYTES, readBufferBytes: 2 ** 20 },
  { pathBuffers: 2, sectorBytes: SECTOR_BYTES, readBufferBytes: 2 ** 19 },
  { pathBuffers: 1, sectorBytes: SECTOR_BYTES, readBufferBytes: 0 },
];

type Buffering = (typeof BUFFERINGS)[number];
type Tree = ReturnType<typeof treeOf>;

/** The part of a tree that is in memory. */
interface Top {
  cachedLevels: number;
  /** The buckets of the first level on disk. */
  subtrees: number;
  /** The most blocks that memory holds just after an eviction. */
  restingBlocks: number;
}

/** The tree that stores the fewest slots among those that fit the memory, or else the one that needs the least. */
export function planTree(request: TreeRequest): TreeShape {
  const { blocks, blockBytes, maxMemoryBytes = Number.POSITIVE_INFINITY } = request;
  const trees = treesFor(request);
  // Fewer levels are cached where the stash would outgrow one array.
  for (let cached = Math.min(Math.max(0, request.cachedLevels), 32); cached >= 0; cached--) {
    const shapes = trees.flatMap((tree) => bufferedShapes(tree, cached));
    const fitting = shapes.find((shape) => shape.memoryBytes <= maxMemoryBytes);
    if (fitting) return fitting;
    if (shapes.length > 0) return shapes.reduce((one, other) => (other.memoryBytes < one.memoryBytes ? other : one));
  }
  const message = `No tree can hold ${blocks} blocks of ${blockBytes} B. Use smaller records, or split the collection.`;
  throw new OnyxError('TOO_LARGE', message);
}

/** The tightest tree of an arity, with every number of cached levels and every size of buffers. */
export function tightestShapes(blocks: number, blockBytes: number, arity: number): TreeShape[] {
  const [tree] = treesFor({ blocks, blockBytes, arity });
  return Array.from({ length: tree.depth + 1 }, (_, cached) => bufferedShapes(tree, cached)).flat();
}

export function slotBytesOf(blockBytes: number): number {
  return ADDRESS_BYTES + blockBytes + TAG_BYTES;
}

/** The most that the sectors which cover one slot can take. */
export function slotSpanBytes(slotBytes: number, sectorBytes: number): number {
  return roundUp(slotBytes + sectorBytes - 1, sectorBytes);
}

/** From the one that stores the fewest slots. */
function treesFor(request: Omit<TreeRequest, 'cachedLevels'>): Tree[] {
  const { blocks, blockBytes, arity = DEFAULT_ARITY } = request;
  assert(Number.isInteger(blocks) && blocks >= 0 && blocks < 2 ** 31, 'a tree holds fewer than 2^31 blocks');
  assert(Number.isInteger(blockBytes) && blockBytes > 0, 'a block has a size');
  assert(Number.isInteger(arity) && arity >= 2, 'a tree branches');
  const choices = request.bucketBlocks === undefined ? tightBuckets(blocks, arity) : [request.bucketBlocks];
  const trees = choices.map((bucketBlocks) => treeOf(blocks, blockBytes, arity, bucketBlocks));
  return trees.sort((one, other) => storedSlots(one) - storedSlots(other));
}

function bufferedShapes({ stashBound, ...tree }: Tree, wantedLevels: number): TreeShape[] {
  const cachedLevels = Math.min(wantedLevels, tree.depth);
  const restingBlocks = stashBound + bucketsAbove(cachedLevels, tree.arity) * tree.bucketBlocks;
  const top = { cachedLevels, subtrees: tree.arity ** cachedLevels, restingBlocks };
  return BUFFERINGS.map((buffering) => shapeOf(tree, top, buffering)).filter(isAddressable);
}

function parametersOf(arity: number, bucketBlocks: number): BucketParameters {
  const parameters = bucketParameters(arity, bucketBlocks);
  assert(parameters, 'a bucket is large enough for its arity');
  return parameters;
}

/** For each depth that is worth having, the least Z that holds the blocks. */
function tightBuckets(blocks: number, arity: number): number[] {
  const choices: number[] = [];
  for (let leaves = arity; choices.at(-1) !== LEAST_BUCKET_BLOCKS; leaves *= arity) {
    let low = LEAST_BUCKET_BLOCKS;
    let high = MOST_BUCKET_BLOCKS + 1;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (parametersOf(arity, middle).meanLoad * leaves >= blocks) high = middle;
      else low = middle + 1;
    }
    if (low <= MOST_BUCKET_BLOCKS) choices.push(low);
  }
  return choices;
}

function treeOf(blocks: number, blockBytes: number, arity: number, bucketBlocks: number) {
  const { meanLoad, ...parameters } = parametersOf(arity, bucketBlocks);
  let depth = 1;
  while (meanLoad * arity ** depth < blocks) depth++;
  const slotBytes = slotBytesOf(blockBytes);
  const bucketBytes = roundUp((bucketBlocks + parameters.dummySlots) * slotBytes, MAX_ALIGNMENT_BYTES);
  const leaves = arity ** depth;
  return { blocks, blockBytes, arity, depth, leaves, bucketBlocks, ...parameters, slotBytes, bucketBytes };
}

function bucketsAbove(level: number, arity: number): number {
  return (arity ** level - 1) / (arity - 1);
}

function storedSlots(tree: Tree): number {
  return bucketsAbove(tree.depth + 1, tree.arity) * (tree.bucketBlocks + tree.dummySlots);
}

export function shapeOf(tree: Omit<Tree, 'stashBound'>, top: Top, buffering: Buffering): TreeShape {
  const { blocks, blockBytes, arity, depth, bucketBlocks, dummySlots, evictionPeriod, slotBytes, bucketBytes } = tree;
  const { cachedLevels, subtrees, restingBlocks } = top;
  const diskLevels = depth + 1 - cachedLevels;
  const diskBuckets = subtrees * bucketsAbove(diskLevels, arity);
  const slots = bucketBlocks + dummySlots;

  // Consecutive evictions go to different subtrees, so this many paths never share a bucket.
  const pathBuffers = Math.min(buffering.pathBuffers, subtrees);
  const accessBytes = (sectorBytes: number): number => diskLevels * slotSpanBytes(slotBytes, sectorBytes);
  const longestBatch = batchLimit(evictionPeriod, dummySlots, subtrees, pathBuffers);
  const wantedBytes = Math.min(buffering.readBufferBytes, longestBatch * accessBytes(buffering.sectorBytes));
  const spareBytes = slotSpanBytes(slotBytes, MAX_ALIGNMENT_BYTES);
  const readBufferBytes = Math.max(bucketBytes, Math.max(accessBytes(MAX_ALIGNMENT_BYTES), wantedBytes) + spareBytes);
  const batchAccesses = Math.min(longestBatch, Math.floor((readBufferBytes - spareBytes) / accessBytes(SECTOR_BYTES)));

  const sealBlocks = Math.min(blocks, restingBlocks + evictionPeriod);
  const stashBlocks = Math.min(blocks, sealBlocks + 2 * batchAccesses + diskLevels * bucketBlocks);
  const positionBytes = blocks * (tree.leaves <= 2 ** 16 ? 4 : 6);
  const metadataBytes = diskBuckets * (KEY_BYTES + 2 + Math.ceil(slots / 8));
  const stashBytes = stashBlocks * (blockBytes + 12) + subtrees * 4;
  const pathBytes = diskLevels * (bucketBytes + 16);
  const listBytes = slots * 14 + batchAccesses * (32 + diskLevels * (KEY_BYTES + 28));
  const bufferBytes = pathBuffers * pathBytes + readBufferBytes;
  const evictedBytes = (diskLevels * bucketBytes) / evictionPeriod;
  return {
    ...tree,
    cachedLevels,
    diskBuckets,
    sealBlocks,
    stashBlocks,
    batchAccesses,
    readBufferBytes,
    pathBuffers,
    memoryBytes: positionBytes + metadataBytes + stashBytes + bufferBytes + listBytes,
    fileBytes: diskBuckets * bucketBytes,
    sealBytes: SEAL_HEADER_BYTES + positionBytes + metadataBytes + sealBlocks * (ADDRESS_BYTES + blockBytes),
    perAccess: {
      requests: diskLevels * (1 + 2 / evictionPeriod),
      readBytes: diskLevels * meanSpanBytes(slotBytes) + evictedBytes,
      writeBytes: evictedBytes,
    },
  };
}

function batchLimit(evictionPeriod: number, dummySlots: number, subtrees: number, pathBuffers: number): number {
  const limit = Math.min(
    MOST_BATCH_ACCESSES,
    // Longer batches delay evictions enough to make early reshuffles common.
    (evictionPeriod * subtrees) / 4,
    // A fresh bucket must be able to serve a whole batch, and a root on disk a whole period more.
    subtrees === 1 ? dummySlots - evictionPeriod : dummySlots,
    // Half of the paths are being written while the others are fetched.
    evictionPeriod * Math.max(1, pathBuffers >> 1),
  );
  return Math.max(1, Math.floor(limit));
}

/** Slots start at multiples of the greatest power of two that divides their size. */
function meanSpanBytes(slotBytes: number): number {
  return slotBytes + SECTOR_BYTES - Math.min(SECTOR_BYTES, slotBytes & -slotBytes);
}

export function isAddressable(shape: TreeShape): boolean {
  const diskLevels = shape.depth + 1 - shape.cachedLevels;
  const longestBuffer = Math.max(shape.stashBlocks * shape.blockBytes, diskLevels * shape.bucketBytes);
  return longestBuffer <= MAX_BUFFER_BYTES && diskLevels * (shape.bucketBlocks + shape.dummySlots) < 0xffff;
}
