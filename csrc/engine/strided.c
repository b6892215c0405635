#include <stdlib.h>
#include "strided.h"

// Rows this long repay a kernel call each.
enum { LONG_ROW = TILE / 4 };
enum { CLOSE_BYTES = 128 };

char *strided_address(const side *side, size_t row, size_t column) {
  const ann_stride *axes = side->strides->axes;
  char *address = side->data + (ptrdiff_t)column * axes[0].bytes;
  for (int axis = 1; row; row /= axes[axis++].extent)
    address += (ptrdiff_t)(row % axes[axis].extent) * axes[axis].bytes;
  return address;
}

char *find_strided_run(const side *side, size_t position, size_t *count) {
  ann_stride row = side->strides->axes[0];
  if (row.bytes != side->type->size || row.extent < LONG_ROW || side->strides->is_swapped)
    return NULL;
  size_t column = position % row.extent;
  char *address = strided_address(side, position / row.extent, column);
  if ((uintptr_t)address % side->type->size)
    return NULL;
  *count = min_size(*count, row.extent - column);
  return address;
}

// Pixels of a few channels, into dense rows: from planes, or from pixels of any other layout.
// Returns how many it has done.
static size_t pack_pixels(const kernels *k, rectangle from, char *dense, size_t rows, size_t length,
                          size_t size) {
  enum { FEWEST = 32 };
  if (rows < FEWEST || length < 2)
    return 0;
  if (from.row_bytes == (ptrdiff_t)size && length <= MAX_SHUFFLED_CHANNELS) {
    void *planes[MAX_SHUFFLED_CHANNELS];
    for (ptrdiff_t i = 0; i < (ptrdiff_t)length; i++)
      planes[i] = from.first + i * from.element_bytes;
    k->merge_channels(dense, planes, length, size, rows);
    return rows;
  }
  return k->shuffle_rows ? k->shuffle_rows(from.first, from.row_bytes, from.element_bytes, dense,
                                           size, rows, length)
                         : 0;
}

void copy_rows(const kernels *k, rectangle from, rectangle to, size_t rows, size_t length,
               size_t size) {
  if (to.element_bytes == (ptrdiff_t)size && to.row_bytes == (ptrdiff_t)(length * size)) {
    ptrdiff_t done = pack_pixels(k, from, to.first, rows, length, size);
    if (!(rows -= done))
      return;
    from.first += done * from.row_bytes;
    to.first += done * to.row_bytes;
  }
  bool is_turned = from.row_bytes == (ptrdiff_t)size && to.element_bytes == (ptrdiff_t)size;
  if (is_turned &&
      k->transpose(from.first, from.element_bytes, to.first, to.row_bytes, size, rows, length))
    return;
  // Short rows go column by column, so that each call has some length. So does a transposed source,
  // unless its columns lie so close together that reading across them wastes nothing.
  bool has_far_columns = is_turned && rows >= 8 && llabs(from.element_bytes) > CLOSE_BYTES;
  if (!has_far_columns && (length >= 8 || rows <= length)) {
    for (ptrdiff_t i = 0; i < (ptrdiff_t)rows; i++)
      k->copy_strided(from.first + i * from.row_bytes, from.element_bytes,
                      to.first + i * to.row_bytes, to.element_bytes, size, length);
    return;
  }
  for (ptrdiff_t row = 0; row < (ptrdiff_t)rows; row += TILE)
    for (ptrdiff_t i = 0; i < (ptrdiff_t)length; i++)
      k->copy_strided(from.first + row * from.row_bytes + i * from.element_bytes, from.row_bytes,
                      to.first + row * to.row_bytes + i * to.element_bytes, to.row_bytes, size,
                      min_size(rows - row, TILE));
}

void copy_strided_elements(const kernels *k, const side *side, size_t position, size_t count,
                           char *dense, bool writes) {
  size_t size = side->type->size;
  if (side->strides->is_swapped && writes)
    k->swap_bytes(dense, size, count);
  for (size_t done = 0; done < count;) {
    ann_stride row = side->strides->axes[0];
    ann_stride rows = side->strides->axes[1];
    size_t column = (position + done) % row.extent;
    size_t first_row = (position + done) / row.extent;
    row.extent = min_size(row.extent - column, count - done);
    rows.extent =
        column ? 1 : min_size(rows.extent - first_row % rows.extent, (count - done) / row.extent);
    rectangle strided = {strided_address(side, first_row, column), rows.bytes, row.bytes};
    rectangle packed = {dense + done * size, row.extent * size, size};
    copy_rows(k, writes ? packed : strided, writes ? strided : packed, rows.extent, row.extent,
              size);
    done += rows.extent * row.extent;
  }
  if (side->strides->is_swapped && !writes)
    k->swap_bytes(dense, size, count);
}

bool is_transposed(const side *side) {
  enum { FEWEST_ROWS = 4 };
  const ann_stride *axes = side->strides->axes;
  return side->strides->rank && axes[1].bytes == side->type->size && axes[1].extent >= FEWEST_ROWS;
}

void read_rectangle(const kernels *k, const side *side, size_t corner, size_t rows, size_t length,
                    char *dense) {
  const ann_stride *axes = side->strides->axes;
  size_t size = side->type->size;
  rectangle from = {strided_address(side, corner / axes[0].extent, corner % axes[0].extent),
                    axes[1].bytes, axes[0].bytes};
  copy_rows(k, from, (rectangle){dense, length * size, size}, rows, length, size);
  if (side->strides->is_swapped)
    k->swap_bytes(dense, size, rows * length);
}

const char *find_rows(const side *side, size_t position, size_t length, size_t *rows,
                      size_t *stride) {
  ptrdiff_t size = side->type->size;
  if (!side->strides->rank)
    return side->data + position * size;
  const ann_stride *axes = side->strides->axes;
  if (axes[0].extent != length || position % length || axes[0].bytes != size ||
      axes[1].bytes <= 0 || side->strides->is_swapped)
    return NULL;
  const char *first = strided_address(side, position / length, 0);
  if (((uintptr_t)first | axes[1].bytes) % size)
    return NULL;
  *rows = min_size(*rows, axes[1].extent - position / length % axes[1].extent);
  *stride = axes[1].bytes / size;
  return first;
}

// Rows along one axis are evenly spaced, so the first two give the stride.
const char *find_columns(const side *side, size_t position, size_t width, size_t apart, size_t rows,
                         size_t *stride) {
  ptrdiff_t size = side->type->size;
  *stride = apart;
  if (!side->strides->rank)
    return side->data + position * size;
  ann_stride run = side->strides->axes[0];
  if (run.bytes != size || position % run.extent + width > run.extent || rows < 2 ||
      side->strides->is_swapped)
    return NULL;
  const char *first = strided_address(side, position / run.extent, position % run.extent);
  size_t below = position + apart;
  ptrdiff_t bytes = strided_address(side, below / run.extent, below % run.extent) - first;
  *stride = bytes / size;
  return bytes > 0 && ((uintptr_t)first | bytes) % size == 0 ? first : NULL;
}
