// Whether a job can run on its arrays where they lie.
#include "operands.h"

typedef struct {
  uintptr_t start, end;
} region;

static region strided_region(uintptr_t first, size_t size, const ann_strides *strides) {
  region bounds = {first, first + size};
  for (int axis = 0; axis < strides->rank; axis++) {
    ptrdiff_t reach = (ptrdiff_t)(strides->axes[axis].extent - 1) * strides->axes[axis].bytes;
    if (reach < 0)
      bounds.start += reach;
    else
      bounds.end += reach;
  }
  return bounds;
}

// Each element of the target lies exactly on its own element of the source.
static bool is_in_place(const ann_job *job) {
  const ann_strides *source = &job->layout->source;
  const ann_strides *target = &job->layout->target;
  return job->operands[ANN_SOURCE].data == job->operands[ANN_TARGET].data &&
         job->plan->input.type.size == job->plan->output.type.size && !job->plan->channels_first &&
         !job->plan->source_block && source->rank == target->rank &&
         !memcmp(source->axes, target->axes, source->rank * sizeof *source->axes);
}

bool ann_is_direct(const ann_job *job) {
  const ann_layout *layout = job->layout;
  const ann_format *formats = job->plan->formats;
  struct {
    enum ann_operand operand;
    region region;
  } seen[ANN_OPERAND_COUNT];
  int seen_count = 0;
#pragma GCC unroll ANN_OPERAND_COUNT
  for (enum ann_operand operand = 0; operand < ANN_OPERAND_COUNT; operand++) {
    uintptr_t first = (uintptr_t)job->operands[operand].data;
    if (!first)
      continue;
    size_t size = formats[operand].type.size;
    if (!size) // an array that the plan does not read, so only validation can judge its values
      return false;
    const ann_strides *strides = operand == ANN_SOURCE   ? &layout->source
                                 : operand == ANN_TARGET ? &layout->target
                                                         : NULL;
    size_t count = operand == ANN_SOURCE                             ? layout->count
                   : operand == ANN_TARGET || operand == ANN_INDICES ? layout->target_count
                                                                     : values_in(job, operand);
    region own;
    if (strides && strides->rank)
      own = strided_region(first, size, strides);
    else if ((first & (size - 1)) == 0)
      own = (region){first, first + size * count};
    else
      return false;
    for (int i = 0; i < seen_count; i++) {
      bool overlaps = own.start < seen[i].region.end && seen[i].region.start < own.end;
      if (overlaps && (formats[operand].is_written || formats[seen[i].operand].is_written) &&
          !(operand == ANN_TARGET && is_in_place(job)))
        return false;
    }
    seen[seen_count].operand = operand;
    seen[seen_count++].region = own;
  }
  return true;
}
