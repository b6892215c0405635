// NEON as ARMv8.0 has it. scalar.h documents the primitives.
//
// Cortex and Neoverse cores run conversions and saturating narrows on one vector pipe only, and do
// not remove register copies. So this file converts with magic numbers, narrows with unzips, and
// feeds destructive instructions from the load pipes. tools/neon_cycles.py models the loops.
#pragma once
#define ISA_NAME "neon"
#define LANES 4
#define GROUPS_PER_STEP 2
#define HAS_FMA 1
#define DIVIDES_SLOWLY 1
#define HAS_HALVES 1
#define HAS_FLOAT_TABLE 0
#define HAS_BYTE_TABLE 1
#define HAS_WIDE_TABLE 0
#define HAS_SHUFFLE 1
#define HAS_TWO_HALVES 0
#define HAS_STREAMING 0
#define NEEDS_EVEN_ZERO 1
#define ALWAYS_KEEPS_NAN 1
#define ROUNDING_UNIT 0x1p-13f
#define WANTS_PREFETCH 0
#define REPLACES_DEFAULTS
#include <arm_neon.h>
#include "common.h"

typedef vu vm;
INLINE vm is_less(vf a, vf b) { return vcltq_f32(a, b); }
INLINE vm is_equal(vu a, vu b) { return vceqq_u32(a, b); }
INLINE unsigned equal_lanes(vf a, vf b) { return vaddvq_u32(vceqq_f32(a, b) & (vu){1, 2, 4, 8}); }
INLINE vm is_number(vf x) { return vceqq_f32(x, x); }
INLINE vm either_is_nan(vf a, vf b) {
  vf merged = vmaxq_f32(a, b);
  return ~vceqq_f32(merged, merged);
}
INLINE vm either(vm a, vm b) { return a | b; }
INLINE vf choose(vm condition, vf yes, vf no) { return vbslq_f32(condition, yes, no); }
INLINE vf zero_where(vm condition, vf x) { return (vf)((vu)x & ~condition); }
INLINE bool any(vm condition) {
  return vgetq_lane_u64((uint64x2_t)vpmaxq_u32(condition, condition), 0);
}

// Compares the top halves, eight at a time, with their signs shifted out.
INLINE bool any_beyond(vf4 x, float limit) {
  uint16x8_t first = vuzp2q_u16((uint16x8_t)x.v[0], (uint16x8_t)x.v[1]);
  uint16x8_t second = vuzp2q_u16((uint16x8_t)x.v[2], (uint16x8_t)x.v[3]);
  return vmaxvq_u16(vmaxq_u16(first + first, second + second)) >= as_bits(splat(limit))[0] >>
         16 << 1;
}

