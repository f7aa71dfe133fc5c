import type { ByteSink } from '../../crypto/byte-stream.js';
import { inBackground } from '../../disk/transfer.js';
import type { IndexBuild } from '../../search/index-kind.js';
import { rowBytes } from '../../vault/columns.js';
import { blocksPerBatch } from '../../vault/snapshot.js';
import type { Report } from '../api/progress.js';
import { consecutive, Entries } from '../schema/entries.js';
import { type Layout, NEXT_ID_BYTES } from '../schema/layout.js';
import type { Merge } from './merge.js';
import { Window } from './window.js';

export function writePreamble(sink: ByteSink, layout: Layout, nextId: number, model?: Uint8Array): Promise<void> {
  const preamble = Buffer.alloc(rowBytes(layout.geometry.preamble));
  preamble.writeBigUInt64LE(BigInt(nextId));
  if (model) preamble.set(model, NEXT_ID_BYTES);
  return sink.write(preamble);
}

function fillRecords(entries: Entries, old: Entries | undefined, window: Window, { surviving, layout }: Merge): void {
  const { vector, record } = layout;
  entries.slots.forEach((slot, row) => {
    const copy = (vectorBytes: Uint8Array, recordBytes: Uint8Array): void => {
      entries.cell(row, vector).set(vectorBytes);
      // Every record fits the new size, so only padding is cut.
      entries.cell(row, record).set(recordBytes.subarray(0, record.bytes));
      entries.markLive(row);
    };
    const incoming = window.take(slot);
    if (incoming) copy(incoming.subarray(0, vector.bytes), incoming.subarray(vector.bytes));
    else if (old && surviving.has(slot)) {
      const oldRow = slot - old.slots[0];
      copy(old.cell(oldRow, old.layout.vector), old.cell(oldRow, old.layout.record));
    }
  });
}

/** Every slot is encoded, used or not, new or old, so that the pace of the writes does not show which is which. */
async function fillParts(entries: Entries, build: IndexBuild): Promise<void> {
  const { slots, layout } = entries;
  entries.fillColumn(layout.part, await build.encode(slots[0], slots.length, entries.column(layout.vector)));
}

/** A rewrite's last pass: one entry for every slot. Dead slots come out as zeros, and are free again. */
export async function writeEntries(
  sink: ByteSink,
  merge: Merge,
  build: IndexBuild,
  workBytes: number,
  report: Report,
): Promise<void> {
  const { layout } = merge;
  const window = new Window(merge.incoming, merge.slots, layout.slots, workBytes);
  const perBatch = blocksPerBatch(layout.slots, layout.entryBytes);
  // One batch is filled and encoded while the one before it is written.
  const buffers = [0, 1].map(() => new Uint8Array(perBatch * layout.entryBytes));
  let last: { entries: Entries; encoded: Promise<void> } | undefined;
  let firstSlot = 0;
  const writeLast = async (): Promise<void> => {
    if (!last) return;
    await last.encoded;
    await sink.write(last.entries.rows);
    report('writing', firstSlot, layout.slots);
  };
  const fillUpTo = async (endSlot: number, old?: Entries): Promise<void> => {
    while (firstSlot < endSlot) {
      if (firstSlot === window.endSlot) await window.advance();
      const count = Math.min(perBatch, endSlot - firstSlot, window.endSlot - firstSlot);
      const bytes = buffers.reverse()[0].subarray(0, count * layout.entryBytes);
      const entries = new Entries(layout, consecutive(firstSlot, count), bytes.fill(0));
      fillRecords(entries, old, window, merge);
      const encoded = inBackground(fillParts(entries, build));
      await writeLast();
      last = { entries, encoded };
      firstSlot += count;
    }
  };
  for await (const old of merge.old.entries()) await fillUpTo(old.slots[0] + old.slots.length, old);
  await fillUpTo(layout.slots);
  await writeLast();
}
