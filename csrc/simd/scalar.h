// Plain C, one lane wide. Its comments are the contract for every ISA's primitives;
// only the defaults in primitives.h need is_not_less.
#pragma once
#define ISA_NAME "scalar"
#define LANES 1
#define GROUPS_PER_STEP 1  // in flight at once, where a loop would otherwise wait for itself
#define HAS_FMA 0          // multiply_add rounds once
#define DIVIDES_SLOWLY 0   // so FMAs are faster; neon.h has the primitives that this asks for
#define HAS_HALVES 0       // load_halves, store_halves
#define HAS_FLOAT_TABLE 0  // lookup_floats, any_bits, times_power_of_two
#define HAS_BYTE_TABLE 0   // load_byte_table, lookup_bytes
#define HAS_WIDE_TABLE 0   // lookup_planes; a lookup a byte plane beats scalar loads
#define HAS_SHUFFLE 0      // vshuffle, pick_bytes
#define HAS_TWO_HALVES 0   // shuffles across them are slow: first_to_fold, second_to_fold
#define HAS_STREAMING 0    // store_streaming, stream_sixteen, fence_streaming
#define NEEDS_EVEN_ZERO 0  // round_to_bytes takes only even zero points
#define ALWAYS_KEEPS_NAN 0 // lesser and greater keep a NaN in either argument
#define ROUNDING_UNIT 1    // a power of two: round_to_bytes takes values times this
#define WANTS_PREFETCH 0   // software prefetch measures faster
#include "common.h"

// A truth value a lane.
typedef bool vm;
INLINE vm is_less(vf a, vf b) { return a < b; }
INLINE vm is_not_less(vf a, vf b) { return !(a < b); }
INLINE vm is_equal(vu a, vu b) { return a == b; }
INLINE vm is_number(vf x) { return !isnan(x); }
INLINE vm either_is_nan(vf a, vf b) { return isunordered(a, b); }
INLINE vm either(vm a, vm b) { return a | b; }
INLINE vf choose(vm condition, vf yes, vf no) { return condition ? yes : no; }
INLINE vf zero_where(vm condition, vf x) { return condition ? 0 : x; }
INLINE bool any(vm condition) { return condition; }
// A bit for each lane, from the lowest, in which the values are equal.
INLINE unsigned equal_lanes(vf a, vf b) { return a == b; }

// A NaN in b is kept. A NaN in a gives b or NaN, as the ISA pleases.
INLINE vf lesser(vf a, vf b) { return a < b ? a : b; }
INLINE vf greater(vf a, vf b) { return a > b ? a : b; }

// Of each signed half of a lane.
INLINE vu greater_words(vu a, vu b) {
  vu low = (int16_t)a > (int16_t)b ? a : b;
  vu high = (int16_t)(a >> 16) > (int16_t)(b >> 16) ? a : b;
  return (low & 0xFFFF) | (high & 0xFFFF0000);
}

INLINE vf multiply_add(vf a, vf b, vf c) { return a * b + c; }
INLINE vf square_root(vf x) { return sqrtf(x); }

// The first `count` lanes, fewer than all; the rest come from `fill`. Touches no other memory.
INLINE vf load_part(const float *source, size_t count, vf fill) { return count ? *source : fill; }
INLINE void store_part(float *target, size_t count, vf x) { memcpy(target, &x, count * sizeof x); }

// Lanes of a followed by b: every other one, and the inverse.
INLINE vf evens(vf a, vf b) {
  (void)b;
  return a;
}
INLINE vf odds(vf a, vf b) {
  (void)a;
  return b;
}
INLINE vf zip_low(vf a, vf b) { return evens(a, b); }
INLINE vf zip_high(vf a, vf b) { return odds(a, b); }

// Between floats and two's complement integers. The value must fit.
INLINE vf to_float(vu integers) { return (float)(int32_t)integers; }
INLINE vu truncate_to_int(vf x) { return (uint32_t)(int32_t)x; }
INLINE vu round_half_even(vf x) { return (uint32_t)lrintf(x); }
INLINE vu round_down(vf x) { return truncate_to_int(x) - (x < to_float(truncate_to_int(x))); }

