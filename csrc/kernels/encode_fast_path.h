// float32 to codes of 8 bits or fewer, rounding to nearest. This loop neither clamps floats nor
// looks for NaN, avoids dividing where it can, and says afterwards whether that was safe.
#pragma once
#include "corrected_quotient.h"
#include "divide.h"
#include "formats.h"
#include "loops.h"
#include "variant.h"

enum division { BY_DIVIDING, BY_SPLIT_RECIPROCAL, BY_CORRECTING };

// How one row is encoded, with codes counted from the type's lowest.
typedef struct {
  float unit; // what round_to_bytes wants a quotient multiplied by
  uint8_t zero, low, high, flip;
  bool rounds_away;
  // For BY_CORRECTING, one an element. The zero points are null unless they differ.
  const float *divisors, *reciprocals;
  const uint16_t *zeros;
} byte_coding;

INLINE byte_coding coding_for(ann_type type, ann_encoding encoding, float zero_point) {
  byte_coding coding = {.unit = ROUNDING_UNIT,
                        .zero = zero_point - type.lowest,
                        .low = encoding.low - type.lowest,
                        .high = encoding.high - type.lowest,
                        .flip = sign_flip(type),
                        .rounds_away = encoding.rounding == ANN_HALF_AWAY};
  if (!NEEDS_EVEN_ZERO || coding.zero % 2 == 0)
    return coding;
  // 255 - code has the same ties, and turns an odd zero point into an even one.
  return (byte_coding){.unit = -coding.unit,
                       .zero = ~coding.zero,
                       .low = ~coding.high,
                       .high = ~coding.low,
                       .flip = ~coding.flip,
                       .rounds_away = coding.rounds_away};
}

// A tie's last bit is clear, so setting it moves a tie outwards, and takes nothing else onto one.
INLINE vf off_ties(vf q) { return as_float(as_bits(q) | 1); }

INLINE void encode_row_fast_path(variant loop, enum division how, bool streams, byte_coding coding,
                                 span row, const char *restrict source, char *restrict target,
                                 rounding_guard *guard) {
  const float *scales = how == BY_CORRECTING ? coding.divisors : row.scale;
  const float *minima = row.offset;
  reciprocal inverse =
      how == BY_SPLIT_RECIPROCAL ? split_reciprocal(*scales / coding.unit) : (reciprocal){0, 0};
  vf4 scale = splat_group(*scales);
  vf4 minimum = splat_group(*minima);
  byte_rounder rounder = make_rounder(coding.zero);
  FOR_EACH_GROUP (i, row.length, GROUPS_PER_STEP) {
    if (loop.per_element)
      scale = load_group(scales + i);
    if (loop.per_element && loop.form == ANN_RANGE)
      minimum = load_group(minima + i);
    vf4 x = load_floats(loop.floats, source, i, row.ahead);
    FOR_EACH_VECTOR (k) {
      if (loop.form == ANN_RANGE)
        x.v[k] -= minimum.v[k];
      if (how == BY_CORRECTING)
        x.v[k] = corrected_product(x.v[k], scale.v[k], load(coding.reciprocals + i + k * LANES));
      else if (how == BY_SPLIT_RECIPROCAL)
        x.v[k] = times_reciprocal(x.v[k], inverse);
      else
        x.v[k] = x.v[k] / scale.v[k] * coding.unit;
      if (coding.rounds_away)
        x.v[k] = off_ties(x.v[k]);
    }
#if DIVIDES_SLOWLY
    vb codes = coding.zeros ? round_to_bytes_from(x, coding.zeros + i, guard)
                            : round_to_bytes(x, rounder, guard);
#else
    vb codes = round_to_bytes(x, rounder, guard);
#endif
    if (loop.storage == ANN_SUBBYTE)
      codes = clamp_bytes(codes, coding.low, coding.high);
    put_codes(streams, target + i, codes ^ splat_byte(coding.flip));
  }
}

INLINE bool encode_rows_fast_path(variant loop, ann_type type, ann_encoding encoding, span row,
                                  const char *source, char *target) {
  rounding_guard guard = new_guard();
  for (size_t left = row.rows; left; left--) {
    byte_coding coding =
        coding_for(type, encoding, loop.form == ANN_RANGE ? type.lowest : real_at(row.offset, 0));
    if (loop.per_element || RARELY(!has_exact_reciprocal(real_at(row.scale, 0))))
      encode_row_fast_path(loop, BY_DIVIDING, row.streams, coding, row, source, target, &guard);
    else if (HAS_STREAMING && row.streams)
      encode_row_fast_path(loop, BY_SPLIT_RECIPROCAL, true, coding, row, source, target, &guard);
    else
      encode_row_fast_path(loop, BY_SPLIT_RECIPROCAL, false, coding, row, source, target, &guard);
    source += row.length * float_size(loop.floats);
    target += row.length;
    row.scale = (const float *)row.scale + !loop.per_element;
    row.offset = (const float *)row.offset + !loop.per_element;
  }
  return guard_holds(guard);
}

INLINE bool encode_rows_to_even(variant loop, ann_type type, ann_encoding encoding, span rows,
                                const char *source, char *target) {
  encoding.rounding = ANN_HALF_EVEN;
  return encode_rows_fast_path(loop, type, encoding, rows, source, target);
}

INLINE bool encode_rows_away(variant loop, ann_type type, ann_encoding encoding, span rows,
                             const char *source, char *target) {
  encoding.rounding = ANN_HALF_AWAY;
  return encode_rows_fast_path(loop, type, encoding, rows, source, target);
}
