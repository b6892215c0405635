// AVX2 with FMA and F16C. scalar.h documents the primitives.
#pragma once
#define ISA_NAME "avx2"
#define LANES 8
#define GROUPS_PER_STEP 1
#define HAS_FMA 1
#define DIVIDES_SLOWLY 0
#define HAS_HALVES 1
#define HAS_FLOAT_TABLE 0
#define HAS_BYTE_TABLE 1
#define HAS_WIDE_TABLE 0
#define HAS_SHUFFLE 1
#define HAS_TWO_HALVES 1
#define HAS_STREAMING 1
#define NEEDS_EVEN_ZERO 0
#define ALWAYS_KEEPS_NAN 0
#define ROUNDING_UNIT 1
#define WANTS_PREFETCH 1
// GCC would load an operand again for each use, and most loads here straddle two cache lines.
#define KEEP_IN_REGISTER(x) __asm__("" : "+v"(x))
#include <immintrin.h>
#include "common.h"

typedef __m256i vi;
#define INTRINSIC(name) _mm256_##name

typedef vu vm;
INLINE vm is_less(vf a, vf b) { return (vm)_mm256_cmp_ps(a, b, _CMP_LT_OQ); }
INLINE vm is_not_less(vf a, vf b) { return (vm)_mm256_cmp_ps(a, b, _CMP_NLT_UQ); }
INLINE vm is_equal(vu a, vu b) { return (vm)_mm256_cmpeq_epi32((__m256i)a, (__m256i)b); }
INLINE unsigned equal_lanes(vf a, vf b) {
  return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_EQ_OQ));
}
INLINE vm is_number(vf x) { return (vm)_mm256_cmp_ps(x, x, _CMP_ORD_Q); }
INLINE vm either_is_nan(vf a, vf b) { return (vm)_mm256_cmp_ps(a, b, _CMP_UNORD_Q); }
INLINE vm either(vm a, vm b) { return a | b; }
INLINE vf choose(vm condition, vf yes, vf no) { return _mm256_blendv_ps(no, yes, (vf)condition); }
INLINE vf zero_where(vm condition, vf x) { return (vf)((vu)x & ~condition); }
INLINE bool any(vm condition) { return _mm256_movemask_ps((vf)condition); }

