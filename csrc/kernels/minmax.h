// The least and greatest of rows or columns, merged into (min, max) pairs. NaN sticks, unless it
// is skipped.
#pragma once
#include "bounds.h"
#include "interface.h"

// Where the bounds might lose a NaN that should stick, `nans` keeps it.
INLINE bounds pair_bounds(bool skips_nan, vr a, vr b, vm *nans) {
  if (skips_nan)
    return widened_by_number(widened_by_number(no_values(), a), b);
  if (!ALWAYS_KEEPS_NAN)
    *nans = either(*nans, either_is_nan(a, b));
  return (bounds){lesser(a, b), greater(a, b)};
}

INLINE bounds joined(bounds range, bounds other) { return widened(range, other.low, other.high); }

// How a row is read: with the fewest loads that cover it.
enum row_size { PART_OF_VECTOR, TWO_VECTORS, FOUR_VECTORS, MORE_VECTORS };

typedef struct {
  enum row_size size;
  bool skips_nan, prefetches;
  size_t stride; // from row to row
} reading;

INLINE bounds bounds_at(reading how, const real *first, const real *second, vm *nans) {
  vr a = load_real(first);
  vr b = load_real(second);
  return pair_bounds(how.skips_nan, a, b, nans);
}

INLINE bounds row_bounds(reading how, const real *row, size_t length, vm *nans) {
  if (how.size == PART_OF_VECTOR) {
    vr x = load_part(row, length, splat_real(*row));
    bounds range = pair_bounds(how.skips_nan, x, x, nans);
    return how.skips_nan ? range : (bounds){x, x};
  }
  if (how.size != MORE_VECTORS) {
    if (how.prefetches)
      prefetch(row, JUST_AHEAD, (how.size == TWO_VECTORS ? 2 : 4) * sizeof(vr));
    bounds ends = bounds_at(how, row, row + length - REAL_LANES, nans);
    if (how.size == TWO_VECTORS)
      return ends;
    return joined(ends, bounds_at(how, row + REAL_LANES, row + length - 2 * REAL_LANES, nans));
  }
  bounds range = no_values();
  FOR_EACH_STEP (i, length, 4 * REAL_LANES, 1) {
    const real *at = row + i;
    if (how.prefetches)
      prefetch(at, JUST_AHEAD, 4 * sizeof(vr));
    bounds first = bounds_at(how, at, at + REAL_LANES, nans);
    bounds second = bounds_at(how, at + 2 * REAL_LANES, at + 3 * REAL_LANES, nans);
    range = joined(range, joined(first, second));
  }
  return range;
}

static __attribute__((noinline)) void
mark_rows_with_nan(const real *values, size_t rows, size_t length, size_t stride, real *ranges) {
  for (size_t row = 0; row < rows; row++) {
    int has_nan = 0;
    for (size_t i = 0; i < length; i++)
      has_nan |= isnan(values[row * stride + i]);
    if (has_nan)
      ranges[2 * row] = ranges[2 * row + 1] = NAN;
  }
}

// Up to REAL_LANES rows.
INLINE void minmax_batch(reading how, const real *values, size_t rows, size_t length,
                         real *ranges) {
  vr lows[REAL_LANES];
  vr highs[REAL_LANES];
  vm nans = {0};
  const real *row = values;
  if (how.size != MORE_VECTORS && rows == REAL_LANES) {
#pragma GCC unroll 16
    for (size_t i = 0; i < REAL_LANES; i++, row += how.stride) {
      bounds range = row_bounds(how, row, length, &nans);
      lows[i] = range.low;
      highs[i] = range.high;
    }
  } else {
#pragma GCC unroll 1
    for (size_t i = 0; i < REAL_LANES; i++) {
      bounds range = i < rows ? row_bounds(how, row + i * how.stride, length, &nans)
                              : (bounds){splat_real(0), splat_real(0)};
      lows[i] = range.low;
      highs[i] = range.high;
    }
  }
  store_ranges(
      ranges, rows,
      widened(load_ranges(ranges, rows), reduce_each(LEAST, lows), reduce_each(GREATEST, highs)));
  if (RARELY(any(nans)))
    mark_rows_with_nan(values, rows, length, how.stride, ranges);
}

INLINE void minmax_batches(enum row_size size, reading how, const real *values, size_t rows,
                           size_t length, real *ranges) {
  how.size = size;
  size_t first = 0;
  for (; first + REAL_LANES <= rows; first += REAL_LANES)
    minmax_batch(how, values + first * how.stride, REAL_LANES, length, ranges + 2 * first);
  if (first < rows)
    minmax_batch(how, values + first * how.stride, (rows - first) % REAL_LANES, length,
                 ranges + 2 * first);
}

