import { OnyxError } from '../errors.js';
import { hintRowBytes, type IndexShape, MAX_CELLS, quantizerBytes } from '../search/graph/shape.js';
import { type ByteRange, type Column, rangeOf, rowBytes } from '../vault/columns.js';
import { isCount, type ManifestEntry } from '../vault/manifest.js';
import type { EntryDraft } from '../vault/snapshot.js';
import { limits } from './limits.js';
import { RECORD_HEADER_BYTES } from './record-codec.js';
import { checkSettings } from './settings.js';
import type { Settings } from './types.js';

/** The preamble begins with the counter that numbers imported records. It is secret, so it is not in the manifest. */
export const NEXT_ID_BYTES = 8;

/** All that is public about one snapshot of a collection. */
export interface Design {
  settings: Settings;
  capacity: number;
  slots: number;
  /** Absent in a small collection. */
  index: IndexShape | undefined;
  /** Records written before this snapshot, counted as submitted; and that count when the quantizers were trained. */
  written: number;
  trainedAt: number;
  /** A public upper bound on the snapshot's live records. */
  occupied: number;
}

/** A design, and where each part of a record lies in an entry. A small collection's graph ranges are empty. */
export interface Layout extends Design {
  entryBytes: number;
  vector: ByteRange;
  edges: ByteRange;
  /** The edges and the pruning hint together: one block of the traversal tree. */
  traversal: ByteRange;
  hint: ByteRange;
  record: ByteRange;
  stateOffset: number;
}

/** How the manifest holds a design. */
interface Description extends Pick<Design, 'capacity' | 'written' | 'trainedAt' | 'occupied'> {
  settings: Omit<Settings, 'properties'>;
  index: Pick<IndexShape, 'cells' | 'hintBytes' | 'pruningHintBytes'> | null;
}

export function geometryOf({ settings, index, slots }: Design): Pick<EntryDraft, 'slots' | 'preamble' | 'columns'> {
  const bytes = (name: string, length: number): Column => ({ name, type: 'u8', length });
  const graph: Column[] = index
    ? [
        { name: 'edges', type: 'u32', length: index.degree },
        bytes('pruningHint', index.pruningHintBytes),
        bytes('hint', hintRowBytes(index)),
      ]
    : [];
  return {
    slots,
    preamble: [bytes('nextId', NEXT_ID_BYTES), ...(index ? [bytes('quantizers', quantizerBytes(index))] : [])],
    columns: [
      { name: 'vector', type: 'f32', length: settings.dimensions },
      ...graph,
      bytes('record', RECORD_HEADER_BYTES + settings.maxRecordBytes),
      bytes('state', 1),
    ],
  };
}

export function layoutOf(design: Design): Layout {
  const { columns } = geometryOf(design);
  const graphRange = (name: string): ByteRange => (design.index ? rangeOf(columns, name) : { offset: 0, bytes: 0 });
  const edges = graphRange('edges');
  return {
    ...design,
    entryBytes: rowBytes(columns),
    vector: rangeOf(columns, 'vector'),
    edges,
    traversal: { offset: edges.offset, bytes: edges.bytes + graphRange('pruningHint').bytes },
    hint: graphRange('hint'),
    record: rangeOf(columns, 'record'),
    stateOffset: rangeOf(columns, 'state').offset,
  };
}

/** The parts of a manifest entry that follow from a design. */
export function describe(design: Design): Omit<EntryDraft, 'id' | 'name' | 'key'> {
  const { capacity, written, trainedAt, occupied, index } = design;
  const { properties, ...settings } = design.settings;
  const hints = index
    ? { cells: index.cells, hintBytes: index.hintBytes, pruningHintBytes: index.pruningHintBytes }
    : null;
  const description: Description = { settings, capacity, written, trainedAt, occupied, index: hints };
  return { properties: JSON.stringify(properties), description, ...geometryOf(design) };
}

function parseDesign(entry: ManifestEntry): Design | undefined {
  const { capacity, written, trainedAt, occupied, ...description } = entry.description as Description;
  const settings = checkSettings({ ...description.settings, properties: JSON.parse(entry.properties) });
  const { dimensions, metric, degree } = settings;
  const { slots } = entry;
  const index = description.index ? { ...description.index, dimensions, metric, degree, slots } : undefined;
  const within = (value: number, most: number): boolean => isCount(value) && value >= 1 && value <= most;
  const design = { settings, capacity, slots, index, written, trainedAt, occupied };
  const { preamble, columns } = geometryOf(design);
  const sound =
    [written, trainedAt, occupied].every(isCount) &&
    within(capacity, limits.capacity) &&
    within(slots, 2 ** 31 - 1) &&
    (!index ||
      (within(index.cells, MAX_CELLS) &&
        [index.hintBytes, index.pruningHintBytes].every((bytes) => within(bytes, dimensions)))) &&
    JSON.stringify([preamble, columns]) === JSON.stringify([entry.preamble, entry.columns]);
  return sound ? design : undefined;
}

export function storedLayout(entry: ManifestEntry): Layout {
  let cause: unknown;
  try {
    const design = parseDesign(entry);
    if (design) return layoutOf(design);
  } catch (error) {
    cause = error;
  }
  throw new OnyxError('CORRUPT', `The manifest's description of collection ${entry.id} is unsound. Restore a backup.`, {
    cause,
  });
}
