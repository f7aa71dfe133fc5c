// Raw DEFLATE of many short parts, by Node's own zlib, without the objects that node:zlib makes for each.
// src/kernels/deflate.ts describes the functions. Where Node ships no zlib.h or hides its zlib, none is exported.
#define _GNU_SOURCE
#include "addon.h"

#if __has_include(<zlib.h>)
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>
#include <zlib.h>

#define LEAST_WINDOW_BITS 9
// The end of its window that zlib keeps for looking ahead.
#define LOOKAHEAD_BYTES 262
#define MEMORY_LEVEL 8
#define MAX_THREADS 64

// Looked up by name: the addon binds what it links at load, and would not load at all for want of one of these.
#define ZLIB_FUNCTIONS(each) \
  each(deflateInit2_) each(deflate) each(deflateEnd) each(inflateInit2_) each(inflateReset) each(inflate) each(inflateEnd)
#define DECLARE(name) __typeof__(name) *name;
typedef struct {
  ZLIB_FUNCTIONS(DECLARE)
} zlib_functions;

// What one JavaScript thread keeps between calls. The stream's `state` is NULL until its first use.
typedef struct {
  zlib_functions zlib;
  z_stream inflater;
} thread_state;

// Each part is compressed to where it lies in the source, since it must be shorter. Then the gaps are closed.
typedef struct {
  zlib_functions zlib;
  const uint8_t *source;
  uint8_t *into;
  uint32_t *new_ends;
  size_t count, level, shortest, threads;
  atomic_size_t next;
  atomic_bool failed;
  napi_async_work work;
  napi_deferred promise;
  napi_ref arrays[3];
  // A copy, so that the bounds stay as they were checked. The compressed lengths follow it.
  uint32_t ends[];
} batch;

// A stream clears its window when it starts, so the smallest that holds the part is the cheapest.
static int window_bits_for(size_t length) {
  int bits = LEAST_WINDOW_BITS;
  while (bits < MAX_WBITS && ((size_t)1 << bits) < length + LOOKAHEAD_BYTES) bits++;
  return bits;
}

static uint32_t start_of(const batch *parts, size_t part) { return part == 0 ? 0 : parts->ends[part - 1]; }

// Each part gets a new stream. One that is only reset keeps the last part in its window, and Node's zlib looks a byte
// past the end of the input: the length of one record would then depend on another.
static uint32_t deflate_part(batch *parts, size_t part) {
  uint32_t start = start_of(parts, part), length = parts->ends[part] - start;
  if (length == 0 || length < parts->shortest) return 0;
  z_stream stream = {.next_in = (uint8_t *)parts->source + start, .next_out = parts->into + start,
                     .avail_in = length, .avail_out = length};
  // Negative window bits ask for a raw stream.
  if (parts->zlib.deflateInit2_(&stream, parts->level, Z_DEFLATED, -window_bits_for(length), MEMORY_LEVEL,
                                Z_DEFAULT_STRATEGY, ZLIB_VERSION, sizeof stream) != Z_OK) {
    parts->failed = true;
    return 0;
  }
  bool is_shorter = parts->zlib.deflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out > 0;
  parts->zlib.deflateEnd(&stream);
  return is_shorter ? length - stream.avail_out : 0;
}

// Takes parts until none is left. Several threads may do so at once.
static void deflate_parts(void *data) {
  batch *parts = data;
  uint32_t *lengths = parts->ends + parts->count;
  for (size_t part; (part = parts->next++) < parts->count;) lengths[part] = deflate_part(parts, part);
}

static void close_gaps(batch *parts) {
  const uint32_t *lengths = parts->ends + parts->count;
  uint32_t end = 0;
  for (size_t part = 0; part < parts->count; part++) {
    if (lengths[part] > 0) memmove(parts->into + end, parts->into + start_of(parts, part), lengths[part]);
    parts->new_ends[part] = end += lengths[part];
  }
}

// The arguments with which both ways to compress begin. NULL if the call has failed; else the caller frees it.
static batch *take_batch(arguments *call) {
  size_t bytes, count, room, listed;
  const uint8_t *source = take_array(call, napi_uint8_array, &bytes);
  uint8_t *into = take_array(call, napi_uint8_array, &room);
  uint32_t *new_ends = take_array(call, napi_uint32_array, &listed);
  const uint32_t *ends = take_array(call, napi_uint32_array, &count);
  size_t level = take_count(call), shortest = take_count(call);
  if (!require(call, count <= listed && level <= Z_BEST_COMPRESSION, "no such level, or too few new ends")) return NULL;
  batch *parts = calloc(1, sizeof *parts + 2 * count * sizeof *ends);
  if (!require(call, parts != NULL, "out of memory")) return NULL;
  *parts = (batch){.zlib = ((thread_state *)call->data)->zlib, .source = source, .into = into, .new_ends = new_ends,
                   .count = count, .level = level, .shortest = shortest};
  bool sound = true;
  for (size_t part = 0; part < count; part++) {
    uint32_t end = parts->ends[part] = ends[part];
    sound &= start_of(parts, part) <= end && end <= bytes && end <= room;
  }
  if (require(call, sound, "the parts must lie in order within the arrays")) return parts;
  free(parts);
  return NULL;
}

