// A function of one byte with one set of parameters is a table, built by the pipeline it replaces.
#pragma once
#include "pipeline.h"

// Elements from which a table repays building it for one call.
enum { TABLE_PAYS_FROM = 2048 };

// Whether a table would be faster, for elements that share the input's parameters.
bool gains_from_table(const call *call);
const uint8_t *every_byte(void);
// Both cursors must be uniform.
void build_table(pipeline *p, ann_table *table);
ann_result look_up(const pipeline *p, size_t position, size_t count, const char *source,
                   char *target);
