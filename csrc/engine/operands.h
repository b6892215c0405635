// What each parameter operand is.
#pragma once
#include "call.h"

static inline bool belongs_to_input(enum ann_operand operand) {
  return operand == ANN_INPUT_SCALE || operand == ANN_INPUT_OFFSET ||
         operand == ANN_INPUT_ADD_OFFSET || operand == ANN_INPUT_RANGES;
}

static inline bool holds_ranges(enum ann_operand operand) {
  return operand == ANN_INPUT_RANGES || operand == ANN_OUTPUT_RANGES || operand == ANN_RANGES;
}

static inline size_t values_in(const ann_job *job, enum ann_operand operand) {
  const ann_grid *grid = belongs_to_input(operand) ? &job->layout->input : &job->layout->output;
  if (job->plan->formats[operand].is_single)
    return 1;
  return holds_ranges(operand) ? 2 * grid->parameter_count : grid->parameter_count;
}
