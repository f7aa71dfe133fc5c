// Batches of reads and writes on io_uring, ended through the event loop. src/kernels/ring.ts describes the functions.
#include "addon.h"

#if defined(__linux__) && __has_include(<linux/io_uring.h>)
#include <linux/io_uring.h>
#endif

// This feature came with plain reads and writes, in Linux 5.6.
#ifdef IORING_FEAT_RW_CUR_POS

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <uv.h>

// Also the most requests in flight, so that neither queue can overflow.
#define RING_ENTRIES 256
#define ENTRIES_BYTES (RING_ENTRIES * sizeof(struct io_uring_sqe))
// The waits double from 1 ms, so a kernel that takes nothing for two seconds fails the batch.
#define MOST_RETRIES 11
#define END_OF_FILE (-1)
#define MAX_FILE_OFFSET 9007199254740991.0

typedef struct batch batch;

typedef struct request {
  struct request *next;
  batch *batch;
  uint8_t *bytes;
  uint64_t file_offset;
  uint32_t length;
  uint8_t flags;
} request;

struct batch {
  batch *next;
  // The buffer is held so that the collector cannot free it under the kernel.
  napi_ref buffer, done;
  int descriptor, status;
  uint8_t operation;
  size_t unfinished;
  request requests[];
};

typedef struct {
  napi_env env;
  napi_async_context context;
  napi_async_cleanup_hook_handle cleanup;
  uv_poll_t poll;
  uv_timer_t retry;
  unsigned retries;
  int descriptor;
  struct io_uring_params layout;
  uint8_t *queues;
  size_t queue_bytes;
  struct io_uring_sqe *entries;
  unsigned in_flight;
  request *first_waiting, *last_waiting;
  batch *first_ended, *last_ended;
} ring;

static const napi_type_tag RING_TAG = {0x6f6e79782d72696eULL, 0x9b1c54e07a3d42f1ULL};

static unsigned *field(ring *self, unsigned offset) { return (unsigned *)(self->queues + offset); }

static void enqueue(ring *self, request *waiting) {
  waiting->next = NULL;
  if (self->first_waiting) self->last_waiting->next = waiting;
  else self->first_waiting = waiting;
  self->last_waiting = waiting;
}

static void end_request(ring *self, request *ended, int status) {
  batch *owner = ended->batch;
  if (owner->status == 0) owner->status = status;
  if (--owner->unfinished > 0) return;
  if (self->first_ended) self->last_ended->next = owner;
  else self->first_ended = owner;
  self->last_ended = owner;
}

static void put_back(ring *self, request *refused) {
  if (self->first_waiting == NULL) self->last_waiting = refused;
  refused->next = self->first_waiting;
  self->first_waiting = refused;
}

// Moves waiting requests to the submission queue, from `tail` on, while there is room. Returns the new tail.
static unsigned fill_queue(ring *self, unsigned tail) {
  for (unsigned room = RING_ENTRIES - self->in_flight; self->first_waiting && room > 0; room--, tail++) {
    request *next = self->first_waiting;
    self->first_waiting = next->next;
    self->entries[tail % RING_ENTRIES] = (struct io_uring_sqe){
        .opcode = next->batch->operation,
        .flags = next->flags,
        .fd = next->batch->descriptor,
        .off = next->file_offset,
        .addr = (uintptr_t)next->bytes,
        .len = next->length,
        .user_data = (uintptr_t)next,
    };
  }
  return tail;
}

// Offers the kernel what is waiting. Returns 0 if it took some, and otherwise its reason.
static int submit_once(ring *self) {
  unsigned *shared_tail = field(self, self->layout.sq_off.tail);
  unsigned head = *shared_tail, tail = fill_queue(self, head);
  __atomic_store_n(shared_tail, tail, __ATOMIC_RELEASE);
  long taken = syscall(SYS_io_uring_enter, self->descriptor, tail - head, 0, 0, NULL, 0);
  int refusal = taken > 0 ? 0 : taken < 0 ? errno : EAGAIN;
  if (taken > 0) {
    head += taken;
    self->in_flight += taken;
  }
  // The kernel reads the queue only inside that call, so what it left can be taken back, in its order.
  __atomic_store_n(shared_tail, head, __ATOMIC_RELEASE);
  while (tail != head) put_back(self, (request *)(uintptr_t)self->entries[--tail % RING_ENTRIES].user_data);
  return refusal;
}

