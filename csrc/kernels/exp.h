// exp(x) = 2^n * exp(r), with n a rounded x / ln 2 and r = x - n ln 2.
// tools/fit_polynomials.py makes the constants; tools/sweep_math.py tries every input, and
// docs/arithmetic.md gives the worst error and where it falls.
#pragma once
#include "floats.h"
#include "loops.h"

#define LOG2_E 0x1.715476p+0f
#define LN2_HIGH 0x1.62e4p-1f
#define LN2_LOW 0x1.7f7d1cp-20f

#define EXP_VANISHES -104

// Each step is taken for all the vectors before the next, which in-order cores need.
#define STEP(statement)                                                                            \
  UNROLLED (k, count)                                                                              \
  statement

// Beyond these, exp is 0 or infinite. A NaN passes.
INLINE vf clamp_exp_input(vf x) { return lesser(splat(89), greater(splat(EXP_VANISHES), x)); }

#if HAS_FLOAT_TABLE
#define SIXTEENTHS_MAGIC (ROUNDING_MAGIC / 16)
INLINE vf round_to_sixteenths(vf x) {
  return multiply_add(x, splat(LOG2_E), splat(SIXTEENTHS_MAGIC));
}

// n is in sixteenths, so |r| <= ln(2) / 32 and a cubic is enough. Its constant term makes up for
// the rounding of the table's 2^(j / 16).
INLINE vf exp_unclamped(vf x) {
  static const float powers[16] = {0x1.p+0f,       0x1.0b5586p+0f, 0x1.172b84p+0f, 0x1.2387a6p+0f,
                                   0x1.306fep+0f,  0x1.3dea64p+0f, 0x1.4bfdaep+0f, 0x1.5ab07ep+0f,
                                   0x1.6a09e6p+0f, 0x1.7a1148p+0f, 0x1.8ace54p+0f, 0x1.9c4918p+0f,
                                   0x1.ae89fap+0f, 0x1.c199bep+0f, 0x1.d5818ep+0f, 0x1.ea4afap+0f};
  static const float shortfalls[16] = {
      0x0.p+0f,         0x1.8d96d4p-25f,  -0x1.9c0c2p-27f,  0x1.964904p-25f,
      0x1.125002p-25f,  0x1.370be4p-25f,  -0x1.0a355p-25f,  -0x1.00d8acp-27f,
      0x1.26055cp-26f,  -0x1.05cb44p-25f, 0x1.67a1cap-28f,  0x1.a3b5e4p-28f,
      -0x1.f9c304p-27f, -0x1.6961b4p-28f, -0x1.a5217cp-28f, 0x1.61428ep-28f};
  vf rounded = round_to_sixteenths(x);
  vf n = rounded - SIXTEENTHS_MAGIC;
  vf r = multiply_add(n, splat(-LN2_LOW), multiply_add(n, splat(-LN2_HIGH), x));
  vf p = multiply_add(r, splat(0x1.55559ap-3f), splat(0x1.00021ep-1f));
  p = multiply_add(multiply_add(p, r, splat(1)), r, lookup_floats(shortfalls, as_bits(rounded)));
  vf power = lookup_floats(powers, as_bits(rounded));
  return times_power_of_two(multiply_add(p, power, power), n);
}

INLINE vf exp_vector(vf x) { return exp_unclamped(clamp_exp_input(x)); }

// Clamping would compete with the FMAs. It is needed only where the rounding left its binade.
INLINE vf4 exp_group(vf4 x) {
  vu changed = splat_bits(0);
  FOR_EACH_VECTOR (k)
    changed |= as_bits(round_to_sixteenths(x.v[k])) ^ as_bits(splat(SIXTEENTHS_MAGIC));
  if (RARELY(any_bits(changed, SIGN_BIT | EXPONENT_BITS))) {
    FOR_EACH_VECTOR (k)
      x.v[k] = exp_vector(x.v[k]);
  } else {
    FOR_EACH_VECTOR (k)
      x.v[k] = exp_unclamped(x.v[k]);
  }
  return x;
}

INLINE vf4 short_exp_group(vf4 x) { return exp_group(x); }
INLINE vf4 exp_for_sums(vf4 x) { return exp_group(x); }

#else
// n is whole, so |r| <= ln(2) / 2, for a polynomial of degree 6.
#define EXP_CONSTANT(name, value) static const float name[4] = {value, value, value, value};
EXP_CONSTANT(EXP_ONE, 1)
EXP_CONSTANT(EXP_C2, 0x1.fffffcp-2f)
EXP_CONSTANT(EXP_C3, 0x1.555492p-3f)
EXP_CONSTANT(EXP_C4, 0x1.5558aap-5f)
EXP_CONSTANT(EXP_C5, 0x1.12396ep-7f)
EXP_CONSTANT(EXP_MAGIC, ROUNDING_MAGIC)
#define EXP_C6 0x1.6a524cp-10f

// Below this magnitude the result is normal.
#define EXP_MODERATE 86.5f

