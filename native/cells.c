// Exports the cell loops of every instruction set that this processor has, and checks what they are handed.
#include "cells.h"

#include <stdlib.h>
#include <string.h>

#include "addon.h"

#define MAX_PAGES 1024

static const cell_loops *loops_of(const arguments *call) { return call->data; }

static bool fits(arguments *call, bool holds) {
  return require(call, holds, "a cell kernel was given sizes that do not fit its arrays");
}

static napi_value count_value(napi_env env, size_t count) {
  napi_value value = NULL;
  napi_create_uint32(env, count, &value);
  return value;
}

static float *take_point(arguments *call, size_t *width) {
  float *point = take_array(call, napi_float32_array, width);
  fits(call, *width > 0 && *width % 8 == 0 && *width <= MAX_WIDTH);
  return point;
}

static const float *take_centres(arguments *call, size_t width, size_t *count) {
  size_t values;
  const float *centres = take_array(call, napi_float32_array, &values);
  *count = call->failed ? 0 : values / width;
  return centres;
}

static hint_code take_code(arguments *call, size_t width) {
  size_t levels;
  hint_code code = {.levels = take_array(call, napi_int8_array, &levels)};
  code.span = levels / HINT_WORDS;
  code.bytes = take_count(call);
  fits(call, code.span >= 1 && code.span <= MAX_SPAN && code.bytes >= 1 && 2 * code.span * code.bytes <= width);
  return code;
}

static shortlist take_shortlist(arguments *call, size_t held) {
  size_t item_room, score_room, capacity = take_count(call);
  uint32_t *items = take_array(call, napi_uint32_array, &item_room);
  double *scores = take_array(call, napi_float64_array, &score_room);
  bool has_room = capacity >= 1 && held <= capacity && capacity <= item_room && capacity <= score_room;
  return fits(call, has_room) ? open_shortlist(items, scores, held, capacity) : (shortlist){0};
}

// The kernel writes its results while it still reads the lists that were checked.
static bool is_apart(const void *list, size_t list_bytes, const shortlist *best) {
  uintptr_t start = (uintptr_t)list, items = (uintptr_t)best->items, scores = (uintptr_t)best->scores;
  return (start + list_bytes <= items || items + best->capacity * sizeof *best->items <= start) &&
         (start + list_bytes <= scores || scores + best->capacity * sizeof *best->scores <= start);
}

typedef struct {
  size_t count;
  void *data[MAX_PAGES];
  size_t lengths[MAX_PAGES];
} page_list;

static void take_pages(arguments *call, napi_typedarray_type type, page_list *pages) {
  napi_value list = take_value(call);
  uint32_t count = 0;
  bool is_list = !call->failed && napi_get_array_length(call->env, list, &count) == napi_ok;
  pages->count = fits(call, is_list && count <= MAX_PAGES) ? count : 0;
  for (size_t index = 0; index < pages->count && !call->failed; index++) {
    napi_value page;
    napi_typedarray_type found;
    fits(call, napi_get_element(call->env, list, index, &page) == napi_ok &&
                   napi_get_typedarray_info(call->env, page, &found, &pages->lengths[index], &pages->data[index], NULL,
                                            NULL) == napi_ok &&
                   found == type);
  }
}

static napi_value rotate(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t width, sign_count;
  float *point = take_point(&call, &width);
  const float *signs = take_array(&call, napi_float32_array, &sign_count);
  if (fits(&call, sign_count == ROTATION_ROUNDS * width)) loops_of(&call)->rotate(point, width, signs);
  return NULL;
}

static napi_value nearest_centres(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t width, centre_count, room;
  bool dot = take_count(&call);
  const float *point = take_point(&call, &width);
  const float *centres = take_centres(&call, width, &centre_count);
  const uint32_t *listed = take_array(&call, napi_uint32_array, &room);
  size_t count = take_count(&call);
  shortlist best = take_shortlist(&call, 0);
  bool all_exist = count <= room;
  for (size_t index = 0; all_exist && index < count; index++) all_exist = listed[index] < centre_count;
  if (!fits(&call, all_exist && is_apart(listed, count * sizeof *listed, &best))) return NULL;
  loops_of(&call)->nearest_centres(dot, point, width, centres, listed, count, &best);
  return count_value(env, close_shortlist(&best));
}

