#include "vectors.h"

#ifdef __x86_64__
#define LOOPS avx2_loops
#define NAME "avx2"
#define TARGET __attribute__((target("avx2,fma")))
#define LANES 8
#define SIEVE avx2_sieve_hints

#include "vector-bytes-x86.h"
#include "vector-loops.h"
#endif
