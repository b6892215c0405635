// The working memory that each thread owns.
#pragma once
#include "sizes.h"
#include "system.h"

// For buffers that are too much for a caller's stack, which musl limits to 128 KiB.
typedef struct {
  _Alignas(CACHE_LINE) char bytes[288 << 10];
} thread_memory;

extern _Thread_local thread_memory *own_memory;

// Sets `own_memory` until the thread ends. False if there is no memory.
bool claim_own_memory(void);
void release_own_memory(void *memory);
