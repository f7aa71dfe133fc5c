// The file lock, for Linux with musl, where the library that takes it elsewhere has no build. See src/disk/try-lock.ts.
#define _GNU_SOURCE
#include "addon.h"

#ifdef __linux__
#include <errno.h>
#include <fcntl.h>
#include <uv.h>

// The very lock that the library takes, so that containers of both kinds keep each other out of a shared volume.
static napi_value try_lock(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t descriptor = take_count(&call);
  if (!require(&call, descriptor <= INT32_MAX, "expected a file descriptor")) return NULL;
  struct flock whole_file = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  int failure = fcntl((int)descriptor, F_OFD_SETLK, &whole_file) == 0 ? 0 : errno;
  napi_value locked = NULL;
  if (failure == 0 || failure == EAGAIN) napi_get_boolean(env, failure == 0, &locked);
  else napi_throw_error(env, uv_err_name(-failure), uv_strerror(-failure));
  return locked;
}

void export_lock(napi_env env, napi_value exports) { export_function(env, exports, "tryLock", try_lock); }
#else
void export_lock(napi_env env, napi_value exports) {
  (void)env;
  (void)exports;
}
#endif
