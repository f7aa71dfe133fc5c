import type { Layout } from '../schema/layout.js';
import { PackedRecords } from './packed.js';
import { PaddedRecords } from './padded.js';
import type { RecordStore } from './record-store.js';
import type { Tails } from './tails.js';

/** An empty store for a layout's records. Its owner keeps `tails` current. */
export function newRecordStore(layout: Layout, tails: Tails): RecordStore {
  return layout.pages ? new PackedRecords(layout, layout.pages, tails) : new PaddedRecords(layout);
}

/** The memory that such a store takes, its tails included. */
export function recordStoreBytes({ slots, pages }: Layout): number {
  return pages ? PackedRecords.bytesFor(slots, pages) : 0;
}
