// Images whose channels are reordered, or have a table each. A strip of pixels is split into
// planes, which are mapped with their channel's parameters, and interleaved again unless channels
// go first. Many channels, and a mere reversal, are mapped as they lie instead.
#include "../engine/byte_table.h"
#include "../engine/planes.h"
#include "../engine/spans.h"
#include "../engine/strided.h"
#include "ops.h"

typedef struct image_work {
  const call *call;
  const ann_table *tables; // one a channel, or null
  size_t strip;            // pixels
  ann_result (*map_strip)(pipeline *p, const struct image_work *work, size_t pixel, size_t count);
} image_work;

static char *find_whole_run(const side *side, size_t position, size_t count) {
  size_t reachable = count;
  char *run = find_run(side, position, &reachable);
  return reachable == count ? run : NULL;
}

// Where a pixel's first channel goes when channels go first.
static size_t in_first_plane(const call *call, size_t pixel) {
  size_t in_plane = pixel % call->layout->inner;
  return (pixel - in_plane) * call->layout->length + in_plane;
}

static ann_result map_in_planes(pipeline *p, const image_work *work, size_t pixel, size_t count) {
  const call *call = work->call;
  const ann_plan *plan = call->plan;
  size_t channels = call->layout->length;
  size_t plane = call->layout->inner;
  pixel_strip *strip = &own_workspace()->strip;
  char (*mapped)[PLANE_BYTES] = strip->mapped;
  size_t start = in_first_plane(call, pixel);
  const char *planes[MAX_SHUFFLED_CHANNELS];
  bool is_planar = has_planes(call);
  if (!is_planar)
    read_planes(call, pixel, count, strip, planes);

  ann_result first_nan = ANN_OK;
  for (size_t channel = 0; channel < channels; channel++) {
    size_t source_channel = plan->reverse_channels ? channels - 1 - channel : channel;
    if (work->tables)
      p->table = work->tables + channel;
    else
      pin_cursor(&p->input, channel);
    size_t planar = start + channel * plane;
    char *in_place = plan->channels_first ? find_whole_run(&call->output, planar, count) : NULL;
    char *target = in_place ? in_place : mapped[plan->channels_first ? 0 : channel];
    const char *source =
        is_planar ? strided_address(&call->input, pixel, source_channel) : planes[source_channel];
    ann_result nan = map_elements(p, pixel, count, source, target);
    if (nan)
      first_nan =
          earlier(first_nan, bad_value(ANN_SOURCE, position_of(nan) * channels + source_channel));
    else if (plan->channels_first && !in_place)
      close_target(call, planar, count, target);
  }

  if (!plan->channels_first && !first_nan) {
    char *in_place = find_whole_run(&call->output, pixel * channels, count * channels);
    p->kernels->merge_channels(in_place ? in_place : strip->interleaved,
                               (void *[]){mapped[0], mapped[1], mapped[2], mapped[3]}, channels,
                               call->output.type->size, count);
    if (!in_place)
      close_target(call, pixel * channels, count * channels, strip->interleaved);
  }
  return first_nan;
}

// For a result of floats, which cannot fail.
static ann_result map_reversed(pipeline *p, const image_work *work, size_t pixel, size_t count) {
  const call *call = work->call;
  ptrdiff_t channels = call->layout->length;
  ptrdiff_t size = call->input.type->size;
  size_t position = pixel * channels;
  pixel_strip *strip = &own_workspace()->strip;
  char *source = (char *)read_source(call, position, count * channels, strip->interleaved);
  char *reversed = (char *)strip->split;
  copy_rows(p->kernels, (rectangle){source + (channels - 1) * size, channels * size, -size},
            (rectangle){reversed, channels * size, size}, count, channels, size);
  char *in_place = find_whole_run(&call->output, position, count * channels);
  map_elements(p, position, count * channels, reversed,
               in_place ? in_place : (char *)strip->mapped);
  if (!in_place)
    close_target(call, position, count * channels, (char *)strip->mapped);
  return ANN_OK;
}

enum { CHANNELS_AT_ONCE = 128 };

// Many channels go first: some at a time are mapped, and then transposed.
static ann_result map_and_turn(pipeline *p, const image_work *work, size_t pixel, size_t count) {
  const call *call = work->call;
  size_t channels = call->layout->length;
  size_t plane = call->layout->inner;
  size_t size = call->output.type->size;
  pixel_strip *strip = &own_workspace()->strip;
  char *mapped = (char *)strip->mapped;
  ann_result first_nan = ANN_OK;
  for (size_t first = 0; first < channels; first += CHANNELS_AT_ONCE) {
    size_t width = min_size(channels - first, CHANNELS_AT_ONCE);
    size_t run = width == channels ? count * width : width;
    ann_result nan = ANN_OK;
    for (size_t done = 0; done < count * width && !nan; done += run) {
      size_t position = (pixel + done / width) * channels + first;
      const char *source = read_source(call, position, run, strip->interleaved);
      nan = map_elements(p, position, run, source, mapped + done * size);
    }
    first_nan = earlier(first_nan, nan);
    size_t planar = in_first_plane(call, pixel) + first * plane;
    bool is_dense = !call->output.strides->rank;
    rectangle planes = {open_target(call, planar, strip->split), (is_dense ? plane : count) * size,
                        size};
    copy_rows(p->kernels, (rectangle){mapped, size, width * size}, planes, width, count, size);
    for (size_t i = 0; i < width && !is_dense; i++)
      close_target(call, planar + i * plane, count, planes.first + i * count * size);
  }
  return first_nan;
}

