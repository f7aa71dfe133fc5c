// The body of each instruction set's loops. The file that includes it defines LOOPS, NAME, TARGET, LANES (floats in a
// register), SIEVE and dot_of_bytes.
#include <float.h>

#define INLINE TARGET static inline __attribute__((always_inline))
#define DOUBLE_LANES (LANES / 2)
#define TILE_POINTS (2 * LANES)
#define TILE_CENTROIDS 4
// How many rows ahead a gather asks the memory for.
#define LOOKAHEAD 12

typedef float floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t integers __attribute__((vector_size(4 * LANES)));
typedef double doubles __attribute__((vector_size(4 * LANES)));

INLINE doubles widen(const float *values) {
  doubles wide;
  for (int lane = 0; lane < DOUBLE_LANES; lane++) wide[lane] = values[lane];
  return wide;
}

// The sum of the products of two vectors, or of the squares of their differences.
INLINE double sum_in_doubles(const float *left, const float *right, size_t width, bool differences) {
  doubles sums[4] = {{0}};
  size_t at = 0;
  for (; at + 4 * DOUBLE_LANES <= width; at += 4 * DOUBLE_LANES) {
    for (int chain = 0; chain < 4; chain++) {
      doubles a = widen(left + at + chain * DOUBLE_LANES), b = widen(right + at + chain * DOUBLE_LANES);
      sums[chain] += differences ? (a - b) * (a - b) : a * b;
    }
  }
  doubles lanes = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  double sum = 0;
  for (int lane = 0; lane < DOUBLE_LANES; lane++) sum += lanes[lane];
  for (; at < width; at++) {
    double a = left[at], b = right[at];
    sum += differences ? (a - b) * (a - b) : a * b;
  }
  return sum;
}

INLINE double clamp(double value, double low, double high) {
  value = value > low ? value : low;
  return value < high ? value : high;
}

TARGET static void exact_distances(size_t kind, const float *query, size_t width, const float *vectors, size_t count,
                                   double *into) {
  double query_squares = sum_in_doubles(query, query, width, false);
  for (size_t index = 0; index < count; index++, vectors += width) {
    if (kind == EUCLIDEAN) {
      into[index] = sqrt(sum_in_doubles(query, vectors, width, true));
    } else if (kind == MINUS_DOT) {
      into[index] = 0 - sum_in_doubles(query, vectors, width, false);
    } else {
      double lengths = sqrt(query_squares * sum_in_doubles(vectors, vectors, width, false));
      into[index] = lengths > 0 ? clamp(1 - sum_in_doubles(query, vectors, width, false) / lengths, 0, 2) : 1;
    }
  }
}

INLINE float sum_in_floats(const float *left, const float *right, size_t width, bool differences) {
  floats sums[2] = {{0}};
  size_t at = 0;
  for (; at + 2 * LANES <= width; at += 2 * LANES) {
    for (int chain = 0; chain < 2; chain++) {
      floats a = *(const floats *)(left + at + chain * LANES), b = *(const floats *)(right + at + chain * LANES);
      sums[chain] += differences ? (a - b) * (a - b) : a * b;
    }
  }
  float lanes[LANES], rest = 0;
  *(floats *)lanes = sums[0] + sums[1];
  for (int half = LANES / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; lane++) lanes[lane] += lanes[lane + half];
  }
  for (; at < width; at++) rest += differences ? (left[at] - right[at]) * (left[at] - right[at]) : left[at] * right[at];
  return lanes[0] + rest;
}

TARGET static void score_vectors(bool dot, const float *query, size_t width, const float *vectors, size_t count,
                                 double *restrict into) {
  for (size_t index = 0; index < count; index++, vectors += width) {
    into[index] = dot ? 0 - sum_in_floats(query, vectors, width, false) : sum_in_floats(query, vectors, width, true);
  }
}

TARGET static void place_vectors(const float *vectors, size_t count, bool normalise, const float *origin, size_t width,
                                 double scale, double limit, float *into) {
  for (size_t index = 0; index < count; index++, vectors += width, into += width) {
    double squares = normalise ? sum_in_doubles(vectors, vectors, width, false) : 0;
    double factor = squares > 0 ? 1 / sqrt(squares) : 1;
    for (size_t at = 0; at < width; at++) into[at] = clamp((vectors[at] * factor - origin[at]) * scale, -limit, limit);
  }
}

