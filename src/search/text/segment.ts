import { sum } from '../../sum.js';

/** In place of the slot of a document whose record has been deleted or replaced. */
export const DEAD = 0xffff_ffff;

/** Posting lists side by side, in the rising order of their terms' keys. */
export interface Lists {
  keys: Float64Array;
  starts: Uint32Array;
  bytes: Uint8Array;
}

/**
 * The postings of some documents. A document is one version of one record, and has a number only within its segment.
 * Postings name documents, never slots, so none can reach a record that takes the slot later. Nothing in a segment ever
 * changes but that a document dies.
 */
export class Segment {
  liveCount = 0;
  /** The lengths of the live documents together. */
  liveLength = 0;
  private readonly totalLength: number;

  constructor(
    readonly lists: Lists,
    /** Each document's slot, and its length in terms. */
    readonly slots: Uint32Array,
    readonly lengths: Uint32Array,
  ) {
    let totalLength = 0;
    for (let document = 0; document < slots.length; document++) {
      totalLength += lengths[document];
      if (slots[document] === DEAD) continue;
      this.liveCount++;
      this.liveLength += lengths[document];
    }
    this.totalLength = totalLength;
  }

  get arrays(): ArrayBufferView[] {
    const { keys, starts, bytes } = this.lists;
    return [keys, starts, bytes, this.slots, this.lengths];
  }

  get bytes(): number {
    return sum(this.arrays.map(({ byteLength }) => byteLength));
  }

  /** About what part of its bytes the dead documents take. */
  get deadShare(): number {
    return 1 - (this.liveLength + this.liveCount) / (this.totalLength + this.slots.length);
  }

  kill(document: number): void {
    this.slots[document] = DEAD;
    this.liveCount--;
    this.liveLength -= this.lengths[document];
  }

  /** Where a term's list begins, or -1. */
  find(key: number): number {
    const { keys, starts } = this.lists;
    let [low, high] = [0, keys.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (keys[middle] < key) low = middle + 1;
      else high = middle;
    }
    return low < keys.length && keys[low] === key ? starts[low] : -1;
  }
}
