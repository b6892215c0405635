#define WORKS_IN_FLOAT64
#include "avx512bw.c"
