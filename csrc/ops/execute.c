// From a job to its operation.
#include "../engine/check.h"
#include "../platform/float_mode.h"
#include "../platform/memory.h"
#include "../targets/isas.h"
#include "ops.h"

// Costs are as in FUNCTIONS: these read their input twice.
static const struct {
  ann_result (*run)(const call *call);
  size_t cost;
} OPERATIONS[] = {
    [ANN_MAP] = {run_map, 0},         [ANN_SOFTMAX] = {run_softmax, 4},
    [ANN_PIXELS] = {run_pixels, 0},   [ANN_FIND_RANGES] = {run_derive, 0},
    [ANN_SETTLE] = {run_settle, 0},   [ANN_DERIVE] = {run_derive, 4},
    [ANN_TO_GGUF] = {run_to_gguf, 0}, [ANN_FROM_GGUF] = {run_from_gguf, 0},
    [ANN_ARGMAX] = {run_select, 0},   [ANN_TOP_K] = {run_select, 0},
    [ANN_CHECK] = {NULL, 0},
};

#define FUNCTION_ROW(name, cost, ...) {#name, cost},
static const struct {
  const char *name;
  size_t cost;
} FUNCTION_ROWS[] = {FUNCTIONS(FUNCTION_ROW)};

int ann_find_function(const char *name) {
  for (int i = 0; i < FUNCTION_COUNT; i++)
    if (!strcmp(name, FUNCTION_ROWS[i].name))
      return i;
  return -1;
}

static operand operand_of(const ann_job *job, enum ann_operand which) {
  return (operand){&job->plan->formats[which], &job->operands[which]};
}

static const int64_t *get_fill(const ann_side *side) { return side->has_fill ? &side->fill : NULL; }
static const ann_mask *get_mask(const ann_side *side) {
  return side->has_mask ? &side->mask : NULL;
}

static call begin_call(const ann_job *job) {
  const ann_plan *plan = job->plan;
  int isa = ann_get_isa();
  const kernels *k = isa_kernels(isa);
  return (call){
      .plan = plan,
      .layout = job->layout,
      .kind = plan->kind,
      .function = plan->function,
      .cost = OPERATIONS[plan->kind].cost + FUNCTION_ROWS[plan->function].cost,
      .input =
          {
              .type = &plan->input.type,
              .form = plan->input.form,
              .grid = &job->layout->input,
              .data = job->operands[ANN_SOURCE].data,
              .strides = &job->layout->source,
              .scale = operand_of(job, ANN_INPUT_SCALE),
              .offset = operand_of(job, ANN_INPUT_OFFSET),
              .add_offset = operand_of(job, ANN_INPUT_ADD_OFFSET),
              .ranges = operand_of(job, ANN_INPUT_RANGES),
              .fill = get_fill(&plan->input),
              .mask = get_mask(&plan->input),
          },
      .output =
          {
              .type = &plan->output.type,
              .form = plan->output.form,
              .grid = &job->layout->output,
              .data = job->operands[ANN_TARGET].data,
              .strides = &job->layout->target,
              .scale = operand_of(job, ANN_OUTPUT_SCALE),
              .offset = operand_of(job, ANN_OUTPUT_OFFSET),
              .add_offset = operand_of(job, ANN_OUTPUT_ADD_OFFSET),
              .ranges = operand_of(job, ANN_OUTPUT_RANGES),
              .fill = get_fill(&plan->output),
              .mask = get_mask(&plan->output),
          },
      .ranges = operand_of(job, ANN_RANGES),
      .indices = job->operands[ANN_INDICES].data,
      .table = job->table,
      .isa = isa,
      .kernels = k,
      .reals = plan->works_in_float64 ? k->float64 : k->float32,
  };
}

// Not inlined, so that no arithmetic moves across the change of mode.
static __attribute__((noinline)) ann_result check_and_run(const ann_job *job) {
  call call = begin_call(job);
  ann_result result = job->is_checked ? ANN_OK : check_parameters(call.reals, job);
  return result || !OPERATIONS[call.kind].run ? result : OPERATIONS[call.kind].run(&call);
}

ann_result ann_execute(const ann_job *job) {
  if (!job->is_checked && !ann_is_direct(job))
    return ANN_INDIRECT;
  if (!claim_own_memory())
    return ANN_NO_MEMORY;
  uint64_t mode = enter_ieee_mode();
  ann_result result = check_and_run(job);
  leave_ieee_mode(mode);
  return result;
}

bool ann_build_table(const ann_job *job, ann_table *table) {
  call call = begin_call(job);
  uint64_t mode = enter_ieee_mode();
  bool is_built = call.kind == ANN_MAP && claim_own_memory() && build_map_table(&call, table);
  leave_ieee_mode(mode);
  return is_built;
}
