import { nativeAddon } from './addon.js';

/** A hash of three words is stored as its print, the low half of its second word, and a rest of five other halves. */
export const REST_HALVES = 5;
/** A cell of a set of hashes: the three words, and a fourth that is 0 if the cell is empty. */
export const CELL_WORDS = 4;
const WORD_ROWS = 32;

/** The loops of a filter, each over one page of a column. Row `n` is marked by bit `n % 32` of word `floor(n / 32)`. */
export interface FilterKernels {
  /** Marks the values that are among `wanted`, and no others. The time does not depend on which are. */
  markEqual(values: Uint16Array, wanted: Uint16Array, into: Uint32Array): void;
  /** The same for ranges: pairs of a least and a greatest value, in rising order and not overlapping. NaN is in none. */
  markInRanges(values: Float64Array, bounds: Float64Array, into: Uint32Array): void;
  /**
   * Takes the mark from each row whose hash is not in a set. The set has a power of two of cells, and is probed linearly
   * from a hash's third word. Of the first word, only the bits in `firstMask` are compared.
   */
  keepInSet(prints: Uint16Array, rests: Uint16Array, cells: Uint32Array, firstMask: number, marks: Uint32Array): void;
}

/** Writes the rest of the hash at `words[at]`, and returns its print. */
export function splitHash(words: Uint32Array, at: number, rests: Uint16Array, restAt: number): number {
  rests[restAt] = words[at];
  rests[restAt + 1] = words[at] >>> 16;
  rests[restAt + 2] = words[at + 1] >>> 16;
  rests[restAt + 3] = words[at + 2];
  rests[restAt + 4] = words[at + 2] >>> 16;
  return words[at + 1] & 0xffff;
}

/** The reverse of `splitHash`. */
export function joinHash(print: number, rests: Uint16Array, restAt: number, into: Uint32Array): void {
  into[0] = rests[restAt] | (rests[restAt + 1] << 16);
  into[1] = print | (rests[restAt + 2] << 16);
  into[2] = rests[restAt + 3] | (rests[restAt + 4] << 16);
}

function markWhere(rows: number, into: Uint32Array, holds: (row: number) => boolean): void {
  if (rows > WORD_ROWS * into.length) throw new RangeError('a filter was given sizes that do not fit its arrays');
  for (let first = 0; first < rows; first += WORD_ROWS) {
    let bits = 0;
    for (let row = first; row < first + WORD_ROWS && row < rows; row++) bits |= Number(holds(row)) << row;
    into[first / WORD_ROWS] = bits;
  }
}

function isInRanges(value: number, bounds: Float64Array): boolean {
  let at = 0;
  for (let count = bounds.length / 2; count > 1; count -= count >>> 1) {
    if (bounds[at + 2 * (count >>> 1)] <= value) at += 2 * (count >>> 1);
  }
  return bounds[at] <= value && value <= bounds[at + 1];
}

function isInSet(hash: Uint32Array, cells: Uint32Array, firstMask: number): boolean {
  const count = cells.length / CELL_WORDS;
  for (let step = 0; step < count; step++) {
    const at = ((hash[2] + step) & (count - 1)) * CELL_WORDS;
    if (cells[at + 3] === 0) break;
    if (((cells[at] ^ hash[0]) & firstMask) === 0 && cells[at + 1] === hash[1] && cells[at + 2] === hash[2])
      return true;
  }
  return false;
}

export const portableFilterKernels: FilterKernels = {
  markEqual(values, wanted, into): void {
    const bitmap = new Int32Array(2 ** 16 / WORD_ROWS);
    for (const value of wanted) bitmap[value >>> 5] |= 1 << value;
    markWhere(values.length, into, (row) => ((bitmap[values[row] >>> 5] >>> values[row]) & 1) === 1);
  },

  markInRanges(values, bounds, into): void {
    markWhere(values.length, into, (row) => isInRanges(values[row], bounds));
  },

  keepInSet(prints, rests, cells, firstMask, marks): void {
    const hash = new Uint32Array(3);
    markWhere(prints.length, marks, (row) => {
      if (((marks[row >>> 5] >>> row) & 1) === 0) return false;
      joinHash(prints[row], rests, row * REST_HALVES, hash);
      return isInSet(hash, cells, firstMask);
    });
  },
};

export function filterKernels(): FilterKernels {
  return nativeAddon<FilterKernels>() ?? portableFilterKernels;
}
