// Stored elements to floats, by the formulas of enum ann_form.
#pragma once
#include "formats.h"
#include "loops.h"
#include "variant.h"

// The bias is a power of two, so its product with a step is exact, and one FMA can take it off.
INLINE bool unbiases_with_fma(variant loop) {
  return HAS_FMA && ANN_REAL == ANN_FLOAT32 && loop.storage == ANN_BYTE && loop.form == ANN_RANGE &&
         !loop.per_element && !loop.has_huge_steps;
}

INLINE vr decode_vector(variant loop, vr x, vr scale, vr offset, vr add_offset) {
  if (unbiases_with_fma(loop))
    return multiply_add(x, scale, scale * -INTEGER_BIAS) + offset;
  if (loop.is_packed)
    return x * scale + add_offset;
  if (loop.has_huge_steps) {
    vr value = x * magnitude(scale) + offset;
    return choose(is_less(scale, splat_real(0)), lesser(value, splat_real(REAL_MAX / 2)) * 2,
                  value);
  }
  switch (loop.form) {
  case ANN_AFFINE: return x * scale;
  case ANN_RANGE: return x * scale + offset;
  case ANN_STANDARD: return (x - offset) / scale;
  default: return x;
  }
}

INLINE void decode_rows(variant loop, bool prefetches, ann_type type, span rows,
                        const char *restrict source, char *restrict target) {
  vf4 spread = splat_group(INTEGER_BIAS);
  fill_code fill = get_fill(loop.is_packed, rows);
  for (size_t row = 0; row < rows.rows; row++) {
    group_parameters own = parameters_of_row(loop, rows, row);
    FOR_EACH_GROUP (i, rows.length, GROUPS_PER_STEP) {
      if (loop.per_element)
        own = parameters_of_elements(loop, rows, i);
      reals zero = loop.form == ANN_AFFINE ? own.offset
                                           : splat_reals(loop.form == ANN_RANGE ? type.lowest : 0);
      reals x = load_less_zero(loop.storage, type, source, i, zero, fill, unbiases_with_fma(loop),
                               &spread);
      FOR_EACH_REAL_VECTOR (k)
        x.v[k] = decode_vector(loop, x.v[k], own.scale.v[k], own.offset.v[k], own.add_offset.v[k]);
      if (prefetches)
        prefetch(target + i * float_size(loop.floats), rows.ahead, GROUP * float_size(loop.floats));
      store_floats(loop.floats, target, i, x);
    }
    source += rows.length * type.size;
    target += rows.length * float_size(loop.floats);
  }
}

// Each is a function, so that tools/neon_cycles.py and profilers can name it. The last two choices
// are per_element and is_packed.
#ifdef WORKS_IN_FLOAT64
#define OWN_HOT_DECODERS(X)                                                                        \
  X(dequantize_minmax_words, ANN_WORD, ANN_REAL, ANN_RANGE, false, false)                          \
  X(unpack_words_to_floats, ANN_WORD, ANN_FLOAT32, ANN_AFFINE, false, true)                        \
  X(unpack_int32s_per_element, ANN_INT32, ANN_REAL, ANN_AFFINE, true, true)                        \
  X(unpack_int32s, ANN_INT32, ANN_REAL, ANN_AFFINE, false, true)                                   \
  X(convert_wide_integers, ANN_WIDE_INTEGER, ANN_REAL, ANN_PLAIN, false, false)                    \
  X(widen_float32s, ANN_FLOAT32, ANN_REAL, ANN_PLAIN, false, false)                                \
  X(dequantize_uint32s, ANN_UINT32, ANN_REAL, ANN_AFFINE, false, false)                            \
  X(widen_uint32s, ANN_UINT32, ANN_REAL, ANN_PLAIN, false, false)                                  \
  X(widen_int32s, ANN_INT32, ANN_REAL, ANN_PLAIN, false, false)
#else
#define OWN_HOT_DECODERS(X)                                                                        \
  X(dequantize_bytes_to_halves, ANN_BYTE, ANN_FLOAT16, ANN_AFFINE, false, false)                   \
  X(dequantize_subbytes, ANN_SUBBYTE, ANN_REAL, ANN_AFFINE, false, false)                          \
  X(dequantize_minifloats, ANN_MINIFLOAT, ANN_REAL, ANN_AFFINE, false, false)                      \
  X(dequantize_minifloats_per_element, ANN_MINIFLOAT, ANN_REAL, ANN_AFFINE, true, false)           \
  X(dequantize_minifloats_to_bfloats, ANN_MINIFLOAT, ANN_BFLOAT16, ANN_AFFINE, false, false)       \
  X(standardize_bytes, ANN_BYTE, ANN_REAL, ANN_STANDARD, false, false)                             \
  X(standardize_bytes_per_element, ANN_BYTE, ANN_REAL, ANN_STANDARD, true, false)                  \
  X(widen_bytes, ANN_BYTE, ANN_REAL, ANN_PLAIN, false, false)                                      \
  X(widen_bfloats, ANN_BFLOAT16, ANN_REAL, ANN_PLAIN, false, false)                                \
  X(widen_halves, ANN_FLOAT16, ANN_REAL, ANN_PLAIN, false, false)
