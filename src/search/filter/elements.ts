import type { Bitset } from '../../slots/bitset.js';
import type { WantedHashes } from './hash-column.js';
import type { Sweep } from './sweep.js';

/** Where a keyword or tags field keeps the hashes of each slot's values. Its column knows how many each slot has. */
export interface Elements {
  /** What comes before a value's JSON when it is hashed. */
  readonly prefix: string;
  /** Gives a slot that had `oldCount` elements these instead. */
  set(slot: number, hashes: Uint32Array, oldCount: number): void;
  /** Whether a slot, which has as many elements as there are hashes, has exactly these, in this order. */
  equals(slot: number, hashes: Uint32Array): boolean;
  /** The slots with an element that is wanted. */
  slotsWith(wanted: WantedHashes, sweep: Sweep): Promise<Bitset>;
  /** The slots with an element that is not. `NO_HASH` must be wanted. */
  slotsWithOther(wanted: WantedHashes, sweep: Sweep): Promise<Bitset>;
  state(): ArrayBufferView[];
}
