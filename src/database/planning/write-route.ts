// Whether a write goes into the log or into a new snapshot. The host sees which, so all here follows from public counts.
import { OnyxError } from '../../errors.js';
import { frameBytesFor } from '../../vault/frame.js';
import { LOG_MEMORY_SHARE } from '../stored/scanner.js';
import type { Version } from '../stored/version.js';
import type { Allowance } from './capacity.js';

const LEAST_LOG_LIMIT_BYTES = 4 * 2 ** 20;
const MOST_FRAME_BYTES = 2 ** 30;
const SLOT_BYTES = 4;
const FRAME_COUNTS_BYTES = 36;

/** Rough costs in microseconds. Only their ratio matters, and that only near the point where both ways cost the same. */
const INSERT_COST_PER_ENTRY_BYTE = 0.25;
const REWRITE_COST = { fixed: 300_000, perSlot: 15, perEntryByte: 0.025 };

/** A write, in counts as submitted. */
export interface WriteSize {
  upserts: number;
  deletes: number;
  updates: number;
  filtered: boolean;
}

function frameBytesOf({ layout }: Version, { upserts, deletes, updates, filtered }: WriteSize): number {
  const upsertBytes = 2 * SLOT_BYTES + layout.entryBytes + layout.index.insertCost.logBytes;
  const rowBytes = upserts * upsertBytes + deletes * SLOT_BYTES + updates * (SLOT_BYTES + layout.record.bytes);
  return frameBytesFor(FRAME_COUNTS_BYTES + rowBytes + (filtered ? Math.ceil(layout.slots / 8) : 0));
}

/** A pass holds the log in `workMemory`; and a log much longer than its snapshot wastes disk and slows every load. */
function overrunsLog({ workBytes }: Allowance, version: Version, size: WriteSize): boolean {
  const worthwhileBytes = Math.max(LEAST_LOG_LIMIT_BYTES, 2 * version.entry.snapshots[0].bytes);
  const frameBytes = frameBytesOf(version, size);
  const mostBytes = Math.min(LOG_MEMORY_SHARE * workBytes, worthwhileBytes);
  return frameBytes > MOST_FRAME_BYTES || version.head.bytes + frameBytes > mostBytes;
}

function isRebuildCheaper({ layout }: Version, upserts: number): boolean {
  const { index, entryBytes, slots } = layout;
  if (!index.usesTrees) return false;
  const inserts = upserts * (index.insertCost.microseconds + INSERT_COST_PER_ENTRY_BYTE * entryBytes);
  const perSlot = REWRITE_COST.perSlot + REWRITE_COST.perEntryByte * entryBytes;
  return inserts > REWRITE_COST.fixed + slots * perSlot + upserts * index.insertCost.buildMicroseconds;
}

/** Whether deletions and upserts go into a new snapshot rather than into the log. */
export function needsRewrite(allowance: Allowance, version: Version, size: WriteSize): boolean {
  const { layout, head } = version;
  const inserted = head.inserted + size.upserts;
  const written = layout.written + inserted;
  if (layout.occupied + inserted > layout.slots || overrunsLog(allowance, version, size)) return true;
  if (!layout.index.usesTrees && Math.min(layout.capacity, written) > allowance.parameters.smallLimit) return true;
  return layout.index.isDueForTraining({ ...layout, written }) || isRebuildCheaper(version, size.upserts);
}

/** Updates always go into the log. This says whether it must be emptied first. */
export function needsCompactionFirst(allowance: Allowance, version: Version, updates: number): boolean {
  const size = { upserts: 0, deletes: 0, updates, filtered: false };
  const frameBytes = frameBytesOf(version, size);
  if (frameBytes > MOST_FRAME_BYTES) {
    const message = `${updates} updates take ${frameBytes} bytes, but a commit holds at most ${MOST_FRAME_BYTES}. Split the batch.`;
    throw new OnyxError('TOO_LARGE', message);
  }
  return version.head.bytes > 0 && overrunsLog(allowance, version, size);
}
