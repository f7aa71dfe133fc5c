import { setImmediate as nextTurn } from 'node:timers/promises';
import { roundUp } from '../../disk/block-requests.js';
import type { Layout } from '../schema/layout.js';

/** Rows of one size, which can be read in whole passes. A row is a stored vector, and then its record if that is padded. */
export interface RowSource {
  count: number;
  rowBytes: number;
  /** Batches of rows, each valid until the next. */
  scan(): AsyncGenerator<Buffer, void, undefined>;
}

const BATCH_BYTES = 2 ** 20;
/** The packed records that go with a batch are held until it is whole. */
const MOST_BATCH_ROWS = 4096;

export function recordBytesInRow({ pages, record }: Layout): number {
  return pages ? 0 : record.bytes;
}

export function rowBytesOf(layout: Layout): number {
  return roundUp(layout.vector.bytes + recordBytesInRow(layout), 4);
}

export function rowsPerBatch(layout: Layout): number {
  return Math.min(MOST_BATCH_ROWS, Math.ceil(BATCH_BYTES / rowBytesOf(layout)));
}

/** One whole pass. */
export async function forEachRow(source: RowSource, visit: (position: number, row: Uint8Array) => void): Promise<void> {
  const { rowBytes } = source;
  let position = 0;
  for await (const rows of source.scan()) {
    for (let start = 0; start < rows.length; start += rowBytes) {
      visit(position++, new Uint8Array(rows.buffer, rows.byteOffset + start, rowBytes));
    }
    // Rows that come from memory never wait for the disk, and searches must get their turn.
    await nextTurn();
  }
}
