import { OnyxError } from '../../errors.js';
import { MAX_BUFFER_BYTES } from '../../oram/shape.js';
import { exactPlan } from '../../search/exact/kind.js';
import { Catalog } from '../../search/filter/catalog.js';
import { INDEXES } from '../../search/indexes.js';
import { invalid } from '../api/arguments.js';
import { limits } from '../api/limits.js';
import { longestRung, totalRung } from '../records/tails.js';
import { type Layout, layoutOf, type Pages } from '../schema/layout.js';
import { fieldsOf, type Settings } from '../schema/settings.js';
import { type Parameters, rungFor, slotsFor } from './capacity.js';
import { memoryBudgetOf } from './memory-budget.js';
import { EMPTY_PACKING, type Packing } from './packing.js';

/** Growth by upserts takes large steps, so that its cost for each record stays small. */
const GROWTH = 1.5;
/** Pages beyond those in use: for the records that the capacity still has room for, and the gaps that churn leaves. */
const PAGE_SLACK = 1.12;

/**
 * How the capacity follows the records. `fit` takes their rung, even if that is lower than before. `keep` takes it only
 * if it is higher. `grow` then goes further, since more records are on their way.
 */
export type Sizing = 'fit' | 'keep' | 'grow';

/** What the next snapshot has to hold. */
export interface Need {
  settings: Settings;
  /** A secret. Nothing but its rung on the ladder is used, and not even that under a fixed capacity. */
  liveCount: number;
  /** Secrets too, of which only rungs are used. Absent if the records are padded, or not known yet. */
  packing?: Packing;
  /** Records written since the previous snapshot, and those of them that arrive with this one, counted as submitted. */
  inserted: number;
  arriving?: number;
  previous?: Layout;
  sizing?: Sizing;
}

function megabytes(bytes: number): string {
  return `${bytes} bytes (${(bytes / 1e6).toFixed(1)} MB)`;
}

function capacitiesFor({ settings, liveCount, previous, sizing }: Need, { smallLimit }: Parameters): number[] {
  if (settings.capacity !== undefined) return [settings.capacity];
  const [rung, before] = [Math.min(limits.capacity, rungFor(liveCount)), previous?.capacity ?? 0];
  if (sizing === 'fit') return [rung];
  if (sizing !== 'grow' || rung <= Math.max(before, smallLimit)) return [Math.max(rung, before)];
  // The large step is a luxury, which a tight `memory` can do without.
  return [Math.max(rung, Math.min(limits.capacity, rungFor(GROWTH * before))), rung];
}

function pageCapacityFor(
  { settings, liveCount, packing = EMPTY_PACKING, previous, sizing }: Need,
  records: number,
): number {
  const rung = rungFor(packing.usedPages * PAGE_SLACK);
  if (sizing !== 'grow' || !previous?.pages) return rung;
  const tookLargeStep = settings.capacity === undefined && records > Math.max(previous.capacity, rungFor(liveCount));
  if (tookLargeStep) return rungFor(GROWTH * rung);
  const before = (previous.pages.capacity * previous.pages.bytes) / packing.pageBytes;
  return Math.max(rung, rungFor(rung > before ? GROWTH * before : before));
}

function pagesFor(need: Need, records: number, slots: number): Pages | undefined {
  if (need.settings.recordLayout !== 'packed') return undefined;
  const { pageBytes, tailBytes, longestTail } = need.packing ?? EMPTY_PACKING;
  const capacity = Math.min(records, pageCapacityFor(need, records));
  const tails = {
    tailBytes: totalRung(tailBytes),
    plannedTailBytes: totalRung(tailBytes),
    longestTail: longestRung(longestTail),
  };
  // Each row that is submitted counts as a whole page, so the pages need the same headroom as the slots.
  return { bytes: pageBytes, capacity, count: capacity + slots - records, used: capacity, ...tails };
}