static void fail_waiting(ring *self, int status) {
  for (request *each = self->first_waiting; each; each = each->next) end_request(self, each, status);
  self->first_waiting = NULL;
}

static void on_retry(uv_timer_t *timer);

// For EAGAIN and EBUSY, io_uring_enter(2) says to wait for some completions and try again. Every completion leads back
// here; where none is due, a timer does. The device has seen nothing of a refused request, so a retry shows it nothing.
static void submit_waiting(ring *self) {
  while (self->first_waiting && self->in_flight < RING_ENTRIES) {
    int refusal = submit_once(self);
    if (refusal == 0) self->retries = 0;
    if (refusal == 0 || refusal == EINTR) continue;
    bool may_pass = refusal == EAGAIN || refusal == EBUSY || refusal == ENOMEM;
    if (may_pass && (self->in_flight > 0 || uv_is_active((uv_handle_t *)&self->retry))) return;
    if (may_pass && self->retries < MOST_RETRIES) {
      uv_timer_start(&self->retry, on_retry, 1u << self->retries++, 0);
      return;
    }
    self->retries = 0;
    fail_waiting(self, refusal);
  }
}

static void take_result(ring *self, request *moved, int result) {
  if (result == -EINTR) {
    enqueue(self, moved);
  } else if (result == -EAGAIN && !(moved->flags & IOSQE_ASYNC)) {
    // Some kernels turn away a long direct request when the device's queue is full. Their threads can wait for room.
    moved->flags |= IOSQE_ASYNC;
    enqueue(self, moved);
  } else if (result < 0 || (uint32_t)result >= moved->length) {
    end_request(self, moved, result < 0 ? -result : 0);
  } else if (result == 0) {
    end_request(self, moved, END_OF_FILE);
  } else {
    moved->bytes += result;
    moved->file_offset += result;
    moved->length -= result;
    enqueue(self, moved);
  }
}

static void reap(ring *self) {
  struct io_uring_cqe *results = (struct io_uring_cqe *)(self->queues + self->layout.cq_off.cqes);
  unsigned *shared_head = field(self, self->layout.cq_off.head);
  unsigned tail = __atomic_load_n(field(self, self->layout.cq_off.tail), __ATOMIC_ACQUIRE);
  for (unsigned head = *shared_head; head != tail; head++) {
    struct io_uring_cqe *result = &results[head & (self->layout.cq_entries - 1)];
    self->in_flight--;
    take_result(self, (request *)(uintptr_t)result->user_data, result->res);
  }
  __atomic_store_n(shared_head, tail, __ATOMIC_RELEASE);
}

static void free_batch(napi_env env, batch *ended) {
  if (ended->buffer) napi_delete_reference(env, ended->buffer);
  if (ended->done) napi_delete_reference(env, ended->done);
  free(ended);
}

static void report(ring *self, batch *ended) {
  napi_env env = self->env;
  napi_handle_scope scope;
  napi_value done, receiver, status, exception;
  if (napi_open_handle_scope(env, &scope) != napi_ok) return;
  bool ready = napi_get_reference_value(env, ended->done, &done) == napi_ok &&
               napi_get_global(env, &receiver) == napi_ok && napi_create_int32(env, ended->status, &status) == napi_ok;
  bool threw = false;
  if (ready && napi_make_callback(env, self->context, receiver, done, 1, &status, NULL) != napi_ok) {
    napi_is_exception_pending(env, &threw);
  }
  if (threw && napi_get_and_clear_last_exception(env, &exception) == napi_ok) napi_fatal_exception(env, exception);
  napi_close_handle_scope(env, scope);
}

