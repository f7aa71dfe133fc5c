// What the benchmark takes straight from an imported vault: the baselines' graph, the index without its ORAMs, and sizes.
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
import { DirectoryStorage } from '../../dist/vault/directory-storage.js';
import { openVault } from '../../dist/vault/open-vault.js';
import { saveArrays } from '../data/array-file.js';
import { fileOf, K, type PreparedSet } from '../data/prepared-set.js';
import { directoryOf, homeOf, optionsOf } from './database.js';

interface Unpacked {
  shape: GraphShape;
  index: Index;
  stores: Stores;
  live: Bitset;
  rows: Uint32Array;
}

export interface PlainIndex {
  traversalReads(effort: Effort): number;
  /** The rows of the data set that a search finds. */
  search(query: Float32Array, effort: Effort): Promise<Uint32Array>;
}

const WORK_BYTES = 2 ** 30;

async function scanning<Result>(home: string, use: (scanner: Scanner) => Promise<Result>): Promise<Result> {
  const { key, anchor } = optionsOf(home);
  const custody = { anchor: anchor as Anchor, acceptRollback: false, notify: () => undefined, brake: new WriteBrake() };
  const place = { storage: new DirectoryStorage(nodeDisk, directoryOf(home)), random: new Random() };
  const { vault, unlock } = await openVault({ ...place, key, custody, create: false, checkEntry: storedLayout });
  try {
    const [entry] = vault.entries();
    const version = { entry, layout: storedLayout(entry), head: entry.logs[0].head };
    return await withScanner(Scanner.open(vault.site, version, { workBytes: WORK_BYTES }), use);
  } finally {
    await unlock();
  }
}

function shapeOf({ index }: Layout): GraphShape {
  if (index instanceof GraphPlan) return index.shape;
  throw new Error('The set has no graph. Give it more than 4,096 vectors.');
}

/** The row of the data set that each slot holds. */
async function rowsOf(scanner: Scanner): Promise<Uint32Array> {
  const rows = new Uint32Array(scanner.layout.slots);
  await scanner.forEachBody((slot, body) => {
    rows[slot] = Number(body.id());
  });
  return rows;
}

async function unpack(scanner: Scanner): Promise<Unpacked> {
  const { layout } = scanner;
  const index = layout.index.open();
  const { stores, take } = memoryStores(layout);
  const [live, rows] = [new Bitset(layout.slots), await rowsOf(scanner)];
  index.model.set(scanner.model);
  for await (const entries of scanner.entries()) {
    await take(entries);
    for (const row of entries.liveRows()) {
      const slot = entries.slots[row];
      live.add(slot);
      index.put(slot, entries.cell(row, layout.part), 0);
    }
  }
  await index.prepare();
  return { shape: shapeOf(layout), index, stores, live, rows };
}

/** Saves the Vamana graph, numbered by the rows of the data set. */
export function keepGraph(set: PreparedSet): Promise<void> {
  return scanning(homeOf(set), async (scanner) => {
    const shape = shapeOf(scanner.layout);
    const [rows, slotEdges] = [await rowsOf(scanner), new Uint32Array(set.count * shape.degree)];
    const start = new Quantizers(shape, new Uint8Array(scanner.model)).startSlot;
    const edgesRange = { offset: scanner.layout.part.offset, bytes: 4 * shape.degree };
    for await (const entries of scanner.entries()) {
      for (const row of entries.liveRows()) {
        const slot = entries.slots[row];
        slotEdges.set(new Uint32Array(entries.cell(row, edgesRange).slice().buffer), rows[slot] * shape.degree);
      }
    }
    const edges = slotEdges.map((slot) => (slot === NO_BLOCK ? slot : rows[slot]));
    saveArrays(fileOf(set, 'vamana'), [Uint32Array.of(rows[start]), edges]);
  });
}

/** By the name of their store, as the planner shapes them. */
export function plannedTrees(home: string): Promise<Record<string, TreeShape>> {
  return scanning(home, async ({ layout }) => memoryBudgetOf(layout, DEFAULT_PARAMETERS).trees);
}

/** A stored vector and the page, or the padded record, beside it. */
export function vectorAndPageBytes(home: string): Promise<number> {
  return scanning(home, async ({ layout }) => layout.vector.bytes + (layout.pages ?? layout.record).bytes);
}

/** The graph index of an imported set, in plain memory, where a search takes no requests. */
export async function plainIndex(set: PreparedSet): Promise<PlainIndex> {
  const { shape, index, stores, live, rows } = await scanning(homeOf(set), unpack);
  return {
    traversalReads: (effort) => traversalReads(shape, effort),
    search: async (query, effort) =>
      (await index.rank(stores, query, live, { ...effort, k: K })).slots.map((slot) => rows[slot]),
  };
}
