// Partial vectors for the four-lane ISAs, which have no masked loads or stores.
#pragma once
#ifndef LANES
#define LANES 4
#define WANTS_PREFETCH 0
#endif
#include "common.h"

// Doubles come through here too, as pairs of these.
typedef float aliasing_float __attribute__((may_alias));

INLINE vf load_part(const aliasing_float *source, size_t count, vf fill) {
  if (count > 0)
    fill[0] = source[0];
  if (count > 1)
    fill[1] = source[1];
  if (count > 2)
    fill[2] = source[2];
  return fill;
}

INLINE void store_part(aliasing_float *target, size_t count, vf x) {
  if (count > 0)
    target[0] = x[0];
  if (count > 1)
    target[1] = x[1];
  if (count > 2)
    target[2] = x[2];
}
