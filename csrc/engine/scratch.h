// Working memory for each thread of a call: in the caller's workspace if it fits, else from the
// heap.
#pragma once
#include "workspace.h"

enum { MAX_SCRATCH = 2 << 20 }; // floats

typedef struct {
  float *floats;
  size_t each;
  int threads;
} scratch;

// Takes fewer threads where that keeps the total within MAX_SCRATCH.
static inline bool open_scratch(scratch *s, size_t floats_each, int threads) {
  if (floats_each > PTRDIFF_MAX / sizeof(float)) // whose size in bytes could wrap around
    return false;
  s->each = max_size(divide_up(floats_each, 32), 1) * 32;
  s->threads = threads == 1 ? 1 : max_size(1, min_size(threads, MAX_SCRATCH / s->each));
  size_t total = s->each * s->threads;
  s->floats =
      total <= OWN_SCRATCH ? own_workspace()->scratch : allocate_aligned(total * sizeof(float));
  return s->floats;
}

static inline void *scratch_for(const scratch *s, int worker) {
  return s->floats + worker * s->each;
}

static inline void close_scratch(scratch *s) {
  if (s->floats != own_workspace()->scratch)
    free_aligned(s->floats);
}