INLINE vf lesser(vf a, vf b) { return _mm256_min_ps(a, b); }
INLINE vf greater(vf a, vf b) { return _mm256_max_ps(a, b); }
INLINE vu greater_words(vu a, vu b) { return (vu)_mm256_max_epi16((__m256i)a, (__m256i)b); }
INLINE vf multiply_add(vf a, vf b, vf c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vf square_root(vf x) { return _mm256_sqrt_ps(x); }

// Built from halves, not masks: AMD's masked stores are microcoded before Zen 5, and its manual
// lets a masked-off lane fault.
INLINE __m128 load_up_to_three(const float *source, size_t count, __m128 fill) {
  if (count & 2)
    fill = _mm_loadl_pi(fill, (const __m64 *)source);
  if (count == 3)
    return _mm_insert_ps(fill, _mm_load_ss(source + 2), 0x20);
  return count == 1 ? _mm_move_ss(fill, _mm_load_ss(source)) : fill;
}

INLINE vf load_part(const float *source, size_t count, vf fill) {
  __m128 low = _mm256_castps256_ps128(fill);
  __m128 high = _mm256_extractf128_ps(fill, 1);
  return count < 4
             ? _mm256_set_m128(high, load_up_to_three(source, count, low))
             : _mm256_set_m128(load_up_to_three(source + 4, count - 4, high), _mm_loadu_ps(source));
}

INLINE void store_part(float *target, size_t count, vf x) {
  __m128 rest = _mm256_castps256_ps128(x);
  if (count & 4) {
    _mm_storeu_ps(target, rest);
    rest = _mm256_extractf128_ps(x, 1);
    target += 4;
  }
  if (count & 2) {
    memcpy(target, &rest, 2 * sizeof(float));
    rest = _mm_movehl_ps(rest, rest);
    target += 2;
  }
  if (count & 1)
    _mm_store_ss(target, rest);
}

// Two-source shuffles and packs work on each 128-bit half; this puts their results in order.
INLINE vf swap_middle_quarters(vf x) { return (vf)_mm256_permute4x64_pd((__m256d)x, 0xD8); }
INLINE vf evens(vf a, vf b) { return swap_middle_quarters(_mm256_shuffle_ps(a, b, 0x88)); }
INLINE vf odds(vf a, vf b) { return swap_middle_quarters(_mm256_shuffle_ps(a, b, 0xDD)); }
INLINE vf zip_low(vf a, vf b) {
  return _mm256_unpacklo_ps(swap_middle_quarters(a), swap_middle_quarters(b));
}
INLINE vf zip_high(vf a, vf b) {
  return _mm256_unpackhi_ps(swap_middle_quarters(a), swap_middle_quarters(b));
}

// In place of evens and odds, for a tree that reduces eight vectors. Only its last level crosses
// halves.
INLINE vf first_to_fold(vf a, vf b, bool is_last) {
  return is_last ? _mm256_permute2f128_ps(a, b, 0x20) : _mm256_shuffle_ps(a, b, 0x88);
}
INLINE vf second_to_fold(vf a, vf b, bool is_last) {
  return is_last ? _mm256_permute2f128_ps(a, b, 0x31) : _mm256_shuffle_ps(a, b, 0xDD);
}

INLINE vf to_float(vu integers) { return _mm256_cvtepi32_ps((__m256i)integers); }
INLINE vu truncate_to_int(vf x) { return (vu)_mm256_cvttps_epi32(x); }
INLINE vu round_half_even(vf x) { return (vu)_mm256_cvtps_epi32(x); }
INLINE vu round_down(vf x) { return truncate_to_int(_mm256_floor_ps(x)); }

// Comparing the floats as integers spares the adders, which AMD's float comparisons share.
#define HAS_OWN_ROUND_WITHIN
INLINE vf round_within(vf x, float lowest, float highest) {
  __m256i whole = (__m256i)_mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
  whole = _mm256_min_epi32(whole, (__m256i)splat(highest));
  return (vf)_mm256_min_epu32(whole, (__m256i)(as_bits(splat(lowest)) | SIGN_BIT));
}

INLINE vf4 spread_bytes(vb bytes, vf4 previous) {
  __m256i dealt =
      _mm256_permutevar8x32_epi32((__m256i)bytes, (__m256i)(vu){0, 2, 4, 6, 1, 3, 5, 7});
  __m256i zero = _mm256_setzero_si256();
  __m256i bias = (__m256i)(as_bits(splat(INTEGER_BIAS)) | as_bits(splat(INTEGER_BIAS)) >> 16);
  __m256i first = _mm256_unpacklo_epi8(dealt, zero);
  __m256i second = _mm256_unpackhi_epi8(dealt, zero);
  previous.v[0] = (vf)_mm256_unpacklo_epi16(first, bias);
  previous.v[1] = (vf)_mm256_unpackhi_epi16(first, bias);
  previous.v[2] = (vf)_mm256_unpacklo_epi16(second, bias);
  previous.v[3] = (vf)_mm256_unpackhi_epi16(second, bias);
  return previous;
}

INLINE __m128i load_half_vector(const void *source) { return _mm_loadu_si128(source); }

INLINE vu4 load_words(const uint16_t *source) {
  vu4 x;
  FOR_EACH_VECTOR (k)
    x.v[k] = (vu)_mm256_cvtepu16_epi32(load_half_vector(source + k * LANES));
  return x;
}

INLINE vf4 load_halves(const uint16_t *source) {
  vf4 x;
  FOR_EACH_VECTOR (k)
    x.v[k] = _mm256_cvtph_ps(load_half_vector(source + k * LANES));
  return x;
}

INLINE void store_halves(uint16_t *target, vf4 x) {
  FOR_EACH_VECTOR (k)
    _mm_storeu_si128((void *)(target + k * LANES),
                     _mm256_cvtps_ph(x.v[k], _MM_FROUND_TO_NEAREST_INT));
}

INLINE vb pack_bytes(__m256i first, __m256i second) {
  return (vb)_mm256_permutevar8x32_epi32(_mm256_packus_epi16(first, second),
                                         (__m256i)(vu){0, 4, 1, 5, 2, 6, 3, 7});
}

INLINE void store_words(uint16_t *target, vu4 x) {
  for (int k = 0; k < 4; k += 2)
    store(target + k * LANES,
          swap_middle_quarters((vf)_mm256_packus_epi32((__m256i)x.v[k], (__m256i)x.v[k + 1])));
}

INLINE bool any_equal_words(vi a, vi b) { return _mm256_movemask_epi8(_mm256_cmpeq_epi16(a, b)); }

// A shuffle reads 16 entries, or gives 0 for a negative index. Stepping the index down by 16 reads
// every row up to its own, so each row is stored xor the one before.
typedef struct {
  __m256i rows[16];
} byte_table;

INLINE void load_byte_table(byte_table *table, const uint8_t *entries) {
  for (int row = 0; row < 16; row++) {
    __m128i before = row % 8 ? load_half_vector(entries + 16 * (row - 1)) : _mm_setzero_si128();
    table->rows[row] = _mm256_broadcastsi128_si256(load_half_vector(entries + 16 * row) ^ before);
  }
}

INLINE vb lookup_bytes(const byte_table *table, vb indices) {
  vb index = indices & 0x7F;
  __m256i low = _mm256_setzero_si256(), high = low;
#pragma GCC unroll 8
  for (int row = 0; row < 8; row++, index -= 16) {
    low ^= _mm256_shuffle_epi8(table->rows[row], (__m256i)index);
    high ^= _mm256_shuffle_epi8(table->rows[row + 8], (__m256i)index);
  }
  return (vb)_mm256_blendv_epi8(low, high, (__m256i)indices);
}

// Byte shuffles do not cross 128 bits.
typedef uint8_t vshuffle __attribute__((vector_size(16)));

INLINE vshuffle pick_bytes(const vshuffle *sources, int count, vshuffle indices) {
  __m128i picked = _mm_setzero_si128();
  UNROLLED (k, count) {
    __m128i own = _mm_adds_epu8((__m128i)(indices ^ (uint8_t)(16 * k)), _mm_set1_epi8(0x70));
    picked |= _mm_shuffle_epi8((__m128i)sources[k], own);
  }
  return (vshuffle)picked;
}

INLINE vm is_less_doubles(vd a, vd b) { return (vm)_mm256_cmp_pd(a, b, _CMP_LT_OQ); }
INLINE unsigned equal_lanes_doubles(vd a, vd b) {
  return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_EQ_OQ));
}
INLINE vm is_number_doubles(vd x) { return (vm)_mm256_cmp_pd(x, x, _CMP_ORD_Q); }
INLINE vm either_is_nan_doubles(vd a, vd b) { return (vm)_mm256_cmp_pd(a, b, _CMP_UNORD_Q); }
INLINE vd choose_doubles(vm condition, vd yes, vd no) {
  return (vd)choose(condition, (vf)yes, (vf)no);
}
INLINE vd lesser_doubles(vd a, vd b) { return _mm256_min_pd(a, b); }
INLINE vd greater_doubles(vd a, vd b) { return _mm256_max_pd(a, b); }
INLINE vd multiply_add_doubles(vd a, vd b, vd c) { return _mm256_fmadd_pd(a, b, c); }

