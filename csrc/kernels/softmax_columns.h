// Softmax down the columns of a panel, with the steps of softmax.h.
#pragma once
#include "softmax.h"

// Columns are taken in strips, of a group or else of up to a vector, so that a band of rows keeps
// its running values in registers.
INLINE void strip_peaks(int vectors, size_t count, const float *source, size_t stride, size_t rows,
                        vf *peaks) {
  vf peak[4];
  UNROLLED (k, vectors)
    peak[k] = peaks[k];
  for (size_t row = 0; row < rows; row++)
    UNROLLED (k, vectors)
      peak[k] = greater(load_up_to(source + row * stride + k * LANES, count, peak[k]), peak[k]);
  UNROLLED (k, vectors)
    peaks[k] = peak[k];
}

INLINE void strip_exps(softmax_form form, int vectors, size_t count, const float *source,
                       size_t source_stride, float *target, size_t target_stride, size_t rows,
                       const vf *peaks, kahan_sum *totals, vf *ties) {
  vf4 peak = splat_group(0);
  vf4 block = peak;
  vf4 own_ties = peak;
  vf4 e;
  UNROLLED (k, vectors)
    peak.v[k] = peaks[k];
  for (size_t row = 0; row < rows; row++) {
    if (vectors == 4)
      e = store_exp_group(form, source + row * source_stride, peak, target + row * target_stride,
                          own_ties.v);
    else
      e.v[0] = store_exp_up_to(form, source + row * source_stride, count, peak.v[0],
                               target + row * target_stride, own_ties.v);
    UNROLLED (k, vectors)
      block.v[k] += e.v[k];
  }
  if (form.takes_log)
    UNROLLED (k, vectors)
      block.v[k] += keep_one_tie(ties + k, own_ties.v[k]);
  UNROLLED (k, vectors)
    totals[k] = add_block(totals[k], block.v[k]);
}

// Gives each of `count` values the greatest, or the sum, of those in its column of `width`.
static void share_down_columns(enum reduction reduction, float *values, size_t count,
                               size_t width) {
  for (size_t column = 0; column < width; column++) {
    double all = values[column];
    for (size_t i = column + width; i < count; i += width)
      all = reduction == SUM ? all + values[i] : values[i] > all ? values[i] : all;
    for (size_t i = column; i < count; i += width)
      values[i] = all;
  }
}

// Visits bands of up to SUM_BLOCK rows, then a short last row of `rest` columns.
#define FOR_EACH_BAND(row, rows, columns)                                                          \
  for (size_t row = 0, rows, columns; rows = row < length ? at_most(length - row, SUM_BLOCK) : 1,  \
              columns = row < length ? width : rest, row <= length && columns;                     \
       row += rows)

INLINE void normalize_columns(softmax_form form, const float *source, size_t source_stride,
                              float *target, size_t target_stride, size_t length, size_t width) {
  // Narrow, dense rows are read FOLD at a time, as one row of whole vectors.
  enum { FOLD = 16, VECTORS = MAX_SOFTMAX_COLUMNS / LANES };
  size_t true_width = width;
  size_t rest = 0;
  if (width % GROUP && width * FOLD <= MAX_SOFTMAX_COLUMNS && length >= 8 * FOLD &&
      source_stride == width && target_stride == width) {
    rest = length % FOLD * width;
    length /= FOLD;
    source_stride = target_stride = width *= FOLD;
  }

  vf peaks[VECTORS];
  vf factors[VECTORS];
  vf ties[VECTORS];
  kahan_sum totals[VECTORS];
  size_t vectors = (width + LANES - 1) / LANES;
  for (size_t v = 0; v < vectors; v++) {
    peaks[v] = splat(-INFINITY);
    ties[v] = splat(0);
    totals[v] = (kahan_sum){splat(0), splat(0)};
  }

  if (!form.are_powers) {
    FOR_EACH_BAND (row, rows, columns) {
      const float *from = source + row * source_stride;
      size_t i = 0;
      for (; i + GROUP <= columns; i += GROUP)
        strip_peaks(4, LANES, from + i, source_stride, rows, peaks + i / LANES);
      for (; i < columns; i += LANES)
        strip_peaks(1, columns - i, from + i, source_stride, rows, peaks + i / LANES);
    }
    if (width > true_width)
      share_down_columns(GREATEST, (float *)peaks, width, true_width);
  }

  FOR_EACH_BAND (row, rows, columns) {
    const float *from = source + row * source_stride;
    float *to = target + row * target_stride;
    size_t i = 0;
    for (; i + GROUP <= columns; i += GROUP)
      strip_exps(form, 4, LANES, from + i, source_stride, to + i, target_stride, rows,
                 peaks + i / LANES, totals + i / LANES, ties + i / LANES);
    for (; i < columns; i += LANES)
      strip_exps(form, 1, columns - i, from + i, source_stride, to + i, target_stride, rows,
                 peaks + i / LANES, totals + i / LANES, ties + i / LANES);
  }

  for (size_t v = 0; v < vectors; v++)
    factors[v] = totals[v].sum;
  if (width > true_width)
    share_down_columns(SUM, (float *)factors, width, true_width);
  if (width > true_width && form.takes_log)
    share_down_columns(SUM, (float *)ties, width, true_width);
  for (size_t v = 0; v < vectors; v++)
    factors[v] = normalizer(form, factors[v], ties[v]);

  FOR_EACH_BAND (row, rows, columns) {
    float *to = target + row * target_stride;
    size_t part = columns % LANES;
    size_t whole = columns - part;
    vf tails[SUM_BLOCK];
    for (size_t i = 0; i < rows && part; i++)
      tails[i] = load_part(to + i * target_stride + whole, part, splat(0));
    for (size_t i = 0; i < rows; i++)
      normalize_vectors(form.takes_log, to + i * target_stride, whole, (const float *)factors,
                        true);
    for (size_t i = 0; i < rows && part; i++)
      store_part(to + i * target_stride + whole, part,
                 normalized(form.takes_log, tails[i], factors[whole / LANES]));
  }
}

static void softmax_columns(softmax_form form, const float *source, size_t source_stride,
                            float *target, size_t target_stride, size_t length, size_t width) {
  if (form.are_powers)
    normalize_columns(FROM_POWERS, target, target_stride, target, target_stride, length, width);
  else
    normalize_columns((softmax_form){form.beta, form.takes_log, false}, source, source_stride,
                      target, target_stride, length, width);
}
