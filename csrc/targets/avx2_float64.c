#define WORKS_IN_FLOAT64
#include "avx2.c"
