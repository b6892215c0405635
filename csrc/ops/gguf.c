// Between floats and GGUF's blocks, a batch at a time. Work is counted in blocks.
#include <math.h>
#include "../engine/pipeline.h"
#include "../engine/spans.h"
#include "../engine/strided.h"
#include "../platform/byte_order.h"
#include "ops.h"

// Floats in blocks of one value, which follow the formats of gguf_formats.h.
static const enum ann_storage PLAIN_FLOATS[] = {ANN_FLOAT32, ANN_FLOAT16, ANN_BFLOAT16};

#define NAME_OF(name, ...) #name,
static const char *const NAMES[] = {GGUF_FORMATS(NAME_OF) "F32", "F16", "BF16"};

int ann_find_gguf_type(const char *name) {
  for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++)
    if (!strcmp(name, NAMES[i]))
      return i;
  return -1;
}

// No batch of blocks is larger than its values as float32.
enum { BATCH_BYTES = GGUF_BATCH * sizeof(float) };

static ann_result share_blocks(const call *call, size_t bytes, size_t count, size_t grain,
                               task *work) {
  return parallel_for(threads_for(bytes), bytes, count, grain, work, call);
}

static void write_target(const call *call, size_t position, size_t count, char *results) {
  char *target = open_target(call, position, results);
  if (target != results)
    memcpy(target, results, count * call->output.type->size);
  close_target(call, position, count, results);
}

// Decoding

static void decode_batch(const call *call, const char *blocks, void *target, size_t ahead) {
  int type = call->plan->gguf_type;
  enum ann_storage floats = call->output.type->storage;
  if (type < GGUF_FORMAT_COUNT) {
    call->kernels->decode_gguf[type]((const uint8_t *)blocks, floats, target, ahead);
    return;
  }
  _Alignas(64) char aligned[BATCH_BYTES];
  if (IS_BIG_ENDIAN || (uintptr_t)blocks % sizeof(float))
    blocks = memcpy(aligned, blocks, GGUF_BATCH * call->plan->source_block);
  if (IS_BIG_ENDIAN)
    call->kernels->swap_bytes(aligned, call->plan->source_block, GGUF_BATCH);
  apply_function(call->kernels, FUNCTION_identity, PLAIN_FLOATS[type - GGUF_FORMAT_COUNT], floats,
                 blocks, target, GGUF_BATCH);
}

static ann_result decode_task(const void *context, int worker, size_t begin, size_t end) {
  (void)worker;
  const call *call = context;
  size_t bytes = call->plan->source_block;
  size_t values = call->plan->target_block;
  size_t size = call->output.type->size;
  size_t batch = GGUF_BATCH / values;
  bool streams = should_stream(call);
  size_t ahead = should_prefetch_target(call) ? STORES_AHEAD : 0;
  _Alignas(64) char gathered[BATCH_BYTES];
  _Alignas(64) char staged[BATCH_BYTES];
  for (size_t first = begin; first < end; first += batch) {
    size_t count = min_size(end - first, batch);
    const char *blocks = read_source(call, first * bytes, count * bytes, gathered);
    if (count < batch) {
      blocks = memmove(gathered, blocks, count * bytes);
      memset(gathered + count * bytes, 0, (batch - count) * bytes);
    }
    char *target = open_target(call, first * values, staged);
    bool is_staged = streams || count < batch || target == staged;
    decode_batch(call, blocks, is_staged ? staged : target, ahead);
    if (streams)
      call->kernels->stream(staged, target, count * values * size);
    else if (is_staged)
      write_target(call, first * values, count * values, staged);
  }
  if (streams)
    call->kernels->finish_streaming();
  return ANN_OK;
}

ann_result run_from_gguf(const call *call) {
  size_t values = call->plan->target_block;
  size_t count = call->layout->target_count;
  return share_blocks(call, bytes_of(call), count / values, GRAIN / values, decode_task);
}

// Encoding

// Up to a batch of the source's elements as a whole batch of floats.
static const float *as_batch(const call *call, const char *elements, size_t count, float *buffer) {
  const float *values = as_reals(call->reals, call->input.type, elements, 0, count, buffer);
  if (count == GGUF_BATCH)
    return values;
  memmove(buffer, values, count * sizeof *values);
  memset(buffer + count, 0, (GGUF_BATCH - count) * sizeof *values);
  return buffer;
}

// Writes a whole batch of blocks, however few the elements.
static bool encode_batch(const call *call, const char *elements, size_t count, char *blocks) {
  _Alignas(64) float buffer[GGUF_BATCH];
  const float *values = as_batch(call, elements, count, buffer);
  return call->kernels->encode_gguf[call->plan->gguf_type](values, (uint8_t *)blocks);
}

