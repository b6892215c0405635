// Floats to codes, in every case: clamp(round((x - add_offset) / scale) + zero_point), or
// clamp(round((x - min) / step) + lowest). An integer code is held as its distance from the type's
// lowest until it is stored.
#pragma once
#include "bounds.h"
#include "corrected_quotient.h"
#include "formats.h"
#include "loops.h"
#include "variant.h"

// Everything that a row's loop needs.
typedef struct {
  variant loop;
  ann_type type;
  ann_encoding encoding;
  real low, high; // the limits
  fill_code fill;
  bool divides; // else it corrects a product by the reciprocal
  bool clamps;  // else a value beyond the limits gets an arbitrary code, and fails the range check
  fixed_divisor divisor;
  group_parameters own;
} encoder;

INLINE vr quotient(const encoder *e, reals group, int k) {
  vr x = group.v[k];
  vr scale = e->own.scale.v[k];
  if (e->loop.has_huge_steps) {
    x = choose(is_less(scale, splat_real(0)), x * 0.5f, x);
    scale = magnitude(scale);
  }
  if (e->loop.is_packed)
    x -= e->own.add_offset.v[k];
  else if (e->loop.form == ANN_RANGE)
    x -= e->own.offset.v[k];
  if (e->divides)
    return x / scale;
  if (!e->clamps)
    return corrected_product(x, e->divisor.divisor, e->divisor.reciprocal);
  return corrected_quotient(x, e->divisor, e->loop.storage == ANN_MINIFLOAT);
}

INLINE vu rounded(enum ann_rounding rounding, vr x) {
  return rounding == ANN_HALF_EVEN   ? round_half_even(x)
         : rounding == ANN_HALF_AWAY ? round_half_away(x)
                                     : round_down(x);
}

// float32 lacks some of the values of 32-bit codes.
INLINE bool lacks_codes(variant loop) {
  return ANN_REAL == ANN_FLOAT32 && is_32_bit_integer(loop.storage);
}

// The NaN of infinity over an empty range gives the lowest.
INLINE vu integer_code(const encoder *e, vr q, vr zero) {
  if (e->divides && e->clamps)
    q = lesser(greater(q, e->low - zero), e->high - zero);
  // Floats convert only to signed integers.
  if (lacks_codes(e->loop) && e->loop.storage == ANN_UINT32)
    q = choose(is_less(q, splat_real(0x1p31f)), q, q - 0x1p32f);
  vu steps = rounded(e->encoding.rounding, q);
  if (is_32_bit_integer(e->loop.storage)) // whose zero point is 0
    return e->loop.storage == ANN_INT32 ? steps + SIGN_BIT : steps;
  return steps + (as_bits(zero + (REAL_BIAS - e->type.lowest)) - as_bits(splat_real(REAL_BIAS)));
}

INLINE vu distance_of(ann_type type, int64_t code) {
  return splat_bits((uint32_t)code + sign_flip(type));
}

INLINE vu choose_code(vm condition, vu yes, vu no) {
  return as_bits(choose(condition, as_real(yes), as_real(no)));
}

// Rounded inwards, a limit still tells which reals lie beyond it.
INLINE real limit_as_real(variant loop, int64_t limit, int inwards) {
  real nearest = limit;
  bool is_outside = lacks_codes(loop) && ((double)nearest - limit) * inwards < 0;
  return is_outside ? nextafterf(nearest, inwards * INFINITY) : nearest;
}

INLINE vu with_exact_limits(const encoder *e, vr q, vu codes) {
  codes = choose_code(is_less(q, splat_real(e->low)), distance_of(e->type, e->encoding.low), codes);
  return choose_code(is_less(splat_real(e->high), q), distance_of(e->type, e->encoding.high),
                     codes);
}

// Data that has a fill has too many NaNs to branch on.
INLINE vu with_fill_for_nan_alone(const encoder *e, vr x, vu codes) {
  vu fill = distance_of(e->type, e->fill.code);
  vf substitute = as_float(distance_of(e->type, e->encoding.substitute));
  if (e->encoding.can_land_on_fill)
    codes = as_bits(choose(is_equal(codes, fill), substitute, as_float(codes)));
  return choose_code(is_number(x), codes, fill);
}

