import type { BlockStore } from '../../oram/block-store.js';
import type { Changes } from '../../vault/changes.js';
import { columnOf, covers } from '../schema/entries.js';
import type { Serving } from '../serving/serving.js';

/** Calls to a store are served in order, so a long one is cut up to let searches in between. */
const BLOCKS_PER_CALL = 128;

async function writeBlocks(store: BlockStore, slots: Uint32Array, blocks: Uint8Array): Promise<void> {
  for (let first = 0; first < slots.length; first += BLOCKS_PER_CALL) {
    const end = first + BLOCKS_PER_CALL;
    await store.write(slots.subarray(first, end), blocks.subarray(first * store.blockBytes, end * store.blockBytes));
  }
}

/** Writes every block that committed changes hold to its store: one access for each row, padding included. */
export async function applyToStores({ layout, stores }: Serving, { groups }: Changes): Promise<void> {
  const writes = layout.stores.map(async ({ name, array, source }) => {
    for (const group of groups) {
      if (covers(group, source, array)) await writeBlocks(stores[name], group.slots, columnOf(group, source));
    }
  });
  // A store that fails must not leave the others at work behind the caller's back.
  await Promise.allSettled(writes);
  await Promise.all(writes);
}
