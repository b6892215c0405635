// The scales and mins of a batch of GGUF blocks, as they are stored and as they apply.
#pragma once
#include "floats.h"
#include "gguf_bits.h"

// For each block, or each sub-block. A value is (code - zero) * scale + min.
typedef struct {
  _Alignas(64) float scales[MOST_SUB_BLOCKS];
  float mins[MOST_SUB_BLOCKS];
} gguf_scales;

_Static_assert(GROUP <= MOST_SUB_BLOCKS, "halves are converted a group at a time");

INLINE void read_halves(gguf_format format, const uint8_t *first, float *values) {
  _Alignas(64) uint16_t halves[MOST_SUB_BLOCKS];
  UNROLLED (k, 2) // a whole group is read, however few the blocks
    store(halves + k * GROUP / 2, splat(0));
  UNROLLED (b, blocks_in_batch(format)) {
    memcpy(halves + b, first + b * format.bytes, sizeof *halves);
    halves[b] = LITTLE_ENDIAN_BITS(16, halves[b]);
  }
  for (int b = 0; b < blocks_in_batch(format); b += GROUP)
    store_group(values + b, load_halves(halves + b));
}

// False if any is not finite as a float16. It reads up to a group of values.
INLINE bool write_halves(gguf_format format, const float *values, uint8_t *first) {
  enum { EXPONENT = 0x7C00 };
  _Alignas(64) uint16_t halves[MOST_SUB_BLOCKS];
  for (int b = 0; b < blocks_in_batch(format); b += GROUP)
    store_halves(halves + b, load_group(values + b));
  uint16_t greatest = 0;
  for (int b = 0; b < blocks_in_batch(format); b++)
    greatest = (halves[b] & EXPONENT) > greatest ? halves[b] & EXPONENT : greatest;
  UNROLLED (b, blocks_in_batch(format)) {
    uint16_t stored = LITTLE_ENDIAN_BITS(16, halves[b]);
    memcpy(first + b * format.bytes, &stored, sizeof stored);
  }
  return greatest != EXPONENT;
}

// 2^(byte - 128), since the levels are doubled. Unlike e8m0, it has no NaN.
INLINE void read_exponents(gguf_format format, const uint8_t *first, float *values) {
  UNROLLED (b, blocks_in_batch(format)) {
    uint32_t byte = first[b * format.bytes];
    uint32_t bits = byte < 2 ? 1u << (21 + byte) : (byte - 1) << 23;
    memcpy(values + b, &bits, sizeof bits);
  }
}

enum { MOST_MULTIPLIERS = 32 }; // in a block

INLINE int multipliers_in(gguf_format format) {
  return sub_blocks_in(format) * (format.min_at ? 2 : 1);
}

INLINE void read_multipliers(gguf_format format, const uint8_t *block, uint8_t *multipliers) {
  if (format.folds_multipliers)
    read_folded(block + format.multipliers.low.at, multipliers);
  else
    read_packed(format.multipliers, block, multipliers_in(format), multipliers);
}

INLINE void write_multipliers(gguf_format format, const uint8_t *multipliers, uint8_t *block) {
  if (format.folds_multipliers)
    write_folded(multipliers, block + format.multipliers.low.at);
  else
    write_packed(format.multipliers, multipliers, multipliers_in(format), block);
}

// A loop that is not unrolled first becomes vectors.
INLINE void multiply_out(float factor, const uint8_t *restrict multipliers, int zero, int count,
                         float *restrict products) {
#pragma GCC unroll 1
  for (int i = 0; i < count; i++)
    products[i] = factor * (multipliers[i] - zero);
}

INLINE void read_scales(gguf_format format, const uint8_t *blocks, gguf_scales *found) {
  gguf_scales of_blocks;
  gguf_scales *outer = sub_blocks_in(format) > 1 ? &of_blocks : found;
  if (format.has_exponent)
    read_exponents(format, blocks + format.scale_at, outer->scales);
  else
    read_halves(format, blocks + format.scale_at, outer->scales);
  if (format.min_at)
    read_halves(format, blocks + format.min_at, outer->mins);
  int count = sub_blocks_in(format);
  if (count == 1)
    return;
  uint8_t multipliers[GGUF_BATCH / LARGE_BLOCK][MOST_MULTIPLIERS];
  for (int b = 0; b < blocks_in_batch(format); b++)
    read_multipliers(format, blocks + b * format.bytes, multipliers[b]);
  for (int b = 0; b < blocks_in_batch(format); b++) {
    multiply_out(outer->scales[b], multipliers[b], format.multipliers.zero, count,
                 found->scales + b * count);
    if (format.min_at)
      multiply_out(-outer->mins[b], multipliers[b] + count, 0, count, found->mins + b * count);
  }
}

// What applies to vector k of the group that starts at value i.
INLINE vf for_vector(const float *of_sub_blocks, int sharing, int i, int k) {
  return splat(of_sub_blocks[(unsigned)i / sharing + k * LANES / sharing]);
}
