#include "memory.h"

// Only a pointer, since glibc aborts if it has no memory for a thread's variables.
_Thread_local thread_memory *own_memory;

bool claim_own_memory(void) {
  if (own_memory)
    return true;
  own_memory = allocate_aligned(sizeof *own_memory);
  release_when_thread_ends(own_memory);
  return own_memory;
}

void release_own_memory(void *memory) {
  own_memory = NULL;
  free_aligned(memory);
}
