// The scan of hints, for any instruction set. A shuffle turns each half byte of a code into its levels, which are
// multiplied with the query as bytes. Rows are scored four at a time, and may lie anywhere.
//
// The file that includes it defines REGISTER_BYTES, the types `bytes`, `shorts` and `totals`, and these operations:
//   load_bytes, load_table (16 bytes, repeated), low_halves, high_halves, look_up;
//   add_products (unsigned bytes times signed ones, added in pairs to shorts), add_shorts (to totals);
//   sum_totals (of four rows, into four integers).

#define TOGETHER 4
// How far ahead of the scan the memory is asked for rows.
#define LOOKAHEAD_BYTES 3072

// The query as one cell sees it. A row scores base + term * (term * squared + linear) - factor * (step * sum + lift),
// where `sum` is the product of `planes` with the row's raised levels.
typedef struct {
  double base, squared, linear, step, lift;
  size_t plane_bytes;
  _Alignas(64) int8_t planes[MAX_WIDTH + 2 * MAX_SPAN * (OVERREAD_BYTES + 1)];
} cell_view;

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

INLINE int32_t round_to_bytes(const float *restrict values, size_t count, float scale, int8_t *restrict into) {
  int32_t sum = 0;
  for (size_t at = 0; at < count; at++) {
    int32_t rounded = (int32_t)(values[at] * scale + (QUERY_LIMIT + 1.5f)) - (QUERY_LIMIT + 1);
    into[at] = rounded;
    sum += rounded;
  }
  return sum;
}

// Rounds `rest` into the planes, each padded with zeros to whole registers. Returns the sum of the bytes.
INLINE int32_t fill_planes(cell_view *view, const float *rest, size_t width, hint_code code, float scale) {
  size_t coded = 2 * code.span * code.bytes < width ? 2 * code.span * code.bytes : width;
  if (view->plane_bytes == code.bytes) return round_to_bytes(rest, coded, scale, view->planes);
  int8_t rounded[MAX_WIDTH];
  int32_t sum = round_to_bytes(rest, coded, scale, rounded);
  for (size_t at = 0, plane = 0; at < coded; at += code.bytes, plane++) {
    memcpy(view->planes + plane * view->plane_bytes, rounded + at, coded - at < code.bytes ? coded - at : code.bytes);
  }
  return sum;
}

TARGET static void view_cell(const hint_scan *scan, uint32_t cell, cell_view *view) {
  size_t width = scan->width;
  const float *query = scan->query, *centre = scan->centres + cell * width;
  float rest[MAX_WIDTH], share = 1;
  if (scan->dot) {
    double product = sum_of(query, centre, width, false), length = sqrt(sum_of(centre, centre, width, false));
    double along = length > LEAST_MAGNITUDE ? product / length : 0;
    share = along == 0 ? 0 : along / length;
    view->base = 0 - product;
    view->linear = 0 - along;
  }
  for (size_t at = 0; at < width; at += 8) AT(rest + at) = AT(query + at) - AT(centre + at) * share;
  double squares = sum_of(rest, rest, width, false), largest = largest_magnitude(rest, width);
  if (!scan->dot) view->base = squares;
  int32_t sum = fill_planes(view, rest, width, scan->code, largest > LEAST_MAGNITUDE ? QUERY_LIMIT / largest : 0);
  double weight = scan->dot ? 1 : 2;
  view->step = weight * largest / QUERY_LIMIT;
  view->lift = weight * scan->caution * sqrt(squares) - view->step * level_limit(scan->code.span) * sum;
}

typedef int32_t four_integers __attribute__((vector_size(16)));
typedef double four_doubles __attribute__((vector_size(32)));

INLINE four_integers multiply_rows(const uint8_t *const *rows, const cell_view *view, const bytes *tables,
                                   size_t span) {
  totals sums[TOGETHER] = {0};
  for (size_t at = 0; at < view->plane_bytes; at += REGISTER_BYTES) {
    for (int row = 0; row < TOGETHER; row++) {
      bytes code = load_bytes(rows[row] + HINT_HEAD_BYTES + at), low = low_halves(code), high = high_halves(code);
      shorts products = {0};
      for (size_t level = 0; level < span; level++) {
        const int8_t *plane = view->planes + 2 * level * view->plane_bytes + at;
        products = add_products(products, look_up(tables[level], low), load_bytes(plane));
        products = add_products(products, look_up(tables[level], high), load_bytes(plane + view->plane_bytes));
      }
      sums[row] = add_shorts(sums[row], products);
    }
  }
  return (four_integers)sum_totals(sums);
}

