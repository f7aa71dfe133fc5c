// Exports the codecs' loops of every instruction set that this processor has, and checks what they are handed.
#include "codecs.h"

#include <stdlib.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "addon.h"

// Distances decode this many values at a time, which stay in the first-level cache until they are measured.
#define DECODED_VALUES 6144

static bool fits(arguments *call, bool holds) {
  return require(call, holds, "a codec was given sizes that do not fit its arrays");
}

static size_t take_type(arguments *call) {
  size_t type = take_count(call);
  return require(call, type < STORED_TYPES, "no such vector type") ? type : 0;
}

static size_t stored_bytes(size_t type, size_t width) { return type == FLOAT16 ? 2 * width : INT8_HEADER_BYTES + width; }

static void decode_each(const codec_loops *loops, size_t type, const uint8_t *stored, size_t width, size_t count,
                        float *into) {
  for (size_t index = 0; index < count; index++) {
    loops->types[type].decode(stored + index * stored_bytes(type, width), width, into + index * width);
  }
}

static napi_value encode(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  const codec_loops *loops = call.data;
  size_t width, room, type = take_type(&call);
  const float *vector = take_array(&call, napi_float32_array, &width);
  uint8_t *into = take_array(&call, napi_uint8_array, &room);
  if (!fits(&call, width > 0 && stored_bytes(type, width) <= room)) return NULL;
  require(&call, loops->types[type].encode(vector, width, into), "the vector type cannot hold a value");
  return NULL;
}

static napi_value decode(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t bytes, room, type = take_type(&call), width = take_count(&call);
  const uint8_t *stored = take_array(&call, napi_uint8_array, &bytes);
  size_t count = take_count(&call);
  float *into = take_array(&call, napi_float32_array, &room);
  if (fits(&call, width > 0 && count <= bytes / stored_bytes(type, width) && count <= room / width)) {
    decode_each(call.data, type, stored, width, count, into);
  }
  return NULL;
}

// Measures with the loop for float32, so a distance is, to the last bit, that of the decoded vector.
static napi_value distances(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  const codec_loops *loops = call.data;
  size_t width, bytes, room, type = take_type(&call), kind = take_count(&call);
  const float *query = take_array(&call, napi_float32_array, &width);
  const uint8_t *stored = take_array(&call, napi_uint8_array, &bytes);
  size_t count = take_count(&call);
  double *into = take_array(&call, napi_float64_array, &room);
  if (!fits(&call, kind <= COSINE && width > 0 && count <= bytes / stored_bytes(type, width) && count <= room)) {
    return NULL;
  }
  size_t group = (DECODED_VALUES + width - 1) / width;
  void *decoded = NULL;
  if (!require(&call, posix_memalign(&decoded, 64, group * width * sizeof(float)) == 0, "out of memory")) return NULL;
  for (size_t first = 0; first < count; first += group) {
    size_t taken = count - first < group ? count - first : group;
    decode_each(loops, type, stored + first * stored_bytes(type, width), width, taken, decoded);
    loops->floats->exact_distances(kind, query, width, decoded, taken, into + first);
  }
  free(decoded);
  return NULL;
}

static void append_codecs(napi_env env, napi_value list, const codec_loops *loops) {
  static const kernel kernels[] = {{"encode", encode}, {"decode", decode}, {"distances", distances}, {NULL, NULL}};
  append_kernel_set(env, list, loops->floats->name, kernels, loops);
}

void export_codecs(napi_env env, napi_value exports) {
  napi_value list;
  if (napi_create_array(env, &list) != napi_ok) return;
#ifdef __x86_64__
  // Older compilers cannot name F16C to __builtin_cpu_supports.
  unsigned unused, features;
  bool has_f16c = __get_cpuid(1, &unused, &unused, &features, &unused) && (features & bit_F16C);
  bool has_avx2 = has_f16c && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (has_avx2 && __builtin_cpu_supports("avx512f")) append_codecs(env, list, &avx512_codec_loops);
  if (has_avx2) append_codecs(env, list, &avx2_codec_loops);
#endif
  append_codecs(env, list, &baseline_codec_loops);
  napi_set_named_property(env, exports, "codecKernels", list);
}
