// A job as the engine sees it. Nothing in the engine is compiled for any ISA in particular.
#pragma once
#include <string.h>
#include "../kernels/interface.h"
#include "../platform/sharing.h"
#include "../platform/sizes.h"

enum {
  TILE = 1024, // reals that pass between two kernels at a time: small enough to stay in L1
  GRAIN = 2048 // the fewest elements in a thread's piece: a multiple of every group and of every
               // cache line
};

typedef struct {
  const ann_format *format;
  const ann_value *value;
} operand;

typedef struct {
  const ann_type *type;
  enum ann_form form;
  const ann_grid *grid;
  char *data;
  const ann_strides *strides;
  operand scale, offset, add_offset, ranges;
  const int64_t *fill;  // null if there is none
  const ann_mask *mask; // likewise
} side;

// An operation may change a copy, to run another as one of its steps.
typedef struct {
  const ann_plan *plan;
  const ann_layout *layout;
  enum ann_kind kind;
  enum function function;
  size_t cost; // of the kind and the function, as in FUNCTIONS
  side input, output;
  operand ranges;
  intptr_t *indices;
  const ann_table *table;
  int isa; // read once, so that another thread's set_isa cannot split a call
  const kernels *kernels;
  const real_kernels *reals; // of the working type
} call;

// Room for `count` elements or reals of any type.
#define BUFFER(name, count) _Alignas(64) char name[(count) * MAX_SIZE]

static inline bool works_in_floats(const call *call) {
  return call->reals->type.size == sizeof(float);
}

// Whether the source is of the working type already.
static inline bool holds_reals(const call *call) {
  return call->input.type->storage == call->reals->type.storage;
}

// A parameter that is one zero, of either sign.
static inline operand zero_operand(bool is_negative) {
  static const ann_format SINGLE = {.is_single = true};
  static const ann_value ZEROS[] = {{.number = 0.0}, {.number = -0.0}};
  return (operand){&SINGLE, &ZEROS[is_negative]};
}

static inline ann_result bad_value(enum ann_operand operand, size_t position) {
  return (ann_result)position * ANN_STATUS_COUNT + ANN_BAD_VALUE + operand;
}

static inline size_t position_of(ann_result result) { return result / ANN_STATUS_COUNT; }

// What a call moves, plus its costs. That can be more than a 32-bit size holds.
static inline size_t bytes_with_cost(const call *call, size_t cost) {
  const ann_type *from = call->input.type;
  const ann_type *to = call->output.type;
  uint64_t bytes = (uint64_t)call->layout->count * (from->size + from->cost + cost) +
                   (uint64_t)call->layout->target_count * (to->size + to->cost);
  return bytes < SIZE_MAX ? bytes : SIZE_MAX;
}

static inline size_t bytes_of(const call *call) { return bytes_with_cost(call, call->cost); }

static inline int threads_for_call(const call *call) { return threads_for(bytes_of(call)); }
