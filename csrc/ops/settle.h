// From the ranges of items to the output's parameters.
#pragma once
#include "../engine/call.h"

// Where the output holds its ranges from item `first` on.
char *output_ranges(const call *call, size_t first);
// For `count` items from `first` on, whose ranges have just been gathered.
ann_result settle_found(const call *call, void *ranges, size_t first, size_t count);
