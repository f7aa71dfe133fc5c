// Rules out far hints without scoring them. The query's table is rounded to bytes, so that one shuffle looks up 32
// rows at once, and a row goes only if it is too far even with every rounding in its favour.
#include "vectors.h"

#ifdef __x86_64__
#include <immintrin.h>
#include <math.h>

#define TARGET __attribute__((target("avx2,fma")))
#define INLINE TARGET static inline __attribute__((always_inline))
// Rows that are looked up together, and the bytes of their codes that are transposed together.
#define GROUP 32
#define COLUMNS 16

// A code's entries sum to within `error` of `base + step * (the sum of its bytes in the rounded table)`.
typedef struct {
  double base, step, error;
} rounding;

INLINE __m256 spread(__m256 values, bool largest) {
  for (int distance = 1; distance < 8; distance *= 2) {
    __m256i partners = _mm256_xor_si256(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(distance));
    __m256 others = _mm256_permutevar8x32_ps(values, partners);
    values = largest ? _mm256_max_ps(values, others) : _mm256_min_ps(values, others);
  }
  return values;
}

INLINE void find_range(const float *entries, float *least, float *most) {
  __m256 low = _mm256_loadu_ps(entries), high = low;
  for (size_t word = 8; word < CODEWORDS; word += 8) {
    low = _mm256_min_ps(low, _mm256_loadu_ps(entries + word));
    high = _mm256_max_ps(high, _mm256_loadu_ps(entries + word));
  }
  *least = spread(low, false)[0];
  *most = spread(high, true)[0];
}

// Within each half of a part, every run of 16 bytes is stored XORed with the run before, as `look_up` needs it.
INLINE void round_part(const float *entries, float least, float steps_per_unit, uint8_t *into) {
  __m128i before = _mm_setzero_si128();
  for (size_t word = 0; word < CODEWORDS; word += 16) {
    __m256i low = _mm256_cvttps_epi32((_mm256_loadu_ps(entries + word) - least) * steps_per_unit);
    __m256i high = _mm256_cvttps_epi32((_mm256_loadu_ps(entries + word + 8) - least) * steps_per_unit);
    __m256i pairs = _mm256_permute4x64_epi64(_mm256_packs_epi32(low, high), 0xd8);
    __m128i run = _mm_packus_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
    _mm_storeu_si128((__m128i *)(into + word), _mm_xor_si128(run, before));
    before = word + 16 == CODEWORDS / 2 ? _mm_setzero_si128() : run;
  }
}

INLINE rounding round_table(const float *table, size_t parts, float *lows, uint8_t *into) {
  // The floor keeps the reciprocal of a step finite.
  double widest = 0x1p-100, base = 0, magnitude = 0;
  for (size_t part = 0; part < parts; part++) {
    float most;
    find_range(table + part * CODEWORDS, lows + part, &most);
    if (most - lows[part] > widest) widest = most - lows[part];
    base += lows[part];
    magnitude += fabsf(lows[part]) + fabsf(most);
  }
  // A row's sum has to fit 16 bits.
  double step = widest / (UINT16_MAX / parts < UINT8_MAX ? UINT16_MAX / parts : UINT8_MAX);
  for (size_t part = 0; part < parts; part++) {
    round_part(table + part * CODEWORDS, lows[part], 1 / step, into + part * CODEWORDS);
  }
  // Each entry lost up to a step. The rest of the error covers float arithmetic, here and in score_hints.
  return (rounding){base + step * parts / 2, step, step * (parts / 2.0 + 1) + magnitude * parts * 0x1p-23};
}

// A shuffle reads 16 entries, and gives 0 for a negative index. So a code collects the runs of its half up to its own,
// and their XORs cancel but for that one.
INLINE __m256i look_up(const uint8_t *entries, __m256i codes) {
  __m256i found = _mm256_setzero_si256();
  for (int half = 0; half < 2; half++) {
    __m256i indexes = _mm256_xor_si256(codes, _mm256_set1_epi8(half ? INT8_MIN : 0));
    for (int run = 0; run < 8; run++, entries += 16) {
      found ^= _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)entries)), indexes);
      indexes = _mm256_subs_epi8(indexes, _mm256_set1_epi8(16));
    }
  }
  return found;
}

