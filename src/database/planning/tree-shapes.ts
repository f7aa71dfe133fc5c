// Chooses the shape of each tree: its arity, how many of its levels stay in memory, and its buffers. More memory makes an
// access cheaper, so the trees' choices are combined into the one that makes a search cheapest within a budget.
import { forestShapes } from '../../oram/forest.js';
import { planTree, type TreeShape, tightestShapes } from '../../oram/shape.js';
import type { Parameters } from './capacity.js';

// What each costs, as the bytes that could be moved through the disk and the cipher in the same time.
const BATCH_AS_BYTES = 65_536;
const REQUEST_AS_BYTES = 24_000;
const SLOT_AS_BYTES = 256;
/** With fewer path buffers, evictions overlap less with reads. */
const STALLS: Record<number, number> = { 1: 1.3, 2: 1.1 };
const MOST_CACHED_LEVELS = 8;
/** With the paper's d = 8 alone, each cached level would take eight times the memory. These fill the gaps. */
const ARITIES = [5, 6, 7, 8, 10, 12, 16];
/** Low arities store more slots, so one is a choice only if it takes at most this much of the disk of d = 8. */
const MOST_DISK_RATIO = 1.05;

export interface TreeNeed {
  blocks: number;
  blockBytes: number;
  /** By one search. */
  accesses: number;
}

interface Choice {
  trees: TreeShape[];
  memoryBytes: number;
  cost: number;
}

/** The paper's tree: nothing cached, and roomy buffers. */
export function plainestTree({ blocks, blockBytes }: TreeNeed, parameters: Parameters): TreeShape {
  return planTree({
    blocks,
    blockBytes,
    cachedLevels: parameters.cachedLevels ?? 0,
    bucketBlocks: parameters.bucketBlocks,
  });
}

function shapesFor(need: TreeNeed, parameters: Parameters): TreeShape[] {
  const { blocks, blockBytes } = need;
  const { bucketBlocks, cachedLevels: forced } = parameters;
  const shapes: TreeShape[] = [];
  for (let cachedLevels = forced ?? 0; cachedLevels <= (forced ?? MOST_CACHED_LEVELS); cachedLevels++) {
    const roomy = planTree({ blocks, blockBytes, cachedLevels, bucketBlocks });
    if (shapes.length > 0 && roomy.cachedLevels < cachedLevels) break;
    shapes.push(roomy, planTree({ blocks, blockBytes, cachedLevels, bucketBlocks, maxMemoryBytes: 0 }));
  }
  if (forced !== undefined || bucketBlocks !== undefined) return shapes;
  const mostFileBytes = MOST_DISK_RATIO * shapes[0].fileBytes;
  const others = [
    ...ARITIES.flatMap((arity) => tightestShapes(blocks, blockBytes, arity)),
    ...forestShapes(blocks, blockBytes),
  ];
  return [...shapes, ...others.filter(({ fileBytes }) => fileBytes <= mostFileBytes)];
}

function accessCost({ perAccess, pathBuffers, slotBytes, batchAccesses }: TreeShape): number {
  const { requests, readBytes, writeBytes } = perAccess;
  const slots = requests + (2 * writeBytes) / slotBytes;
  const fixedBytes = BATCH_AS_BYTES / batchAccesses + requests * REQUEST_AS_BYTES + slots * SLOT_AS_BYTES;
  return (STALLS[pathBuffers] ?? 1) * (fixedBytes + readBytes + writeBytes);
}

/** Those that no other beats in both memory and cost, from the least memory to the least cost. */
function worthHaving(choices: Choice[]): Choice[] {
  const kept: Choice[] = [];
  for (const choice of choices.toSorted((one, other) => one.memoryBytes - other.memoryBytes || one.cost - other.cost)) {
    if (choice.cost < (kept.at(-1)?.cost ?? Number.POSITIVE_INFINITY)) kept.push(choice);
  }
  return kept;
}

function joined(one: Choice, other: Choice): Choice {
  return {
    trees: [...one.trees, ...other.trees],
    memoryBytes: one.memoryBytes + other.memoryBytes,
    cost: one.cost + other.cost,
  };
}

/** The trees that make a search cheapest within `memoryBytes`, or else those that need the least. */
export function chooseTrees(needs: TreeNeed[], memoryBytes: number, parameters: Parameters): TreeShape[] {
  const choicesFor = (need: TreeNeed): Choice[] =>
    shapesFor(need, parameters).map((shape) => ({
      trees: [shape],
      memoryBytes: shape.memoryBytes,
      cost: need.accesses * accessCost(shape),
    }));
  const choices = needs
    .map((need) => worthHaving(choicesFor(need)))
    .reduce((earlier, next) => worthHaving(earlier.flatMap((one) => next.map((other) => joined(one, other)))));
  return (choices.findLast((choice) => choice.memoryBytes <= memoryBytes) ?? choices[0]).trees;
}
