// Floats to GGUF blocks, with the same bytes as ggml gives without an importance matrix.
#pragma once
#include "gguf_search.h"
#include "minmax.h"

// Small blocks: a scale straight from the range.

// Of values with the same magnitude, ggml keeps the first. Its sign shows in the bytes.
static float first_with_magnitude(const float *block, float size) {
  int i = 0;
  while (i < SMALL_BLOCK - 1 && fabsf(block[i]) != size)
    i++;
  return block[i];
}

// Replaces each lane that is `in_doubt` with the first value of its magnitude in its block.
INLINE vf with_first_sign(vf found, vm in_doubt, const float *blocks) {
  if (!RARELY(any(in_doubt)))
    return found;
  float lanes[LANES];
  float doubts[LANES];
  store(lanes, found);
  store(doubts, choose(in_doubt, splat(1), splat(0)));
#pragma GCC unroll 1
  for (int i = 0; i < LANES; i++)
    if (doubts[i])
      lanes[i] = first_with_magnitude(blocks + i * SMALL_BLOCK, fabsf(lanes[i]));
  return load(lanes);
}

INLINE line fit_small_blocks(gguf_format format, bounds range, const float *blocks) {
  if (format.fit == FIT_RANGE) {
    vf min =
        with_first_sign(range.low, is_equal(as_bits(magnitude(range.low)), splat_bits(0)), blocks);
    return (line){magnitude(range.high - min) / (float)highest_packed(format.codes), min};
  }
  if (format.fit == FIT_MAGNITUDE)
    return (line){magnitude(greater(-range.low, range.high)) / (format.codes.zero - 1.0f),
                  splat(0)};
  vf peak = choose(is_less(range.high, -range.low), range.low, range.high);
  peak = with_first_sign(peak, is_equal(as_bits(range.high), as_bits(-range.low)), blocks);
  return (line){(peak + 0) / (float)-format.codes.zero, splat(0)};
}

INLINE void spread_small_blocks(enum fit fit, int zero, int highest, const float *restrict values,
                                const gguf_scales *restrict gains, uint8_t *restrict codes) {
  for (int i = 0; i < GGUF_BATCH; i += GROUP) {
    prefetch(values + i, JUST_AHEAD, sizeof(vf4));
    vf4 x = load_group(values + i);
    vu4 whole;
    FOR_EACH_VECTOR (k) {
      if (fit == FIT_RANGE)
        x.v[k] -= for_vector(gains->mins, SMALL_BLOCK, i, k);
      vf steps = x.v[k] * for_vector(gains->scales, SMALL_BLOCK, i, k);
      whole.v[k] = fit == FIT_MAGNITUDE ? round_half_away(steps) + zero
                                        : truncate_to_int(steps + (zero + 0.5f));
    }
    vb bytes = narrow_to_bytes(whole);
    store_bytes(codes + i, fit == FIT_PEAK ? clamp_bytes(bytes, 0, highest) : bytes);
  }
}

INLINE bool encode_small_blocks(gguf_format format, const float *values, uint8_t *blocks,
                                uint8_t *codes) {
  _Alignas(64) float ranges[2 * MOST_BLOCKS];
  clear_ranges(ranges, MOST_BLOCKS);
  minmax_rows(false, values, MOST_BLOCKS, SMALL_BLOCK, SMALL_BLOCK, ranges, false);
  gguf_scales own;
  for (int b = MOST_BLOCKS; b < GROUP; b++)
    own.scales[b] = own.mins[b] = 0;
  for (int b = 0; b < MOST_BLOCKS; b += LANES) {
    line fitted =
        fit_small_blocks(format, load_ranges(ranges + 2 * b, LANES), values + b * SMALL_BLOCK);
    store(own.scales + b, fitted.scale);
    store(own.mins + b, fitted.min);
  }
  if (!write_halves(format, own.scales, blocks + format.scale_at) ||
      (format.min_at && !write_halves(format, own.mins, blocks + format.min_at)))
    return false;
  // The codes follow from the scale before it is narrowed. One with no reciprocal is stored as 0.
  for (int b = 0; b < MOST_BLOCKS; b += LANES) {
    vf gain = 1 / load(own.scales + b);
    store(own.scales + b, zero_where(is_less(splat(FLT_MAX), magnitude(gain)), gain));
  }
  spread_small_blocks(format.fit, format.codes.zero, highest_packed(format.codes), values, &own,
                      codes);
  return true;
}

