// Interleaved pixels to and from planes, for elements of 1, 2, 4 or 8 bytes.
#pragma once
#include <stdlib.h>
#include "interface.h"
#include "loops.h"

#if HAS_SHUFFLE
// Where each byte of output vector `which` lies in the `channels` input vectors.
INLINE vshuffle transposition(bool splitting, uint8_t size, uint8_t channels, uint8_t which) {
  const uint8_t width = sizeof(vshuffle);
  vshuffle byte = byte_positions();
  if (splitting)
    return (byte / size * channels + which) * size + byte % size;
  vshuffle element = (byte + (uint8_t)(which * width)) / size;
  return element % channels * width + element / channels * size + byte % size;
}
#endif

INLINE void transpose_pixels(int size, bool splitting, int channels, char *pixels,
                             void *const *plane_pointers, size_t count) {
  char *planes[MAX_SHUFFLED_CHANNELS];
  memcpy(planes, plane_pointers, channels * sizeof *planes);
  size_t done = 0, bytes = count * size;
#if HAS_SHUFFLE
  vshuffle indices[MAX_SHUFFLED_CHANNELS];
  vshuffle in[MAX_SHUFFLED_CHANNELS];
  UNROLLED (c, channels)
    indices[c] = transposition(splitting, size, channels, c);
  for (; done + sizeof *in <= bytes; done += sizeof *in) {
    char *mixed = pixels + done * channels;
    UNROLLED (c, channels)
      memcpy(in + c, splitting ? mixed + c * sizeof *in : planes[c] + done, sizeof *in);
    UNROLLED (c, channels) {
      vshuffle out = pick_bytes(in, channels, indices[c]);
      memcpy(splitting ? planes[c] + done : mixed + c * sizeof out, &out, sizeof out);
    }
  }
#endif
  for (; done < bytes; done += size)
    UNROLLED (c, channels) {
      char *mixed = pixels + done * channels + c * size;
      memcpy(splitting ? planes[c] + done : mixed, splitting ? mixed : planes[c] + done, size);
    }
}

INLINE void transpose_channels(int size, bool splitting, size_t channels, char *pixels,
                               void *const *planes, size_t count) {
  if (channels == 2)
    transpose_pixels(size, splitting, 2, pixels, planes, count);
  else if (channels == 3)
    transpose_pixels(size, splitting, 3, pixels, planes, count);
  else
    transpose_pixels(size, splitting, 4, pixels, planes, count);
}

static void split_channels(const void *pixels, void *const *planes, size_t channels, int size,
                           size_t count) {
  WITH_ANY_CONSTANT_SIZE(transpose_channels, size, true, channels, (char *)pixels, planes, count);
}

static void merge_channels(void *pixels, void *const *planes, size_t channels, int size,
                           size_t count) {
  WITH_ANY_CONSTANT_SIZE(transpose_channels, size, false, channels, pixels, planes, count);
}

#if HAS_SHUFFLE
// One shuffle takes as many rows as fit in a vector, on both sides. A vector reaches on towards the
// later rows, so the last few are left.
static size_t shuffle_rows(const void *source, ptrdiff_t row_stride, ptrdiff_t stride, void *dense,
                           int size, size_t rows, size_t length) {
  size_t done = 0;
  const ptrdiff_t width = sizeof(vshuffle);
  ptrdiff_t packed = length * size;
  ptrdiff_t apart = llabs(row_stride);
  ptrdiff_t reach = llabs(stride) * (length - 1) + size;
  if (!apart || reach + apart > width || 2 * packed > width)
    return 0;
  size_t at_once = at_most((width - reach) / apart + 1, width / packed);
  size_t by_source = (width - reach + apart - 1) / apart + 1;
  size_t by_target = (width + packed - 1) / packed;
  size_t touched = by_source > by_target ? by_source : by_target;
  ptrdiff_t lowest = stride < 0 ? size - reach : 0;
  ptrdiff_t start = row_stride > 0 ? lowest : lowest + reach - width;
  uint8_t positions[sizeof(vshuffle)] = {0};
  for (ptrdiff_t i = 0, byte = 0; i < (ptrdiff_t)length; i++)
    for (int part = 0; part < size; part++)
      positions[byte++] = i * stride + part - start;
  for (size_t byte = packed; byte < at_once * packed; byte++)
    positions[byte] = positions[byte - packed] + row_stride;
  vshuffle indices;
  memcpy(&indices, positions, sizeof indices);
  const char *from = (const char *)source + start;
#pragma GCC unroll 4
  for (; done + touched <= rows; done += at_once) {
    vshuffle bytes;
    memcpy(&bytes, from + (ptrdiff_t)done * row_stride, sizeof bytes);
    bytes = pick_bytes(&bytes, 1, indices);
    memcpy((char *)dense + done * packed, &bytes, sizeof bytes);
  }
  return done;
}
#endif
