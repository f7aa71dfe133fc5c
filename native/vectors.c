// Exports the vector loops of every instruction set that this processor has, and checks what they are handed.
#include "vectors.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "addon.h"

// Keeps the dot product of two packed rows within 32 bits.
#define MAX_PACKED_DIMENSIONS 65536

static const vector_loops *loops_of(const arguments *call) { return call->data; }

static bool fits(arguments *call, bool holds) {
  return require(call, holds, "a vector kernel was given sizes that do not fit its arrays");
}

// Whether `count` runs of `width`, which start `stride` apart, lie within `length`.
static bool spans(size_t count, size_t stride, size_t width, size_t length) {
  return count == 0 || (width <= length && (stride == 0 || count - 1 <= (length - width) / stride));
}

static bool all_below(const uint32_t *values, size_t count, size_t limit) {
  uint32_t largest = 0;
  for (size_t index = 0; index < count; index++) largest = values[index] > largest ? values[index] : largest;
  return count == 0 || largest < limit;
}

static napi_value exact_distances(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t width, values, room, kind = take_count(&call);
  const float *query = take_array(&call, napi_float32_array, &width);
  const float *vectors = take_array(&call, napi_float32_array, &values);
  size_t count = take_count(&call);
  double *into = take_array(&call, napi_float64_array, &room);
  if (fits(&call, kind <= COSINE && spans(count, width, width, values) && count <= room)) {
    loops_of(&call)->exact_distances(kind, query, width, vectors, count, into);
  }
  return NULL;
}

static napi_value score_vectors(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t width, values, room;
  bool dot = take_count(&call);
  const float *query = take_array(&call, napi_float32_array, &width);
  const float *vectors = take_array(&call, napi_float32_array, &values);
  size_t count = take_count(&call);
  double *into = take_array(&call, napi_float64_array, &room);
  if (fits(&call, spans(count, width, width, values) && count <= room)) {
    loops_of(&call)->score_vectors(dot, query, width, vectors, count, into);
  }
  return NULL;
}

static napi_value place_vectors(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t values, width, room;
  const float *vectors = take_array(&call, napi_float32_array, &values);
  size_t count = take_count(&call);
  bool normalise = take_count(&call);
  const float *origin = take_array(&call, napi_float32_array, &width);
  double scale = take_number(&call);
  double limit = take_number(&call);
  float *into = take_array(&call, napi_float32_array, &room);
  if (fits(&call, spans(count, width, width, values) && spans(count, width, width, room))) {
    loops_of(&call)->place_vectors(vectors, count, normalise, origin, width, scale, limit, into);
  }
  return NULL;
}

static napi_value nearest_centroids(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t values, centroid_values, room;
  const float *points = take_array(&call, napi_float32_array, &values);
  size_t count = take_count(&call);
  size_t stride = take_count(&call);
  size_t width = take_count(&call);
  const float *centroids = take_array(&call, napi_float32_array, &centroid_values);
  uint32_t *into = take_array(&call, napi_uint32_array, &room);
  if (!fits(&call, width > 0 && width <= centroid_values && spans(count, stride, width, values) && count <= room)) {
    return NULL;
  }
  size_t centroid_count = centroid_values / width;
  void *scratch = NULL;
  bool allocated = posix_memalign(&scratch, 64, (centroid_count + MAX_TILE_POINTS * width) * sizeof(float)) == 0;
  if (!require(&call, allocated, "out of memory")) return NULL;
  loops_of(&call)->nearest_centroids(points, count, stride, width, centroids, centroid_count, scratch, into);
  free(scratch);
  return NULL;
}

static napi_value fill_table(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t dimensions, values, room;
  const float *query = take_array(&call, napi_float32_array, &dimensions);
  const float *codebook = take_array(&call, napi_float32_array, &values);
  size_t parts = take_count(&call);
  double factor = take_number(&call);
  float *into = take_array(&call, napi_float32_array, &room);
  if (fits(&call, parts > 0 && parts <= dimensions && values == CODEWORDS * dimensions && CODEWORDS * parts <= room)) {
    loops_of(&call)->fill_table(query, dimensions, codebook, parts, factor, into);
  }
  return NULL;
}

static napi_value count_value(napi_env env, size_t count) {
  napi_value value = NULL;
  napi_create_uint32(env, count, &value);
  return value;
}

// The arguments with which both kernels of hints begin.
static hint_query take_hint_query(arguments *call, uint32_t **slots, size_t *count) {
  hint_query query;
  size_t bytes, entries, listed;
  query.hints = take_array(call, napi_uint8_array, &bytes);
  query.table = take_array(call, napi_float32_array, &entries);
  query.cell_scores = take_array(call, napi_float64_array, &query.cells);
  query.parts = entries / CODEWORDS;
  *slots = take_array(call, napi_uint32_array, &listed);
  *count = take_count(call);
  fits(call, *count <= listed && all_below(*slots, *count, bytes / (HINT_HEADER_BYTES + query.parts)));
  return query;
}

static napi_value score_hints(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  uint32_t *slots;
  size_t count, room;
  hint_query query = take_hint_query(&call, &slots, &count);
  double *into = take_array(&call, napi_float64_array, &room);
  if (fits(&call, count <= room)) loops_of(&call)->score_hints(&query, slots, count, into);
  return NULL;
}

static napi_value sieve_hints(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  uint32_t *slots;
  size_t count;
  hint_query query = take_hint_query(&call, &slots, &count);
  double bound = take_number(&call);
  if (call.failed) return NULL;
  hint_sieve *sieve = loops_of(&call)->sieve_hints;
  void *scratch = sieve ? malloc(query.parts * (sizeof(float) + CODEWORDS)) : NULL;
  if (scratch) count = sieve(&query, slots, count, bound, scratch);
  free(scratch);
  return count_value(env, count);
}

