// Finds the element that made an encoder return false.
#pragma once
#include "call.h"

// `input` holds the span's elements as `floats`, and the first is at index `position` of the call.
// Returns bad_value(ANN_SOURCE) for a NaN that has no code, bad_value(ANN_TARGET) for a value whose
// code would be outside the valid range, or ANN_OK if there is neither.
ann_result find_invalid_element(const call *call, const span *rows, enum ann_storage floats,
                                const void *input, size_t position);
