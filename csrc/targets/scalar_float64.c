#define WORKS_IN_FLOAT64
#include "scalar.c"
