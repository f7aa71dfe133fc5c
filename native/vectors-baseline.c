#include "vectors.h"

#define LOOPS baseline_loops
#define TARGET
#define LANES 4
#define SIEVE NULL

#ifdef __aarch64__
#include <arm_neon.h>
#define NAME "neon"

static inline int32_t dot_of_bytes(const int8_t *left, const int8_t *right, size_t count) {
  int32x4_t sums = vdupq_n_s32(0);
  for (size_t at = 0; at < count; at += 16) {
    int8x16_t a = vld1q_s8(left + at), b = vld1q_s8(right + at);
    sums = vpadalq_s16(sums, vmlal_high_s8(vmull_s8(vget_low_s8(a), vget_low_s8(b)), a, b));
  }
  return vaddvq_s32(sums);
}
#else
#define NAME "plain"

static inline int32_t dot_of_bytes(const int8_t *left, const int8_t *right, size_t count) {
  int32_t sum = 0;
  for (size_t at = 0; at < count; at++) sum += left[at] * right[at];
  return sum;
}
#endif

#include "vector-loops.h"
