#include <float.h>
#include <math.h>
#include "check.h"
#include "operands.h"
#include "spans.h"

static inline value_rule rule_for(const ann_plan *plan, enum ann_operand operand) {
  const ann_side *side = belongs_to_input(operand) ? &plan->input : &plan->output;
  double smallest = plan->works_in_float64 ? DBL_TRUE_MIN : FLT_TRUE_MIN;
  double largest = plan->works_in_float64 ? DBL_MAX : FLT_MAX;
  if (operand == ANN_INPUT_SCALE || operand == ANN_OUTPUT_SCALE)
    return (value_rule){.low = side->takes_zero_scales ? 0 : smallest,
                        .high = largest,
                        .ignores_sign = side->form == ANN_AFFINE};
  if (side->form == ANN_STANDARD || operand == ANN_INPUT_ADD_OFFSET ||
      operand == ANN_OUTPUT_ADD_OFFSET)
    return (value_rule){.low = -largest, .high = largest};
  if (is_32_bit_integer(side->type.storage) || side->type.storage == ANN_MINIFLOAT)
    return (value_rule){.whole = true};
  return (value_rule){.low = side->type.lowest, .high = side->type.highest, .whole = true};
}

static bool is_good_number(const real_kernels *k, double number, value_rule rule) {
  double rounded = k->type.storage == ANN_FLOAT32 ? (float)number : number;
  if (rule.ignores_sign)
    rounded = fabs(rounded);
  if (rule.ignores_sign && rounded == 0 && number != 0) // a scale that the working type flushes
    return false;
  return rule.low <= rounded && rounded <= rule.high && (!rule.whole || (int)rounded == number);
}

// These return the index of the first bad item, or the count of items.
static size_t check_ranges(const real_kernels *k, const ann_type *type, const void *values,
                           size_t count) {
  BUFFER(buffer, TILE);
  for (size_t done = 0; done < count; done += TILE / 2) {
    size_t length = min_size(count - done, TILE / 2);
    size_t bad = k->check_ranges(as_reals(k, type, values, 2 * done, 2 * length, buffer), length);
    if (bad < length)
      return done + bad;
  }
  return count;
}

static size_t check_values(const real_kernels *k, const ann_type *type, const void *values,
                           size_t count, value_rule rule) {
  bool is_integer =
      !is_float(type->storage) && type->storage != ANN_MINIFLOAT && type->storage != ANN_EXPONENT;
  if (is_integer && !rule.ignores_sign && rule.low <= type->lowest && type->highest <= rule.high)
    return count;
  // As a float32, a zero point of 1 + 1e-9 would look whole, and a scale of 1e-60 would look like
  // 0.
  bool may_flush = rule.ignores_sign && rule.low == 0 && k->type.storage == ANN_FLOAT32;
  if ((rule.whole || may_flush) && type->storage == ANN_FLOAT64) {
    size_t good = 0;
    while (good < count && is_good_number(k, ((const double *)values)[good], rule))
      good++;
    return good;
  }
  BUFFER(buffer, TILE);
  for (size_t done = 0; done < count; done += TILE) {
    size_t length = min_size(count - done, TILE);
    size_t bad = k->check_values(as_reals(k, type, values, done, length, buffer), length, rule);
    if (bad < length)
      return done + bad;
  }
  return count;
}

ann_result check_parameters(const real_kernels *k, const ann_job *job) {
#pragma GCC unroll ANN_OPERAND_COUNT
  for (enum ann_operand operand = ANN_INPUT_SCALE; operand < ANN_OPERAND_COUNT; operand++) {
    const ann_format *format = &job->plan->formats[operand];
    const ann_value *value = &job->operands[operand];
    if (!format->type.size || format->is_written)
      continue;
    // Every e8m0 scale decodes: 255 marks a block of NaN.
    if (operand == ANN_INPUT_SCALE && format->type.storage == ANN_EXPONENT &&
        job->plan->input.form == ANN_AFFINE)
      continue;
    size_t count = values_in(job, operand);
    size_t good;
    if (holds_ranges(operand)) {
      count /= 2;
      good = check_ranges(k, &format->type, value->data, count);
    } else {
      value_rule rule = rule_for(job->plan, operand);
      good = value->data ? check_values(k, &format->type, value->data, count, rule)
                         : is_good_number(k, value->number, rule);
    }
    if (good < count)
      return bad_value(operand, good);
  }
  return ANN_OK;
}
