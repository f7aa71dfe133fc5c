// Shapes whose cached top is one root with any number of children.
//
// The paper's tree has d^L leaves, so the number of blocks dictates Z, and each cached level multiplies the memory by d.
// But cached levels are only a pool of blocks that wait for their subtree's eviction, and a pool can feed any number of
// subtrees. So a forest picks the buckets that are cheapest to move, and then has just as many subtrees as the blocks
// need. The protocol is unchanged: the root is level 0, the one cached level, and evictions visit its children in turn.
import { MAX_ALIGNMENT_BYTES, roundUp } from '../disk/block-requests.js';
import { dummySlotsFor, forestStashBound } from './parameters.js';
import { BUFFERINGS, isAddressable, MOST_BATCH_ACCESSES, shapeOf, slotBytesOf, type TreeShape } from './shape.js';

export interface ForestRequest {
  blocks: number;
  blockBytes: number;
  /** The levels on disk. An access makes one request in each. */
  tiers: number;
  /** Memory holds about 1 / ((d - 1) d^(tiers - 1)) of the blocks, and an access moves about d + 3 slots a tier. */
  arity: number;
  /** The mean load of a bucket. Larger ones waste fewer slots, and are evicted less often but take longer. */
  meanLoad: number;
}

/** For one, two and three tiers. With more, the paper's trees do as well. */
const ARITIES = [
  [6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48],
  [4, 5, 6, 7, 8, 10, 12, 16],
  [5, 6, 8, 12],
];
const MEAN_LOADS = [128, 256, 384, 512, 768, 1024];
/** An eviction holds up the search that meets it, by about 1.5 ms for this much. */
const LONGEST_PATH_BYTES = 1.5 * 2 ** 20;
/** Z exceeds the mean load by this many standard deviations. Less saves little disk, and overflows into memory. */
const SPARE_DEVIATIONS = 2;
const LEAST_SUBTREES = 8;

/** One forest with each size of buffers, from the fastest to the smallest; none if the blocks are too few for it. */
export function planForest({ blocks, blockBytes, tiers, arity, meanLoad }: ForestRequest): TreeShape[] {
  const subtreeLeaves = arity ** (tiers - 1);
  const subtrees = Math.ceil(blocks / (meanLoad * subtreeLeaves));
  if (subtrees < LEAST_SUBTREES) return [];
  const leaves = subtrees * subtreeLeaves;
  const leafLoad = blocks / leaves;
  const evictionPeriod = Math.max(1, Math.floor((2 * leafLoad) / (arity - 1)));
  const dummySlots = dummySlotsFor(evictionPeriod);
  const slotBytes = slotBytesOf(blockBytes);
  const leastSlots = Math.ceil(leafLoad + SPARE_DEVIATIONS * Math.sqrt(leafLoad)) + dummySlots;
  const bucketBytes = roundUp(leastSlots * slotBytes, MAX_ALIGNMENT_BYTES);
  // What the rounding adds holds blocks too.
  const bucketBlocks = Math.floor(bucketBytes / slotBytes) - dummySlots;
  const buckets = { arity, bucketBlocks, dummySlots, evictionPeriod, slotBytes, bucketBytes };
  const lateAccesses = MOST_BATCH_ACCESSES;
  const restingBlocks = forestStashBound({ ...buckets, subtrees, tiers, leafLoad, lateAccesses });
  const tree = { blocks, blockBytes, depth: tiers, leaves, ...buckets };
  const top = { cachedLevels: 1, subtrees, restingBlocks };
  return BUFFERINGS.map((buffering) => shapeOf(tree, top, buffering)).filter(isAddressable);
}

/** Forests from the fastest to the most frugal with memory, in no order, for a planner to weigh. There may be none. */
export function forestShapes(blocks: number, blockBytes: number): TreeShape[] {
  return ARITIES.flatMap((arities, index) => {
    const tiers = index + 1;
    const requests = arities.flatMap((arity) => MEAN_LOADS.map((meanLoad) => ({ arity, meanLoad })));
    return requests.flatMap(({ arity, meanLoad }) =>
      planForest({ blocks, blockBytes, tiers, arity, meanLoad }).filter(
        ({ bucketBytes }) => meanLoad === MEAN_LOADS[0] || tiers * bucketBytes <= LONGEST_PATH_BYTES,
      ),
    );
  });
}
