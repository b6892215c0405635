// Float types to and from float32: widening is exact, narrowing rounds to nearest, ties to even.
#pragma once
#include "../simd/primitives.h"
#include "interface.h"

#define EXPONENT_BITS 0x7F800000u

INLINE int exponent_bias(ann_type type) { return (1 << (type.exponent_bits - 1)) - 1; }
INLINE vf power_of_two(int exponent) {
  return as_float(splat_bits((uint32_t)(127 + exponent) << 23));
}

// Bits above the sign are ignored. Each code is first read as if it were normal. For a subnormal,
// twice that less the least normal is its value, and for any other code that is no lower. No step
// makes a subnormal float, which some processors are slow at.
INLINE vf4 from_minifloats(ann_type type, vu4 bits) {
  int width = type.exponent_bits + type.mantissa_bits;
  int dropped = 23 - type.mantissa_bits;
  uint32_t rebias = (uint32_t)(127 - exponent_bias(type)) << 23;
  vf4 as_normal;
  vf4 x;
  FOR_EACH_VECTOR (k) {
    vf normal = as_normal.v[k] = as_float(((bits.v[k] & ((1u << width) - 1)) << dropped) + rebias);
    x.v[k] = lesser(normal, multiply_add(normal, splat(2), -power_of_two(1 - exponent_bias(type))));
  }
  vf highest = as_float(splat_bits(((uint32_t)type.highest_code << dropped) + rebias));
  vf greatest =
      greater(greater(as_normal.v[0], as_normal.v[1]), greater(as_normal.v[2], as_normal.v[3]));
  if (RARELY(any(is_less(highest, greatest))))
    FOR_EACH_VECTOR (k)
      x.v[k] = choose(is_less(highest, as_normal.v[k]),
                      as_float(as_bits(as_normal.v[k]) | EXPONENT_BITS), x.v[k]);
  FOR_EACH_VECTOR (k)
    x.v[k] = as_float(as_bits(x.v[k]) | (bits.v[k] << (31 - width) & SIGN_BIT));
  return x;
}

// Saturates; the caller sees to NaN. Adding a power of two whose last bit is worth one code rounds.
INLINE vu to_minifloat(ann_type type, vf x) {
  int dropped = 23 - type.mantissa_bits;
  vf size = lesser(magnitude(x), splat(type.highest));
  vf least_normal = power_of_two(1 - exponent_bias(type));
  vu binade = as_bits(greater(as_float(as_bits(size) & EXPONENT_BITS), least_normal));
  vu rounder = binade + ((uint32_t)dropped << 23);
  vu code =
      as_bits(size + as_float(rounder)) - rounder + ((binade - as_bits(least_normal)) >> dropped);
  return code | as_bits(x) >> 31 << (type.exponent_bits + type.mantissa_bits);
}

// Only the low byte counts. The lowest power is subnormal, and so has a bit of the mantissa.
INLINE vf4 from_exponents(vu4 bits) {
  vf4 x;
  FOR_EACH_VECTOR (k) {
    vu power = bits.v[k] << 24 >> 1;
    vm is_end = either(is_equal(power, splat_bits(0)), is_equal(power, splat_bits(EXPONENT_BITS)));
    x.v[k] = choose(is_end, as_float(power | 1u << 22), as_float(power));
  }
  return x;
}

INLINE vu replace_nan(vf x, vu bits, uint32_t nan_bits) {
  return as_bits(choose(is_number(x), as_float(bits), as_float(splat_bits(nan_bits))));
}

#if !HAS_HALVES
// Saturating at 65536 gives the code of infinity.
static const ann_type HALF = {
    .highest = 65536, .exponent_bits = 5, .mantissa_bits = 10, .highest_code = 0x7BFF};

INLINE vf4 load_halves(const uint16_t *source) { return from_minifloats(HALF, load_words(source)); }

INLINE void store_halves(uint16_t *target, vf4 x) {
  vu4 bits;
  FOR_EACH_VECTOR (k)
    bits.v[k] = replace_nan(x.v[k], to_minifloat(HALF, x.v[k]), 0x7E00);
  store_words(target, bits);
}
#endif

INLINE vf4 load_bfloats(const uint16_t *source) {
  vu4 bits = load_words(source);
  vf4 x;
  FOR_EACH_VECTOR (k)
    x.v[k] = as_float(bits.v[k] << 16);
  return x;
}

INLINE void store_bfloats(uint16_t *target, vf4 x) {
  vu4 narrow;
  FOR_EACH_VECTOR (k) {
    vu bits = as_bits(x.v[k]);
    narrow.v[k] = replace_nan(x.v[k], (bits + 0x7FFF + (bits >> 16 & 1)) >> 16, 0x7FC0);
  }
  store_words(target, narrow);
}
