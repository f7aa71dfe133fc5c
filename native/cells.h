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
// The widest register. A scan reads whole registers, so this many bytes must follow the last block of a page.
#define OVERREAD_BYTES 64
#define BLOCK_ROWS 16

// The room for the tables of the low halves of a code's bytes, or for those of the high halves, in whole registers.
static inline size_t half_table_bytes(size_t code_bytes) {
  return (code_bytes * HINT_WORDS + OVERREAD_BYTES - 1) / OVERREAD_BYTES * OVERREAD_BYTES;
}

typedef struct {
  const int8_t *levels;
  size_t span, bytes;
} hint_code;

typedef struct {
  // `rows` has a bit for each row of the block that takes part.
  uint32_t cell, block, rows;
} hint_visit;

typedef struct {
  bool dot;
  const float *query, *centres;
  size_t width;
  hint_code code;
  double caution;
  const uint8_t *const *block_pages;
  const uint32_t *const *slot_pages;
  size_t page_shift;
  const hint_visit *visits;
  size_t visit_count;
  // Zeros, twice `half_table_bytes` of them.
  uint8_t *tables;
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
  size_t (*count_bits)(const uint32_t *words, size_t count);
} cell_loops;

// On 64-bit ARM the baseline is NEON; elsewhere it is plain C.
extern const cell_loops baseline_cell_loops;
#ifdef __x86_64__
extern const cell_loops avx2_cell_loops, avx512_cell_loops;
#endif

#endif
