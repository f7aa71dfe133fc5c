// Preloaded into a test's own process, this makes io_uring_enter turn submissions away, as a kernel short of memory does.
// Of every PERIOD submissions, the first REFUSALS fail with errno REFUSAL, and the others take at most three requests.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>

long syscall(long number, ...) {
  static int submissions;
  long values[6];
  va_list list;
  va_start(list, number);
  for (int index = 0; index < 6; index++) values[index] = va_arg(list, long);
  va_end(list);
  unsigned offered = values[1];
  // Node's own ring always waits for events, and ours never does when it submits.
  if (number == SYS_io_uring_enter && offered > 0 && (unsigned)values[3] == 0) {
    if (submissions++ % atoi(getenv("PERIOD")) < atoi(getenv("REFUSALS"))) {
      errno = atoi(getenv("REFUSAL"));
      return errno ? -1 : 0;
    }
    if (offered > 3) values[1] = 3;
  }
  long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
  return real(number, values[0], values[1], values[2], values[3], values[4], values[5]);
}
