// Between a GGUF block's packed integers and one byte each.
#pragma once
#include "../simd/primitives.h"
#include "gguf_formats.h"

// Runs are 16 bytes, or a multiple, on every ISA.
typedef uint8_t sixteen __attribute__((vector_size(16)));

#define EACH_BYTE UINT64_C(0x0101010101010101)
#define FOR_EACH_SIXTEEN(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i += 16)

INLINE sixteen load_sixteen(const void *source) {
  sixteen bytes;
  memcpy(&bytes, source, sizeof bytes);
  return bytes;
}

// Where integer i of a field is: its byte, and its lowest bit in that.
INLINE int byte_of(bit_field field, int i) {
  return field.at + i / (field.run * 8 / field.width) * field.run + i % field.run;
}
INLINE int bit_of(bit_field field, int i) {
  return i / field.run % (8 / field.width) * field.width;
}

INLINE uint8_t mask_of(bit_field field) { return (1 << field.width) - 1; }
INLINE uint8_t flip_of(packing p) { return p.low.width == 8 ? p.zero : 0; }
INLINE bool is_bit_string(bit_field field) { return field.width == 1 && field.run == 1; }

INLINE sixteen moved_bits(sixteen bytes, uint8_t mask, int from, int to) {
  return (from > to ? bytes >> (from - to) : bytes << (to - from)) & (uint8_t)(mask << to);
}

// Integers i to i + 15 of a field, from bit `to` up.
INLINE sixteen read_sixteen(bit_field field, const uint8_t *block, int i, int to) {
  if (!field.width)
    return (sixteen){0};
  const uint8_t *first = block + byte_of(field, i);
  if (!is_bit_string(field))
    return moved_bits(load_sixteen(first), mask_of(field), bit_of(field, i), to);
  typedef uint64_t two_words __attribute__((vector_size(16)));
  const sixteen own_bit = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  sixteen copies = (sixteen)(two_words){first[0] * EACH_BYTE, first[1] * EACH_BYTE};
  return (sixteen)((copies & own_bit) == own_bit) & (uint8_t)(1 << to);
}

// The same for up to 8 integers of one run, a byte each.
INLINE uint64_t read_few(bit_field field, const uint8_t *block, int i, int count, int to) {
  uint64_t bytes = 0;
  memcpy(&bytes, block + byte_of(field, i), count);
  return (bytes >> bit_of(field, i) & mask_of(field) * EACH_BYTE) << to;
}

// Short runs come only in two fields, with the shorter ones in the high field.
INLINE void read_packed(packing p, const uint8_t *restrict block, int count,
                        uint8_t *restrict integers) {
  if (p.low.run < 16) {
    int few = p.high.run;
    int runs = count / few;
    UNROLLED (k, runs) {
      uint64_t both = read_few(p.low, block, k * few, few, 0) |
                      read_few(p.high, block, k * few, few, p.low.width);
      memcpy(integers + k * few, &both, few);
    }
    return;
  }
  FOR_EACH_SIXTEEN (i, count) {
    sixteen low = read_sixteen(p.low, block, i, 0) ^ flip_of(p);
    sixteen both = low | read_sixteen(p.high, block, i, p.low.width);
    memcpy(integers + i, &both, sizeof both);
  }
}

// The product gathers one bit of each of eight bytes in its top byte.
INLINE void write_bit_string(const uint8_t *integers, int from, int count, uint8_t *target) {
  UNROLLED (i, count / 8) {
    uint64_t eight;
    memcpy(&eight, integers + 8 * i, sizeof eight);
    eight = LITTLE_ENDIAN_BITS(64, eight);
    target[i] = (eight >> from & EACH_BYTE) * UINT64_C(0x0102040810204080) >> 56;
  }
}

// Fills a field with the integers' bits from bit `from` up.
INLINE void write_field(bit_field field, const uint8_t *restrict integers, int from, uint8_t flip,
                        int count, uint8_t *restrict block) {
  int bytes = count * field.width / 8;
  int parts = 8 / field.width;
  if (is_bit_string(field)) {
    write_bit_string(integers, from, count, block + field.at);
  } else if (field.run < 16) {
    memset(block + field.at, 0, bytes);
#pragma GCC unroll 16
    for (int i = 0; i < count; i++)
      block[byte_of(field, i)] |= (integers[i] >> from & mask_of(field)) << bit_of(field, i);
  } else {
    FOR_EACH_SIXTEEN (byte, bytes) {
      const uint8_t *first = integers + byte / field.run * field.run * parts + byte % field.run;
      sixteen packed = {0};
      UNROLLED (part, parts)
        packed |= moved_bits(load_sixteen(first + part * field.run), mask_of(field), from,
                             part * field.width);
      packed ^= flip;
      memcpy(block + field.at + byte, &packed, sizeof packed);
    }
  }
}

INLINE void write_packed(packing p, const uint8_t *integers, int count, uint8_t *block) {
  write_field(p.low, integers, 0, flip_of(p), count, block);
  if (p.high.width)
    write_field(p.high, integers, p.low.width, 0, count, block);
}

// Sixteen 6-bit integers, as four words of four. The first and the third word are stored whole.
// The other two share a word with their low four bits, and lend the rest to the word before them.
#define SIX_BITS 0x3F3F3F3Fu
#define FOUR_BITS 0x0F0F0F0Fu
#define BITS_ABOVE_FOUR 0x30303030u

INLINE void read_folded(const uint8_t *source, uint8_t *integers) {
  uint32_t stored[3];
  memcpy(stored, source, sizeof stored);
  UNROLLED (half, 2) {
    uint32_t second = (stored[2] >> 4 * half & FOUR_BITS) | (stored[half] >> 2 & BITS_ABOVE_FOUR);
    uint64_t first = stored[half] & SIX_BITS;
    uint64_t both = IS_BIG_ENDIAN ? first << 32 | second : first | (uint64_t)second << 32;
    memcpy(integers + 8 * half, &both, sizeof both);
  }
}

INLINE void write_folded(const uint8_t *integers, uint8_t *target) {
  uint32_t words[4];
  memcpy(words, integers, sizeof words);
  uint32_t stored[3] = {words[0] | (words[1] & BITS_ABOVE_FOUR) << 2,
                        words[2] | (words[3] & BITS_ABOVE_FOUR) << 2,
                        (words[1] & FOUR_BITS) | (words[3] & FOUR_BITS) << 4};
  memcpy(target, stored, sizeof stored);
}
