// From a position in the data to the parameters that apply there. A row is the last axis.
#pragma once
#include "call.h"

typedef struct {
  const ann_grid *grid;
  size_t width, block, row_parameters;
  size_t position, column;
  size_t parameter; // the row's first
  struct {
    size_t index, phase, stride; // phase: the index within its block
  } outer[ANN_MAX_RANK];
} walk;

// Equal rows that one kernel call can take: blocks with a parameter each or, where blocks are
// single elements, rows that use the same parameters.
typedef struct {
  size_t rows, length, parameter;
} stretch;

enum { SHORT_ROW = TILE / 2 }; // rows up to this long are taken several at a time

static inline bool has_short_rows(const walk *w) {
  return w->width <= SHORT_ROW && w->grid->rank > 1;
}

static inline void open_walk(walk *w, const ann_grid *grid) {
  ann_axis last = grid->axes[grid->rank - 1];
  w->grid = grid;
  w->width = last.extent;
  w->block = last.block;
  w->position = w->column = w->parameter = 0;
  size_t stride = w->row_parameters = divide_up(last.extent, last.block);
  for (int axis = grid->rank - 2; axis >= 0; axis--) {
    w->outer[axis].index = w->outer[axis].phase = 0;
    w->outer[axis].stride = stride;
    stride *= divide_up(grid->axes[axis].extent, grid->axes[axis].block);
  }
}

static inline void walk_to(walk *w, size_t position) {
  const ann_axis *axes = w->grid->axes;
  size_t column = position - (w->position - w->column);
  int axis = w->grid->rank - 2;
  w->position = position;
  if (column < w->width) {
    w->column = column;
  } else if (column == w->width && axis >= 0 && w->outer[axis].index + 1 < axes[axis].extent) {
    // The next row, without dividing.
    w->column = 0;
    w->outer[axis].index++;
    if (++w->outer[axis].phase == axes[axis].block) {
      w->outer[axis].phase = 0;
      w->parameter += w->outer[axis].stride;
    }
  } else {
    w->column = position % w->width;
    w->parameter = 0;
    for (size_t rest = position / w->width; axis >= 0; rest /= axes[axis--].extent) {
      size_t index = w->outer[axis].index = rest % axes[axis].extent;
      w->outer[axis].phase = index % axes[axis].block;
      w->parameter += index / axes[axis].block * w->outer[axis].stride;
    }
  }
}

// Rows from this one on that use its parameters.
static inline size_t rows_alike(const walk *w) {
  int axis = w->grid->rank - 2;
  if (axis < 0)
    return 1;
  return min_size(w->grid->axes[axis].block - w->outer[axis].phase,
                  w->grid->axes[axis].extent - w->outer[axis].index);
}

static inline stretch stretch_ahead(const walk *w, size_t limit) {
  size_t room = min_size(w->width - w->column, limit);
  if (w->block == 1)
    return (stretch){room == w->width ? min_size(rows_alike(w), limit / room) : 1, room,
                     w->parameter + w->column};
  size_t length = min_size(w->block - w->column % w->block, room);
  return (stretch){length == w->block ? room / length : 1, length,
                   w->parameter + w->column / w->block};
}

// As many whole rows as fit in `limit`, from the start of one.
static inline brick brick_ahead(const walk *w, size_t limit) {
  int axis = w->grid->rank - 2;
  ann_axis rows = w->grid->axes[axis];
  brick ahead = {.slabs = 1,
                 .rows = min_size(rows.extent - w->outer[axis].index, limit / w->width),
                 .width = w->width,
                 .first_alike = rows.block - w->outer[axis].phase,
                 .row_block = rows.block,
                 .block = w->block,
                 .row_parameters = w->row_parameters};
  if (ahead.rows == rows.extent && axis > 0 && w->grid->axes[axis - 1].block == 1)
    ahead.slabs = min_size(w->grid->axes[axis - 1].extent - w->outer[axis - 1].index,
                           limit / w->width / rows.extent);
  return ahead;
}

static inline size_t elements_in(brick b) { return b.slabs * b.rows * b.width; }

static inline size_t parameters_in(brick b) {
  return b.slabs * divide_up(b.rows + b.row_block - b.first_alike, b.row_block) * b.row_parameters;
}
