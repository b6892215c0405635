// The threads that share a loop.
#pragma once
#include "../armnn.h"

static inline ann_result earlier(ann_result a, ann_result b) { return !a || (b && b < a) ? b : a; }

// Does items begin..end. `worker` is below the number of threads, and is one thread's alone.
typedef ann_result task(const void *context, int worker, size_t begin, size_t end);

// Items begin..end, to be done in pieces of `grain`.
typedef struct {
  size_t begin, end, grain;
  task *work;
  const void *context;
} loop;

typedef struct {
  ann_result result; // of several failures, the one at the lowest position
  size_t items_by_caller;
} outcome;

// How long a worker looks for work before it sleeps.
enum { SPIN_NANOSECONDS = 50000 };

// The caller is one of the threads, and works alone if another has the pool. In a forced loop,
// every thread gets a piece before any takes a second.
outcome run_in_pool(int threads, bool is_forced, const loop *items);
