import { HASH_WORDS } from '../../crypto/keyed-hash.js';
import { PagedArray } from '../../slots/paged-array.js';

export const NOT_FOUND = -1;
const TABLE_SLACK = 1.2;

function cellsFor(positions: number): number {
  return Math.floor(positions * TABLE_SLACK) + 1;
}

/** Finds the position at which a keyed hash was stored, with no object per entry. */
export class HashIndex {
  readonly hashes: PagedArray<Uint32Array>;
  /** Open addressing with linear probing. A cell holds a position plus one, or 0. */
  private readonly table: PagedArray<Uint32Array>;

  constructor(positions: number) {
    this.hashes = new PagedArray(Uint32Array, positions, HASH_WORDS);
    this.table = new PagedArray(Uint32Array, cellsFor(positions));
  }

  static bytesFor(positions: number): number {
    return 4 * (positions * HASH_WORDS + cellsFor(positions));
  }

  /** An index in which each of the hashes is found at its last position. */
  static of(hashes: Uint32Array, positions: number = hashes.length / HASH_WORDS): HashIndex {
    const index = new HashIndex(positions);
    for (let at = 0; at < hashes.length; at += HASH_WORDS) index.set(at / HASH_WORDS, hashes, at);
    return index;
  }

  /** Stores the hash at `words[at]` in an unused position. From now on it is found there, not at any earlier one. */
  set(position: number, words: Uint32Array, at: number): void {
    this.table.set(this.cellOf(words, at), position + 1);
    const page = this.hashes.pageOf(position);
    const start = this.hashes.startOf(position);
    for (let word = 0; word < HASH_WORDS; word++) page[start + word] = words[at + word];
  }

  find(words: Uint32Array, at: number): number {
    return this.table.get(this.cellOf(words, at)) - 1;
  }

  /** Makes a position unused. The cells that follow close the gap, so that churn never clogs the table. */
  delete(position: number): void {
    const { hashes, table } = this;
    let gap = this.cellOf(hashes.pageOf(position), hashes.startOf(position));
    if (table.get(gap) !== position + 1) return;
    const stepsBetween = (from: number, to: number): number => (to - from + table.rows) % table.rows;
    for (let cell = this.after(gap); table.get(cell) !== 0; cell = this.after(cell)) {
      const home = this.homeOf(hashes.get(table.get(cell) - 1));
      if (stepsBetween(home, cell) < stepsBetween(gap, cell)) continue;
      table.set(gap, table.get(cell));
      gap = cell;
    }
    table.set(gap, 0);
  }

  state(): ArrayBufferView[] {
    return [...this.hashes.pages, ...this.table.pages];
  }

  /** Whether a restored `state` lets every look-up end. */
  isSound(): boolean {
    const { pages } = this.table;
    for (const page of pages) {
      for (let cell = 0; cell < page.length; cell++) if (page[cell] > this.hashes.rows) return false;
    }
    return pages.some((page) => page.includes(0));
  }

  private homeOf(firstWord: number): number {
    return Math.floor((firstWord / 2 ** 32) * this.table.rows);
  }

  private after(cell: number): number {
    return cell + 1 === this.table.rows ? 0 : cell + 1;
  }

  private cellOf(words: Uint32Array, at: number): number {
    const { hashes, table } = this;
    for (let cell = this.homeOf(words[at]); ; cell = this.after(cell)) {
      const position = table.get(cell) - 1;
      if (position === NOT_FOUND) return cell;
      const page = hashes.pageOf(position);
      const start = hashes.startOf(position);
      if (page[start] === words[at] && page[start + 1] === words[at + 1] && page[start + 2] === words[at + 2]) {
        return cell;
      }
    }
  }
}
