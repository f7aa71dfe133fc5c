// The loops of a filter, each over one page of a column. src/kernels/filters.ts says what each does.
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "addon.h"

#define WORD_ROWS 32
// Up to this many values are compared with whole registers. More are looked up in a bitmap.
#define FEW_VALUES 8
#define REST_HALVES 5
#define CELL_WORDS 4
#define LISTED_WORDS 512

static size_t words_for(size_t rows) { return (rows + WORD_ROWS - 1) / WORD_ROWS; }

static bool fits(arguments *call, bool holds) {
  return require(call, holds, "a filter was given sizes that do not fit its arrays");
}

static inline uint32_t equal_in_word(const uint16_t *values, uint16_t wanted) {
  uint32_t bits = 0;
#ifdef __SSE2__
  __m128i each = _mm_set1_epi16((short)wanted);
  for (size_t row = 0; row < WORD_ROWS; row += 16) {
    __m128i low = _mm_cmpeq_epi16(_mm_loadu_si128((const void *)(values + row)), each);
    __m128i high = _mm_cmpeq_epi16(_mm_loadu_si128((const void *)(values + row + 8)), each);
    bits |= (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(low, high)) << row;
  }
#else
  for (size_t row = 0; row < WORD_ROWS; row++) bits |= (uint32_t)(values[row] == wanted) << row;
#endif
  return bits;
}

static void mark_by_bitmap(const uint16_t *values, size_t rows, const uint16_t *wanted, size_t count, uint32_t *into) {
  uint32_t bitmap[(UINT16_MAX + 1) / WORD_ROWS] = {0};
  for (size_t index = 0; index < count; index++) bitmap[wanted[index] / WORD_ROWS] |= 1u << wanted[index] % WORD_ROWS;
  for (size_t first = 0; first < rows; first += WORD_ROWS) {
    uint32_t bits = 0;
    for (size_t row = 0; row < WORD_ROWS && first + row < rows; row++) {
      uint16_t value = values[first + row];
      bits |= (bitmap[value / WORD_ROWS] >> value % WORD_ROWS & 1) << row;
    }
    into[first / WORD_ROWS] = bits;
  }
}

static napi_value mark_equal(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t rows, count, room;
  const uint16_t *values = take_array(&call, napi_uint16_array, &rows);
  const uint16_t *wanted = take_array(&call, napi_uint16_array, &count);
  uint32_t *into = take_array(&call, napi_uint32_array, &room);
  if (!fits(&call, words_for(rows) <= room)) return NULL;
  size_t words = count <= FEW_VALUES ? rows / WORD_ROWS : 0, done = words * WORD_ROWS;
  for (size_t word = 0; word < words; word++) into[word] = 0;
  for (size_t index = 0; words > 0 && index < count; index++) {
    uint16_t each = wanted[index];
    for (size_t word = 0; word < words; word++) into[word] |= equal_in_word(values + word * WORD_ROWS, each);
  }
  if (done < rows) mark_by_bitmap(values + done, rows - done, wanted, count, into + words);
  return NULL;
}

static inline bool is_in_set(uint16_t print, const uint16_t *rest, const uint32_t *cells, size_t cell_count,
                             uint32_t first_mask) {
  uint32_t first = rest[0] | (uint32_t)rest[1] << 16, second = print | (uint32_t)rest[2] << 16;
  uint32_t third = rest[3] | (uint32_t)rest[4] << 16;
  for (size_t step = 0; step < cell_count; step++) {
    const uint32_t *cell = cells + ((third + step) & (cell_count - 1)) * CELL_WORDS;
    if (!cell[3]) break;
    if ((((cell[0] ^ first) & first_mask) | (cell[1] ^ second) | (cell[2] ^ third)) == 0) return true;
  }
  return false;
}

