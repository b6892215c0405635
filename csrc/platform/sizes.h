// Arithmetic on counts.
#pragma once
#include <stddef.h>

enum { CACHE_LINE = 64 }; // bytes

static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t max_size(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t divide_up(size_t a, size_t b) { return (a + b - 1) / b; }
