#include "cells.h"

#ifdef __x86_64__
#include <immintrin.h>
#define TARGET __attribute__((target("avx2,fma")))
#include "cells-points.h"

#define REGISTER_BYTES 32
typedef __m256i bytes, shorts, totals;

INLINE bytes load_bytes(const void *start) { return _mm256_loadu_si256(start); }
INLINE bytes load_table(const void *start) { return _mm256_broadcastsi128_si256(_mm_loadu_si128(start)); }
INLINE bytes low_halves(bytes code) { return _mm256_and_si256(code, _mm256_set1_epi8(15)); }
INLINE bytes high_halves(bytes code) { return low_halves(_mm256_srli_epi16(code, 4)); }
INLINE bytes look_up(bytes table, bytes words) { return _mm256_shuffle_epi8(table, words); }

INLINE shorts add_products(shorts sum, bytes levels, bytes query) {
  return _mm256_add_epi16(sum, _mm256_maddubs_epi16(levels, query));
}

INLINE totals add_shorts(totals sum, shorts products) {
  return _mm256_add_epi32(sum, _mm256_madd_epi16(products, _mm256_set1_epi16(1)));
}

INLINE __m128i sum_totals(const totals *rows) {
  __m256i sums = _mm256_hadd_epi32(_mm256_hadd_epi32(rows[0], rows[1]), _mm256_hadd_epi32(rows[2], rows[3]));
  return _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
}

#define ANY_AT_MOST(scores, bound) _mm256_movemask_pd(_mm256_cmp_pd(scores, _mm256_set1_pd(bound), _CMP_LE_OQ))

#include "cells-scan.h"

const cell_loops avx2_cell_loops = {"avx2", rotate, nearest_centres, encode_hint, scan_hints};
#endif
