// The rest of the primitives for doubles, which need no intrinsics. After this header a primitive's
// plain name, such as `lesser`, takes vectors of either width.
#pragma once
#include "primitives.h"

// As ROUNDING_MAGIC and INTEGER_BIAS are for floats.
#define DOUBLE_MAGIC 0x1.8p52
#define DOUBLE_BIAS 0x1p52

INLINE vq all_bits(vd x) {
  vq bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

INLINE vd with_bits(vq bits) {
  vd x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

// A 32-bit integer that goes with a double lies in the low half of its lane. The high half is junk.
INLINE vu as_bits_doubles(vd x) { return (vu)all_bits(x); }

INLINE vd magnitude_doubles(vd x) { return with_bits(all_bits(x) & (UINT64_MAX >> 1)); }

INLINE vu round_half_even_doubles(vd x) { return as_bits_doubles(x + DOUBLE_MAGIC); }

// A tie's last bit is clear, so setting it moves a tie outwards, and takes nothing else onto one.
INLINE vu round_half_away_doubles(vd x) {
  return round_half_even_doubles(with_bits(all_bits(x) | 1));
}

INLINE vu round_down_doubles(vd x) {
  vd nearest = x + DOUBLE_MAGIC;
  vm went_up = is_less_doubles(x, nearest - DOUBLE_MAGIC);
  return as_bits_doubles(choose_doubles(went_up, nearest - 1, nearest));
}

INLINE vd load_part_doubles(const double *source, size_t count, vd fill) {
#if LANES > 1
  return (vd)load_part((const float *)source, 2 * count, (vf)fill);
#else
  return count ? *source : fill;
#endif
}

INLINE void store_part_doubles(double *target, size_t count, vd x) {
#if LANES > 1
  store_part((float *)target, 2 * count, (vf)x);
#else
  memcpy(target, &x, count * sizeof x);
#endif
}

#define BY_WIDTH(name, x) _Generic((x), vf: name, vd: name##_doubles)
#define as_bits(x) BY_WIDTH(as_bits, x)(x)
#define magnitude(x) BY_WIDTH(magnitude, x)(x)
#define is_less(a, b) BY_WIDTH(is_less, a)(a, b)
#define equal_lanes(a, b) BY_WIDTH(equal_lanes, a)(a, b)
#define is_number(x) BY_WIDTH(is_number, x)(x)
#define either_is_nan(a, b) BY_WIDTH(either_is_nan, a)(a, b)
#define choose(condition, yes, no) BY_WIDTH(choose, no)(condition, yes, no)
#define lesser(a, b) BY_WIDTH(lesser, a)(a, b)
#define greater(a, b) BY_WIDTH(greater, a)(a, b)
#define multiply_add(a, b, c) BY_WIDTH(multiply_add, a)(a, b, c)
#define evens(a, b) BY_WIDTH(evens, a)(a, b)
#define odds(a, b) BY_WIDTH(odds, a)(a, b)
#define zip_low(a, b) BY_WIDTH(zip_low, a)(a, b)
#define zip_high(a, b) BY_WIDTH(zip_high, a)(a, b)
#define round_half_even(x) BY_WIDTH(round_half_even, x)(x)
#define round_half_away(x) BY_WIDTH(round_half_away, x)(x)
#define round_down(x) BY_WIDTH(round_down, x)(x)
#define load_part(source, count, fill) BY_WIDTH(load_part, fill)(source, count, fill)
#define store_part(target, count, x) BY_WIDTH(store_part, x)(target, count, x)
