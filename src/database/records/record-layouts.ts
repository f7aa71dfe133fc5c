import type { Layout } from '../schema/layout.js';
import { PackedRecords } from './packed.js';
import { PaddedRecords } from './padded.js';
import type { RecordKeeper } from './record-keeper.js';
import type { Tails } from './tails.js';

/** An empty keeper for a layout's records. Its owner keeps `tails` current. */
export function newRecordKeeper(layout: Layout, tails: Tails): RecordKeeper {
  return layout.pages ? new PackedRecords(layout, layout.pages, tails) : new PaddedRecords(layout);
}

/** The memory that such a keeper takes, its tails included. */
export function recordKeeperBytes({ slots, pages }: Layout): number {
  return pages ? PackedRecords.bytesFor(slots, pages) : 0;
}
