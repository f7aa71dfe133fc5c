import type { TreeShape } from '../../oram/shape.js';
import { Catalog } from '../../search/filter/catalog.js';
import { DEFAULT_K, type Effort } from '../../search/index-kind.js';
import { sum } from '../../sum.js';
import { recordStoreBytes } from '../records/record-layouts.js';
import { type Layout, RECORD_STORE } from '../schema/layout.js';
import { fieldsOf } from '../schema/settings.js';
import type { Parameters } from './capacity.js';
import { plannedRung, termMemoryBytes } from './term-memory.js';
import { chooseTrees, plainestTree } from './tree-shapes.js';

/** How a collection spends its `memory`. The text index and sparse vectors are in neither figure: `costOf` adds them. */
export interface MemoryBudget {
  budgetBytes: number;
  /** More than the budget if nothing fits: then it is the least that would work. */
  usedBytes: number;
  /** By the name of their store. Empty for a small collection. */
  trees: Record<string, TreeShape>;
}

/** The reads of each store by one search for the default `k`: its ranking, and then its fetch. */
export function readsPerSearch({ index }: Layout, effort: Effort): Record<string, number> {
  return { ...index.reads(effort).byStore, [RECORD_STORE]: DEFAULT_K };
}

function memoryOf(trees: TreeShape[]): number {
  return sum(trees.map(({ memoryBytes }) => memoryBytes));
}

/** The index's share for each record, plus the filter columns and what does not grow; and always enough to work. */
function defaultBudget(layout: Layout, residentBytes: number, plainest: TreeShape[]): number {
  const { slots, settings, capacity, index } = layout;
  const fieldBytes =
    Catalog.bytesFor(slots, fieldsOf(settings)) - Catalog.bytesFor(slots, { ...settings, filterFields: {} });
  const bufferBytes = sum(
    plainest.map((tree) => tree.memoryBytes - tree.sealBytes + tree.sealBlocks * tree.blockBytes),
  );
  const share =
    capacity * index.memory.defaultRecordBytes + fieldBytes + recordStoreBytes(layout) + index.modelBytes + bufferBytes;
  return Math.ceil(Math.max(share, 1.1 * (residentBytes + memoryOf(plainest))));
}

/** Spends what the index and the catalog leave of the budget on the trees that save a search the most I/O. */
function spendMemory(layout: Layout, parameters: Parameters): MemoryBudget {
  const { slots, settings, index, stores } = layout;
  const residentBytes =
    Catalog.bytesFor(slots, fieldsOf(settings)) + index.memory.servingBytes + recordStoreBytes(layout);
  if (!index.usesTrees) {
    const usedBytes = residentBytes + sum(stores.map(({ blocks, source }) => blocks * source.bytes));
    return { budgetBytes: settings.memory ?? usedBytes, usedBytes, trees: {} };
  }
  // The stored effort is left out, so that tuning does not reshape the trees and waste their seal.
  const reads = readsPerSearch(layout, index.effort(DEFAULT_K));
  const needs = stores.map(({ name, blocks, source }) => ({ blocks, blockBytes: source.bytes, accesses: reads[name] }));
  const plainest = needs.map((need) => plainestTree(need, parameters));
  const budgetBytes = settings.memory ?? defaultBudget(layout, residentBytes, plainest);
  const termBytes = settings.memory === undefined ? 0 : termMemoryBytes(layout, plannedRung(layout));
  const shapes = chooseTrees(needs, budgetBytes - residentBytes - termBytes, parameters);
  const trees = Object.fromEntries(stores.map(({ name }, position) => [name, shapes[position]]));
  return { budgetBytes, usedBytes: residentBytes + memoryOf(shapes), trees };
}

/** Planning takes milliseconds, and `info` may be called for every request. */
const budgets = new WeakMap<Layout, { parameters: Parameters; budget: MemoryBudget }>();

export function memoryBudgetOf(layout: Layout, parameters: Parameters): MemoryBudget {
  const known = budgets.get(layout);
  if (known?.parameters === parameters) return known.budget;
  const budget = spendMemory(layout, parameters);
  budgets.set(layout, { parameters, budget });
  return budget;
}
