// A thread's large buffers.
#pragma once
#include "../platform/memory.h"
#include "pipeline.h"

enum {
  OWN_SCRATCH = 8192, // floats
  PLANE_BYTES = 4096,
  STRIP_BYTES = MAX_SHUFFLED_CHANNELS * PLANE_BYTES
};

typedef struct {
  _Alignas(64) char interleaved[STRIP_BYTES];
  char split[MAX_SHUFFLED_CHANNELS][PLANE_BYTES];
  char mapped[MAX_SHUFFLED_CHANNELS][PLANE_BYTES];
} pixel_strip;

typedef struct {
  pipeline pipeline;
  pixel_strip strip;
  _Alignas(64) float scratch[OWN_SCRATCH];
} workspace;

_Static_assert(sizeof(workspace) <= sizeof(thread_memory), "a workspace must fit");

static inline workspace *own_workspace(void) { return (workspace *)own_memory; }
