// Softmax on (slabs, length, inner), a panel at a time: a few whole slabs, or some columns of one.
#include "../engine/byte_table.h"
#include "../engine/scratch.h"
#include "../engine/strided.h"
#include "ops.h"

// A row, or a slab of several columns, that would leave most lanes empty.
enum { SHORT_ROW_LENGTH = 15, SMALL_SLAB = 128, NARROW_PANEL = 16 };

typedef struct {
  size_t slabs, columns, panels_per_slab; // of a full panel
  const call *call;
  const scratch *scratch;  // or null, to work in the target
  const ann_table *powers; // exp of each input byte, or null
  softmax_form form;
} panels;

static bool is_dense_float32(const side *side) {
  return side->type->storage == ANN_FLOAT32 && !side->strides->rank;
}

// The max is subtracted only to keep exp in range. If the exp of every code is well inside it, with
// room for a sum, a table can stand in for decoding, max and exp.
static bool build_powers(const call *softmax, ann_table *table) {
  static const ann_type FLOAT32 = {.storage = ANN_FLOAT32, .size = sizeof(float)};
  bool is_plain = softmax->plan->beta == 1 && !softmax->plan->takes_log;
  if (!is_plain || softmax->input.type->size > 1 || softmax->layout->count < TABLE_PAYS_FROM)
    return false;
  call exp = *softmax;
  exp.function = FUNCTION_exp;
  exp.output.type = &FLOAT32;
  exp.output.form = ANN_PLAIN;
  exp.output.grid = softmax->input.grid; // one parameter, if there is to be a table
  if (!build_map_table(&exp, table))
    return false;
  float powers[256];
  exp.kernels->lookup(table->entries, sizeof(float), every_byte(), powers, 256);
  value_rule moderate = {.low = 0x1p-120f, .high = 0x1p80f};
  return exp.reals->check_values(powers, 256, moderate) == 256;
}

static void decode_dense(pipeline *p, const panels *work, size_t position, size_t count,
                         const void *source, float *target) {
  if (work->powers)
    p->kernels->lookup(work->powers->entries, sizeof(float), source, target, count);
  else
    decode_elements(p, position, count, source, ANN_FLOAT32, target);
}

static void decode_piece(pipeline *p, const panels *work, size_t position, size_t count,
                         float *target) {
  _Alignas(64) double gathered[TILE];
  size_t most = p->call->input.strides->rank ? TILE : count;
  for (size_t done = 0; done < count; done += most) {
    size_t length = min_size(count - done, most);
    const void *source = read_source(p->call, position + done, length, gathered);
    decode_dense(p, work, position + done, length, source, target + done);
  }
}

static ann_result encode_piece(pipeline *p, size_t position, size_t count, const float *values) {
  _Alignas(64) float staged[TILE];
  size_t most = p->call->output.strides->rank ? TILE : count;
  for (size_t done = 0; done < count; done += most) {
    size_t length = min_size(count - done, most);
    char *target = open_target(p->call, position + done, staged);
    if (p->streams && is_dense_float32(&p->call->output)) {
      p->kernels->stream(values + done, target, length * sizeof(float));
      continue;
    }
    ann_result nan =
        encode_elements(p, position + done, length, ANN_FLOAT32, values + done, target);
    if (nan)
      return nan;
    close_target(p->call, position + done, length, target);
  }
  return ANN_OK;
}

static bool has_small_slabs(const ann_layout *layout) {
  if (layout->inner == 1)
    return layout->length <= SHORT_ROW_LENGTH;
  return layout->inner < NARROW_PANEL && layout->length * layout->inner <= SMALL_SLAB;
}

// Between slabs and `planes`, which has a row of `count` for each element of a slab.
static void turn_slabs(const kernels *k, bool is_back, float *slabs, size_t slab, size_t count,
                       float *planes) {
  enum { SIZE = sizeof(float) };
  if (slab > 1 && slab <= MAX_SHUFFLED_CHANNELS) {
    void *rows[] = {planes, planes + count, planes + 2 * count, planes + 3 * count};
    if (is_back)
      k->merge_channels(slabs, rows, slab, SIZE, count);
    else
      k->split_channels(slabs, rows, slab, SIZE, count);
    return;
  }
  for (size_t i = 0; i < slab; i++)
    if (is_back)
      k->copy_strided(planes + i * count, SIZE, slabs + i, slab * SIZE, SIZE, count);
    else
      k->copy_strided(slabs + i, slab * SIZE, planes + i * count, SIZE, SIZE, count);
}

// Many are laid side by side, as the columns of one.
static void softmax_small_slabs(const call *call, softmax_form form, const float *source,
                                float *target, size_t slabs) {
  size_t length = call->layout->length;
  size_t inner = call->layout->inner;
  size_t slab = length * inner;
  size_t most = min_size(BATCH / slab, MAX_SOFTMAX_COLUMNS / inner) / 16 * 16;
  _Alignas(64) float planes[BATCH];
  for (size_t done = 0; done < slabs; done += most) {
    size_t count = min_size(slabs - done, most);
    size_t columns = inner * count;
    turn_slabs(call->kernels, false, (float *)source + done * slab, slab, count, planes);
    call->kernels->softmax_columns(form, planes, columns, planes, columns, length, columns);
    turn_slabs(call->kernels, true, target + done * slab, slab, count, planes);
  }
}

// A few columns of a slab that is too long for the scratch space to hold more. Rows that short
// would each cost a call, so many are copied together. That needs one set of parameters for them
// all.
static bool can_copy_columns(const side *side, size_t columns) {
  return columns < NARROW_PANEL && !side->strides->rank && side->grid->parameter_count == 1;
}