// A callback may submit more, so each batch leaves the list before it is reported.
static void advance(ring *self) {
  submit_waiting(self);
  if (self->in_flight > 0) uv_ref((uv_handle_t *)&self->poll);
  else uv_unref((uv_handle_t *)&self->poll);
  while (self->first_ended) {
    batch *ended = self->first_ended;
    self->first_ended = ended->next;
    report(self, ended);
    free_batch(self->env, ended);
  }
}

static void on_readable(uv_poll_t *poll, int status, int events) {
  (void)status;
  (void)events;
  reap(poll->data);
  advance(poll->data);
}

static void on_retry(uv_timer_t *timer) { advance(timer->data); }

static void free_ring(ring *self) {
  if (self->queues != MAP_FAILED) munmap(self->queues, self->queue_bytes);
  if (self->entries != MAP_FAILED) munmap(self->entries, ENTRIES_BYTES);
  if (self->descriptor >= 0) close(self->descriptor);
  free(self);
}

static void on_timer_closed(uv_handle_t *timer) {
  ring *self = timer->data;
  napi_remove_async_cleanup_hook(self->cleanup);
  free_ring(self);
}

static void on_poll_closed(uv_handle_t *poll) {
  ring *self = poll->data;
  uv_close((uv_handle_t *)&self->retry, on_timer_closed);
}

// A worker may be ended in mid-batch. Its memory is about to be freed, so wait until the kernel is done with it.
static void on_thread_exit(napi_async_cleanup_hook_handle handle, void *data) {
  (void)handle;
  ring *self = data;
  while (self->in_flight > 0) {
    syscall(SYS_io_uring_enter, self->descriptor, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0);
    reap(self);
  }
  uv_timer_stop(&self->retry);
  fail_waiting(self, ECANCELED);
  while (self->first_ended) {
    batch *ended = self->first_ended;
    self->first_ended = ended->next;
    free_batch(self->env, ended);
  }
  napi_async_destroy(self->env, self->context);
  uv_close((uv_handle_t *)&self->poll, on_poll_closed);
}

static bool map_queues(ring *self) {
  struct io_uring_params *layout = &self->layout;
  self->queues = MAP_FAILED;
  self->entries = MAP_FAILED;
  self->descriptor = syscall(SYS_io_uring_setup, RING_ENTRIES, layout);
  unsigned needed = IORING_FEAT_SINGLE_MMAP | IORING_FEAT_RW_CUR_POS;
  if (self->descriptor < 0 || (layout->features & needed) != needed || layout->sq_entries != RING_ENTRIES) return false;
  size_t submission_bytes = layout->sq_off.array + RING_ENTRIES * sizeof(unsigned);
  size_t completion_bytes = layout->cq_off.cqes + layout->cq_entries * sizeof(struct io_uring_cqe);
  self->queue_bytes = submission_bytes > completion_bytes ? submission_bytes : completion_bytes;
  int access = PROT_READ | PROT_WRITE;
  self->queues = mmap(NULL, self->queue_bytes, access, MAP_SHARED, self->descriptor, IORING_OFF_SQ_RING);
  self->entries = mmap(NULL, ENTRIES_BYTES, access, MAP_SHARED, self->descriptor, IORING_OFF_SQES);
  if (self->queues == MAP_FAILED || self->entries == MAP_FAILED) return false;
  for (unsigned index = 0; index < RING_ENTRIES; index++) field(self, layout->sq_off.array)[index] = index;
  // A sandbox may allow a ring to be made, and forbid its use.
  return syscall(SYS_io_uring_enter, self->descriptor, 0, 0, 0, NULL, 0) == 0;
}

