// The primitives that every x86 ISA does alike. An ISA's header includes this last, once it has:
//   vi               its vector of integers
//   INTRINSIC(name)  the intrinsic of that name for its width
//   pack_bytes       two vectors of words to one of bytes, saturated and in order
//   any_equal_words
#pragma once

INLINE vi pack_words(vu a, vu b) { return INTRINSIC(packs_epi32)((vi)a, (vi)b); }

INLINE vb narrow_to_bytes(vu4 x) {
  return pack_bytes(pack_words(x.v[0], x.v[1]), pack_words(x.v[2], x.v[3]));
}

INLINE vb clamp_bytes(vb bytes, uint8_t low, uint8_t high) {
  vi raised = INTRINSIC(max_epu8)((vi)bytes, (vi)splat_byte(low));
  return (vb)INTRINSIC(min_epu8)(raised, (vi)splat_byte(high));
}

// NaN and overflow convert to INT32_MIN, so the guard is the least word seen.
typedef vi byte_rounder, rounding_guard;
INLINE byte_rounder make_rounder(int zero_point) { return INTRINSIC(set1_epi16)(zero_point); }
INLINE rounding_guard new_guard(void) { return (vi){0}; }
INLINE bool guard_holds(rounding_guard least) {
  return !any_equal_words(least, INTRINSIC(set1_epi16)(INT16_MIN));
}

INLINE vb round_to_bytes(vf4 x, byte_rounder zero_point, rounding_guard *least) {
  vi first = pack_words(round_half_even(x.v[0]), round_half_even(x.v[1]));
  vi second = pack_words(round_half_even(x.v[2]), round_half_even(x.v[3]));
  *least = INTRINSIC(min_epi16)(*least, INTRINSIC(min_epi16)(first, second));
  return pack_bytes(INTRINSIC(adds_epi16)(first, zero_point),
                    INTRINSIC(adds_epi16)(second, zero_point));
}

INLINE void stream_sixteen(void *aligned, const void *source) {
  _mm_stream_si128(aligned, _mm_loadu_si128(source));
}

INLINE void fence_streaming(void) { _mm_sfence(); }
