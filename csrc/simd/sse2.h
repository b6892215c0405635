// SSE2, which every x86-64 has. scalar.h documents the primitives.
#pragma once
#define ISA_NAME "sse2"
#define LANES 4
#define GROUPS_PER_STEP 1
#define HAS_FMA 0
#define DIVIDES_SLOWLY 0
#define HAS_HALVES 0
#define HAS_FLOAT_TABLE 0
#define HAS_BYTE_TABLE 0
#define HAS_WIDE_TABLE 0
#define HAS_SHUFFLE 0
#define HAS_TWO_HALVES 0
#define HAS_STREAMING 1
#define NEEDS_EVEN_ZERO 0
#define ALWAYS_KEEPS_NAN 0
#define ROUNDING_UNIT 1
#define WANTS_PREFETCH 1
#include <emmintrin.h>
#include "common.h"

typedef __m128i vi;
#define INTRINSIC(name) _mm_##name

typedef vu vm;
INLINE vm is_less(vf a, vf b) { return (vm)_mm_cmplt_ps(a, b); }
INLINE vm is_not_less(vf a, vf b) { return (vm)_mm_cmpnlt_ps(a, b); }
INLINE vm is_equal(vu a, vu b) { return (vm)(a == b); }
INLINE unsigned equal_lanes(vf a, vf b) { return _mm_movemask_ps(_mm_cmpeq_ps(a, b)); }
INLINE vm is_number(vf x) { return (vm)_mm_cmpord_ps(x, x); }
INLINE vm either_is_nan(vf a, vf b) { return (vm)_mm_cmpunord_ps(a, b); }
INLINE vm either(vm a, vm b) { return a | b; }
INLINE vf choose(vm condition, vf yes, vf no) {
  return (vf)((condition & (vu)yes) | (~condition & (vu)no));
}
INLINE vf zero_where(vm condition, vf x) { return (vf)((vu)x & ~condition); }
INLINE bool any(vm condition) { return _mm_movemask_ps((vf)condition); }

INLINE vf lesser(vf a, vf b) { return _mm_min_ps(a, b); }
INLINE vf greater(vf a, vf b) { return _mm_max_ps(a, b); }
INLINE vu greater_words(vu a, vu b) { return (vu)_mm_max_epi16((__m128i)a, (__m128i)b); }
INLINE vf multiply_add(vf a, vf b, vf c) { return a * b + c; }
INLINE vf square_root(vf x) { return _mm_sqrt_ps(x); }

#include "four_lanes.h"

INLINE vf evens(vf a, vf b) { return _mm_shuffle_ps(a, b, 0x88); }
INLINE vf odds(vf a, vf b) { return _mm_shuffle_ps(a, b, 0xDD); }
INLINE vf zip_low(vf a, vf b) { return _mm_unpacklo_ps(a, b); }
INLINE vf zip_high(vf a, vf b) { return _mm_unpackhi_ps(a, b); }

INLINE vf to_float(vu integers) { return _mm_cvtepi32_ps((__m128i)integers); }
INLINE vu truncate_to_int(vf x) { return (vu)_mm_cvttps_epi32(x); }
INLINE vu round_half_even(vf x) { return (vu)_mm_cvtps_epi32(x); }
// A true comparison is -1.
INLINE vu round_down(vf x) { return truncate_to_int(x) + is_less(x, to_float(truncate_to_int(x))); }

INLINE vu4 join_words(__m128i first, __m128i second, __m128i upper) {
  return (vu4){{(vu)_mm_unpacklo_epi16(first, upper), (vu)_mm_unpackhi_epi16(first, upper),
                (vu)_mm_unpacklo_epi16(second, upper), (vu)_mm_unpackhi_epi16(second, upper)}};
}

INLINE vf4 spread_bytes(vb bytes, vf4 previous) {
  __m128i zero = _mm_setzero_si128();
  __m128i bias = (__m128i)splat(INTEGER_BIAS);
  vu4 bits =
      join_words(_mm_unpacklo_epi8((__m128i)bytes, zero), _mm_unpackhi_epi8((__m128i)bytes, zero),
                 _mm_or_si128(bias, _mm_srli_epi32(bias, 16)));
  FOR_EACH_VECTOR (k)
    previous.v[k] = (vf)bits.v[k];
  return previous;
}

INLINE vu4 load_words(const uint16_t *source) {
  return join_words((__m128i)load(source), (__m128i)load(source + 8), _mm_setzero_si128());
}

INLINE vb pack_bytes(vi first, vi second) { return (vb)_mm_packus_epi16(first, second); }

// The only pack to words is signed.
INLINE void store_words(uint16_t *target, vu4 x) {
  for (int k = 0; k < 4; k += 2)
    store(
        target + k * LANES,
        (vf)((vu)_mm_packs_epi32((vi)(x.v[k] - 0x8000), (vi)(x.v[k + 1] - 0x8000)) ^ 0x80008000u));
}

INLINE bool any_equal_words(vi a, vi b) { return _mm_movemask_epi8(_mm_cmpeq_epi16(a, b)); }

INLINE vm is_less_doubles(vd a, vd b) { return (vm)_mm_cmplt_pd(a, b); }
INLINE unsigned equal_lanes_doubles(vd a, vd b) { return _mm_movemask_pd(_mm_cmpeq_pd(a, b)); }
INLINE vm is_number_doubles(vd x) { return (vm)_mm_cmpord_pd(x, x); }
INLINE vm either_is_nan_doubles(vd a, vd b) { return (vm)_mm_cmpunord_pd(a, b); }
INLINE vd choose_doubles(vm condition, vd yes, vd no) {
  return (vd)choose(condition, (vf)yes, (vf)no);
}
INLINE vd lesser_doubles(vd a, vd b) { return _mm_min_pd(a, b); }
INLINE vd greater_doubles(vd a, vd b) { return _mm_max_pd(a, b); }
INLINE vd multiply_add_doubles(vd a, vd b, vd c) { return a * b + c; }
INLINE vd evens_doubles(vd a, vd b) { return _mm_unpacklo_pd(a, b); }
INLINE vd odds_doubles(vd a, vd b) { return _mm_unpackhi_pd(a, b); }
INLINE vd zip_low_doubles(vd a, vd b) { return evens_doubles(a, b); }
INLINE vd zip_high_doubles(vd a, vd b) { return odds_doubles(a, b); }

INLINE void widen_floats(vf x, vd *parts) {
  parts[0] = _mm_cvtps_pd(x);
  parts[1] = _mm_cvtps_pd(_mm_movehl_ps(x, x));
}

INLINE void widen_integers(vu x, vd *parts) {
  parts[0] = _mm_cvtepi32_pd((__m128i)x);
  parts[1] = _mm_cvtepi32_pd(_mm_unpackhi_epi64((__m128i)x, (__m128i)x));
}

INLINE vf narrow_doubles(const vd *parts) {
  return _mm_movelh_ps(_mm_cvtpd_ps(parts[0]), _mm_cvtpd_ps(parts[1]));
}

INLINE void store_streaming(void *aligned, vf x) { _mm_stream_ps(aligned, x); }
#include "x86.h"
