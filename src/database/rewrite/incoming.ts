import { setImmediate as nextTurn } from 'node:timers/promises';
import type { KeyedHash } from '../../crypto/keyed-hash.js';
import { roundUp } from '../../disk/block-requests.js';
import type { Layout } from '../schema/layout.js';
import type { CheckedRecord } from '../schema/record.js';
import { writeBody } from '../schema/record-body.js';

/** Rows of one size, which can be read in whole passes. A row is a stored vector, and then its entry's record. */
export interface RowSource {
  count: number;
  rowBytes: number;
  /** Batches of rows, each valid until the next. */
  scan(): AsyncIterable<Buffer> | Iterable<Buffer>;
}

/** Records on their way into a new snapshot. */
export interface Incoming extends RowSource {
  idHashes: Uint32Array;
  /** How many numbers of the id counter they used. */
  numbered: number;
  /** Ready-made edges: `degree` positions for each record, padded with `NO_BLOCK`. */
  edges?: Uint32Array;
  close(): Promise<void>;
}

const BATCH_BYTES = 2 ** 20;

export function rowBytesOf({ vector, record }: Layout): number {
  return roundUp(vector.bytes + record.bytes, 4);
}

export function rowsPerBatch(layout: Layout): number {
  return Math.ceil(BATCH_BYTES / rowBytesOf(layout));
}

/** Writes a record's row into zeroed memory. */
export function writeRow({ codec }: Layout, record: CheckedRecord, rows: Buffer, start: number): void {
  codec.encode(record.vector, rows.subarray(start));
  writeBody(record, rows, start + codec.bytes);
}

/** Records that are already in memory. */
export function incomingOf(records: CheckedRecord[], layout: Layout, hash: KeyedHash): Incoming {
  const rowBytes = rowBytesOf(layout);
  function* scan(): Generator<Buffer> {
    for (let first = 0; first < records.length; first += rowsPerBatch(layout)) {
      const batch = records.slice(first, first + rowsPerBatch(layout));
      const rows = Buffer.alloc(batch.length * rowBytes);
      for (const [index, record] of batch.entries()) writeRow(layout, record, rows, index * rowBytes);
      yield rows;
    }
  }
  const idHashes = hash.all(records.map(({ id }) => id));
  return { count: records.length, rowBytes, idHashes, numbered: 0, scan, close: async () => undefined };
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
