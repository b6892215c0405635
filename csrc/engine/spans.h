// Kernels on any length: what is shorter than a group runs on a padded copy.
#pragma once
#include "call.h"

span one_row(size_t length, const void *scale, const void *offset);
void decode_span(const real_kernels *k, const ann_type *type, enum ann_form form,
                 enum ann_storage floats, const span *rows, const void *source, void *target);
bool encode_span(const real_kernels *k, const ann_type *type, enum ann_form form,
                 const ann_encoding *encoding, enum ann_storage floats, const span *rows,
                 const void *source, void *target);
void apply_function(const kernels *k, enum function function, enum ann_storage from,
                    enum ann_storage to, const void *source, void *target, size_t count);
// Elements from `first` on as reals: in place if they are that already, else in `buffer`.
const void *as_reals(const real_kernels *k, const ann_type *type, const void *values, size_t first,
                     size_t count, void *buffer);
