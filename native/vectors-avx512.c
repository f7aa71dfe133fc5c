#include "vectors.h"

#ifdef __x86_64__
#define LOOPS avx512_loops
#define NAME "avx512"
#define TARGET __attribute__((target("avx512f,avx2,fma")))
#define LANES 16
#define SIEVE avx2_sieve_hints

#include "vector-bytes-x86.h"
#include "vector-loops.h"
#endif
