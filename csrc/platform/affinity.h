// Which CPUs a worker may run on. Where the OS does not let us say, these do nothing.
#pragma once
#include "system.h"

// The CPUs that a thread had before it was kept away from one.
typedef struct {
  bool is_kept_away;
  unsigned char cpus[128];
} saved_affinity;

// Any of the process's CPUs. If none of them is left to it, the thread keeps those that it has.
void unpin(thread_handle worker);
// Takes the caller's CPU from a thread that has others, until that thread calls `let_back`.
void keep_away_from_caller(thread_handle worker, saved_affinity *saved);
void let_back(saved_affinity *saved);
