import { HASH_WORDS } from '../../crypto/keyed-hash.js';
import { PagedArray } from '../../slots/paged-array.js';

export const NOT_FOUND = -1;
const TABLE_SLACK = 1.125;

function cellsFor(positions: number): number {
  return Math.floor(positions * TABLE_SLACK) + 1;
}

/** Finds the position at which a keyed hash was stored, with no object per entry. */
export class HashIndex {
  readonly hashes: PagedArray<Uint32Array>;
  /**
   * Open addressing with linear probing. An empty cell is 0. Any other holds a position plus one in its low bits, and
   * bits of the hash in the rest, so that a look-up passes nearly all other cells without a visit to `hashes`.
   */
  private readonly table: PagedArray<Uint32Array>;
  private readonly positionMask: number;

  constructor(positions: number) {
    this.hashes = new PagedArray(Uint32Array, positions, HASH_WORDS);
    this.table = new PagedArray(Uint32Array, cellsFor(positions));
    this.positionMask = (2 ** (32 - Math.clz32(positions)) - 1) | 0;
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
    this.table.set(this.cellOf(words, at), (words[at + 1] & ~this.positionMask) | (position + 1));
    const page = this.hashes.pageOf(position);
    const start = this.hashes.startOf(position);
    for (let word = 0; word < HASH_WORDS; word++) page[start + word] = words[at + word];
  }

  find(words: Uint32Array, at: number): number {
    return this.positionIn(this.table.get(this.cellOf(words, at)));
  }

  /** Makes a position unused. The cells that follow close the gap, so that churn never clogs the table. */
  delete(position: number): void {
    const { hashes, table } = this;
    let gap = this.cellOf(hashes.pageOf(position), hashes.startOf(position));
    if (this.positionIn(table.get(gap)) !== position) return;
    const stepsBetween = (from: number, to: number): number => (to - from + table.rows) % table.rows;
    for (let cell = this.after(gap); table.get(cell) !== 0; cell = this.after(cell)) {
      const home = this.homeOf(hashes.get(this.positionIn(table.get(cell))));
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
      for (let cell = 0; cell < page.length; cell++) {
        const position = this.positionIn(page[cell]);
        if (position >= this.hashes.rows || (position === NOT_FOUND && page[cell] !== 0)) return false;
      }
    }
    return pages.some((page) => page.includes(0));
  }

  private homeOf(firstWord: number): number {
    return Math.floor((firstWord / 2 ** 32) * this.table.rows);
  }

  private after(cell: number): number {
    return cell + 1 === this.table.rows ? 0 : cell + 1;
  }

  private positionIn(content: number): number {
    return (content & this.positionMask) - 1;
  }

  /** The cell that holds a hash, or the empty one where it belongs. */
  private cellOf(words: Uint32Array, at: number): number {
    const { table, positionMask } = this;
    const second = words[at + 1];
    for (let cell = this.homeOf(words[at]); ; cell %= table.rows) {
      const page = table.pageOf(cell);
      for (let index = table.startOf(cell); index < page.length; index++, cell++) {
        const content = page[index];
        if (content === 0) return cell;
        if (((content ^ second) & ~positionMask) === 0 && this.holds(this.positionIn(content), words, at)) return cell;
      }
    }
  }

  private holds(position: number, words: Uint32Array, at: number): boolean {
    const page = this.hashes.pageOf(position);
    const start = this.hashes.startOf(position);
    return page[start] === words[at] && page[start + 1] === words[at + 1] && page[start + 2] === words[at + 2];
  }
}