// Large blocks: a search in each sub-block, multipliers for what it found, and codes for those.

// As nearest_within, with wrapping and no limits.
INLINE int nearest_wrapped(float x) {
  float biased = x + ROUNDING_MAGIC;
  uint32_t bits;
  memcpy(&bits, &biased, sizeof bits);
  return (int)(bits & 0x7FFFFF) - 0x400000;
}

// These return the block's factor. A negative scale wraps around, as it does in ggml.
INLINE float unsigned_multipliers(const float *wanted, int count, int highest,
                                  uint8_t *multipliers) {
  float greatest = 0;
  for (int i = 0; i < count; i++)
    greatest = wanted[i] > greatest ? wanted[i] : greatest;
  float gain = greatest > 0 ? highest / greatest : 0;
  for (int i = 0; i < count; i++)
    multipliers[i] = nearest_wrapped(gain * wanted[i]);
  return greatest / highest;
}

// The peak gets the lowest. Below `least`, it counts as 0, and nothing is written.
INLINE float signed_multipliers(const float *wanted, int count, int zero, float least,
                                uint8_t *multipliers) {
  float peak = 0;
  float greatest = 0;
  for (int i = 0; i < count; i++) {
    peak = fabsf(wanted[i]) > greatest ? wanted[i] : peak;
    greatest = fabsf(wanted[i]) > greatest ? fabsf(wanted[i]) : greatest;
  }
  if (greatest < least)
    return 0;
  float gain = -zero / peak;
  for (int i = 0; i < count; i++) {
    int nearest = nearest_wrapped(gain * wanted[i]);
    multipliers[i] = (nearest < zero ? nearest : zero - 1) + zero;
  }
  return 1 / gain;
}

// Writes one block's multipliers, and returns what they multiply.
INLINE void choose_multipliers(gguf_format format, const gguf_scales *wanted, int b,
                               gguf_scales *factors, uint8_t *block) {
  int count = sub_blocks_in(format);
  uint8_t multipliers[MOST_MULTIPLIERS];
  if (format.min_at) {
    int highest = highest_packed(format.multipliers);
    uint8_t *of_mins = multipliers + count;
    factors->scales[b] =
        unsigned_multipliers(wanted->scales + b * count, count, highest, multipliers);
    factors->mins[b] = unsigned_multipliers(wanted->mins + b * count, count, highest, of_mins);
    // Where the two share a byte, a scale that has wrapped around spills into its min.
    for (int i = 0; i < count && !format.folds_multipliers; i++)
      of_mins[i] |= multipliers[i] >> format.multipliers.low.width;
    for (int i = 0; i < 2 * count && format.folds_multipliers; i++)
      multipliers[i] = multipliers[i] < highest ? multipliers[i] : highest;
  } else {
    float least = format.fit == SEARCH_SCALES ? NEGLIGIBLE : FLT_TRUE_MIN;
    memset(multipliers, flip_of(format.multipliers), count);
    factors->scales[b] = signed_multipliers(wanted->scales + b * count, count,
                                            format.multipliers.zero, least, multipliers);
  }
  write_multipliers(format, multipliers, block);
}

// Where a sub-block's scale is 0, its codes say nothing, and those from its search stay.
NAMED_LOOP void keep_unscaled_codes(int sharing, const float *scales, const vf *columns,
                                    uint8_t *codes) {
  for (int sub_block = 0; sub_block < GGUF_BATCH / sharing; sub_block++)
    for (int i = 0; scales[sub_block] == 0 && i < sharing; i++) {
      const float *column = (const float *)(columns + sub_block / LANES * sharing + i);
      codes[sub_block * sharing + i] = (uint8_t)column[sub_block % LANES];
    }
}

