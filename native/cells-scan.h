// The scan of hints, for any instruction set. For each cell, the query's products with the 16 words are rounded into
// a table of bytes for each half byte of a code. One shuffle then looks up a byte of 16 codes in each of its lanes.
//
// The file that includes it defines the type `bytes`, a register of one or more lanes of 16 bytes, and these:
//   look_up(table, words): within each lane, the table's entry for each word;
//   store_tables(entries, into): 32 floats from 0 to 128, cut to whole numbers, as bytes;
//   any_at_most(scores, bound): whether any of a block's scores is.

// An entry is a product of at most this magnitude, raised so that it is positive. Two of them add up within a byte.
#define ENTRY_LIMIT 63
#define ENTRY_RAISE 64
// The entries of this many bytes of code add up within 16 bits.
#define STRETCH_BYTES 256
// How far ahead of the scan the memory is asked for blocks.
#define LOOKAHEAD_BYTES 3072
#define LINE_BYTES 64

typedef uint16_t shorts __attribute__((vector_size(sizeof(bytes))));
typedef uint16_t eight_shorts __attribute__((vector_size(16)));

// The query as one cell sees it. A row scores base + term * (term * squared + linear) - factor * (step * sum + lift),
// where `sum` is that of its entries in the tables. Past the end of a code, the tables hold zeros.
typedef struct {
  double base, squared, linear, step, lift;
  uint8_t *low_tables, *high_tables;
  float levels[MAX_SPAN * HINT_WORDS], longest_word;
} cell_view;

// The greatest length among the parts of `rest` that half bytes stand for. Squares are ordered as their bits are, and
// a maximum of integers vectorises.
INLINE float longest_part(const float *rest, size_t parts, size_t span) {
  int32_t largest = 0;
  for (size_t part = 0; part < parts; part++) {
    float squares = 0;
    for (size_t level = 0; level < span; level++) squares += rest[level * parts + part] * rest[level * parts + part];
    int32_t bits;
    memcpy(&bits, &squares, 4);
    largest = bits > largest ? bits : largest;
  }
  float squares;
  memcpy(&squares, &largest, 4);
  return sqrtf(squares);
}

// Makes `count` tables, two at a time. The values of one lie `stride` apart.
INLINE void fill_tables(const float *rest, size_t stride, size_t count, size_t span, floats (*levels)[2],
                        uint8_t *restrict into) {
  for (size_t part = 0; part < count; part += 2) {
    floats entries[4];
    for (int quarter = 0; quarter < 4; quarter++) {
      entries[quarter] = ENTRY_RAISE + 0.5f - (floats){0};
      for (size_t level = 0; level < span; level++) {
        entries[quarter] += rest[level * stride + part + quarter / 2] * levels[level][quarter % 2];
      }
    }
    store_tables(entries, into + part * HINT_WORDS);
  }
  if (count % 2) memset(into + count * HINT_WORDS, 0, HINT_WORDS);
}

INLINE void view_cell(const hint_scan *scan, uint32_t cell, size_t span, cell_view *view) {
  size_t width = scan->width, code_bytes = scan->code.bytes;
  const float *query = scan->query, *centre = scan->centres + cell * width;
  float rest[MAX_WIDTH + 1], share = 1;
  if (scan->dot) {
    double product = sum_of(query, centre, width, false), length = sqrt(sum_of(centre, centre, width, false));
    double along = length > LEAST_MAGNITUDE ? product / length : 0;
    share = along == 0 ? 0 : along / length;
    view->base = 0 - product;
    view->linear = 0 - along;
  }
  for (size_t at = 0; at < width; at += 8) AT(rest + at) = AT(query + at) - AT(centre + at) * share;
  rest[width] = 0;
  double squares = sum_of(rest, rest, width, false), length = sqrt(squares);
  if (!scan->dot) view->base = squares;
  float shrink = length > LEAST_MAGNITUDE ? 1 / length : 0;
  for (size_t at = 0; at < width; at += 8) AT(rest + at) *= shrink;

  float largest = longest_part(rest, 2 * code_bytes, span) * view->longest_word;
  float scale = largest > 0 ? ENTRY_LIMIT / largest : 0;
  floats levels[MAX_SPAN][2];
  for (size_t half = 0; half < 2 * span; half++) levels[half / 2][half % 2] = AT(view->levels + 8 * half) * scale;
  fill_tables(rest, 2 * code_bytes, code_bytes, span, levels, view->low_tables);
  fill_tables(rest + code_bytes, 2 * code_bytes, code_bytes, span, levels, view->high_tables);
  double weight = (scan->dot ? 1 : 2) * length;
  view->step = weight * largest / ENTRY_LIMIT;
  view->lift = weight * scan->caution - view->step * ENTRY_RAISE * 2 * code_bytes;
}

INLINE bytes load_bytes(const uint8_t *start) {
  bytes loaded;
  memcpy(&loaded, start, sizeof loaded);
  return loaded;
}

INLINE eight_shorts sum_of_lanes(shorts all) {
  union {
    shorts whole;
    eight_shorts lanes[sizeof(shorts) / 16];
  } parts = {all};
  eight_shorts sum = parts.lanes[0];
  for (size_t lane = 1; lane < sizeof(shorts) / 16; lane++) sum += parts.lanes[lane];
  return sum;
}