static napi_value keep_in_set(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t rows, halves, cell_words, room;
  const uint16_t *prints = take_array(&call, napi_uint16_array, &rows);
  const uint16_t *rests = take_array(&call, napi_uint16_array, &halves);
  const uint32_t *cells = take_array(&call, napi_uint32_array, &cell_words);
  uint32_t first_mask = take_count(&call);
  uint32_t *marks = take_array(&call, napi_uint32_array, &room);
  size_t cell_count = cell_words / CELL_WORDS;
  bool is_table = cell_count > 0 && (cell_count & (cell_count - 1)) == 0;
  if (!fits(&call, is_table && rows <= halves / REST_HALVES && words_for(rows) <= room)) return NULL;
  for (size_t first = 0, words = words_for(rows); first < words; first += LISTED_WORDS) {
    // Listing the marked words takes no branch, and lets their cache misses overlap.
    uint32_t listed[LISTED_WORDS];
    size_t count = 0, end = words - first < LISTED_WORDS ? words : first + LISTED_WORDS;
    for (size_t word = first; word < end; word++) {
      listed[count] = word;
      count += marks[word] != 0;
    }
    for (size_t index = 0; index < count; index++) {
      size_t word = listed[index];
      __builtin_prefetch(rests + (word * WORD_ROWS + __builtin_ctz(marks[word])) * REST_HALVES);
    }
    for (size_t index = 0; index < count; index++) {
      size_t word = listed[index];
      uint32_t kept = 0;
      for (uint32_t left = marks[word]; left != 0; left &= left - 1) {
        size_t row = word * WORD_ROWS + __builtin_ctz(left);
        if (row < rows && is_in_set(prints[row], rests + row * REST_HALVES, cells, cell_count, first_mask)) {
          kept |= left & -left;
        }
      }
      marks[word] = kept;
    }
  }
  return NULL;
}

// A binary search with a fixed number of steps.
static inline bool is_in_ranges(double value, const double *bounds, size_t count) {
  for (; count > 1; count -= count / 2) bounds += (bounds[2 * (count / 2)] <= value) * 2 * (count / 2);
  return (bounds[0] <= value) & (value <= bounds[1]);
}

static inline uint32_t between_in_word(const double *values, double low, double high) {
  uint32_t bits = 0;
#ifdef __SSE2__
  __m128d lows = _mm_set1_pd(low), highs = _mm_set1_pd(high);
  for (size_t row = 0; row < WORD_ROWS; row += 2) {
    __m128d pair = _mm_loadu_pd(values + row);
    bits |= (uint32_t)_mm_movemask_pd(_mm_and_pd(_mm_cmple_pd(lows, pair), _mm_cmple_pd(pair, highs))) << row;
  }
#else
  for (size_t row = 0; row < WORD_ROWS; row++) bits |= (uint32_t)((low <= values[row]) & (values[row] <= high)) << row;
#endif
  return bits;
}

static napi_value mark_in_ranges(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t rows, bound_count, room;
  const double *values = take_array(&call, napi_float64_array, &rows);
  const double *bounds = take_array(&call, napi_float64_array, &bound_count);
  uint32_t *into = take_array(&call, napi_uint32_array, &room);
  if (!fits(&call, bound_count % 2 == 0 && words_for(rows) <= room)) return NULL;
  size_t count = bound_count / 2, words = count <= FEW_VALUES ? rows / WORD_ROWS : 0;
  for (size_t word = 0; word < words_for(rows); word++) {
    const double *first = values + word * WORD_ROWS;
    uint32_t bits = 0;
    if (word < words) {
      for (size_t at = 0; at < bound_count; at += 2) bits |= between_in_word(first, bounds[at], bounds[at + 1]);
    } else {
      for (size_t row = 0; count > 0 && row < WORD_ROWS && word * WORD_ROWS + row < rows; row++) {
        bits |= (uint32_t)is_in_ranges(first[row], bounds, count) << row;
      }
    }
    into[word] = bits;
  }
  return NULL;
}

void export_filters(napi_env env, napi_value exports) {
  export_function(env, exports, "markEqual", mark_equal);
  export_function(env, exports, "keepInSet", keep_in_set);
  export_function(env, exports, "markInRanges", mark_in_ranges);
}
