import { copyRows } from '../../kernels/copy-rows.js';
import { decoded } from '../../search/codecs/codec.js';
import type { Entries } from '../schema/entries.js';
import type { Layout } from '../schema/layout.js';
import { writeBody } from '../schema/record-body.js';
import type { Scanner } from '../stored/scanner.js';
import { wholeEntries } from '../stored/whole-entries.js';
import { type RowSource, recordBytesInRow, rowBytesOf, rowsPerBatch } from './row-source.js';

/** The entries' vectors, as `layout` stores them. */
export function vectorsFor({ codec, settings }: Layout, entries: Entries): Uint8Array {
  const old = entries.layout;
  if (old.settings.vectorType === settings.vectorType) return entries.column(old.vector);
  const vectors = new Uint8Array(entries.slots.length * codec.bytes);
  for (const row of entries.liveRows()) {
    codec.encode(decoded(old.codec, entries.cell(row, old.vector)), vectors.subarray(row * codec.bytes));
  }
  return vectors;
}

/** Rows with the entries' vectors, and with their records if both layouts pad them. */
function rowsOf(entries: Entries, layout: Layout): Buffer {
  const [count, stride] = [entries.slots.length, rowBytesOf(layout)];
  const bytes = Buffer.alloc(count * stride);
  copyRows({ bytes: vectorsFor(layout, entries) }, { bytes, stride }, count, layout.vector.bytes);
  // Every record fits the new size, so only padding is cut.
  const recordBytes = Math.min(recordBytesInRow(entries.layout), recordBytesInRow(layout));
  const records = { bytes: entries.rows, offset: entries.layout.record.offset, stride: entries.width };
  copyRows(records, { bytes, offset: layout.vector.bytes, stride }, count, recordBytes);
  return bytes;
}

/** A row for each old slot, in the form that the new layout wants. */
export function oldRows(old: Scanner, layout: Layout): RowSource {
  const rowBytes = rowBytesOf(layout);
  async function* asTheyAre(): AsyncGenerator<Buffer, void, undefined> {
    for await (const entries of old.entries(rowsPerBatch(layout))) yield rowsOf(entries, layout);
  }
  async function* unpacked(): AsyncGenerator<Buffer, void, undefined> {
    for await (const { entries, body } of wholeEntries(old, rowsPerBatch(layout))) {
      const rows = rowsOf(entries, layout);
      for (const row of entries.liveRows()) writeBody(body(row).copy(), rows, row * rowBytes + layout.vector.bytes);
      yield rows;
    }
  }
  return { count: old.layout.slots, rowBytes, scan: old.layout.pages && !layout.pages ? unpacked : asTheyAre };
}
