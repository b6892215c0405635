// The greatest value of rows or columns, its peak, and the first place that has it. A NaN is
// greater than any number. Places are reals too.
#pragma once
#include "interface.h"
#include "loops.h"

#define FOR_EACH_ROW(row) _Pragma("GCC unroll 16") for (int row = 0; row < REAL_LANES; row++)

// Gives each line its first NaN, unless its peak is one already.
NAMED_LOOP void take_first_nans(const real *values, size_t lines, size_t line_stride, size_t length,
                                size_t stride, size_t first, real *peaks, real *places) {
  for (size_t line = 0; line < lines; line++)
    for (size_t i = 0; i < length && !isnan(peaks[line]); i++)
      if (isnan(values[line * line_stride + i * stride])) {
        peaks[line] = NAN;
        if (places)
          places[line] = first + i;
      }
}

// A row shorter than a vector is filled with its first value, which cannot win from there.
INLINE vr load_from_row(bool is_short, const real *row, size_t at, size_t length) {
  return is_short ? load_part(row, length, splat_real(*row)) : load_real(row + at);
}

// A vector of rows, side by side so that one tree reduces them all. Each is read from its end,
// where the vectors may overlap, so that an earlier place overwrites a later one.
INLINE void peaks_of_batch(bool is_short, const real *values, size_t rows, size_t length,
                           size_t stride, real *peaks, real *places) {
  const size_t width = REAL_LANES;
  const size_t last = is_short ? 0 : length - width;
  vr each[REAL_LANES];
  vm nans = {0};
  FOR_EACH_ROW (row)
    each[row] = splat_real(-INFINITY);
  for (size_t at = last;; at -= at_most(at, width)) {
    vr before = splat_real(0);
    FOR_EACH_ROW (row) {
      vr x = load_from_row(is_short, values + row * stride, at, length);
      each[row] = greater(x, each[row]);
      if (row % 2 || width == 1)
        nans = either(nans, either_is_nan(before, x));
      before = x;
    }
    if (!at)
      break;
  }
  real found[REAL_LANES];
  vr greatest = reduce_each(GREATEST, each);
  store_real(found, greatest);
  // A NaN here would count as placed already.
  store_up_to(peaks, rows, choose(is_number(greatest), greatest, splat_real(0)));
  if (places) {
    FOR_EACH_ROW (row)
      each[row] = splat_real(INFINITY);
    for (size_t at = last;; at -= at_most(at, width)) {
      vr here = lane_numbers() + (real)(int)at;
      FOR_EACH_ROW (row) {
        vr x = load_from_row(is_short, values + row * stride, at, length);
        each[row] = choose(is_less(x, splat_real(found[row])), each[row], here);
      }
      if (!at)
        break;
    }
    store_up_to(places, rows, reduce_each(LEAST, each));
  }
  if (RARELY(any(nans)))
    take_first_nans(values, rows, stride, length, 1, 0, peaks, places);
}

// The last batch overlaps the one before. Fewer rows than a batch each fill one with copies.
static void peaks_of_rows(const void *values, size_t rows, size_t length, size_t stride,
                          void *peaks, void *places) {
  size_t batch = rows < REAL_LANES ? 1 : REAL_LANES;
  size_t step = batch == REAL_LANES ? stride : 0;
  for (size_t next = 0; next < rows; next += batch) {
    size_t first = at_most(next, rows - batch);
    const real *own = (const real *)values + first * stride;
    real *own_peaks = (real *)peaks + first;
    real *own_places = places ? (real *)places + first : NULL;
    prefetch(own, JUST_AHEAD, step <= 2 * length ? batch * step * sizeof(real) : 0);
    if (length < REAL_LANES)
      peaks_of_batch(true, own, batch, length, step, own_peaks, own_places);
    else
      peaks_of_batch(false, own, batch, length, step, own_peaks, own_places);
  }
}

// Runs down `vectors` vectors of `count` columns each. Doing so twice changes nothing.
INLINE void peaks_of_strip(int vectors, size_t count, const real *values, size_t rows,
                           size_t stride, size_t first, real *peaks, real *places, vm *nans) {
  vr peak[4];
  vr place[4];
  UNROLLED (k, vectors) {
    peak[k] = load_up_to(peaks + k * REAL_LANES, count, splat_real(0));
    place[k] = load_up_to(places + k * REAL_LANES, count, splat_real(0));
  }
  vr here = splat_real((ptrdiff_t)first);
  for (size_t row = 0; row < rows; row++, here += 1) {
    prefetch(values + row * stride, 512, vectors / 4 * 4 * sizeof(vr));
    vr x[4];
    UNROLLED (k, vectors) {
      x[k] = load_up_to(values + row * stride + k * REAL_LANES, count, splat_real(0));
      vm is_greater = is_less(peak[k], x[k]);
      place[k] = choose(is_greater, here, place[k]);
      peak[k] = ALWAYS_KEEPS_NAN ? choose(is_greater, x[k], peak[k]) : greater(x[k], peak[k]);
    }
    UNROLLED (k, (vectors + 1) / 2)
      *nans = either(*nans, either_is_nan(x[k], x[vectors - 1 - k]));
  }
  UNROLLED (k, vectors) {
    store_up_to(peaks + k * REAL_LANES, count, peak[k]);
    store_up_to(places + k * REAL_LANES, count, place[k]);
  }
}

static void peaks_of_columns(const void *source, size_t rows, size_t width, size_t stride,
                             size_t first, void *peaks, void *places) {
  const real *values = source;
  vm nans = {0};
  if (width >= 4 * REAL_LANES)
    FOR_EACH_STEP (i, width, 4 * REAL_LANES, 1)
      peaks_of_strip(4, REAL_LANES, values + i, rows, stride, first, (real *)peaks + i,
                     (real *)places + i, &nans);
  else
    for (size_t i = 0; i < width; i += REAL_LANES)
      peaks_of_strip(1, width - i, values + i, rows, stride, first, (real *)peaks + i,
                     (real *)places + i, &nans);
  if (RARELY(any(nans)))
    take_first_nans(values, width, 1, rows, stride, first, peaks, places);
}

static uint64_t match_peak(const void *values, size_t count, double peak, double *next) {
  vr wanted = splat_real(peak);
  vr lowest = splat_real(-INFINITY);
  vr below = lowest;
  uint64_t matches = 0;
  for (size_t i = 0; i < count; i += REAL_LANES) {
    vr x = load_up_to((const real *)values + i, count - i, lowest);
    matches |= (uint64_t)equal_lanes(x, wanted) << i;
    below = greater(below, choose(is_less(x, wanted), x, lowest));
  }
  vr copies[REAL_LANES];
  FOR_EACH_ROW (row)
    copies[row] = below;
  real each[REAL_LANES];
  store_real(each, reduce_each(GREATEST, copies));
  *next = *each;
  return matches;
}