INLINE vu4 integer_codes(const encoder *e, reals x) {
  vu codes[GROUP / REAL_LANES];
  vu4 gathered;
  FOR_EACH_REAL_VECTOR (k) {
    vr q = quotient(e, x, k);
    codes[k] = integer_code(
        e, q, e->loop.form == ANN_RANGE ? splat_real(e->type.lowest) : e->own.offset.v[k]);
    if (lacks_codes(e->loop))
      codes[k] = with_exact_limits(e, q, codes[k]);
    if (e->fill.exists)
      codes[k] = with_fill_for_nan_alone(e, x.v[k], codes[k]);
    if ((k + 1) % PARTS == 0) // at once, which spares registers
      gathered.v[k / PARTS] = gather_integers(codes + k + 1 - PARTS);
  }
  return gathered;
}

INLINE vu4 minifloat_codes(const encoder *e, reals x) {
  real signed_zero = e->encoding.keeps_negative_zero ? -0.0f : 0.0f; // adding -0 changes nothing
  reals q;
  FOR_EACH_REAL_VECTOR (k)
    q.v[k] = quotient(e, x, k) + signed_zero;
  vf4 floats = to_floats_for_narrowing(q);
  vu4 codes;
  FOR_EACH_VECTOR (k)
    codes.v[k] = to_minifloat(e->type, floats.v[k]);
  return codes;
}

INLINE bool has_nan(reals x) {
  vm nans = either_is_nan(x.v[0], x.v[1]);
  UNROLLED (k, GROUP / REAL_LANES / 2 - 1)
    nans = either(nans, either_is_nan(x.v[2 * k + 2], x.v[2 * k + 3]));
  return any(nans);
}

INLINE vu4 substitute_masked_codes(const encoder *e, vu4 codes) {
  const ann_mask *mask = e->fill.mask;
  for (size_t i = 0; i < mask->code_count; i++) {
    vu masked = distance_of(e->type, mask->codes[i]);
    vf substitute = as_float(distance_of(e->type, mask->substitutes[i]));
    FOR_EACH_VECTOR (k)
      codes.v[k] = as_bits(choose(is_equal(codes.v[k], masked), substitute, as_float(codes.v[k])));
  }
  return codes;
}

// With one set of parameters the formula is monotonic, so a row's extremes are tracked as input
// values. With parameters for each element, they are tracked as unrounded codes.
INLINE bounds track_extremes(const encoder *e, reals x, bounds extremes) {
  FOR_EACH_REAL_VECTOR (k)
    extremes = widened_by_number(
        extremes, e->loop.per_element ? quotient(e, x, k) + e->own.offset.v[k] : x.v[k]);
  return extremes;
}

// The margin is under half a step, so this holds for every row in which find_invalid_element would
// find a value out of range. An encoder that does not clamp tests the limits, which may be
// narrower.
INLINE bool may_exceed_valid_range(const encoder *e, bounds extremes) {
  if (!e->loop.per_element) {
    vr scale = e->own.scale.v[0];
    vr first = (extremes.low - e->own.add_offset.v[0]) / scale + e->own.offset.v[0];
    vr last = (extremes.high - e->own.add_offset.v[0]) / scale + e->own.offset.v[0];
    extremes = any(is_less(scale, splat_real(0))) ? (bounds){last, first} : (bounds){first, last};
  }
  int64_t low = e->clamps ? e->fill.mask->min_valid : e->encoding.low;
  int64_t high = e->clamps ? e->fill.mask->max_valid : e->encoding.high;
  return any(either(is_less(extremes.low, splat_real(low - 0.49)),
                    is_less(splat_real(high + 0.49), extremes.high)));
}

// False on a NaN that has no code. Widens `extremes` if there is a mask.
INLINE bool encode_row_general_path(bool divides, encoder e, span rows, const char *source,
                                    char *target, bounds *extremes) {
  uint32_t flip = e.loop.storage == ANN_MINIFLOAT ? 0 : sign_flip(e.type);
  bool has_substitutes = e.fill.mask && e.fill.mask->code_count;
  e.divides = divides;
  FOR_EACH_GROUP (i, rows.length, 1) {
    if (e.loop.per_element)
      e.own = parameters_of_elements(e.loop, rows, i);
    reals x = load_floats(e.loop.floats, source, i, rows.ahead);
    if (e.fill.mask)
      *extremes = track_extremes(&e, x, *extremes);
    vu4 codes = e.loop.storage == ANN_MINIFLOAT ? minifloat_codes(&e, x) : integer_codes(&e, x);
    if (RARELY(has_substitutes))
      codes = substitute_masked_codes(&e, codes);
    if (!e.fill.exists && RARELY(has_nan(x))) {
      if (e.encoding.nan_bits < 0)
        return false;
      vf4 floats = to_floats(x);
      FOR_EACH_VECTOR (k)
        codes.v[k] = replace_nan(floats.v[k], codes.v[k], e.encoding.nan_bits ^ flip);
    }
    store_codes(e.loop.storage, rows.streams, flip, target, i, codes);
  }
  return true;
}

