#include "settle.h"
#include "../engine/ranges.h"
#include "../engine/spans.h"
#include "ops.h"

// Each scale is already a value of the type.
static void store_scales(const call *call, const float *restrict scales, size_t count,
                         enum ann_storage storage, uint8_t *restrict target) {
  if (storage != ANN_EXPONENT) {
    apply_function(call->kernels, FUNCTION_identity, ANN_FLOAT32, storage, scales, target, count);
    return;
  }
  for (size_t i = 0; i < count; i++) {
    uint32_t bits;
    memcpy(&bits, scales + i, sizeof bits);
    target[i] = bits >> 23;
  }
}

// Up to a tile of them.
static ann_result write_affine_params(const call *call, const float *ranges, size_t first,
                                      size_t count) {
  static const float one = 1;
  static const float zero = 0;
  const side *output = &call->output;
  const ann_type *zero_type = &output->offset.format->type;
  const ann_encoding nearest = {.rounding = ANN_HALF_EVEN,
                                .low = output->type->lowest,
                                .high = output->type->highest,
                                .nan_bits = -1};
  _Alignas(64) float zero_points[TILE];
  _Alignas(64) float narrow_scales[TILE];
  const ann_type *scale_type = &output->scale.format->type;
  void *stored = (char *)output->scale.value->data + first * scale_type->size;
  float *scales = scale_type->storage == ANN_FLOAT32 ? stored : narrow_scales;
  char *offsets = (char *)output->offset.value->data + first * zero_type->size;
  size_t valid_count = call->kernels->affine_params(
      ranges, count, output->type, call->plan->symmetric, call->input.type->storage,
      scale_type->storage, scales, zero_points);
  if (valid_count < count)
    return bad_value(ANN_OUTPUT_SCALE, first + valid_count);
  if (scales != stored)
    store_scales(call, scales, count, scale_type->storage, stored);
  span row = one_row(count, &one, &zero);
  if (call->plan->symmetric)
    memset(offsets, 0, count * zero_type->size);
  else
    encode_span(call->kernels->float32, zero_type, ANN_AFFINE, &nearest, ANN_FLOAT32, &row,
                zero_points, offsets);
  return ANN_OK;
}

char *output_ranges(const call *call, size_t first) {
  return (char *)call->output.ranges.value->data + first * range_size(call);
}

// Scales and zero points follow from ranges in float32, whatever the working type.
static ann_result settle(const call *call, bool checks, const ann_type *type, const void *ranges,
                         size_t first, size_t count) {
  bool is_affine = call->output.form == ANN_AFFINE;
  const real_kernels *k = is_affine ? call->kernels->float32 : call->reals;
  BUFFER(buffer, 2 * TILE);
  for (size_t done = 0; done < count; done += TILE) {
    size_t length = min_size(count - done, TILE);
    const void *own = as_reals(k, type, ranges, 2 * done, 2 * length, buffer);
    size_t bad = checks ? k->check_ranges(own, length) : length;
    ann_result result =
        is_affine && bad ? write_affine_params(call, own, first + done, bad) : ANN_OK;
    if (result || bad < length)
      return result ? result : bad_value(ANN_RANGES, first + done + bad);
    if (!is_affine && own != output_ranges(call, first + done))
      memcpy(output_ranges(call, first + done), own, length * range_size(call));
  }
  return ANN_OK;
}

ann_result settle_found(const call *call, void *ranges, size_t first, size_t count) {
  call->reals->finish_ranges(call->plan->nan_policy, ranges, count);
  bool checks = call->kind == ANN_DERIVE;
  if (!checks && ranges == output_ranges(call, first))
    return ANN_OK;
  return settle(call, checks, &call->reals->type, ranges, first, count);
}

ann_result run_settle(const call *call) {
  return settle(call, false, &call->ranges.format->type, call->ranges.value->data, 0,
                call->output.grid->parameter_count);
}
