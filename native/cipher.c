// AES-256-GCM on batches of slots, by Node's OpenSSL. src/kernels/slot-cipher.ts and group-cipher.ts describe the
// functions.
//
// EVP looks parameters up by name on every call, which costs as much as sealing a short slot. So this file asks the
// provider that EVP picks for its functions, as provider-cipher(7) describes them, and calls those.
#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/provider.h>
#include <string.h>
#include <uv.h>

#include "addon.h"
#include "pool-job.h"

#define KEY_BYTES 32
#define TAG_BYTES 16
#define NONCE_BYTES 12
#define ALGORITHM "AES-256-GCM"

static struct {
  void *provider;
  OSSL_FUNC_cipher_newctx_fn *create;
  OSSL_FUNC_cipher_freectx_fn *destroy;
  OSSL_FUNC_cipher_encrypt_init_fn *start_sealing;
  OSSL_FUNC_cipher_decrypt_init_fn *start_opening;
  OSSL_FUNC_cipher_update_fn *update;
  OSSL_FUNC_cipher_final_fn *finish;
  OSSL_FUNC_cipher_get_ctx_params_fn *get;
} gcm;

static void take_functions(const OSSL_DISPATCH *entry) {
  for (; entry->function_id != 0; entry++) {
    switch (entry->function_id) {
      case OSSL_FUNC_CIPHER_NEWCTX: gcm.create = OSSL_FUNC_cipher_newctx(entry); break;
      case OSSL_FUNC_CIPHER_FREECTX: gcm.destroy = OSSL_FUNC_cipher_freectx(entry); break;
      case OSSL_FUNC_CIPHER_ENCRYPT_INIT: gcm.start_sealing = OSSL_FUNC_cipher_encrypt_init(entry); break;
      case OSSL_FUNC_CIPHER_DECRYPT_INIT: gcm.start_opening = OSSL_FUNC_cipher_decrypt_init(entry); break;
      case OSSL_FUNC_CIPHER_UPDATE: gcm.update = OSSL_FUNC_cipher_update(entry); break;
      case OSSL_FUNC_CIPHER_FINAL: gcm.finish = OSSL_FUNC_cipher_final(entry); break;
      case OSSL_FUNC_CIPHER_GET_CTX_PARAMS: gcm.get = OSSL_FUNC_cipher_get_ctx_params(entry); break;
    }
  }
}

static void find_functions(void) {
  // Never freed: it keeps the provider loaded.
  static EVP_CIPHER *cipher;
  cipher = EVP_CIPHER_fetch(NULL, ALGORITHM, NULL);
  if (cipher == NULL) return;
  const OSSL_PROVIDER *provider = EVP_CIPHER_get0_provider(cipher);
  gcm.provider = OSSL_PROVIDER_get0_provider_ctx(provider);
  int no_cache;
  const OSSL_ALGORITHM *all = OSSL_PROVIDER_query_operation(provider, OSSL_OP_CIPHER, &no_cache);
  if (all == NULL) return;
  for (const OSSL_ALGORITHM *each = all; each->algorithm_names != NULL; each++) {
    char first_name[32] = {0};
    size_t length = strcspn(each->algorithm_names, ":");
    if (length >= sizeof first_name) continue;
    memcpy(first_name, each->algorithm_names, length);
    if (!EVP_CIPHER_is_a(cipher, first_name)) continue;
    take_functions(each->implementation);
    break;
  }
  OSSL_PROVIDER_unquery_operation(provider, OSSL_OP_CIPHER, all);
}

// A context lasts one call, so threads share nothing and no key stays behind. NULL if OpenSSL gives none.
static void *new_context(void) {
  static uv_once_t once = UV_ONCE_INIT;
  uv_once(&once, find_functions);
  bool found =
      gcm.create && gcm.destroy && gcm.start_sealing && gcm.start_opening && gcm.update && gcm.finish && gcm.get;
  return found ? gcm.create(gcm.provider) : NULL;
}

