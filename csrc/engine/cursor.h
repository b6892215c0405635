// Turns a side's parameters, whatever their type and layout, into spans that kernels run fast.
#pragma once
#include "walk.h"

enum { WINDOW = MAX_PARAMETERS }; // held as reals at a time

enum parameter_name { SCALE, OFFSET, ADD_OFFSET, PARAMETER_COUNT };

typedef union {
  float float32;
  double float64;
} real_value;

typedef struct {
  bool is_shared;
  real_value value;
  const char *window;
} parameter;

typedef struct {
  BUFFER(converted, WINDOW + MAX_GROUP);
  BUFFER(expanded, TILE + 2 * SHORT_ROW + MAX_GROUP); // one an element
} parameter_buffers;

typedef struct {
  const real_kernels *kernels;
  const side *side;
  size_t size;    // of a real
  bool is_packed; // only then is ADD_OFFSET in use
  bool is_output, is_uniform, has_huge_steps;
  size_t window_first, window_count, readable;
  size_t pattern_parameter, pattern_length; // of the repeating row in `expanded`
  parameter parameters[PARAMETER_COUNT];
  walk walk;
  parameter_buffers buffers[PARAMETER_COUNT];
} cursor;

void open_cursor(cursor *c, const real_kernels *k, const side *side, bool is_output);
// Drops what was read, and reads only the first `count` parameters: the rest are not derived yet.
void limit_cursor(cursor *c, size_t count);
// Uses one of the parameters for every element.
void pin_cursor(cursor *c, size_t index);
// Covers at least one element from `position` on, and at most `limit`.
span next_span(cursor *c, size_t position, size_t limit);
