// Arithmetic on parameters, which blocks and short rows have nearly as many of as data.
#pragma once
#include "bounds.h"
#include "interface.h"

INLINE vm overflowed(vr x) { return is_less(splat_real(REAL_MAX), x); }

INLINE vr halved_step(bounds range, real levels) {
  return (range.high * 0.5f - range.low * 0.5f) / levels;
}

static bool range_steps(const void *ranges, size_t count, float levels, float empty_step,
                        void *steps, void *minima) {
  bool has_huge_steps = false;
  for (size_t i = 0; i < count; i += REAL_LANES) {
    bounds range = load_ranges((const real *)ranges + 2 * i, count - i);
    vr step = (range.high - range.low) / levels;
    vm is_wide = overflowed(step * levels + range.low);
    bool is_any_huge = any(is_less(splat_real(REAL_MAX * 0x1p-28f), step));
    step = choose(is_less(splat_real(0), step), step, splat_real(empty_step));
    if (RARELY(is_any_huge || any(is_wide))) {
      has_huge_steps = true;
      step = choose(is_wide, -halved_step(range, levels), step);
      range.low = choose(is_wide, range.low * 0.5f, range.low);
    }
    store_up_to((real *)steps + i, count - i, step);
    store_up_to((real *)minima + i, count - i, range.low);
  }
  return has_huge_steps;
}

// The compiler vectorises the first loop, which finds nothing in all but failing calls.
#define RETURN_FIRST_FAILING(is_good)                                                              \
  int all_good = 1;                                                                                \
  for (size_t i = 0; i < count; i++)                                                               \
    all_good &= is_good;                                                                           \
  size_t i = all_good ? count : 0;                                                                 \
  while (i < count && (is_good))                                                                   \
    i++;                                                                                           \
  return i

INLINE real size_of(real x) { return _Generic(x, float: fabsf, double: fabs)(x); }

static size_t check_values(const void *numbers, size_t count, value_rule rule) {
  const real *values = numbers;
  real low = rule.low;
  real high = rule.high;
  if (rule.ignores_sign) {
    RETURN_FIRST_FAILING((low <= size_of(values[i])) & (size_of(values[i]) <= high));
  }
  real rounder = rule.whole ? REAL_MAGIC : 0;
  RETURN_FIRST_FAILING((low <= values[i]) & (values[i] <= high) &
                       (values[i] + rounder - rounder == values[i]));
}

// A product with 0 is NaN unless the value is finite.
INLINE bool has_bad_range(bounds range) {
  return any(either(either_is_nan(range.low * 0, range.high * 0), is_less(range.high, range.low)));
}

static size_t check_ranges(const void *pairs, size_t count) {
  const real *ranges = pairs;
  size_t i = 0;
  while (i < count && !has_bad_range(load_ranges(ranges + 2 * i, count - i)))
    i += REAL_LANES;
  while (i < count && !has_bad_range(load_ranges(ranges + 2 * i, 1)))
    i++;
  return at_most(i, count);
}
