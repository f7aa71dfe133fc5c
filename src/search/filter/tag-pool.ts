import { assert } from '../../errors.js';
import { Bitset } from '../../slots/bitset.js';
import type { PagedArray } from '../../slots/paged-array.js';
import { HashColumn, NO_HASH } from './hash-column.js';
import { columnArray } from './sweep.js';

/** A link is a row plus one, or this. */
export const NO_LINK = 0;
const FIRST_RUNG_ROWS = 1024;
/** It has 2^31 rows. */
const LAST_RUNG = 21;

function rowsAt(rung: number): number {
  return FIRST_RUNG_ROWS * 2 ** rung;
}

/**
 * The packed tags of all fields: a row for each, with its hash, its slot, and a link to the next of its list. Rows are
 * all alike, so a freed one serves any later tag, and churn neither grows the pool nor needs a compaction.
 *
 * How many tags there are is a secret. So the number of rows only ever doubles, and every size follows from the rung.
 */
export class TagPool {
  rung = 0;
  hashes = new HashColumn(FIRST_RUNG_ROWS);
  slots: PagedArray<Uint32Array> = columnArray(Uint32Array, FIRST_RUNG_ROWS);
  links: PagedArray<Uint32Array> = columnArray(Uint32Array, FIRST_RUNG_ROWS);
  /** The number of rows ever used, and the link to the first of them that is free again. */
  private readonly counters = new Uint32Array(2);

  static bytesFor(rung: number): number {
    return 8 + rowsAt(rung) * (HashColumn.ROW_BYTES + 8);
  }

  raiseTo(rung: number): void {
    assert(Number.isInteger(rung) && rung <= LAST_RUNG, 'a collection has at most 2^31 packed tags');
    if (rung <= this.rung) return;
    const rows = rowsAt(rung);
    this.hashes = new HashColumn(rows, this.hashes);
    this.slots = columnArray(Uint32Array, rows, 1, this.slots);
    this.links = columnArray(Uint32Array, rows, 1, this.links);
    this.rung = rung;
  }

  /** Puts a tag in front of the list at `next`, and returns the link to it. */
  prepend(slot: number, hashes: Uint32Array, at: number, next: number): number {
    const row = this.takeRow();
    this.hashes.set(row, hashes, at);
    this.slots.set(row, slot);
    this.links.set(row, next);
    return row + 1;
  }

  /** Frees the first tag of a list, and returns the link to the others. */
  shift(link: number): number {
    const next = this.links.get(link - 1);
    this.hashes.set(link - 1, NO_HASH, 0);
    this.links.set(link - 1, this.counters[1]);
    this.counters[1] = link;
    return next;
  }

  state(): ArrayBufferView[] {
    return [this.counters, ...this.hashes.state(), ...this.slots.pages, ...this.links.pages];
  }

  /** Whether every link of a restored `state` leads to a row, and no row is led to twice, as one in a loop would be. */
  isSound(): boolean {
    const [used, firstFree] = this.counters;
    if (used > this.links.rows || firstFree > used) return false;
    const reached = new Bitset(used + 1);
    reached.add(firstFree);
    for (let row = 0; row < used; row++) {
      const link = this.links.get(row);
      if (link > used || (link !== NO_LINK && reached.has(link))) return false;
      reached.add(link);
    }
    return true;
  }

  private takeRow(): number {
    const { counters } = this;
    if (counters[1] === NO_LINK) {
      if (counters[0] === this.links.rows) this.raiseTo(this.rung + 1);
      return counters[0]++;
    }
    const row = counters[1] - 1;
    counters[1] = this.links.get(row);
    return row;
  }
}
