import type { TreeShape } from '../oram/shape.js';
import { Catalog } from '../search/filter/catalog.js';
import {
  defaultEffort,
  type Effort,
  type IndexShape,
  indexMemoryBytes,
  quantizerBytes,
  traversalReads,
} from '../search/graph/shape.js';
import { sum } from '../sum.js';
import type { ByteRange } from '../vault/columns.js';
import type { Parameters } from './capacity.js';
import { DEFAULT_K } from './effort.js';
import type { Layout } from './layout.js';
import { chooseTrees, plainestTree } from './tree-choice.js';

/** The three trees, in the order in which every list of them is kept. */
export const TREE_NAMES = ['traversal', 'refinement', 'record'] as const;

export interface MemoryPlan {
  budgetBytes: number;
  /** More than the budget if nothing fits: then it is the least that would work. */
  usedBytes: number;
  /** Empty for a small collection. */
  trees: TreeShape[];
}

export function treeBlocks(layout: Layout): ByteRange[] {
  return [layout.traversal, layout.vector, layout.record];
}

/** Accesses to each tree by one search for the default `k`. */
export function accessesPerSearch(index: IndexShape, effort: Effort): number[] {
  return [traversalReads(index, effort), effort.rerank, DEFAULT_K];
}

function memoryOf(trees: TreeShape[]): number {
  return sum(trees.map(({ memoryBytes }) => memoryBytes));
}

/**
 * Nearly a fifth of the plain vectors at 128 dimensions and a tenth at 768, plus the filter columns and what does not
 * grow with the records; and always enough to work.
 */
function defaultBudget(layout: Layout, index: IndexShape, residentBytes: number, plainest: TreeShape[]): number {
  const { slots, settings } = layout;
  const fieldBytes = Catalog.bytesFor(slots, settings) - Catalog.bytesFor(slots, { ...settings, filterFields: {} });
  const bufferBytes = sum(
    plainest.map((tree) => tree.memoryBytes - tree.sealBytes + tree.sealBlocks * tree.blockBytes),
  );
  const share = layout.capacity * (48 + 0.337 * settings.dimensions) + fieldBytes + quantizerBytes(index) + bufferBytes;
  return Math.ceil(Math.max(share, 1.1 * (residentBytes + memoryOf(plainest))));
}

/** Planning takes milliseconds, and `info` may be called for every request. A layout never changes once made. */
const plans = new WeakMap<Layout, { parameters: Parameters; plan: MemoryPlan }>();

export function planMemory(layout: Layout, parameters: Parameters): MemoryPlan {
  const known = plans.get(layout);
  if (known?.parameters === parameters) return known.plan;
  const plan = spendMemory(layout, parameters);
  plans.set(layout, { parameters, plan });
  return plan;
}

/** Spends what the hints and the catalog leave of the budget on the trees that save a search the most I/O. */
function spendMemory(layout: Layout, parameters: Parameters): MemoryPlan {
  const { slots, settings, index } = layout;
  const catalogBytes = Catalog.bytesFor(slots, settings);
  if (!index) {
    const usedBytes = catalogBytes + slots * (layout.vector.bytes + layout.record.bytes);
    return { budgetBytes: settings.memory ?? usedBytes, usedBytes, trees: [] };
  }
  const residentBytes = catalogBytes + indexMemoryBytes(index);
  // The stored effort is left out, so that tuning does not reshape the trees and waste their seal.
  const accesses = accessesPerSearch(index, defaultEffort(index, DEFAULT_K));
  const needs = treeBlocks(layout).map(({ bytes }, tree) => ({
    blocks: slots,
    blockBytes: bytes,
    accesses: accesses[tree],
  }));
  const plainest = needs.map((need) => plainestTree(need, parameters));
  const budgetBytes = settings.memory ?? defaultBudget(layout, index, residentBytes, plainest);
  const trees = chooseTrees(needs, budgetBytes - residentBytes, parameters);
  return { budgetBytes, usedBytes: residentBytes + memoryOf(trees), trees };
}
