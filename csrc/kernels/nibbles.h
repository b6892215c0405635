// 4-bit codes, two to a byte, low nibble first as in ONNX. Compilers turn these loops into each
// ISA's own packs and zips.
#pragma once
#include "../simd/primitives.h"
#include "interface.h"

// These three return the bits of every code plus `bias`.
INLINE uint8_t pack_pairs(const uint8_t *restrict low, const uint8_t *restrict high, size_t step,
                          uint8_t bias, uint8_t *restrict packed, size_t count) {
  uint8_t seen = 0;
  for (size_t i = 0; i < count; i++) {
    packed[i] = (low[i * step] & 0x0F) | high[i * step] << 4;
    seen |= (uint8_t)(low[i * step] + bias) | (uint8_t)(high[i * step] + bias);
  }
  return seen;
}

INLINE uint8_t pack_singles(const uint8_t *restrict low, uint8_t bias, uint8_t *restrict packed,
                            size_t count) {
  uint8_t seen = 0;
  for (size_t i = 0; i < count; i++) {
    packed[i] = low[i] & 0x0F;
    seen |= (uint8_t)(low[i] + bias);
  }
  return seen;
}

INLINE uint8_t pack_slab(const uint8_t *codes, size_t length, size_t inner, uint8_t bias,
                         uint8_t *packed) {
  size_t pairs = length / 2;
  uint8_t seen = 0;
  if (inner == 1)
    seen = pack_pairs(codes, codes + 1, 2, bias, packed, pairs);
  for (size_t i = 0; inner > 1 && i < pairs; i++) {
    const uint8_t *low = codes + 2 * i * inner;
    seen |= pack_pairs(low, low + inner, 1, bias, packed + i * inner, inner);
  }
  if (length % 2)
    seen |= pack_singles(codes + 2 * pairs * inner, bias, packed + pairs * inner, inner);
  return seen;
}

static bool pack_nibbles(const ann_nibbles *how, const uint8_t *codes, uint8_t *packed) {
  size_t length = how->length;
  size_t inner = how->inner;
  uint8_t seen = 0;
  for (size_t slab = 0; slab < how->outer; slab++)
    seen |= pack_slab(codes + slab * length * inner, length, inner, how->extends_sign ? 8 : 0,
                      packed + slab * ((length + 1) / 2) * inner);
  return seen < 16;
}

INLINE uint8_t extended(uint8_t nibble, uint8_t sign) { return (nibble ^ sign) - sign; }

INLINE void unpack_pairs(const uint8_t *restrict packed, size_t count, uint8_t sign, size_t step,
                         size_t apart, uint8_t *restrict codes) {
  for (size_t i = 0; i < count; i++) {
    codes[i * step] = extended(packed[i] & 0x0F, sign);
    codes[i * step + apart] = extended(packed[i] >> 4, sign);
  }
}

INLINE void unpack_slab(const uint8_t *restrict packed, size_t length, size_t inner, uint8_t sign,
                        uint8_t *restrict codes) {
  size_t pairs = length / 2;
  if (inner == 1)
    unpack_pairs(packed, pairs, sign, 2, 1, codes);
  for (size_t i = 0; inner > 1 && i < pairs; i++)
    unpack_pairs(packed + i * inner, inner, sign, 1, inner, codes + 2 * i * inner);
  for (size_t i = 0; length % 2 && i < inner; i++)
    codes[2 * pairs * inner + i] = extended(packed[pairs * inner + i] & 0x0F, sign);
}

static void unpack_nibbles(const ann_nibbles *how, const uint8_t *packed, uint8_t *codes) {
  size_t length = how->length;
  size_t inner = how->inner;
  for (size_t slab = 0; slab < how->outer; slab++)
    unpack_slab(packed + slab * ((length + 1) / 2) * inner, length, inner,
                how->extends_sign ? 8 : 0, codes + slab * length * inner);
}
