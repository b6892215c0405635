// Elementwise functions from one float type to another: NAME_group for each row of FUNCTIONS.
#pragma once
#include "corrected_quotient.h"
#include "exp.h"
#include "formats.h"
#include "log.h"

INLINE vf4 identity_group(vf4 x) { return x; }

INLINE vf4 abs_group(vf4 x) {
  FOR_EACH_VECTOR (k)
    x.v[k] = magnitude(x.v[k]);
  return x;
}

INLINE vf4 neg_group(vf4 x) {
  FOR_EACH_VECTOR (k)
    x.v[k] = -x.v[k];
  return x;
}

INLINE vf4 sqrt_group(vf4 x) {
  FOR_EACH_VECTOR (k)
    x.v[k] = square_root(x.v[k]);
  return x;
}

#if DIVIDES_SLOWLY
// With e = 1 - x * y * y, the root is y * (1 + e / 2 + 3 e^2 / 8 + 5 e^3 / 16 ...). For |e| up to
// 0.0066, the cubic term is nearest to 1.0e-5 e, which joins the linear one.
INLINE vf rsqrt_vector(vf x) {
  static const float one[] = {1, 1, 1, 1};
  static const float linear[] = {0.50001f, 0.50001f, 0.50001f, 0.50001f};
  vf y = estimate_rsqrt(x);
  // Only 0 and infinity give a NaN here, and their estimates are right already.
  vf e = lesser_or_other(multiply_add_constant(-(x * y), y, one), splat(1));
  return multiply_add(y * e, multiply_add_constant(e, splat(0.375f), linear), y);
}

// For a divisor from 1 to 2: one step of Newton's method gives 16 bits, and the correction 32.
INLINE vf ratio(vf x, vf divisor) {
  vf estimate = estimate_reciprocal(divisor);
  return corrected_product(x, divisor, estimate * two_less_product(divisor, estimate));
}
#else
INLINE vf rsqrt_vector(vf x) { return 1 / square_root(x); }
INLINE vf ratio(vf x, vf divisor) { return x / divisor; }
#endif

INLINE vf4 rsqrt_group(vf4 x) {
  FOR_EACH_VECTOR (k)
    x.v[k] = rsqrt_vector(x.v[k]);
  return x;
}

// 1 / (1 + e) above zero and e / (1 + e) below, with e = exp(-|x|): nothing overflows or cancels.
INLINE vf4 sigmoid_group(vf4 x) {
  vf4 e;
  FOR_EACH_VECTOR (k)
    e.v[k] = as_float(as_bits(x.v[k]) | SIGN_BIT);
  e = exp_group(e);
  FOR_EACH_VECTOR (k)
    x.v[k] = ratio(choose(is_less(x.v[k], splat(0)), e.v[k], splat(1)), 1 + e.v[k]);
  return x;
}

#define APPLY_TO_GROUPS(name, from, to)                                                            \
  for (size_t i = 0; i < count; i += GROUP)                                                        \
  store_floats(to, target, i, name##_group(load_floats(from, source, i, JUST_AHEAD)))

// Each function gets a loop for float32, one for float16, and one for any two types.
#define DEFINE_LOOPS(name, cost, for_halves)                                                       \
  NAMED_LOOP void name##_floats(const void *source, void *target, size_t count) {                  \
    APPLY_TO_GROUPS(name, ANN_FLOAT32, ANN_FLOAT32);                                               \
  }                                                                                                \
  NAMED_LOOP void name##_halves(const void *source, void *target, size_t count) {                  \
    APPLY_TO_GROUPS(for_halves, ANN_FLOAT16, ANN_FLOAT16);                                         \
  }                                                                                                \
  static void name##_any(enum ann_storage from, enum ann_storage to, const void *source,           \
                         void *target, size_t count) {                                             \
    if (from == ANN_FLOAT32 && to == ANN_FLOAT32)                                                  \
      name##_floats(source, target, count);                                                        \
    else if (from == ANN_FLOAT16 && to == ANN_FLOAT16)                                             \
      name##_halves(source, target, count);                                                        \
    else                                                                                           \
      APPLY_TO_GROUPS(name, from, to);                                                             \
  }
FUNCTIONS(DEFINE_LOOPS)

#define LOOP_OF(name, ...) name##_any,
