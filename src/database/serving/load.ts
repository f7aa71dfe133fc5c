// A load streams the vault into memory and into fresh trees, under fresh keys and positions. This one mechanism serves
// first use, recovery after a crash, a damaged or missing cache, and every rewrite.

import { Breather } from '../../breather.js';
import type { Random } from '../../crypto/random.js';
import { MemoryStore } from '../../oram/block-store.js';
import { TreeLoader, unspilledLoadBytes } from '../../oram/load.js';
import type { Oram } from '../../oram/onyx-oram.js';
import type { TreeShape } from '../../oram/shape.js';
import { inBackground } from '../../promises.js';
import type { Stores } from '../../search/index-kind.js';
import { sum } from '../../sum.js';
import type { RowGroup } from '../../vault/log/changes.js';
import type { Report } from '../api/progress.js';
import { allowForCataloguing } from '../schema/allowances.js';
import { columnOf } from '../schema/entries.js';
import type { Layout } from '../schema/layout.js';
import type { Scanner } from '../stored/scanner.js';
import type { CacheDirectory } from './cache-directory.js';
import type { Resident } from './resident.js';
import { closeTrees, Serving } from './serving.js';

/** Beyond this, more memory for a shuffle that spills saves little time. */
const MOST_SHUFFLE_BYTES = 256 * 2 ** 20;

/** Rows of this size take a few milliseconds to catalogue when their records are shortest. */
const STEP_BYTES = 64 * 1024;

/** The share of `workMemory` that may hold blocks on their way into trees. */
export const SHUFFLE_MEMORY_SHARE = 1 / 2;

export interface TreeWork {
  cache: CacheDirectory;
  random: Random;
  shapes: Record<string, TreeShape>;
  /** What each tree's load may use. */
  shares: Record<string, number>;
}

/** Shares memory among the trees: enough that none spills if `spareBytes` has that much, and else little. */
export function shareMemory(
  shapes: Record<string, TreeShape>,
  workBytes: number,
  spareBytes: number,
): TreeWork['shares'] {
  const each = (bytesOf: (shape: TreeShape) => number): TreeWork['shares'] =>
    Object.fromEntries(Object.entries(shapes).map(([name, shape]) => [name, bytesOf(shape)]));
  const unspilled = each(unspilledLoadBytes);
  if (sum(Object.values(unspilled)) <= spareBytes) return unspilled;
  const sizeOf = ({ blocks, slotBytes }: TreeShape): number => blocks * slotBytes;
  const totalBytes = sum(Object.values(shapes).map(sizeOf));
  const shuffleBytes = Math.min(SHUFFLE_MEMORY_SHARE * workBytes, MOST_SHUFFLE_BYTES);
  return each((shape) => Math.floor((shuffleBytes * sizeOf(shape)) / totalBytes));
}

async function takeInSteps(resident: Resident, group: RowGroup, breather: Breather): Promise<void> {
  const { slots, rows, width } = group;
  const step = Math.ceil(STEP_BYTES / width);
  for (let first = 0; first < slots.length; first += step) {
    const end = first + step;
    resident.take({ ...group, slots: slots.subarray(first, end), rows: rows.subarray(first * width, end * width) });
    await breather.breathe();
  }
}

async function fillResident(
  scanner: Scanner,
  resident: Resident,
  onRows: (group: RowGroup) => Promise<void>,
): Promise<void> {
  const breather = new Breather();
  resident.index.model.set(scanner.model);
  for await (const group of scanner.allRows()) {
    allowForCataloguing(scanner.layout, group.slots.length);
    // Other threads copy the rows meanwhile. Even after a failure that has to end before its files are removed.
    const storing = inBackground(onRows(group));
    try {
      await takeInSteps(resident, group, breather);
      await resident.terms.absorb();
    } finally {
      await storing;
    }
  }
  resident.records.checkComplete();
  await resident.terms.settle();
  await resident.index.prepare();
}

/** A layout's stores in plain memory, and how to fill them from the vault's rows. */
export function memoryStores(layout: Layout): { stores: Stores; take: (group: RowGroup) => Promise<void> } {
  const stores = Object.fromEntries(
    layout.stores.map(({ name, blocks, source }) => [name, new MemoryStore(blocks, source.bytes)]),
  );
  const take = async (group: RowGroup): Promise<void> => {
    for (const { name, array, source } of layout.stores) {
      if (array === group.array) await stores[name].write(group.slots, columnOf(group, source));
    }
  };
  return { stores, take };
}

/** The load of a small collection. */
export async function loadIntoMemory(scanner: Scanner, resident: Resident): Promise<Serving> {
  const { stores, take } = memoryStores(scanner.layout);
  await fillResident(scanner, resident, take);
  return new Serving(scanner.layout, resident, stores, {});
}

async function startLoaders(scanner: Scanner, work: TreeWork, loaders: Map<string, TreeLoader>): Promise<void> {
  const { cache, random, shapes, shares } = work;
  const { version } = scanner;
  await cache.prepare();
  await cache.discard(version);
  for (const [name, shape] of Object.entries(shapes)) {
    const paths = { path: cache.pathOf(version, name), spillPath: cache.pathOf(version, `${name}-spill`) };
    loaders.set(name, await TreeLoader.start({ disk: cache.disk, random, shape, ...paths, workBytes: shares[name] }));
  }
}

/** Progress in slots: one half for the pass over the vault, and one for writing the trees, each by its size. */
function progressOf(layout: Layout, report: Report): (storeBytes: number) => void {
  const total = 2 * layout.slots;
  const totalBytes = 2 * sum(layout.stores.map(({ blocks, source }) => blocks * source.bytes));
  return (doneBytes) => report('loading', Math.floor((total * doneBytes) / totalBytes), total);
}

/** It throws `ShuffleOverflow` if it has to start again. On any failure it leaves no file. */
export async function loadIntoTrees(
  scanner: Scanner,
  resident: Resident,
  work: TreeWork,
  report: Report,
): Promise<Serving> {
  const { layout } = scanner;
  const loaders = new Map<string, TreeLoader>();
  const trees: Record<string, Oram> = {};
  const tell = progressOf(layout, report);
  let doneBytes = 0;
  try {
    await startLoaders(scanner, work, loaders);
    await fillResident(scanner, resident, async ({ array, slots, rows, width }) => {
      for (const { name, source } of layout.stores.filter((store) => store.array === array)) {
        await loaders.get(name)?.push(rows, slots.length, source.offset, width);
        doneBytes += slots.length * source.bytes;
      }
      tell(doneBytes);
    });
    for (const [name, loader] of loaders) {
      const bytes = work.shapes[name].blocks * work.shapes[name].blockBytes;
      trees[name] = await loader.finish((done, all) => tell(doneBytes + (bytes * done) / all));
      loaders.delete(name);
      doneBytes += bytes;
    }
    tell(doneBytes);
    return new Serving(layout, resident, trees, trees);
  } catch (error) {
    await closeTrees(trees);
    for (const loader of loaders.values()) await loader.abort();
    await work.cache.discard(scanner.version);
    throw error;
  }
}
