// Whether a write goes into the log or into a new snapshot, and what upkeep is due after it. The host sees both, so all
// here follows from public counts.
import { frameBytesFor } from '../../vault/log/frame.js';
import type { BackgroundTask } from '../api/types.js';
import { TAIL_HEADER_BYTES } from '../records/tails.js';
import type { Layout } from '../schema/layout.js';
import { TALLY_BYTES, type Tally } from '../schema/tally.js';
import { LOG_MEMORY_SHARE } from '../stored/scanner.js';
import type { Version } from '../stored/version.js';
import type { Resources } from './capacity.js';
import { tailBudget } from './packing.js';
import { MOST_FRAME_BYTES } from './room.js';

const SLOT_BYTES = 4;
const FRAME_COUNTS_BYTES = 60 + TALLY_BYTES;

/** Rough costs in microseconds. Only their ratio matters, and that only near the point where both ways cost the same. */
const INSERT_COST_PER_BYTE = 0.03;
const REWRITE_COST = { fixed: 300_000, perSlot: 10, perByte: 0.012 };

/** A write, in counts as submitted. */
export interface WriteSize {
  upserts: number;
  deletes: number;
  updates: number;
  filtered: boolean;
}

export const NO_WRITE: WriteSize = { upserts: 0, deletes: 0, updates: 0, filtered: false };

/** It can be more, if a record with a longer tail has come since the snapshot. */
export function frameBytesOf(layout: Layout, { upserts, deletes, updates, filtered }: WriteSize): number {
  const { pages } = layout;
  const records = upserts + updates;
  const upsertBytes = 2 * SLOT_BYTES + layout.entryBytes + layout.index.insertCost.logBytes;
  const entryBytes = upserts * upsertBytes + deletes * SLOT_BYTES + updates * (SLOT_BYTES + layout.record.bytes);
  const pageBytes = pages ? records * (SLOT_BYTES + pages.bytes) : 0;
  const tailBytes = pages ? Math.min(records * (TAIL_HEADER_BYTES + pages.longestTail), pages.tailBytes) : 0;
  const filterBytes = filtered ? Math.ceil(layout.slots / 8) : 0;
  return frameBytesFor(FRAME_COUNTS_BYTES + entryBytes + pageBytes + tailBytes + filterBytes);
}

/** Whether a rewrite takes so little time that the write which makes it due may as well wait for it. */
export function isQuick({ parameters }: Resources, { layout, entry }: Version): boolean {
  const nextBytes = Math.max(entry.snapshots[0].bytes, layout.capacity * layout.entryBytes);
  return nextBytes <= parameters.quickBytes;
}

/** Whether the log can be folded into a new snapshot with the trees left as they are. */
export function canCheckpoint({ index }: Layout): boolean {
  return index.usesTrees && index.reusesSlots;
}

/**
 * A log is folded at three quarters of its snapshot's size, or sooner if a pass could not hold it in memory. But each fold writes the
 * whole snapshot, so never before a sixteenth. Writes go on meanwhile, up to twice this.
 */
export function logLimit({ workBytes, parameters }: Resources, { entry }: Version): number {
  const snapshotBytes = entry.snapshots[0].bytes;
  const affordable = Math.max((LOG_MEMORY_SHARE * workBytes) / 2, snapshotBytes / 16);
  return Math.min(affordable, Math.max(parameters.leastLogBytes, 0.75 * snapshotBytes));
}

function writtenAfter({ layout, head }: Version, upserts: number): number {
  return layout.written + head.inserted + upserts;
}

function outgrowsSmall({ parameters }: Resources, version: Version, upserts: number): boolean {
  const { index, capacity } = version.layout;
  return !index.usesTrees && Math.min(capacity, writtenAfter(version, upserts)) > parameters.smallLimit;
}

function isDueForTraining(version: Version, upserts: number): boolean {
  return version.layout.index.isDueForTraining({ ...version.layout, written: writtenAfter(version, upserts) });
}

/** About how long it takes to rewrite a collection and load its trees. */
export function rewriteMicroseconds({ layout, entry }: Version): number {
  return REWRITE_COST.fixed + layout.slots * REWRITE_COST.perSlot + entry.snapshots[0].bytes * REWRITE_COST.perByte;
}

function isRebuildCheaper(version: Version, upserts: number): boolean {
  const { index, entryBytes, pages } = version.layout;
  if (!index.usesTrees) return false;
  const { microseconds, buildMicroseconds } = index.insertCost;
  const rowBytes = entryBytes + (pages?.bytes ?? 0);
  const inserts = upserts * (microseconds + INSERT_COST_PER_BYTE * rowBytes);
  return inserts > rewriteMicroseconds(version) + upserts * (buildMicroseconds + REWRITE_COST.perByte * rowBytes);
}

/** Whether deletions and upserts go straight into a new snapshot. If not, they still do so when there is no room. */
export function needsRewrite(resources: Resources, version: Version, size: WriteSize): boolean {
  const { layout, head } = version;
  const { upserts } = size;
  const [frameBytes, limit] = [frameBytesOf(layout, size), logLimit(resources, version)];
  if (frameBytes > Math.min(MOST_FRAME_BYTES, limit) || isRebuildCheaper(version, upserts)) return true;
  if (upserts > 0 && layout.index.usesTrees && layout.trainedAt === 0) return true;
  if (!isQuick(resources, version) || canCheckpoint(layout)) return false;
  // Upkeep would be a rewrite in any case, which may as well take this write along.
  if (!layout.index.reusesSlots && layout.occupied + head.inserted + upserts > layout.slots) return true;
  return (
    head.bytes + frameBytes > limit || outgrowsSmall(resources, version, upserts) || isDueForTraining(version, upserts)
  );
}

/** An import of up to this many records is cheaper as one frame than as a rewrite, and can be held in memory. */
export function mostImportedByUpsert(resources: Resources, version: Version): number {
  const { layout } = version;
  if (!layout.index.usesTrees) return 0;
  const heldBytes = 4 * layout.settings.dimensions + frameBytesOf(layout, { ...NO_WRITE, upserts: 1024 }) / 1024;
  const affordable = Math.min(resources.workBytes / 16, MOST_FRAME_BYTES) / heldBytes;
  let upserts = Math.floor(Math.min(affordable, layout.capacity / 4));
  while (upserts > 0 && needsRewrite(resources, version, { ...NO_WRITE, upserts })) upserts = Math.floor(0.8 * upserts);
  return upserts;
}

/** The upkeep that is due after a commit, if any. */
export function dueTask(
  resources: Resources,
  version: Version,
  tally: Tally,
  outgrown: boolean,
): BackgroundTask | undefined {
  const { layout, head } = version;
  const { pages, settings, capacity } = layout;
  const hasLongTails = pages && tally.tailBytes > 2 * Math.max(pages.plannedTailBytes, tailBudget(settings, capacity));
  if (outgrown || hasLongTails || outgrowsSmall(resources, version, 0)) return 'growth';
  if (isDueForTraining(version, 0)) return 'training';
  return head.bytes > logLimit(resources, version) ? 'checkpoint' : undefined;
}
