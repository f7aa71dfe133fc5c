import { type BlockStore, MemoryStore, NO_BLOCK } from '../../oram/block-store.js';
import type { GraphIndex } from '../../search/graph/graph-index.js';
import type { Engine } from '../engine.js';
import { Scanner } from '../generation.js';
import type { Serving } from '../serving.js';
import { treeBlocks } from '../tree-plan.js';

export type OnRead = (file: number, offset: number) => void;

/** Like any ordinary store, it reads each block where it lies, and makes no read for padding. */
function watched(store: MemoryStore, file: number, onRead: OnRead): BlockStore {
  return {
    blockBytes: store.blockBytes,
    read(addresses, into) {
      for (const address of addresses) if (address !== NO_BLOCK) onRead(file, address * store.blockBytes);
      return store.read(addresses, into);
    },
    write: (addresses, blocks) => store.write(addresses, blocks),
  };
}

/** The same index and blocks with no ORAM. They stay in memory: on disk, these reads would be the leak itself. */
export async function plainServing(
  engine: Engine,
  serving: Serving,
  index: GraphIndex,
  onRead: OnRead,
): Promise<Serving> {
  const { layout, catalog } = serving;
  const ranges = treeBlocks(layout);
  const stores = ranges.map(({ bytes }) => new MemoryStore(layout.slots, bytes));
  await Scanner.with(engine.context.vault.site, await engine.generation(), async (scanner) => {
    for await (const entries of scanner.scan()) {
      for (let slot = entries.firstSlot; slot < entries.endSlot; slot++) {
        ranges.forEach(({ offset, bytes }, file) => {
          const start = entries.startOf(slot) + offset;
          entries.bytes.copy(stores[file].bytes, slot * bytes, start, start + bytes);
        });
      }
    }
  });
  const [traversal, refinement, records] = stores.map((store, file) => watched(store, file, onRead));
  return { layout, catalog, refinement, records, trees: [], graph: { index, traversal } };
}
