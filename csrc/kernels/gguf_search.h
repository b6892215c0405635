// The searches for a sub-block's scale and min, which give the same bits as ggml's.
//
// Every sum must be added up in the order of the values, and every product grouped as it is here.
// So each sub-block takes one lane, and a vector holds the same place of several.
#pragma once
#include "gguf_scales.h"
#include "loops.h"
#include "transpose.h"

// A sub-block whose values are all smaller is taken for zeros.
#define NEGLIGIBLE 1e-15f

// The scale and the min that each sub-block would like, and its codes for those.
typedef struct {
  gguf_scales wanted;
  vf codes[GGUF_BATCH / LANES]; // as columns
} search_result;

// Column i of a set of LANES sub-blocks holds value i of each. Sets follow one another.
INLINE void turn_to_columns(int length, const float *x, vf *columns) {
  for (int set = 0; set < GGUF_BATCH; set += length * LANES)
    for (int first = 0; first < length; first += LANES, columns += LANES) {
      vf square[LANES];
      FOR_EACH_LANE (lane)
        square[lane] = load(x + set + lane * length + first);
      transpose_lanes(square);
      FOR_EACH_LANE (lane)
        columns[lane] = square[lane];
    }
}

// Sums wait for their own last step, so several sets are searched side by side.
enum { MOST_SETS = 4 };
INLINE int sets_in_batch(int length) { return GGUF_BATCH / LANES / length; }
INLINE int sets_at_once(int length) { return at_most(sets_in_batch(length), MOST_SETS); }
#define FOR_EACH_SET(k, length) UNROLLED (k, sets_at_once(length))
#define FOR_EACH_COLUMN(i, length) _Pragma("GCC unroll 1") for (int i = 0; i < (length); i++)

// ggml takes the nearest integer modulo 2^23 before it clamps. That matters from 2^22 on: NaN is
// then 0, and either infinity the lowest.
INLINE vf nearest_within(vf x, float lowest, float highest, bool wraps) {
  if (!wraps)
    return round_within(x, lowest, highest);
  vu low_bits = as_bits(x + ROUNDING_MAGIC) & 0x7FFFFF;
  return unbiased_within(as_float(low_bits | as_bits(splat(INTEGER_BIAS))), lowest, highest);
}

INLINE vm is_positive(vf x) { return is_less(splat(0), x); }

// Search for a range: Q2_K, Q4_K and Q5_K. Each trial spreads the range over a few more or fewer
// codes, and fits a scale and a min to those codes by weighted least squares.

typedef struct {
  float highest;     // code
  float first_extra; // codes; each further trial has a tenth more
  int trials;
} range_trials;

typedef struct {
  vf origin, gain; // a code is the nearest to (x - origin) * gain
} spreading;

typedef struct {
  vf scale, min;
} line;

typedef struct {
  vf lowest, highest;    // value; the highest is infinite where there is no range
  vf weight, weighted_x; // sums
  spreading best_codes;
  line best;
  vf least_error;
} range_search;

typedef struct {
  vf code, code_squared, code_times_x; // each times its weight
} code_sums;

// Sub-blocks of 16 weigh a value by its magnitude, and longer ones add their root mean square.
INLINE range_search begin_range_search(int length, const vf *x, vf *weights, float highest_code) {
  vf squares = splat(0);
  range_search s = {.lowest = splat(0), .highest = x[0]};
  FOR_EACH_COLUMN (i, length) {
    squares += x[i] * x[i];
    s.lowest = lesser(s.lowest, x[i]);
    s.highest = greater(s.highest, x[i]);
  }
  vf base = length == 16 ? splat(0) : square_root(squares / (float)length);
  FOR_EACH_COLUMN (i, length) {
    weights[i] = base + magnitude(x[i]);
    s.weight += weights[i];
    s.weighted_x += weights[i] * x[i];
  }
  vm has_range = is_less(s.lowest, s.highest);
  s.highest = choose(has_range, s.highest, splat(INFINITY));
  s.best_codes = (spreading){s.lowest, highest_code / (s.highest - s.lowest)};
  s.best = (line){choose(has_range, 1 / s.best_codes.gain, splat(0)), s.lowest};
  return s;
}

