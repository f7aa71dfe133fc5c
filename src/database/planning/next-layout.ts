import { OnyxError } from '../../errors.js';
import { MAX_BUFFER_BYTES } from '../../oram/shape.js';
import { exactPlan } from '../../search/exact/kind.js';
import { Catalog } from '../../search/filter/catalog.js';
import { INDEXES } from '../../search/indexes.js';
import { invalid } from '../api/arguments.js';
import { limits } from '../api/limits.js';
import type { Settings } from '../api/types.js';
import { type Layout, layoutOf } from '../schema/layout.js';
import { indexSettingsOf } from '../schema/settings.js';
import { type Parameters, rungFor, slotsFor } from './capacity.js';
import { memoryBudgetOf } from './memory-budget.js';

/** What the next snapshot has to hold. */
export interface Need {
  settings: Settings;
  /** The only secret here. Nothing but its rung on the ladder is used, and not even that under a fixed capacity. */
  liveCount: number;
  /** Records written since the previous snapshot, counted as submitted. */
  inserted: number;
  previous?: Layout;
}

function megabytes(bytes: number): string {
  return `${bytes} bytes (${(bytes / 1e6).toFixed(1)} MB)`;
}

/** The layouts that would serve, the best first. */
function* candidates({ settings, liveCount, inserted, previous }: Need, parameters: Parameters): Generator<Layout> {
  const { smallLimit } = parameters;
  const indexSettings = indexSettingsOf(settings);
  const capacity =
    settings.capacity ?? Math.max(previous?.capacity ?? 0, Math.min(limits.capacity, rungFor(liveCount)));
  const written = (previous?.written ?? 0) + inserted;
  const common = { settings, capacity, written, occupied: Math.min(capacity, (previous?.occupied ?? 0) + inserted) };
  // No entry ever changes its slot, so slots never fall.
  const slotsHolding = (records: number): number => Math.max(previous?.slots ?? 0, slotsFor(records, parameters));
  if (!previous?.index.usesTrees && Math.min(capacity, written) <= smallLimit) {
    const slots = slotsHolding(Math.min(capacity, smallLimit));
    const small = layoutOf({ ...common, slots, index: exactPlan(indexSettings), trainedAt: 0 });
    if (small.stores.every(({ blocks, source }) => blocks * source.bytes <= MAX_BUFFER_BYTES)) yield small;
  }
  const slots = slotsHolding(capacity);
  const kept = previous && !previous.index.isDueForTraining({ ...previous, written }) ? previous : undefined;
  for (const index of INDEXES.graph.plansFor({ settings: indexSettings, slots, written, kept: kept?.index })) {
    const trainedAt = kept && index.sharesModelWith(kept.index) ? kept.trainedAt : written;
    yield layoutOf({ ...common, slots, index, trainedAt });
  }
}

/** Chooses the capacity and the index of the next snapshot, or says why nothing fits. */
export function chooseLayout(need: Need, parameters: Parameters): Layout {
  let leastBytes = Number.POSITIVE_INFINITY;
  let last: Layout | undefined;
  for (const layout of candidates(need, parameters)) {
    last = layout;
    if (layout.index.refusal) continue;
    const { usedBytes, budgetBytes } = memoryBudgetOf(layout, parameters);
    if (usedBytes <= budgetBytes) return layout;
    leastBytes = Math.min(leastBytes, usedBytes);
  }
  const what = `a capacity of ${last?.capacity} records with these settings`;
  if (leastBytes === Number.POSITIVE_INFINITY) {
    throw new OnyxError('TOO_LARGE', `Onyx cannot build ${what}: ${last?.index.refusal}. Split the collection.`);
  }
  throw invalid(
    `memory is ${megabytes(need.settings.memory ?? 0)}, but ${what} needs at least ${megabytes(leastBytes)}. ` +
      'Raise memory, or lower maxRecordBytes or hintBytes.',
  );
}

/** Under a fixed capacity, a `memory` that is too small is known at once, long before the records come. */
export function checkFitsWhenFull(settings: Settings, parameters: Parameters): void {
  const { capacity } = settings;
  if (capacity !== undefined) chooseLayout({ settings, liveCount: capacity, inserted: capacity }, parameters);
}

/** The least `workMemory` with which this layout can be built. A small collection needs no more than it does to serve. */
export function leastWorkBytes({ index, slots, settings }: Layout): number {
  return index.usesTrees ? index.memory.buildBytes + Catalog.bytesFor(slots, settings) : 0;
}

export function checkWorkMemory(layout: Layout, workBytes: number): void {
  if (leastWorkBytes(layout) <= workBytes) return;
  throw new OnyxError(
    'TOO_LARGE',
    `Building a capacity of ${layout.capacity} records needs a workMemory of at least ${megabytes(leastWorkBytes(layout))}, ` +
      `but it is ${megabytes(workBytes)}. Raise workMemory.`,
  );
}