static void decode_columns(pipeline *p, const panels *work, size_t position, size_t columns,
                           float *target) {
  const call *call = work->call;
  size_t size = call->input.type->size;
  size_t stride = call->layout->inner * size;
  BUFFER(copied, TILE);
  for (size_t row = 0, rows; row < call->layout->length; row += rows) {
    rows = min_size(call->layout->length - row, TILE / columns);
    rectangle from = {call->input.data + position * size + row * stride, stride, size};
    copy_rows(p->kernels, from, (rectangle){copied, columns * size, size}, rows, columns, size);
    decode_dense(p, work, 0, rows * columns, copied, target + row * columns);
  }
}

static ann_result encode_columns(pipeline *p, size_t position, size_t columns,
                                 const float *values) {
  const call *call = p->call;
  size_t size = call->output.type->size;
  size_t inner = call->layout->inner;
  BUFFER(encoded, TILE);
  for (size_t row = 0, rows; row < call->layout->length; row += rows) {
    rows = min_size(call->layout->length - row, TILE / columns);
    size_t start = position + row * inner;
    ann_result nan =
        encode_elements(p, 0, rows * columns, ANN_FLOAT32, values + row * columns, encoded);
    if (nan)
      return bad_value(ANN_SOURCE,
                       start + position_of(nan) / columns * inner + position_of(nan) % columns);
    rectangle to = {call->output.data + start * size, inner * size, size};
    copy_rows(p->kernels, (rectangle){encoded, columns * size, size}, to, rows, columns, size);
  }
  return ANN_OK;
}

static ann_result run_panel(pipeline *p, const panels *work, size_t position, size_t slabs,
                            size_t columns, float *scratch) {
  const call *call = work->call;
  size_t length = call->layout->length;
  size_t inner = call->layout->inner;
  bool is_dense = columns == inner;
  size_t pieces = is_dense ? 1 : length;
  size_t piece = is_dense ? slabs * length * columns : columns;
  float *results = scratch ? scratch : (float *)call->output.data + position;
  size_t result_stride = scratch ? columns : inner;

  const float *values = results;
  size_t value_stride = result_stride;
  if (is_dense_float32(&call->input)) {
    values = (const float *)call->input.data + position;
    value_stride = inner;
  } else if (scratch && !is_dense && can_copy_columns(&call->input, columns)) {
    decode_columns(p, work, position, columns, results);
  } else {
    for (size_t i = 0; i < pieces; i++)
      decode_piece(p, work, position + i * inner, piece, results + i * result_stride);
  }

  if (has_small_slabs(call->layout))
    softmax_small_slabs(call, work->form, values, results, slabs);
  else if (inner == 1)
    p->kernels->softmax_rows(work->form, values, results, slabs, length);
  else
    for (size_t row = 0; row < slabs * length; row += length)
      p->kernels->softmax_columns(work->form, values + row * value_stride, value_stride,
                                  results + row * result_stride, result_stride, length, columns);

  if (scratch && !is_dense && can_copy_columns(&call->output, columns))
    return encode_columns(p, position, columns, results);
  ann_result result = ANN_OK;
  for (size_t i = 0; i < pieces && scratch && !result; i++)
    result = encode_piece(p, position + i * inner, piece, results + i * columns);
  return result;
}

static ann_result softmax_task(const void *context, int worker, size_t begin, size_t end) {
  const panels *work = context;
  const ann_layout *layout = work->call->layout;
  size_t slab = layout->length * layout->inner;
  size_t slabs = layout->count / slab;
  pipeline *p = open_pipeline(work->call);
  ann_result result = ANN_OK;
  for (size_t panel = begin; panel < end && !result; panel++) {
    size_t first = panel / work->panels_per_slab * work->slabs;
    size_t column = panel % work->panels_per_slab * work->columns;
    result = run_panel(p, work, first * slab + column, min_size(work->slabs, slabs - first),
                       min_size(work->columns, layout->inner - column),
                       work->scratch ? scratch_for(work->scratch, worker) : NULL);
  }
  close_pipeline(p);
  return result;
}

ann_result run_softmax(const call *call) {
  enum { MIN_COLUMNS = 256 };
  size_t length = call->layout->length;
  size_t inner = call->layout->inner;
  bool needs_scratch = !is_dense_float32(&call->output) ||
                       (should_stream(call) && length <= BATCH) ||
                       (call->input.form != ANN_PLAIN && call->input.data == call->output.data);

  size_t columns = max_size(BATCH / length / MAX_GROUP * MAX_GROUP, MIN_COLUMNS);
  columns = inner <= MAX_SOFTMAX_COLUMNS ? inner : min_size(columns, MAX_SOFTMAX_COLUMNS);
  if (needs_scratch)
    columns = max_size(1, min_size(columns, MAX_SCRATCH / length));
  size_t slabs = columns == inner ? max_size(1, BATCH / (length * inner)) : 1;
  size_t panel = slabs * length * columns;

  scratch scratch;
  if (!open_scratch(&scratch, needs_scratch ? panel : 0, threads_for_call(call)))
    return ANN_NO_MEMORY;
  ann_table powers;
  panels work = {
      .slabs = slabs,
      .columns = columns,
      .panels_per_slab = divide_up(inner, columns),
      .call = call,
      .scratch = needs_scratch ? &scratch : NULL,
      .powers = build_powers(call, &powers) ? &powers : NULL,
  };
  work.form = (softmax_form){call->plan->beta, call->plan->takes_log, work.powers};
  size_t count = divide_up(call->layout->count / (length * inner), slabs) * work.panels_per_slab;
  ann_result result = parallel_for(scratch.threads, bytes_of(call), count,
                                   divide_up(GRAIN / 2, panel), softmax_task, &work);
  close_scratch(&scratch);
  return result;
}