INLINE void spread_codes(int length, bool wraps, const vf *x, const spreading *how, float highest,
                         vf *codes) {
  FOR_EACH_COLUMN (i, length)
    FOR_EACH_SET (k, length) {
      int at = k * length + i;
      codes[at] = nearest_within((x[at] - how[k].origin) * how[k].gain, 0, highest, wraps);
    }
}

// Apart from spread_codes, since one long chain of steps would fill a core's queues.
INLINE void sum_codes(int length, const vf *x, const vf *weights, const vf *codes,
                      code_sums *sums) {
  FOR_EACH_SET (k, length)
    sums[k] = (code_sums){splat(0), splat(0), splat(0)};
  FOR_EACH_COLUMN (i, length)
    FOR_EACH_SET (k, length) {
      int at = k * length + i;
      vf code = load_once((const float *)(codes + at));
      vf weighted = weights[at] * code;
      sums[k].code += weighted;
      sums[k].code_squared += weighted * code;
      sums[k].code_times_x += weighted * x[at];
    }
}

// Sub-blocks of 16 weigh each miss itself, and longer ones its square.
INLINE void sum_errors(int length, const vf *x, const vf *weights, const vf *codes,
                       const line *lines, vf *errors) {
  FOR_EACH_SET (k, length)
    errors[k] = splat(0);
  FOR_EACH_COLUMN (i, length)
    FOR_EACH_SET (k, length) {
      int at = k * length + i;
      vf miss = lines[k].scale * codes[at] + lines[k].min - x[at];
      errors[k] += weights[at] * (length == 16 ? magnitude(miss) : miss * miss);
    }
}

// The min is never positive. Where no line fits, the scale is NaN, and so is its error.
INLINE line fit_line(const range_search *s, code_sums sums) {
  vf determinant = s->weight * sums.code_squared - sums.code * sums.code;
  vf min = (sums.code_squared * s->weighted_x - sums.code * sums.code_times_x) / determinant;
  vm is_held = is_positive(min);
  vf numerator = s->weight * sums.code_times_x - s->weighted_x * sums.code;
  vf scale = choose(is_held, sums.code_times_x, numerator) /
             choose(is_held, sums.code_squared, determinant);
  return (line){choose(is_positive(determinant), scale, splat(NAN)), zero_where(is_held, min)};
}

// Only a value below the origin, or an infinite gain, can be far from the codes.
INLINE bool may_wrap(const range_search *s, spreading how) {
  vf farthest = magnitude((s->lowest - how.origin) * how.gain);
  return any(either(is_less(splat(0x1p21f), farthest), either_is_nan(farthest, farthest)));
}

INLINE void try_range(int length, const vf *x, const vf *weights, float highest,
                      float codes_spanned, vf *codes, range_search *searches) {
  spreading how[MOST_SETS];
  bool wraps = false;
  FOR_EACH_SET (k, length) {
    vf origin = searches[k].best.min;
    how[k] = (spreading){origin, codes_spanned / (searches[k].highest - origin)};
    wraps |= may_wrap(searches + k, how[k]);
  }
  if (RARELY(wraps))
    spread_codes(length, true, x, how, highest, codes);
  else
    spread_codes(length, false, x, how, highest, codes);
  code_sums sums[MOST_SETS];
  sum_codes(length, x, weights, codes, sums);
  line lines[MOST_SETS];
  FOR_EACH_SET (k, length)
    lines[k] = fit_line(searches + k, sums[k]);
  vf errors[MOST_SETS];
  sum_errors(length, x, weights, codes, lines, errors);
  FOR_EACH_SET (k, length) {
    range_search *s = searches + k;
    vm is_better = is_less(errors[k], s->least_error);
    s->least_error = choose(is_better, errors[k], s->least_error);
    s->best.scale = choose(is_better, lines[k].scale, s->best.scale);
    s->best.min = choose(is_better, lines[k].min, s->best.min);
    s->best_codes.origin = choose(is_better, how[k].origin, s->best_codes.origin);
    s->best_codes.gain = choose(is_better, how[k].gain, s->best_codes.gain);
  }
}

INLINE void write_best_codes(int length, const vf *x, const range_search *searches, float highest,
                             vf *codes) {
  spreading how[MOST_SETS];
  FOR_EACH_SET (k, length)
    how[k] = searches[k].best_codes;
  spread_codes(length, true, x, how, highest, codes);
}

