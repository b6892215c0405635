// As peaks.h, for up to 256 bytes a line. A byte becomes the top of a signed 16-bit key, whose
// bottom is 255 less its place. The greatest key then has both the peak and its first place.
#pragma once
#include "formats.h"
#include "peaks.h"

#define BOTH_WORDS 0x00010001u
#define TOP_BYTES 0xFF00FF00u

// Keys of a vector's even bytes and of its odd ones; or the masks and tags that make those.
typedef struct {
  vu even, odd;
} keys;

INLINE keys keys_of(const uint8_t *bytes, keys masks, keys tags) {
  vu bits = LITTLE_ENDIAN_BITS(32, as_bits(load(bytes)));
  return (keys){(bits << 8 & masks.even) ^ tags.even, (bits & masks.odd) ^ tags.odd};
}

// For place 0. Unsigned bytes get their top bit flipped.
INLINE uint32_t first_tag(bool is_signed) { return (is_signed ? 0x00FF : 0x80FF) * BOTH_WORDS; }
INLINE vu lowest_keys(void) { return splat_bits(0x8000 * BOTH_WORDS); }

// These take one key a lane, in the low bits, with its sign flipped.
INLINE vf peak_in(vu key, bool is_signed) { return to_float((key >> 8 & 0xFF) - 128 * is_signed); }
INLINE vf place_in(vu key) { return to_float(~key & 0xFF); }

// Lanes past a short row's end get the lowest key.
INLINE void prepare_row(bool is_signed, size_t length, keys *masks, keys *tags) {
  vu place = truncate_to_int(lane_numbers()) * 4 * BOTH_WORDS + (2 << 16);
  vu places[2] = {place, place + BOTH_WORDS};
  vu mask[2];
  vu tag[2];
  UNROLLED (k, 2) {
    vu is_past = (places[k] + (uint32_t)(256 - length) * BOTH_WORDS) >> 8 & BOTH_WORDS;
    vu kept = ~((is_past << 16) - is_past);
    mask[k] = kept & TOP_BYTES;
    tag[k] = (kept & (first_tag(is_signed) - places[k])) | (~kept & lowest_keys());
  }
  *masks = (keys){mask[0], mask[1]};
  *tags = (keys){tag[0], tag[1]};
}

INLINE vu greatest_keys(const uint8_t *bytes, size_t last, size_t stride, keys masks, keys tags) {
  vu greatest[LANES];
  FOR_EACH_ROW (row)
    greatest[row] = lowest_keys();
  for (size_t at = last;; at -= at_most(at, GROUP)) {
    uint32_t later = at * BOTH_WORDS;
    keys here = {tags.even - later, tags.odd - later};
    FOR_EACH_ROW (row) {
      keys own = keys_of(bytes + row * stride + at, masks, here);
      greatest[row] = greater_words(greatest[row], greater_words(own.even, own.odd));
    }
    if (!at)
      break;
  }
  vf biased[LANES];
  FOR_EACH_ROW (row)
    biased[row] = as_float(greater_words(greatest[row], greatest[row] << 16) >> 16 ^
                           (as_bits(splat(INTEGER_BIAS)) | 0x8000));
  return as_bits(reduce_each(GREATEST, biased));
}

// A short row's vector runs on into the next rows, so the last few are read from a padded copy.
static void peaks_of_byte_rows(bool is_signed, const uint8_t *bytes, size_t rows, size_t length,
                               size_t stride, float *peaks, float *places) {
  keys masks;
  keys tags;
  prepare_row(is_signed, length, &masks, &tags);
  size_t read = length < GROUP ? GROUP : length;
  size_t batch = rows < LANES ? 1 : LANES;
  for (size_t next = 0; next < rows; next += batch) {
    size_t first = at_most(next, rows - batch);
    const uint8_t *own = bytes + first * stride;
    size_t step = batch == LANES ? stride : 0;
    prefetch(own, JUST_AHEAD, step <= 2 * length ? batch * step : 0);
    uint8_t padded[LANES * GROUP];
    if (RARELY((rows - first - batch) * stride + length < read)) {
      memset(padded, 0, sizeof padded);
      for (size_t row = 0; row < batch; row++)
        memcpy(padded + row * GROUP, own + row * step, length);
      own = padded;
      step = GROUP;
    }
    vu key = greatest_keys(own, read - GROUP, step, masks, tags);
    store_up_to(peaks + first, batch, peak_in(key, is_signed));
    if (places)
      store_up_to(places + first, batch, place_in(key));
  }
}

INLINE vf zip(bool is_high, vf a, vf b) { return is_high ? zip_high(a, b) : zip_low(a, b); }

static void peaks_of_byte_columns(bool is_signed, const uint8_t *bytes, size_t rows, size_t width,
                                  size_t stride, size_t first, float *peaks, float *places) {
  const keys masks = {splat_bits(TOP_BYTES), splat_bits(TOP_BYTES)};
  FOR_EACH_GROUP (i, width, 1) {
    keys greatest = {lowest_keys(), lowest_keys()};
    vu tag = splat_bits(first_tag(is_signed));
    for (size_t row = 0; row < rows; row++, tag -= BOTH_WORDS) {
      prefetch(bytes + row * stride + i, 256, 1);
      keys own = keys_of(bytes + row * stride + i, masks, (keys){tag, tag});
      greatest =
          (keys){greater_words(greatest.even, own.even), greater_words(greatest.odd, own.odd)};
    }
    vu even = greatest.even ^ lowest_keys();
    vu odd = greatest.odd ^ lowest_keys();
    UNROLLED (half, 2) {
      vf of_even = zip(half, as_float(even), as_float(even >> 16));
      vf of_odd = zip(half, as_float(odd), as_float(odd >> 16));
      UNROLLED (quarter, 2) {
        vu key = as_bits(zip(quarter, of_even, of_odd));
        size_t at = i + (2 * half + quarter) * LANES;
        vm is_greater = is_less(load(peaks + at), peak_in(key, is_signed));
        store(peaks + at, greater(load(peaks + at), peak_in(key, is_signed)));
        store(places + at, choose(is_greater, place_in(key) + (float)first, load(places + at)));
      }
    }
  }
}
