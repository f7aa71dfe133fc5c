import { bytesOf } from '../crypto/byte-stream.js';
import { HASH_WORDS } from '../crypto/keyed-hash.js';
import { type BlockStore, NO_BLOCK } from '../oram/block-store.js';
import type { GraphIndex } from '../search/graph/graph-index.js';
import { bitmapOf, type RowGroup } from '../vault/changes.js';
import { type ByteRange, EntryState } from '../vault/columns.js';
import type { Commit } from './commit.js';
import type { Layout } from './layout.js';
import { type Deletions, outcomeOf } from './outcome.js';
import type { CheckedRecord } from './record.js';
import { writeBody } from './record-codec.js';
import type { Serving } from './serving.js';
import type { Metadata } from './types.js';

/** Calls to a store are served in order, so a long one is cut up to let searches in between. */
const BLOCKS_PER_CALL = 256;

export interface Batch {
  deletions: Deletions;
  records: CheckedRecord[];
  /** Each record's metadata, as `admit` returned it. */
  metadata: (Metadata | undefined)[];
}

type Inserts = Awaited<ReturnType<GraphIndex['planInserts']>>;

async function writeBlocks(store: BlockStore, slots: Uint32Array, blocks: Uint8Array): Promise<void> {
  for (let first = 0; first < slots.length; first += BLOCKS_PER_CALL) {
    const end = first + BLOCKS_PER_CALL;
    await store.write(slots.subarray(first, end), blocks.subarray(first * store.blockBytes, end * store.blockBytes));
  }
}

/** New entries, joined from their columns. A padding row is all zeros, so a refused record is stored nowhere. */
function entryRows(layout: Layout, slots: Uint32Array, columns: [ByteRange, Uint8Array][]): RowGroup {
  const rows = new Uint8Array(slots.length * layout.entryBytes);
  slots.forEach((slot, index) => {
    if (slot === NO_BLOCK) return;
    const start = index * layout.entryBytes;
    for (const [{ offset, bytes }, column] of columns)
      rows.set(column.subarray(index * bytes, (index + 1) * bytes), start + offset);
    rows[start + layout.stateOffset] = EntryState.live;
  });
  return { offset: 0, width: layout.entryBytes, slots, rows };
}

function edgeRows({ edges, traversal }: Layout, { changedSlots, changedBlocks }: Inserts): RowGroup {
  const rows = new Uint8Array(changedSlots.length * edges.bytes);
  for (let index = 0; index < changedSlots.length; index++) {
    rows.set(
      changedBlocks.subarray(index * traversal.bytes, index * traversal.bytes + edges.bytes),
      index * edges.bytes,
    );
  }
  return { offset: edges.offset, width: edges.bytes, slots: changedSlots, rows };
}

function columnsOf({ settings, record }: Layout, records: CheckedRecord[]): { vectors: Float32Array; bodies: Buffer } {
  const vectors = new Float32Array(records.length * settings.dimensions);
  const bodies = Buffer.alloc(records.length * record.bytes);
  records.forEach((each, index) => {
    vectors.set(each.vector, index * settings.dimensions);
    writeBody(each, bodies, index * record.bytes);
  });
  return { vectors, bodies };
}

/**
 * Deletions and upserts as one frame. Every upsert takes a free slot and leaves a tombstone or a padding one, so new and
 * old ids look the same. A repeated id, and every record of a refused batch, is inserted as padding.
 */
export async function planWrite(serving: Serving, { deletions, records, metadata }: Batch): Promise<Commit> {
  const { layout, catalog, graph } = serving;
  const idHashes = catalog.hash.all(records.map(({ id }) => id));
  const { matched, removed, surviving, stored, deleted, refusal } = outcomeOf(
    catalog,
    layout.settings,
    deletions,
    idHashes,
  );
  const slots = catalog.freeSlots(records.length).map((slot, index) => (stored[index] ? slot : NO_BLOCK));
  const { vectors, bodies } = columnsOf(layout, records);
  const inserts =
    records.length > 0 ? await graph?.index.planInserts(graph.traversal, vectors, slots, surviving) : undefined;

  const columns: [ByteRange, Uint8Array][] = [
    [layout.vector, bytesOf(vectors)],
    [layout.record, bodies],
  ];
  if (inserts) columns.push([layout.traversal, inserts.blocks], [layout.hint, inserts.hintRows]);
  const groups = [entryRows(layout, slots, columns), ...(inserts ? [edgeRows(layout, inserts)] : [])];

  const stage = async (): Promise<void> => {
    const writeGraph = async (): Promise<void> => {
      if (!graph || !inserts) return;
      const addresses = Uint32Array.from([...slots, ...inserts.changedSlots]);
      await writeBlocks(graph.traversal, addresses, Buffer.concat([inserts.blocks, inserts.changedBlocks]));
    };
    await Promise.all([
      writeGraph(),
      writeBlocks(serving.refinement, slots, bytesOf(vectors)),
      writeBlocks(serving.records, slots, bodies),
    ]);
  };
  const publish = async (): Promise<void> => {
    matched?.forEach((isMatch, slot) => {
      if (isMatch) catalog.remove(slot);
    });
    for (const slot of removed) if (slot !== NO_BLOCK) catalog.remove(slot);
    slots.forEach((slot, index) => {
      if (slot === NO_BLOCK) return;
      catalog.add(slot, idHashes, index * HASH_WORDS, metadata[index]);
      if (inserts) graph?.index.setHint(slot, inserts.hintRows, index * layout.hint.bytes);
    });
  };
  const changes = { deletedSlots: removed, deletedBitmap: matched ? bitmapOf(matched) : new Uint8Array(0), groups };
  return { changes, inserted: records.length, stage, publish, count: deleted, refusal };
}
