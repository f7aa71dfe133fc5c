// What the benchmark takes straight from an imported vault: the graph for the baselines, and the index without its ORAMs.
import { Random } from '../../dist/crypto/random.js';
import { DEFAULT_PARAMETERS } from '../../dist/database/planning/capacity.js';
import { memoryBudgetOf } from '../../dist/database/planning/memory-budget.js';
import { storedLayout } from '../../dist/database/schema/description.js';
import type { Layout } from '../../dist/database/schema/layout.js';
import { memoryStores } from '../../dist/database/serving/load.js';
import { Scanner, withScanner } from '../../dist/database/stored/scanner.js';
import { nodeDisk } from '../../dist/disk/node-disk.js';
import type { Anchor, Effort } from '../../dist/index.js';
import { NO_BLOCK } from '../../dist/oram/block-store.js';
import type { TreeShape } from '../../dist/oram/shape.js';
import { GraphPlan } from '../../dist/search/graph/kind.js';
import { Quantizers } from '../../dist/search/graph/quantizers.js';
import { type GraphShape, traversalReads } from '../../dist/search/graph/shape.js';
import type { Index, Stores } from '../../dist/search/index-kind.js';
import { Bitset } from '../../dist/slots/bitset.js';
import { WriteBrake } from '../../dist/vault/custody.js';
import { DirectoryStore } from '../../dist/vault/directory-store.js';
import { openVault } from '../../dist/vault/open-vault.js';
import { saveArrays } from '../data/array-file.js';
import { fileOf, K, type PreparedSet } from '../data/prepared-set.js';
import { directoryOf, optionsOf } from './database.js';

interface Unpacked {
  shape: GraphShape;
  index: Index;
  stores: Stores;
  live: Bitset;
  /** The row of the data set that each slot holds. */
  rows: Uint32Array;
}

export interface PlainIndex {
  traversalReads(effort: Effort): number;
  /** The rows of the data set that a search finds. */
  search(query: Float32Array, effort: Effort): Promise<Uint32Array>;
}

const WORK_BYTES = 2 ** 30;

async function scanning<Result>(set: PreparedSet, use: (scanner: Scanner) => Promise<Result>): Promise<Result> {
  const { key, anchor } = optionsOf(set);
  const custody = { anchor: anchor as Anchor, acceptRollback: false, notify: () => undefined, brake: new WriteBrake() };
  const place = { store: new DirectoryStore(nodeDisk, directoryOf(set)), random: new Random() };
  const { vault, unlock } = await openVault({ ...place, key, custody, create: false, checkEntry: storedLayout });
  try {
    const [entry] = vault.entries();
    const version = { entry, layout: storedLayout(entry), head: entry.logs[0].head };
    return await withScanner(Scanner.open(vault.site, version, WORK_BYTES), use);
  } finally {
    await unlock();
  }
}

function shapeOf({ index }: Layout): GraphShape {
  if (index instanceof GraphPlan) return index.shape;
  throw new Error('The set has no graph. Give it more than 4,096 vectors.');
}

async function unpack(scanner: Scanner): Promise<Unpacked> {
  const { layout } = scanner;
  const index = layout.index.open();
  const { stores, take } = memoryStores(layout);
  const [live, rows] = [new Bitset(layout.slots), new Uint32Array(layout.slots)];
  index.model.set(scanner.model);
  for await (const { entries, body } of scanner.wholeEntries()) {
    await take(entries);
    for (const row of entries.liveRows()) {
      const slot = entries.slots[row];
      live.add(slot);
      rows[slot] = Number(body(row).id());
      index.put(slot, entries.cell(row, layout.part), 0);
    }
  }
  await index.prepare();
  return { shape: shapeOf(layout), index, stores, live, rows };
}

/** Saves the Vamana graph, numbered by the rows of the data set. */
export function keepGraph(set: PreparedSet): Promise<void> {
  return scanning(set, async (scanner) => {
    const shape = shapeOf(scanner.layout);
    const [rows, slotEdges] = [new Uint32Array(shape.slots), new Uint32Array(set.count * shape.degree)];
    const start = new Quantizers(shape, new Uint8Array(scanner.model)).startSlot;
    const edgesRange = { offset: scanner.layout.part.offset, bytes: 4 * shape.degree };
    for await (const { entries, body } of scanner.wholeEntries()) {
      for (const row of entries.liveRows()) {
        const slot = entries.slots[row];
        rows[slot] = Number(body(row).id());
        slotEdges.set(new Uint32Array(entries.cell(row, edgesRange).slice().buffer), rows[slot] * shape.degree);
      }
    }
    const edges = slotEdges.map((slot) => (slot === NO_BLOCK ? slot : rows[slot]));
    saveArrays(fileOf(set, 'vamana'), [Uint32Array.of(rows[start]), edges]);
  });
}

/** The traversal, refinement and record trees, as the planner shapes them. */
export function plannedTrees(set: PreparedSet): Promise<TreeShape[]> {
  return scanning(set, async ({ layout }) => Object.values(memoryBudgetOf(layout, DEFAULT_PARAMETERS).trees));
}

/** The graph index of an imported set, in plain memory, where a search takes no requests. */
export async function plainIndex(set: PreparedSet): Promise<PlainIndex> {
  const { shape, index, stores, live, rows } = await scanning(set, unpack);
  return {
    traversalReads: (effort) => traversalReads(shape, effort),
    search: async (query, effort) =>
      (await index.rank(stores, query, live, { ...effort, k: K })).slots.map((slot) => rows[slot]),
  };
}
