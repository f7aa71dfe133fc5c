// A filter on keywords reads 2 bytes of each hash, its print, and the other 10 only where the print is a wanted one. So
// it is exact, and six times as fast as reading them all. The first step takes the same time for any data. The second
// takes a few nanoseconds for each match, which is far less than a ranking's own time varies with a filter.
import { HASH_WORDS } from '../../crypto/keyed-hash.js';
import { CELL_WORDS, filterKernels, joinHash, REST_HALVES, splitHash } from '../../kernels/filters.js';
import type { Bitset } from '../../slots/bitset.js';
import type { PagedArray } from '../../slots/paged-array.js';
import { columnArray, type Sweep } from './sweep.js';

/** What an unused row holds. No value hashes to it. */
export const NO_HASH: Uint32Array = new Uint32Array(HASH_WORDS);
const ALL_BITS = 0xffffffff;

const joined = new Uint32Array(HASH_WORDS);

/** The hashes that a filter names, laid out for the kernels. */
export class WantedHashes {
  readonly cells: Uint32Array;
  readonly firstMask: number;
  private readonly allPrints: Uint16Array;
  private count = 0;

  /** With `ignoresFirstWord`, only the last two words of a hash are compared. */
  constructor(most: number, ignoresFirstWord: boolean) {
    this.cells = new Uint32Array(CELL_WORDS * 2 ** Math.ceil(Math.log2(2 * most + 1)));
    this.firstMask = ignoresFirstWord ? 0 : ALL_BITS;
    this.allPrints = new Uint16Array(most);
  }

  get prints(): Uint16Array {
    return this.allPrints.subarray(0, this.count);
  }

  add(hashes: Uint32Array): void {
    const { cells } = this;
    for (let at = 0; at < hashes.length; at += HASH_WORDS) {
      const hash = hashes.subarray(at, at + HASH_WORDS);
      const holdsIt = (start: number): boolean => hash.every((word, index) => word === cells[start + index]);
      let start = (hash[2] * CELL_WORDS) % cells.length;
      while (cells[start + HASH_WORDS] !== 0 && !holdsIt(start)) start = (start + CELL_WORDS) % cells.length;
      if (cells[start + HASH_WORDS] === 0) this.allPrints[this.count++] = hash[1];
      cells.set(hash, start);
      cells[start + HASH_WORDS] = 1;
    }
  }
}

/** One keyed hash in each row. */
export class HashColumn {
  static readonly ROW_BYTES = 4 * HASH_WORDS;
  private readonly prints: PagedArray<Uint16Array>;
  private readonly rests: PagedArray<Uint16Array>;

  /** It takes over the rows of `shorter`. */
  constructor(rows: number, shorter?: HashColumn) {
    this.prints = columnArray(Uint16Array, rows, 1, shorter?.prints);
    this.rests = columnArray(Uint16Array, rows, REST_HALVES, shorter?.rests);
  }

  set(row: number, words: Uint32Array, at: number): void {
    this.prints.set(row, splitHash(words, at, this.rests.pageOf(row), this.rests.startOf(row)));
  }

  holds(row: number, words: Uint32Array, at: number): boolean {
    joinHash(this.prints.get(row), this.rests.pageOf(row), this.rests.startOf(row), joined);
    return joined[0] === words[at] && joined[1] === words[at + 1] && joined[2] === words[at + 2];
  }

  rowsWith({ prints, cells, firstMask }: WantedHashes, sweep: Sweep): Promise<Bitset> {
    const kernels = filterKernels();
    return sweep.mark(this.prints.rows, (page, marks) => {
      kernels.markEqual(this.prints.pages[page], prints, marks);
      kernels.keepInSet(this.prints.pages[page], this.rests.pages[page], cells, firstMask, marks);
    });
  }

  state(): ArrayBufferView[] {
    return [...this.prints.pages, ...this.rests.pages];
  }
}