INLINE vd swap_middle_doubles(vd x) { return (vd)swap_middle_quarters((vf)x); }
INLINE vd evens_doubles(vd a, vd b) { return swap_middle_doubles(_mm256_unpacklo_pd(a, b)); }
INLINE vd odds_doubles(vd a, vd b) { return swap_middle_doubles(_mm256_unpackhi_pd(a, b)); }
INLINE vd zip_low_doubles(vd a, vd b) {
  return _mm256_unpacklo_pd(swap_middle_doubles(a), swap_middle_doubles(b));
}
INLINE vd zip_high_doubles(vd a, vd b) {
  return _mm256_unpackhi_pd(swap_middle_doubles(a), swap_middle_doubles(b));
}

INLINE void widen_floats(vf x, vd *parts) {
  parts[0] = _mm256_cvtps_pd(_mm256_castps256_ps128(x));
  parts[1] = _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1));
}

INLINE void widen_integers(vu x, vd *parts) {
  parts[0] = _mm256_cvtepi32_pd(_mm256_castsi256_si128((__m256i)x));
  parts[1] = _mm256_cvtepi32_pd(_mm256_extracti128_si256((__m256i)x, 1));
}

INLINE vf narrow_doubles(const vd *parts) {
  return _mm256_set_m128(_mm256_cvtpd_ps(parts[1]), _mm256_cvtpd_ps(parts[0]));
}

INLINE void store_streaming(void *aligned, vf x) { _mm256_stream_ps(aligned, x); }
#include "x86.h"
