// The paper's configuration, Onyx-ANNS on Onyx-ORAM, given as much memory as Onyx. It may spend that on traversal
// hints, on cached levels of its two trees, or on both. Its stashes and buffers come free, and it fetches no records.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { plan } from '../../dist/index.js';
import { planTree, type TreeShape } from '../../dist/oram/shape.js';
import { fileOf, type PreparedSet } from '../data/prepared-set.js';
import { kept } from '../jobs/kept.js';
import { accessCost, type Reads, TARGET_RECALL } from '../measure/least-effort.js';
import { clientBytesOf } from '../orams/load-oram.js';
import { homeOf } from '../ours/database.js';
import { importSet } from '../ours/import.js';
import { keepGraph } from '../ours/vault.js';
import { leastBy } from '../results.js';
import { findVamanaEfforts, type SearchSettings } from '../searches/find-efforts.js';
import { buildCodes, EDGE_BYTES, pruningSizes } from '../searches/indexes.js';
import { loadSystem, type Variant } from '../searches/time-system.js';
import { onyxSettings } from './onyx.js';
import type { Choice, Found, Place, SearchEffort, System } from './system.js';

/** Longer hints than the last of these take more time to score than they save. */
const HINT_SIZES = [32, 64, 128, 256];
const ARITIES = [4, 5, 6, 7, 8, 10, 12];
const LEAST_PRUNING_BYTES = 64;
/** How many of the cheapest ways to spend the memory go on to be timed. */
const FINALISTS = 3;

interface Tree {
  shape: TreeShape;
  memoryBytes: number;
}

/** One way to spend the memory, with the cost of a search's requests. */
interface Spending {
  cost: number;
  choices: Choice[];
}

/** The trees of each arity, with each number of cached levels. */
function treesFor(blocks: number, blockBytes: number): Tree[] {
  return ARITIES.flatMap((arity) => {
    const uncached = planTree({ blocks, blockBytes, arity, cachedLevels: 0 });
    return Array.from({ length: uncached.depth + 1 }, (_, cachedLevels) => {
      const shape = planTree({ blocks, blockBytes, arity, cachedLevels });
      return { shape, memoryBytes: clientBytesOf(shape) + (shape.sealBlocks - uncached.sealBlocks) * blockBytes };
    });
  });
}

/** The traversal and refinement trees that make these reads cheapest within some memory. */
export function cheapestTrees(
  { count, dimensions }: Pick<PreparedSet, 'count' | 'dimensions'>,
  { pruningBytes, candidates, rerank }: Reads & { pruningBytes: number },
  memoryBytes: number,
): { shapes: TreeShape[]; cost: number } | undefined {
  const refinements = treesFor(count, 4 * dimensions);
  const pairs = treesFor(count, EDGE_BYTES + pruningBytes).flatMap((traversal) =>
    refinements
      .filter((refinement) => traversal.memoryBytes + refinement.memoryBytes <= memoryBytes)
      .map(({ shape }) => ({
        shapes: [traversal.shape, shape],
        cost: candidates * accessCost(traversal.shape.perAccess) + rerank * accessCost(shape.perAccess),
      })),
  );
  return leastBy(pairs, ({ cost }) => cost);
}

/** The usual sizes that fit, and the size that leaves nothing for cached levels. */
function hintSizes({ count, dimensions }: PreparedSet, memoryBytes: number): number[] {
  const [traversal, refinement] = [EDGE_BYTES, 4 * dimensions].map((blockBytes) =>
    clientBytesOf(planTree({ blocks: count, blockBytes, cachedLevels: 0 })),
  );
  const most = Math.min(dimensions, Math.floor((memoryBytes - traversal - refinement) / count));
  return [...new Set(HINT_SIZES.map((bytes) => Math.min(bytes, most)))];
}

function searchesWith({ set, directory }: Place, hintBytes: number): Promise<SearchSettings[]> {
  return kept(join(directory, `searches-${hintBytes}.json`), () => {
    const sizes = pruningSizes(set).filter((bytes) => bytes >= LEAST_PRUNING_BYTES);
    for (const parts of [hintBytes, ...sizes]) buildCodes({ set, parts });
    return findVamanaEfforts({ set, hintBytes, pruningSizes: sizes, withCurve: false });
  });
}

/** One search at each of its beams, on the trees that suit the cheapest. The result is empty if no trees fit. */
function spend(set: PreparedSet, { choice, settings }: SearchSettings, memoryBytes: number): Spending[] {
  if (choice.kind !== 'decoupled' || settings.length === 0) return [];
  const reads = { ...(settings[0].effort as Reads), pruningBytes: choice.pruningBytes };
  const trees = cheapestTrees(set, reads, memoryBytes - choice.hintBytes * set.count);
  if (!trees) return [];
  const variant: Variant = { choice, oram: { kind: 'onyx' }, shapes: trees.shapes };
  return [
    { cost: trees.cost, choices: settings.map(({ effort, recall }) => ({ effort: { ...effort }, recall, variant })) },
  ];
}

function cheapest(spendings: Spending[], most: number): Spending[] {
  return spendings.toSorted((one, other) => one.cost - other.cost).slice(0, most);
}

async function choices(place: Place, recall: number): Promise<Choice[]> {
  if (recall !== TARGET_RECALL) throw new Error(`The paper's configuration is tuned for a recall of ${TARGET_RECALL}.`);
  const { set } = place;
  const { budgetBytes } = plan({ ...onyxSettings({ ...set, text: undefined }, 'float16'), count: set.count }).memory;
  const bestOfEachSize: Spending[] = [];
  for (const hintBytes of hintSizes(set, budgetBytes)) {
    const searches = await searchesWith(place, hintBytes);
    bestOfEachSize.push(
      ...cheapest(
        searches.flatMap((search) => spend(set, search, budgetBytes)),
        1,
      ),
    );
  }
  return cheapest(bestOfEachSize, FINALISTS).flatMap((spending) => spending.choices);
}

export const paper: System = {
  storesText: false,
  async build({ set }) {
    if (existsSync(fileOf(set, 'vamana'))) return undefined;
    await importSet({ set, keepGraph: false });
    await keepGraph(set);
    rmSync(homeOf(set), { recursive: true });
    return undefined;
  },
  async open({ set }, variant) {
    const { settings, search, settle, close } = await loadSystem(set, variant as Variant);
    const found = async (query: Float32Array, effort: SearchEffort): Promise<Found[]> =>
      Array.from(await search(query, effort), (row) => ({ row, text: undefined }));
    return { settings, search: found, settle, close };
  },
  tuning: { choices },
};