INLINE void divide_sub_blocks(gguf_format format, const float *restrict values,
                              const gguf_scales *restrict own, uint8_t *restrict codes) {
  int zero = format.codes.zero;
  for (int i = 0; i < GGUF_BATCH; i += GROUP) {
    prefetch(values + i, JUST_AHEAD, sizeof(vf4));
    vf4 x = load_group(values + i);
    vu4 whole;
    FOR_EACH_VECTOR (k) {
      if (format.min_at)
        x.v[k] -= for_vector(own->mins, format.sharing, i, k);
      vf steps = x.v[k] / for_vector(own->scales, format.sharing, i, k);
      whole.v[k] =
          truncate_to_int(nearest_within(steps, -zero, highest_packed(format.codes) - zero, true)) +
          zero;
    }
    store_bytes(codes + i, narrow_to_bytes(whole));
  }
}

INLINE void search_sub_blocks(gguf_format format, const float *values, search_result *found) {
  float highest = highest_packed(format.codes);
  range_trials trials =
      highest == 15 ? (range_trials){highest, -1, 21} : (range_trials){highest, -0.5f, 16};
  if (format.fit == SEARCH_RANGES)
    (format.sharing == 16 ? search_ranges_of_16 : search_ranges_of_32)(trials, values, found);
  else
    (format.fit == SEARCH_SCALES ? search_scales : refine_codes)(format.codes.zero, values, found);
}

// Any scale overflows long before this, and no search does until well after.
NAMED_LOOP bool has_huge_value(const float *values) {
  bool is_found = false;
  for (int i = 0; i < GGUF_BATCH; i += GROUP)
    is_found |= any_beyond(load_group(values + i), 0x1p32f);
  return is_found;
}

INLINE bool encode_large_blocks(gguf_format format, const float *values, uint8_t *blocks,
                                uint8_t *codes) {
  if (has_huge_value(values))
    return false;
  search_result found;
  search_sub_blocks(format, values, &found);
  gguf_scales factors = {0};
  for (int b = 0; b < blocks_in_batch(format); b++)
    choose_multipliers(format, &found.wanted, b, &factors, blocks + b * format.bytes);
  if (!write_halves(format, factors.scales, blocks + format.scale_at) ||
      (format.min_at && !write_halves(format, factors.mins, blocks + format.min_at)))
    return false;
  gguf_scales stored;
  read_scales(format, blocks, &stored);
  divide_sub_blocks(format, values, &stored, codes);
  keep_unscaled_codes(format.sharing, stored.scales, found.codes, codes);
  // A Q6_K block with only negligible scales is all zero bytes.
  for (int b = 0; format.fit == SEARCH_SCALES && b < blocks_in_batch(format); b++)
    if (factors.scales[b] == 0)
      memset(codes + b * format.values, 0, format.values);
  return true;
}

INLINE bool encode_batch(gguf_format format, const float *values, uint8_t *blocks) {
  _Alignas(64) uint8_t codes[GGUF_BATCH];
  if (!(format.values == SMALL_BLOCK ? encode_small_blocks(format, values, blocks, codes)
                                     : encode_large_blocks(format, values, blocks, codes)))
    return false;
  for (int b = 0; b < blocks_in_batch(format); b++)
    write_packed(format.codes, codes + b * format.values, format.values, blocks + b * format.bytes);
  return true;
}

#define DEFINE_GGUF_ENCODER(name, ...)                                                             \
  static bool encode_##name(const float *values, uint8_t *blocks) {                                \
    return encode_batch((gguf_format){__VA_ARGS__}, values, blocks);                               \
  }
ENCODED_GGUF_FORMATS(DEFINE_GGUF_ENCODER)
#define GGUF_ENCODER_OF(name, ...) encode_##name,
