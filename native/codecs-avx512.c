#include "codecs.h"

#ifdef __x86_64__
#include <immintrin.h>

#define LOOPS avx512_codec_loops
#define FLOAT_LOOPS avx512_loops
#define TARGET __attribute__((target("avx512f,avx2")))
#define HALF_LANES 16

TARGET static inline void narrow_lanes(const float *values, uint8_t *into) {
  _mm256_storeu_si256((void *)into, _mm512_cvtps_ph(_mm512_loadu_ps(values), _MM_FROUND_TO_NEAREST_INT));
}

TARGET static inline void widen_lanes(const uint8_t *halves, float *into) {
  _mm512_storeu_ps(into, _mm512_cvtph_ps(_mm256_loadu_si256((const void *)halves)));
}

#include "codec-loops.h"
#endif
