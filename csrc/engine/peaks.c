#include <math.h>
#include "peaks.h"
#include "spans.h"
#include "strided.h"

static bool suits_kernels(const call *call) { return holds_bytes(call) || holds_reals(call); }

const char *read_reals(const call *call, size_t position, size_t count, char *buffer) {
  BUFFER(gathered, TILE);
  const char *elements = read_source(call, position, count, holds_reals(call) ? buffer : gathered);
  return as_reals(call->reals, call->input.type, elements, 0, count, buffer);
}

static void call_row_kernel(const call *call, const void *values, size_t rows, size_t length,
                            size_t stride, void *peaks, void *places) {
  if (holds_bytes(call))
    call->kernels->peaks_of_byte_rows(call->input.type->lowest < 0, values, rows, length, stride,
                                      peaks, places);
  else
    call->reals->peaks_of_rows(values, rows, length, stride, peaks, places);
}

// `peaks` needs room for a group more.
static void clear_peaks(const call *call, size_t count, char *peaks, char *places) {
  BUFFER(lowest, 1);
  set_real(call, lowest, 0, -INFINITY);
  call->reals->repeat(lowest, 1, count, peaks);
  memset(places, 0, count * call->reals->type.size);
}

static size_t first_place_of(const call *call, double peak, const char *values, size_t count) {
  double next;
  size_t place = 0;
  while (isnan(peak) && place + 1 < count && !isnan(real_at(call, values, place)))
    place++;
  uint64_t matches = call->reals->match_peak(values, count, peak, &next);
  return matches ? (size_t)__builtin_ctzll(matches) : place;
}

// Rows too long for a kernel go in segments, whose peaks are the columns of a small matrix. Bytes
// come with their places at no cost, and reals are searched again only in the segment that wins.
static void find_peaks_in_segments(const call *call, const char *values, size_t rows, size_t length,
                                   size_t stride, char *peaks, char *places) {
  enum { CELLS = MAX_PEAK_ROW / BRANCHES * PEAK_ROWS_AT_ONCE };
  size_t size = call->reals->type.size;
  size_t element = holds_bytes(call) ? 1 : size;
  size_t segment = holds_bytes(call) ? MAX_PEAK_LENGTH : BRANCHES;
  size_t segments = divide_up(length, segment);
  BUFFER(own_peaks, CELLS);
  BUFFER(best_peaks, PEAK_ROWS_AT_ONCE + MAX_GROUP);
  float own_places[CELLS];
  for (size_t i = 0; i < segments; i++)
    call_row_kernel(call, values + i * segment * element, rows,
                    min_size(length - i * segment, segment), stride, own_peaks + i * rows * size,
                    holds_bytes(call) ? own_places + i * rows : NULL);
  clear_peaks(call, rows, best_peaks, places);
  call->reals->peaks_of_columns(own_peaks, segments, rows, rows, 0, best_peaks, places);
  memcpy(peaks, best_peaks, rows * size);
  for (size_t row = 0; row < rows; row++) {
    size_t best = real_at(call, places, row);
    size_t start = best * segment;
    size_t place = holds_bytes(call) ? (size_t)own_places[best * rows + row]
                                     : first_place_of(call, real_at(call, peaks, row),
                                                      values + (row * stride + start) * size,
                                                      min_size(length - start, segment));
    set_real(call, places, row, start + place);
  }
}

bool has_readable_rows(const call *call) {
  size_t rows = 1;
  size_t stride;
  return suits_kernels(call) && find_rows(&call->input, 0, call->layout->length, &rows, &stride);
}

void find_row_peaks(const call *call, size_t position, size_t rows, size_t length, char *peaks,
                    char *places) {
  size_t size = call->reals->type.size;
  BUFFER(gathered, MAX_PEAK_ROW);
  BUFFER(widened, MAX_PEAK_ROW);
  for (size_t done = 0, count; done < rows; done += count) {
    size_t at = position + done * length;
    size_t stride = length;
    count = length > MAX_PEAK_LENGTH ? min_size(rows - done, PEAK_ROWS_AT_ONCE) : rows - done;
    bool is_readable = suits_kernels(call);
    const void *values = is_readable ? find_rows(&call->input, at, length, &count, &stride) : NULL;
    if (!values) {
      count = min_size(count, MAX_PEAK_ROW / length);
      values = read_source(call, at, count * length, gathered);
    }
    if (!is_readable)
      values = as_reals(call->reals, call->input.type, values, 0, count * length, widened);
    void *own_peaks = peaks + done * size;
    void *own_places = places ? places + done * size : NULL;
    if (length > MAX_PEAK_LENGTH)
      find_peaks_in_segments(call, values, count, length, stride, own_peaks, own_places);
    else
      call_row_kernel(call, values, count, length, stride, own_peaks, own_places);
  }
}

void find_column_peaks(const call *call, size_t position, size_t width, char *peaks, char *places) {
  // Few enough rows at once for the prefetcher to follow them all.
  enum { BAND = 8 };
  const real_kernels *k = call->reals;
  size_t length = call->layout->length;
  size_t inner = call->layout->inner;
  size_t stride;
  const char *corner = find_columns(&call->input, position, width, inner, length, &stride);
  clear_peaks(call, width, peaks, places);
  BUFFER(buffer, TILE);
  for (size_t row = 0, rows; row < length; row += rows) {
    size_t at = position + row * inner;
    const void *first = corner ? corner + row * stride * call->input.type->size : NULL;
    if (corner && holds_bytes(call) && width >= k->group) {
      rows = min_size(length - row, MAX_PEAK_LENGTH);
      call->kernels->peaks_of_byte_columns(call->input.type->lowest < 0, first, rows, width, stride,
                                           row, (float *)peaks, (float *)places);
    } else if (corner && holds_reals(call)) {
      rows = min_size(length - row, max_size(TILE / inner, BAND));
      k->peaks_of_columns(first, rows, width, stride, row, peaks, places);
    } else {
      rows = min_size(length - row, width == inner ? TILE / width : 1);
      k->peaks_of_columns(read_reals(call, at, rows * width, buffer), rows, width, width, row,
                          peaks, places);
    }
  }
}
