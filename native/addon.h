// What the addon's files share: reading arguments, and exporting functions.
#ifndef ONYX_ADDON_H
#define ONYX_ADDON_H

#include <node_api.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Bounds are checked with sums and products of 32-bit counts, and stored numbers are read as they lie.
_Static_assert(sizeof(size_t) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "Onyx needs a 64-bit, little-endian processor");

#define MAX_ARGUMENTS 16

// One call's arguments, taken in order. The first bad one throws and sets `failed`; later takes give zeros, so a
// function takes all of its arguments and checks once.
typedef struct {
  napi_env env;
  napi_value values[MAX_ARGUMENTS];
  // What was given to append_kernel_set, for a function of such a set.
  void *data;
  size_t next;
  bool failed;
} arguments;

arguments arguments_of(napi_env env, napi_callback_info info);
napi_value take_value(arguments *call);
// A typed array of exactly this type. `length` counts elements.
void *take_array(arguments *call, napi_typedarray_type type, size_t *length);
// A whole number from 0 to 2^32 - 1, so that the product of two cannot overflow.
size_t take_count(arguments *call);
double take_number(arguments *call);
// Throws a RangeError unless `holds`. Returns whether the call may go on.
bool require(arguments *call, bool holds, const char *message);

void export_function(napi_env env, napi_value exports, const char *name, napi_callback function);

typedef struct {
  const char *name;
  napi_callback function;
} kernel;

// Appends to `list` an object with this `name`, and the `kernels` up to the first NULL. Their calls come with `data`.
void append_kernel_set(napi_env env, napi_value list, const char *name, const kernel *kernels, const void *data);

void export_blocks(napi_env env, napi_value exports);
void export_cells(napi_env env, napi_value exports);
void export_cipher(napi_env env, napi_value exports);
void export_codecs(napi_env env, napi_value exports);
void export_deflate(napi_env env, napi_value exports);
void export_filters(napi_env env, napi_value exports);
void export_lock(napi_env env, napi_value exports);
void export_ring(napi_env env, napi_value exports);
void export_text_hashes(napi_env env, napi_value exports);
void export_vectors(napi_env env, napi_value exports);

#endif
