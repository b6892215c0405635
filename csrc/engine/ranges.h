// Finding the range of each item: the elements that share a parameter of the plan's output.
#pragma once
#include "walk.h"

// The bytes of a (min, max) pair of reals.
static inline size_t range_size(const call *call) { return 2 * call->reals->type.size; }

// Widens `ranges`, which start with parameter `first`, to hold elements begin..end.
void gather_ranges(const call *call, walk *w, size_t begin, size_t end, size_t first, char *ranges);
