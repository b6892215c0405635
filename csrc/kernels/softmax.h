// With z = (x - max) * beta, softmax is exp(z) / sum(exp(z)), and its log is z - log(sum(exp(z))).
// This file does them along rows. Source may be target. A NaN, or an infinite max, makes the sum
// NaN and so the whole row.
//
// For the log, terms of exactly 1 are counted as `ties` and kept out of the sum. A nearly certain
// class would otherwise lose its log, which is near 0, to the rounding of 1 + the rest.
#pragma once
#include "formats.h"
#include "log.h"

// Terms that one float32 lane adds up before handing over to a compensated total.
enum { SUM_BLOCK = 16 };

INLINE vf combine_group(enum reduction reduction, vf4 x) {
  return combine(reduction, combine(reduction, x.v[0], x.v[1]), combine(reduction, x.v[2], x.v[3]));
}

typedef struct {
  vf sum, lost;
} kahan_sum;

INLINE kahan_sum add_block(kahan_sum total, vf block) {
  block += total.lost;
  vf sum = total.sum + block;
  return (kahan_sum){sum, block - (sum - total.sum)};
}

INLINE vf row_peaks(const float *row, size_t length) {
  vf peak = splat(-INFINITY);
  size_t i = 0;
  for (; i + GROUP <= length; i += GROUP)
    peak = greater(combine_group(GREATEST, load_group(row + i)), peak);
  for (; i < length; i += LANES)
    peak = greater(load_up_to(row + i, length - i, peak), peak);
  return peak;
}

INLINE vf without_ties(vf z, vf e, vf *ties) {
  vm is_tie = is_equal(as_bits(z), splat_bits(0));
  vf rest = zero_where(is_tie, e);
  *ties += as_float(as_bits(e) ^ as_bits(rest));
  return rest;
}

// Returns the others, for the sum: a long line has more than a float can count.
INLINE vf keep_one_tie(vf *kept, vf more) {
  vf all = *kept + more;
  *kept = lesser(all, splat(1));
  return all - *kept;
}

// These keep z in the target where its log is wanted, and else exp(z). They return the terms.
INLINE vf4 store_exp_group(softmax_form form, const float *source, vf4 peak, float *target,
                           vf *ties) {
  if (form.are_powers)
    return load_group(target);
  vf4 z = load_floats(ANN_FLOAT32, source, 0, A_BATCH_AHEAD);
  FOR_EACH_VECTOR (k)
    z.v[k] = (z.v[k] - peak.v[k]) * form.beta;
  if (form.takes_log) {
    store_group(target, z);
    vf4 terms = exp_for_sums(z);
    FOR_EACH_VECTOR (k)
      terms.v[k] = without_ties(z.v[k], terms.v[k], ties + k);
    return terms;
  }
  vf4 e = exp_group(z);
  store_group(target, e);
  return e;
}

// Lanes past `count` give 0.
INLINE vf exp_up_to(softmax_form form, const float *source, size_t count, vf peak, vf *kept,
                    vf *ties) {
  if (form.are_powers)
    return *kept = load_up_to(source, count, splat(0));
  vf z = (load_up_to(source, count, peak) - peak) * form.beta;
  vf e = exp_vector(z);
  *kept = form.takes_log ? z : e;
  if (count < LANES)
    e = choose(is_less(lane_numbers(), splat((int)count)), e, splat(0));
  return form.takes_log ? without_ties(z, e, ties) : e;
}

INLINE vf store_exp_up_to(softmax_form form, const float *source, size_t count, vf peak,
                          float *target, vf *ties) {
  vf kept;
  vf e = exp_up_to(form, source, count, peak, &kept, ties);
  if (!form.are_powers)
    store_up_to(target, count, kept);
  return e;
}

// From a sum to what `normalized` takes.
INLINE vf normalizer(softmax_form form, vf sum, vf ties) {
  if (!form.takes_log)
    return 1 / sum;
  vf others = sum + (ties - 1);
  vf rounded = 1 + others;
  return log_vector(rounded) + (others - (rounded - 1)) / rounded;
}

INLINE vf normalized(bool takes_log, vf kept, vf by) { return takes_log ? kept - by : kept * by; }

