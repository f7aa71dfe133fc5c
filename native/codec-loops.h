// The body of each instruction set's codecs. The file that includes it defines LOOPS, FLOAT_LOOPS and TARGET. Where the
// processor converts float16 itself, it also defines HALF_LANES, and narrow_lanes and widen_lanes for that many values.

#define INLINE TARGET static inline __attribute__((always_inline))
#define LARGEST_HALF 65504.0f
#define SMALLEST_NORMAL_HALF 0x1p-14f
// Takes a float16's exponent, once shifted into a float32's place, to the float32's bias.
#define REBIAS ((127 - 15) << 23)

INLINE int32_t bits_of(float value) {
  int32_t bits;
  memcpy(&bits, &value, 4);
  return bits;
}

INLINE float float_of(int32_t bits) {
  float value;
  memcpy(&value, &bits, 4);
  return value;
}

// Magnitudes are ordered as their bits are, with NaN above all, and a maximum of integers vectorises.
INLINE float largest_magnitude(const float *values, size_t count) {
  int32_t largest = 0;
  for (size_t at = 0; at < count; at++) {
    int32_t bits = bits_of(values[at]) & INT32_MAX;
    largest = bits > largest ? bits : largest;
  }
  return float_of(largest);
}

INLINE uint16_t half_of(float value) {
  int32_t magnitude = bits_of(value) & INT32_MAX;
  // The last bit of 0.5 is worth one subnormal step, so the addition does the rounding.
  int32_t subnormal = bits_of(float_of(magnitude) + 0.5f) - bits_of(0.5f);
  int32_t normal = (magnitude - REBIAS + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  int32_t is_subnormal = -(magnitude < bits_of(SMALLEST_NORMAL_HALF));
  return ((bits_of(value) >> 16) & 0x8000) | (subnormal & is_subnormal) | (normal & ~is_subnormal);
}

INLINE float float_of_half(uint16_t half) {
  int32_t magnitude = half & 0x7fff, is_subnormal = -(magnitude < 0x400);
  int32_t subnormal = bits_of(magnitude * 0x1p-24f), normal = (magnitude << 13) + REBIAS;
  return float_of((int32_t)((uint32_t)(half & 0x8000) << 16) | (subnormal & is_subnormal) | (normal & ~is_subnormal));
}

TARGET static bool encode_float16(const float *restrict vector, size_t width, uint8_t *restrict into) {
  if (!(largest_magnitude(vector, width) <= LARGEST_HALF)) return false;
  size_t at = 0;
#ifdef HALF_LANES
  for (; at + HALF_LANES <= width; at += HALF_LANES) narrow_lanes(vector + at, into + 2 * at);
#endif
  for (; at < width; at++) {
    uint16_t half = half_of(vector[at]);
    memcpy(into + 2 * at, &half, 2);
  }
  return true;
}

TARGET static void decode_float16(const uint8_t *restrict stored, size_t width, float *restrict into) {
  size_t at = 0;
#ifdef HALF_LANES
  for (; at + HALF_LANES <= width; at += HALF_LANES) widen_lanes(stored + 2 * at, into + at);
#endif
  for (; at < width; at++) {
    uint16_t half;
    memcpy(&half, stored + 2 * at, 2);
    into[at] = float_of_half(half);
  }
}

// Rounds by counting half steps. Adding 0.5 to the product would let the compiler fuse the two on some processors,
// whose bytes would then differ from the others'.
TARGET static bool encode_int8(const float *restrict vector, size_t width, uint8_t *restrict into) {
  float largest = largest_magnitude(vector, width);
  if (!isfinite(largest)) return false;
  memcpy(into, &largest, INT8_HEADER_BYTES);
  double factor = largest > 0 ? 254.0 / largest : 0;
  for (size_t at = 0; at < width; at++) {
    int32_t half_steps = (int32_t)(vector[at] * factor);
    into[INT8_HEADER_BYTES + at] = (uint8_t)((half_steps + (half_steps >= 0)) >> 1);
  }
  return true;
}

TARGET static void decode_int8(const uint8_t *restrict stored, size_t width, float *restrict into) {
  float largest;
  memcpy(&largest, stored, INT8_HEADER_BYTES);
  double step = largest / 127.0;
  const int8_t *steps = (const int8_t *)stored + INT8_HEADER_BYTES;
  for (size_t at = 0; at < width; at++) into[at] = (float)(steps[at] * step);
}

const codec_loops LOOPS = {&FLOAT_LOOPS, {{encode_float16, decode_float16}, {encode_int8, decode_int8}}};
