// From ranges to the scales and zero points that fit them, in float32 arithmetic.
#pragma once
#include "floats.h"
#include "parameters.h"

INLINE vf nearest_whole(vf x) { return x + ROUNDING_MAGIC - ROUNDING_MAGIC; }

// The greatest power of two that is not above a normal x.
INLINE vf binade_of(vf x) { return as_float(as_bits(x) & EXPONENT_BITS); }

// For float16 and bfloat16. Any other input is rounded to float32.
INLINE float get_max_finite(enum ann_storage storage) {
  return storage == ANN_FLOAT16 ? 65504 : storage == ANN_BFLOAT16 ? 0x1.FEp127f : FLT_MAX;
}

// The ULP of x in float16 or bfloat16.
INLINE vf get_narrow_ulp(enum ann_storage storage, vf x) {
  return storage == ANN_FLOAT16 ? greater(binade_of(x) * 0x1p-10f, splat(0x1p-24f))
                                : binade_of(x) * 0x1p-7f;
}

// The greatest scale of that storage whose product with step_count is at most max_value.
INLINE vf get_max_scale(enum ann_storage storage, vf step_count, float max_value) {
  step_count = greater(step_count, splat(1));
  vf scale = max_value / step_count;
  scale =
      choose(is_less(splat(max_value), scale * step_count), as_float(as_bits(scale) - 1), scale);
  if (storage == ANN_FLOAT32)
    return scale;
  vf ulp = get_narrow_ulp(storage, scale); // GCC 12 can lose a mask of the low 16 bits here
  return to_float(truncate_to_int(scale / ulp)) * ulp;
}

// How many steps the outermost code in use lies from the zero point. `capacity` has the steps from
// the zero point to the type's lowest and highest code. Float codes use them all.
INLINE vf count_used_steps(vf scale, bounds range, bounds capacity, const ann_type *type) {
  if (type->storage == ANN_MINIFLOAT)
    return capacity.high;
  return greater(lesser(nearest_whole(-range.low / scale), capacity.low),
                 lesser(nearest_whole(range.high / scale), capacity.high));
}

// Rounding can take an end of the range to a code that decodes to more than max_value. The scale
// then becomes the greatest that keeps that code within it, and with a float32 scale no value moves
// to a code further out. A narrow scale drops by more, so if that happens it must cover every code.
INLINE vf keep_ends_finite(vf scale, bounds range, vf zero, const ann_type *type,
                           enum ann_storage scale_storage, float max_value) {
  zero = lesser(greater(nearest_whole(zero), splat(type->lowest)), splat(type->highest));
  bounds capacity = {zero - type->lowest, type->highest - zero};
  for (int pass = 0; pass < (scale_storage == ANN_FLOAT32 ? 1 : 2); pass++) {
    vf used_steps = count_used_steps(scale, range, capacity, type);
    vf covered_steps = pass ? greater(capacity.low, capacity.high) : used_steps;
    scale = choose(is_less(splat(max_value), scale * used_steps),
                   get_max_scale(scale_storage, covered_steps, max_value), scale);
  }
  return scale;
}

// Whether the range is more than half a step too wide for the codes at that scale.
INLINE vm is_too_small(vf scale, vf width, float levels, const ann_type *type) {
  vf top_step = type->storage == ANN_MINIFLOAT
                    ? binade_of(splat(type->highest)) * power_of_two(-type->mantissa_bits)
                    : splat(1);
  return is_less(scale * (levels + top_step * 0.5f), width);
}

// The nearest float16 or bfloat16, or the next one up if that is too small.
INLINE vf narrow_scale(enum ann_storage storage, vf scale, vf width, float levels,
                       const ann_type *type) {
  vf ulp = get_narrow_ulp(storage, scale);
  vf nearest = nearest_whole(scale / ulp) * ulp;
  nearest = choose(is_too_small(nearest, width, levels, type), nearest + ulp, nearest);
  return lesser(nearest, splat(get_max_finite(storage)));
}

// OCP's rule for the MX formats: the peak goes to the codes' highest binade.
static void power_of_two_scales(const float *ranges, size_t count, const ann_type *type,
                                float *scales) {
  vf gain = 1 / binade_of(splat(type->highest));
  for (size_t i = 0; i < count; i += LANES) {
    bounds range = load_ranges(ranges + 2 * i, count - i);
    vf peak = greater(-range.low, range.high);
    store_up_to(scales + i, count - i, greater(binade_of(peak) * gain, splat(0x1p-127f)));
  }
}

static size_t affine_params(const float *ranges, size_t count, const ann_type *type, bool symmetric,
                            enum ann_storage input_storage, enum ann_storage scale_storage,
                            float *scales, float *zero_points) {
  if (scale_storage == ANN_EXPONENT) {
    power_of_two_scales(ranges, count, type, scales);
    return count;
  }
  float max_value = get_max_finite(input_storage);
  float lowest = type->lowest;
  float levels = symmetric ? type->highest : type->highest - lowest;
  for (size_t i = 0; i < count; i += LANES) {
    bounds range = widened(load_ranges(ranges + 2 * i, count - i), splat(0), splat(0));
    vf width = symmetric ? greater(-range.low, range.high) : range.high - range.low;
    vf scale = width / levels;
    bool is_any_huge = any(is_less(splat(max_value), width * 4));
    if (RARELY(is_any_huge))
      scale = choose(overflowed(width), halved_step(range, levels) * 2, scale);
    scale = choose(is_less(splat(0), width), greater(scale, splat(FLT_MIN)), splat(1));
    if (scale_storage == ANN_FLOAT16) {
      vm overflows = is_too_small(splat(get_max_finite(ANN_FLOAT16)), width, levels, type);
      if (RARELY(any(overflows)))
        return i + __builtin_ctz(equal_lanes(choose(overflows, splat(1), splat(0)), splat(1)));
    }
    if (scale_storage != ANN_FLOAT32)
      scale = narrow_scale(scale_storage, scale, width, levels, type);
    // Left unrounded: encoding it as a code rounds and clamps.
    vf zero = symmetric ? splat(0) : lowest - range.low / scale;
    if (RARELY(is_any_huge))
      scale = keep_ends_finite(scale, range, zero, type, scale_storage, max_value);
    store_up_to(scales + i, count - i, scale);
    store_up_to(zero_points + i, count - i, zero);
  }
  return count;
}
