// Memory for blocks: copies in batches, pages fit for direct I/O, and handing freed memory back to the system.
// src/kernels/block-copier.ts and ring.ts describe the functions.
#ifdef __linux__
#define _GNU_SOURCE
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif
#include <string.h>

#include "addon.h"
#include "pool-job.h"

#define NOWHERE UINT32_MAX

typedef struct {
  const uint8_t *source;
  const uint32_t *from, *to;
  uint8_t *target;
  size_t source_bytes, target_bytes, count, block_bytes;
} copies;

static copies take_copies(arguments *call) {
  copies list;
  size_t from_count, to_count;
  list.source = take_array(call, napi_uint8_array, &list.source_bytes);
  list.from = take_array(call, napi_uint32_array, &from_count);
  list.target = take_array(call, napi_uint8_array, &list.target_bytes);
  list.to = take_array(call, napi_uint32_array, &to_count);
  list.count = take_count(call);
  list.block_bytes = take_count(call);
  require(call, list.count <= from_count && list.count <= to_count, "a list is too short");
  return list;
}

// Stops at a block that is out of bounds, and returns whether there was none.
static bool make_copies(copies list) {
  for (size_t index = 0; index < list.count && list.block_bytes > 0; index++) {
    uint64_t start = list.from[index], end = list.to[index];
    if (end == NOWHERE) continue;
    if (start != NOWHERE && start + list.block_bytes > list.source_bytes) return false;
    if (end + list.block_bytes > list.target_bytes) return false;
    if (start == NOWHERE) memset(list.target + end, 0, list.block_bytes);
    else memmove(list.target + end, list.source + start, list.block_bytes);
  }
  return true;
}

static napi_value copy_blocks(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  copies list = take_copies(&call);
  if (!call.failed) require(&call, make_copies(list), "a block is out of bounds");
  return NULL;
}

typedef struct {
  pool_job job;
  copies list;
  uint32_t offsets[];
} copy_batch;

static bool run_copies(pool_job *job) { return make_copies(((copy_batch *)job)->list); }

static napi_value copy_blocks_on_thread(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  copies list = take_copies(&call);
  size_t list_bytes = list.count * sizeof(uint32_t);
  copy_batch *batch = create_job(&call, sizeof *batch + 2 * list_bytes, run_copies);
  if (batch == NULL) return NULL;
  if (list.count > 0) {
    list.from = memcpy(batch->offsets, list.from, list_bytes);
    list.to = memcpy(batch->offsets + list.count, list.to, list_bytes);
  }
  batch->list = list;
  return queue_job(&call, &batch->job, "onyx:copy");
}

static napi_value count_value(napi_env env, uint32_t count) {
  napi_value value = NULL;
  napi_create_uint32(env, count, &value);
  return value;
}

#ifdef __linux__

static void unmap_pages(napi_env env, void *pages, void *bytes) {
  (void)env;
  munmap(pages, (size_t)bytes);
}

// open(2) forbids direct I/O on private memory while the process forks, as Node does for every child, unless the
// memory is marked MADV_DONTFORK. That mark must not outlive the buffer, so the pages cannot come from malloc.
static napi_value map_pages(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t bytes = take_count(&call);
  if (!require(&call, bytes > 0, "a mapping is empty")) return NULL;
  void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (!require(&call, pages != MAP_FAILED, "out of memory")) return NULL;
  // Only a wish. Huge pages take fewer faults to fill, and less work to pin for a request.
  madvise(pages, bytes, MADV_HUGEPAGE);
  napi_value buffer;
  if (madvise(pages, bytes, MADV_DONTFORK) != 0 ||
      napi_create_external_arraybuffer(env, pages, bytes, unmap_pages, (void *)bytes, &buffer) != napi_ok) {
    munmap(pages, bytes);
    return NULL;
  }
  return buffer;
}

static napi_value discard_pages(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t bytes;
  uintptr_t start = (uintptr_t)take_array(&call, napi_uint8_array, &bytes), page = sysconf(_SC_PAGESIZE);
  uintptr_t first = (start + page - 1) / page * page, end = (start + bytes) / page * page;
  if (first < end) madvise((void *)first, end - first, MADV_DONTNEED);
  return NULL;
}

#else

static napi_value map_pages(napi_env env, napi_callback_info info) {
  (void)env;
  (void)info;
  return NULL;
}

#define discard_pages map_pages

#endif

static napi_value trim_heap(napi_env env, napi_callback_info info) {
  (void)env;
  (void)info;
#ifdef __GLIBC__
  malloc_trim(0);
#endif
  return NULL;
}

static napi_value direct_alignment(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t descriptor = take_count(&call);
  if (!require(&call, descriptor <= INT32_MAX, "expected a file descriptor")) return NULL;
#if defined(__linux__) && defined(SYS_statx)
  // struct statx as words, so that an addon built with headers older than 6.1 still gets its answer.
  enum { WANT_DIOALIGN = 0x2000, MASK = 0, DIO_MEMORY_ALIGN = 38, DIO_OFFSET_ALIGN = 39 };
  _Alignas(8) uint32_t status[64] = {0};
  long failed = syscall(SYS_statx, (int)descriptor, "", AT_EMPTY_PATH, WANT_DIOALIGN, status);
  if (!failed && (status[MASK] & WANT_DIOALIGN)) {
    uint32_t memory = status[DIO_MEMORY_ALIGN], offset = status[DIO_OFFSET_ALIGN];
    return count_value(env, memory > offset ? memory : offset);
  }
#endif
  return NULL;
}

void export_blocks(napi_env env, napi_value exports) {
  export_function(env, exports, "copyBlocks", copy_blocks);
  export_function(env, exports, "copyBlocksOnThread", copy_blocks_on_thread);
  export_function(env, exports, "mapPages", map_pages);
  export_function(env, exports, "discardPages", discard_pages);
  export_function(env, exports, "trimHeap", trim_heap);
  export_function(env, exports, "directAlignment", direct_alignment);
}
