#include "codecs.h"

#define LOOPS baseline_codec_loops
#define FLOAT_LOOPS baseline_loops
#define TARGET

#ifdef __aarch64__
#include <arm_neon.h>
#define HALF_LANES 8

static inline void narrow_lanes(const float *values, uint8_t *into) {
  float16x8_t halves = vcvt_high_f16_f32(vcvt_f16_f32(vld1q_f32(values)), vld1q_f32(values + 4));
  vst1q_u8(into, vreinterpretq_u8_u16(vreinterpretq_u16_f16(halves)));
}

static inline void widen_lanes(const uint8_t *stored, float *into) {
  float16x8_t halves = vreinterpretq_f16_u16(vreinterpretq_u16_u8(vld1q_u8(stored)));
  vst1q_f32(into, vcvt_f32_f16(vget_low_f16(halves)));
  vst1q_f32(into + 4, vcvt_high_f32_f16(halves));
}
#endif

#include "codec-loops.h"
