// From a parameter for each block to one for each element.
#pragma once
#include "interface.h"
#include "loops.h"

INLINE void repeat_in_vectors(size_t vectors, const real *values, size_t count, size_t times,
                              real *target) {
#pragma GCC unroll 4
  for (size_t i = 0; i < count; i++) {
    vr value = splat_real(values[i]);
    for (size_t v = 0; v < vectors; v++)
      store_real(target + i * times + v * REAL_LANES, value);
  }
}

static void repeat(const void *from, size_t count, size_t times, void *to) {
  const real *values = from;
  real *target = to;
  size_t i = 0;
#if HAS_SHUFFLE
  // Several short runs from one shuffle.
  enum { SIZE = sizeof(real), WIDTH = sizeof(vshuffle) / SIZE };
  if (2 * times <= WIDTH && count >= WIDTH) {
    vshuffle indices = byte_positions() & (SIZE - 1);
    for (uint8_t start = SIZE * times; start < sizeof(vshuffle); start += SIZE * times)
      indices += (vshuffle)(byte_positions() >= start) & SIZE;
    for (size_t runs = WIDTH / times; i + WIDTH <= count; i += runs) {
      vshuffle bytes;
      memcpy(&bytes, values + i, sizeof bytes);
      bytes = pick_bytes(&bytes, 1, indices);
      memcpy(target + i * times, &bytes, sizeof bytes);
    }
  }
#endif
  if (times <= REAL_LANES)
    repeat_in_vectors(1, values + i, count - i, times, target + i * times);
  else if (times <= 2 * REAL_LANES)
    repeat_in_vectors(2, values + i, count - i, times, target + i * times);
  else
    repeat_in_vectors((times + REAL_LANES - 1) / REAL_LANES, values + i, count - i, times,
                      target + i * times);
}

// Each vector runs over into what the next one then writes.
INLINE void expand_alike_rows(size_t vectors, const real *values, size_t rows, const brick *b,
                              real *target) {
  size_t width = b->width;
  size_t block = b->block;
  if (block == 1 && vectors == 1) {
    vr row = load_real(values);
#pragma GCC unroll 4
    for (size_t i = 0; i < rows; i++)
      store_real(target + i * width, row);
    return;
  }
  for (size_t i = 0; i < rows; i++, target += width) {
    if (block == 1)
      for (size_t v = 0; v < vectors; v++)
        store_real(target + v * REAL_LANES, load_real(values + v * REAL_LANES));
    for (size_t column = 0, j = 0; column < width && block > 1; column += block, j++)
      for (size_t v = 0; v < vectors && (v == 0 || column + v * REAL_LANES < width); v++)
        store_real(target + column + v * REAL_LANES, splat_real(values[j]));
  }
}

INLINE void expand_slabs(size_t vectors, const real *values, brick b, real *target) {
  for (size_t slab = 0; slab < b.slabs; slab++)
    for (size_t done = 0, alike = b.first_alike; done < b.rows;
         done += alike, alike = b.row_block) {
      alike = at_most(alike, b.rows - done);
      expand_alike_rows(vectors, values, alike, &b, target);
      values += b.row_parameters;
      target += alike * b.width;
    }
}

static void expand_brick(const void *values, const brick *b, void *target) {
  size_t vectors = ((b->block == 1 ? b->width : b->block) + REAL_LANES - 1) / REAL_LANES;
  if (vectors == 1)
    expand_slabs(1, values, *b, target);
  else
    expand_slabs(vectors, values, *b, target);
}
