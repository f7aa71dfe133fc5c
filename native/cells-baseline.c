#include "cells.h"

#define TARGET
#include "cells-points.h"

typedef uint8_t bytes __attribute__((vector_size(16)));

#ifdef __aarch64__
#include <arm_neon.h>
#define NAME "neon"

INLINE bytes look_up(bytes table, bytes words) { return (bytes)vqtbl1q_u8((uint8x16_t)table, (uint8x16_t)words); }
#else
#define NAME "plain"

INLINE bytes look_up(bytes table, bytes words) {
  bytes entries = {0};
  for (int at = 0; at < 16; at++) entries[at] = table[words[at]];
  return entries;
}
#endif

#define WIDENED(eight) __builtin_convertvector(eight, integers)

// The loop is plain enough for the compiler to narrow whole registers.
INLINE void store_tables(const floats *entries, uint8_t *restrict into) {
  const loose_float *values = (const loose_float *)entries;
  for (int at = 0; at < 2 * HINT_WORDS; at++) into[at] = (int32_t)values[at];
}

INLINE bool any_at_most(const double *scores, double bound) {
  bool any = false;
  for (int row = 0; row < BLOCK_ROWS; row++) any |= scores[row] <= bound;
  return any;
}

#include "cells-scan.h"

const cell_loops baseline_cell_loops = {NAME, rotate, nearest_centres, encode_hint, scan_hints, count_bits};
