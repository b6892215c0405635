#include "byte_table.h"
#include "invalid_elements.h"
#include "spans.h"
#include "strided.h"
#include "workspace.h"

// Results this large would only push the input out of the last-level cache.
enum { STREAM_FROM_BYTES = 24 << 20, STREAM_PIECE = 512 };
// Smaller results stay in a core's own cache, where prefetching them only costs.
enum { PREFETCH_FROM_BYTES = 2 << 20 };

static size_t target_bytes(const call *call) {
  return call->layout->target_count * call->output.type->size;
}

bool should_stream(const call *call) {
  return target_bytes(call) >= STREAM_FROM_BYTES && call->kernels->stream &&
         call->input.data != call->output.data && !call->output.strides->rank;
}

bool should_prefetch_target(const call *call) {
  return target_bytes(call) >= PREFETCH_FROM_BYTES && !should_stream(call);
}

pipeline *open_pipeline(const call *call) {
  pipeline *p = &own_workspace()->pipeline;
  p->call = call;
  p->kernels = call->kernels;
  p->table = call->table;
  p->streams = should_stream(call);
  p->encoder_streams = false;
  p->prefetches_target = should_prefetch_target(call);
  open_cursor(&p->input, call->reals, &call->input, false);
  open_cursor(&p->output, call->reals, &call->output, true);
  return p;
}

static bool holds_floats(const side *side) {
  return side->form == ANN_PLAIN && is_float(side->type->storage);
}

void decode_elements(pipeline *p, size_t position, size_t count, const char *source,
                     enum ann_storage floats, void *target) {
  const side *input = &p->call->input;
  for (size_t done = 0; done < count;) {
    span rows = next_span(&p->input, position + done, count - done);
    rows.ahead = p->prefetches_target ? STORES_AHEAD : 0;
    decode_span(p->call->reals, input->type, input->form, floats, &rows,
                source + done * input->type->size, (char *)target + done * float_size(floats));
    done += rows.rows * rows.length;
  }
}

ann_result encode_elements(pipeline *p, size_t position, size_t count, enum ann_storage floats,
                           const void *source, char *target) {
  const side *output = &p->call->output;
  if (holds_floats(output)) {
    apply_function(p->kernels, FUNCTION_identity, floats, output->type->storage, source, target,
                   count);
    return ANN_OK;
  }
  for (size_t done = 0; done < count;) {
    span rows = next_span(&p->output, position + done, count - done);
    rows.ahead = p->call->kind == ANN_DERIVE || p->streams ? A_BATCH_AHEAD : JUST_AHEAD;
    rows.streams = p->encoder_streams && ((uintptr_t)(target + done) | rows.length) % 16 == 0;
    const char *values = (const char *)source + done * float_size(floats);
    if (!encode_span(p->call->reals, output->type, output->form, &p->call->plan->encoding, floats,
                     &rows, values, target + done * output->type->size)) {
      ann_result result = find_invalid_element(p->call, &rows, floats, values, position + done);
      if (result)
        return result;
    }
    done += rows.rows * rows.length;
  }
  return ANN_OK;
}

// The encoders for float64 are specialized only for float64 input, so narrower floats are widened
// a tile at a time.
static bool needs_decoding(const call *call) {
  return !holds_floats(&call->input) || !(works_in_floats(call) || holds_reals(call));
}

// Whether one decode or one encode does all the work.
static bool is_one_step(const call *call) {
  return call->function == FUNCTION_identity &&
         (!needs_decoding(call) || holds_floats(&call->output));
}

// The source and the target must be distinct.
static ann_result map_in_one_step(pipeline *p, size_t position, size_t count, const char *source,
                                  char *target) {
  const call *call = p->call;
  if (holds_floats(&call->input))
    return encode_elements(p, position, count, call->input.type->storage, source, target);
  decode_elements(p, position, count, source, call->output.type->storage, target);
  return ANN_OK;
}

