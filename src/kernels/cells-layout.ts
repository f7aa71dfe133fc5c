// The numbers that the cell kernels and their callers share. native/cells.h has the same.

export const ROTATION_ROUNDS = 4;
export const HINT_WORDS = 16;
/** A hint's factor and term, before its code. */
export const HINT_HEAD_BYTES = 8;
/** A scan reads whole registers, so this many bytes must follow the last row of a page. */
export const OVERREAD_BYTES = 64;
export const MOST_PAGES = 1024;
