import type { TreeShape } from '../../oram/shape.js';
import { Catalog } from '../../search/filter/catalog.js';
import { Outlines } from '../../search/filter/outlines/outlines.js';
import { DEFAULT_K, type Effort } from '../../search/index-kind.js';
import { sum } from '../../sum.js';
import { recordKeeperBytes } from '../records/record-layouts.js';
import { type Layout, RECORD_STORE } from '../schema/layout.js';
import { fieldsOf } from '../schema/settings.js';
import type { Parameters } from './capacity.js';
import { plannedRung, termMemoryBytes } from './term-memory.js';
import { chooseTrees, plainestTree } from './tree-shapes.js';

/** By default the trees get no more than this beyond what they need, so that the largest collections fit small machines. */
const MOST_CACHE_BYTES = 256 * 2 ** 20;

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

const NO_FIELDS = { filterFields: {}, maxTags: 0 };

/** The outlines of `autoFilter`, on one of their rungs. */
export function outlineBytesOf({ slots, settings }: Layout, rung = 0): number {
  return settings.autoFilter ? Outlines.bytesFor(slots, rung) : 0;
}

/** What filters take of memory, on their first rungs. The trees' shapes never follow what is stored. */
export function fieldBytesOf(layout: Layout): number {
  const { slots, settings } = layout;
  return Catalog.bytesFor(slots, fieldsOf(settings)) - Catalog.bytesFor(slots, NO_FIELDS) + outlineBytesOf(layout);
}

/** An access moves a multiple of its block, which more memory lowers. That matters most where blocks are large. */
function largeBlockBonus({ stores }: Layout): number {
  const largeBytes = sum(stores.map(({ blocks, source }) => blocks * Math.max(0, source.bytes - 512)));
  return Math.min(32e6, 0.02 * largeBytes);
}

/** The index's share for each record, plus the filter columns and what does not grow; and always enough to work. */
function defaultBudget(layout: Layout, fieldBytes: number, residentBytes: number, plainest: TreeShape[]): number {
  const { capacity, index } = layout;
  const bufferBytes = sum(
    plainest.map((tree) => tree.memoryBytes - tree.sealBytes + tree.sealBlocks * tree.blockBytes),
  );
  const share =
    capacity * index.memory.defaultRecordBytes +
    fieldBytes +
    recordKeeperBytes(layout) +
    index.modelBytes +
    bufferBytes;
  const leastBytes = residentBytes + memoryOf(plainest);
  const wanted = Math.min(share + largeBlockBonus(layout), leastBytes + MOST_CACHE_BYTES);
  return Math.ceil(Math.max(wanted, leastBytes + Math.min(0.1 * leastBytes, MOST_CACHE_BYTES)));
}

/** Spends what the index and the catalog leave of the budget on the trees that save a search the most I/O. */
function spendMemory(layout: Layout, fieldBytes: number, parameters: Parameters): MemoryBudget {
  const { slots, settings, index, stores } = layout;
  const residentBytes =
    Catalog.bytesFor(slots, NO_FIELDS) + fieldBytes + index.memory.servingBytes + recordKeeperBytes(layout);
  if (!index.usesTrees) {
    const usedBytes = residentBytes + sum(stores.map(({ blocks, source }) => blocks * source.bytes));
    return { budgetBytes: settings.memory ?? usedBytes, usedBytes, trees: {} };
  }
  // The stored effort is left out, so that tuning does not reshape the trees and waste their seal.
  const reads = readsPerSearch(layout, index.effort(DEFAULT_K));
  const needs = stores.map(({ name, blocks, source }) => ({ blocks, blockBytes: source.bytes, accesses: reads[name] }));
  const plainest = needs.map((need) => plainestTree(need, parameters));
  const budgetBytes = settings.memory ?? defaultBudget(layout, fieldBytes, residentBytes, plainest);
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
  const { plannedFieldBytes = fieldBytesOf(layout), settings } = layout;
  const budget = spendMemory(layout, plannedFieldBytes, parameters);
  const addedBytes = fieldBytesOf(layout) - plannedFieldBytes;
  budget.usedBytes += addedBytes;
  budget.budgetBytes = settings.memory ?? budget.budgetBytes + addedBytes;
  budgets.set(layout, { parameters, budget });
  return budget;
}