// A strip that ends with a long row of the target is written where it belongs.
static size_t within_target_row(const call *call, size_t pixel, size_t count) {
  if (call->output.form != ANN_PLAIN) // codes take less time to copy than a short strip costs
    return count;
  size_t channels = call->layout->length;
  bool channels_first = call->plan->channels_first;
  size_t each = channels_first ? 1 : channels;
  size_t elements = count * each;
  find_run(&call->output, channels_first ? in_first_plane(call, pixel) : pixel * channels,
           &elements);
  return max_size(elements / each, 1);
}

static ann_result pixels_task(const void *context, int worker, size_t begin, size_t end) {
  (void)worker;
  const image_work *work = context;
  size_t plane = work->call->layout->inner;
  pipeline *p = open_pipeline(work->call);
  ann_result result = ANN_OK;
  for (size_t pixel = begin, count; pixel < end && !result; pixel += count) {
    count = min_size(min_size(end - pixel, work->strip), plane - pixel % plane);
    count = within_target_row(work->call, pixel, pixels_at_once(work->call, pixel, count));
    result = work->map_strip(p, work, pixel, count);
  }
  return result;
}

static void build_channel_tables(const call *call, ann_table *tables) {
  pipeline *p = open_pipeline(call);
  for (size_t channel = 0; channel < call->layout->length; channel++) {
    pin_cursor(&p->input, channel);
    build_table(p, tables + channel);
  }
}

// Each value has the bytes of the one before.
static bool is_alike_in_every_channel(operand constants, size_t channels) {
  const char *values = constants.value->data;
  size_t size = constants.format->type.size;
  return constants.format->is_single || !memcmp(values, values + size, (channels - 1) * size);
}

// A few channels' constants as reals, so that turning to a channel converts nothing.
typedef struct {
  ann_format format;
  ann_value value;
  BUFFER(reals, MAX_SHUFFLED_CHANNELS);
} held_constants;

static operand as_held(const call *call, operand given, held_constants *held) {
  if (!given.value->data)
    return given;
  size_t count = given.format->is_single ? 1 : call->layout->length;
  held->format = (ann_format){.type = call->reals->type, .is_single = given.format->is_single};
  held->value.data =
      (void *)as_reals(call->reals, &given.format->type, given.value->data, 0, count, held->reals);
  return (operand){&held->format, &held->value};
}

ann_result run_pixels(const call *given) {
  static const ann_grid UNIFORM = {.parameter_count = 1, .rank = 1, .axes = {{1, 1}}};
  call call = *given;
  size_t channels = call.layout->length;
  size_t pixels = call.layout->count / channels;
  if (is_alike_in_every_channel(call.input.scale, channels) &&
      is_alike_in_every_channel(call.input.offset, channels))
    call.input.grid = &UNIFORM;

  bool has_tables =
      gains_from_table(&call) && channels <= MAX_SHUFFLED_CHANNELS && pixels >= TABLE_PAYS_FROM;
  bool is_reordered = call.plan->channels_first || call.plan->reverse_channels;
  bool needs_planes = has_tables && call.input.grid != &UNIFORM && call.output.form != ANN_PLAIN;
  if (channels == 1 || !(is_reordered || needs_planes))
    return run_map(&call);

  size_t size = max_size(call.input.type->size, call.output.type->size);
  ann_table tables[MAX_SHUFFLED_CHANNELS];
  held_constants means;
  held_constants stds;
  image_work work = {&call, NULL, PLANE_BYTES / size, map_in_planes};
  if (channels > MAX_SHUFFLED_CHANNELS && !has_planes(&call)) {
    work.strip = STRIP_BYTES / size / min_size(channels, CHANNELS_AT_ONCE);
    work.map_strip = map_and_turn;
  } else if (!call.plan->channels_first && call.output.form == ANN_PLAIN) {
    work.map_strip = map_reversed;
  } else if (channels <= MAX_SHUFFLED_CHANNELS) {
    call.input.scale = as_held(&call, call.input.scale, &stds);
    call.input.offset = as_held(&call, call.input.offset, &means);
    if (has_tables)
      build_channel_tables(&call, tables);
    work.tables = has_tables ? tables : NULL;
  }
  return parallel_for(threads_for_call(&call), bytes_of(&call), pixels, divide_up(GRAIN, channels),
                      pixels_task, &work);
}
