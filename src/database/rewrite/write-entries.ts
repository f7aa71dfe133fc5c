import { allowFor } from '../../clock/costs.js';
import type { ByteSink } from '../../crypto/byte-stream.js';
import { inBackground } from '../../promises.js';
import type { IndexBuild } from '../../search/index-kind.js';
import { rowBytes } from '../../vault/columns.js';
import { blocksPerBatch } from '../../vault/snapshot.js';
import { writeLocator } from '../records/page.js';
import { consecutive, Entries } from '../schema/entries.js';
import { type Layout, NEXT_ID_BYTES } from '../schema/layout.js';
import type { Merge, Origin } from './merge.js';
import { oldRows } from './old-rows.js';
import type { RowSource } from './row-source.js';
import { type Feeder, InStep, Window } from './window.js';

/** Batches that other threads encode while the next is filled. */
const BATCHES_IN_FLIGHT = 3;

export function writePreamble(sink: ByteSink, layout: Layout, nextId: number, model?: Uint8Array): Promise<void> {
  const preamble = Buffer.alloc(rowBytes(layout.geometry.preamble));
  preamble.writeBigUInt64LE(BigInt(nextId));
  if (model) preamble.set(model, NEXT_ID_BYTES);
  return sink.write(preamble);
}

async function fillRecords(entries: Entries, feeder: Feeder, { sizes, pageOf }: Origin): Promise<void> {
  const { slots, rows, width } = entries;
  const { vector, record, pages } = entries.layout;
  for (let row = 0; row < slots.length; row++) {
    if (slots[row] === feeder.endSlot) await feeder.advance();
    const found = feeder.take(slots[row]);
    if (!found) continue;
    rows.set(found.row.length === vector.bytes ? found.row : found.row.subarray(0, vector.bytes), row * width);
    if (pages) writeLocator(rows, row * width + record.offset, pageOf[found.position], sizes[found.position]);
    else rows.set(found.row.subarray(vector.bytes, vector.bytes + record.bytes), row * width + record.offset);
    entries.markLive(row);
  }
}

/** Every slot is encoded, used or not, new or old, so that the pace of the writes does not show which is which. */
export async function fillParts(entries: Entries, build: IndexBuild): Promise<Entries> {
  const { slots, layout, rows } = entries;
  const parts = await build.encode(slots[0], slots.length, entries.column(layout.vector));
  allowFor('streamedByte', rows.length);
  entries.fillColumn(layout.part, parts);
  return entries;
}

/** A rewrite's last pass: one entry for every slot. Dead slots come out as zeros, and are free again. */
export async function writeEntries(sink: ByteSink, merge: Merge, build: IndexBuild, workBytes: number): Promise<void> {
  const { layout, fromOld, fromIncoming } = merge;
  const feederOf = (source: RowSource, { slots, inStep }: Origin): Feeder =>
    inStep
      ? new InStep(source, slots)
      : new Window(source, slots, layout.slots, fromOld.inStep ? workBytes : workBytes / 2);
  const [old, incoming] = [feederOf(oldRows(merge.old, layout), fromOld), feederOf(merge.incoming, fromIncoming)];
  const perBatch = blocksPerBatch(layout.slots, layout.entryBytes);
  const buffers: Uint8Array[] = [];
  const encoding: Promise<Entries>[] = [];
  for (let first = 0, batch = 0; first < layout.slots; first += perBatch, batch++) {
    const count = Math.min(perBatch, layout.slots - first);
    buffers[batch % BATCHES_IN_FLIGHT] ??= new Uint8Array(perBatch * layout.entryBytes);
    const bytes = buffers[batch % BATCHES_IN_FLIGHT].subarray(0, count * layout.entryBytes).fill(0);
    allowFor('record', count);
    allowFor('streamedByte', bytes.length);
    const entries = new Entries(layout, consecutive(first, count), bytes);
    await fillRecords(entries, old, fromOld);
    await fillRecords(entries, incoming, fromIncoming);
    encoding.push(inBackground(fillParts(entries, build)));
    if (encoding.length === BATCHES_IN_FLIGHT) await sink.write((await encoding.splice(0, 1)[0]).rows);
  }
  for (const encoded of encoding) await sink.write((await encoded).rows);
}
