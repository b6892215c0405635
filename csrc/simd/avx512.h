// AVX-512 F, BW, DQ, VL and VBMI: Ice Lake, Zen 4 and later. avx512bw.h takes VBMI away.
// scalar.h documents the primitives.
#pragma once
#ifndef LACKS_VBMI
#define ISA_NAME "avx512"
#endif
#define LANES 16
#define GROUPS_PER_STEP 1
#define HAS_FMA 1
#define DIVIDES_SLOWLY 0
#define HAS_HALVES 1
#define HAS_FLOAT_TABLE 1
#define HAS_BYTE_TABLE 1
#define HAS_WIDE_TABLE 1
#define HAS_SHUFFLE 1
#define HAS_TWO_HALVES 0
#define HAS_STREAMING 1
#define NEEDS_EVEN_ZERO 0
#define ALWAYS_KEEPS_NAN 0
#define ROUNDING_UNIT 1
#define WANTS_PREFETCH 1
// GCC would load an operand again for each use, and most loads here straddle two cache lines.
#ifndef KEEP_IN_REGISTER
#define KEEP_IN_REGISTER(x) __asm__("" : "+v"(x))
#endif
#include <immintrin.h>
#include "common.h"

typedef __m512i vi;
#define INTRINSIC(name) _mm512_##name

#define LANE_INDEX ((vu){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})

typedef __mmask16 vm;
INLINE vm is_less(vf a, vf b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
INLINE vm is_not_less(vf a, vf b) { return _mm512_cmp_ps_mask(a, b, _CMP_NLT_UQ); }
INLINE vm is_equal(vu a, vu b) { return _mm512_cmpeq_epi32_mask((__m512i)a, (__m512i)b); }
INLINE unsigned equal_lanes(vf a, vf b) { return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ); }
INLINE vm is_number(vf x) { return _mm512_cmp_ps_mask(x, x, _CMP_ORD_Q); }
INLINE vm either_is_nan(vf a, vf b) { return _mm512_cmp_ps_mask(a, b, _CMP_UNORD_Q); }
INLINE vm either(vm a, vm b) { return _kor_mask16(a, b); }
INLINE vf choose(vm condition, vf yes, vf no) { return _mm512_mask_blend_ps(condition, no, yes); }
INLINE vf zero_where(vm condition, vf x) { return _mm512_maskz_mov_ps(~condition, x); }
INLINE bool any(vm condition) { return condition; }

