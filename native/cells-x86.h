// What the scans for AVX2 and AVX-512 share. cells-scan.h says what each does.

#define WIDENED(eight) ((integers)_mm256_cvtepu16_epi32((__m128i)(eight)))

INLINE void store_tables(const floats *entries, uint8_t *into) {
  __m256i first = _mm256_packs_epi32(_mm256_cvttps_epi32(entries[0]), _mm256_cvttps_epi32(entries[1]));
  __m256i second = _mm256_packs_epi32(_mm256_cvttps_epi32(entries[2]), _mm256_cvttps_epi32(entries[3]));
  // Packing works within lanes, which leaves the groups of four out of order.
  __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
  _mm256_storeu_si256((__m256i *)into, _mm256_permutevar8x32_epi32(_mm256_packus_epi16(first, second), order));
}

INLINE bool any_at_most(const double *scores, double bound) {
  __m256d first = _mm256_min_pd(_mm256_loadu_pd(scores), _mm256_loadu_pd(scores + 4));
  __m256d least = _mm256_min_pd(first, _mm256_min_pd(_mm256_loadu_pd(scores + 8), _mm256_loadu_pd(scores + 12)));
  return _mm256_movemask_pd(_mm256_cmp_pd(least, _mm256_set1_pd(bound), _CMP_LE_OQ));
}
