// Decode, apply a function and encode, element by element.
#include "../engine/byte_table.h"
#include "ops.h"

// The length of rows that share more parameters than a cursor holds at once, or 0.
static size_t long_row_length(const ann_grid *grid) {
  ann_axis row = grid->axes[grid->rank - 1];
  bool is_shared = grid->rank > 1 && grid->axes[grid->rank - 2].block > 1;
  return is_shared && row.block == 1 && row.extent > WINDOW ? row.extent : 0;
}

// Strip by strip, so that each parameter is prepared once and not once a row.
static ann_result map_long_rows(pipeline *p, size_t length, size_t begin, size_t end) {
  size_t strip = divide_up(divide_up(length, divide_up(length, WINDOW)), MAX_GROUP) * MAX_GROUP;
  ann_result result = ANN_OK;
  for (size_t column = 0; column < length; column += strip)
    for (size_t row = begin - begin % length; row < end; row += length) {
      size_t first = max_size(row + column, begin);
      size_t last = min_size(row + min_size(column + strip, length), end);
      result = earlier(result, map_range(p, first, last));
    }
  return result;
}

static ann_result map_task(const void *context, int worker, size_t begin, size_t end) {
  (void)worker;
  pipeline *p = open_pipeline(context);
  size_t length =
      max_size(long_row_length(p->call->input.grid), long_row_length(p->call->output.grid));
  ann_result result = length ? map_long_rows(p, length, begin, end) : map_range(p, begin, end);
  close_pipeline(p);
  return result;
}

static ann_result share_map(const call *call) {
  return parallel_for(threads_for_call(call), bytes_of(call), call->layout->count, GRAIN, map_task,
                      call);
}

bool build_map_table(const call *call, ann_table *table) {
  if (call->input.grid->parameter_count > 1 || !gains_from_table(call))
    return false;
  build_table(open_pipeline(call), table);
  return true;
}

ann_result run_map(const call *given) {
  bool pays = given->layout->count >= TABLE_PAYS_FROM && gains_from_table(given);
  if (given->table ? given->table->isa == given->isa : !pays)
    return share_map(given);
  call call = *given;
  ann_table table;
  call.table = pays && build_map_table(given, &table) ? &table : NULL;
  return share_map(&call);
}
