// What the benchmark takes straight from an imported vault: the graph for the baselines, and the index without its ORAMs.
import { Random } from '../../dist/crypto/random.js';
import { DEFAULT_PARAMETERS } from '../../dist/database/capacity.js';
import { Scanner } from '../../dist/database/generation.js';
import { type Layout, storedLayout } from '../../dist/database/layout.js';
import { planMemory } from '../../dist/database/tree-plan.js';
import { nodeDisk } from '../../dist/disk/node-disk.js';
import type { Anchor, Effort } from '../../dist/index.js';
import { MemoryStore, NO_BLOCK } from '../../dist/oram/block-store.js';
import type { TreeShape } from '../../dist/oram/shape.js';
import { GraphIndex } from '../../dist/search/graph/graph-index.js';
import { Quantizers } from '../../dist/search/graph/quantizers.js';
import { type IndexShape, traversalReads } from '../../dist/search/graph/shape.js';
import { WriteBrake } from '../../dist/vault/custody.js';
import { openVault } from '../../dist/vault/open-vault.js';
import { saveArrays } from '../data/array-file.js';
import { fileOf, K, type PreparedSet } from '../data/prepared-set.js';
import { directoryOf, optionsOf } from './database.js';

interface Unpacked {
  index: GraphIndex;
  stores: { traversal: MemoryStore; refinement: MemoryStore };
  live: Uint8Array;
  /** The row of the data set that each slot holds. */
  rows: Uint32Array;
}

export interface PlainIndex {
  traversalReads(effort: Effort): number;
  /** The rows of the data set that a search finds. */
  search(query: Float32Array, effort: Effort): Promise<Uint32Array>;
}

async function withScanner<Result>(set: PreparedSet, use: (scanner: Scanner) => Promise<Result>): Promise<Result> {
  const { key, anchor } = optionsOf(set);
  const custody = { anchor: anchor as Anchor, acceptRollback: false, notify: () => undefined, brake: new WriteBrake() };
  const place = { disk: nodeDisk, directory: directoryOf(set), random: new Random() };
  const { vault, unlock } = await openVault({ ...place, key, custody, create: false, checkEntry: storedLayout });
  try {
    const [entry] = vault.entries();
    return await Scanner.with(vault.site, { entry, layout: storedLayout(entry), head: entry.logs[0].head }, use);
  } finally {
    await unlock();
  }
}

function shapeOf({ index }: Layout): IndexShape {
  if (!index) throw new Error('The set is too small to have a graph. Give it more than 4,096 vectors.');
  return index;
}

async function unpack(scanner: Scanner): Promise<Unpacked> {
  const { layout } = scanner;
  const index = new GraphIndex(shapeOf(layout));
  const ranges = [layout.traversal, layout.vector];
  const stores = ranges.map(({ bytes }) => new MemoryStore(layout.slots, bytes));
  const [live, rows] = [new Uint8Array(layout.slots), new Uint32Array(layout.slots)];
  for await (const entries of scanner.scan(({ quantizers }) => index.quantizers.set(quantizers))) {
    for (const slot of entries.liveSlots()) {
      const start = entries.startOf(slot);
      live[slot] = 1;
      rows[slot] = Number(entries.body(slot).id());
      index.setHint(slot, entries.bytes, start + layout.hint.offset);
      for (const [which, { offset, bytes }] of ranges.entries()) {
        entries.bytes.copy(stores[which].bytes, slot * bytes, start + offset, start + offset + bytes);
      }
    }
  }
  index.prepare();
  return { index, stores: { traversal: stores[0], refinement: stores[1] }, live, rows };
}

/** Saves the Vamana graph, numbered by the rows of the data set. */
export function keepGraph(set: PreparedSet): Promise<void> {
  return withScanner(set, async (scanner) => {
    const shape = shapeOf(scanner.layout);
    const [rows, slotEdges] = [new Uint32Array(shape.slots), new Uint32Array(set.count * shape.degree)];
    let start = 0;
    const onPreamble = ({ quantizers }: { quantizers: Uint8Array }): void => {
      start = new Quantizers(shape, new Uint8Array(quantizers)).startSlot;
    };
    for await (const entries of scanner.scan(onPreamble)) {
      for (const slot of entries.liveSlots()) {
        rows[slot] = Number(entries.body(slot).id());
        slotEdges.set(entries.edges(slot), rows[slot] * shape.degree);
      }
    }
    const edges = slotEdges.map((slot) => (slot === NO_BLOCK ? slot : rows[slot]));
    saveArrays(fileOf(set, 'vamana'), [Uint32Array.of(rows[start]), edges]);
  });
}

/** The traversal, refinement and record trees, as the planner shapes them. */
export function plannedTrees(set: PreparedSet): Promise<TreeShape[]> {
  return withScanner(set, async ({ layout }) => planMemory(layout, DEFAULT_PARAMETERS).trees);
}

/** The graph index of an imported set, in plain memory, where a search takes no requests. */
export async function plainIndex(set: PreparedSet): Promise<PlainIndex> {
  const { index, stores, live, rows } = await withScanner(set, unpack);
  return {
    traversalReads: (effort) => traversalReads(index.shape, effort),
    search: async (query, effort) =>
      (await index.search(stores, query, { ...effort, k: K }, live)).slots.map((slot) => rows[slot]),
  };
}