static napi_value encode_hint(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t width, centre_count, room;
  bool dot = take_count(&call);
  const float *point = take_point(&call, &width);
  const float *centres = take_centres(&call, width, &centre_count);
  size_t cell = take_count(&call);
  hint_code code = take_code(&call, width);
  double spread = take_number(&call);
  uint8_t *into = take_array(&call, napi_uint8_array, &room);
  size_t offset = take_count(&call);
  if (fits(&call, cell < centre_count && offset + HINT_HEAD_BYTES + code.bytes <= room)) {
    loops_of(&call)->encode_hint(dot, point, centres + cell * width, width, code, spread, into + offset);
  }
  return NULL;
}

static bool blocks_exist(const hint_scan *scan, size_t centre_count, const page_list *blocks, const page_list *slots) {
  size_t page_blocks = (size_t)1 << scan->page_shift, row_bytes = HINT_HEAD_BYTES + scan->code.bytes;
  for (const hint_visit *visit = scan->visits; visit < scan->visits + scan->visit_count; visit++) {
    size_t page = visit->block >> scan->page_shift, end = BLOCK_ROWS * ((visit->block & (page_blocks - 1)) + 1);
    if (visit->cell >= centre_count || page >= blocks->count || page >= slots->count) return false;
    if (end > slots->lengths[page] || end * row_bytes + OVERREAD_BYTES > blocks->lengths[page]) return false;
  }
  return true;
}

static napi_value scan_hints(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t centre_count, visit_words;
  page_list blocks, slots;
  hint_scan scan = {.dot = take_count(&call)};
  scan.query = take_point(&call, &scan.width);
  scan.centres = take_centres(&call, scan.width, &centre_count);
  scan.code = take_code(&call, scan.width);
  scan.caution = take_number(&call);
  take_pages(&call, napi_uint8_array, &blocks);
  take_pages(&call, napi_uint32_array, &slots);
  scan.block_pages = (const uint8_t *const *)blocks.data;
  scan.slot_pages = (const uint32_t *const *)slots.data;
  scan.page_shift = take_count(&call);
  scan.visits = take_array(&call, napi_uint32_array, &visit_words);
  scan.visit_count = take_count(&call);
  shortlist best = take_shortlist(&call, take_count(&call));
  if (!fits(&call, scan.page_shift < 32 && scan.visit_count <= visit_words / 3)) return NULL;
  if (!fits(&call, blocks_exist(&scan, centre_count, &blocks, &slots))) return NULL;
  if (!fits(&call, is_apart(scan.visits, scan.visit_count * sizeof(hint_visit), &best))) return NULL;
  size_t table_bytes = 2 * half_table_bytes(scan.code.bytes);
  void *tables = NULL;
  if (!require(&call, posix_memalign(&tables, 64, table_bytes) == 0, "out of memory")) return NULL;
  scan.tables = memset(tables, 0, table_bytes);
  loops_of(&call)->scan_hints(&scan, &best);
  free(tables);
  return count_value(env, close_shortlist(&best));
}

static napi_value count_bits(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t count;
  const uint32_t *words = take_array(&call, napi_uint32_array, &count);
  return fits(&call, count <= UINT32_MAX / 32) ? count_value(env, loops_of(&call)->count_bits(words, count)) : NULL;
}

static void append_kernels(napi_env env, napi_value list, const cell_loops *loops) {
  static const kernel kernels[] = {
      {"rotate", rotate}, {"nearestCentres", nearest_centres}, {"encodeHint", encode_hint}, {"scanHints", scan_hints},
      {"countBits", count_bits}, {NULL, NULL},
  };
  append_kernel_set(env, list, loops->name, kernels, loops);
}

void export_cells(napi_env env, napi_value exports) {
  napi_value list;
  if (napi_create_array(env, &list) != napi_ok) return;
#ifdef __x86_64__
  bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (has_avx2 && __builtin_cpu_supports("avx512bw")) append_kernels(env, list, &avx512_cell_loops);
  if (has_avx2) append_kernels(env, list, &avx2_cell_loops);
#endif
  append_kernels(env, list, &baseline_cell_loops);
  napi_set_named_property(env, exports, "cellKernels", list);
}
