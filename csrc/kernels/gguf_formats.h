// How GGUF's types lie in memory.
//
// A block has a float16 scale, perhaps a float16 min, and a code for each value. A value is
// (code - zero) * scale + min. In a block of 256, each sub-block multiplies the scale, and the
// negated min, by small integers of its own.
#pragma once
#include "../armnn.h"

// Kernels take this many values, no more and no fewer.
enum { GGUF_BATCH = 1024, SMALL_BLOCK = 32, LARGE_BLOCK = 256 };
enum { MOST_BLOCKS = GGUF_BATCH / SMALL_BLOCK, MOST_SUB_BLOCKS = GGUF_BATCH / 16 };

// `width` bits of each integer, from byte `at` on. A `run` of integers goes to as many bytes, the
// next run to the next bits of the same bytes, and so on until they are full.
typedef struct {
  int at, width, run;
} bit_field;

// Integers in one or two fields. They are handled with `zero` added; 8-bit ones are stored without.
typedef struct {
  int zero;
  bit_field low, high;
} packing;

// How an encoder chooses a scale. The last three are in gguf_search.h.
enum fit {
  NOT_ENCODED,
  FIT_MAGNITUDE, // the greatest magnitude gets the highest code
  FIT_PEAK,      // the first value of the greatest magnitude gets the lowest code
  FIT_RANGE,     // the min and the max get the lowest and the highest
  SEARCH_RANGES,
  SEARCH_SCALES,
  REFINE_CODES
};

typedef struct {
  int values, bytes;    // in a block
  int sharing;          // the values in a sub-block, or in a block that has none
  int scale_at, min_at; // the min is never first, so 0 is none
  packing codes;
  packing multipliers;    // those of the scale, and then those of the min
  bool folds_multipliers; // 6 bits each, in 12 bytes from multipliers.low.at on
  bool has_exponent;      // one byte in place of the scale
  const int8_t *levels;   // that 4-bit codes stand for, where those are not evenly spaced
  enum fit fit;
} gguf_format;

static const int8_t IQ4_LEVELS[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                      1,    13,   25,  38,  53,  69,  89,  113};
// Twice each value of float4_e2m1fn.
static const int8_t E2M1_LEVELS[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

// clang-format off
#define ENCODED_GGUF_FORMATS(X)                                                                    \
  X(Q8_0, .values = 32, .bytes = 34, .sharing = 32, .fit = FIT_MAGNITUDE,                          \
    .codes = {128, {2, 8, 16}, {0}})                                                               \
  X(Q4_0, .values = 32, .bytes = 18, .sharing = 32, .fit = FIT_PEAK,                               \
    .codes = {8, {2, 4, 16}, {0}})                                                                 \
  X(Q4_1, .values = 32, .bytes = 20, .sharing = 32, .fit = FIT_RANGE, .min_at = 2,                 \
    .codes = {0, {4, 4, 16}, {0}})                                                                 \
  X(Q5_0, .values = 32, .bytes = 22, .sharing = 32, .fit = FIT_PEAK,                               \
    .codes = {16, {6, 4, 16}, {2, 1, 1}})                                                          \
  X(Q5_1, .values = 32, .bytes = 24, .sharing = 32, .fit = FIT_RANGE, .min_at = 2,                 \
    .codes = {0, {8, 4, 16}, {4, 1, 1}})                                                           \
  X(Q2_K, .values = 256, .bytes = 84, .sharing = 16, .fit = SEARCH_RANGES,                         \
    .scale_at = 80, .min_at = 82,                                                                  \
    .codes = {0, {16, 2, 32}, {0}}, .multipliers = {0, {0, 4, 16}, {0}})                           \
  X(Q3_K, .values = 256, .bytes = 110, .sharing = 16, .fit = REFINE_CODES, .scale_at = 108,        \
    .codes = {4, {32, 2, 32}, {0, 1, 32}}, .multipliers = {32, {96, 4, 8}, {104, 2, 4}})           \
  X(Q4_K, .values = 256, .bytes = 144, .sharing = 32, .fit = SEARCH_RANGES, .min_at = 2,           \
    .codes = {0, {16, 4, 32}, {0}},                                                                \
    .multipliers = {0, {4, 6, 0}, {0}}, .folds_multipliers = true)                                 \
  X(Q5_K, .values = 256, .bytes = 176, .sharing = 32, .fit = SEARCH_RANGES, .min_at = 2,           \
    .codes = {0, {48, 4, 32}, {16, 1, 32}},                                                        \
    .multipliers = {0, {4, 6, 0}, {0}}, .folds_multipliers = true)                                 \
  X(Q6_K, .values = 256, .bytes = 210, .sharing = 16, .fit = SEARCH_SCALES, .scale_at = 208,       \
    .codes = {32, {0, 4, 64}, {128, 2, 32}}, .multipliers = {128, {192, 8, 16}, {0}})

#define GGUF_FORMATS(X)                                                                            \
  ENCODED_GGUF_FORMATS(X)                                                                          \
  X(IQ4_NL, .values = 32, .bytes = 18, .sharing = 32, .levels = IQ4_LEVELS,                        \
    .codes = {128, {2, 4, 16}, {0}})                                                               \
  X(IQ4_XS, .values = 256, .bytes = 136, .sharing = 32, .levels = IQ4_LEVELS,                      \
    .codes = {128, {8, 4, 16}, {0}}, .multipliers = {32, {4, 4, 1}, {2, 2, 1}})                    \
  X(MXFP4, .values = 32, .bytes = 17, .sharing = 32, .levels = E2M1_LEVELS, .has_exponent = true,  \
    .codes = {128, {1, 4, 16}, {0}})
// clang-format on

#define GGUF_INDEX(name, ...) GGUF_##name,
enum { GGUF_FORMATS(GGUF_INDEX) GGUF_FORMAT_COUNT };

static inline int blocks_in_batch(gguf_format format) { return GGUF_BATCH / format.values; }
static inline int sub_blocks_in(gguf_format format) { return format.values / format.sharing; }
static inline int highest_packed(packing p) { return (1 << (p.low.width + p.high.width)) - 1; }