// Compares a tile of points, one in each lane, with `group` centroids from `first` on.
INLINE void compare_tile(const floats *tile, size_t width, const float *centroids, const float *halves, size_t first,
                         int group, floats *best, integers *nearest) {
  floats scores[TILE_CENTROIDS][2];
  for (int member = 0; member < group; member++) {
    scores[member][0] = scores[member][1] = halves[first + member] - (floats){0};
  }
  for (size_t at = 0; at < width; at++) {
    for (int member = 0; member < group; member++) {
      float value = centroids[(first + member) * width + at];
      scores[member][0] -= tile[2 * at] * value;
      scores[member][1] -= tile[2 * at + 1] * value;
    }
  }
  for (int member = 0; member < group; member++) {
    for (int side = 0; side < 2; side++) {
      integers nearer = scores[member][side] < best[side];
      best[side] = (floats)(((integers)scores[member][side] & nearer) | ((integers)best[side] & ~nearer));
      nearest[side] = ((int32_t)(first + member) & nearer) | (nearest[side] & ~nearer);
    }
  }
}

// Minimises |centroid|² / 2 - point · centroid. Points go across the lanes, so no step sums within a register.
TARGET static void nearest_centroids(const float *points, size_t count, size_t stride, size_t width,
                                     const float *centroids, size_t centroid_count, float *scratch, uint32_t *into) {
  float *tile = scratch, *halves = scratch + MAX_TILE_POINTS * width;
  for (size_t index = 0; index < centroid_count; index++) {
    halves[index] = sum_in_doubles(centroids + index * width, centroids + index * width, width, false) / 2;
  }
  for (size_t first = 0; first < count; first += TILE_POINTS) {
    size_t taken = count - first < TILE_POINTS ? count - first : TILE_POINTS;
    for (size_t point = 0; point < TILE_POINTS; point++) {
      const float *values = points + (first + (point < taken ? point : 0)) * stride;
      for (size_t at = 0; at < width; at++) tile[at * TILE_POINTS + point] = values[at];
    }
    floats best[2] = {INFINITY - (floats){0}, INFINITY - (floats){0}};
    integers nearest[2] = {{0}};
    size_t index = 0;
    for (; index + TILE_CENTROIDS <= centroid_count; index += TILE_CENTROIDS) {
      compare_tile((const floats *)tile, width, centroids, halves, index, TILE_CENTROIDS, best, nearest);
    }
    for (; index < centroid_count; index++) {
      compare_tile((const floats *)tile, width, centroids, halves, index, 1, best, nearest);
    }
    integers found[2] = {nearest[0], nearest[1]};
    memcpy(into + first, found, taken * sizeof *into);
  }
}

// Runs `call` with `fixed` a constant for the usual widths of a part, so that the compiler unrolls and vectorises it.
#define FOR_WIDTH(width, call)                       \
  switch (width) {                                   \
    case 2: { const size_t fixed = 2; call; } break; \
    case 3: { const size_t fixed = 3; call; } break; \
    case 4: { const size_t fixed = 4; call; } break; \
    case 5: { const size_t fixed = 5; call; } break; \
    case 6: { const size_t fixed = 6; call; } break; \
    case 7: { const size_t fixed = 7; call; } break; \
    case 8: { const size_t fixed = 8; call; } break; \
    default: { const size_t fixed = width; call; }   \
  }

INLINE void fill_part(const float *restrict query, const float *restrict words, size_t width, float factor,
                      float *restrict into) {
  for (size_t word = 0; word < CODEWORDS; word++) {
    float sum = 0;
    for (size_t at = 0; at < width; at++) sum += query[at] * words[word * width + at];
    into[word] = factor * sum;
  }
}

TARGET static void fill_table(const float *query, size_t dimensions, const float *codebook, size_t parts, float factor,
                              float *into) {
  for (size_t part = 0; part < parts; part++) {
    size_t start = part * dimensions / parts, width = (part + 1) * dimensions / parts - start;
    FOR_WIDTH(width, fill_part(query + start, codebook + CODEWORDS * start, fixed, factor, into + part * CODEWORDS))
  }
}

