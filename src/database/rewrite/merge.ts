import { NO_BLOCK } from '../../oram/block-store.js';
import type { Catalog } from '../../search/filter/catalog.js';
import type { Bitset } from '../../slots/bitset.js';
import { leavingSlots, type Outcome } from '../commit/outcome.js';
import type { Layout } from '../schema/layout.js';
import type { Scanner } from '../stored/scanner.js';
import type { Incoming } from './incoming.js';

/** What goes into a new snapshot, and where. No entry changes its slot. */
export interface Merge {
  old: Scanner;
  /** The old slots whose records stay. */
  surviving: Bitset;
  incoming: Incoming;
  /** Each incoming record's slot, or `NO_BLOCK`. They rise with the position. */
  slots: Uint32Array;
  layout: Layout;
  nextId: number;
}

/** The records that are stored take the lowest slots that no surviving record holds. */
function assignSlots(stored: Bitset, surviving: Bitset): Uint32Array {
  const slots = new Uint32Array(stored.size).fill(NO_BLOCK);
  let slot = 0;
  for (const position of stored) {
    while (surviving.has(slot)) slot++;
    slots[position] = slot++;
  }
  return slots;
}

export function mergeOf(old: Scanner, catalog: Catalog, incoming: Incoming, outcome: Outcome, layout: Layout): Merge {
  const surviving = catalog.live.copy();
  for (const slot of leavingSlots(outcome)) surviving.delete(slot);
  const nextId = old.nextId + (outcome.refusal ? 0 : incoming.numbered);
  return { old, surviving, incoming, slots: assignSlots(outcome.stored, surviving), layout, nextId };
}
