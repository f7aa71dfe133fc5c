#include "cells.h"

#ifdef __x86_64__
#include <immintrin.h>
#define TARGET __attribute__((target("avx512f,avx512bw,avx2,fma")))
#include "cells-points.h"

#define REGISTER_BYTES 64
typedef __m512i bytes, shorts, totals;

INLINE bytes load_bytes(const void *start) { return _mm512_loadu_si512(start); }
INLINE bytes load_table(const void *start) { return _mm512_broadcast_i32x4(_mm_loadu_si128(start)); }
INLINE bytes low_halves(bytes code) { return _mm512_and_si512(code, _mm512_set1_epi8(15)); }
INLINE bytes high_halves(bytes code) { return low_halves(_mm512_srli_epi16(code, 4)); }
INLINE bytes look_up(bytes table, bytes words) { return _mm512_shuffle_epi8(table, words); }

INLINE shorts add_products(shorts sum, bytes levels, bytes query) {
  return _mm512_add_epi16(sum, _mm512_maddubs_epi16(levels, query));
}

INLINE totals add_shorts(totals sum, shorts products) {
  return _mm512_add_epi32(sum, _mm512_madd_epi16(products, _mm512_set1_epi16(1)));
}

INLINE __m256i fold(totals row) {
  return _mm256_add_epi32(_mm512_castsi512_si256(row), _mm512_extracti64x4_epi64(row, 1));
}

INLINE __m128i sum_totals(const totals *rows) {
  __m256i first = _mm256_hadd_epi32(fold(rows[0]), fold(rows[1]));
  __m256i sums = _mm256_hadd_epi32(first, _mm256_hadd_epi32(fold(rows[2]), fold(rows[3])));
  return _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
}

#define ANY_AT_MOST(scores, bound) _mm256_movemask_pd(_mm256_cmp_pd(scores, _mm256_set1_pd(bound), _CMP_LE_OQ))

#include "cells-scan.h"

// A short code would leave half of each register empty.
static void scan_any_hints(const hint_scan *scan, shortlist *best) {
  if (scan->code.bytes <= REGISTER_BYTES / 2) avx2_cell_loops.scan_hints(scan, best);
  else scan_hints(scan, best);
}

const cell_loops avx512_cell_loops = {"avx512", rotate, nearest_centres, encode_hint, scan_any_hints};
#endif