// No branch depends on a single slot, since a filter would make it unpredictable. The flags are gathered first: where
// speculative store bypass is off, as in many VMs, a store whose place waits on a cache miss holds up every later load.
static size_t copy_allowed(const uint32_t *slots, size_t count, const uint32_t *allowed, uint32_t *into) {
  uint8_t flags[256];
  size_t kept = 0;
  for (size_t first = 0; first < count; first += sizeof flags) {
    size_t taken = count - first < sizeof flags ? count - first : sizeof flags;
    for (size_t index = 0; index < taken; index++) {
      uint32_t slot = slots[first + index];
      flags[index] = (allowed[slot / 32] >> (slot % 32)) & 1;
    }
    if (memchr(flags, 0, taken) == NULL) {
      memmove(into + kept, slots + first, taken * sizeof *slots);
      kept += taken;
      continue;
    }
    for (size_t index = 0; index < taken; index++) {
      into[kept] = slots[first + index];
      kept += flags[index] != 0;
    }
  }
  return kept;
}

static napi_value append_allowed(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t listed, words, room;
  const uint32_t *slots = take_array(&call, napi_uint32_array, &listed);
  size_t first = take_count(&call);
  size_t count = take_count(&call);
  const uint32_t *allowed = take_array(&call, napi_uint32_array, &words);
  uint32_t *into = take_array(&call, napi_uint32_array, &room);
  size_t at = take_count(&call);
  bool listed_all = first + count <= listed && at + count <= room;
  if (!fits(&call, listed_all && all_below(slots + first, count, 32 * words))) return NULL;
  return count_value(env, copy_allowed(slots + first, count, allowed, into + at));
}

static napi_value add_codewords(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t bytes, values, count, room;
  const uint8_t *codes = take_array(&call, napi_uint8_array, &bytes);
  size_t stride = take_count(&call);
  size_t parts = take_count(&call);
  const float *codebook = take_array(&call, napi_float32_array, &values);
  const float *weights = take_array(&call, napi_float32_array, &count);
  float *vectors = take_array(&call, napi_float32_array, &room);
  size_t dimensions = values / CODEWORDS;
  if (fits(&call, parts > 0 && parts <= dimensions && spans(count, stride, parts, bytes) &&
                      spans(count, dimensions, dimensions, room))) {
    loops_of(&call)->add_codewords(codes, stride, parts, codebook, dimensions, weights, count, vectors);
  }
  return NULL;
}

static napi_value pack_rows(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t values, room;
  const float *vectors = take_array(&call, napi_float32_array, &values);
  size_t count = take_count(&call);
  size_t dimensions = take_count(&call);
  bool invert = take_count(&call);
  int32_t *rows = take_array(&call, napi_int32_array, &room);
  size_t first = take_count(&call), words = packed_row_words(dimensions);
  if (fits(&call, dimensions > 0 && dimensions <= MAX_PACKED_DIMENSIONS && count * dimensions <= values &&
                      first + count <= room / words)) {
    loops_of(&call)->pack_rows(vectors, count, dimensions, invert, rows + first * words);
  }
  return NULL;
}

static napi_value row_distances(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t length, listed, room;
  const int32_t *rows = take_array(&call, napi_int32_array, &length);
  size_t dimensions = take_count(&call);
  size_t from = take_count(&call);
  const uint32_t *others = take_array(&call, napi_uint32_array, &listed);
  size_t count = take_count(&call);
  double *into = take_array(&call, napi_float64_array, &room);
  size_t words = packed_row_words(dimensions), row_count = length / words;
  if (fits(&call, dimensions > 0 && dimensions <= MAX_PACKED_DIMENSIONS && from < row_count && count <= listed &&
                      count <= room && all_below(others, count, row_count))) {
    loops_of(&call)->row_distances(rows, words, from, others, count, into);
  }
  return NULL;
}

static napi_value prefer_large_pages(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t length;
  int32_t *array = take_array(&call, napi_int32_array, &length);
#ifdef MADV_HUGEPAGE
  const uintptr_t page = 2 << 20;
  uintptr_t start = ((uintptr_t)array + page - 1) / page * page, end = ((uintptr_t)array + 4 * length) / page * page;
  // Advice only: a refusal changes nothing.
  if (start < end) madvise((void *)start, end - start, MADV_HUGEPAGE);
#else
  (void)array;
#endif
  return NULL;
}

static void append_kernels(napi_env env, napi_value list, const vector_loops *loops) {
  static const kernel kernels[] = {
      {"exactDistances", exact_distances},
      {"scoreVectors", score_vectors},
      {"placeVectors", place_vectors},
      {"nearestCentroids", nearest_centroids},
      {"fillTable", fill_table},
      {"scoreHints", score_hints},
      {"sieveHints", sieve_hints},
      {"appendAllowed", append_allowed},
      {"addCodewords", add_codewords},
      {"packRows", pack_rows},
      {"rowDistances", row_distances},
      {"preferLargePages", prefer_large_pages},
      {NULL, NULL},
  };
  append_kernel_set(env, list, loops->name, kernels, loops);
}

void export_vectors(napi_env env, napi_value exports) {
  napi_value list;
  if (napi_create_array(env, &list) != napi_ok) return;
#ifdef __x86_64__
  bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (has_avx2 && __builtin_cpu_supports("avx512f")) append_kernels(env, list, &avx512_loops);
  if (has_avx2) append_kernels(env, list, &avx2_loops);
#endif
  append_kernels(env, list, &baseline_loops);
  napi_set_named_property(env, exports, "vectorKernels", list);
}
