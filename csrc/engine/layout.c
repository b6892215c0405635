// Fits a plan to a shape, merging neighbouring axes wherever that changes nothing.
#include "call.h"

static void merge_blocked_axes(ann_grid *grid, int rank, const intptr_t *shape,
                               const size_t *blocks) {
  ann_axis inside_out[ANN_MAX_RANK];
  int count = 0;
  for (int axis = rank - 1; axis >= 0; axis--) {
    size_t extent = shape[axis];
    if (extent == 1)
      continue;
    size_t block = blocks[axis] ? min_size(blocks[axis], extent) : extent;
    grid->parameter_count *= divide_up(extent, block);
    ann_axis *inner = count ? &inside_out[count - 1] : NULL;
    if (inner && inner->block == inner->extent)
      *inner = (ann_axis){extent * inner->extent, block * inner->extent};
    else if (inner && block == 1 && inner->extent % inner->block == 0)
      inner->extent *= extent;
    else
      inside_out[count++] = (ann_axis){extent, block};
  }
  grid->rank = count;
  for (int i = 0; i < count; i++)
    grid->axes[i] = inside_out[count - 1 - i];
}

static void lay_out_grid(ann_grid *grid, const ann_side *side, int rank, const intptr_t *shape,
                         size_t count) {
  grid->parameter_count = 1;
  grid->rank = 1;
  grid->axes[0] = (ann_axis){count, count};
  if (side->has_blocks && count > 1)
    merge_blocked_axes(grid, rank, shape, side->blocks);
}

static void merge_strides(ann_strides *merged, int rank, const intptr_t *shape,
                          const intptr_t *strides) {
  for (int axis = rank - 1; axis >= 0; axis--) {
    ann_stride *inner = merged->rank ? &merged->axes[merged->rank - 1] : NULL;
    if (inner && strides[axis] == (ptrdiff_t)inner->extent * inner->bytes)
      inner->extent *= shape[axis];
    else if (shape[axis] > 1)
      merged->axes[merged->rank++] = (ann_stride){shape[axis], strides[axis]};
  }
  while (merged->rank < 2)
    merged->axes[merged->rank++] = (ann_stride){1, 0};
}

static size_t product(const intptr_t *shape, int begin, int end) {
  size_t count = 1;
  for (int axis = begin; axis < end; axis++)
    count *= shape[axis];
  return count;
}

static size_t in_target(const ann_plan *plan, size_t elements) {
  return plan->source_block ? elements / plan->source_block * plan->target_block : elements;
}

void ann_lay_out(ann_layout *layout, const ann_plan *plan, int rank, const intptr_t *shape,
                 const intptr_t *source_strides, const intptr_t *target_strides) {
  layout->count = product(shape, 0, rank);
  layout->target_count = in_target(plan, layout->count);
  if (plan->kind == ANN_SOFTMAX || plan->kind == ANN_PIXELS || plan->source_block) {
    layout->length = shape[plan->axis];
    layout->inner = plan->kind == ANN_PIXELS ? product(shape, rank - 3, rank - 1)
                                             : product(shape, plan->axis + 1, rank);
  }
  lay_out_grid(&layout->input, &plan->input, rank, shape, layout->count);
  lay_out_grid(&layout->output, &plan->output, rank, shape, layout->count);
  layout->source.rank = 0;
  layout->target.rank = 0;
  layout->source.is_swapped = false;
  layout->target.is_swapped = false;
  if (source_strides)
    merge_strides(&layout->source, rank, shape, source_strides);
  if (!target_strides)
    return;
  intptr_t target_shape[ANN_MAX_RANK];
  for (int axis = 0; axis < rank; axis++)
    target_shape[axis] = axis == plan->axis ? in_target(plan, shape[axis]) : (size_t)shape[axis];
  if (plan->channels_first) {
    target_shape[rank - 3] = shape[rank - 1];
    target_shape[rank - 2] = shape[rank - 3];
    target_shape[rank - 1] = shape[rank - 2];
  }
  merge_strides(&layout->target, rank, target_shape, target_strides);
}
