// The numbers that the cell kernels and their callers share. native/cells.h has the same.

export const ROTATION_ROUNDS = 4;
export const HINT_WORDS = 16;
/** A hint's factor and term, before its code. */
export const HINT_HEAD_BYTES = 8;
/** A scan reads whole registers, so this many bytes must follow the last block of a page. */
export const OVERREAD_BYTES = 64;
export const MOST_PAGES = 1024;
/** Hints are scored in blocks of this many: their factors, their terms, and then their codes, byte by byte. */
export const BLOCK_ROWS = 16;

/** Where a block keeps a byte of the hint of one of its rows. In the codes, rows 0 to 7 alternate with rows 8 to 15. */
export function placeOf(row: number, byte: number): number {
  if (byte >= HINT_HEAD_BYTES) return BLOCK_ROWS * byte + 2 * (row & 7) + (row >> 3);
  return BLOCK_ROWS * (byte & 4) + 4 * row + (byte & 3);
}