INLINE float float_at(const uint8_t *start) {
  float value;
  memcpy(&value, start, sizeof value);
  return value;
}

typedef float four_floats __attribute__((vector_size(16)));

INLINE void score_rows(const uint8_t *const *rows, const cell_view *view, const bytes *tables, size_t span,
                       four_doubles *scores) {
  four_doubles sums = __builtin_convertvector(multiply_rows(rows, view, tables, span), four_doubles);
  four_floats factors = {float_at(rows[0]), float_at(rows[1]), float_at(rows[2]), float_at(rows[3])};
  four_floats terms = {float_at(rows[0] + 4), float_at(rows[1] + 4), float_at(rows[2] + 4), float_at(rows[3] + 4)};
  four_doubles factor = __builtin_convertvector(factors, four_doubles);
  four_doubles term = __builtin_convertvector(terms, four_doubles);
  *scores = view->base + term * (term * view->squared + view->linear) - factor * (sums * view->step + view->lift);
}

// A place in the runs.
typedef struct {
  const hint_run *run, *end;
  const uint8_t *at, *run_end;
} cursor;

INLINE void enter_run(cursor *place, const hint_scan *scan, size_t row_bytes) {
  if (place->run == place->end) return;
  size_t first = place->run->first_row, within = first & (((size_t)1 << scan->page_shift) - 1);
  place->at = scan->row_pages[first >> scan->page_shift] + within * row_bytes;
  place->run_end = place->at + place->run->rows * row_bytes;
}

// Asks the memory for about the next `wanted` bytes of rows.
INLINE void fetch_ahead(cursor *ahead, const hint_scan *scan, size_t row_bytes, ptrdiff_t *wanted) {
  while (*wanted > 0 && ahead->run < ahead->end) {
    __builtin_prefetch(ahead->at);
    ahead->at += 64;
    *wanted -= 64;
    if (ahead->at < ahead->run_end) continue;
    __builtin_prefetch(ahead->run_end - 1);
    *wanted += ahead->at - ahead->run_end;
    ahead->run++;
    enter_run(ahead, scan, row_bytes);
  }
}

INLINE uint32_t slot_of(const hint_scan *scan, size_t row) {
  return scan->slot_pages[row >> scan->page_shift][row & (((size_t)1 << scan->page_shift) - 1)];
}

INLINE void scan_runs(const hint_scan *scan, cell_view *view, const bytes *tables, size_t span, shortlist *best) {
  size_t row_bytes = HINT_HEAD_BYTES + scan->code.bytes;
  cursor place = {.run = scan->runs, .end = scan->runs + scan->run_count};
  enter_run(&place, scan, row_bytes);
  cursor ahead = place;
  ptrdiff_t wanted = LOOKAHEAD_BYTES;
  for (; place.run < place.end; place.run++, enter_run(&place, scan, row_bytes)) {
    const hint_run *run = place.run;
    if (run == scan->runs || run->cell != run[-1].cell) view_cell(scan, run->cell, view);
    for (size_t first = 0; first < run->rows; first += TOGETHER) {
      size_t taken = run->rows - first < TOGETHER ? run->rows - first : TOGETHER;
      wanted += taken * row_bytes;
      fetch_ahead(&ahead, scan, row_bytes, &wanted);
      const uint8_t *rows[TOGETHER];
      for (size_t row = 0; row < TOGETHER; row++) rows[row] = place.at + (first + (row < taken ? row : 0)) * row_bytes;
      four_doubles scores;
      score_rows(rows, view, tables, span, &scores);
      if (!ANY_AT_MOST(scores, best->bound)) continue;
      for (size_t row = 0; row < taken; row++) {
        if (scores[row] <= best->bound) offer_to_shortlist(best, slot_of(scan, run->first_row + first + row), scores[row]);
      }
    }
  }
}

TARGET static void scan_hints(const hint_scan *scan, shortlist *best) {
  hint_code code = scan->code;
  bytes tables[MAX_SPAN];
  uint8_t raised[MAX_SPAN][HINT_WORDS];
  for (size_t level = 0; level < code.span; level++) {
    for (int word = 0; word < HINT_WORDS; word++) {
      raised[level][word] = code.levels[level * HINT_WORDS + word] + level_limit(code.span);
    }
    tables[level] = load_table(raised[level]);
  }
  cell_view view;
  view.squared = !scan->dot;
  view.linear = 0;
  view.plane_bytes = (code.bytes + REGISTER_BYTES - 1) / REGISTER_BYTES * REGISTER_BYTES;
  memset(view.planes, 0, 2 * code.span * view.plane_bytes);
  FOR_SPAN(code.span, scan_runs(scan, &view, tables, fixed, best))
}
