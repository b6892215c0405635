// GGUF blocks to floats. Each format unpacks a batch to one byte a code, and shared loops scale
// those.
#pragma once
#include "formats.h"
#include "gguf_scales.h"
#include "loops.h"

// With a min, the product has at most 22 bits and is exact, so an FMA changes nothing.
INLINE void scale_codes(int sharing, bool has_mins, enum ann_storage floats, int zero,
                        const uint8_t *restrict codes, const gguf_scales *restrict own,
                        char *restrict target, size_t ahead) {
  vf4 spread = splat_group(INTEGER_BIAS);
  for (int i = 0; i < GGUF_BATCH; i += GROUP) {
    vf4 x = spread = spread_bytes(load_bytes(codes + i), spread);
    FOR_EACH_VECTOR (k) {
      vf steps = x.v[k] - (INTEGER_BIAS + zero);
      vf scale = for_vector(own->scales, sharing, i, k);
      x.v[k] = has_mins ? multiply_add(steps, scale, for_vector(own->mins, sharing, i, k))
                        : steps * scale;
    }
    prefetch(target + i * float_size(floats), ahead, GROUP * float_size(floats));
    store_floats(floats, target, i, x);
  }
}

#define DEFINE_SCALER(name, sharing, has_mins)                                                     \
  NAMED_LOOP void name(enum ann_storage floats, int zero, const uint8_t *codes,                    \
                       const gguf_scales *own, void *target, size_t ahead) {                       \
    if (floats == ANN_FLOAT32)                                                                     \
      scale_codes(sharing, has_mins, ANN_FLOAT32, zero, codes, own, target, ahead);                \
    else if (floats == ANN_FLOAT16)                                                                \
      scale_codes(sharing, has_mins, ANN_FLOAT16, zero, codes, own, target, ahead);                \
    else                                                                                           \
      scale_codes(sharing, has_mins, ANN_BFLOAT16, zero, codes, own, target, ahead);               \
  }
DEFINE_SCALER(scale_sixteens, 16, false)
DEFINE_SCALER(scale_sixteens_with_mins, 16, true)
DEFINE_SCALER(scale_thirty_twos, 32, false)
DEFINE_SCALER(scale_thirty_twos_with_mins, 32, true)

// Each code becomes its level, plus 128.
NAMED_LOOP void look_up_levels(const int8_t *levels, uint8_t *codes) {
#if HAS_SHUFFLE
  vshuffle table = {0};
  memcpy(&table, levels, 16);
  table ^= 128;
  for (size_t i = 0; i < GGUF_BATCH; i += sizeof table) {
    vshuffle some;
    memcpy(&some, codes + i, sizeof some);
    some = pick_bytes(&table, 1, some);
    memcpy(codes + i, &some, sizeof some);
  }
#else
  for (size_t i = 0; i < GGUF_BATCH; i++)
    codes[i] = levels[codes[i]] + 128;
#endif
}

INLINE void decode_batch(gguf_format format, const uint8_t *blocks, enum ann_storage floats,
                         void *target, size_t ahead) {
  _Alignas(64) uint8_t codes[GGUF_BATCH];
  gguf_scales own;
  read_scales(format, blocks, &own);
  prefetch(blocks, JUST_AHEAD, blocks_in_batch(format) * format.bytes);
  for (int b = 0; b < blocks_in_batch(format); b++)
    read_packed(format.codes, blocks + b * format.bytes, format.values, codes + b * format.values);
  if (format.levels)
    look_up_levels(format.levels, codes);
  int zero = format.codes.zero;
  if (format.sharing == 16)
    (format.min_at ? scale_sixteens_with_mins : scale_sixteens)(floats, zero, codes, &own, target,
                                                                ahead);
  else
    (format.min_at ? scale_thirty_twos_with_mins : scale_thirty_twos)(floats, zero, codes, &own,
                                                                      target, ahead);
}

#define DEFINE_GGUF_DECODER(name, ...)                                                             \
  static void decode_##name(const uint8_t *blocks, enum ann_storage floats, void *target,          \
                            size_t ahead) {                                                        \
    decode_batch((gguf_format){__VA_ARGS__}, blocks, floats, target, ahead);                       \
  }
GGUF_FORMATS(DEFINE_GGUF_DECODER)
#define GGUF_DECODER_OF(name, ...) decode_##name,
