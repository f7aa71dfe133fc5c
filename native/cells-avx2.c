#include "cells.h"

#ifdef __x86_64__
#include <immintrin.h>
#define TARGET __attribute__((target("avx2,fma,popcnt")))
#include "cells-points.h"
#include "cells-x86.h"

typedef uint8_t bytes __attribute__((vector_size(32)));

INLINE bytes look_up(bytes table, bytes words) { return (bytes)_mm256_shuffle_epi8((__m256i)table, (__m256i)words); }

#include "cells-scan.h"

const cell_loops avx2_cell_loops = {"avx2", rotate, nearest_centres, encode_hint, scan_hints, count_bits};
#endif
