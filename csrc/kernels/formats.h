// How a group of each ann_storage is loaded and stored.
#pragma once
#include "../simd/reals.h"
#include "floats.h"

#define ANN_REAL (sizeof(real) == sizeof(double) ? ANN_FLOAT64 : ANN_FLOAT32)

INLINE reals load_floats(enum ann_storage storage, const void *source, size_t index, size_t ahead) {
  size_t size = float_size(storage);
  prefetch((const char *)source + index * size, ahead, GROUP * size);
  if (storage == ANN_FLOAT32)
    return from_floats(load_group((const float *)source + index));
  if (storage == ANN_FLOAT16)
    return from_floats(load_halves((const uint16_t *)source + index));
  if (storage == ANN_BFLOAT16)
    return from_floats(load_bfloats((const uint16_t *)source + index));
  return load_float64s((const double *)source + index);
}

INLINE void store_floats(enum ann_storage storage, void *target, size_t index, reals x) {
  if (storage == ANN_REAL)
    store_reals((real *)target + index, x);
  else if (storage == ANN_FLOAT32)
    store_group((float *)target + index, to_floats(x));
  else if (storage == ANN_FLOAT16)
    store_halves((uint16_t *)target + index, to_floats_for_narrowing(x));
  else
    store_bfloats((uint16_t *)target + index, to_floats_for_narrowing(x));
}

// Flipping this bit takes an integer code to its distance from the type's lowest.
INLINE uint32_t sign_flip(ann_type type) { return (uint32_t)-type.lowest; }

// The code that stands for NaN, if there is one, and the mask, or null.
typedef struct {
  bool exists;
  int32_t code; // modulo 2^32
  const ann_mask *mask;
} fill_code;

INLINE fill_code get_fill(bool is_packed, span rows) {
  bool exists = is_packed && rows.fill;
  return (fill_code){exists, exists ? *rows.fill : 0, is_packed ? rows.mask : NULL};
}

INLINE vf nan_where_equal(vu bits, vu marker, vf others) {
  return choose(is_equal(bits, marker), splat(NAN), others);
}

// `values`, with NaN for each missing code. The bits of a lane of `keys` are its code plus `bias`,
// modulo 2^32.
INLINE vf4 mask_missing_codes(fill_code fill, vf4 keys, uint32_t bias, vf4 values) {
  if (fill.exists)
    FOR_EACH_VECTOR (k)
      values.v[k] = nan_where_equal(as_bits(keys.v[k]), splat_bits(fill.code + bias), values.v[k]);
  if (!fill.mask)
    return values;
  uint32_t min_key = fill.mask->min_valid + bias;
  uint32_t max_distance = fill.mask->max_valid - fill.mask->min_valid;
  vu4 is_missing;
  FOR_EACH_VECTOR (k)
    is_missing.v[k] = (vu)(as_bits(keys.v[k]) - min_key > max_distance);
  for (size_t i = 0; i < fill.mask->code_count; i++) {
    vu key = splat_bits(fill.mask->codes[i] + bias);
    FOR_EACH_VECTOR (k)
      is_missing.v[k] |= (vu)(as_bits(keys.v[k]) == key);
  }
  FOR_EACH_VECTOR (k)
    values.v[k] = choose(is_equal(is_missing.v[k], splat_bits(0)), values.v[k], splat(NAN));
  return values;
}

// Conversions are signed, so a code is split into two terms. Each converts exactly, and only their
// sum rounds. A double holds 2^31 and code - 2^31; a float needs the two halves.
INLINE reals convert_uint32s(vu4 codes) {
  bool is_double = ANN_REAL == ANN_FLOAT64;
  vu4 high_halves;
  FOR_EACH_VECTOR (k) {
    high_halves.v[k] = codes.v[k] >> 16;
    codes.v[k] = is_double ? codes.v[k] ^ SIGN_BIT : codes.v[k] & UINT16_MAX;
  }
  reals high = is_double ? splat_reals(0x1p15f) : from_integers(high_halves);
  reals x = from_integers(codes);
  FOR_EACH_REAL_VECTOR (k)
    x.v[k] += high.v[k] * 0x1p16f;
  return x;
}

