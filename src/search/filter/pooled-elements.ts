import { HASH_WORDS } from '../../crypto/keyed-hash.js';
import { Bitset } from '../../slots/bitset.js';
import { PagedArray } from '../../slots/paged-array.js';
import type { Elements } from './elements.js';
import type { WantedHashes } from './hash-column.js';
import type { Sweep } from './sweep.js';
import { NO_LINK, type TagPool } from './tag-pool.js';

/** One field's lists in the pool of tags. A slot costs one link, and each of its tags one row. */
export class PooledElements implements Elements {
  /** It keeps equal tags of two fields apart. */
  readonly prefix: string;
  private readonly pool: TagPool;
  private readonly firstLinks: PagedArray<Uint32Array>;

  constructor(pool: TagPool, slots: number, fieldNumber: number) {
    this.prefix = `${fieldNumber}:`;
    this.pool = pool;
    this.firstLinks = new PagedArray(Uint32Array, slots);
  }

  static bytesFor(slots: number): number {
    return 4 * slots;
  }

  set(slot: number, hashes: Uint32Array, oldCount: number): void {
    const { pool } = this;
    let link = this.firstLinks.get(slot);
    for (let freed = 0; freed < oldCount; freed++) link = pool.shift(link);
    for (let at = hashes.length - HASH_WORDS; at >= 0; at -= HASH_WORDS) link = pool.prepend(slot, hashes, at, link);
    this.firstLinks.set(slot, link);
  }

  equals(slot: number, hashes: Uint32Array): boolean {
    const { pool } = this;
    for (let at = 0, link = this.firstLinks.get(slot); at < hashes.length; at += HASH_WORDS) {
      if (!pool.hashes.holds(link - 1, hashes, at)) return false;
      link = pool.links.get(link - 1);
    }
    return true;
  }

  /** It sweeps the unused rows too, so that its time follows the rung and not the number of tags. */
  async slotsWith(wanted: WantedHashes, sweep: Sweep): Promise<Bitset> {
    const { pool } = this;
    const slots = new Bitset(this.firstLinks.rows);
    await sweep.forEachMember(await pool.hashes.rowsWith(wanted, sweep), (row) => slots.add(pool.slots.get(row)));
    return slots;
  }

  async slotsWithOther(wanted: WantedHashes, sweep: Sweep): Promise<Bitset> {
    const rows = await this.pool.hashes.rowsWith(wanted, sweep);
    const slots = new Bitset(this.firstLinks.rows);
    await sweep.forEachPage(slots.size, (first, end) => {
      for (let slot = first; slot < end; slot++) {
        let link = this.firstLinks.get(slot);
        while (link !== NO_LINK && rows.has(link - 1)) link = this.pool.links.get(link - 1);
        if (link !== NO_LINK) slots.add(slot);
      }
    });
    return slots;
  }

  state(): ArrayBufferView[] {
    return this.firstLinks.pages;
  }
}
