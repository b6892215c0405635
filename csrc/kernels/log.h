// log(x) = n ln 2 + log(1 + f), where x = 2^n * (1 + f) and 1 + f is between sqrt(1/2) and sqrt(2).
// tools/fit_polynomials.py makes the constants; tools/sweep_math.py tries every input, and
// docs/arithmetic.md gives the worst error and where it falls.
#pragma once
#include "exp.h"

#define ROOT_OF_HALF_BITS 0x3F3504F3u

// Anything but a positive, normal x gives 126 or more, of either sign.
INLINE vf log_exponent(vf x) {
  return to_float(((as_bits(x) + (as_bits(splat(1)) - ROOT_OF_HALF_BITS)) >> 23) - 127);
}

// In place, on 1 or 4 vectors of positive, normal values. The terms are added from the smallest up.
INLINE void log_of_normals(int count, vf *x, const vf *n) {
#define FOUR_TIMES(value)                                                                          \
  {                                                                                                \
    value, value, value, value                                                                     \
  }
  // Of f^3 to f^10.
  static const float coefficients[][4] = {FOUR_TIMES(0x1.555554p-2f), FOUR_TIMES(-0x1.000226p-2f),
                                          FOUR_TIMES(0x1.99a01cp-3f), FOUR_TIMES(-0x1.54728ap-3f),
                                          FOUR_TIMES(0x1.22d92ep-3f), FOUR_TIMES(-0x1.0d8242p-3f),
                                          FOUR_TIMES(0x1.055ec4p-3f), FOUR_TIMES(-0x1.38c9d4p-4f)};
  const int last = sizeof coefficients / sizeof *coefficients - 1;
  vf f[4];
  vf p[4];
  vf square[4];
  STEP(f[k] = as_float(((as_bits(x[k]) - ROOT_OF_HALF_BITS) & 0x7FFFFF) + ROOT_OF_HALF_BITS) - 1);
  STEP(square[k] = f[k] * f[k]);
  STEP(p[k] = splat(*coefficients[last]));
  UNROLLED (i, last)
    STEP(p[k] = multiply_add_constant(p[k], f[k], coefficients[last - 1 - i]));
  STEP(p[k] = multiply_add(p[k] * f[k], square[k], n[k] * LN2_LOW));
  STEP(p[k] = multiply_add(square[k], splat(-0.5f), p[k]));
  STEP(x[k] = multiply_add(n[k], splat(LN2_HIGH), f[k] + p[k]));
}

// A subnormal's bits, as an integer, are its value times 2^149.
INLINE vf log_vector(vf x) {
  vm is_small = is_less(x, splat(FLT_MIN));
  vf result = choose(is_small, to_float(as_bits(x)), x);
  vf n = log_exponent(result) - choose(is_small, splat(149), splat(0));
  log_of_normals(1, &result, &n);
  result = choose(is_less(x, splat(INFINITY)), result, x);
  result = choose(is_equal(as_bits(magnitude(x)), splat_bits(0)), splat(-INFINITY), result);
  return choose(is_less(x, splat(0)), splat(NAN), result);
}

INLINE vf4 log_group(vf4 x) {
  vf4 n;
  FOR_EACH_VECTOR (k)
    n.v[k] = log_exponent(x.v[k]);
  if (RARELY(any_beyond(n, 126))) {
    FOR_EACH_VECTOR (k)
      x.v[k] = log_vector(x.v[k]);
  } else {
    log_of_normals(4, x.v, n.v);
  }
  return x;
}