// Rounding down would tell a tiny negative quotient from 0, so it needs the true one.
INLINE bool may_correct(variant loop, ann_encoding encoding) {
  return DIVIDES_SLOWLY && !loop.per_element && !loop.has_huge_steps && !lacks_codes(loop) &&
         encoding.rounding != ANN_FLOOR;
}

INLINE bool encode_rows_general_path(bool clamps, variant loop, ann_type type,
                                     ann_encoding encoding, span rows, const char *source,
                                     char *target) {
  encoder e = {.loop = loop,
               .type = type,
               .encoding = encoding,
               .clamps = clamps,
               .low = limit_as_real(loop, encoding.low, 1),
               .high = limit_as_real(loop, encoding.high, -1),
               .fill = get_fill(loop.is_packed, rows)};
  bool is_in_range = true;
  for (size_t row = 0; row < rows.rows; row++) {
    e.own = parameters_of_row(loop, rows, row);
    bounds extremes = no_values();
    bool is_done;
    if (may_correct(loop, encoding) && can_correct_for(real_at(rows.scale, row))) {
      real zero = loop.form == ANN_RANGE ? type.lowest : real_at(rows.offset, row);
      e.divisor = prepare_divisor(real_at(rows.scale, row), e.low - zero, e.high - zero);
      is_done = encode_row_general_path(false, e, rows, source, target, &extremes);
    } else {
      is_done = encode_row_general_path(true, e, rows, source, target, &extremes);
    }
    if (!is_done)
      return false;
    if (e.fill.mask && encoding.checks_range)
      is_in_range &= !may_exceed_valid_range(&e, extremes);
    source += rows.length * float_size(loop.floats);
    target += rows.length * type.size;
  }
  return is_in_range;
}

INLINE bool encode_rows_by_fill(bool clamps, variant loop, ann_type type, ann_encoding encoding,
                                span rows, const char *source, char *target) {
  if (!loop.is_packed || !rows.fill) {
    rows.fill = NULL;
    return encode_rows_general_path(clamps, loop, type, encoding, rows, source, target);
  }
  int64_t fill = *rows.fill;
  rows.fill = &fill;
  if (encoding.can_land_on_fill) {
    encoding.can_land_on_fill = true;
    return encode_rows_general_path(clamps, loop, type, encoding, rows, source, target);
  }
  encoding.can_land_on_fill = false;
  return encode_rows_general_path(clamps, loop, type, encoding, rows, source, target);
}

// Gives each usual rounding, mask and fill a loop with no branch inside, by restating it as a
// constant. Data that passes the range check needs no clamping, so that loop is tried first.
INLINE bool encode_rows_by_choice(variant loop, ann_type type, ann_encoding encoding, span rows,
                                  const char *source, char *target) {
  bool has_mask = loop.is_packed && rows.mask;
  if (has_mask && encoding.checks_range && encoding.rounding == ANN_HALF_EVEN) {
    encoding.rounding = ANN_HALF_EVEN;
    if (encode_rows_by_fill(false, loop, type, encoding, rows, source, target))
      return true;
  }
  if (loop.storage == ANN_MINIFLOAT || encoding.rounding == ANN_FLOOR || has_mask ||
      (encoding.rounding == ANN_HALF_AWAY && loop.is_packed))
    return encode_rows_general_path(true, loop, type, encoding, rows, source, target);
  rows.mask = NULL;
  if (encoding.rounding == ANN_HALF_AWAY) {
    encoding.rounding = ANN_HALF_AWAY;
    return encode_rows_general_path(true, loop, type, encoding, rows, source, target);
  }
  encoding.rounding = ANN_HALF_EVEN;
  return encode_rows_by_fill(true, loop, type, encoding, rows, source, target);
}
