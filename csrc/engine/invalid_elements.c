#include <math.h>
#include "invalid_elements.h"
#include "spans.h"

static double get_ulp(enum ann_storage storage, double x) {
  int mantissa_bits = storage == ANN_FLOAT64   ? 52
                      : storage == ANN_FLOAT32 ? 23
                      : storage == ANN_FLOAT16 ? 10
                                               : 7;
  int min_exponent = storage == ANN_FLOAT64 ? -1022 : storage == ANN_FLOAT16 ? -14 : -126;
  int exponent = ilogb(x);
  return ldexp(1, (exponent > min_exponent ? exponent : min_exponent) - mantissa_bits);
}

static double get_parameter(const call *call, const void *values, size_t index) {
  return works_in_floats(call) ? ((const float *)values)[index] : ((const double *)values)[index];
}

// Whether saturating x would add more than one ULP of x to the error of rounding. The tolerance
// covers a scale and an offset that were derived from the data's range, and then rounded.
static bool is_out_of_range(const call *call, const span *rows, size_t index, double x) {
  size_t parameter_index = rows->per_element ? index % rows->length : index / rows->length;
  double scale = get_parameter(call, rows->scale, parameter_index);
  double add_offset = get_parameter(call, rows->add_offset, parameter_index);
  double quotient = works_in_floats(call) ? ((float)x - (float)add_offset) / (float)scale
                                          : (x - add_offset) / scale;
  double code = quotient + get_parameter(call, rows->offset, parameter_index);

  const ann_type *type = call->output.type;
  bool is_minifloat = type->storage == ANN_MINIFLOAT;
  double step = is_minifloat ? ldexp(1, ilogb(type->highest) - type->mantissa_bits) : 1;
  double margin_above = call->plan->encoding.rounding == ANN_FLOOR ? step : step / 2;
  double excess =
      fmax(rows->mask->min_valid - step / 2 - code, code - (rows->mask->max_valid + margin_above));
  const ann_type *input =
      is_float(call->input.type->storage) ? call->input.type : &call->reals->type;
  return excess > 0 && (isinf(x) || excess * fabs(scale) > get_ulp(input->storage, x));
}

ann_result find_invalid_element(const call *call, const span *rows, enum ann_storage floats,
                                const void *input, size_t position) {
  const ann_encoding *encoding = &call->plan->encoding;
  const ann_type type = {.storage = floats, .size = float_size(floats)};
  size_t count = rows->rows * rows->length;
  BUFFER(buffer, TILE);
  for (size_t done = 0; done < count; done += TILE) {
    size_t length = min_size(count - done, TILE);
    const double *values = as_reals(call->kernels->float64, &type, input, done, length, buffer);
    for (size_t i = 0; i < length; i++) {
      if (isnan(values[i]) && encoding->nan_bits < 0)
        return bad_value(ANN_SOURCE, position + done + i);
      if (encoding->checks_range && is_out_of_range(call, rows, done + i, values[i]))
        return bad_value(ANN_TARGET, position + done + i);
    }
  }
  // Without a range check, only a NaN stops an encoder. Another thread has overwritten it.
  return encoding->checks_range ? ANN_OK : bad_value(ANN_SOURCE, position);
}
