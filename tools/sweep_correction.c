// Checks corrected_quotient against division where it is hardest: for each divisor, on the
// dividends whose quotients lie nearest a midpoint between two reals. It tries every float32
// significand or, with -DWORKS_IN_FLOAT64, as many of float64's; each at several exponents, the
// extreme ones too.
//
//   cc -O2 -march=native -ffp-contract=off -DISA_HEADER='"avx2.h"' tools/sweep_correction.c -lm &&
//   ./a.out
#include <stdio.h>
#include "../csrc/kernels/corrected_quotient.h"

enum { BITS = sizeof(real) == 4 ? FLT_MANT_DIG : DBL_MANT_DIG, DIVISORS = 1 << 23, NEAREST = 8 };

typedef unsigned __int128 wide;
static uint64_t tried, wrong;

static void try_at_exponents(uint64_t dividend, uint64_t divisor) {
  static const int EXPONENTS[][2] = {{0, 0}, {-64, -21}, {-64, 31}, {63, -21}, {63, 31}};
  for (size_t i = 0; i < sizeof EXPONENTS / sizeof *EXPONENTS; i++) {
    real d = ldexp(divisor, 1 - BITS + EXPONENTS[i][0]) * (i % 2 ? -1 : 1);
    real x = ldexp(dividend, 1 - BITS + EXPONENTS[i][0] + EXPONENTS[i][1]);
    if (!can_correct_for(d))
      continue;
    tried++;
    wrong +=
        corrected_quotient(splat_real(x), prepare_divisor(d, -0x1p33, 0x1p33), i % 2)[0] != x / d;
  }
}

// X * 2^shift = M * D + j for an odd M makes X / D nearest a midpoint. Factors of 2 in D divide j.
static void try_divisor(uint64_t divisor) {
  uint64_t odd = divisor >> __builtin_ctzll(divisor);
  uint64_t inverse = odd; // modulo 2^64, by Newton's method
  for (int step = 0; step < 5; step++)
    inverse *= 2 - odd * inverse;
  for (int shift = BITS; shift <= BITS + 1; shift++)
    for (int64_t j = 1 - NEAREST; j < NEAREST; j += 2) {
      uint64_t midpoint = (-j * inverse) % (UINT64_C(1) << shift) | UINT64_C(1) << BITS;
      uint64_t dividend = ((wide)midpoint * divisor + (UINT64_C(1) << (shift - 1))) >> shift;
      try_at_exponents(dividend, divisor);
    }
}

int main(void) {
  uint64_t lowest = UINT64_C(1) << (BITS - 1);
  for (uint64_t i = 0; i < DIVISORS; i++)
    try_divisor(lowest + i * UINT64_C(0x9E3779B97F4A7C15) % lowest);
  printf("%llu of %llu quotients differ\n", (unsigned long long)wrong, (unsigned long long)tried);
  return wrong > 0 || tried == 0;
}
