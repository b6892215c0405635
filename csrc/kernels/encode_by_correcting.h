// Fast paths for an ISA that divides slowly, where a split reciprocal will not do: bytes with a
// scale an element, and 16-bit codes. They correct a product, as corrected_quotient.h explains.
// Scaling a divisor by a power of two, into the rounding's units, changes no rounding.
#pragma once
#include "encode_fast_path.h"

#if DIVIDES_SLOWLY
// Rows with the same scales that repay dividing once for their reciprocals.
enum { ROWS_TO_CORRECT = 3 };

// False if any scale is not fit for it.
static bool prepare_divisors(const float *restrict scales, size_t count, float unit,
                             float *restrict divisors, float *restrict reciprocals) {
  int are_fit = 1; // as a bool, the loop would not be vectorised
  for (size_t i = 0; i < count; i++) {
    divisors[i] = scales[i] * (1 / unit);
    reciprocals[i] = 1 / divisors[i];
    are_fit &= can_correct_for(divisors[i]);
  }
  return are_fit;
}

INLINE bool encode_with_reciprocals(bool has_zeros, variant loop, ann_type type,
                                    ann_encoding encoding, span row, const char *source,
                                    char *target) {
  float divisors[MAX_PARAMETERS];
  float reciprocals[MAX_PARAMETERS];
  uint16_t zeros[MAX_PARAMETERS];
  bool shares_zero = loop.form == ANN_AFFINE && !has_zeros;
  byte_coding coding =
      coding_for(type, encoding, shares_zero ? real_at(row.offset, 0) : type.lowest);
  if (!prepare_divisors(row.scale, row.length, coding.unit, divisors, reciprocals))
    return false;
  for (size_t i = 0; i < row.length && has_zeros; i++)
    zeros[i] = real_at(row.offset, i) - type.lowest;
  coding.divisors = divisors;
  coding.reciprocals = reciprocals;
  coding.zeros = has_zeros ? zeros : NULL;
  rounding_guard guard = new_guard();
  for (size_t left = row.rows; left; left--) {
    encode_row_fast_path(loop, BY_CORRECTING, false, coding, row, source, target, &guard);
    source += row.length * float_size(loop.floats);
    target += row.length;
  }
  return guard_holds(guard);
}

INLINE bool encode_rows_with_one_zero(variant loop, ann_type type, ann_encoding encoding, span rows,
                                      const char *source, char *target) {
  encoding.rounding = ANN_HALF_EVEN;
  return encode_with_reciprocals(false, loop, type, encoding, rows, source, target);
}

INLINE bool encode_rows_with_zeros(variant loop, ann_type type, ann_encoding encoding, span rows,
                                   const char *source, char *target) {
  encoding.rounding = ANN_HALF_EVEN;
  return encode_with_reciprocals(true, loop, type, encoding, rows, source, target);
}

// With the type's own limits, a scale a row, and ties to even.
INLINE bool encode_rows_to_words(variant loop, ann_type type, ann_encoding encoding, span rows,
                                 const char *source, char *target) {
  (void)encoding;
  rounding_guard guard = new_guard();
  for (size_t row = 0; row < rows.rows; row++) {
    float divisor = real_at(rows.scale, row) / WORD_UNIT;
    if (!can_correct_for(divisor))
      return false;
    int zero_point = real_at(rows.offset, row) - type.lowest + INT16_MIN;
    FOR_EACH_GROUP (i, rows.length, GROUPS_PER_STEP) {
      vf4 x = load_floats(loop.floats, source, i, rows.ahead);
      FOR_EACH_VECTOR (k)
        x.v[k] = corrected_product(x.v[k], splat(divisor), splat(1 / divisor));
      store_rounded_words((uint16_t *)target + i, x, zero_point, sign_flip(type) ^ 0x8000, &guard);
    }
    source += rows.length * float_size(loop.floats);
    target += rows.length * type.size;
  }
  return guard_holds(guard);
}
#endif