static napi_value deflate_now(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  batch *parts = take_batch(&call);
  if (parts == NULL) return NULL;
  deflate_parts(parts);
  close_gaps(parts);
  require(&call, !parts->failed, "zlib ran out of memory");
  free(parts);
  return NULL;
}

// Node's pool has four threads whatever the cores, and file I/O needs them. So a batch takes one, and starts the rest.
static void run_threads(napi_env env, void *data) {
  (void)env;
  batch *parts = data;
  uv_thread_t others[MAX_THREADS];
  size_t started = 0;
  while (started + 1 < parts->threads && started < MAX_THREADS) {
    if (uv_thread_create(&others[started], deflate_parts, parts) != 0) break;
    started++;
  }
  deflate_parts(parts);
  while (started > 0) uv_thread_join(&others[--started]);
  close_gaps(parts);
}

static void release(napi_env env, batch *parts) {
  for (size_t index = 0; index < 3; index++) {
    if (parts->arrays[index] != NULL) napi_delete_reference(env, parts->arrays[index]);
  }
  if (parts->work != NULL) napi_delete_async_work(env, parts->work);
  free(parts);
}

static void settle(napi_env env, napi_status status, void *data) {
  batch *parts = data;
  napi_value succeeded = NULL;
  napi_get_boolean(env, status == napi_ok && !parts->failed, &succeeded);
  napi_resolve_deferred(env, parts->promise, succeeded);
  release(env, parts);
}

static napi_value deflate_on_threads(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  batch *parts = take_batch(&call);
  if (parts == NULL) return NULL;
  parts->threads = take_count(&call);
  napi_value name, promise = NULL;
  bool queued = !call.failed;
  // The first three arguments are the arrays that the threads use.
  for (size_t index = 0; index < 3; index++) {
    queued = queued && napi_create_reference(env, call.values[index], 1, &parts->arrays[index]) == napi_ok;
  }
  queued = queued && napi_create_string_utf8(env, "onyx:deflate", NAPI_AUTO_LENGTH, &name) == napi_ok &&
           napi_create_async_work(env, NULL, name, run_threads, settle, parts, &parts->work) == napi_ok &&
           napi_create_promise(env, &parts->promise, &promise) == napi_ok &&
           napi_queue_async_work(env, parts->work) == napi_ok;
  if (require(&call, queued, "the work cannot be queued")) return promise;
  release(env, parts);
  return NULL;
}

static napi_value inflate_into(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t bytes, room;
  uint8_t *compressed = take_array(&call, napi_uint8_array, &bytes);
  uint8_t *into = take_array(&call, napi_uint8_array, &room), nowhere;
  if (!require(&call, bytes <= UINT32_MAX && room <= UINT32_MAX, "a part is too long")) return NULL;
  thread_state *kept = call.data;
  z_stream *stream = &kept->inflater;
  int started = stream->state != NULL ? kept->zlib.inflateReset(stream)
                                      : kept->zlib.inflateInit2_(stream, -MAX_WBITS, ZLIB_VERSION, sizeof *stream);
  if (!require(&call, started == Z_OK, "zlib ran out of memory")) return NULL;
  stream->next_in = compressed;
  stream->avail_in = bytes;
  // An empty array may have no address, which zlib refuses.
  stream->next_out = room > 0 ? into : &nowhere;
  stream->avail_out = room;
  bool ended = kept->zlib.inflate(stream, Z_FINISH) == Z_STREAM_END;
  napi_value whole = NULL;
  napi_get_boolean(env, ended && stream->avail_in == 0 && stream->avail_out == 0, &whole);
  return whole;
}

static void free_thread_state(void *data) {
  thread_state *kept = data;
  if (kept->inflater.state != NULL) kept->zlib.inflateEnd(&kept->inflater);
  free(kept);
}

#define FIND(name) found = found && (kept->zlib.name = dlsym(RTLD_DEFAULT, #name)) != NULL;

void export_deflate(napi_env env, napi_value exports) {
  static const kernel kernels[] = {
      {"deflateNow", deflate_now}, {"deflateOnThreads", deflate_on_threads}, {"inflateInto", inflate_into}, {NULL, NULL}};
  thread_state *kept = calloc(1, sizeof *kept);
  bool found = kept != NULL;
  ZLIB_FUNCTIONS(FIND)
  napi_value list;
  if (!found || napi_create_array(env, &list) != napi_ok || napi_add_env_cleanup_hook(env, free_thread_state, kept)) {
    free(kept);
    return;
  }
  append_kernel_set(env, list, "native", kernels, kept);
  napi_set_named_property(env, exports, "deflateKernels", list);
}
#else
void export_deflate(napi_env env, napi_value exports) {
  (void)env;
  (void)exports;
}
#endif