/** Fewer slots give the records new numbers. An index that refers to slots must then be built afresh, which takes long. */
function slotsAfter({ previous, sizing }: Need, wanted: number): number {
  if (!previous) return wanted;
  const isWorthShrinking = sizing === 'fit' && (previous.index.reusesSlots || wanted <= 0.75 * previous.slots);
  return isWorthShrinking ? wanted : Math.max(wanted, previous.slots);
}

/** The layouts of one capacity that would serve, the best first. */
function* candidates(need: Need, capacity: number, parameters: Parameters): Generator<Layout> {
  const { settings, inserted, arriving = inserted, previous, sizing } = need;
  const { smallLimit } = parameters;
  const written = (previous?.written ?? 0) + inserted;
  const occupied = Math.min(capacity, (previous?.occupied ?? 0) + inserted, (previous?.slots ?? 0) + arriving);
  const sizesFor = (records: number): Pick<Layout, 'slots' | 'pages'> => {
    const slots = slotsAfter(need, slotsFor(records, parameters));
    return { slots, pages: pagesFor(need, records, slots) };
  };
  const common = { settings, capacity, written, occupied };
  if ((sizing === 'fit' || !previous?.index.usesTrees) && Math.min(capacity, written) <= smallLimit) {
    const small = layoutOf({
      ...common,
      ...sizesFor(Math.min(capacity, smallLimit)),
      index: exactPlan(settings),
      trainedAt: 0,
    });
    if (small.stores.every(({ blocks, source }) => blocks * source.bytes <= MAX_BUFFER_BYTES)) yield small;
  }
  const sizes = sizesFor(capacity);
  const mayKeep =
    previous && sizes.slots >= previous.slots && !previous.index.isDueForTraining({ ...previous, written });
  const kept = mayKeep ? previous : undefined;
  for (const index of INDEXES[settings.index].plansFor({ settings, slots: sizes.slots, written, kept: kept?.index })) {
    const trainedAt = kept && index.sharesModelWith(kept.index) ? kept.trainedAt : written;
    yield layoutOf({ ...common, ...sizes, index, trainedAt });
  }
}

/** Chooses the capacity and the index of the next snapshot, or says why nothing fits. */
export function chooseLayout(need: Need, parameters: Parameters, workBytes = Number.POSITIVE_INFINITY): Layout {
  let leastBytes = Number.POSITIVE_INFINITY;
  let last: Layout | undefined;
  let unbuildable: Layout | undefined;
  for (const capacity of capacitiesFor(need, parameters)) {
    for (const layout of candidates(need, capacity, parameters)) {
      last = layout;
      if (layout.index.refusal) continue;
      const { usedBytes, budgetBytes } = memoryBudgetOf(layout, parameters);
      leastBytes = Math.min(leastBytes, usedBytes);
      if (usedBytes > budgetBytes) continue;
      if (leastWorkBytes(layout) <= workBytes) return layout;
      unbuildable = layout;
      break;
    }
  }
  if (unbuildable) throw tooLittleWorkMemory(unbuildable, workBytes);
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
  return index.usesTrees ? index.memory.buildBytes + Catalog.bytesFor(slots, fieldsOf(settings)) : 0;
}

function tooLittleWorkMemory(layout: Layout, workBytes: number): OnyxError {
  return new OnyxError(
    'TOO_LARGE',
    `Building a capacity of ${layout.capacity} records needs a workMemory of at least ${megabytes(leastWorkBytes(layout))}, ` +
      `but it is ${megabytes(workBytes)}. Raise workMemory.`,
  );
}

/** The layout of a checkpoint that trains afresh, if the new index leaves the entries' columns and the trees as they are. */
export function retrainedInPlace(layout: Layout, parameters: Parameters): Layout | undefined {
  const { settings, slots, written } = layout;
  const shapeOf = (one: Layout): string =>
    JSON.stringify([one.geometry.columns, memoryBudgetOf(one, parameters).trees]);
  for (const index of INDEXES[settings.index].plansFor({ settings, slots, written, kept: undefined })) {
    const next = layoutOf({ ...layout, index, trainedAt: written });
    if (!index.refusal && Object.keys(index.stores).length === 0 && shapeOf(next) === shapeOf(layout)) return next;
  }
  return undefined;
}
