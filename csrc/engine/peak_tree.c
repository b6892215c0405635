#include <math.h>
#include "peak_tree.h"
#include "peaks.h"

// Each level is under a 32nd of the one below.
size_t tree_bytes(const call *call) {
  size_t leaves = divide_up(call->layout->length, BRANCHES);
  return (leaves + leaves / 16 + 1) * call->reals->type.size;
}

void find_leaves(const call *call, size_t row, size_t begin, size_t end, char *tree) {
  size_t length = call->layout->length;
  size_t size = call->reals->type.size;
  size_t whole = min_size(end, length / BRANCHES);
  find_row_peaks(call, row * length + begin * BRANCHES, whole - begin, BRANCHES,
                 tree + begin * size, NULL);
  if (whole < end)
    find_row_peaks(call, row * length + whole * BRANCHES, 1, length % BRANCHES, tree + whole * size,
                   NULL);
}

enum { MAX_LEVELS = 12 };

// Level 0 is the row itself, and level 1 its leaves.
typedef struct {
  const call *call;
  size_t start; // of the row
  size_t sizes[MAX_LEVELS];
  char *peaks[MAX_LEVELS];
  intptr_t *next, *end; // of the places to fill
} tournament;

static size_t branches_of(const tournament *t, int level, size_t node) {
  return min_size(t->sizes[level] - node * BRANCHES, BRANCHES);
}

// Takes each value under a node that equals `peak`, and returns the greatest of those below it.
static double take_equal(tournament *t, int level, size_t node, double peak) {
  const call *call = t->call;
  size_t first = node * BRANCHES;
  size_t count = branches_of(t, level, node);
  BUFFER(buffer, BRANCHES);
  const char *values = level ? t->peaks[level] + first * call->reals->type.size
                             : read_reals(call, t->start + first, count, buffer);
  double next;
  for (uint64_t matches = call->reals->match_peak(values, count, peak, &next);
       matches && t->next < t->end; matches &= matches - 1) {
    size_t branch = first + __builtin_ctzll(matches);
    if (!level) {
      *t->next++ = branch;
      continue;
    }
    double left = take_equal(t, level - 1, branch, peak);
    set_real(call, t->peaks[level], branch, left);
    next = left > next ? left : next;
  }
  return next;
}

// Comparisons pass over NaN, and cannot tell -inf from nothing being left.
static void take_from_leaf(tournament *t, size_t leaf, bool takes_nans) {
  BUFFER(buffer, BRANCHES);
  size_t count = branches_of(t, 0, leaf);
  const char *values = read_reals(t->call, t->start + leaf * BRANCHES, count, buffer);
  for (size_t i = 0; i < count && t->next < t->end; i++) {
    double value = real_at(t->call, values, i);
    if (takes_nans ? isnan(value) : value == -INFINITY)
      *t->next++ = leaf * BRANCHES + i;
  }
}

// A peak that is too high only costs a visit, which puts it right.
static void take_nans(tournament *t) {
  const value_rule any_number = {.low = -INFINITY, .high = INFINITY};
  for (size_t leaf = t->call->reals->check_values(t->peaks[1], t->sizes[1], any_number);
       leaf < t->sizes[1] && t->next < t->end; leaf++)
    if (isnan(real_at(t->call, t->peaks[1], leaf))) {
      take_from_leaf(t, leaf, true);
      set_real(t->call, t->peaks[1], leaf, INFINITY);
    }
}

// Returns the top level, which is one node.
static int build_upper_levels(tournament *t) {
  const real_kernels *k = t->call->reals;
  int level = 1;
  for (; t->sizes[level] > BRANCHES; level++) {
    size_t whole = t->sizes[level] / BRANCHES;
    size_t rest = t->sizes[level] % BRANCHES;
    const char *below = t->peaks[level];
    char *above = t->peaks[level + 1] = t->peaks[level] + t->sizes[level] * k->type.size;
    t->sizes[level + 1] = whole + (rest > 0);
    k->peaks_of_rows(below, whole, BRANCHES, BRANCHES, above, NULL);
    if (rest)
      k->peaks_of_rows(below + whole * BRANCHES * k->type.size, 1, rest, rest,
                       above + whole * k->type.size, NULL);
  }
  return level;
}

void take_greatest(const call *call, size_t row, char *tree, size_t count, intptr_t *places) {
  tournament t;
  t.call = call;
  t.sizes[0] = call->layout->length;
  t.sizes[1] = divide_up(t.sizes[0], BRANCHES);
  t.start = row * t.sizes[0];
  t.peaks[1] = tree;
  t.next = places;
  t.end = places + count;
  take_nans(&t);
  if (t.next == t.end)
    return;
  int top = build_upper_levels(&t);
  for (double peak = INFINITY; peak > -INFINITY && t.next < t.end;)
    peak = take_equal(&t, top, 0, peak);
  for (size_t leaf = 0; leaf < t.sizes[1] && t.next < t.end; leaf++)
    take_from_leaf(&t, leaf, false);
  // Places are left over only if another thread has changed the source.
  memset(t.next, 0, (t.end - t.next) * sizeof *t.next);
}

// Each round finds the peaks of a copy, and lowers them to -inf. A row that comes down to -inf
// could give a place twice, so its tree decides.
void take_greatest_of_short_rows(const call *call, size_t first, size_t rows, size_t count,
                                 intptr_t *places) {
  size_t length = call->layout->length;
  BUFFER(copy, TILE);
  BUFFER(peaks, TILE);
  BUFFER(found, TILE);
  memmove(copy, read_reals(call, first * length, rows * length, copy),
          rows * length * call->reals->type.size);
  for (size_t round = 0; round < count; round++) {
    call->reals->peaks_of_rows(copy, rows, length, length, peaks, found);
    for (size_t row = 0; row < rows; row++) {
      size_t place = places[row * count + round] =
          min_size((ptrdiff_t)real_at(call, found, row), length - 1);
      set_real(call, copy, row * length + place, -INFINITY);
    }
  }
  for (size_t row = 0; row < rows; row++)
    if (real_at(call, peaks, row) == -INFINITY) {
      find_leaves(call, first + row, 0, divide_up(length, BRANCHES), copy);
      take_greatest(call, first + row, copy, count, places + row * count);
    }
}