// INTEGER_BIAS + each byte. `previous` is an earlier result, or INTEGER_BIAS in every lane: an
// ISA may overwrite its low bytes.
INLINE vf4 spread_bytes(vb bytes, vf4 previous) {
  uint8_t each[4];
  memcpy(each, &bytes, sizeof each);
  FOR_EACH_VECTOR (k)
    previous.v[k] = as_float(as_bits(INTEGER_BIAS) | each[k]);
  return previous;
}

INLINE vu4 load_words(const uint16_t *source) {
  return (vu4){{source[0], source[1], source[2], source[3]}};
}

// The values must fit.
INLINE vb narrow_to_bytes(vu4 x) {
  uint8_t each[4] = {x.v[0], x.v[1], x.v[2], x.v[3]};
  return load_bytes(each);
}

INLINE void store_words(uint16_t *target, vu4 x) {
  FOR_EACH_VECTOR (k)
    target[k] = x.v[k];
}

INLINE vb clamp_bytes(vb bytes, uint8_t low, uint8_t high) {
  uint8_t each[4];
  memcpy(each, &bytes, sizeof each);
  FOR_EACH_VECTOR (k)
    each[k] = each[k] < low ? low : each[k] > high ? high : each[k];
  return load_bytes(each);
}

// Round ties to even, add a zero point of 0 to 255, and saturate to bytes. The result counts only
// if the guard holds afterwards. It must fail after a NaN or an infinity, and may fail after
// a value beyond 2^14.
typedef int32_t byte_rounder;
typedef bool rounding_guard;
INLINE byte_rounder make_rounder(int zero_point) { return zero_point; }
INLINE rounding_guard new_guard(void) { return true; }
INLINE bool guard_holds(rounding_guard guard) { return guard; }

INLINE vb round_to_bytes(vf4 x, byte_rounder zero_point, rounding_guard *guard) {
  vu4 codes;
  FOR_EACH_VECTOR (k) {
    *guard &= magnitude(x.v[k]) < 0x1p22f;
    int32_t code =
        (int32_t)(as_bits(x.v[k] + ROUNDING_MAGIC) - as_bits(ROUNDING_MAGIC) + zero_point);
    codes.v[k] = code < 0 ? 0 : code > 255 ? 255 : code;
  }
  return narrow_to_bytes(codes);
}

// The same for doubles. A vector of them fills as many bytes as one of floats, so it has half the
// lanes, except here. Their truth values are a vm too, but only for `either`, `any` and this
// choose.
INLINE vm is_less_doubles(vd a, vd b) { return a < b; }
INLINE unsigned equal_lanes_doubles(vd a, vd b) { return a == b; }
INLINE vm is_number_doubles(vd x) { return !isnan(x); }
INLINE vm either_is_nan_doubles(vd a, vd b) { return isunordered(a, b); }
INLINE vd choose_doubles(vm condition, vd yes, vd no) { return condition ? yes : no; }
INLINE vd lesser_doubles(vd a, vd b) { return a < b ? a : b; }
INLINE vd greater_doubles(vd a, vd b) { return a > b ? a : b; }
INLINE vd multiply_add_doubles(vd a, vd b, vd c) { return a * b + c; }
INLINE vd evens_doubles(vd a, vd b) {
  (void)b;
  return a;
}
INLINE vd odds_doubles(vd a, vd b) {
  (void)a;
  return b;
}
INLINE vd zip_low_doubles(vd a, vd b) { return evens_doubles(a, b); }
INLINE vd zip_high_doubles(vd a, vd b) { return odds_doubles(a, b); }

// Between one vector and the LANES / DOUBLE_LANES `parts` that hold its lanes as doubles.
INLINE void widen_floats(vf x, vd *parts) { *parts = x; }
INLINE void widen_integers(vu x, vd *parts) { *parts = (int32_t)x; }
INLINE vf narrow_doubles(const vd *parts) { return (float)*parts; }