INLINE vf lesser(vf a, vf b) { return vminq_f32(a, b); }
INLINE vf greater(vf a, vf b) { return vmaxq_f32(a, b); }
INLINE vu greater_words(vu a, vu b) { return (vu)vmaxq_s16((int16x8_t)a, (int16x8_t)b); }
INLINE vf multiply_add(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
INLINE vf square_root(vf x) { return vsqrtq_f32(x); }

// FMLA overwrites its addend. Loading that afresh spares the vector pipes a copy.
INLINE vf multiply_add_constant(vf a, vf b, const float *c) {
  typedef vf unaligned __attribute__((aligned(4), may_alias));
  return multiply_add(a, b, *(const volatile unaligned *)c);
}

#include "four_lanes.h"

// GCC 12 sends vst1q_f32_x4's operands through the stack.
INLINE void store_group(float *target, vf4 x) {
  register vf a __asm__("v28") = x.v[0];
  register vf b __asm__("v29") = x.v[1];
  register vf c __asm__("v30") = x.v[2];
  register vf d __asm__("v31") = x.v[3];
  __asm__("st1 {v28.4s-v31.4s}, %0"
          : "=Q"(*(float (*)[GROUP])target)
          : "w"(a), "w"(b), "w"(c), "w"(d));
}

INLINE vf evens(vf a, vf b) { return vuzp1q_f32(a, b); }
INLINE vf odds(vf a, vf b) { return vuzp2q_f32(a, b); }
INLINE vf zip_low(vf a, vf b) { return vzip1q_f32(a, b); }
INLINE vf zip_high(vf a, vf b) { return vzip2q_f32(a, b); }

INLINE vf to_float(vu integers) { return vcvtq_f32_s32((int32x4_t)integers); }
INLINE vu truncate_to_int(vf x) { return (vu)vcvtq_s32_f32(x); }
INLINE vu round_half_even(vf x) { return (vu)vcvtnq_s32_f32(x); }
INLINE vu round_half_away(vf x) { return (vu)vcvtaq_s32_f32(x); }
INLINE vu round_down(vf x) { return (vu)vcvtmq_s32_f32(x); }

// One TBX widens and converts: an index out of range leaves the exponent bytes as they were.
INLINE vf4 spread_bytes(vb bytes, vf4 previous) {
  FOR_EACH_VECTOR (k) {
    vu low_byte_from = (vu){0, 1, 2, 3} + (0xFFFFFF00u + LANES * k);
    previous.v[k] = (vf)vqtbx1q_u8((vb)previous.v[k], bytes, (vb)low_byte_from);
  }
  return previous;
}

INLINE vu4 load_words(const uint16_t *source) {
  uint16x8_t first = vld1q_u16(source);
  uint16x8_t second = vld1q_u16(source + 8);
  uint16x8_t zero = vdupq_n_u16(0);
  return (vu4){{(vu)vzip1q_u16(first, zero), (vu)vzip2q_u16(first, zero),
                (vu)vzip1q_u16(second, zero), (vu)vzip2q_u16(second, zero)}};
}

INLINE vf4 load_halves(const uint16_t *source) {
  float16x8_t first = (float16x8_t)vld1q_u16(source);
  float16x8_t second = (float16x8_t)vld1q_u16(source + 8);
  return (vf4){{vcvt_f32_f16(vget_low_f16(first)), vcvt_high_f32_f16(first),
                vcvt_f32_f16(vget_low_f16(second)), vcvt_high_f32_f16(second)}};
}

INLINE void store_halves(uint16_t *target, vf4 x) {
  for (int k = 0; k < 4; k += 2)
    vst1q_u16(target + k * LANES, (uint16x8_t)vcvt_high_f16_f32(vcvt_f16_f32(x.v[k]), x.v[k + 1]));
}

INLINE uint16x8_t low_words(vu a, vu b) { return vuzp1q_u16((uint16x8_t)a, (uint16x8_t)b); }

INLINE vb narrow_to_bytes(vu4 x) {
  return vuzp1q_u8((vb)low_words(x.v[0], x.v[1]), (vb)low_words(x.v[2], x.v[3]));
}

INLINE void store_words(uint16_t *target, vu4 x) {
  vst1q_u16(target, low_words(x.v[0], x.v[1]));
  vst1q_u16(target + 8, low_words(x.v[2], x.v[3]));
}

INLINE vb clamp_bytes(vb bytes, uint8_t low, uint8_t high) {
  return vminq_u8(vmaxq_u8(bytes, splat_byte(low)), splat_byte(high));
}

// One add rounds and offsets, which keeps ties even only for an even zero point. The low words
// then hold the result if it fits. Values come in units that put that bound at 2, so that one
// exponent bit marks all that are too large, infinite or NaN.
typedef vf byte_rounder;
typedef vu rounding_guard;
INLINE byte_rounder make_rounder(int zero_point) {
  return splat((ROUNDING_MAGIC + zero_point) * ROUNDING_UNIT);
}
INLINE rounding_guard new_guard(void) { return splat_bits(0); }
INLINE bool guard_holds(rounding_guard bits) { return !any(bits & as_bits(splat(2))); }

INLINE vu4 round_in_place(vf4 x, vf magic, rounding_guard *bits) {
  vu4 rounded;
  FOR_EACH_VECTOR (k)
    rounded.v[k] = (vu)(x.v[k] + magic);
  *bits |= ((vu)x.v[0] | (vu)x.v[1]) | ((vu)x.v[2] | (vu)x.v[3]);
  return rounded;
}

INLINE vb saturate_to_bytes(uint16x8_t first, uint16x8_t second) {
  return vqmovun_high_s16(vqmovun_s16((int16x8_t)first), (int16x8_t)second);
}

INLINE vb round_to_bytes(vf4 x, byte_rounder magic, rounding_guard *bits) {
  vu4 rounded = round_in_place(x, magic, bits);
  return saturate_to_bytes(low_words(rounded.v[0], rounded.v[1]),
                           low_words(rounded.v[2], rounded.v[3]));
}

// The rest of this section is what DIVIDES_SLOWLY asks for.

// As round_to_bytes, with any zero point for each element.
INLINE vb round_to_bytes_from(vf4 x, const uint16_t *zero_points, rounding_guard *bits) {
  vu4 rounded = round_in_place(x, make_rounder(0), bits);
  return saturate_to_bytes(low_words(rounded.v[0], rounded.v[1]) + vld1q_u16(zero_points),
                           low_words(rounded.v[2], rounded.v[3]) + vld1q_u16(zero_points + 8));
}

// As round_to_bytes, for values times WORD_UNIT. It adds any zero point, and stores int16 with the
// bits of `flip` inverted.
#define WORD_UNIT 0x1p-20f
INLINE void store_rounded_words(uint16_t *target, vf4 x, int zero_point, uint16_t flip,
                                rounding_guard *bits) {
  vf magic = splat(ROUNDING_MAGIC * WORD_UNIT);
  vu4 codes = round_in_place(x, magic, bits);
  FOR_EACH_VECTOR (k)
    codes.v[k] += (uint32_t)zero_point - as_bits(magic);
  for (int k = 0; k < 4; k += 2) {
    int16x8_t words = vqmovn_high_s32(vqmovn_s32((int32x4_t)codes.v[k]), (int32x4_t)codes.v[k + 1]);
    vst1q_u16(target + k * LANES, (uint16x8_t)words ^ flip);
  }
}

// Both are within 2^-8, relatively, and exact at 0 and infinity.
INLINE vf estimate_reciprocal(vf x) { return vrecpeq_f32(x); }
INLINE vf estimate_rsqrt(vf x) { return vrsqrteq_f32(x); }
// 2 - a * b, rounded once.
INLINE vf two_less_product(vf a, vf b) { return vrecpsq_f32(a, b); }
// A quiet NaN in a gives b.
INLINE vf lesser_or_other(vf a, vf b) { return vminnmq_f32(a, b); }

// GCC 12 keeps the table in registers only as plain locals. Independent TBLs overlap where a chain
// of TBXs would wait.
INLINE void lookup_groups(const uint8_t *entries, const uint8_t *source, char *target,
                          size_t count) {
  uint8x16x4_t first = vld1q_u8_x4(entries);
  uint8x16x4_t second = vld1q_u8_x4(entries + 64);
  uint8x16x4_t third = vld1q_u8_x4(entries + 128);
  uint8x16x4_t fourth = vld1q_u8_x4(entries + 192);
  for (size_t i = 0; i < count; i += GROUPS_PER_STEP * GROUP) {
    vb found[GROUPS_PER_STEP];
    UNROLLED (k, GROUPS_PER_STEP) {
      vb indices = load_bytes(source + i + k * GROUP);
      vb low = vqtbl4q_u8(first, indices) | vqtbl4q_u8(second, indices ^ 64);
      found[k] = low | (vqtbl4q_u8(third, indices ^ 128) | vqtbl4q_u8(fourth, indices ^ 192));
    }
    UNROLLED (k, GROUPS_PER_STEP)
      store_bytes(target + i + k * GROUP, found[k]);
  }
}

typedef vb vshuffle;

INLINE vshuffle pick_bytes(const vshuffle *from, int count, vshuffle indices) {
  switch (count) {
  case 1: return vqtbl1q_u8(from[0], indices);
  case 2: return vqtbl2q_u8((uint8x16x2_t){{from[0], from[1]}}, indices);
  case 3: return vqtbl3q_u8((uint8x16x3_t){{from[0], from[1], from[2]}}, indices);
  default: return vqtbl4q_u8((uint8x16x4_t){{from[0], from[1], from[2], from[3]}}, indices);
  }
}

INLINE vm is_less_doubles(vd a, vd b) { return (vm)vcltq_f64(a, b); }
INLINE unsigned equal_lanes_doubles(vd a, vd b) {
  return vaddvq_u64(vceqq_f64(a, b) & (uint64x2_t){1, 2});
}
INLINE vm is_number_doubles(vd x) { return (vm)vceqq_f64(x, x); }
INLINE vm either_is_nan_doubles(vd a, vd b) {
  vd merged = vmaxq_f64(a, b);
  return ~(vm)vceqq_f64(merged, merged);
}
INLINE vd choose_doubles(vm condition, vd yes, vd no) {
  return vbslq_f64((uint64x2_t)condition, yes, no);
}
INLINE vd lesser_doubles(vd a, vd b) { return vminq_f64(a, b); }
INLINE vd greater_doubles(vd a, vd b) { return vmaxq_f64(a, b); }
INLINE vd multiply_add_doubles(vd a, vd b, vd c) { return vfmaq_f64(c, a, b); }
INLINE vd evens_doubles(vd a, vd b) { return vuzp1q_f64(a, b); }
INLINE vd odds_doubles(vd a, vd b) { return vuzp2q_f64(a, b); }
INLINE vd zip_low_doubles(vd a, vd b) { return evens_doubles(a, b); }
INLINE vd zip_high_doubles(vd a, vd b) { return odds_doubles(a, b); }

INLINE void widen_floats(vf x, vd *parts) {
  parts[0] = vcvt_f64_f32(vget_low_f32(x));
  parts[1] = vcvt_high_f64_f32(x);
}

INLINE void widen_integers(vu x, vd *parts) {
  parts[0] = vcvtq_f64_s64(vmovl_s32(vget_low_s32((int32x4_t)x)));
  parts[1] = vcvtq_f64_s64(vmovl_high_s32((int32x4_t)x));
}

INLINE vf narrow_doubles(const vd *parts) {
  return vcvt_high_f32_f64(vcvt_f32_f64(parts[0]), parts[1]);
}
