// The greatest values along an axis, on (slabs, length, inner). To take several, inner must be 1.
#include "../engine/peak_tree.h"
#include "../engine/peaks.h"
#include "../engine/scratch.h"
#include "../engine/strided.h"
#include "ops.h"

#define CONVERT_EACH(to, from)                                                                     \
  for (size_t i = 0; i < count; i++)                                                               \
  ((to *)indices)[i] = from[i]

#define CONVERT_TO_INDICES(from)                                                                   \
  switch (is_top_k ? sizeof(intptr_t) : (size_t)call->output.type->size) {                         \
  case 1: CONVERT_EACH(uint8_t, from); break;                                                      \
  case 2: CONVERT_EACH(uint16_t, from); break;                                                     \
  case 4: CONVERT_EACH(uint32_t, from); break;                                                     \
  default: CONVERT_EACH(uint64_t, from);                                                           \
  }

// Up to a tile. Places in float32 are below 2^24, and go by way of int32, which has vector
// instructions.
static void write_indices(const call *call, size_t position, size_t count, bool are_floats,
                          const void *restrict places) {
  BUFFER(staged, TILE);
  bool is_top_k = call->kind == ANN_TOP_K;
  char *restrict indices =
      is_top_k ? (char *)(call->indices + position) : open_target(call, position, staged);
  if (are_floats)
    CONVERT_TO_INDICES((uint32_t)(int32_t)((const float *)places))
  else
    CONVERT_TO_INDICES((int64_t)((const double *)places))
  if (!is_top_k)
    close_target(call, position, count, indices);
}

// Of one line, whose first element is at `start`. Copies keep a zero's sign and a NaN's payload.
static void copy_values(const call *call, size_t start, size_t position, size_t count) {
  size_t size = call->input.type->size;
  for (size_t i = position; i < position + count; i++) {
    uint64_t buffer;
    const char *value =
        read_source(call, start + call->indices[i] * call->layout->inner, 1, &buffer);
    if (size == sizeof(float)) // a constant size spares a call
      memcpy(call->output.data + i * size, value, sizeof(float));
    else
      memcpy(call->output.data + i * size, value, size);
  }
}

// One for each of `count` lines, which start at `start` and then every `apart` elements.
static void write_peaks(const call *call, size_t start, size_t apart, size_t position, size_t count,
                        const void *restrict peaks, const void *places) {
  write_indices(call, position, count, works_in_floats(call), places);
  if (call->kind == ANN_ARGMAX)
    return;
  if (holds_bytes(call)) {
    char *restrict bytes = call->output.data + position;
    for (size_t i = 0; i < count; i++)
      bytes[i] = (int32_t)((const float *)peaks)[i];
    return;
  }
  for (size_t i = 0; i < count; i++)
    copy_values(call, start + i * apart, position + i, 1);
}

static ann_result rows_task(const void *context, int worker, size_t begin, size_t end) {
  (void)worker;
  const call *call = context;
  size_t length = call->layout->length;
  BUFFER(peaks, TILE);
  BUFFER(places, TILE);
  for (size_t row = begin; row < end; row += TILE) {
    size_t rows = min_size(end - row, TILE);
    find_row_peaks(call, row * length, rows, length, peaks, places);
    write_peaks(call, row * length, length, row, rows, peaks, places);
  }
  return ANN_OK;
}

// Work is counted in columns.
static ann_result columns_task(const void *context, int worker, size_t begin, size_t end) {
  (void)worker;
  const call *call = context;
  size_t inner = call->layout->inner;
  BUFFER(peaks, MAX_PEAK_COLUMNS + MAX_GROUP);
  BUFFER(places, MAX_PEAK_COLUMNS);
  for (size_t at = begin, width; at < end; at += width) {
    size_t column = at % inner;
    size_t left = min_size(end - at, inner - column);
    // A piece within one run of a cropped source is read where it lies.
    const ann_strides *strides = call->input.strides;
    if (strides->rank && strides->axes[0].extent >= MAX_GROUP)
      left = min_size(left, strides->axes[0].extent - column % strides->axes[0].extent);
    // A last piece narrower than a group would be slow.
    width = left <= MAX_PEAK_COLUMNS ? left : min_size(MAX_PEAK_COLUMNS, left - MAX_GROUP);
    size_t start = (at - column) * call->layout->length + column;
    find_column_peaks(call, start, width, peaks, places);
    write_peaks(call, start, 1, at, width, peaks, places);
  }
  return ANN_OK;
}

