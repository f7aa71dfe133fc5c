// The loops over points and centres, for any instruction set. The file that includes it defines TARGET.
#include <float.h>
#include <math.h>
#include <string.h>

#define INLINE TARGET static inline __attribute__((always_inline))

// Widths are multiples of 8, so these loops have no tails. Where registers are narrower, the compiler uses two.
typedef float floats __attribute__((vector_size(32), aligned(4), may_alias));
typedef int32_t integers __attribute__((vector_size(32), aligned(4), may_alias));
typedef float loose_float __attribute__((aligned(1), may_alias));
#define AT(values) (*(floats *)(values))
#define SUM_OF_LANES(v) ((((v)[0] + (v)[4]) + ((v)[2] + (v)[6])) + (((v)[1] + (v)[5]) + ((v)[3] + (v)[7])))

TARGET static double sum_in_doubles(const float *left, const float *right, size_t width, bool differences) {
  double sum = 0;
  for (size_t at = 0; at < width; at++) {
    double a = left[at], b = right[at];
    sum += differences ? (a - b) * (a - b) : a * b;
  }
  return sum;
}

INLINE bool is_in_range(float sum) { return fabsf(sum) > 1e-30f && fabsf(sum) < FLT_MAX; }

// The sum of the products of two points, or of the squares of their differences, whatever their magnitudes.
INLINE double sum_of(const float *left, const float *right, size_t width, bool differences) {
  floats sums[4] = {{0}};
  size_t at = 0;
  for (; at + 32 <= width; at += 32) {
    for (int chain = 0; chain < 4; chain++) {
      floats a = AT(left + at + 8 * chain), b = AT(right + at + 8 * chain);
      sums[chain] += differences ? (a - b) * (a - b) : a * b;
    }
  }
  for (; at < width; at += 8) {
    floats a = AT(left + at), b = AT(right + at);
    sums[0] += differences ? (a - b) * (a - b) : a * b;
  }
  floats lanes = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  float sum = SUM_OF_LANES(lanes);
  return is_in_range(sum) ? sum : sum_in_doubles(left, right, width, differences);
}

INLINE void prefetch_bytes(const void *start, size_t bytes) {
  for (size_t at = 0; at < bytes; at += 64) __builtin_prefetch((const char *)start + at);
}

// The Walsh-Hadamard transform of `size` values, a power of two, each multiplied by `scale` first.
INLINE void hadamard(float *values, size_t size, float scale) {
  for (size_t at = 0; at < size; at += 8) {
    floats v = AT(values + at) * scale;
    v = (floats){v[1], v[0], v[3], v[2], v[5], v[4], v[7], v[6]} + v * (floats){1, -1, 1, -1, 1, -1, 1, -1};
    v = (floats){v[2], v[3], v[0], v[1], v[6], v[7], v[4], v[5]} + v * (floats){1, 1, -1, -1, 1, 1, -1, -1};
    v = (floats){v[4], v[5], v[6], v[7], v[0], v[1], v[2], v[3]} + v * (floats){1, 1, 1, 1, -1, -1, -1, -1};
    AT(values + at) = v;
  }
  for (size_t half = 8; half < size; half *= 2) {
    for (float *low = values; low < values + size; low += 2 * half) {
      for (size_t at = 0; at < half; at += 8) {
        floats a = AT(low + at), b = AT(low + half + at);
        AT(low + at) = a + b;
        AT(low + half + at) = a - b;
      }
    }
  }
}

INLINE void mix_halves(float *restrict low, float *restrict high, size_t half) {
  for (size_t at = 0; at < half; at++) {
    float a = low[at], b = high[at];
    low[at] = (a + b) * (float)M_SQRT1_2;
    high[at] = (a - b) * (float)M_SQRT1_2;
  }
}

TARGET static void rotate(float *point, size_t width, const float *signs) {
  size_t size = 8;
  while (2 * size <= width) size *= 2;
  for (int round = 0; round < ROTATION_ROUNDS; round++, signs += width) {
    for (size_t at = 0; at < width; at += 8) AT(point + at) *= AT(signs + at);
    hadamard(round % 2 ? point + width - size : point, size, 1 / sqrt(size));
    if (size < width) mix_halves(point, point + width / 2, width / 2);
  }
}

// Centres are measured this many at a time, which shares the loads of the point and the sums across lanes.
#define TOGETHER 8
#define PAIRED(a, b) \
  ((floats){a[0], a[2], b[0], b[2], a[4], a[6], b[4], b[6]} + (floats){a[1], a[3], b[1], b[3], a[5], a[7], b[5], b[7]})

INLINE void measure_together(const float *point, const float *const *centres, size_t width, bool dot, float *into) {
  floats sums[TOGETHER] = {{0}};
  for (size_t at = 0; at < width; at += 8) {
    floats a = AT(point + at);
    for (int index = 0; index < TOGETHER; index++) {
      floats b = AT(centres[index] + at);
      sums[index] += dot ? -a * b : (a - b) * (a - b);
    }
  }
  floats ab = PAIRED(sums[0], sums[1]), cd = PAIRED(sums[2], sums[3]), first = PAIRED(ab, cd);
  floats ef = PAIRED(sums[4], sums[5]), gh = PAIRED(sums[6], sums[7]), last = PAIRED(ef, gh);
  AT(into) = (floats){first[0], first[1], first[2], first[3], last[0], last[1], last[2], last[3]} +
             (floats){first[4], first[5], first[6], first[7], last[4], last[5], last[6], last[7]};
}

