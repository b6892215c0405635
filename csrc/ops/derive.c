// Parameters from the data, then codes from both, a batch of items at a time while it is in cache.
//
// The layout is read as (repeats, slices, rest). A slice is a block of the first axis that the
// parameters vary along, so slices share no parameter; `repeats` is any shared axis before it.
#include "../engine/ranges.h"
#include "../engine/scratch.h"
#include "ops.h"
#include "settle.h"

typedef struct {
  const call *call;
  size_t repeats, period;                 // period: elements in one repeat
  size_t slices, slice, slice_parameters; // slice: its elements in one repeat
  size_t batch;                           // slices
  const scratch *scratch;
} slicing;

// Zero points known to be 0 need not be read back.
static call encoding_call(const call *deriving) {
  call call = *deriving;
  if (call.plan->symmetric)
    call.output.offset = zero_operand(false);
  return call;
}

static ann_result batches_task(const void *context, int worker, size_t begin, size_t end) {
  const slicing *work = context;
  const call encoding = encoding_call(work->call);
  pipeline *p = open_pipeline(&encoding);
  const call *call = work->call;
  walk w;
  open_walk(&w, call->output.grid);
  ann_result result = ANN_OK;
  for (size_t slice = begin; slice < end && !result; slice += work->batch) {
    size_t slices = min_size(work->batch, end - slice);
    size_t first = slice * work->slice_parameters;
    size_t count = slices * work->slice_parameters;
    size_t start = slice * work->slice;
    size_t length = min_size(slices * work->slice, work->period - start);
    size_t runs = work->repeats;
    if (length == work->period) {
      length = call->layout->count;
      runs = 1;
    }

    char *ranges = call->output.form == ANN_RANGE ? output_ranges(call, first)
                                                  : scratch_for(work->scratch, worker);
    call->reals->clear_ranges(ranges, count);
    for (size_t run = 0, at = start; run < runs; run++, at += work->period)
      gather_ranges(call, &w, at, at + length, first, ranges);
    result = settle_found(call, ranges, first, count);
    if (call->kind == ANN_FIND_RANGES)
      continue;
    limit_cursor(&p->output, first + count);
    for (size_t run = 0, at = start; run < runs && !result; run++, at += work->period)
      result = map_range(p, at, at + length);
  }
  close_pipeline(p);
  return result;
}

static ann_result partial_ranges_task(const void *context, int worker, size_t begin, size_t end) {
  const slicing *work = context;
  walk w;
  open_walk(&w, work->call->output.grid);
  gather_ranges(work->call, &w, begin, end, 0, scratch_for(work->scratch, worker));
  return ANN_OK;
}

// Too few items to go round: every thread finds ranges in its part, and then encodes its part.
static ann_result derive_together(const slicing *work) {
  const call *deriving = work->call;
  size_t count = deriving->output.grid->parameter_count;
  int threads = work->scratch->threads;
  for (int worker = 0; worker < threads; worker++)
    deriving->reals->clear_ranges(scratch_for(work->scratch, worker), count);
  parallel_for(threads, bytes_of(deriving), deriving->layout->count, GRAIN, partial_ranges_task,
               work);
  char *ranges = scratch_for(work->scratch, 0);
  for (int worker = 1; worker < threads; worker++)
    deriving->reals->merge_ranges(scratch_for(work->scratch, worker), count, ranges, 1);
  ann_result result = settle_found(deriving, ranges, 0, count);
  call encoding = encoding_call(deriving);
  return result || deriving->kind == ANN_FIND_RANGES ? result : run_map(&encoding);
}

// Such slices make one batch on one thread. Short pieces of each repeat would waste the prefetcher,
// and a cursor reads a short row's parameters whole, so it must not meet another thread's.
// A long repeat has neither problem: each batch takes a long piece of it, and it is no short row.
_Static_assert(2 * BATCH >= SHORT_ROW, "a short row must never be cut between threads");
static bool slices_interleave(const slicing *work) {
  return work->repeats > 1 && work->period <= 2 * BATCH && work->slice < TILE;
}

static slicing slice_layout(const call *call) {
  const ann_grid *grid = call->output.grid;
  const ann_axis *axis = grid->axes;
  slicing work = {.call = call, .repeats = 1};
  if (grid->rank > 1 && axis->block == axis->extent) {
    work.repeats = axis->extent;
    axis++;
  }
  work.period = call->layout->count / work.repeats;
  work.slices = divide_up(axis->extent, axis->block);
  work.slice = work.period / axis->extent * axis->block;
  work.slice_parameters = grid->parameter_count / work.slices;
  work.batch = slices_interleave(&work) ? work.slices
                                        : min_size(max_size(BATCH / work.slice, 1), work.slices);
  return work;
}

static ann_result derive_from_given_ranges(const call *deriving) {
  run_settle(deriving);
  call encoding = encoding_call(deriving);
  encoding.kind = ANN_MAP;
  encoding.cost = 0;
  return run_map(&encoding);
}

ann_result run_derive(const call *call) {
  if (call->ranges.value->data)
    return derive_from_given_ranges(call);
  slicing work = slice_layout(call);
  size_t items = call->output.grid->parameter_count;
  int threads = threads_for_call(call);
  bool together = threads > 1 && work.slices < 4 * threads * work.batch &&
                  items * threads * 64 <= min_size(call->layout->count, MAX_SCRATCH);
  if (!together && slices_interleave(&work))
    threads = 1;
  size_t pairs = together                          ? items
                 : call->output.form == ANN_AFFINE ? work.batch * work.slice_parameters
                                                   : 0;
  size_t floats = pairs * range_size(call) / sizeof(float);
  if (floats > MAX_SCRATCH)
    return ANN_INDIRECT;
  scratch scratch;
  if (!open_scratch(&scratch, floats, threads))
    return ANN_NO_MEMORY;
  work.scratch = &scratch;
  size_t grain = work.batch * divide_up(GRAIN, work.batch * work.slice * work.repeats);
  ann_result result = together ? derive_together(&work)
                               : parallel_for(scratch.threads, bytes_of(call), work.slices, grain,
                                              batches_task, &work);
  close_scratch(&scratch);
  return result;
}