#endif
#define HOT_DECODERS(X)                                                                            \
  X(dequantize_bytes, ANN_BYTE, ANN_REAL, ANN_AFFINE, false, false)                                \
  X(dequantize_bytes_per_element, ANN_BYTE, ANN_REAL, ANN_AFFINE, true, false)                     \
  X(dequantize_subbytes_per_element, ANN_SUBBYTE, ANN_REAL, ANN_AFFINE, true, false)               \
  X(dequantize_words_per_element, ANN_WORD, ANN_REAL, ANN_AFFINE, true, false)                     \
  X(dequantize_words, ANN_WORD, ANN_REAL, ANN_AFFINE, false, false)                                \
  X(dequantize_int32s, ANN_INT32, ANN_REAL, ANN_AFFINE, false, false)                              \
  X(dequantize_minmax_bytes, ANN_BYTE, ANN_REAL, ANN_RANGE, false, false)                          \
  X(dequantize_minmax_bytes_per_element, ANN_BYTE, ANN_REAL, ANN_RANGE, true, false)               \
  X(unpack_bytes, ANN_BYTE, ANN_REAL, ANN_AFFINE, false, true)                                     \
  X(unpack_words, ANN_WORD, ANN_REAL, ANN_AFFINE, false, true)                                     \
  OWN_HOT_DECODERS(X)

// Gives codes with and without a fill a loop each, by restating it as a constant.
INLINE void decode_rows_by_fill(variant loop, bool prefetches, ann_type type, span rows,
                                const void *source, void *target) {
  rows.mask = NULL;
  if (loop.is_packed && rows.fill) {
    int64_t fill = *rows.fill;
    rows.fill = &fill;
    decode_rows(loop, prefetches, type, rows, source, target);
  } else {
    rows.fill = NULL;
    decode_rows(loop, prefetches, type, rows, source, target);
  }
}

// A local copy of the mask stays in registers.
INLINE void decode_masked_rows(variant loop, ann_type type, span rows, const void *source,
                               void *target) {
  ann_mask mask = *rows.mask;
  rows.mask = &mask;
  rows.fill = NULL;
  decode_rows(loop, GROUP >= 32, type, rows, source, target);
}

#define DEFINE_DECODER(name, ...)                                                                  \
  NAMED_LOOP void name(const ann_type *type, const span *rows, const void *source, void *target) { \
    variant loop = {__VA_ARGS__, false};                                                           \
    if (loop.is_packed && rows->mask)                                                              \
      decode_masked_rows(loop, *type, *rows, source, target);                                      \
    else if (GROUP >= 32 && rows->ahead)                                                           \
      decode_rows_by_fill(loop, true, *type, *rows, source, target);                               \
    else                                                                                           \
      decode_rows_by_fill(loop, false, *type, *rows, source, target);                              \
  }
HOT_DECODERS(DEFINE_DECODER)

NAMED_LOOP void dequantize_any(variant loop, const ann_type *type, const span *rows,
                               const void *source, void *target) {
  loop.is_packed = false;
  decode_rows(loop, false, *type, *rows, source, target);
}

NAMED_LOOP void unpack_any(variant loop, const ann_type *type, const span *rows, const void *source,
                           void *target) {
  loop.is_packed = true;
  loop.form = ANN_AFFINE;
  decode_rows(loop, false, *type, *rows, source, target);
}

static void decode(const ann_type *type, enum ann_form form, enum ann_storage floats,
                   const span *rows, const void *source, void *target) {
  variant loop = variant_for(type->storage, floats, form, rows);
#define TRY_DECODER(name, ...)                                                                     \
  if (is_variant(loop, (variant){__VA_ARGS__, false}))                                             \
    name(type, rows, source, target);                                                              \
  else
  HOT_DECODERS(TRY_DECODER)
  (loop.is_packed ? unpack_any : dequantize_any)(loop, type, rows, source, target);
}