TARGET static void nearest_centres(bool dot, const float *point, size_t width, const float *centres,
                                   const uint32_t *listed, size_t count, shortlist *best) {
  for (size_t first = 0; first < count; first += TOGETHER) {
    size_t taken = count - first < TOGETHER ? count - first : TOGETHER;
    const float *rows[TOGETHER];
    float sums[TOGETHER];
    for (size_t index = 0; index < TOGETHER; index++) {
      rows[index] = centres + listed[first + (index < taken ? index : 0)] * width;
    }
    if (dot) measure_together(point, rows, width, true, sums);
    else measure_together(point, rows, width, false, sums);
    for (size_t index = 0; index < taken; index++) {
      double score = sums[index];
      if (!is_in_range(sums[index])) score = 0 + (dot ? -1 : 1) * sum_in_doubles(point, rows[index], width, !dot);
      if (score <= best->bound) offer_to_shortlist(best, listed[first + index], score);
    }
  }
}

// Gives each of 8 groups of `span` values, which lie `stride` apart, its nearest word. Adds the products of the values
// with their words to `agreement`.
INLINE void choose_words(const float *values, size_t stride, size_t span, const float *levels, const float *halves,
                         integers *chosen, floats *agreement) {
  floats best = -INFINITY - (floats){0}, best_product = {0};
  *chosen = (integers){0};
  for (int word = 0; word < HINT_WORDS; word++) {
    floats product = {0};
    for (size_t at = 0; at < span; at++) product += AT(values + at * stride) * levels[at * HINT_WORDS + word];
    floats score = product - halves[word];
    integers better = score > best;
    best = (floats)(((integers)score & better) | ((integers)best & ~better));
    best_product = (floats)(((integers)product & better) | ((integers)best_product & ~better));
    *chosen = (word & better) | (*chosen & ~better);
  }
  *agreement = best_product;
}

// Runs `call` with `fixed` a constant for the usual spans, so that the compiler unrolls its loops.
#define FOR_SPAN(span, call)                         \
  switch (span) {                                    \
    case 1: { const size_t fixed = 1; call; } break; \
    case 2: { const size_t fixed = 2; call; } break; \
    case 3: { const size_t fixed = 3; call; } break; \
    case 4: { const size_t fixed = 4; call; } break; \
    default: { const size_t fixed = span; call; }    \
  }

// Writes the code of `values`, and returns their product with what it stands for.
INLINE double write_code(const float *values, hint_code code, size_t span, uint8_t *into) {
  float levels[MAX_SPAN * HINT_WORDS], halves[HINT_WORDS] = {0};
  for (size_t at = 0; at < span * HINT_WORDS; at++) levels[at] = code.levels[at];
  for (size_t at = 0; at < span; at++) {
    const float *row = levels + at * HINT_WORDS;
    for (int word = 0; word < HINT_WORDS; word++) halves[word] += row[word] * row[word] / 2;
  }
  floats total = {0};
  for (size_t first = 0; first < code.bytes; first += 8) {
    integers low, high;
    floats low_agreement, high_agreement;
    choose_words(values + first, 2 * code.bytes, span, levels, halves, &low, &low_agreement);
    choose_words(values + code.bytes + first, 2 * code.bytes, span, levels, halves, &high, &high_agreement);
    size_t taken = code.bytes - first < 8 ? code.bytes - first : 8;
    integers bytes = low | high << 4, is_taken = (integers){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)taken;
    total += (floats)((integers)(low_agreement + high_agreement) & is_taken);
    for (size_t lane = 0; lane < taken; lane++) into[first + lane] = bytes[lane];
  }
  return SUM_OF_LANES(total);
}

// Below this, a reciprocal would not fit a float.
#define LEAST_MAGNITUDE 1e-34

TARGET static void encode_hint(bool dot, const float *point, const float *centre, size_t width, hint_code code,
                               double spread, uint8_t *hint) {
  float residual[MAX_WIDTH + 8];
  for (size_t at = 0; at < width; at += 8) AT(residual + at) = AT(point + at) - AT(centre + at);
  memset(residual + width, 0, 8 * sizeof(float));
  double squares = sum_of(residual, residual, width, false), length = sqrt(squares), term = length;
  if (dot) {
    double centre_length = sqrt(sum_of(centre, centre, width, false));
    term = centre_length > LEAST_MAGNITUDE ? sum_of(residual, centre, width, false) / centre_length : 0;
  }
  float scale = length > LEAST_MAGNITUDE ? spread * sqrt(width) / length : 0;
  for (size_t at = 0; at < width; at += 8) AT(residual + at) *= scale;
  double agreement;
  FOR_SPAN(code.span, agreement = write_code(residual, code, fixed, hint + HINT_HEAD_BYTES))
  float head[2] = {agreement > 0 ? fmin(squares * scale / agreement, FLT_MAX) : 0, term};
  memcpy(hint, head, sizeof head);
}
