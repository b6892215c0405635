// Every kernel, for one ISA. A target defines ISA_HEADER and KERNELS, and includes this. A second
// target does so with WORKS_IN_FLOAT64, and gets only the kernels that have a working type.
#pragma once
#include "decode.h"
#include "encode.h"
#include "expand.h"
#include "minmax.h"
#include "parameters.h"
#include "peaks.h"

#define REAL_KERNELS                                                                               \
  {                                                                                                \
      .type = {.storage = ANN_REAL, .size = sizeof(real)},                                         \
      .group = GROUPS_PER_STEP * GROUP,                                                            \
      .decode = decode,                                                                            \
      .encode = encode,                                                                            \
      .minmax_rows = minmax_rows,                                                                  \
      .minmax_columns = minmax_columns,                                                            \
      .merge_ranges = merge_ranges,                                                                \
      .clear_ranges = clear_ranges,                                                                \
      .finish_ranges = finish_ranges,                                                              \
      .peaks_of_rows = peaks_of_rows,                                                              \
      .peaks_of_columns = peaks_of_columns,                                                        \
      .match_peak = match_peak,                                                                    \
      .range_steps = range_steps,                                                                  \
      .check_values = check_values,                                                                \
      .check_ranges = check_ranges,                                                                \
      .repeat = repeat,                                                                            \
      .expand_brick = expand_brick,                                                                \
  }

#define JOINED(first, second) first##second
#define IN_FLOAT64(name) JOINED(name, _float64)
#ifndef FLOAT64_KERNELS
#define FLOAT64_KERNELS IN_FLOAT64(KERNELS)
#endif
extern const real_kernels FLOAT64_KERNELS;

#ifdef WORKS_IN_FLOAT64
const real_kernels FLOAT64_KERNELS = REAL_KERNELS;
#else
#include "affine_params.h"
#include "byte_peaks.h"
#include "bytes.h"
#include "channels.h"
#include "functions.h"
#include "gguf_decode.h"
#include "gguf_encode.h"
#include "lookup.h"
#include "nibbles.h"
#include "softmax_columns.h"
#include "transpose.h"

static const real_kernels in_float32 = REAL_KERNELS;

const kernels KERNELS = {
    .name = ISA_NAME,
    .divides_faster_than_it_looks_up = LANES > 1 && !DIVIDES_SLOWLY && !HAS_WIDE_TABLE,
    .float32 = &in_float32,
    .float64 = &FLOAT64_KERNELS,
    .functions = {FUNCTIONS(LOOP_OF)},
    .peaks_of_byte_rows = peaks_of_byte_rows,
    .peaks_of_byte_columns = peaks_of_byte_columns,
    .softmax_rows = softmax_rows,
    .softmax_columns = softmax_columns,
    .affine_params = affine_params,
    .arrange_table = arrange_table,
    .lookup = lookup,
    .split_channels = split_channels,
    .merge_channels = merge_channels,
    .copy_strided = copy_strided,
    .transpose = transpose,
    .change_signs = change_signs,
    .swap_bytes = swap_bytes,
    .pack_nibbles = pack_nibbles,
    .unpack_nibbles = unpack_nibbles,
    .encode_gguf = {ENCODED_GGUF_FORMATS(GGUF_ENCODER_OF)},
    .decode_gguf = {GGUF_FORMATS(GGUF_DECODER_OF)},
#if HAS_SHUFFLE
    .shuffle_rows = shuffle_rows,
#endif
#if HAS_STREAMING
    .stream = stream,
    .finish_streaming = finish_streaming,
#endif
};
#endif
