#include "codecs.h"

#ifdef __x86_64__
#include <immintrin.h>

#define LOOPS avx2_codec_loops
#define FLOAT_LOOPS avx2_loops
#define TARGET __attribute__((target("avx2,f16c")))
#define HALF_LANES 8

TARGET static inline void narrow_lanes(const float *values, uint8_t *into) {
  _mm_storeu_si128((void *)into, _mm256_cvtps_ph(_mm256_loadu_ps(values), _MM_FROUND_TO_NEAREST_INT));
}

TARGET static inline void widen_lanes(const uint8_t *halves, float *into) {
  _mm256_storeu_ps(into, _mm256_cvtph_ps(_mm_loadu_si128((const void *)halves)));
}

#include "codec-loops.h"
#endif