INLINE void search_ranges(int length, range_trials plan, const float *values,
                          search_result *found) {
  vf columns[GGUF_BATCH / LANES];
  turn_to_columns(length, values, columns);
  for (int set = 0; set < sets_in_batch(length); set += sets_at_once(length)) {
    const vf *x = columns + set * length;
    vf *codes = found->codes + set * length;
    vf weights[MOST_SETS * SMALL_BLOCK];
    range_search searches[MOST_SETS];
    line lines[MOST_SETS];
    vf errors[MOST_SETS];
    FOR_EACH_SET (k, length) {
      searches[k] = begin_range_search(length, x + k * length, weights + k * length, plan.highest);
      lines[k] = searches[k].best;
    }
    write_best_codes(length, x, searches, plan.highest, codes);
    sum_errors(length, x, weights, codes, lines, errors);
    FOR_EACH_SET (k, length)
      searches[k].least_error = errors[k];
    for (int trial = 0; trial < plan.trials; trial++)
      try_range(length, x, weights, plan.highest, plan.first_extra + 0.1f * trial + plan.highest,
                codes, searches);
    write_best_codes(length, x, searches, plan.highest, codes);
    FOR_EACH_SET (k, length) {
      store(found->wanted.scales + (set + k) * LANES, searches[k].best.scale);
      store(found->wanted.mins + (set + k) * LANES, -searches[k].best.min);
    }
  }
}

NAMED_LOOP void search_ranges_of_16(range_trials plan, const float *values, search_result *found) {
  search_ranges(16, plan, values, found);
}

NAMED_LOOP void search_ranges_of_32(range_trials plan, const float *values, search_result *found) {
  search_ranges(32, plan, values, found);
}

// Searches with no min, on sub-blocks of 16 whose codes run from -zero to zero - 1. A value's
// weight is its square. The best scale for some codes is code_times_x / code_squared, and they are
// better the greater code_times_x^2 / code_squared is.

enum { SIGNED_LENGTH = 16 };

typedef struct {
  vf x[SIGNED_LENGTH], weight[SIGNED_LENGTH], weighted_x[SIGNED_LENGTH];
  vf peak; // the first value of the greatest magnitude, or infinity if that is negligible
} weighed_set;

INLINE void weigh(const vf *x, weighed_set *set) {
  vf peak = splat(0);
  vf greatest = splat(0);
  FOR_EACH_COLUMN (i, SIGNED_LENGTH) {
    peak = choose(is_less(greatest, magnitude(x[i])), x[i], peak);
    greatest = greater(greatest, magnitude(x[i]));
    set->x[i] = x[i];
    set->weight[i] = x[i] * x[i];
    set->weighted_x[i] = x[i] * x[i] * x[i];
  }
  set->peak = choose(is_less(greatest, splat(NEGLIGIBLE)), splat(INFINITY), peak);
}

INLINE vf signed_code(vf x, float zero, bool wraps) {
  return nearest_within(x, -zero, zero - 1, wraps);
}

// Keeps the codes too, if given a place for them.
INLINE void sum_signed_codes(const weighed_set *sets, const vf *gains, float zero, vf *codes,
                             code_sums *sums) {
  FOR_EACH_SET (k, SIGNED_LENGTH)
    sums[k] = (code_sums){splat(0), splat(0), splat(0)};
  FOR_EACH_COLUMN (i, SIGNED_LENGTH)
    FOR_EACH_SET (k, SIGNED_LENGTH) {
      vf code = signed_code(sets[k].x[i] * gains[k], zero, false);
      sums[k].code_times_x += sets[k].weighted_x[i] * code;
      sums[k].code_squared += sets[k].weight[i] * code * code;
      if (codes)
        codes[k * SIGNED_LENGTH + i] = code;
    }
}

INLINE vf best_scale(code_sums sums) {
  return choose(is_positive(sums.code_squared), sums.code_times_x / sums.code_squared, splat(0));
}

