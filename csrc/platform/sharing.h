// Running a loop on as many threads as its time repays.
#pragma once
#include "pool.h"

// The most threads that work of this size could use. `bytes` is what it moves, plus its costs.
int threads_for(size_t bytes);

// Covers 0..count on up to `threads`, in pieces that start at multiples of `grain`. That is for
// speed alone: tests cut anywhere. Of several failures, it returns the one at the lowest position.
ann_result parallel_for(int threads, size_t bytes, size_t count, size_t grain, task *work,
                        const void *context);
