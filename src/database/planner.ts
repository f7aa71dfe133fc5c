import { sealedBytes } from '../crypto/sealed-stream.js';
import { Catalog } from '../search/filter/catalog.js';
import { indexStateBytes } from '../search/graph/shape.js';
import { sum } from '../sum.js';
import { snapshotPlainBytes } from '../vault/snapshot.js';
import { invalid, optionsOf, wholeNumber } from './arguments.js';
import { DEFAULT_PARAMETERS, type Parameters } from './capacity.js';
import { chooseLayout, leastWorkBytes } from './design.js';
import { DEFAULT_K, effortFor } from './effort.js';
import { geometryOf, type Layout } from './layout.js';
import { limits } from './limits.js';
import { checkSettings, SETTING_KEYS } from './settings.js';
import { accessesPerSearch, planMemory } from './tree-plan.js';
import type { Plan, PlanRequest } from './types.js';

/** What a layout costs, with an empty log. The trees' bytes include their seal. */
export function costOf(layout: Layout, parameters: Parameters): Plan {
  const { index, capacity, slots, settings } = layout;
  const { budgetBytes, usedBytes, trees } = planMemory(layout, parameters);
  const effort = index ? effortFor(index, DEFAULT_K, settings.effort) : { candidates: 0, rerank: 0, beam: 0 };
  const accesses = index ? accessesPerSearch(index, effort) : [];
  const perSearch = (measure: 'requests' | 'readBytes' | 'writeBytes'): number =>
    Math.round(sum(trees.map(({ perAccess }, tree) => accesses[tree] * perAccess[measure])));
  const sealedArrayBytes = index ? Catalog.bytesFor(slots, settings) + indexStateBytes(index) : 0;
  return {
    mode: index ? 'graph' : 'small',
    capacity,
    effort,
    hints: { hintBytes: index?.hintBytes ?? 0, pruningHintBytes: index?.pruningHintBytes ?? 0 },
    memory: { budgetBytes, usedBytes, buildBytes: leastWorkBytes(layout) },
    disk: {
      vaultBytes: sealedBytes(snapshotPlainBytes(geometryOf(layout))),
      treeBytes: sealedArrayBytes + sum(trees.map(({ fileBytes, sealBytes }) => fileBytes + sealBytes)),
    },
    query: {
      requests: perSearch('requests'),
      readBytes: perSearch('readBytes'),
      writeBytes: perSearch('writeBytes'),
      rounds: index ? Math.ceil(accesses[0] / effort.beam) + 2 : 0,
    },
  };
}

/** What a collection of `count` records would cost, by the planner that `import` uses. It touches no disk. */
export function plan(request: PlanRequest): Plan {
  const { count: givenCount, ...given } = optionsOf(request, ['count', ...SETTING_KEYS], 'the plan');
  const count = wholeNumber(givenCount, 'count', limits.capacity, 0);
  const settings = checkSettings(given);
  if (count > (settings.capacity ?? count)) {
    throw invalid(`count is ${count}, but capacity is fixed at ${settings.capacity}. Raise capacity, or leave it out.`);
  }
  return costOf(chooseLayout({ settings, liveCount: count, inserted: count }, DEFAULT_PARAMETERS), DEFAULT_PARAMETERS);
}
