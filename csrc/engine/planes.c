#include <stdlib.h>
#include "planes.h"
#include "strided.h"

// Whether the source's innermost axes are its channels and long rows of pixels, and need no copy.
static bool has_long_rows(const call *call) {
  enum { FEWEST_PIXELS = 128 };
  const ann_strides *strides = call->input.strides;
  return strides->rank && !strides->is_swapped && strides->axes[0].extent == call->layout->length &&
         strides->axes[1].extent >= FEWEST_PIXELS;
}

size_t pixels_at_once(const call *call, size_t pixel, size_t count) {
  if (!has_long_rows(call))
    return count;
  size_t width = call->input.strides->axes[1].extent;
  return min_size(count, width - pixel % width);
}

bool has_planes(const call *call) {
  const ann_strides *strides = call->input.strides;
  if (!has_long_rows(call) || strides->axes[1].bytes != call->input.type->size)
    return false;
  uintptr_t offsets = (uintptr_t)call->input.data;
  for (int axis = 0; axis < strides->rank; axis++)
    offsets |= strides->axes[axis].bytes;
  return offsets % call->input.type->size == 0;
}

// Where the channels are some of those of whole pixels, in either order and either direction. All
// the whole pixels' channels are split, but for the highest pixel, whose others may not exist.
static bool split_wider_pixels(const call *call, size_t pixel, size_t count, pixel_strip *strip,
                               const char **planes) {
  ptrdiff_t size = call->input.type->size;
  ptrdiff_t channels = call->layout->length;
  ptrdiff_t step = call->input.strides->axes[0].bytes;
  ptrdiff_t pitch = call->input.strides->axes[1].bytes;
  ptrdiff_t wider = llabs(pitch) / size;
  if (llabs(step) != size || pitch % size || wider < channels || wider > MAX_SHUFFLED_CHANNELS)
    return false;
  const char *lowest = strided_address(&call->input, pitch > 0 ? pixel : pixel + count - 1,
                                       step > 0 ? 0 : channels - 1);
  char (*split)[PLANE_BYTES] = pitch > 0 ? strip->split : strip->mapped;
  size_t whole = wider > channels ? count - 1 : count;
  call->kernels->split_channels(lowest, (void *[]){split[0], split[1], split[2], split[3]}, wider,
                                size, whole);
  for (ptrdiff_t i = 0; i < channels; i++) {
    char *last = split[i] + (count - 1) * size;
    memcpy(last, lowest + ((count - 1) * wider + i) * size, size);
    if (pitch < 0)
      call->kernels->copy_strided(last, -size, strip->split[i], size, size, count);
    planes[step > 0 ? i : channels - 1 - i] = strip->split[i];
  }
  return true;
}

void read_planes(const call *call, size_t pixel, size_t count, pixel_strip *strip,
                 const char **planes) {
  if (has_long_rows(call) && split_wider_pixels(call, pixel, count, strip, planes))
    return;
  size_t channels = call->layout->length;
  const char *source = read_source(call, pixel * channels, count * channels, strip->interleaved);
  for (size_t channel = 0; channel < channels; channel++)
    planes[channel] = strip->split[channel];
  call->kernels->split_channels(source, (void *const *)planes, channels, call->input.type->size,
                                count);
}
