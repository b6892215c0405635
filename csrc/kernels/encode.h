// Floats to codes: the choice of loop. The fast path runs first where it applies. The general path
// handles every other case, and encodes the span again if the fast path's guard fails.
#pragma once
#include "encode_general_path.h"

#define ENCODER_PARAMETERS                                                                         \
  const ann_type *type, const ann_encoding *encoding, const span *rows, const void *source,        \
      void *target

#define DEFINE_ENCODER(how, name, ...)                                                             \
  NAMED_LOOP bool name(ENCODER_PARAMETERS) {                                                       \
    return encode_rows_##how((variant){__VA_ARGS__, false}, *type, *encoding, *rows, source,       \
                             target);                                                              \
  }

#define TRY_ENCODER(how, name, ...)                                                                \
  if (is_variant(loop, (variant){__VA_ARGS__, false}))                                             \
    return name(type, encoding, rows, source, target);

// The last two choices are per_element and is_packed. In the general path, ANN_BYTE covers
// ANN_SUBBYTE.
#ifdef WORKS_IN_FLOAT64
#define OWN_GENERAL_PATH_ENCODERS(X)                                                               \
  X(by_choice, quantize_minmax_bytes, ANN_BYTE, ANN_REAL, ANN_RANGE, false, false)                 \
  X(by_choice, quantize_minmax_words, ANN_WORD, ANN_REAL, ANN_RANGE, false, false)                 \
  X(by_choice, quantize_minmax_bytes_per_element, ANN_BYTE, ANN_REAL, ANN_RANGE, true, false)      \
  X(by_choice, pack_to_words_per_element, ANN_WORD, ANN_REAL, ANN_AFFINE, true, true)              \
  X(by_choice, pack_to_int32s_per_element, ANN_INT32, ANN_REAL, ANN_AFFINE, true, true)            \
  X(by_choice, pack_to_int32s, ANN_INT32, ANN_REAL, ANN_AFFINE, false, true)
#else
#define OWN_GENERAL_PATH_ENCODERS(X)                                                               \
  X(by_choice, quantize_minifloats, ANN_MINIFLOAT, ANN_REAL, ANN_AFFINE, false, false)             \
  X(by_choice, quantize_minifloats_per_element, ANN_MINIFLOAT, ANN_REAL, ANN_AFFINE, true, false)
#endif
#define GENERAL_PATH_ENCODERS(X)                                                                   \
  X(by_choice, quantize_bytes_general_path, ANN_BYTE, ANN_REAL, ANN_AFFINE, false, false)          \
  X(by_choice, quantize_bytes_general_path_per_element, ANN_BYTE, ANN_REAL, ANN_AFFINE, true,      \
    false)                                                                                         \
  X(by_choice, quantize_words_general_path, ANN_WORD, ANN_REAL, ANN_AFFINE, false, false)          \
  X(by_choice, quantize_int32s, ANN_INT32, ANN_REAL, ANN_AFFINE, false, false)                     \
  X(by_choice, pack_to_bytes, ANN_BYTE, ANN_REAL, ANN_AFFINE, false, true)                         \
  X(by_choice, pack_to_words, ANN_WORD, ANN_REAL, ANN_AFFINE, false, true)                         \
  OWN_GENERAL_PATH_ENCODERS(X)
GENERAL_PATH_ENCODERS(DEFINE_ENCODER)

// The shared loop comes twice, so that other codes do not pay for the branches that these need.
NAMED_LOOP bool encode_packed_or_int32s(variant loop, ENCODER_PARAMETERS) {
  loop.form = ANN_AFFINE;
  loop.has_huge_steps = false;
  return encode_rows_general_path(true, loop, *type, *encoding, *rows, source, target);
}

NAMED_LOOP bool encode_general_path(variant loop, ENCODER_PARAMETERS) {
  GENERAL_PATH_ENCODERS(TRY_ENCODER)
  if (loop.is_packed || is_32_bit_integer(loop.storage))
    return encode_packed_or_int32s(loop, type, encoding, rows, source, target);
  loop.is_packed = false;
  return encode_rows_by_choice(loop, *type, *encoding, *rows, source, target);
}

#ifndef WORKS_IN_FLOAT64
#include "encode_by_correcting.h"

