// A layout is all that is public about one snapshot of a collection: its settings, its sizes, and where each thing lies
// in an entry. Every request that the host sees is sized by it. It never changes; a rewrite makes the next one.
import type { VectorCodec } from '../../search/codecs/codec.js';
import { codecFor } from '../../search/codecs/vector-types.js';
import { type IndexPlan, VECTOR_STORE } from '../../search/index-kind.js';
import { type ByteRange, type Column, packedBytes, rangeOf, rowBytes } from '../../vault/columns.js';
import type { Geometry } from '../../vault/snapshot.js';
import type { Settings } from '../api/types.js';
import { RECORD_HEADER_BYTES } from './record-body.js';
import { indexSettingsOf } from './settings.js';

/** The preamble begins with the counter that numbers imported records. It is secret, so it is not in the manifest. */
export const NEXT_ID_BYTES = 8;
/** The store of ids, text and metadata. */
export const RECORD_STORE = 'record';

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
}

/** Numbered blocks that calls read one by one: a tree on disk, or plain memory in a small collection. */
export interface StoreLayout {
  name: string;
  blocks: number;
  /** Where a block lies in the entry of the slot with its number. */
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

export function layoutOf(choice: LayoutChoice): Layout {
  const { settings, index, slots } = choice;
  const codec = codecFor(indexSettingsOf(settings));
  const preamble = [
    bytes('nextId', NEXT_ID_BYTES),
    ...(index.modelBytes ? [bytes('quantizers', index.modelBytes)] : []),
  ];
  const columns = [
    { name: 'vector', ...codec.column },
    ...index.columns,
    bytes('record', RECORD_HEADER_BYTES + settings.maxRecordBytes),
    bytes('state', 1),
  ];
  const [vector, record] = ['vector', 'record'].map((name) => rangeOf(columns, name));
  const part = { offset: vector.bytes, bytes: packedBytes(index.columns) };
  const indexStores = Object.entries(index.stores).map(([name, { offset, bytes }]) => ({
    name,
    blocks: slots,
    source: { offset: part.offset + offset, bytes },
  }));
  return {
    ...choice,
    codec,
    geometry: { slots, preamble, columns },
    entryBytes: rowBytes(columns),
    vector,
    part,
    record,
    stateOffset: rangeOf(columns, 'state').offset,
    stores: [
      ...indexStores,
      { name: VECTOR_STORE, blocks: slots, source: vector },
      { name: RECORD_STORE, blocks: slots, source: record },
    ],
  };
}
