// The greatest values of a call's source, and their places, whatever its type and strides.
#pragma once
#include "call.h"

enum {
  BRANCHES = 64, // the most that match_peak takes
  MAX_PEAK_ROW = 2 * TILE,
  PEAK_ROWS_AT_ONCE = 16
};

// Whether the kernels for bytes serve, whose peaks and places are floats.
static inline bool holds_bytes(const call *call) {
  return call->input.type->storage == ANN_BYTE && works_in_floats(call);
}

static inline double real_at(const call *call, const char *reals, size_t i) {
  return works_in_floats(call) ? ((const float *)reals)[i] : ((const double *)reals)[i];
}

static inline void set_real(const call *call, char *reals, size_t i, double value) {
  if (works_in_floats(call))
    ((float *)reals)[i] = value;
  else
    ((double *)reals)[i] = value;
}

// Up to a tile of the source as reals: where they lie, or in `buffer`.
const char *read_reals(const call *call, size_t position, size_t count, char *buffer);

// Whether kernels take the rows where they lie. Only then are long ones fast below.
bool has_readable_rows(const call *call);
// Rows of up to MAX_PEAK_ROW, from `position` on. Peaks and places are reals. Up to
// MAX_PEAK_LENGTH, `places` may be null.
void find_row_peaks(const call *call, size_t position, size_t rows, size_t length, char *peaks,
                    char *places);

// Up to MAX_PEAK_COLUMNS columns of the slab that has `position` in its first row.
enum { MAX_PEAK_COLUMNS = TILE / 2 };
void find_column_peaks(const call *call, size_t position, size_t width, char *peaks, char *places);
