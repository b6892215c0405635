// x / d, correctly rounded, from a multiply and two FMAs: with r = 1 / d and q = x * r, each
// rounded, it is q + (x - q * d) * r.
//
// Let reals have p bits, d the integer significand D, and Q = x / d a last place of 2h. The result
// could be wrong only if Q lay within a few times h / 2^p of a midpoint M between two reals.
// - r is off by at most D / 2^2p, relatively. Unless D is within 2^-16 of its top, that moves x * r
//   by less than (2 - 2^-15) h, so q is one of M's two neighbours, and x - q * d is exact.
// - Before its rounding, the result is then off by at most (h + |Q - M|) * D / 2^2p.
// - Q - M is a whole multiple of h / D, and is not 0. As D * (D + 1) < 2^2p, it exceeds that error.
// So the result lies on Q's side of M. tools/sweep_correction.c tries the nearest cases.
#pragma once
#include "../simd/reals.h"

// A moderate divisor keeps every step in range, for quotients from 2^-22 to 2^32. A smaller
// quotient may lose its last bits, and still rounds to the code of 0.
INLINE bool can_correct_for(real divisor) {
  double wide = divisor;
  uint64_t bits;
  memcpy(&bits, &wide, sizeof bits);
  uint32_t top = bits >> 32;
  bool is_moderate = (top >> 20 & 0x7FF) - (1023 - 64) < 128;
  return HAS_FMA & is_moderate & ((top >> 5 & 0x7FFF) != 0x7FFF);
}

// An infinite or overflowing quotient comes out as NaN or as an infinity.
INLINE vr corrected_product(vr x, vr divisor, vr reciprocal) {
  vr q = x * reciprocal;
  return multiply_add(multiply_add(-q, divisor, x), reciprocal, q);
}

typedef struct {
  vr divisor, reciprocal;
  vr least, most; // of the dividend
} fixed_divisor;

// Quotients will round to codes from `low` to `high`, which must be far short of 2^p.
INLINE fixed_divisor prepare_divisor(real divisor, real low, real high) {
  vr first = splat_real(low * divisor);
  vr last = splat_real(high * divisor);
  return (fixed_divisor){splat_real(divisor), splat_real(1 / divisor), lesser(first, last),
                         greater(first, last)};
}

// Clamping first keeps an infinity from turning into NaN. The correction alone would turn -0 into
// 0.
INLINE vr corrected_quotient(vr x, fixed_divisor by, bool keeps_negative_zero) {
  x = lesser(greater(x, by.least), by.most);
  vr q = corrected_product(x, by.divisor, by.reciprocal);
  if (!keeps_negative_zero)
    return q;
  vu sign = as_bits(-splat_real(0));
  return as_real(as_bits(q) | (as_bits(x * by.reciprocal) & sign));
}