// Left to itself the compiler gathers the entries into registers, which is slower than adding them one by one.
INLINE float sum_of_entries(const uint8_t *code, const float *table, size_t parts) {
  float sums[4] = {0};
  size_t part = 0;
  for (; part + 4 <= parts; part += 4, table += 4 * CODEWORDS) {
    uint32_t four;
    memcpy(&four, code + part, 4);
    __asm__("" : "+r"(four));
    for (int chain = 0; chain < 4; chain++) sums[chain] += table[chain * CODEWORDS + ((four >> 8 * chain) & 255)];
  }
  for (; part < parts; part++, table += CODEWORDS) sums[0] += table[code[part]];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

TARGET static void score_hints(const hint_query *query, const uint32_t *slots, size_t count, double *restrict into) {
  const uint8_t *hints = query->hints;
  size_t row_bytes = HINT_HEADER_BYTES + query->parts;
  for (size_t index = 0; index < LOOKAHEAD && index < count; index++) {
    prefetch(hints + slots[index] * row_bytes, row_bytes);
  }
  for (size_t index = 0; index < count; index++) {
    if (index + LOOKAHEAD < count) prefetch(hints + slots[index + LOOKAHEAD] * row_bytes, row_bytes);
    const uint8_t *row = hints + slots[index] * row_bytes;
    hint_header header = header_of(query, row);
    double sum = sum_of_entries(row + HINT_HEADER_BYTES, query->table, query->parts);
    into[index] = header.fixed_score + header.length * sum;
  }
}

INLINE void add_part(const uint8_t *codes, size_t stride, const float *restrict words, size_t width,
                     const float *weights, size_t count, float *restrict vectors, size_t dimensions) {
  for (size_t index = 0; index < count; index++, vectors += dimensions) {
    const float *word = words + codes[index * stride] * width;
    float weight = weights[index];
    for (size_t at = 0; at < width; at++) vectors[at] += weight * word[at];
  }
}

TARGET static void add_codewords(const uint8_t *codes, size_t stride, size_t parts, const float *codebook,
                                 size_t dimensions, const float *weights, size_t count, float *vectors) {
  // A few vectors at a time, so that they stay in the cache while the parts go by.
  for (size_t first = 0; first < count; first += 32) {
    size_t taken = count - first < 32 ? count - first : 32;
    for (size_t part = 0; part < parts; part++) {
      size_t start = part * dimensions / parts, width = (part + 1) * dimensions / parts - start;
      FOR_WIDTH(width, add_part(codes + first * stride + part, stride, codebook + CODEWORDS * start, fixed,
                                weights + first, taken, vectors + first * dimensions + start, dimensions))
    }
  }
}

// Magnitudes are ordered as their bits are, and a maximum of integers vectorises.
INLINE float largest_magnitude(const float *values, size_t count) {
  int32_t largest = 0;
  for (size_t at = 0; at < count; at++) {
    int32_t bits;
    memcpy(&bits, values + at, 4);
    bits &= INT32_MAX;
    largest = bits > largest ? bits : largest;
  }
  float magnitude;
  memcpy(&magnitude, &largest, 4);
  return magnitude;
}

TARGET static void pack_rows(const float *vectors, size_t count, size_t dimensions, bool invert, int32_t *rows) {
  size_t words = packed_row_words(dimensions), padded = 4 * (words - 2);
  for (size_t index = 0; index < count; index++, vectors += dimensions, rows += words) {
    int8_t *bytes = (int8_t *)(rows + 2);
    double largest = largest_magnitude(vectors, dimensions), factor = largest > 0 ? 127 / largest : 0;
    for (size_t at = 0; at < dimensions; at++) bytes[at] = (int32_t)(vectors[at] * factor + 128.5) - 128;
    memset(bytes + dimensions, 0, padded - dimensions);
    // The inverse of zero is as far away as can be.
    if (invert && largest == 0) bytes[0] = 1;
    rows[1] = dot_of_bytes(bytes, bytes, padded);
    float step = invert ? clamp(1 / (largest / 127 * rows[1]), 0, FLT_MAX) : largest / 127;
    memcpy(rows, &step, 4);
  }
}

INLINE double step_of(const int32_t *row) {
  float step;
  memcpy(&step, row, 4);
  return step;
}

INLINE void distances_of_width(const int32_t *rows, size_t words, size_t from, const uint32_t *others, size_t count,
                               double *restrict into) {
  const int32_t *row = rows + from * words;
  double step = step_of(row), squares = row[1];
  for (size_t index = 0; index < LOOKAHEAD && index < count; index++) prefetch(rows + others[index] * words, 4 * words);
  for (size_t index = 0; index < count; index++) {
    if (index + LOOKAHEAD < count) prefetch(rows + others[index + LOOKAHEAD] * words, 4 * words);
    const int32_t *other = rows + others[index] * words;
    double other_step = step_of(other), other_squares = other[1];
    double dot = dot_of_bytes((const int8_t *)(row + 2), (const int8_t *)(other + 2), 4 * (words - 2));
    // Arranged so that both terms are exactly 0 for equal rows.
    double distance = (step - other_step) * (step * squares - other_step * other_squares) +
                      step * other_step * (squares + other_squares - 2 * dot);
    into[index] = distance > 0 ? distance : 0;
  }
}

TARGET static void row_distances(const int32_t *rows, size_t words, size_t from, const uint32_t *others, size_t count,
                                 double *into) {
  // From 97 to 128 dimensions, the unrolled loop keeps the first row in registers.
  if (words == packed_row_words(128)) distances_of_width(rows, packed_row_words(128), from, others, count, into);
  else distances_of_width(rows, words, from, others, count, into);
}

const vector_loops LOOPS = {NAME,        exact_distances, score_vectors, place_vectors, nearest_centroids, fill_table,
                            score_hints, SIEVE,           add_codewords, pack_rows,     row_distances};