INLINE void interleave(const __m256i *from, __m256i *into) {
  for (int row = 0; row < COLUMNS / 2; row++) {
    into[2 * row] = _mm256_unpacklo_epi8(from[row], from[row + COLUMNS / 2]);
    into[2 * row + 1] = _mm256_unpackhi_epi8(from[row], from[row + COLUMNS / 2]);
  }
}

// Each column gets one byte from every row of the group.
INLINE void load_columns(const uint8_t *const *rows, size_t offset, __m256i *columns) {
  __m256i between[COLUMNS];
  for (int row = 0; row < COLUMNS; row++) {
    __m128i low = _mm_loadu_si128((const __m128i *)(rows[row] + offset));
    __m128i high = _mm_loadu_si128((const __m128i *)(rows[row + COLUMNS] + offset));
    columns[row] = _mm256_inserti128_si256(_mm256_castsi128_si256(low), high, 1);
  }
  for (int pass = 0; pass < 2; pass++) {
    interleave(columns, between);
    interleave(between, columns);
  }
}

// Sums the rounded entries of a group: the even rows' go to `sums[0]`, and the odd rows' to `sums[1]`. Between the
// look-ups it asks the memory for the next group, since a burst of such requests would stall.
INLINE void sum_group(const uint8_t *const *rows, const uint8_t *const *next_rows, const uint8_t *rounded, size_t parts,
                      uint16_t sums[2][GROUP / 2]) {
  __m256i both = _mm256_setzero_si256(), odd = both, columns[COLUMNS];
  size_t row_bytes = HINT_HEADER_BYTES + parts, asked = 0;
  for (size_t part = 0; part < parts;) {
    // The last load ends with the row, and so overlaps the one before.
    size_t end = part + COLUMNS < parts ? part + COLUMNS : parts;
    load_columns(rows, HINT_HEADER_BYTES + end - COLUMNS, columns);
    for (; part < end; part++) {
      for (; asked < GROUP && asked * parts < (part + 1) * GROUP; asked++) prefetch(next_rows[asked], row_bytes);
      __m256i entries = look_up(rounded + part * CODEWORDS, columns[COLUMNS + part - end]);
      both = _mm256_add_epi16(both, entries);
      odd = _mm256_add_epi16(odd, _mm256_srli_epi16(entries, 8));
    }
  }
  _mm256_storeu_si256((__m256i *)sums[0], _mm256_sub_epi16(both, _mm256_slli_epi16(odd, 8)));
  _mm256_storeu_si256((__m256i *)sums[1], odd);
}

// A short group repeats the last row.
INLINE void find_rows(const hint_query *query, const uint32_t *slots, size_t first, size_t count,
                      const uint8_t **rows) {
  size_t row_bytes = HINT_HEADER_BYTES + query->parts;
  for (size_t row = 0; row < GROUP; row++) {
    rows[row] = query->hints + slots[first + row < count ? first + row : count - 1] * row_bytes;
  }
}

TARGET size_t avx2_sieve_hints(const hint_query *query, uint32_t *slots, size_t count, double bound, void *scratch) {
  size_t parts = query->parts, kept = 0;
  if (count == 0 || HINT_HEADER_BYTES + parts < COLUMNS || parts > UINT16_MAX) return count;
  uint8_t *rounded = (uint8_t *)scratch + parts * sizeof(float);
  rounding scale = round_table(query->table, parts, scratch, rounded);
  const uint8_t *rows[GROUP], *next_rows[GROUP];
  uint16_t sums[2][GROUP / 2];
  find_rows(query, slots, 0, count, next_rows);
  for (size_t first = 0; first < count; first += GROUP) {
    memcpy(rows, next_rows, sizeof rows);
    find_rows(query, slots, first + GROUP, count, next_rows);
    sum_group(rows, next_rows, rounded, parts, sums);
    for (size_t row = 0; row < GROUP && first + row < count; row++) {
      hint_header header = header_of(query, rows[row]);
      double sum = scale.base + scale.step * sums[row % 2][row / 2];
      double least = header.fixed_score + header.length * sum - fabs(header.length) * scale.error;
      if (least <= bound) slots[kept++] = slots[first + row];
    }
  }
  return kept;
}
#endif