INLINE vf lesser(vf a, vf b) { return _mm512_min_ps(a, b); }
INLINE vf greater(vf a, vf b) { return _mm512_max_ps(a, b); }
INLINE vu greater_words(vu a, vu b) { return (vu)_mm512_max_epi16((__m512i)a, (__m512i)b); }
INLINE vf multiply_add(vf a, vf b, vf c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vf square_root(vf x) { return _mm512_sqrt_ps(x); }
INLINE bool any_bits(vu x, uint32_t mask) {
  return _mm512_test_epi32_mask((__m512i)x, _mm512_set1_epi32(mask));
}
// One of 16 entries, by the low bits of each index.
INLINE vf lookup_floats(const float *table, vu indices) {
  return _mm512_permutexvar_ps((__m512i)indices, load(table));
}
// x * 2^floor(exponent), rounded once.
INLINE vf times_power_of_two(vf x, vf exponent) { return _mm512_scalef_ps(x, exponent); }

INLINE vf load_part(const float *source, size_t count, vf fill) {
  return _mm512_mask_loadu_ps(fill, (1u << count) - 1, source);
}
INLINE void store_part(float *target, size_t count, vf x) {
  _mm512_mask_storeu_ps(target, (1u << count) - 1, x);
}

INLINE vf pick_lanes(vf a, vf b, vu lanes) { return _mm512_permutex2var_ps(a, (__m512i)lanes, b); }
INLINE vf evens(vf a, vf b) { return pick_lanes(a, b, LANE_INDEX * 2); }
INLINE vf odds(vf a, vf b) { return pick_lanes(a, b, LANE_INDEX * 2 + 1); }
INLINE vf zip_low(vf a, vf b) { return pick_lanes(a, b, LANE_INDEX / 2 + LANE_INDEX % 2 * 16); }
INLINE vf zip_high(vf a, vf b) {
  return pick_lanes(a, b, LANE_INDEX / 2 + LANE_INDEX % 2 * 16 + 8);
}

INLINE vf to_float(vu integers) { return _mm512_cvtepi32_ps((__m512i)integers); }
INLINE vu truncate_to_int(vf x) { return (vu)_mm512_cvttps_epi32(x); }
INLINE vu round_half_even(vf x) { return (vu)_mm512_cvtps_epi32(x); }
INLINE vu round_down(vf x) {
  return (vu)_mm512_cvt_roundps_epi32(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}

// Packs and unpacks work on each 128-bit quarter; this undoes that, or prepares for it.
INLINE vb transpose_quarters(vb x) {
  return (vb)_mm512_permutexvar_epi32((__m512i)(LANE_INDEX / 4 + LANE_INDEX % 4 * 4), (__m512i)x);
}

#ifdef LACKS_VBMI
INLINE vf4 spread_bytes(vb bytes, vf4 previous) {
  __m512i dealt = (__m512i)transpose_quarters(bytes);
  FOR_EACH_VECTOR (k)
    previous.v[k] = (vf)_mm512_mask_shuffle_epi8((__m512i)splat(INTEGER_BIAS), 0x1111111111111111,
                                                 dealt, (__m512i)(LANE_INDEX % 4 + 4 * k));
  return previous;
}
#else
INLINE vf4 spread_bytes(vb bytes, vf4 previous) {
  FOR_EACH_VECTOR (k)
    previous.v[k] =
        (vf)_mm512_mask_permutexvar_epi8((__m512i)splat(INTEGER_BIAS), 0x1111111111111111,
                                         (__m512i)(LANE_INDEX + 16 * k), (__m512i)bytes);
  return previous;
}
#endif

INLINE __m256i load_half_vector(const void *source) { return _mm256_loadu_si256(source); }

INLINE vu4 load_words(const uint16_t *source) {
  vu4 x;
  FOR_EACH_VECTOR (k)
    x.v[k] = (vu)_mm512_cvtepu16_epi32(load_half_vector(source + k * LANES));
  return x;
}

INLINE vf4 load_halves(const uint16_t *source) {
  vf4 x;
  FOR_EACH_VECTOR (k)
    x.v[k] = _mm512_cvtph_ps(load_half_vector(source + k * LANES));
  return x;
}

INLINE void store_halves(uint16_t *target, vf4 x) {
  FOR_EACH_VECTOR (k)
    _mm256_storeu_si256((void *)(target + k * LANES),
                        _mm512_cvtps_ph(x.v[k], _MM_FROUND_TO_NEAREST_INT));
}

INLINE vb pack_bytes(__m512i first, __m512i second) {
  return transpose_quarters((vb)_mm512_packus_epi16(first, second));
}

INLINE void store_words(uint16_t *target, vu4 x) {
  __m512i even_words = (__m512i)(LANE_INDEX * 0x40004 + 0x20000);
  for (int k = 0; k < 4; k += 2)
    store(target + k * LANES,
          (vf)_mm512_permutex2var_epi16((__m512i)x.v[k], even_words, (__m512i)x.v[k + 1]));
}

INLINE bool any_equal_words(vi a, vi b) { return _mm512_cmpeq_epi16_mask(a, b); }

typedef vb vshuffle;

// Byte i of the result is byte indices[i] of `count` vectors laid end to end.
#ifdef LACKS_VBMI
typedef uint16_t vw __attribute__((vector_size(GROUP)));

// The words that hold the bytes at these indices, which are below 256.
INLINE vw pick_words(const vshuffle *sources, int count, vw indices) {
  const __m512i *from = (const __m512i *)sources;
  const __m512i index = (__m512i)(indices >> 1);
  if (count == 1)
    return (vw)_mm512_permutexvar_epi16(index, from[0]);
  __m512i low = _mm512_permutex2var_epi16(from[0], index, from[1]);
  if (count == 2)
    return (vw)low;
  __m512i high = _mm512_permutex2var_epi16(from[2], index, from[count - 1]);
  return (vw)_mm512_mask_blend_epi16(_mm512_movepi16_mask((__m512i)(indices << 8)), low, high);
}

// Each byte's word is brought to its place, and then the right half of it is taken.
INLINE vshuffle pick_bytes(const vshuffle *sources, int count, vshuffle indices) {
  __m512i for_even = (__m512i)pick_words(sources, count, (vw)indices & 0xFF);
  __m512i for_odd = (__m512i)pick_words(sources, count, (vw)indices >> 8);
  __m512i halves = (__m512i)((indices & 1) | (vb)(LANE_INDEX % 4 * 0x04040404 + 0x02020000));
  return (vb)_mm512_mask_shuffle_epi8(_mm512_shuffle_epi8(for_even, halves), 0xAAAAAAAAAAAAAAAA,
                                      for_odd, halves);
}
#else
INLINE vshuffle pick_bytes(const vshuffle *sources, int count, vshuffle indices) {
  const __m512i *from = (const __m512i *)sources;
  const __m512i index = (__m512i)indices;
  if (count == 1)
    return (vb)_mm512_permutexvar_epi8(index, from[0]);
  __m512i low = _mm512_permutex2var_epi8(from[0], index, from[1]);
  if (count == 2)
    return (vb)low;
  __mmask64 is_high = _mm512_movepi8_mask(index);
  if (count == 3)
    return (vb)_mm512_mask_permutexvar_epi8(low, is_high, index, from[2]);
  return (vb)_mm512_mask_blend_epi8(is_high, low,
                                    _mm512_permutex2var_epi8(from[2], index, from[3]));
}
#endif

typedef struct {
  vb quarters[4];
} byte_table;

INLINE void load_byte_table(byte_table *table, const uint8_t *entries) {
  FOR_EACH_VECTOR (k)
    table->quarters[k] = load_bytes(entries + k * GROUP);
}

INLINE vb lookup_bytes(const byte_table *table, vb indices) {
  return pick_bytes(table->quarters, 4, indices);
}

// Looks up 2 or 4 byte planes, and stores them interleaved.
INLINE void lookup_planes(const byte_table *planes, int size, vb indices, char *target) {
  if (size == 2)
    indices =
        (vb)_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 4, 1, 5, 2, 6, 3, 7), (__m512i)indices);
  else
    indices = transpose_quarters(indices);
  __m512i words[4];
#pragma GCC unroll 2
  for (int k = 0; k < size; k += 2) {
    __m512i low = (__m512i)lookup_bytes(planes + k, indices);
    __m512i high = (__m512i)lookup_bytes(planes + k + 1, indices);
    words[k] = _mm512_unpacklo_epi8(low, high);
    words[k + 1] = _mm512_unpackhi_epi8(low, high);
  }
#pragma GCC unroll 2
  for (int k = 0; k < 2; k++) {
    if (size == 2) {
      store(target + k * GROUP, (vf)words[k]);
    } else {
      store(target + 2 * k * GROUP, (vf)_mm512_unpacklo_epi16(words[k], words[k + 2]));
      store(target + (2 * k + 1) * GROUP, (vf)_mm512_unpackhi_epi16(words[k], words[k + 2]));
    }
  }
}

