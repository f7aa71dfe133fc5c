import { type BlockStore, NO_BLOCK } from '../../oram/block-store.js';
import { memoryStores } from '../serving/load.js';
import { Serving } from '../serving/serving.js';
import type { Scanner } from '../stored/scanner.js';

export type OnRead = (file: number, offset: number) => void;

/** Like any ordinary store, it reads each block where it lies, and makes no read for padding. */
function watched(store: BlockStore, file: number, onRead: OnRead): BlockStore {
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
export async function plainServing(scanner: Scanner, { layout, resident }: Serving, onRead: OnRead): Promise<Serving> {
  const { stores, take } = memoryStores(layout);
  for await (const entries of scanner.entries()) await take(entries);
  const plain = layout.stores.map(({ name }, file) => [name, watched(stores[name], file, onRead)]);
  return new Serving(layout, resident, Object.fromEntries(plain), {});
}
