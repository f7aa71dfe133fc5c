import type { KeyedHash } from '../../crypto/keyed-hash.js';
import type { Bitset } from '../../slots/bitset.js';
import type { Batch } from '../commit/batches.js';
import type { Layout } from '../schema/layout.js';
import type { CheckedRecord } from '../schema/record.js';
import { writeBody } from '../schema/record-body.js';
import { PackedSpool } from './packed-spool.js';
import { type RowSource, rowBytesOf, rowsPerBatch } from './row-source.js';

/** Records on their way into a new snapshot. */
export interface Incoming extends RowSource {
  idHashes: Uint32Array;
  /** Their ids, text and metadata, if the rows lack them. */
  packed: PackedSpool;
  /** If set, the others are padding. */
  wanted?: Bitset;
  /** The id counter after them, if some were numbered. */
  nextId?: number;
  /** Ready-made edges: `degree` positions for each record, padded with `NO_BLOCK`. */
  edges?: Uint32Array;
  close(): Promise<void>;
}

/** Writes a record's row into zeroed memory. */
export function writeRow({ codec, pages }: Layout, record: CheckedRecord, rows: Buffer, start: number): void {
  codec.encode(record.vector, rows.subarray(start));
  if (!pages) writeBody(record, rows, start + codec.bytes);
}

/** Records that are already in memory. */
export async function incomingOf(
  { records, wanted, nextId }: Omit<Batch, 'deletions'>,
  layout: Layout,
  hash: KeyedHash,
): Promise<Incoming> {
  const rowBytes = rowBytesOf(layout);
  async function* scan(): AsyncGenerator<Buffer, void, undefined> {
    for (let first = 0; first < records.length; first += rowsPerBatch(layout)) {
      const batch = records.slice(first, first + rowsPerBatch(layout));
      const rows = Buffer.alloc(batch.length * rowBytes);
      for (const [index, record] of batch.entries()) writeRow(layout, record, rows, index * rowBytes);
      yield rows;
    }
  }
  const packed = new PackedSpool();
  for (const record of layout.pages ? records : []) if (packed.add(record)) await packed.drain();
  await packed.finish();
  const idHashes = hash.all(records.map(({ id }) => id));
  return { count: records.length, rowBytes, idHashes, packed, wanted, nextId, scan, close: async () => undefined };
}