// Q6_K: gives the peak the lowest code, and then each place up to nine tenths of a code from it.
INLINE void try_scales(const weighed_set *sets, float zero, vf *codes, code_sums *sums) {
  vf best_gains[MOST_SETS];
  FOR_EACH_SET (k, SIGNED_LENGTH)
    best_gains[k] = -zero / sets[k].peak;
  sum_signed_codes(sets, best_gains, zero, NULL, sums);
  vf merits[MOST_SETS];
  FOR_EACH_SET (k, SIGNED_LENGTH)
    merits[k] = best_scale(sums[k]) * sums[k].code_times_x;
  for (int tenths = -9; tenths <= 9; tenths += tenths == -1 ? 2 : 1) {
    vf gains[MOST_SETS];
    FOR_EACH_SET (k, SIGNED_LENGTH)
      gains[k] = -(zero + 0.1f * tenths) / sets[k].peak;
    sum_signed_codes(sets, gains, zero, NULL, sums);
    FOR_EACH_SET (k, SIGNED_LENGTH) {
      vf fit = sums[k].code_times_x;
      vf square = choose(is_positive(sums[k].code_squared), fit * fit, splat(0));
      vm is_better = is_less(merits[k] * sums[k].code_squared, square);
      merits[k] = choose(is_better, fit / sums[k].code_squared * fit, merits[k]);
      best_gains[k] = choose(is_better, gains[k], best_gains[k]);
    }
  }
  sum_signed_codes(sets, best_gains, zero, codes, sums);
}

// Gives one value the code that suits the scale of the others, if that is better.
INLINE vm refine_one(const weighed_set *set, int i, float zero, vf *code, code_sums *sums) {
  vf old = *code;
  vf fit = sums->code_times_x - set->weighted_x[i] * old;
  vf norm = sums->code_squared - set->weight[i] * old * old;
  vf next = choose(is_positive(fit), signed_code(set->x[i] * norm / fit, zero, true), old);
  fit += set->weighted_x[i] * next;
  norm += set->weight[i] * next * next;
  vf merit = zero_where(is_equal(as_bits(next), as_bits(old + 0)), fit * fit * sums->code_squared);
  merit = choose(is_positive(norm), merit, splat(0));
  vm is_better = is_less(sums->code_times_x * sums->code_times_x * magnitude(norm), merit);
  *code = choose(is_better, next, old);
  sums->code_times_x = choose(is_better, fit, sums->code_times_x);
  sums->code_squared = choose(is_better, norm, sums->code_squared);
  return is_better;
}

// Q3_K: gives the peak the lowest code, and then goes over the values up to five times.
INLINE void refine_all(const weighed_set *sets, float zero, vf *codes, code_sums *sums) {
  vf gains[MOST_SETS];
  FOR_EACH_SET (k, SIGNED_LENGTH)
    gains[k] = -zero / sets[k].peak;
  sum_signed_codes(sets, gains, zero, codes, sums);
  bool has_changed = true;
  for (int round = 0; round < 5 && has_changed; round++) {
    vm changed = {0};
    FOR_EACH_COLUMN (i, SIGNED_LENGTH)
      FOR_EACH_SET (k, SIGNED_LENGTH)
        changed =
            either(changed, refine_one(sets + k, i, zero, codes + k * SIGNED_LENGTH + i, sums + k));
    has_changed = any(changed);
  }
}

INLINE void search_signed(enum fit fit, float zero, const float *values, search_result *found) {
  vf columns[GGUF_BATCH / LANES];
  turn_to_columns(SIGNED_LENGTH, values, columns);
  for (int set = 0; set < sets_in_batch(SIGNED_LENGTH); set += sets_at_once(SIGNED_LENGTH)) {
    vf *codes = found->codes + set * SIGNED_LENGTH;
    weighed_set sets[MOST_SETS];
    for (int k = 0; k < sets_at_once(SIGNED_LENGTH); k++)
      weigh(columns + (set + k) * SIGNED_LENGTH, sets + k);
    code_sums sums[MOST_SETS];
    if (fit == SEARCH_SCALES)
      try_scales(sets, zero, codes, sums);
    else
      refine_all(sets, zero, codes, sums);
    FOR_EACH_SET (k, SIGNED_LENGTH) {
      store(found->wanted.scales + (set + k) * LANES, best_scale(sums[k]));
      vf shift = zero_where(is_less(splat(FLT_MAX), sets[k].peak), splat(zero));
      FOR_EACH_COLUMN (i, SIGNED_LENGTH)
        codes[k * SIGNED_LENGTH + i] += shift;
    }
  }
}

NAMED_LOOP void search_scales(float zero, const float *values, search_result *found) {
  search_signed(SEARCH_SCALES, zero, values, found);
}

NAMED_LOOP void refine_codes(float zero, const float *values, search_result *found) {
  search_signed(REFINE_CODES, zero, values, found);
}
