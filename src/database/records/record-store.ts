import type { BlockStore } from '../../oram/block-store.js';
import type { RowGroup } from '../../vault/changes.js';
import type { PartialRecord } from '../api/types.js';
import type { RecordBody, StoredBody } from '../schema/record-body.js';

export type BodyVisitor = (slot: number, body: StoredBody) => void;

/** What storing some records would write. */
export interface RecordDraft {
  /** For each record, its entry's `record` column. */
  cells: Uint8Array;
}

/** The only code that knows how ids, text and metadata lie in blocks. It keeps in memory what it needs to find them. */
export interface RecordStore {
  /** Takes in rows from the snapshot or from a commit, and shows `visit` each live record that they complete. */
  take(group: RowGroup, visit: BodyVisitor): void;
  /** The record in each slot, by exactly one read for each. `NO_BLOCK` gives undefined. */
  read(blocks: BlockStore, slots: Uint32Array): Promise<(PartialRecord | undefined)[]>;
  /** Works out how to store each body at its slot, and changes nothing. `NO_BLOCK` is padding. */
  draft(blocks: BlockStore, slots: Uint32Array, bodies: (RecordBody | undefined)[]): Promise<RecordDraft>;
}