// NULL if the call has failed.
static void *create_context(arguments *call) {
  void *context = call->failed ? NULL : new_context();
  require(call, context != NULL, "OpenSSL does not provide " ALGORITHM);
  return context;
}

// A NULL key keeps the one before, which saves its schedule.
static bool seal_slot(void *context, const uint8_t *key, uint32_t number, uint8_t *slot, size_t plain_bytes) {
  uint8_t nonce[NONCE_BYTES] = {number, number >> 8, number >> 16, number >> 24};
  OSSL_PARAM tag[] = {OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, slot + plain_bytes, TAG_BYTES),
                      OSSL_PARAM_END};
  size_t moved;
  return gcm.start_sealing(context, key, key ? KEY_BYTES : 0, nonce, NONCE_BYTES, NULL) &&
         gcm.update(context, slot, &moved, plain_bytes, slot, plain_bytes) && gcm.finish(context, slot, &moved, 0) &&
         gcm.get(context, tag);
}

static bool open_slot(void *context, const uint8_t *key, uint32_t number, uint8_t *slot, size_t plain_bytes) {
  uint8_t nonce[NONCE_BYTES] = {number, number >> 8, number >> 16, number >> 24};
  OSSL_PARAM tag[] = {OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, slot + plain_bytes, TAG_BYTES),
                      OSSL_PARAM_END};
  size_t moved;
  return gcm.start_opening(context, key, key ? KEY_BYTES : 0, nonce, NONCE_BYTES, tag) &&
         gcm.update(context, slot, &moved, plain_bytes, slot, plain_bytes) && gcm.finish(context, slot, &moved, 0);
}

static napi_value conclude(napi_env env, void *context, bool succeeded) {
  gcm.destroy(context);
  // Node would blame its own next call for an error left in the queue.
  if (!succeeded) ERR_clear_error();
  napi_value result = NULL;
  napi_get_boolean(env, succeeded, &result);
  return result;
}

static napi_value run_packed(napi_env env, napi_callback_info info, bool sealing) {
  arguments call = arguments_of(env, info);
  size_t key_bytes, buffer_bytes;
  const uint8_t *key = take_array(&call, napi_uint8_array, &key_bytes);
  uint64_t first_nonce = take_count(&call);
  uint8_t *slots = take_array(&call, napi_uint8_array, &buffer_bytes);
  size_t count = take_count(&call);
  size_t plain_bytes = take_count(&call);
  uint64_t slot_bytes = (uint64_t)plain_bytes + TAG_BYTES;
  require(&call, key_bytes == KEY_BYTES, "a key has 32 bytes");
  require(&call, first_nonce + count <= (uint64_t)UINT32_MAX + 1, "the nonces would wrap");
  require(&call, count <= buffer_bytes / slot_bytes, "a slot is out of bounds");
  void *context = create_context(&call);
  if (context == NULL) return NULL;
  bool succeeded = true;
  for (size_t index = 0; index < count; index++) {
    succeeded &= (sealing ? seal_slot : open_slot)(context, index == 0 ? key : NULL, first_nonce + index,
                                                   slots + index * slot_bytes, plain_bytes);
  }
  napi_value result = conclude(env, context, succeeded);
  return require(&call, succeeded || !sealing, "OpenSSL failed to seal a slot") ? result : NULL;
}

static napi_value seal_slots(napi_env env, napi_callback_info info) { return run_packed(env, info, true); }

static napi_value open_slots(napi_env env, napi_callback_info info) { return run_packed(env, info, false); }