// In place, on 1 or 4 vectors. Where `is_moderate` may be claimed, it does not change the bits.
INLINE void exp_vectors(int count, vf *x, bool is_moderate) {
  vf rounded[4];
  vf n[4];
  vf r[4];
  vf p[4];
  if (!is_moderate)
    STEP(x[k] = clamp_exp_input(x[k]));
  STEP(rounded[k] = multiply_add_constant(x[k], splat(LOG2_E), EXP_MAGIC));
  STEP(n[k] = rounded[k] - *EXP_MAGIC);
  STEP(x[k] = multiply_add(n[k], splat(-LN2_HIGH), x[k])); // exact
  STEP(r[k] = multiply_add(n[k], splat(-LN2_LOW), x[k]));
  STEP(p[k] = multiply_add_constant(r[k], splat(EXP_C6), EXP_C5));
  STEP(p[k] = multiply_add_constant(p[k], r[k], EXP_C4));
  STEP(p[k] = multiply_add_constant(p[k], r[k], EXP_C3));
  STEP(p[k] = multiply_add_constant(p[k], r[k], EXP_C2));
  if (HAS_FMA) {
    STEP(p[k] = multiply_add_constant(p[k], r[k], EXP_ONE));
    STEP(p[k] = multiply_add_constant(p[k], r[k], EXP_ONE));
  } else {
    // Horner's rule would round twice a step. Adding from the smallest term up stays within 1 ULP.
    STEP(p[k] = (p[k] * (r[k] * r[k]) + n[k] * -LN2_LOW + x[k]) + 1);
  }
  if (is_moderate) {
    STEP(x[k] = as_float(as_bits(p[k]) + (as_bits(rounded[k]) << 23)));
    return;
  }
  // Two normal factors, so that only the last product rounds.
  STEP({
    vu half = as_bits(multiply_add_constant(n[k], splat(0.5f), EXP_MAGIC));
    x[k] = p[k] * as_float((half + 127) << 23) * as_float((as_bits(rounded[k]) - half + 127) << 23);
  });
}

INLINE vf exp_vector(vf x) {
  exp_vectors(1, &x, false);
  return x;
}

// Masks put many inputs far below the range, where a product that underflows would be slow.
INLINE vf4 exp_of_extremes(vf4 x) {
  vm vanishes[4];
  FOR_EACH_VECTOR (k) {
    vanishes[k] = is_less(x.v[k], splat(EXP_VANISHES));
    x.v[k] = zero_where(vanishes[k], x.v[k]);
  }
  if (RARELY(any_beyond(x, EXP_MODERATE)))
    exp_vectors(4, x.v, false);
  else
    exp_vectors(4, x.v, true);
  FOR_EACH_VECTOR (k)
    x.v[k] = zero_where(vanishes[k], x.v[k]);
  return x;
}

INLINE vf4 exp_group(vf4 x) {
  if (RARELY(any_beyond(x, EXP_MODERATE)))
    return exp_of_extremes(x);
  exp_vectors(4, x.v, true);
  return x;
}

// Degree 4 is within 2^-17. The result must be finite.
INLINE vf4 short_exp_unclamped(vf4 group) {
  EXP_CONSTANT(BIASED_MAGIC, ROUNDING_MAGIC + 127)
  EXP_CONSTANT(SHORT_C2, 0x1.0006b6p-1f)
  EXP_CONSTANT(SHORT_C3, 0x1.571cc2p-3f)
  const float short_c4 = 0x1.52252cp-5f;
  const int count = 4;
  vf *x = group.v;
  vf rounded[4];
  vf p[4];
  vf power[4];
  STEP(rounded[k] = multiply_add_constant(x[k], splat(LOG2_E), BIASED_MAGIC));
  STEP(x[k] = multiply_add(rounded[k] - *BIASED_MAGIC, splat(-LN2_HIGH - LN2_LOW), x[k]));
  STEP(p[k] = multiply_add_constant(x[k], splat(short_c4), SHORT_C3));
  STEP(p[k] = multiply_add_constant(p[k], x[k], SHORT_C2));
  STEP(p[k] = multiply_add_constant(p[k], x[k], EXP_ONE));
  STEP(power[k] = as_float(as_bits(rounded[k]) << 23));
  STEP(x[k] = multiply_add(x[k] * power[k], p[k], power[k]));
  return group;
}

// For a float16 result, which is 0 or infinite beyond the clamp.
INLINE vf4 short_exp_group(vf4 x) {
  FOR_EACH_VECTOR (k)
    x.v[k] = lesser(splat(12), greater(splat(-20), x.v[k]));
  return short_exp_unclamped(x);
}

// For terms up to 1. At the clamp, the power of two has no bits left, and so the term is 0.
INLINE vf4 exp_for_sums(vf4 x) {
  FOR_EACH_VECTOR (k)
    x.v[k] = greater(splat(-88), x.v[k]);
  return short_exp_unclamped(x);
}
#endif