// In the first block that fails: its first NaN, or else its first value of the greatest magnitude.
static size_t find_culprit(const call *call, const char *elements, size_t count) {
  size_t length = call->plan->source_block;
  size_t size = call->input.type->size;
  _Alignas(64) float buffer[GGUF_BATCH];
  size_t first = 0;
  while (first + length < count &&
         encode_batch(call, elements + first * size, length, (char *)buffer))
    first += length;
  const float *block = as_batch(call, elements + first * size, length, buffer);
  size_t worst = 0;
  for (size_t i = 0; i < length && !isnan(block[worst]); i++)
    if (!(fabsf(block[i]) <= fabsf(block[worst])))
      worst = i;
  return first + worst;
}

static ann_result encode_task(const void *context, int worker, size_t begin, size_t end) {
  (void)worker;
  const call *call = context;
  size_t values = call->plan->source_block;
  size_t bytes = call->plan->target_block;
  size_t batch = GGUF_BATCH / values;
  BUFFER(gathered, GGUF_BATCH);
  _Alignas(64) char staged[BATCH_BYTES];
  for (size_t first = begin; first < end; first += batch) {
    size_t count = min_size(end - first, batch);
    const char *elements = read_source(call, first * values, count * values, gathered);
    char *blocks = count < batch ? staged : open_target(call, first * bytes, staged);
    if (!encode_batch(call, elements, count * values, blocks))
      return bad_value(ANN_SOURCE, first * values + find_culprit(call, elements, count * values));
    if (blocks == staged)
      write_target(call, first * bytes, count * bytes, staged);
  }
  return ANN_OK;
}

// A transposed source is read in panels, whose every column is one cache line.
enum { PANEL_WIDTH = LARGE_BLOCK, PANEL_BYTES = PANEL_WIDTH * CACHE_LINE };

typedef struct {
  size_t length, slab_rows, height; // of a row; rows in a matrix; rows in a panel
  size_t down, across;              // panels in a matrix
} panelling;

static panelling panels_of(const call *call) {
  const ann_stride *axes = call->input.strides->axes;
  size_t height = CACHE_LINE / call->input.type->size;
  return (panelling){axes[0].extent, axes[1].extent, height, divide_up(axes[1].extent, height),
                     divide_up(axes[0].extent, PANEL_WIDTH)};
}

// Panels are numbered down each matrix, as the source lies in memory.
static ann_result panels_task(const void *context, int worker, size_t begin, size_t end) {
  (void)worker;
  const call *call = context;
  panelling p = panels_of(call);
  size_t values = call->plan->source_block;
  size_t bytes = call->plan->target_block;
  // Elements have two bytes or more, and their codes little over one.
  _Alignas(64) char panel[PANEL_BYTES];
  _Alignas(64) char blocks[PANEL_BYTES];
  for (size_t index = begin; index < end; index++) {
    size_t row = index % p.down * p.height;
    size_t column = index / p.down % p.across * PANEL_WIDTH;
    size_t rows = min_size(p.slab_rows - row, p.height);
    size_t width = min_size(p.length - column, PANEL_WIDTH);
    size_t corner = (index / p.down / p.across * p.slab_rows + row) * p.length + column;
    read_rectangle(call->kernels, &call->input, corner, rows, width, panel);
    for (size_t done = 0; done < rows * width; done += GGUF_BATCH)
      if (!encode_batch(call, panel + done * call->input.type->size,
                        min_size(rows * width - done, GGUF_BATCH), blocks + done / values * bytes))
        return bad_value(ANN_SOURCE, corner);
    size_t row_bytes = width / values * bytes;
    for (size_t i = 0; i < rows; i++)
      write_target(call, (corner + i * p.length) / values * bytes, row_bytes,
                   blocks + i * row_bytes);
  }
  return ANN_OK;
}

static bool encode_in_panels(const call *call, size_t bytes) {
  panelling p = panels_of(call);
  size_t matrices = call->layout->count / p.length / p.slab_rows;
  return !share_blocks(call, bytes, matrices * p.across * p.down, 1, panels_task);
}

ann_result run_to_gguf(const call *call) {
  enum { FITTING_COST = 4, SEARCHING_COST = 64 }; // as in FUNCTIONS
  size_t values = call->plan->source_block;
  size_t count = call->layout->count;
  size_t bytes = bytes_with_cost(call, values == SMALL_BLOCK ? FITTING_COST : SEARCHING_COST);
  // Panels do not meet values in order, so after a failure the first one is still to be found.
  if (is_transposed(&call->input) && encode_in_panels(call, bytes))
    return ANN_OK;
  return share_blocks(call, bytes, count / values, GRAIN / values, encode_task);
}
