// The loops of the float16 and int8 vector types, compiled once for each instruction set. src/kernels/codecs.ts says
// what each does, and codecs.c checks their bounds. Stored bytes may lie at any address.
#ifndef ONYX_CODECS_H
#define ONYX_CODECS_H

#include "vectors.h"

// An int8 vector begins with its largest magnitude, as a float32.
#define INT8_HEADER_BYTES 4

enum { FLOAT16, INT8, STORED_TYPES };

typedef struct {
  // False, and nothing useful is stored, if the type cannot hold one of the values.
  bool (*encode)(const float *vector, size_t width, uint8_t *into);
  void (*decode)(const uint8_t *stored, size_t width, float *into);
} type_loops;

typedef struct {
  // The same instruction set's loops for float32, which measure the decoded vectors.
  const vector_loops *floats;
  type_loops types[STORED_TYPES];
} codec_loops;

extern const codec_loops baseline_codec_loops;
#ifdef __x86_64__
extern const codec_loops avx2_codec_loops, avx512_codec_loops;
#endif

#endif