// The ring lasts as long as its thread.
static napi_value create_ring(napi_env env, napi_callback_info info) {
  (void)info;
  ring *self = calloc(1, sizeof *self);
  if (self == NULL) return NULL;
  uv_loop_t *loop;
  napi_value handle, name;
  bool ready = map_queues(self) && napi_get_uv_event_loop(env, &loop) == napi_ok &&
               napi_create_external(env, self, NULL, NULL, &handle) == napi_ok &&
               napi_type_tag_object(env, handle, &RING_TAG) == napi_ok &&
               napi_create_string_utf8(env, "OnyxRing", NAPI_AUTO_LENGTH, &name) == napi_ok &&
               napi_async_init(env, NULL, name, &self->context) == napi_ok &&
               uv_poll_init(loop, &self->poll, self->descriptor) == 0;
  if (!ready) {
    if (self->context) napi_async_destroy(env, self->context);
    free_ring(self);
    return NULL;
  }
  self->env = env;
  uv_timer_init(loop, &self->retry);
  self->poll.data = self->retry.data = self;
  napi_add_async_cleanup_hook(env, on_thread_exit, self, &self->cleanup);
  uv_unref((uv_handle_t *)&self->poll);
  return uv_poll_start(&self->poll, UV_READABLE, on_readable) == 0 ? handle : NULL;
}

static bool has_type(arguments *call, napi_value value, napi_valuetype wanted) {
  napi_valuetype found;
  return !call->failed && napi_typeof(call->env, value, &found) == napi_ok && found == wanted;
}

static ring *take_ring(arguments *call) {
  napi_value value = take_value(call);
  bool tagged = false;
  void *self = NULL;
  if (has_type(call, value, napi_external)) napi_check_object_type_tag(call->env, value, &RING_TAG, &tagged);
  require(call, tagged && napi_get_value_external(call->env, value, &self) == napi_ok, "expected a ring");
  return self;
}

static napi_value submit_batch(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t buffer_bytes, file_offset_count, buffer_offset_count, length_count;
  ring *self = take_ring(&call);
  size_t descriptor = take_count(&call);
  bool is_write = take_count(&call);
  napi_value buffer_value = call.values[call.next];
  uint8_t *buffer = take_array(&call, napi_uint8_array, &buffer_bytes);
  size_t count = take_count(&call);
  const double *file_offsets = take_array(&call, napi_float64_array, &file_offset_count);
  const uint32_t *buffer_offsets = take_array(&call, napi_uint32_array, &buffer_offset_count);
  const uint32_t *lengths = take_array(&call, napi_uint32_array, &length_count);
  napi_value done = take_value(&call);
  require(&call, has_type(&call, done, napi_function), "expected a function");
  require(&call, descriptor <= INT32_MAX, "expected a file descriptor");
  require(&call, count > 0, "a batch is empty");
  bool listed = count <= file_offset_count && count <= buffer_offset_count && count <= length_count;
  require(&call, listed, "a list is too short");
  if (call.failed) return NULL;

  batch *added = calloc(1, sizeof(batch) + count * sizeof(request));
  if (!require(&call, added != NULL, "out of memory")) return NULL;
  added->descriptor = descriptor;
  added->operation = is_write ? IORING_OP_WRITE : IORING_OP_READ;
  added->unfinished = count;
  for (size_t index = 0; index < count; index++) {
    double file_offset = file_offsets[index];
    uint64_t start = buffer_offsets[index], length = lengths[index];
    bool in_file = file_offset >= 0 && file_offset <= MAX_FILE_OFFSET && file_offset == (double)(uint64_t)file_offset;
    if (!require(&call, in_file && start + length <= buffer_bytes, "a request is out of bounds")) break;
    added->requests[index] = (request){NULL, added, buffer + start, file_offset, length, 0};
  }
  bool held = !call.failed && napi_create_reference(env, buffer_value, 1, &added->buffer) == napi_ok &&
              napi_create_reference(env, done, 1, &added->done) == napi_ok;
  if (!require(&call, held, "out of memory")) {
    free_batch(env, added);
    return NULL;
  }
  for (size_t index = 0; index < count; index++) enqueue(self, &added->requests[index]);
  advance(self);
  return NULL;
}

void export_ring(napi_env env, napi_value exports) {
  export_function(env, exports, "createRing", create_ring);
  export_function(env, exports, "submitBatch", submit_batch);
}

#else

static napi_value create_no_ring(napi_env env, napi_callback_info info) {
  (void)env;
  (void)info;
  return NULL;
}

void export_ring(napi_env env, napi_value exports) { export_function(env, exports, "createRing", create_no_ring); }

#endif
