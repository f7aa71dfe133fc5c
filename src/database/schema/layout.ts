// A layout is all that is public about one snapshot of a collection: its settings, its sizes, and where each thing lies
// in an entry. Every request that the host sees is sized by it. It never changes; a rewrite makes the next one.
import type { VectorCodec } from '../../search/codecs/codec.js';
import { codecFor } from '../../search/codecs/vector-types.js';
import { type IndexPlan, VECTOR_STORE } from '../../search/index-kind.js';
import { type ByteRange, type Column, packedBytes, rangeOf, rowBytes } from '../../vault/columns.js';
import { ENTRIES } from '../../vault/log/changes.js';
import type { Geometry } from '../../vault/snapshot.js';
import { RECORD_HEADER_BYTES } from './record-body.js';
import type { Settings } from './settings.js';

/** The preamble begins with the counter that numbers imported records. It is secret, so it is not in the manifest. */
export const NEXT_ID_BYTES = 8;
/** The store of ids, text and metadata. */
export const RECORD_STORE = 'record';

/** The arrays that follow the entries in a snapshot of packed records. */
export const TAILS = 1;
export const PAGES = 2;
/** A packed record's entry holds the number of its page, and its size. */
export const LOCATOR_BYTES = 8;
/** 128, 192, 256, 384 and so on, to 32 KiB. */
export const PAGE_SIZES = Array.from({ length: 17 }, (_, step) => (step % 2 ? 192 : 128) * 2 ** (step >> 1));

/** What is public about packed records. All of it is rungs of ladders, or counts as submitted. */
export interface Pages {
  /** The size of a page. */
  bytes: number;
  /** As `capacity`, `slots` and `occupied` are for records. */
  capacity: number;
  count: number;
  used: number;
  /** Room for the snapshot's tails; and that room when the trees were planned, which a checkpoint leaves alone. */
  tailBytes: number;
  plannedTailBytes: number;
  longestTail: number;
}

/** What the planner chooses, and the manifest holds. The rest of a layout follows from it. */
export interface LayoutChoice {
  settings: Settings;
  capacity: number;
  slots: number;
  index: IndexPlan;
  /** Records written before this snapshot, counted as submitted; and that count when the model was trained. */
  written: number;
  trainedAt: number;
  /** A public upper bound on the snapshot's live records. */
  occupied: number;
  /** Absent if records are padded. */
  pages?: Pages;
  /** The snapshot after which the trees are named, if checkpoints have replaced it since. */
  trees?: string;
  /** The memory of the filter fields when the trees were planned, if `configure` has changed them since. */
  plannedFieldBytes?: number;
}

/** Numbered blocks that calls read one by one: a tree on disk, or plain memory in a small collection. */
export interface StoreLayout {
  name: string;
  blocks: number;
  /** The vault's array that has a row for each block, and where in that row the block lies. */
  array: number;
  source: ByteRange;
}

export interface Layout extends LayoutChoice {
  codec: VectorCodec;
  /** How the vault sees it. */
  geometry: Geometry;
  entryBytes: number;
  vector: ByteRange;
  /** The index's columns. */
  part: ByteRange;
  record: ByteRange;
  stateOffset: number;
  stores: StoreLayout[];
}

function bytes(name: string, length: number): Column {
  return { name, type: 'u8', length };
}

function arraysFor(pages: Pages): Geometry['arrays'] {
  return [
    { name: 'tails', blocks: pages.tailBytes, blockBytes: 1 },
    { name: 'pages', blocks: pages.count, blockBytes: pages.bytes },
  ];
}

export function layoutOf(choice: LayoutChoice): Layout {
  const { settings, index, slots, pages } = choice;
  const codec = codecFor(settings);
  const preamble = [
    bytes('nextId', NEXT_ID_BYTES),
    ...(index.modelBytes ? [bytes('quantizers', index.modelBytes)] : []),
  ];
  const columns = [
    { name: 'vector', ...codec.column },
    ...index.columns,
    bytes('record', pages ? LOCATOR_BYTES : RECORD_HEADER_BYTES + settings.maxRecordBytes),
    bytes('state', 1),
  ];
  const [vector, record] = ['vector', 'record'].map((name) => rangeOf(columns, name));
  const part = { offset: vector.bytes, bytes: packedBytes(index.columns) };
  const indexStores = Object.entries(index.stores).map(([name, { offset, bytes }]) => ({
    name,
    blocks: slots,
    array: ENTRIES,
    source: { offset: part.offset + offset, bytes },
  }));
  return {
    ...choice,
    codec,
    geometry: { slots, preamble, columns, arrays: pages && arraysFor(pages) },
    entryBytes: rowBytes(columns),
    vector,
    part,
    record,
    stateOffset: rangeOf(columns, 'state').offset,
    stores: [
      ...indexStores,
      { name: VECTOR_STORE, blocks: slots, array: ENTRIES, source: vector },
      pages
        ? { name: RECORD_STORE, blocks: pages.count, array: PAGES, source: { offset: 0, bytes: pages.bytes } }
        : { name: RECORD_STORE, blocks: slots, array: ENTRIES, source: record },
    ],
  };
}
