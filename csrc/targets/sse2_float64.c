#define WORKS_IN_FLOAT64
#include "sse2.c"
