// Ways to walk an array without touching memory past its end.
#pragma once
#include "../simd/reals.h"

// Needs a step of `pieces` times `width` elements or more. The last step overlaps the one before,
// so the body must be repeatable.
#define FOR_EACH_STEP(i, count, width, pieces)                                                     \
  for (size_t last_ = (count) - (pieces) * (width), at_ = 0; at_ != (count);                       \
       at_ = at_ == (count) ? at_ : last_)                                                         \
    for (; at_ <= last_; at_ += (pieces) * (width))                                                \
  _Pragma("GCC unroll 2") for (size_t done_ = 0, i = at_; done_ < (pieces); done_++, i += (width))

#define FOR_EACH_GROUP(i, count, groups) FOR_EACH_STEP (i, count, GROUP, groups)

INLINE size_t at_most(size_t count, size_t limit) { return count < limit ? count : limit; }

INLINE vr lane_numbers(void) {
  static const real numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load_real(numbers);
}

INLINE vr load_up_to(const real *source, size_t count, vr fill) {
  return count >= REAL_LANES ? load_real(source) : load_part(source, count, fill);
}

INLINE void store_up_to(real *target, size_t count, vr x) {
  if (count >= REAL_LANES)
    store_real(target, x);
  else
    store_part(target, count, x);
}

enum reduction { LEAST, GREATEST, SUM };

INLINE vr combine(enum reduction reduction, vr a, vr b) {
  return reduction == LEAST ? lesser(a, b) : reduction == GREATEST ? greater(a, b) : a + b;
}

// Lane i of the result reduces vectors[i], which is spent. One tree serves as many rows as there
// are lanes, so a row costs three operations, not three for each halving.
INLINE vr reduce_each(enum reduction reduction, vr vectors[REAL_LANES]) {
#pragma GCC unroll 4
  for (int width = REAL_LANES / 2; width > 0; width /= 2)
#pragma GCC unroll 8
    for (int i = 0; i < width; i++) {
      vr a = vectors[2 * i];
      vr b = vectors[2 * i + 1];
#if HAS_TWO_HALVES && !defined(WORKS_IN_FLOAT64)
      vectors[i] =
          combine(reduction, first_to_fold(a, b, width == 1), second_to_fold(a, b, width == 1));
#else
      vectors[i] = combine(reduction, evens(a, b), odds(a, b));
#endif
    }
  return vectors[0];
}

// Gives each element size of 1, 2 or 4 bytes its own copy of an inline function; or of 8 too.
#define WITH_CONSTANT_SIZE(function, size, ...)                                                    \
  ((size) == 1   ? function(1, __VA_ARGS__)                                                        \
   : (size) == 2 ? function(2, __VA_ARGS__)                                                        \
                 : function(4, __VA_ARGS__))
#define WITH_ANY_CONSTANT_SIZE(function, size, ...)                                                \
  ((size) == 8 ? function(8, __VA_ARGS__) : WITH_CONSTANT_SIZE(function, size, __VA_ARGS__))

#define NAMED_LOOP static __attribute__((noinline))

#if HAS_SHUFFLE
INLINE vshuffle byte_positions(void) {
  static const uint8_t positions[64] = {
      0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
      22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43,
      44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63};
  vshuffle bytes;
  memcpy(&bytes, positions, sizeof bytes);
  return bytes;
}
#endif