INLINE reals load_int32s(bool is_signed, const float *source, fill_code fill) {
  vf4 keys;
  vu4 codes;
  FOR_EACH_VECTOR (k) {
    keys.v[k] = load(source + k * LANES);
    codes.v[k] = as_bits(keys.v[k]);
  }
  reals x = is_signed ? from_integers(codes) : convert_uint32s(codes);
  if (fill.exists || fill.mask) {
    reals nan_or_zero = from_floats(mask_missing_codes(fill, keys, 0, splat_group(0)));
    FOR_EACH_REAL_VECTOR (k)
      x.v[k] += nan_or_zero.v[k];
  }
  return x;
}

INLINE reals load_wide_integers(ann_type type, const char *source) {
#ifdef WORKS_IN_FLOAT64
  return from_64_bit_integers(source, type.lowest < 0);
#else
  real each[GROUP];
  if (type.lowest < 0)
    for (int i = 0; i < GROUP; i++)
      each[i] = (real)((const int64_t *)source)[i];
  else
    for (int i = 0; i < GROUP; i++)
      each[i] = (real)((const uint64_t *)source)[i];
  return load_reals(each);
#endif
}

// element - zero, exactly; or, for bytes that keep their bias, INTEGER_BIAS + element - lowest.
INLINE reals load_less_zero(enum ann_storage storage, ann_type type, const void *source,
                            size_t index, reals zero, fill_code fill, bool keeps_bias,
                            vf4 *spread) {
  vf4 floats;
  if (!is_float(storage) && GROUP >= 32) // a prefetch for each smaller group would cost too much
    prefetch((const char *)source + index * type.size, JUST_AHEAD, 1);
  if (storage == ANN_BYTE || storage == ANN_SUBBYTE) {
    vb codes = load_bytes((const uint8_t *)source + index) ^ splat_byte(sign_flip(type));
    if (storage == ANN_SUBBYTE)
      codes &= splat_byte(type.highest - type.lowest);
    floats = *spread = spread_bytes(codes, *spread);
    if (keeps_bias)
      return from_floats(floats);
  } else if (storage == ANN_WORD) {
    vu4 codes = load_words((const uint16_t *)source + index);
    FOR_EACH_VECTOR (k)
      floats.v[k] = as_float(codes.v[k] ^ (as_bits(splat(INTEGER_BIAS)) | sign_flip(type)));
  } else if (storage == ANN_MINIFLOAT || storage == ANN_EXPONENT) {
    *spread = spread_bytes(load_bytes((const uint8_t *)source + index), *spread);
    vu4 codes;
    FOR_EACH_VECTOR (k)
      codes.v[k] = as_bits(spread->v[k]);
    floats = storage == ANN_MINIFLOAT ? from_minifloats(type, codes) : from_exponents(codes);
    return from_floats(floats);
  } else if (is_32_bit_integer(storage)) {
    return load_int32s(storage == ANN_INT32, (const float *)source + index, fill);
  } else if (storage == ANN_WIDE_INTEGER) {
    return load_wide_integers(type, (const char *)source + index * type.size);
  } else {
    return load_floats(storage, source, index, JUST_AHEAD);
  }
  float bias = INTEGER_BIAS - type.lowest;
  uint32_t bias_bits;
  memcpy(&bias_bits, &bias, sizeof bias_bits);
  reals x = from_floats(mask_missing_codes(fill, floats, bias_bits, floats));
  FOR_EACH_REAL_VECTOR (k)
    x.v[k] -= zero.v[k] + bias;
  return x;
}

// Sixteen bytes at a time, since NumPy aligns an array no further.
INLINE void put_codes(bool streams, char *target, vb codes) {
#if HAS_STREAMING
  if (streams) {
    UNROLLED (k, GROUP / 16)
      stream_sixteen(target + 16 * k, (const char *)&codes + 16 * k);
    return;
  }
#endif
  (void)streams;
  store_bytes(target, codes);
}

// Each code is stored with the bits of `flip` inverted.
INLINE void store_codes(enum ann_storage storage, bool streams, uint32_t flip, char *target,
                        size_t index, vu4 codes) {
  if (storage == ANN_WORD) {
    FOR_EACH_VECTOR (k)
      codes.v[k] ^= flip;
    store_words((uint16_t *)target + index, codes);
  } else if (is_32_bit_integer(storage)) {
    FOR_EACH_VECTOR (k)
      store((int32_t *)target + index + k * LANES, as_float(codes.v[k] ^ flip));
  } else {
    put_codes(streams, target + index, narrow_to_bytes(codes) ^ splat_byte(flip));
  }
}