static napi_value open_scattered_slots(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t key_bytes, nonce_count, buffer_bytes, offset_count;
  const uint8_t *keys = take_array(&call, napi_uint8_array, &key_bytes);
  const uint32_t *nonces = take_array(&call, napi_uint32_array, &nonce_count);
  uint8_t *buffer = take_array(&call, napi_uint8_array, &buffer_bytes);
  const uint32_t *offsets = take_array(&call, napi_uint32_array, &offset_count);
  size_t count = take_count(&call);
  size_t plain_bytes = take_count(&call);
  bool listed = count <= key_bytes / KEY_BYTES && count <= nonce_count && count <= offset_count;
  require(&call, listed, "a list is too short");
  void *context = create_context(&call);
  if (context == NULL) return NULL;
  bool genuine = true;
  for (size_t index = 0; index < count; index++) {
    uint64_t offset = offsets[index];
    if (!require(&call, offset + plain_bytes + TAG_BYTES <= buffer_bytes, "a slot is out of bounds")) break;
    genuine &= open_slot(context, keys + index * KEY_BYTES, nonces[index], buffer + offset, plain_bytes);
  }
  return conclude(env, context, genuine);
}

typedef struct {
  pool_job job;
  bool sealing;
  uint8_t *bytes;
  size_t count, group_bytes, group_slots, plain_bytes;
  struct group {
    uint8_t key[KEY_BYTES];
    uint32_t first_nonce;
  } groups[];
} group_batch;

static bool run_groups(pool_job *job) {
  group_batch *batch = (group_batch *)job;
  void *context = new_context();
  if (context == NULL) return false;
  bool succeeded = true;
  for (size_t group = 0; group < batch->count; group++) {
    const struct group *each = &batch->groups[group];
    uint8_t *slot = batch->bytes + group * batch->group_bytes;
    for (size_t index = 0; index < batch->group_slots; index++, slot += batch->plain_bytes + TAG_BYTES) {
      succeeded &= (batch->sealing ? seal_slot : open_slot)(context, index == 0 ? each->key : NULL,
                                                            each->first_nonce + index, slot, batch->plain_bytes);
    }
  }
  gcm.destroy(context);
  if (!succeeded) ERR_clear_error();
  return succeeded;
}

static napi_value queue_groups(napi_env env, napi_callback_info info, bool sealing) {
  arguments call = arguments_of(env, info);
  size_t key_bytes, count, buffer_bytes;
  const uint8_t *keys = take_array(&call, napi_uint8_array, &key_bytes);
  const uint32_t *first_nonces = take_array(&call, napi_uint32_array, &count);
  uint8_t *bytes = take_array(&call, napi_uint8_array, &buffer_bytes);
  size_t group_bytes = take_count(&call), group_slots = take_count(&call), plain_bytes = take_count(&call);
  require(&call, key_bytes == KEY_BYTES || count <= key_bytes / KEY_BYTES, "a list is too short");
  bool inside = group_bytes > 0 && count <= buffer_bytes / group_bytes &&
                group_slots <= group_bytes / ((uint64_t)plain_bytes + TAG_BYTES);
  require(&call, inside, "a slot is out of bounds");
  group_batch *batch = create_job(&call, sizeof *batch + count * sizeof(struct group), run_groups);
  if (batch == NULL) return NULL;
  *batch = (group_batch){batch->job, sealing, bytes, count, group_bytes, group_slots, plain_bytes};
  for (size_t group = 0; group < count; group++) {
    memcpy(batch->groups[group].key, keys + (key_bytes == KEY_BYTES ? 0 : group * KEY_BYTES), KEY_BYTES);
    uint64_t first_nonce = batch->groups[group].first_nonce = first_nonces[group];
    require(&call, first_nonce + group_slots <= (uint64_t)UINT32_MAX + 1, "the nonces would wrap");
  }
  return queue_job(&call, &batch->job, "onyx:cipher");
}

static napi_value seal_groups(napi_env env, napi_callback_info info) { return queue_groups(env, info, true); }

static napi_value open_groups(napi_env env, napi_callback_info info) { return queue_groups(env, info, false); }

void export_cipher(napi_env env, napi_value exports) {
  export_function(env, exports, "sealSlots", seal_slots);
  export_function(env, exports, "openSlots", open_slots);
  export_function(env, exports, "openScatteredSlots", open_scattered_slots);
  export_function(env, exports, "sealGroups", seal_groups);
  export_function(env, exports, "openGroups", open_groups);
}