static ann_result several_of_short_rows_task(const void *context, int worker, size_t begin,
                                             size_t end) {
  (void)worker;
  const call *call = context;
  size_t length = call->layout->length;
  size_t count = call->plan->target_block;
  for (size_t first = begin, rows; first < end; first += rows) {
    rows = min_size(end - first, TILE / length);
    take_greatest_of_short_rows(call, first, rows, count, call->indices + first * count);
    for (size_t row = first; row < first + rows; row++)
      copy_values(call, row * length, row * count, count);
  }
  return ANN_OK;
}

// From a tree whose leaves are found.
static void select_in_row(const call *call, size_t row, char *tree) {
  if (call->kind == ANN_ARGMAX) {
    intptr_t place;
    take_greatest(call, row, tree, 1, &place);
    write_indices(call, row, 1, false, &(double){place});
    return;
  }
  size_t count = call->plan->target_block;
  take_greatest(call, row, tree, count, call->indices + row * count);
  copy_values(call, row * call->layout->length, row * count, count);
}

typedef struct {
  const call *call;
  const scratch *trees;
  size_t leaves, row;
} long_rows;

static ann_result long_rows_task(const void *context, int worker, size_t begin, size_t end) {
  const long_rows *work = context;
  char *tree = scratch_for(work->trees, worker);
  for (size_t row = begin; row < end; row++) {
    find_leaves(work->call, row, 0, work->leaves, tree);
    select_in_row(work->call, row, tree);
  }
  return ANN_OK;
}

static ann_result leaves_task(const void *context, int worker, size_t begin, size_t end) {
  (void)worker;
  const long_rows *work = context;
  find_leaves(work->call, work->row, begin, end, scratch_for(work->trees, 0));
  return ANN_OK;
}

// With too few rows to go round, threads share the leaves of each.
static ann_result select_in_trees(const call *call) {
  size_t length = call->layout->length;
  size_t rows = call->layout->count / length;
  int threads = threads_for_call(call);
  bool shares_leaves = rows < (size_t)threads;
  scratch trees;
  if (!open_scratch(&trees, tree_bytes(call) / sizeof(float), shares_leaves ? 1 : threads))
    return ANN_NO_MEMORY;
  long_rows work = {call, &trees, divide_up(length, BRANCHES), 0};
  if (!shares_leaves)
    parallel_for(trees.threads, bytes_of(call), rows, divide_up(GRAIN, length), long_rows_task,
                 &work);
  for (; shares_leaves && work.row < rows; work.row++) {
    parallel_for(threads, bytes_of(call) / rows, work.leaves, GRAIN / BRANCHES, leaves_task, &work);
    select_in_row(call, work.row, scratch_for(&trees, 0));
  }
  close_scratch(&trees);
  return ANN_OK;
}

// The task that takes many lines at once, or null where each is better off with a tree.
static task *task_for_lines(const call *call, size_t lines) {
  size_t length = call->layout->length;
  if (call->layout->inner > 1)
    return columns_task;
  if (call->plan->target_block > 1)
    return length <= MAX_SHORT_PEAK_ROW && lines >= PEAK_ROWS_AT_ONCE ? several_of_short_rows_task
                                                                      : NULL;
  bool suits_segments =
      length <= MAX_PEAK_ROW && lines >= PEAK_ROWS_AT_ONCE && has_readable_rows(call);
  return length <= MAX_PEAK_LENGTH || suits_segments ? rows_task : NULL;
}

ann_result run_select(const call *call) {
  size_t lines = call->layout->count / call->layout->length;
  task *work = task_for_lines(call, lines);
  if (!work)
    return select_in_trees(call);
  size_t grain = work == columns_task ? MAX_PEAK_COLUMNS : MAX_GROUP;
  return parallel_for(threads_for_call(call), bytes_of(call), lines, grain, work, call);
}