INLINE void minmax_any_rows(bool skips_nan, const real *values, size_t rows, size_t length,
                            size_t stride, real *ranges, bool prefetches) {
  reading how = {.skips_nan = skips_nan, .prefetches = prefetches, .stride = stride};
  if (length < REAL_LANES)
    minmax_batches(PART_OF_VECTOR, how, values, rows, length, ranges);
  else if (length <= 2 * REAL_LANES)
    minmax_batches(TWO_VECTORS, how, values, rows, length, ranges);
  else if (length <= 4 * REAL_LANES)
    minmax_batches(FOUR_VECTORS, how, values, rows, length, ranges);
  else
    minmax_batches(MORE_VECTORS, how, values, rows, length, ranges);
}

NAMED_LOOP void minmax_rows_skipping_nan(const real *values, size_t rows, size_t length,
                                         size_t stride, real *ranges, bool prefetches) {
  minmax_any_rows(true, values, rows, length, stride, ranges, prefetches);
}

static void minmax_rows(bool skips_nan, const void *values, size_t rows, size_t length,
                        size_t stride, void *ranges, bool prefetches) {
  if (skips_nan)
    minmax_rows_skipping_nan(values, rows, length, stride, ranges, prefetches);
  else
    minmax_any_rows(false, values, rows, length, stride, ranges, prefetches);
}

// Runs down `vectors` vectors of `count` columns each, two rows at a time.
INLINE void minmax_strip(bool skips_nan, int vectors, size_t count, const real *values, size_t rows,
                         size_t stride, real *ranges) {
  bounds range[4];
  vm nans[4];
  UNROLLED (k, vectors) {
    range[k] = load_ranges(ranges + 2 * k * REAL_LANES, count);
    nans[k] = (vm){0};
  }
  for (size_t row = 0; row < rows; row += 2) {
    const real *upper = values + row * stride;
    const real *lower = row + 1 < rows ? upper + stride : upper;
    UNROLLED (k, vectors) {
      vr a = load_up_to(upper + k * REAL_LANES, count, splat_real(0));
      vr b = load_up_to(lower + k * REAL_LANES, count, splat_real(0));
      range[k] = joined(range[k], pair_bounds(skips_nan, a, b, nans + k));
    }
  }
  UNROLLED (k, vectors)
    store_ranges(ranges + 2 * k * REAL_LANES, count,
                 (bounds){choose(nans[k], splat_real(NAN), range[k].low),
                          choose(nans[k], splat_real(NAN), range[k].high)});
}

INLINE void minmax_bands(bool skips_nan, const real *values, size_t rows, size_t length,
                         real *ranges) {
  // Few enough rows at once for the prefetcher to follow them all.
  enum { BAND = 8 };
  for (size_t first = 0; first < rows; first += BAND, values += BAND * length) {
    size_t band = at_most(rows - first, BAND);
    size_t i = 0;
    for (; i + 4 * REAL_LANES <= length; i += 4 * REAL_LANES)
      minmax_strip(skips_nan, 4, REAL_LANES, values + i, band, length, ranges + 2 * i);
    for (; i < length; i += REAL_LANES)
      minmax_strip(skips_nan, 1, length - i, values + i, band, length, ranges + 2 * i);
  }
}

static void minmax_columns(bool skips_nan, const void *values, size_t rows, size_t length,
                           void *ranges) {
  if (skips_nan)
    minmax_bands(true, values, rows, length, ranges);
  else
    minmax_bands(false, values, rows, length, ranges);
}

static void merge_ranges(const void *others, size_t count, void *ranges, size_t step) {
  const real *from = others;
  real *into = ranges;
  for (size_t i = 0; i < count; i++, from += 2, into += 2 * step) {
    into[0] = isnan(from[0]) || from[0] < into[0] ? from[0] : into[0];
    into[1] = isnan(from[1]) || from[1] > into[1] ? from[1] : into[1];
  }
}

static void clear_ranges(void *ranges, size_t count) {
  for (size_t i = 0; i < count; i += REAL_LANES)
    store_ranges((real *)ranges + 2 * i, count - i, no_values());
}

static void finish_ranges(enum ann_nan_policy policy, void *pairs, size_t count) {
  real *ranges = pairs;
  vr zero = splat_real(0);
  // Which zero a comparison keeps depends on the order; adding 0 makes both +0.
  for (size_t i = 0; i < 2 * count; i += REAL_LANES)
    store_up_to(ranges + i, 2 * count - i, load_up_to(ranges + i, 2 * count - i, zero) + 0);
  for (size_t i = 0; i < count && policy == ANN_SKIP_NAN; i += REAL_LANES) {
    bounds range = load_ranges(ranges + 2 * i, count - i);
    vm is_empty = is_less(range.high, range.low);
    store_ranges(ranges + 2 * i, count - i,
                 (bounds){choose(is_empty, zero, range.low), choose(is_empty, zero, range.high)});
  }
}
