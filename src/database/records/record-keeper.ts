import type { BlockStore } from '../../oram/block-store.js';
import type { RowGroup } from '../../vault/log/changes.js';
import type { PartialRecord } from '../api/types.js';
import type { RecordBody, StoredBody } from '../schema/record-body.js';
import type { Tails } from './tails.js';

export type BodyVisitor = (slot: number, body: StoredBody) => void;

/** Records to store, each at its slot. `NO_BLOCK` is padding. */
export interface Arrivals {
  slots: Uint32Array;
  bodies: (RecordBody | undefined)[];
  /** Slots whose present records may be overwritten. */
  vacated: number[];
}

export interface StoreRows extends RowGroup {
  /** Whether their store has them already. */
  isStored?: boolean;
}

/** Where some records would go. */
export interface Placement {
  /** For each record, its entry's `record` column. */
  cells: Uint8Array;
  /** The pages that would then be in use. It is a secret, and infinite if the records do not fit. */
  usedPages: number;
  /** The tails of these records, and the length of the longest. */
  tails: Tails;
  longestTail: number;
  /**
   * The rows that go with those entries. Making them takes one access for each record, padding included. If they only
   * add records at free slots, which no search can reach, that access may store them `early` too.
   */
  otherRows(blocks: BlockStore, early: boolean): Promise<StoreRows[]>;
}

/** The only code that knows how ids, text and metadata lie in blocks. It keeps in memory what it needs to find them. */
export interface RecordKeeper {
  /** The vault's array that holds the records' bytes. */
  readonly array: number;
  /** Takes in rows from the snapshot or from a commit, and shows `visit` each live record that they complete. */
  take(group: RowGroup, visit: BodyVisitor): void;
  /** Ends a pass or a commit. An entry whose record has not come is `CORRUPT`. */
  checkComplete(): void;
  /** Makes another pass over `array` alone show every record again. */
  rewind(): void;
  remove(slot: number): void;
  /** The record in each slot, by exactly one read for each. `NO_BLOCK` gives undefined. */
  read(blocks: BlockStore, slots: Uint32Array): Promise<(PartialRecord | undefined)[]>;
  /** Works out how to store records. It changes nothing, and makes no request. */
  place(arrivals: Arrivals): Promise<Placement>;
  /** Arrays whose sizes follow from the layout. With the tails, they restore this keeper. */
  state(): ArrayBufferView[];
}
