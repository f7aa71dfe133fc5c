// The loops of the search, compiled once for each instruction set. src/kernels/vectors.ts says what each does, and
// vectors.c checks their bounds.
#ifndef ONYX_VECTORS_H
#define ONYX_VECTORS_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define CODEWORDS 256
#define HINT_HEADER_BYTES 8
// The most points that nearest_centroids takes at once, under any instruction set.
#define MAX_TILE_POINTS 32

enum { EUCLIDEAN, MINUS_DOT, COSINE };

static inline size_t packed_row_words(size_t dimensions) { return 2 + 8 * ((dimensions + 31) / 32); }

static inline void prefetch(const void *start, size_t bytes) {
  // The processor follows a long row by itself.
  if (bytes > 512) bytes = 512;
  for (size_t at = 0; at < bytes; at += 64) __builtin_prefetch((const char *)start + at);
  __builtin_prefetch((const char *)start + bytes - 1);
}

// The hint rows of all slots, and what one query needs to score them.
typedef struct {
  const uint8_t *hints;
  const float *table;
  const double *cell_scores;
  size_t parts, cells;
} hint_query;

// A row scores `fixed_score + length * (the sum of its code's entries)`.
typedef struct {
  double fixed_score, length;
} hint_header;

static inline hint_header header_of(const hint_query *query, const uint8_t *row) {
  uint32_t head;
  float length, bias;
  memcpy(&head, row, 4);
  memcpy(&bias, row + 4, 4);
  size_t cell = head & 0xffff;
  head &= 0xffff0000;
  memcpy(&length, &head, 4);
  if (cell == 0 || cell > query->cells) return (hint_header){INFINITY, 0};
  return (hint_header){query->cell_scores[cell - 1] + bias, length};
}

// `scratch` holds a float and CODEWORDS bytes for each part.
typedef size_t hint_sieve(const hint_query *query, uint32_t *slots, size_t count, double bound, void *scratch);

typedef struct {
  const char *name;
  void (*exact_distances)(size_t kind, const float *query, size_t width, const float *vectors, size_t count,
                          double *into);
  void (*score_vectors)(bool dot, const float *query, size_t width, const float *vectors, size_t count, double *into);
  void (*place_vectors)(const float *vectors, size_t count, bool normalise, const float *origin, size_t width,
                        double scale, double limit, float *into);
  // `scratch` holds centroid_count + MAX_TILE_POINTS * width floats.
  void (*nearest_centroids)(const float *points, size_t count, size_t stride, size_t width, const float *centroids,
                            size_t centroid_count, float *scratch, uint32_t *into);
  void (*fill_table)(const float *query, size_t dimensions, const float *codebook, size_t parts, float factor,
                     float *into);
  void (*score_hints)(const hint_query *query, const uint32_t *slots, size_t count, double *into);
  // NULL where there is no faster way than to score every row.
  hint_sieve *sieve_hints;
  void (*add_codewords)(const uint8_t *codes, size_t stride, size_t parts, const float *codebook, size_t dimensions,
                        const float *weights, size_t count, float *vectors);
  void (*pack_rows)(const float *vectors, size_t count, size_t dimensions, bool invert, int32_t *rows);
  void (*row_distances)(const int32_t *rows, size_t words, size_t from, const uint32_t *others, size_t count,
                        double *into);
} vector_loops;

// On 64-bit ARM the baseline is NEON; elsewhere it is plain C.
extern const vector_loops baseline_loops;
#ifdef __x86_64__
extern const vector_loops avx2_loops, avx512_loops;
hint_sieve avx2_sieve_hints;
#endif

#endif
