import { sealedBytes } from '../../crypto/sealed-stream.js';
import { Catalog } from '../../search/filter/catalog.js';
import { DEFAULT_K } from '../../search/index-kind.js';
import { sum } from '../../sum.js';
import { snapshotPlainBytes } from '../../vault/snapshot.js';
import type { Plan } from '../api/types.js';
import { recordKeeperBytes } from '../records/record-layouts.js';
import type { Layout } from '../schema/layout.js';
import { fieldsOf } from '../schema/settings.js';
import type { Parameters } from './capacity.js';
import { memoryBudgetOf, outlineBytesOf, readsPerSearch } from './memory-budget.js';
import { leastWorkBytes } from './next-layout.js';
import { plannedRung, termMemoryBytes } from './term-memory.js';

/** What a layout costs, with an empty log. The trees' bytes include their seal. */
export function costOf(layout: Layout, parameters: Parameters, postingsRung: number = plannedRung(layout)): Plan {
  const { index, capacity, slots, settings } = layout;
  const budget = memoryBudgetOf(layout, parameters);
  const { trees } = budget;
  const textIndexBytes = termMemoryBytes(layout, postingsRung);
  const usedBytes = budget.usedBytes + textIndexBytes;
  const budgetBytes = settings.memory ?? budget.budgetBytes + textIndexBytes;
  const effort = index.effort(DEFAULT_K, settings.effort);
  const reads = readsPerSearch(layout, effort);
  const perSearch = (measure: 'requests' | 'readBytes' | 'writeBytes'): number =>
    Math.round(sum(Object.entries(trees).map(([name, { perAccess }]) => reads[name] * perAccess[measure])));
  const sealedArrayBytes = index.usesTrees
    ? Catalog.bytesFor(slots, fieldsOf(settings)) + index.memory.stateBytes + recordKeeperBytes(layout) + postingsRung
    : 0;
  return {
    mode: index.usesTrees ? 'graph' : 'small',
    capacity,
    effort,
    hints: { ...index.hints },
    memory: {
      budgetBytes,
      usedBytes,
      buildBytes: leastWorkBytes(layout),
      ...(textIndexBytes > 0 && { textIndexBytes }),
    },
    disk: {
      vaultBytes: sealedBytes(snapshotPlainBytes(layout.geometry)),
      treeBytes: sealedArrayBytes + sum(Object.values(trees).map(({ fileBytes, sealBytes }) => fileBytes + sealBytes)),
    },
    query: {
      requests: perSearch('requests'),
      readBytes: perSearch('readBytes'),
      writeBytes: perSearch('writeBytes'),
      rounds: index.usesTrees ? index.reads(effort).rounds + 1 : 0,
    },
  };
}

/** Adds what `autoFilter` takes on a rung. The trees were planned for the first, so the rest is on top of `memory`. */
export function withOutlines(cost: Plan, layout: Layout, rung = 0): Plan {
  const { memory, disk, mode } = cost;
  const autoFilterBytes = outlineBytesOf(layout, rung);
  if (autoFilterBytes === 0) return cost;
  const addedBytes = autoFilterBytes - outlineBytesOf(layout);
  const budgetBytes = layout.settings.memory ?? memory.budgetBytes + addedBytes;
  return {
    ...cost,
    memory: { ...memory, budgetBytes, usedBytes: memory.usedBytes + addedBytes, autoFilterBytes },
    disk: { ...disk, treeBytes: disk.treeBytes + (mode === 'small' ? 0 : autoFilterBytes) },
  };
}

/** What a loaded collection counts for under the database's `memory`. It is worked out after every call. */
export function loadedBytes(
  layout: Layout,
  parameters: Parameters,
  rungs: { postings: number; outlines: number | undefined; tails: number },
): number {
  const addedOutlines = outlineBytesOf(layout, rungs.outlines) - outlineBytesOf(layout);
  const addedTails = Math.max(0, rungs.tails - (layout.pages?.plannedTailBytes ?? 0));
  const plannedBytes = memoryBudgetOf(layout, parameters).usedBytes + termMemoryBytes(layout, rungs.postings);
  return plannedBytes + addedOutlines + addedTails;
}
