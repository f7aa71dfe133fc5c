// Keyed hashes of ids and keywords, by Node's OpenSSL. src/kernels/text-hashes.ts describes the function.
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "addon.h"

#define HASH_WORDS 3
#define KEY_BYTES 32
// A longer text is copied to the heap.
#define SHORT_TEXT_BYTES 256
#define MOST_CHARACTER_BYTES 4

// One for each thread. Making them costs more than a hash. A finished digest leaves no key in the context.
typedef struct {
  EVP_MD *sha256;
  EVP_MD_CTX *context;
} hasher;

static bool digest(const hasher *tools, const char *message, size_t length, uint32_t *into) {
  EVP_MD_CTX *context = tools->context;
  uint8_t bytes[EVP_MAX_MD_SIZE];
  bool done = EVP_DigestInit_ex(context, tools->sha256, NULL) && EVP_DigestUpdate(context, message, length) &&
              EVP_DigestFinal_ex(context, bytes, NULL);
  for (size_t word = 0; done && word < HASH_WORDS; word++) {
    const uint8_t *at = bytes + 4 * word;
    into[word] = (uint32_t)at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3];
  }
  return done;
}

// `message` begins with the key, and has room for a short text.
static bool hash_text(napi_env env, const hasher *tools, char *message, napi_value text, uint32_t *into) {
  size_t length;
  if (napi_get_value_string_utf8(env, text, message + KEY_BYTES, SHORT_TEXT_BYTES, &length) != napi_ok) return false;
  if (length + MOST_CHARACTER_BYTES < SHORT_TEXT_BYTES) return digest(tools, message, KEY_BYTES + length, into);
  if (napi_get_value_string_utf8(env, text, NULL, 0, &length) != napi_ok) return false;
  char *whole = malloc(KEY_BYTES + length + 1);
  if (whole == NULL) return false;
  memcpy(whole, message, KEY_BYTES);
  bool done = napi_get_value_string_utf8(env, text, whole + KEY_BYTES, length + 1, &length) == napi_ok &&
              digest(tools, whole, KEY_BYTES + length, into);
  OPENSSL_cleanse(whole, KEY_BYTES);
  free(whole);
  return done;
}

static napi_value hash_texts(napi_env env, napi_callback_info info) {
  arguments call = arguments_of(env, info);
  size_t key_bytes = 0, room;
  const hasher *tools = call.data;
  napi_value key = take_value(&call), texts = take_value(&call), text;
  uint32_t *into = take_array(&call, napi_uint32_array, &room), count = 0;
  size_t at = take_count(&call);
  char message[KEY_BYTES + SHORT_TEXT_BYTES];
  bool fits = !call.failed && napi_get_array_length(env, texts, &count) == napi_ok &&
              at + (uint64_t)count * HASH_WORDS <= room &&
              napi_get_value_string_utf8(env, key, message, sizeof message, &key_bytes) == napi_ok;
  if (!require(&call, fits && key_bytes == KEY_BYTES, "expected a key, a list, and room for its hashes")) return NULL;
  bool done = tools->sha256 != NULL && tools->context != NULL;
  for (uint32_t index = 0; done && index < count; index++, at += HASH_WORDS) {
    done = napi_get_element(env, texts, index, &text) == napi_ok && hash_text(env, tools, message, text, into + at);
  }
  OPENSSL_cleanse(message, KEY_BYTES);
  require(&call, done, "a text could not be hashed");
  return NULL;
}

static void free_hasher(void *data) {
  hasher *tools = data;
  EVP_MD_CTX_free(tools->context);
  EVP_MD_free(tools->sha256);
  free(tools);
}

void export_text_hashes(napi_env env, napi_value exports) {
  hasher *tools = malloc(sizeof *tools);
  if (tools == NULL) return;
  *tools = (hasher){EVP_MD_fetch(NULL, "SHA256", NULL), EVP_MD_CTX_new()};
  napi_add_env_cleanup_hook(env, free_hasher, tools);
  napi_value function;
  if (napi_create_function(env, "hashTexts", NAPI_AUTO_LENGTH, hash_texts, tools, &function) == napi_ok) {
    napi_set_named_property(env, exports, "hashTexts", function);
  }
}
