// Rows to columns, a square of vectors at a time.
#pragma once
#include "loops.h"

#define FOR_EACH_LANE(lane) _Pragma("GCC unroll 16") for (int lane = 0; lane < LANES; lane++)

// Lane j of vector i changes places with lane i of vector j.
INLINE void transpose_lanes(vf square[LANES]) {
#pragma GCC unroll 4
  for (int done = 1; done < LANES; done *= 2) {
    vf zipped[LANES];
    FOR_EACH_LANE (i) {
      vf upper = square[i / 2];
      vf lower = square[i / 2 + LANES / 2];
      zipped[i] = i % 2 ? zip_high(upper, lower) : zip_low(upper, lower);
    }
    FOR_EACH_LANE (i)
      square[i] = zipped[i];
  }
}

// In each lane, the odd pieces of `upper` change places with the even pieces of `lower`.
INLINE void swap_pieces(int bits, vu *upper, vu *lower) {
  vu *gives_high_bits = IS_BIG_ENDIAN ? lower : upper;
  vu *gives_low_bits = IS_BIG_ENDIAN ? upper : lower;
  vu differences =
      (*gives_high_bits >> bits ^ *gives_low_bits) & (bits == 8 ? 0x00FF00FF : 0x0000FFFF);
  *gives_high_bits ^= differences << bits;
  *gives_low_bits ^= differences;
}

// A square whose rows are a vector each. Elements narrower than a lane are first transposed within
// the lanes of neighbouring rows.
INLINE void transpose_square(int size, const char *source, ptrdiff_t source_stride, char *target,
                             ptrdiff_t target_stride) {
  const int in_lane = sizeof(float) / size;
  vf squares[4][LANES];
  for (int i = 0; i < LANES; i++) {
    vu rows[4];
    UNROLLED (k, in_lane)
      rows[k] = as_bits(load(source + (i * in_lane + k) * source_stride));
    UNROLLED (k, in_lane / 2)
      swap_pieces(16, rows + k, rows + k + in_lane / 2);
    UNROLLED (k, in_lane / 4 * 2)
      swap_pieces(8, rows + 2 * k, rows + 2 * k + 1);
    UNROLLED (k, in_lane)
      squares[k][i] = as_float(rows[k]);
  }
#pragma GCC unroll 1
  for (int k = 0; k < in_lane; k++) {
    vf square[LANES];
    FOR_EACH_LANE (i)
      square[i] = squares[k][i];
    transpose_lanes(square);
    FOR_EACH_LANE (i)
      store(target + (i * in_lane + k) * target_stride, square[i]);
  }
}

// The last square of each direction overlaps the one before. Bands of the target's rows keep the
// cache lines that are half written few.
INLINE bool transpose_squares(int size, const char *source, ptrdiff_t source_stride, char *target,
                              ptrdiff_t target_stride, size_t rows, size_t length) {
  const size_t side = sizeof(vf) / size;
  const size_t band = 64 / size;
  if (rows < side || length < side)
    return false;
  for (size_t first = 0; first < rows; first += band)
    for (size_t i = 0; i < length; i += side)
      for (size_t j = first; j < at_most(first + band, rows); j += side) {
        ptrdiff_t column = at_most(i, length - side);
        ptrdiff_t row = at_most(j, rows - side);
        transpose_square(size, source + column * source_stride + row * size, source_stride,
                         target + row * target_stride + column * size, target_stride);
      }
  return true;
}

static bool transpose(const void *source, ptrdiff_t source_stride, void *target,
                      ptrdiff_t target_stride, int size, size_t rows, size_t length) {
  return size <= 4 && WITH_CONSTANT_SIZE(transpose_squares, size, source, source_stride, target,
                                         target_stride, rows, length);
}
