// The loops of the cells index, compiled once for each instruction set. src/kernels/cells.ts says what each does, and
// cells.c checks their bounds.
#ifndef ONYX_CELLS_H
#define ONYX_CELLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_WIDTH 16384
#define ROTATION_ROUNDS 4
#define HINT_WORDS 16
#define MAX_SPAN 8
// A hint's factor and term, before its code.
#define HINT_HEAD_BYTES 8
// The widest register. A scan reads whole registers, so this many bytes must follow the last row of a page.
#define OVERREAD_BYTES 64
#define QUERY_LIMIT 63

// A level plus this is never negative, and the products of one byte of code with the query still add up in 16 bits.
static inline int level_limit(size_t span) { return span == 1 ? 63 : 65 / (int)span; }

typedef struct {
  const int8_t *levels;
  size_t span, bytes;
} hint_code;

typedef struct {
  uint32_t cell, first_row, rows;
} hint_run;

typedef struct {
  bool dot;
  const float *query, *centres;
  size_t width;
  hint_code code;
  double caution;
  const uint8_t *const *row_pages;
  const uint32_t *const *slot_pages;
  size_t page_shift;
  const hint_run *runs;
  size_t run_count;
} hint_scan;

// The `capacity` lowest scores offered so far. Of equal scores the lower item wins.
typedef struct {
  uint32_t *items;
  double *scores;
  size_t size, capacity;
  // No score above this gets in.
  double bound;
} shortlist;

// Takes over the first `held` entries, which are in order. `capacity` is at least 1.
shortlist open_shortlist(uint32_t *items, double *scores, size_t held, size_t capacity);
void offer_to_shortlist(shortlist *list, uint32_t item, double score);
// Puts the entries in order, lowest first, and returns their number.
size_t close_shortlist(shortlist *list);

typedef struct {
  const char *name;
  void (*rotate)(float *point, size_t width, const float *signs);
  void (*nearest_centres)(bool dot, const float *point, size_t width, const float *centres, const uint32_t *listed,
                          size_t count, shortlist *best);
  void (*encode_hint)(bool dot, const float *point, const float *centre, size_t width, hint_code code, double spread,
                      uint8_t *hint);
  void (*scan_hints)(const hint_scan *scan, shortlist *best);
} cell_loops;

// On 64-bit ARM the baseline is NEON; elsewhere it is plain C.
extern const cell_loops baseline_cell_loops;
#ifdef __x86_64__
extern const cell_loops avx2_cell_loops, avx512_cell_loops;
#endif

#endif
