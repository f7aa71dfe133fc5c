import { OnyxError } from '../errors.js';
import { MAX_BUFFER_BYTES } from '../oram/shape.js';
import { Catalog } from '../search/filter/catalog.js';
import { buildMemoryBytes } from '../search/graph/build/builder.js';
import { defaultCells, defaultHintBytes, defaultPruningHintBytes, type IndexShape } from '../search/graph/shape.js';
import { invalid } from './arguments.js';
import { type Parameters, rungFor, slotsFor } from './capacity.js';
import { type Design, type Layout, layoutOf } from './layout.js';
import { limits } from './limits.js';
import { RECORD_HEADER_BYTES } from './record-codec.js';
import { planMemory } from './tree-plan.js';
import type { Settings } from './types.js';

/** A tight budget shrinks the traversal hints to these shares of their default, in turn. */
const HINT_SHARES = [1, 3 / 4, 1 / 2, 3 / 8, 1 / 4];

/** What the next snapshot has to hold. */
export interface Need {
  settings: Settings;
  /** The only secret here. Nothing but its rung on the ladder is used, and not even that under a fixed capacity. */
  liveCount: number;
  /** Records written since the previous snapshot, counted as submitted. */
  inserted: number;
  previous?: Design;
}

/** The quantizers are trained again whenever the count of records written has doubled. */
export function isDueForTraining({ index, trainedAt }: Design, written: number): boolean {
  return index !== undefined && written > trainedAt && written >= 2 * trainedAt;
}

export function sameQuantizers(left: IndexShape | undefined, right: IndexShape | undefined): boolean {
  return (
    left?.cells === right?.cells &&
    left?.hintBytes === right?.hintBytes &&
    left?.pruningHintBytes === right?.pruningHintBytes
  );
}

function megabytes(bytes: number): string {
  return `${bytes} bytes (${(bytes / 1e6).toFixed(1)} MB)`;
}

/** The designs that would serve, the best first. */
function* candidates({ settings, liveCount, inserted, previous }: Need, parameters: Parameters): Generator<Design> {
  const { dimensions, metric, degree } = settings;
  const { smallLimit } = parameters;
  const capacity =
    settings.capacity ?? Math.max(previous?.capacity ?? 0, Math.min(limits.capacity, rungFor(liveCount)));
  const written = (previous?.written ?? 0) + inserted;
  const common = { settings, capacity, written, occupied: Math.min(capacity, (previous?.occupied ?? 0) + inserted) };
  // No entry ever changes its slot, so slots never fall.
  const slotsHolding = (records: number): number => Math.max(previous?.slots ?? 0, slotsFor(records, parameters));
  const smallSlots = slotsHolding(Math.min(capacity, smallLimit));
  const fitsOneArray = smallSlots * (RECORD_HEADER_BYTES + settings.maxRecordBytes) <= MAX_BUFFER_BYTES;
  if (!previous?.index && Math.min(capacity, written) <= smallLimit && fitsOneArray) {
    yield { ...common, slots: smallSlots, index: undefined, trainedAt: 0 };
  }
  const slots = slotsHolding(capacity);
  const kept = previous && !isDueForTraining(previous, written) ? previous.index : undefined;
  const cells = kept?.cells ?? defaultCells(Math.min(slots, Math.max(1, 2 * written)));
  const pruningHintBytes = settings.pruningHintBytes ?? defaultPruningHintBytes(dimensions);
  for (const share of HINT_SHARES) {
    const hintBytes = settings.hintBytes ?? Math.ceil(share * defaultHintBytes(dimensions));
    const index = { dimensions, metric, degree, slots, cells, hintBytes, pruningHintBytes };
    yield {
      ...common,
      slots,
      index,
      trainedAt: previous && sameQuantizers(kept, index) ? previous.trainedAt : written,
    };
  }
}

/** Chooses the mode, the capacity and the hints of the next snapshot, or says how much `memory` that would take. */
export function chooseLayout(need: Need, parameters: Parameters): Layout {
  let leastBytes = Number.POSITIVE_INFINITY;
  let capacity = 0;
  for (const design of candidates(need, parameters)) {
    const layout = layoutOf(design);
    const { usedBytes, budgetBytes } = planMemory(layout, parameters);
    if (usedBytes <= budgetBytes) return layout;
    leastBytes = Math.min(leastBytes, usedBytes);
    capacity = design.capacity;
  }
  throw invalid(
    `memory is ${megabytes(need.settings.memory ?? 0)}, but a capacity of ${capacity} records with these settings needs at ` +
      `least ${megabytes(leastBytes)}. Raise memory, or lower maxRecordBytes or hintBytes.`,
  );
}

/** Under a fixed capacity, a `memory` that is too small is known at once, long before the records come. */
export function checkFitsWhenFull(settings: Settings, parameters: Parameters): void {
  const { capacity } = settings;
  if (capacity !== undefined) chooseLayout({ settings, liveCount: capacity, inserted: capacity }, parameters);
}

/** The least `workMemory` with which this layout can be built. A small collection needs no more than it does to serve. */
export function leastWorkBytes({ index, slots, settings }: Layout): number {
  return index ? buildMemoryBytes(index) + Catalog.bytesFor(slots, settings) : 0;
}

export function checkWorkMemory(layout: Layout, workBytes: number): void {
  if (leastWorkBytes(layout) <= workBytes) return;
  throw new OnyxError(
    'TOO_LARGE',
    `Building a capacity of ${layout.capacity} records needs a workMemory of at least ${megabytes(leastWorkBytes(layout))}, ` +
      `but it is ${megabytes(workBytes)}. Raise workMemory.`,
  );
}
