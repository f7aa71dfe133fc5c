// Runs a batch on one of libuv's threads, and settles a promise with whether it succeeded.
#ifndef ONYX_POOL_JOB_H
#define ONYX_POOL_JOB_H

#include <openssl/crypto.h>
#include <stdlib.h>

#include "addon.h"

// The first member of a batch. A batch has its own copy of every list, so that bounds stay as they were checked.
typedef struct pool_job {
  bool (*run)(struct pool_job *job);
  size_t bytes;
  bool succeeded;
  napi_async_work work;
  napi_deferred promise;
  // Keeps the call's arrays alive.
  napi_ref arguments[MAX_ARGUMENTS];
} pool_job;

// A zeroed batch of `bytes`, or NULL if the call has failed.
static inline void *create_job(arguments *call, size_t bytes, bool (*run)(pool_job *job)) {
  pool_job *job = call->failed ? NULL : calloc(1, bytes);
  if (!require(call, job != NULL, "out of memory")) return NULL;
  job->run = run;
  job->bytes = bytes;
  return job;
}

static inline void destroy_job(napi_env env, pool_job *job) {
  for (size_t index = 0; index < MAX_ARGUMENTS; index++) {
    if (job->arguments[index] != NULL) napi_delete_reference(env, job->arguments[index]);
  }
  if (job->work != NULL) napi_delete_async_work(env, job->work);
  // It may hold keys.
  OPENSSL_cleanse(job, job->bytes);
  free(job);
}

static inline void run_job(napi_env env, void *data) {
  (void)env;
  pool_job *job = data;
  job->succeeded = job->run(job);
}

static inline void settle_job(napi_env env, napi_status status, void *data) {
  pool_job *job = data;
  napi_value succeeded = NULL;
  napi_get_boolean(env, status == napi_ok && job->succeeded, &succeeded);
  napi_resolve_deferred(env, job->promise, succeeded);
  destroy_job(env, job);
}

// Returns the promise, or NULL if the call has failed. Either way the job is no longer the caller's.
static inline napi_value queue_job(arguments *call, pool_job *job, const char *label) {
  napi_env env = call->env;
  napi_value name, promise = NULL;
  bool queued = !call->failed;
  for (size_t index = 0; queued && index < call->next; index++) {
    bool is_array = false;
    napi_is_typedarray(env, call->values[index], &is_array);
    if (is_array) queued = napi_create_reference(env, call->values[index], 1, &job->arguments[index]) == napi_ok;
  }
  queued = queued && napi_create_string_utf8(env, label, NAPI_AUTO_LENGTH, &name) == napi_ok &&
           napi_create_async_work(env, NULL, name, run_job, settle_job, job, &job->work) == napi_ok &&
           napi_create_promise(env, &job->promise, &promise) == napi_ok &&
           napi_queue_async_work(env, job->work) == napi_ok;
  if (require(call, queued, "the work cannot be queued")) return promise;
  destroy_job(env, job);
  return NULL;
}

#endif
