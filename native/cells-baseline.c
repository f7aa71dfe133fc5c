#include "cells.h"

#define TARGET
#include "cells-points.h"

#ifdef __aarch64__
#include <arm_neon.h>
#define NAME "neon"
#define REGISTER_BYTES 16
typedef uint8x16_t bytes;
typedef int16x8_t shorts;
typedef int32x4_t totals;

INLINE bytes load_bytes(const void *start) { return vld1q_u8(start); }
INLINE bytes load_table(const void *start) { return vld1q_u8(start); }
INLINE bytes low_halves(bytes code) { return vandq_u8(code, vdupq_n_u8(15)); }
INLINE bytes high_halves(bytes code) { return vshrq_n_u8(code, 4); }
INLINE bytes look_up(bytes table, bytes words) { return vqtbl1q_u8(table, words); }

// Raised levels are below 128, so they are the same when read as signed.
INLINE shorts add_products(shorts sum, bytes levels, bytes query) {
  int8x16_t a = vreinterpretq_s8_u8(levels), b = vreinterpretq_s8_u8(query);
  return vmlal_high_s8(vmlal_s8(sum, vget_low_s8(a), vget_low_s8(b)), a, b);
}

INLINE totals add_shorts(totals sum, shorts products) { return vpadalq_s16(sum, products); }

INLINE int32x4_t sum_totals(const totals *rows) {
  return vpaddq_s32(vpaddq_s32(rows[0], rows[1]), vpaddq_s32(rows[2], rows[3]));
}
#else
#define NAME "plain"
#define REGISTER_BYTES 1
typedef uintptr_t bytes;
typedef int32_t shorts, totals;
typedef int32_t row_sums __attribute__((vector_size(16)));

// With no shuffle, a register is one byte, and a table is its address.
INLINE bytes load_bytes(const void *start) { return *(const uint8_t *)start; }
INLINE bytes load_table(const void *start) { return (bytes)start; }
INLINE bytes low_halves(bytes code) { return code & 15; }
INLINE bytes high_halves(bytes code) { return code >> 4; }
INLINE bytes look_up(bytes table, bytes word) { return ((const uint8_t *)table)[word]; }
INLINE shorts add_products(shorts sum, bytes level, bytes query) { return sum + (int32_t)level * (int8_t)query; }
INLINE totals add_shorts(totals sum, shorts products) { return sum + products; }
INLINE row_sums sum_totals(const totals *rows) { return (row_sums){rows[0], rows[1], rows[2], rows[3]}; }
#endif

#define ANY_AT_MOST(scores, bound) \
  ((scores[0] <= bound) | (scores[1] <= bound) | (scores[2] <= bound) | (scores[3] <= bound))

#include "cells-scan.h"

const cell_loops baseline_cell_loops = {NAME, rotate, nearest_centres, encode_hint, scan_hints};
