// Decode, apply a function, encode: one thread's view of a call.
// In these functions the pointers are to the element at `position`.
#pragma once
#include "cursor.h"

typedef struct {
  const call *call;
  const kernels *kernels;
  const ann_table *table; // replaces all three steps
  bool streams;           // results go past the cache
  bool encoder_streams;   // straight from the kernel's loop, which beats a staged copy
  bool prefetches_target;
  cursor input, output;
} pipeline;

bool should_stream(const call *call);
bool should_prefetch_target(const call *call);
// A thread has one pipeline, so this ends the use of the last.
pipeline *open_pipeline(const call *call);

void decode_elements(pipeline *p, size_t position, size_t count, const char *source,
                     enum ann_storage floats, void *target);
ann_result encode_elements(pipeline *p, size_t position, size_t count, enum ann_storage floats,
                           const void *source, char *target);
ann_result map_elements(pipeline *p, size_t position, size_t count, const char *source,
                        char *target);
// The same on the call's own arrays. It streams, so the pipeline must be closed afterwards.
ann_result map_range(pipeline *p, size_t begin, size_t end);
void close_pipeline(pipeline *p);