// Whole vectors. Returns their sum, lane by lane.
INLINE vf store_exp_row(softmax_form form, const float *source, size_t length, float peak,
                        float *target, vf *ties) {
  kahan_sum total = {splat(0), splat(0)};
  size_t i = 0;
  while (i + GROUP <= length) {
    vf block = splat(0);
    vf4 own_ties = splat_group(0);
    for (size_t end = at_most(i + SUM_BLOCK * GROUP, length); i + GROUP <= end; i += GROUP)
      block += combine_group(
          SUM, store_exp_group(form, source + i, splat_group(peak), target + i, own_ties.v));
    if (form.takes_log)
      block += keep_one_tie(ties, combine_group(SUM, own_ties));
    total = add_block(total, block);
  }
  for (; i < length; i += LANES)
    total.sum += store_exp_up_to(form, source + i, LANES, splat(peak), target + i, ties);
  return total.sum;
}

// Whole vectors, by one normalizer or by one an element.
INLINE void normalize_vectors(bool takes_log, float *row, size_t length, const float *by,
                              bool per_element) {
  vf shared = splat(*by);
#pragma GCC unroll 4
  for (size_t i = 0; i < length; i += LANES)
    store(row + i, normalized(takes_log, load(row + i), per_element ? load(by + i) : shared));
}

INLINE void normalize_rows(softmax_form form, const float *source, float *target, size_t rows,
                           size_t length) {
  // Short rows share their horizontal steps; long ones go singly, to stay in the cache.
  size_t batch = length * LANES <= BATCH ? LANES : length < BATCH ? BATCH / length : 1;
  size_t rest = length % LANES;
  size_t whole = length - rest;
  for (size_t first = 0; first < rows; first += batch) {
    size_t count = at_most(rows - first, batch);
    const float *from = source + first * length;
    float *to = target + first * length;
    float each[LANES];
    vf partial[LANES];
    vf ties[LANES];
    for (size_t row = 0; row < LANES; row++)
      ties[row] = splat(0);
    vf tails[LANES]; // a load would stall on a partly stored vector
    for (size_t row = 0; row < LANES; row++)
      partial[row] =
          row < count && !form.are_powers ? row_peaks(from + row * length, length) : splat(1);
    store(each, form.are_powers ? splat(0) : reduce_each(GREATEST, partial));
    for (size_t row = 0; row < count; row++)
      partial[row] = rest ? exp_up_to(form, from + row * length + whole, rest, splat(each[row]),
                                      tails + row, ties + row)
                          : splat(0);
    for (size_t row = 0; row < count; row++)
      partial[row] +=
          store_exp_row(form, from + row * length, whole, each[row], to + row * length, ties + row);
    store(each, normalizer(form, reduce_each(SUM, partial), reduce_each(SUM, ties)));
    for (size_t row = 0; row < count; row++)
      normalize_vectors(form.takes_log, to + row * length, whole, each + row, false);
    for (size_t row = 0; row < count && rest; row++)
      store_part(to + row * length + whole, rest,
                 normalized(form.takes_log, tails[row], splat(each[row])));
  }
}

// The usual forms, as constants that give each its own loops.
#define FROM_POWERS ((softmax_form){.beta = 1, .are_powers = true})
#define PLAIN_SOFTMAX ((softmax_form){.beta = 1})

INLINE bool is_plain(softmax_form form) { return form.beta == 1 && !form.takes_log; }

NAMED_LOOP void any_softmax_rows(softmax_form form, const float *source, float *target, size_t rows,
                                 size_t length) {
  if (form.takes_log)
    normalize_rows((softmax_form){.beta = form.beta, .takes_log = true}, source, target, rows,
                   length);
  else
    normalize_rows((softmax_form){.beta = form.beta}, source, target, rows, length);
}

static void softmax_rows(softmax_form form, const float *source, float *target, size_t rows,
                         size_t length) {
  if (form.are_powers)
    normalize_rows(FROM_POWERS, target, target, rows, length);
  else if (is_plain(form))
    normalize_rows(PLAIN_SOFTMAX, source, target, rows, length);
  else
    any_softmax_rows(form, source, target, rows, length);
}
