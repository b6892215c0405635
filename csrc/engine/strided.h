// A side's elements, taken in C order, whatever their strides, alignment and byte order.
#pragma once
#include "call.h"

// Rows of elements, with the bytes from one row to the next and from one element to the next.
typedef struct {
  char *first;
  ptrdiff_t row_bytes, element_bytes;
} rectangle;

void copy_rows(const kernels *k, rectangle from, rectangle to, size_t rows, size_t length,
               size_t size);

// Rows are runs of the innermost axis, in C order.
char *strided_address(const side *side, size_t row, size_t column);
char *find_strided_run(const side *side, size_t position, size_t *count);
// Writing may spoil `dense`.
void copy_strided_elements(const kernels *k, const side *side, size_t position, size_t count,
                           char *dense, bool writes);

// Whether neighbours in memory are in different rows, so that rectangles are the fast way to read.
bool is_transposed(const side *side);
// The same columns of rows that differ only along the second axis, from the position `corner` on.
void read_rectangle(const kernels *k, const side *side, size_t corner, size_t rows, size_t length,
                    char *dense);

// Where a kernel can reach rows of `length` from `position` on, and the elements from one to the
// next. It may lower `rows`. Null if they have to be copied.
const char *find_rows(const side *side, size_t position, size_t length, size_t *rows,
                      size_t *stride);

// Likewise for `width` columns, whose `rows` are `apart` positions from one another.
const char *find_columns(const side *side, size_t position, size_t width, size_t apart, size_t rows,
                         size_t *stride);

// Where a kernel can reach the elements from `position` on, which may lower `count`; or null if
// they have to be copied.
static inline char *find_run(const side *side, size_t position, size_t *count) {
  if (side->strides->rank)
    return find_strided_run(side, position, count);
  return side->data + position * side->type->size;
}

// Elements of the source: where they lie if it is dense, else copied to `buffer`.
static inline const char *read_source(const call *call, size_t position, size_t count,
                                      void *buffer) {
  if (!call->input.strides->rank)
    return call->input.data + position * call->input.type->size;
  copy_strided_elements(call->kernels, &call->input, position, count, buffer, false);
  return buffer;
}

// Where to put results for the target: in it if it is dense, else in `buffer`.
static inline char *open_target(const call *call, size_t position, void *buffer) {
  const side *output = &call->output;
  return output->strides->rank ? buffer : output->data + position * output->type->size;
}

// Finishes the write that `open_target` began.
static inline void close_target(const call *call, size_t position, size_t count, char *results) {
  if (call->output.strides->rank)
    copy_strided_elements(call->kernels, &call->output, position, count, results, true);
}
