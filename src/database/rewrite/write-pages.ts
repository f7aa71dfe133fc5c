// Which page a record goes into depends on its size, so the pages cannot be written in step with the records that are
// read. Each range of pages takes one whole pass over them instead. One range is enough if they fit in `workMemory`.
import type { ByteSink } from '../../crypto/byte-stream.js';
import { allocatePages, discard } from '../../disk/memory.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import { blocksPerBatch } from '../../vault/snapshot.js';
import { packedBytesOf } from '../records/packed-body.js';
import { tailOf, writePiece } from '../records/page.js';
import { Tails } from '../records/tails.js';
import type { Pages } from '../schema/layout.js';
import { bufferOf } from '../schema/record-body.js';
import type { Merge } from './merge.js';

const MOST_WINDOW_BYTES = 2 ** 30;

type PieceVisitor = (slot: number, page: number, record: Uint8Array) => void;

async function forEachRecord({ old, fromOld, incoming, fromIncoming }: Merge, visit: PieceVisitor): Promise<void> {
  await old.forEachBody((slot, body) => {
    if (fromOld.slots[slot] !== NO_BLOCK) visit(fromOld.slots[slot], fromOld.pageOf[slot], packedBytesOf(body));
  });
  await incoming.packed.forEach((position, record) => {
    const slot = fromIncoming.slots[position];
    if (slot !== NO_BLOCK) visit(slot, fromIncoming.pageOf[position], record);
  });
}

/** Writes the tails, and then every page. */
export async function writePages(sink: ByteSink, merge: Merge, pages: Pages, workBytes: number): Promise<void> {
  const windowPages = Math.min(pages.count, Math.ceil(Math.min(workBytes, MOST_WINDOW_BYTES) / pages.bytes));
  const window = bufferOf(allocatePages(windowPages * pages.bytes));
  for (let first = 0; first < pages.count; first += windowPages) {
    const count = Math.min(windowPages, pages.count - first);
    const filled = new Uint16Array(count);
    const tails = first === 0 ? new Tails() : undefined;
    await forEachRecord(merge, (slot, page, record) => {
      const tail = tails && tailOf(record, pages.bytes);
      if (tail) tails.set(slot, tail);
      const row = page - first;
      if (row >= 0 && row < count)
        filled[row] += writePiece(window, row * pages.bytes + filled[row], pages.bytes, slot, record);
    });
    await tails?.write(sink, pages.tailBytes);
    const batchBytes = blocksPerBatch(count, pages.bytes) * pages.bytes;
    for (let start = 0; start < count * pages.bytes; start += batchBytes) {
      const batch = window.subarray(start, Math.min(start + batchBytes, count * pages.bytes));
      await sink.write(batch);
      batch.fill(0);
    }
  }
  discard(window);
}
