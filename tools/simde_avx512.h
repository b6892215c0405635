// Force-included before an AVX-512 target, so that it compiles to AVX2 code through SIMDe.
#pragma once
#include "../csrc/targets/pragma.h"
#undef BEGIN_TARGET
#undef END_TARGET
#define BEGIN_TARGET(features)
#define END_TARGET
#define KEEP_IN_REGISTER(x) // AVX2 has no 512-bit register

#define SIMDE_ENABLE_NATIVE_ALIASES
#define __mmask64 __mmask64 // or SIMDe redefines the type that Clang already has
// Inlining and instrumenting SIMDe's functions would multiply the compile time.
#define SIMDE_NO_INLINE
#pragma clang attribute push(__attribute__((no_sanitize("address", "undefined", "thread"))),       \
                             apply_to = function)
#include <simde/x86/avx512.h>
#pragma clang attribute pop

// SIMDe 0.8.2 deviates from the hardware in these. Its masked loads and stores access the
// masked-off lanes, and its scalef rounds twice and flushes subnormals.
#undef _mm512_mask_loadu_ps
#undef _mm512_mask_storeu_ps
#undef _mm512_scalef_ps
#define _mm512_mask_loadu_ps emulate_mask_loadu_ps
#define _mm512_mask_storeu_ps emulate_mask_storeu_ps
#define _mm512_scalef_ps emulate_scalef_ps

#define EMULATION static __attribute__((noinline, unused))

EMULATION __m512 emulate_mask_loadu_ps(__m512 result, __mmask16 mask, const float *input) {
  for (int lane = 0; lane < 16; lane++)
    if (mask >> lane & 1)
      memcpy((char *)&result + 4 * lane, input + lane, 4);
  return result;
}

EMULATION void emulate_mask_storeu_ps(float *output, __mmask16 mask, __m512 x) {
  for (int lane = 0; lane < 16; lane++)
    if (mask >> lane & 1)
      memcpy(output + lane, (char *)&x + 4 * lane, 4);
}

// The product is exact in double wherever the float result is finite and nonzero.
EMULATION __m512 emulate_scalef_ps(__m512 x, __m512 exponent) {
  for (int lane = 0; lane < 16; lane++) {
    float power = floorf(exponent[lane]);
    if (isfinite(power))
      x[lane] = ldexp(x[lane], fmaxf(fminf(power, 400), -400));
    else if (isnan(x[lane]) && isinf(power)) // the SDM's table of special cases, for a quiet NaN
      x[lane] = power > 0 ? INFINITY : 0;
    else
      x[lane] *= exp2f(power);
  }
  return x;
}

// SIMDe 0.8.2 lacks these.
#undef _kor_mask16
#undef _mm512_cmpeq_epi16_mask
#undef _mm512_cvt_roundps_epi32
#undef _mm512_cvtps_ph
#define _kor_mask16(a, b) ((__mmask16)((a) | (b)))
#define _mm512_cmpeq_epi16_mask(a, b) _mm512_movepi16_mask((__m512i)((__v32hi)(a) == (__v32hi)(b)))
#define _mm512_cvt_roundps_epi32(x, mode)                                                          \
  _mm512_cvtps_epi32(                                                                              \
      JOIN_HALVES(_mm256_round_ps(LOW_HALF(x), mode), _mm256_round_ps(HIGH_HALF(x), mode)))
#define _mm512_cvtps_ph(x, mode)                                                                   \
  _mm256_setr_m128i(_mm256_cvtps_ph(LOW_HALF(x), mode), _mm256_cvtps_ph(HIGH_HALF(x), mode))
#define _mm512_cvtepi32_pd(x) __builtin_convertvector((__v8si)(x), __m512d)
#define _mm512_cvtps_pd(x) __builtin_convertvector(x, __m512d)
#define _mm512_cvtpd_ps(x) __builtin_convertvector(x, __m256)
#define _mm512_stream_ps emulate_stream_ps

#define LOW_HALF(x) _mm512_castps512_ps256(x)
#define HIGH_HALF(x) _mm512_extractf32x8_ps(x, 1)
#define JOIN_HALVES(low, high) _mm512_insertf32x8(_mm512_castps256_ps512(low), high, 1)

EMULATION void emulate_stream_ps(float *output, __m512 x) {
  if ((uintptr_t)output % 64) // the instruction faults
    __builtin_trap();
  _mm256_stream_ps(output, LOW_HALF(x));
  _mm256_stream_ps(output + 8, HIGH_HALF(x));
}