static ann_result map_tile(pipeline *p, size_t position, size_t count, const char *source,
                           char *target) {
  const call *call = p->call;
  BUFFER(tile, TILE);
  if (is_one_step(call))
    return map_in_one_step(p, position, count, memcpy(tile, source, count * call->input.type->size),
                           target);
  enum ann_storage working = call->reals->type.storage;
  const void *values = source;
  enum ann_storage floats = call->input.type->storage;
  if (needs_decoding(call)) {
    floats = working;
    decode_elements(p, position, count, source, floats, tile);
    values = tile;
  }
  if (holds_floats(&call->output)) {
    apply_function(p->kernels, call->function, floats, call->output.type->storage, values, target,
                   count);
    return ANN_OK;
  }
  if (call->function != FUNCTION_identity)
    apply_function(p->kernels, call->function, floats, working, values, tile, count);
  return encode_elements(p, position, count, working, tile, target);
}

ann_result map_elements(pipeline *p, size_t position, size_t count, const char *source,
                        char *target) {
  const call *call = p->call;
  const ann_type *from = call->input.type;
  const ann_type *to = call->output.type;
  if (p->table)
    return look_up(p, position, count, source, target);
  if (holds_floats(&call->input) && holds_floats(&call->output)) {
    apply_function(p->kernels, call->function, from->storage, to->storage, source, target, count);
    return ANN_OK;
  }
  if (is_one_step(call) && source != target)
    return map_in_one_step(p, position, count, source, target);
  ann_result result = ANN_OK;
  for (size_t done = 0; done < count && !result; done += TILE)
    result = map_tile(p, position + done, min_size(count - done, TILE), source + done * from->size,
                      target + done * to->size);
  return result;
}

// Up to `length` or a tile: whole rows where they fit, since a row cut short needs padding.
static size_t piece_length(const call *call, size_t length) {
  const ann_grid *grid =
      call->input.grid->parameter_count > 1 ? call->input.grid : call->output.grid;
  size_t row = grid->axes[grid->rank - 1].block;
  return row > MAX_GROUP && row <= TILE && row % 16 == 0 ? max_size(length / row, 1) * row : length;
}

// What fits the buffers in use: whole pixels too, since a part of one is gathered on its own.
static size_t buffered_length(const call *call, bool buffers_source, bool buffers_target) {
  size_t size =
      max_size(buffers_source * call->input.type->size, buffers_target * call->output.type->size);
  size_t length = piece_length(call, TILE * MAX_SIZE / size);
  size_t pixel = buffers_source ? call->input.strides->axes[0].extent : 1;
  return pixel <= MAX_SHUFFLED_CHANNELS ? length - length % (pixel * MAX_GROUP) : length;
}

ann_result map_range(pipeline *p, size_t begin, size_t end) {
  const call *call = p->call;
  size_t size = call->output.type->size;
  p->encoder_streams = p->streams && size == 1 && !p->table;
  bool streams_a_copy = p->streams && !p->encoder_streams;
  BUFFER(gathered, TILE);
  BUFFER(staged, TILE);
  ann_result result = ANN_OK;
  for (size_t at = begin, count; at < end && !result; at += count) {
    count = end - at;
    const char *source = find_run(&call->input, at, &count);
    char *target = find_run(&call->output, at, &count);
    // Ordinary stores to a line that is being streamed are slow, so pieces meet at 16-byte edges.
    if (streams_a_copy)
      count = min_size(count, piece_length(call, STREAM_PIECE) - (uintptr_t)target % 16 / size);
    else if (!source || !target)
      count = min_size(count, buffered_length(call, !source, !target));
    if (!source)
      source = read_source(call, at, count, gathered);
    result = map_elements(p, at, count, source, target && !streams_a_copy ? target : staged);
    if (!result && streams_a_copy)
      p->kernels->stream(staged, target, count * size);
    if (!result && !target)
      close_target(call, at, count, staged);
  }
  return result;
}

void close_pipeline(pipeline *p) {
  if (p->streams)
    p->kernels->finish_streaming();
}