// Adds up each row's entries. Pairs of bytes are added as shorts, and the high bytes alone too, which tells both sums.
// It asks for `coming` codes as it goes, since a burst of requests would stall the sums until the memory took them all.
INLINE void sum_entries(const uint8_t *codes, const uint8_t *coming, size_t length, const cell_view *view, int32_t *sums) {
  integers first_rows = {0}, last_rows = {0};
  for (size_t at = 0; at < length;) {
    size_t end = length - at < STRETCH_BYTES * BLOCK_ROWS ? length : at + STRETCH_BYTES * BLOCK_ROWS;
    shorts pairs = {0}, highs = {0};
#pragma GCC unroll 2
    for (; at < end; at += LINE_BYTES) {
      __builtin_prefetch(coming + at);
      for (size_t part = at; part < at + LINE_BYTES; part += sizeof(bytes)) {
        bytes code = load_bytes(codes + part);
        bytes low = look_up(load_bytes(view->low_tables + part), code & 15);
        shorts entries = (shorts)(low + look_up(load_bytes(view->high_tables + part), code >> 4));
        pairs += entries;
        highs += entries >> 8;
      }
    }
    first_rows += WIDENED(sum_of_lanes(pairs - (highs << 8)));
    last_rows += WIDENED(sum_of_lanes(highs));
  }
  *(integers *)sums = first_rows;
  *(integers *)(sums + 8) = last_rows;
}

INLINE void score_block(const uint8_t *block, const uint8_t *coming, size_t code_bytes, const cell_view *view, double *restrict scores) {
  int32_t sums[BLOCK_ROWS];
  size_t head_bytes = BLOCK_ROWS * HINT_HEAD_BYTES;
  prefetch_bytes(coming, head_bytes + 1);
  sum_entries(block + head_bytes, coming + head_bytes + LINE_BYTES - 1, BLOCK_ROWS * code_bytes, view, sums);
  const loose_float *factors = (const loose_float *)block, *terms = factors + BLOCK_ROWS;
#pragma GCC unroll 1
  for (int row = 0; row < BLOCK_ROWS; row++) {
    double term = terms[row], known = view->base + term * (term * view->squared + view->linear);
    scores[row] = known - factors[row] * (sums[row] * view->step + view->lift);
  }
}

INLINE size_t within_page(const hint_scan *scan, size_t block) { return block & (((size_t)1 << scan->page_shift) - 1); }

INLINE const uint8_t *block_at(const hint_scan *scan, size_t block, size_t block_bytes) {
  return scan->block_pages[block >> scan->page_shift] + within_page(scan, block) * block_bytes;
}

TARGET static void offer_rows(const hint_scan *scan, const hint_visit *visit, const double *scores, shortlist *best) {
  const uint32_t *slots = scan->slot_pages[visit->block >> scan->page_shift] + within_page(scan, visit->block) * BLOCK_ROWS;
  uint32_t rows = 0;
  for (int row = 0; row < BLOCK_ROWS; row++) rows |= (uint32_t)(scores[row] <= best->bound) << row;
  for (rows &= visit->rows; rows != 0; rows &= rows - 1) {
    int row = __builtin_ctz(rows);
    offer_to_shortlist(best, slots[row], scores[row]);
  }
}

TARGET static void enter_cell(const hint_scan *scan, uint32_t cell, cell_view *view) {
  FOR_SPAN(scan->code.span, view_cell(scan, cell, fixed, view))
}

TARGET static void scan_hints(const hint_scan *scan, shortlist *best) {
  hint_code code = scan->code;
  cell_view view = {.squared = !scan->dot, .low_tables = scan->tables};
  view.high_tables = scan->tables + half_table_bytes(code.bytes);
  for (int word = 0; word < HINT_WORDS; word++) {
    float squares = 0;
    for (size_t at = word; at < code.span * HINT_WORDS; at += HINT_WORDS) {
      view.levels[at] = code.levels[at];
      squares += view.levels[at] * view.levels[at];
    }
    view.longest_word = fmaxf(view.longest_word, sqrtf(squares));
  }
  size_t block_bytes = BLOCK_ROWS * (HINT_HEAD_BYTES + code.bytes), ahead = 1 + LOOKAHEAD_BYTES / block_bytes;
  for (const hint_visit *visit = scan->visits, *end = visit + scan->visit_count; visit < end; visit++) {
    const hint_visit *coming = (size_t)(end - visit) > ahead ? visit + ahead : visit;
    if (coming != visit && coming->cell != coming[-1].cell) {
      prefetch_bytes(scan->centres + coming->cell * scan->width, 4 * scan->width);
    }
    if (visit == scan->visits || visit->cell != visit[-1].cell) enter_cell(scan, visit->cell, &view);
    double scores[BLOCK_ROWS];
    score_block(block_at(scan, visit->block, block_bytes), block_at(scan, coming->block, block_bytes), code.bytes, &view, scores);
    if (any_at_most(scores, best->bound)) offer_rows(scan, visit, scores, best);
  }
}

TARGET static size_t count_bits(const uint32_t *words, size_t count) {
  size_t bits = 0;
  for (size_t at = 0; at + 1 < count; at += 2) bits += __builtin_popcountll(words[at] | (uint64_t)words[at + 1] << 32);
  return count % 2 ? bits + __builtin_popcount(words[count - 1]) : bits;
}
