// x / d as a multiply and an FMA, for quotients that are then rounded to 8-bit codes.
//
// With 1 / d split into high + low, x * high + x * low is within 6 * 2^-49 of x / d, relatively,
// before its last rounding. The code can differ from true division's only if x / d is that close
// to a midpoint P between two floats, one of which is a tie k + 1/2 below 256. In units of half a
// last place such a P is 1 or -1 modulo 2^16, and closeness means X * 2^n - P * D = j for the
// integer significands X and D, n >= 23 and 0 < |j| <= 6. So D is j or -j modulo 2^16. Those
// divisors, 1 in 5,000, are refused. tools/sweep_division.py tries every significand at every tie.
#pragma once
#include "../simd/primitives.h"

typedef struct {
  float high, low;
} reciprocal;

// Also refuses divisors whose reciprocal's parts could overflow or lose bits.
INLINE bool has_exact_reciprocal(float divisor) {
  uint32_t bits;
  memcpy(&bits, &divisor, sizeof bits);
  bool is_moderate = (bits >> 23 & 0xFF) - (127 - 64) < 128;
  return HAS_FMA && is_moderate && ((uint16_t)(bits + 6) > 12 || (uint16_t)bits == 0);
}

INLINE reciprocal split_reciprocal(float divisor) {
  float high = 1 / divisor;
  return (reciprocal){high, fmaf(-divisor, high, 1) * high};
}

// An infinite or overflowing quotient comes out as NaN or as an infinity of either sign.
INLINE vf times_reciprocal(vf x, reciprocal r) { return multiply_add(x, splat(r.high), x * r.low); }