INLINE vm is_less_doubles(vd a, vd b) { return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ); }
INLINE unsigned equal_lanes_doubles(vd a, vd b) { return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ); }
INLINE vm is_number_doubles(vd x) { return _mm512_cmp_pd_mask(x, x, _CMP_ORD_Q); }
INLINE vm either_is_nan_doubles(vd a, vd b) { return _mm512_cmp_pd_mask(a, b, _CMP_UNORD_Q); }
INLINE vd choose_doubles(vm condition, vd yes, vd no) {
  return _mm512_mask_blend_pd(condition, no, yes);
}
INLINE vd lesser_doubles(vd a, vd b) { return _mm512_min_pd(a, b); }
INLINE vd greater_doubles(vd a, vd b) { return _mm512_max_pd(a, b); }
INLINE vd multiply_add_doubles(vd a, vd b, vd c) { return _mm512_fmadd_pd(a, b, c); }

INLINE vd pick_doubles(vd a, vd b, vq lanes) {
  return _mm512_permutex2var_pd(a, (__m512i)lanes, b);
}
INLINE vd evens_doubles(vd a, vd b) { return pick_doubles(a, b, (vq){0, 2, 4, 6, 8, 10, 12, 14}); }
INLINE vd odds_doubles(vd a, vd b) { return pick_doubles(a, b, (vq){1, 3, 5, 7, 9, 11, 13, 15}); }
INLINE vd zip_low_doubles(vd a, vd b) { return pick_doubles(a, b, (vq){0, 8, 1, 9, 2, 10, 3, 11}); }
INLINE vd zip_high_doubles(vd a, vd b) {
  return pick_doubles(a, b, (vq){4, 12, 5, 13, 6, 14, 7, 15});
}

INLINE void widen_floats(vf x, vd *parts) {
  parts[0] = _mm512_cvtps_pd(_mm512_castps512_ps256(x));
  parts[1] = _mm512_cvtps_pd(_mm512_extractf32x8_ps(x, 1));
}

INLINE void widen_integers(vu x, vd *parts) {
  parts[0] = _mm512_cvtepi32_pd(_mm512_castsi512_si256((__m512i)x));
  parts[1] = _mm512_cvtepi32_pd(_mm512_extracti32x8_epi32((__m512i)x, 1));
}

INLINE vf narrow_doubles(const vd *parts) {
  return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(parts[0])),
                            _mm512_cvtpd_ps(parts[1]), 1);
}

INLINE void store_streaming(void *aligned, vf x) { _mm512_stream_ps(aligned, x); }
#include "x86.h"
