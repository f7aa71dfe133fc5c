import { OnyxError } from '../errors.js';
import { MemoryStore } from '../oram/block-store.js';
import { ShuffleOverflow, TreeLoader } from '../oram/load.js';
import type { Oram } from '../oram/onyx-oram.js';
import { GraphIndex } from '../search/graph/graph-index.js';
import { cellOf } from '../search/graph/hint-codec.js';
import type { IndexShape } from '../search/graph/shape.js';
import { sum } from '../sum.js';
import type { Context, Report } from './context.js';
import type { Entries } from './entries.js';
import { emptyCatalog, type Generation, Scanner } from './generation.js';
import type { Layout } from './layout.js';
import { closeTrees, graphServing, type Serving } from './serving.js';
import { planMemory, TREE_NAMES, treeBlocks } from './tree-plan.js';

/** Beyond this, more memory for the shuffle saves little time. */
const MOST_SHUFFLE_BYTES = 256 * 2 ** 20;

async function loadSmall(context: Context, generation: Generation, scanner: Scanner): Promise<Serving> {
  const { layout } = generation;
  const catalog = emptyCatalog(context.vault.site, generation);
  const ranges = [layout.vector, layout.record];
  const stores = ranges.map(({ bytes }) => new MemoryStore(layout.slots, bytes));
  for await (const entries of scanner.scan()) {
    entries.addTo(catalog);
    for (const slot of entries.liveSlots()) {
      ranges.forEach(({ offset, bytes }, index) => {
        const start = entries.startOf(slot) + offset;
        entries.bytes.copy(stores[index].bytes, slot * bytes, start, start + bytes);
      });
    }
  }
  const [refinement, records] = stores;
  return { layout, catalog, refinement, records, trees: [], vectors: new Float32Array(refinement.bytes.buffer) };
}

async function startLoaders(context: Context, { entry, layout }: Generation, loaders: TreeLoader[]): Promise<void> {
  const { cache, parameters, vault } = context;
  const { disk, random } = vault.site;
  const shapes = planMemory(layout, parameters).trees;
  const bytesPerBlockByte =
    Math.min(context.workBytes / 2, MOST_SHUFFLE_BYTES) / sum(shapes.map(({ slotBytes }) => slotBytes));
  await cache.prepare();
  await cache.discard(entry);
  for (const [index, name] of TREE_NAMES.entries()) {
    const shape = shapes[index];
    const paths = { path: cache.pathOf(entry, name), spillPath: cache.pathOf(entry, `${name}-spill`) };
    loaders.push(
      await TreeLoader.start({
        disk,
        random,
        shape,
        ...paths,
        workBytes: Math.floor(shape.slotBytes * bytesPerBlockByte),
      }),
    );
  }
}

function takeHints(index: GraphIndex, entries: Entries, { hint }: Layout): void {
  for (const slot of entries.liveSlots()) {
    const offset = entries.startOf(slot) + hint.offset;
    if (cellOf(entries.bytes, offset) >= index.shape.cells) {
      throw new OnyxError('CORRUPT', 'A stored hint names no cell. Restore a backup.');
    }
    index.setHint(slot, entries.bytes, offset);
  }
}

async function loadGraph(
  context: Context,
  generation: Generation,
  scanner: Scanner,
  shape: IndexShape,
  report: Report,
): Promise<Serving> {
  const { layout } = generation;
  const catalog = emptyCatalog(context.vault.site, generation);
  const index = new GraphIndex(shape);
  const ranges = treeBlocks(layout);
  const loaders: TreeLoader[] = [];
  const trees: Oram[] = [];
  // Half of the work is the pass over the vault, and half is writing the trees, each by its size.
  const total = 2 * layout.slots;
  const slotsPerByte = layout.slots / sum(ranges.map(({ bytes }) => bytes));
  try {
    await startLoaders(context, generation, loaders);
    for await (const entries of scanner.scan(({ quantizers }) => index.quantizers.set(quantizers))) {
      entries.addTo(catalog);
      takeHints(index, entries, layout);
      for (const [tree, loader] of loaders.entries()) {
        await loader.push(entries.bytes, entries.endSlot - entries.firstSlot, ranges[tree].offset, layout.entryBytes);
      }
      report('loading', entries.endSlot, total);
    }
    for (const [tree, loader] of loaders.entries()) {
      const before = layout.slots + slotsPerByte * sum(ranges.slice(0, tree).map(({ bytes }) => bytes));
      const share = slotsPerByte * ranges[tree].bytes;
      trees.push(
        await loader.finish((done, all) => report('loading', Math.floor(before + (share * done) / all), total)),
      );
    }
    report('loading', total, total);
    return graphServing(layout, catalog, index, trees);
  } catch (error) {
    await closeTrees(trees);
    for (const loader of loaders.slice(trees.length)) await loader.abort();
    await context.cache.discard(generation.entry);
    throw error;
  }
}

/**
 * Streams the vault into fresh trees, under fresh keys and positions. This one mechanism serves first use, recovery
 * after a crash, a damaged or missing cache, and every compaction.
 */
export function load(context: Context, generation: Generation, report: Report): Promise<Serving> {
  const shape = generation.layout.index;
  return Scanner.with(context.vault.site, generation, async (scanner) => {
    if (!shape) return loadSmall(context, generation, scanner);
    for (;;) {
      try {
        return await loadGraph(context, generation, scanner, shape, report);
      } catch (error) {
        // An overflow depends on the random leaves alone, and those are drawn again.
        if (!(error instanceof ShuffleOverflow)) throw error;
      }
    }
  });
}
