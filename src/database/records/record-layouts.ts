import type { Layout } from '../schema/layout.js';
import { PaddedRecords } from './padded.js';
import type { RecordStore } from './record-store.js';

/** An empty store for a layout's records. */
export function newRecordStore(layout: Layout): RecordStore {
  return new PaddedRecords(layout);
}
