// Vector types, and the operations that need no intrinsics. An ISA header defines LANES and its
// capabilities, includes this, and adds the primitives that scalar.h documents.
#pragma once
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include "../platform/byte_order.h"

#ifndef LANES // on its own, this is plain C
#define LANES 1
#define WANTS_PREFETCH 0
#endif

#ifdef __OPTIMIZE__
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline // a debug build then compiles each body once
#endif
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define GROUP (4 * LANES)
#define UNROLLED(k, count) _Pragma("GCC unroll 8") for (int k = 0; k < (count); k++)
#define FOR_EACH_VECTOR(k) UNROLLED (k, 4)

#ifndef KEEP_IN_REGISTER
#define KEEP_IN_REGISTER(x)
#endif

// Arithmetic and bitwise operators work lane by lane on these.
#if LANES > 1
typedef float vf __attribute__((vector_size(GROUP)));
typedef uint32_t vu __attribute__((vector_size(GROUP)));
typedef uint8_t vb __attribute__((vector_size(GROUP)));
typedef double vd __attribute__((vector_size(GROUP)));
typedef uint64_t vq __attribute__((vector_size(GROUP)));
#define DOUBLE_LANES (LANES / 2)
INLINE vb splat_byte(uint8_t value) { return value - (vb){0}; }
#else
typedef float vf;
typedef uint32_t vu, vb;
typedef double vd;
typedef uint64_t vq;
#define DOUBLE_LANES 1
INLINE vb splat_byte(uint8_t value) { return value * 0x01010101u; }
#endif

typedef struct {
  vf v[4];
} vf4;

typedef struct {
  vu v[4];
} vu4;

// Adding this leaves the nearest integer, ties to even, in the low bits of a float below 2^22.
#define ROUNDING_MAGIC 0x1.8p23f
// A float with this added holds a small non-negative integer in its low bits.
#define INTEGER_BIAS 0x1p23f
#define SIGN_BIT 0x80000000u

INLINE vf splat(float value) { return value - (vf){0}; }
INLINE vu splat_bits(uint32_t value) { return value - (vu){0}; }

INLINE vf load(const void *source) {
  vf values;
  memcpy(&values, source, sizeof values);
  return values;
}

INLINE vb load_bytes(const void *source) {
  vb bytes;
  memcpy(&bytes, source, sizeof bytes);
  return bytes;
}

INLINE vd load_doubles(const double *source) {
  vd values;
  memcpy(&values, source, sizeof values);
  return values;
}

INLINE void store(void *target, vf values) { memcpy(target, &values, sizeof values); }
INLINE void store_bytes(void *target, vb bytes) { memcpy(target, &bytes, sizeof bytes); }
INLINE vf as_float(vu bits) { return load(&bits); }

INLINE vu as_bits(vf values) {
  vu bits;
  memcpy(&bits, &values, sizeof bits);
  return bits;
}

INLINE vf magnitude(vf x) { return as_float(as_bits(x) & ~SIGN_BIT); }

INLINE vf4 splat_group(float value) {
  vf x = splat(value);
  return (vf4){{x, x, x, x}};
}

INLINE vf load_once(const float *source) {
  vf x = load(source);
  KEEP_IN_REGISTER(x);
  return x;
}

INLINE vf4 load_group(const float *source) {
  vf4 x;
  FOR_EACH_VECTOR (k)
    x.v[k] = load_once(source + k * LANES);
  return x;
}

// Asks for `bytes` of the memory that lies `distance` ahead: a hint, and so harmless past the end.
INLINE void prefetch(const void *address, size_t distance, size_t bytes) {
  if (WANTS_PREFETCH)
    for (size_t line = 0; line < bytes; line += 64)
      __builtin_prefetch((const void *)((uintptr_t)address + distance + line));
}
