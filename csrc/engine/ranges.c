#include "ranges.h"
#include "spans.h"
#include "strided.h"

enum { FOLDED_ROWS = 16, WIDENED = 2 * TILE, FEWEST_SLABS = 8, MOST_SLABS = 256 };

static bool skips_nan(const call *call) { return call->plan->nan_policy != ANN_KEEP_NAN; }

// Rows narrower than a vector are read FOLDED_ROWS at a time, as one row of whole vectors.
static void gather_columns(const call *call, const char *values, size_t rows, size_t width,
                           char *ranges) {
  const real_kernels *k = call->reals;
  if (width < FOLDED_ROWS && rows >= 8 * FOLDED_ROWS) {
    BUFFER(folded, 2 * FOLDED_ROWS * FOLDED_ROWS);
    k->clear_ranges(folded, FOLDED_ROWS * width);
    k->minmax_columns(skips_nan(call), values, rows / FOLDED_ROWS, FOLDED_ROWS * width, folded);
    for (size_t row = 0; row < FOLDED_ROWS; row++)
      k->merge_ranges(folded + row * width * range_size(call), width, ranges, 1);
    values += (rows - rows % FOLDED_ROWS) * width * k->type.size;
    rows %= FOLDED_ROWS;
  }
  k->minmax_columns(skips_nan(call), values, rows, width, ranges);
}

// Rows of a few elements are turned into columns.
static void gather_short_rows(const call *call, const char *values, size_t rows, size_t length,
                              char *ranges) {
  enum { COLUMNS = 256 };
  size_t size = call->reals->type.size;
  BUFFER(turned, MAX_SHUFFLED_CHANNELS * COLUMNS);
  for (size_t row = 0; row < rows; row += COLUMNS) {
    size_t count = min_size(rows - row, COLUMNS);
    size_t plane = count * size;
    void *planes[] = {turned, turned + plane, turned + 2 * plane, turned + 3 * plane};
    call->kernels->split_channels(values + row * length * size, planes, length, size, count);
    call->reals->minmax_columns(skips_nan(call), turned, length, count,
                                ranges + row * range_size(call));
  }
}

// Many rows with the same parameters, which are in blocks: columns first, and then their blocks.
static void gather_blocks_of_columns(const call *call, const char *values, brick b, char *ranges) {
  size_t pair = range_size(call);
  BUFFER(columns, 2 * SHORT_ROW);
  call->reals->clear_ranges(columns, b.width);
  gather_columns(call, values, b.rows, b.width, columns);
  for (size_t first = 0; first < b.width; first += b.block, ranges += pair)
    call->reals->merge_ranges(columns + first * pair, min_size(b.block, b.width - first), ranges,
                              0);
}

// The same item of each slab, which is `rows` by `length` elements.
static void gather_item_of_slabs(const call *call, const char *values, brick b, size_t rows,
                                 size_t length, char *ranges) {
  const real_kernels *k = call->reals;
  size_t size = k->type.size;
  size_t stride = b.rows * b.width;
  if (rows == 1 && length > MAX_SHUFFLED_CHANNELS) {
    k->minmax_rows(skips_nan(call), values, b.slabs, length, stride, ranges, false);
    return;
  }
  BUFFER(turned, WIDENED);
  char *next = turned;
  for (size_t row = 0; row < rows; row++)
    for (size_t i = 0; i < length; i++, next += b.slabs * size)
      call->kernels->copy_strided(values + (row * b.width + i) * size, stride * size, next, size,
                                  size, b.slabs);
  k->minmax_columns(skips_nan(call), turned, rows * length, b.slabs, ranges);
}

// Many small slabs: a kernel call for each item would cost more than its work, so each call takes
// the same item of every slab.
static void gather_slabs(const call *call, const char *values, brick b, char *ranges) {
  size_t slab_parameters = parameters_in(b) / b.slabs;
  BUFFER(found, 2 * MOST_SLABS);
  for (size_t row = 0; row < b.rows; row += b.row_block)
    for (size_t column = 0; column < b.width; column += b.block, ranges += range_size(call)) {
      call->reals->clear_ranges(found, b.slabs);
      gather_item_of_slabs(call, values + (row * b.width + column) * call->reals->type.size, b,
                           min_size(b.row_block, b.rows - row), min_size(b.block, b.width - column),
                           found);
      call->reals->merge_ranges(found, b.slabs, ranges, slab_parameters);
    }
}

// The rows ahead as small slabs that start at a block's edge, or as no slabs.
static brick small_slabs_ahead(const walk *w, size_t limit) {
  brick b = brick_ahead(w, min_size(limit, WIDENED));
  if (b.slabs == 1) {
    b.slabs = b.first_alike == b.row_block ? b.rows / b.row_block : 0;
    b.rows = b.row_block;
  }
  b.slabs = b.slabs < FEWEST_SLABS ? 0 : min_size(b.slabs, MOST_SLABS);
  return b;
}

// A stretch of rows or blocks.
static void gather_stretch(const call *call, const walk *w, const char *values, stretch ahead,
                           bool prefetches, char *ranges) {
  if (w->block == 1)
    gather_columns(call, values, ahead.rows, ahead.length, ranges);
  else if (ahead.length <= MAX_SHUFFLED_CHANNELS && ahead.rows >= MAX_GROUP)
    gather_short_rows(call, values, ahead.rows, ahead.length, ranges);
  else
    call->reals->minmax_rows(skips_nan(call), values, ahead.rows, ahead.length, ahead.length,
                             ranges, prefetches);
}

// What to take in place of a short stretch: small slabs, one slab of rows alike, or no slabs.
static brick brick_for(const walk *w, size_t limit) {
  brick slabs = small_slabs_ahead(w, limit);
  size_t rows = min_size(rows_alike(w), limit / w->width);
  return !slabs.slabs && w->block > 1 && rows >= FEWEST_SLABS ? brick_ahead(w, rows * w->width)
                                                              : slabs;
}

void gather_ranges(const call *call, walk *w, size_t begin, size_t end, size_t first,
                   char *ranges) {
  const ann_type *type = call->input.type;
  // Encoding a small batch takes longer than this does, so it is the one to fetch the next batch.
  bool prefetches = call->kind == ANN_FIND_RANGES || end - begin > BATCH;
  bool is_in_place = holds_reals(call) && !call->input.strides->rank;
  BUFFER(buffer, WIDENED);
  BUFFER(gathered, WIDENED);
  while (begin < end) {
    walk_to(w, begin);
    size_t limit = is_in_place ? end - begin : min_size(end - begin, WIDENED);
    stretch ahead = stretch_ahead(w, limit);
    size_t count = ahead.rows * ahead.length;
    bool is_short = has_short_rows(w) && w->column == 0 && count <= WIDENED / FEWEST_SLABS;
    brick rows = is_short ? brick_for(w, limit) : (brick){0};
    if (rows.slabs)
      count = elements_in(rows);
    const char *values =
        as_reals(call->reals, type, read_source(call, begin, count, gathered), 0, count, buffer);
    char *own = ranges + (ahead.parameter - first) * range_size(call);
    if (rows.slabs > 1)
      gather_slabs(call, values, rows, own);
    else if (rows.slabs == 1)
      gather_blocks_of_columns(call, values, rows, own);
    else
      gather_stretch(call, w, values, ahead, prefetches, own);
    begin += count;
  }
}
