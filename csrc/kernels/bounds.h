// Ranges, stored as (min, max) pairs, as one vector of each.
#pragma once
#include "loops.h"

typedef struct {
  vr low, high;
} bounds;

// Up to REAL_LANES pairs; missing ones are (0, 0).
INLINE bounds load_ranges(const real *ranges, size_t count) {
  vr first = load_up_to(ranges, 2 * count, splat_real(0));
  vr second = 2 * count > REAL_LANES
                  ? load_up_to(ranges + REAL_LANES, 2 * count - REAL_LANES, splat_real(0))
                  : splat_real(0);
  return (bounds){evens(first, second), odds(first, second)};
}

INLINE void store_ranges(real *ranges, size_t count, bounds range) {
  store_up_to(ranges, 2 * count, zip_low(range.low, range.high));
  if (2 * count > REAL_LANES)
    store_up_to(ranges + REAL_LANES, 2 * count - REAL_LANES, zip_high(range.low, range.high));
}

INLINE bounds widened(bounds range, vr low, vr high) {
  return (bounds){lesser(low, range.low), greater(high, range.high)};
}

INLINE bounds no_values(void) { return (bounds){splat_real(INFINITY), splat_real(-INFINITY)}; }

// As `widened`, but a NaN changes nothing. The range must hold none.
INLINE bounds widened_by_number(bounds range, vr x) {
  if (!ALWAYS_KEEPS_NAN)
    return widened(range, x, x);
  return (bounds){choose(is_less(x, range.low), x, range.low),
                  choose(is_less(range.high, x), x, range.high)};
}