// In the fast path, ANN_SUBBYTE means any limits short of a whole byte.
#define EVEN_ENCODERS(X)                                                                           \
  X(to_even, quantize_bytes, ANN_BYTE, ANN_FLOAT32, ANN_AFFINE, false, false)                      \
  X(to_even, quantize_subbytes, ANN_SUBBYTE, ANN_FLOAT32, ANN_AFFINE, false, false)                \
  X(to_even, quantize_halves_to_bytes, ANN_BYTE, ANN_FLOAT16, ANN_AFFINE, false, false)            \
  X(to_even, quantize_minmax_bytes, ANN_BYTE, ANN_FLOAT32, ANN_RANGE, false, false)                \
  X(to_even, divide_to_bytes, ANN_BYTE, ANN_FLOAT32, ANN_AFFINE, true, false)                      \
  X(to_even, divide_to_subbytes, ANN_SUBBYTE, ANN_FLOAT32, ANN_AFFINE, true, false)                \
  X(to_even, divide_to_minmax_bytes, ANN_BYTE, ANN_FLOAT32, ANN_RANGE, true, false)
#define AWAY_ENCODERS(X)                                                                           \
  X(away, quantize_bytes_half_away, ANN_BYTE, ANN_FLOAT32, ANN_AFFINE, false, false)
EVEN_ENCODERS(DEFINE_ENCODER)
AWAY_ENCODERS(DEFINE_ENCODER)

INLINE bool has_own_zeros(variant loop, const span *rows) {
  return loop.per_element && loop.form == ANN_AFFINE && !rows->shares_offset;
}

#if DIVIDES_SLOWLY
#define ONE_ZERO_ENCODERS(X)                                                                       \
  X(with_one_zero, quantize_bytes_per_element, ANN_BYTE, ANN_FLOAT32, ANN_AFFINE, true, false)     \
  X(with_one_zero, quantize_minmax_bytes_per_element, ANN_BYTE, ANN_FLOAT32, ANN_RANGE, true, false)
#define ZEROS_ENCODERS(X)                                                                          \
  X(with_zeros, quantize_bytes_with_zero_per_element, ANN_BYTE, ANN_FLOAT32, ANN_AFFINE, true,     \
    false)
#define WORD_ENCODERS(X)                                                                           \
  X(to_words, quantize_words, ANN_WORD, ANN_FLOAT32, ANN_AFFINE, false, false)
ONE_ZERO_ENCODERS(DEFINE_ENCODER)
ZEROS_ENCODERS(DEFINE_ENCODER)
WORD_ENCODERS(DEFINE_ENCODER)

NAMED_LOOP bool encode_by_correcting(variant loop, ENCODER_PARAMETERS) {
  bool has_zeros = has_own_zeros(loop, rows);
  if (encoding->rounding == ANN_HALF_EVEN && has_zeros) {
    ZEROS_ENCODERS(TRY_ENCODER)
  } else if (encoding->rounding == ANN_HALF_EVEN) {
    ONE_ZERO_ENCODERS(TRY_ENCODER)
  }
  return encode_with_reciprocals(has_zeros, loop, *type, *encoding, *rows, source, target);
}
#endif

// False if there is no such loop, or its guard failed.
NAMED_LOOP bool encode_fast_path(variant loop, ENCODER_PARAMETERS) {
  if (encoding->rounding == ANN_FLOOR || loop.is_packed || loop.has_huge_steps)
    return false;
#if DIVIDES_SLOWLY
  if (encoding->rounding == ANN_HALF_EVEN &&
      (int64_t)encoding->high - encoding->low == UINT16_MAX) {
    WORD_ENCODERS(TRY_ENCODER)
  }
#endif
  if (loop.storage != ANN_BYTE)
    return false;
  loop.storage = encoding->high - encoding->low == UINT8_MAX ? ANN_BYTE : ANN_SUBBYTE;
#if DIVIDES_SLOWLY
  if (loop.per_element && rows->rows >= ROWS_TO_CORRECT)
    return encode_by_correcting(loop, type, encoding, rows, source, target);
#endif
  if (has_own_zeros(loop, rows))
    return false;
  if (encoding->rounding == ANN_HALF_EVEN) {
    EVEN_ENCODERS(TRY_ENCODER)
    return encode_rows_to_even(loop, *type, *encoding, *rows, source, target);
  }
  AWAY_ENCODERS(TRY_ENCODER)
  return encode_rows_away(loop, *type, *encoding, *rows, source, target);
}
#endif

static bool encode(const ann_type *type, enum ann_form form, const ann_encoding *encoding,
                   enum ann_storage floats, const span *rows, const void *source, void *target) {
  variant loop =
      variant_for(type->storage == ANN_SUBBYTE ? ANN_BYTE : type->storage, floats, form, rows);
#ifndef WORKS_IN_FLOAT64
  if (encode_fast_path(loop, type, encoding, rows, source, target))
    return true;
#endif
  return encode_general_path(loop, type, encoding, rows, source, target);
}
