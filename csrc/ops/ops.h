// One function for each ann_kind. Each may assume that the parameters have been checked.
#pragma once
#include "../engine/call.h"

ann_result run_map(const call *call);
ann_result run_softmax(const call *call);
ann_result run_pixels(const call *call);
ann_result run_derive(const call *call); // ANN_FIND_RANGES too
ann_result run_settle(const call *call);
ann_result run_select(const call *call); // ANN_ARGMAX and ANN_TOP_K
ann_result run_to_gguf(const call *call);
ann_result run_from_gguf(const call *call);

// False if the map would not use a table.
bool build_map_table(const call *call, ann_table *table);
