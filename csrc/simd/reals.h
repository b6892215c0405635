// The working type, `real`: float, or double where a target defines WORKS_IN_FLOAT64. A kernel that
// is written in these terms serves both. A group has the same elements in either, so doubles fill
// more vectors.
#pragma once
#include <float.h>
#include "primitives.h"

#define FOR_EACH_REAL_VECTOR(k) UNROLLED (k, GROUP / REAL_LANES)

#ifdef WORKS_IN_FLOAT64
#include "doubles.h"
typedef double real;
typedef vd vr;
#define REAL_LANES DOUBLE_LANES
#define REAL_MAX DBL_MAX
#define REAL_MAGIC DOUBLE_MAGIC
#define REAL_BIAS DOUBLE_BIAS

typedef struct {
  vr v[GROUP / REAL_LANES];
} reals;
#else
typedef float real;
typedef vf vr;
typedef vf4 reals;
#define REAL_LANES LANES
#define REAL_MAX FLT_MAX
#define REAL_MAGIC ROUNDING_MAGIC
#define REAL_BIAS INTEGER_BIAS
#endif

// The vectors of reals that hold the lanes of one vector of floats.
enum { PARTS = LANES / REAL_LANES };

INLINE vr splat_real(real value) { return value - (vr){0}; }

INLINE reals splat_reals(real value) {
  reals x;
  FOR_EACH_REAL_VECTOR (k)
    x.v[k] = splat_real(value);
  return x;
}

INLINE void store_real(real *target, vr x) { memcpy(target, &x, sizeof x); }

// One vector of the 32-bit integers that lie in the lanes of its PARTS.
INLINE vu gather_integers(const vu *parts) {
  return PARTS == 1 ? *parts : as_bits(evens(as_float(parts[0]), as_float(parts[PARTS - 1])));
}

#ifdef WORKS_IN_FLOAT64
INLINE vr load_real(const real *source) { return load_doubles(source); }
INLINE vr as_real(vu bits) { return with_bits((vq)bits); }

INLINE reals load_reals(const real *source) {
  reals x;
  FOR_EACH_REAL_VECTOR (k)
    x.v[k] = load_real(source + k * REAL_LANES);
  return x;
}

INLINE void store_reals(real *target, reals x) {
  FOR_EACH_REAL_VECTOR (k)
    store_real(target + k * REAL_LANES, x.v[k]);
}

INLINE reals load_float64s(const double *source) { return load_reals(source); }

INLINE reals from_floats(vf4 floats) {
  reals x;
  FOR_EACH_VECTOR (k)
    widen_floats(floats.v[k], x.v + k * PARTS);
  return x;
}

INLINE reals from_integers(vu4 integers) {
  reals x;
  FOR_EACH_VECTOR (k)
    widen_integers(integers.v[k], x.v + k * PARTS);
  return x;
}

// Each half goes into the low bits of a power of two, which is then taken off. Only the sum rounds.
INLINE reals from_64_bit_integers(const void *source, bool is_signed) {
  uint64_t flip = is_signed ? 1u << 31 : 0;
  reals x = load_reals(source);
  FOR_EACH_REAL_VECTOR (k) {
    vq bits = all_bits(x.v[k]);
    vd high = with_bits((bits >> 32 ^ flip) | all_bits(splat_real(0x1p84)));
    vd low = with_bits((bits & UINT32_MAX) | all_bits(splat_real(0x1p52)));
    x.v[k] = high - (0x1p84 + flip * 0x1p32 + 0x1p52) + low;
  }
  return x;
}

INLINE vf4 to_floats(reals x) {
  vf4 floats;
  FOR_EACH_VECTOR (k)
    floats.v[k] = narrow_doubles(x.v + k * PARTS);
  return floats;
}

// Floats that round to any type of up to 11 bits of precision as the reals would. They keep 13
// bits, the last of which is set if any were lost, and so are exact down to 2^-137.
INLINE vf4 to_floats_for_narrowing(reals x) {
  const uint64_t lost = (UINT64_C(1) << 40) - 1;
  FOR_EACH_REAL_VECTOR (k) {
    vq bits = all_bits(x.v[k]);
    x.v[k] = with_bits((bits | ((bits & lost) + lost)) & ~lost);
  }
  return to_floats(x);
}
#else
INLINE vr load_real(const real *source) { return load_once(source); }
INLINE vr as_real(vu bits) { return as_float(bits); }
INLINE reals load_reals(const real *source) { return load_group(source); }
INLINE void store_reals(real *target, reals x) { store_group(target, x); }
INLINE reals from_floats(vf4 floats) { return floats; }
INLINE vf4 to_floats(reals x) { return x; }
INLINE vf4 to_floats_for_narrowing(reals x) { return x; }

INLINE reals load_float64s(const double *source) {
  reals x;
  FOR_EACH_VECTOR (k) {
    const double *own = source + k * LANES;
    vd parts[] = {load_doubles(own), load_doubles(own + LANES - DOUBLE_LANES)};
    x.v[k] = narrow_doubles(parts);
  }
  return x;
}

INLINE reals from_integers(vu4 integers) {
  reals x;
  FOR_EACH_VECTOR (k)
    x.v[k] = to_float(integers.v[k]);
  return x;
}
#endif
