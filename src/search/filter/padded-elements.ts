import { HASH_WORDS } from '../../crypto/keyed-hash.js';
import { assert } from '../../errors.js';
import type { Bitset } from '../../slots/bitset.js';
import type { Elements } from './elements.js';
import { HashColumn, NO_HASH, type WantedHashes } from './hash-column.js';
import type { Sweep } from './sweep.js';

/** A fixed number of places for every slot, so that the size shows nothing of what is stored. */
export class PaddedElements implements Elements {
  readonly prefix = '';
  /** The first element of every slot, then the second of every slot, and so on. */
  private readonly places: HashColumn[];
  /** The longest list so far. A filter leaves out the places beyond it. */
  private readonly longest = new Uint32Array(1);

  constructor(slots: number, width: number) {
    this.places = Array.from({ length: width }, () => new HashColumn(slots));
  }

  static bytesFor(slots: number, width: number): number {
    return Uint32Array.BYTES_PER_ELEMENT + slots * width * HashColumn.ROW_BYTES;
  }

  set(slot: number, hashes: Uint32Array, oldCount: number): void {
    const count = hashes.length / HASH_WORDS;
    assert(count <= this.places.length, 'a list is checked against maxTags before it is stored');
    for (let place = 0; place < count; place++) this.places[place].set(slot, hashes, place * HASH_WORDS);
    for (let place = count; place < oldCount; place++) this.places[place].set(slot, NO_HASH, 0);
    this.longest[0] = Math.max(this.longest[0], count);
  }

  equals(slot: number, hashes: Uint32Array): boolean {
    for (let place = 0; place * HASH_WORDS < hashes.length; place++) {
      if (!this.places[place].holds(slot, hashes, place * HASH_WORDS)) return false;
    }
    return true;
  }

  slotsWith(wanted: WantedHashes, sweep: Sweep): Promise<Bitset> {
    return this.inAnyPlace((place) => place.rowsWith(wanted, sweep));
  }

  slotsWithOther(wanted: WantedHashes, sweep: Sweep): Promise<Bitset> {
    return this.inAnyPlace(async (place) => (await place.rowsWith(wanted, sweep)).invert());
  }

  state(): ArrayBufferView[] {
    return [this.longest, ...this.places.flatMap((place) => place.state())];
  }

  private async inAnyPlace(find: (place: HashColumn) => Promise<Bitset>): Promise<Bitset> {
    const slots = await find(this.places[0]);
    for (const place of this.places.slice(1, this.longest[0])) slots.unite(await find(place));
    return slots;
  }
}
