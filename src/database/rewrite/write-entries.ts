import { type ByteSink, bytesOf } from '../../crypto/byte-stream.js';
import { inBackground } from '../../disk/transfer.js';
import type { IndexBuilder } from '../../search/graph/build/builder.js';
import { EntryState } from '../../vault/columns.js';
import { entriesPerBatch } from '../../vault/snapshot.js';
import type { Report } from '../context.js';
import { Entries } from '../entries.js';
import { geometryOf, type Layout, NEXT_ID_BYTES } from '../layout.js';
import type { Merge } from './merge.js';
import { Window } from './window.js';

export function writePreamble(
  sink: ByteSink,
  nextId: number,
  quantizers: Uint8Array = new Uint8Array(0),
): Promise<void> {
  const counter = Buffer.alloc(NEXT_ID_BYTES);
  counter.writeBigUInt64LE(BigInt(nextId));
  return sink.write(Buffer.concat([counter, quantizers]));
}

function fillRecords(
  entries: Entries,
  old: Entries | undefined,
  window: Window,
  { surviving, layout, old: source }: Merge,
): void {
  const { vector, record, stateOffset } = layout;
  // Every record fits the new size, so only padding is cut.
  const keptBytes = Math.min(record.bytes, source.layout.record.bytes);
  for (let slot = entries.firstSlot; slot < entries.endSlot; slot++) {
    const start = entries.startOf(slot);
    const copy = (from: Buffer, vectorAt: number, recordAt: number, recordBytes: number): void => {
      from.copy(entries.bytes, start + vector.offset, vectorAt, vectorAt + vector.bytes);
      from.copy(entries.bytes, start + record.offset, recordAt, recordAt + recordBytes);
      entries.bytes[start + stateOffset] = EntryState.live;
    };
    const row = window.take(slot);
    if (row !== undefined) copy(window.rows, row, row + vector.bytes, record.bytes);
    else if (old && surviving[slot]) {
      const oldStart = old.startOf(slot);
      copy(old.bytes, oldStart + source.layout.vector.offset, oldStart + source.layout.record.offset, keptBytes);
    }
  }
}

/** Every slot is encoded, used or not, new or old, so that the pace of the writes does not show which is which. */
async function fillGraph(entries: Entries, builder: IndexBuilder, layout: Layout): Promise<void> {
  const { dimensions, degree } = layout.settings;
  const { edges, traversal, hint } = layout;
  const count = entries.endSlot - entries.firstSlot;
  const vectors = new Float32Array(count * dimensions);
  for (let index = 0; index < count; index++)
    vectors.set(entries.vector(entries.firstSlot + index), index * dimensions);
  const { hintRows, pruningRows } = await builder.encode(vectors, count);
  const pruningBytes = traversal.bytes - edges.bytes;
  for (const slot of entries.liveSlots()) {
    const index = slot - entries.firstSlot;
    const start = entries.startOf(slot);
    entries.bytes.set(bytesOf(builder.edges.subarray(slot * degree, (slot + 1) * degree)), start + edges.offset);
    entries.bytes.set(
      pruningRows.subarray(index * pruningBytes, (index + 1) * pruningBytes),
      start + edges.offset + edges.bytes,
    );
    entries.bytes.set(hintRows.subarray(index * hint.bytes, (index + 1) * hint.bytes), start + hint.offset);
  }
}

/** A rewrite's last pass: one entry for every slot. Dead slots come out as zeros, and are free again. */
export async function writeEntries(
  sink: ByteSink,
  merge: Merge,
  builder: IndexBuilder | undefined,
  workBytes: number,
  report: Report,
): Promise<void> {
  const { layout } = merge;
  const window = new Window(merge, workBytes);
  const perBatch = entriesPerBatch(geometryOf(layout));
  // One batch is filled and encoded while the one before it is written.
  const buffers = [0, 1].map(() => new Uint8Array(perBatch * layout.entryBytes));
  let last: { entries: Entries; encoded: Promise<void> | undefined } | undefined;
  const writeLast = async (): Promise<void> => {
    if (!last) return;
    await last.encoded;
    await sink.write(last.entries.bytes);
    report('writing', last.entries.endSlot, layout.slots);
  };
  let firstSlot = 0;
  const fillUpTo = async (endSlot: number, old?: Entries): Promise<void> => {
    while (firstSlot < endSlot) {
      if (firstSlot === window.endSlot) await window.advance();
      const count = Math.min(perBatch, endSlot - firstSlot, window.endSlot - firstSlot);
      const bytes = buffers.reverse()[0].subarray(0, count * layout.entryBytes);
      const entries = new Entries(layout, { firstSlot, count, bytes: bytes.fill(0) });
      fillRecords(entries, old, window, merge);
      const encoded = builder && inBackground(fillGraph(entries, builder, layout));
      await writeLast();
      last = { entries, encoded };
      firstSlot += count;
    }
  };
  for await (const old of merge.old.scan()) await fillUpTo(old.endSlot, old);
  await fillUpTo(layout.slots);
  await writeLast();
}
