#include "addon.h"

arguments arguments_of(napi_env env, napi_callback_info info) {
  arguments call = {.env = env};
  size_t count = MAX_ARGUMENTS;
  call.failed = napi_get_cb_info(env, info, &count, call.values, NULL, &call.data) != napi_ok;
  return call;
}

bool require(arguments *call, bool holds, const char *message) {
  if (!holds && !call->failed) {
    call->failed = true;
    napi_throw_range_error(call->env, NULL, message);
  }
  return !call->failed;
}

napi_value take_value(arguments *call) {
  return require(call, call->next < MAX_ARGUMENTS, "too many arguments") ? call->values[call->next++] : NULL;
}

void *take_array(arguments *call, napi_typedarray_type type, size_t *length) {
  napi_value value = take_value(call);
  napi_typedarray_type found;
  void *data = NULL;
  bool is_array =
      !call->failed && napi_get_typedarray_info(call->env, value, &found, length, &data, NULL, NULL) == napi_ok;
  if (require(call, is_array && found == type, "expected a typed array of another kind")) return data;
  *length = 0;
  return NULL;
}

double take_number(arguments *call) {
  napi_value value = take_value(call);
  double number = 0;
  bool is_number = !call->failed && napi_get_value_double(call->env, value, &number) == napi_ok;
  return require(call, is_number, "expected a number") ? number : 0;
}

size_t take_count(arguments *call) {
  double number = take_number(call);
  bool is_count = number >= 0 && number <= UINT32_MAX && number == (double)(uint32_t)number;
  return require(call, is_count, "expected a count") ? (size_t)number : 0;
}

void export_function(napi_env env, napi_value exports, const char *name, napi_callback function) {
  napi_value value;
  if (napi_create_function(env, name, NAPI_AUTO_LENGTH, function, NULL, &value) == napi_ok) {
    napi_set_named_property(env, exports, name, value);
  }
}

void append_kernel_set(napi_env env, napi_value list, const char *name, const kernel *kernels, const void *data) {
  napi_value set, value;
  uint32_t length;
  if (napi_create_object(env, &set) != napi_ok || napi_get_array_length(env, list, &length) != napi_ok) return;
  if (napi_create_string_utf8(env, name, NAPI_AUTO_LENGTH, &value) != napi_ok) return;
  napi_set_named_property(env, set, "name", value);
  for (const kernel *each = kernels; each->name != NULL; each++) {
    if (napi_create_function(env, each->name, NAPI_AUTO_LENGTH, each->function, (void *)data, &value)) return;
    napi_set_named_property(env, set, each->name, value);
  }
  napi_set_element(env, list, length, set);
}

NAPI_MODULE_INIT() {
  export_blocks(env, exports);
  export_cells(env, exports);
  export_cipher(env, exports);
  export_codecs(env, exports);
  export_deflate(env, exports);
  export_filters(env, exports);
  export_lock(env, exports);
  export_ring(env, exports);
  export_text_hashes(env, exports);
  export_vectors(env, exports);
  return exports;
}
