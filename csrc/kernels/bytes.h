// Moving bytes without arithmetic.
#pragma once
#include "interface.h"
#include "loops.h"

INLINE void copy_each(int size, const char *restrict source, ptrdiff_t source_stride,
                      char *restrict target, ptrdiff_t target_stride, ptrdiff_t count) {
#pragma GCC unroll 4
  for (ptrdiff_t i = 0; i < count; i++)
    memcpy(target + i * target_stride, source + i * source_stride, size);
}

// With a constant stride, the compiler shuffles whole vectors.
INLINE void copy_elements(int size, const char *source, ptrdiff_t source_stride, char *target,
                          ptrdiff_t target_stride, size_t count) {
  if (target_stride == size && source_stride == size)
    memcpy(target, source, count * size);
  else if (target_stride == size && source_stride == 2 * size)
    copy_each(size, source, 2 * size, target, size, count);
  else if (target_stride == size && source_stride == -size)
    copy_each(size, source, -size, target, size, count);
  else
    copy_each(size, source, source_stride, target, target_stride, count);
}

static void copy_strided(const void *source, ptrdiff_t source_stride, void *target,
                         ptrdiff_t target_stride, int size, size_t count) {
  WITH_ANY_CONSTANT_SIZE(copy_elements, size, source, source_stride, target, target_stride, count);
}

INLINE void change_sign(int size, uint32_t keep, uint32_t flip, const char *source, char *target) {
  uint32_t bits = 0;
  memcpy(&bits, source, size);
  bits = (bits & keep) ^ flip;
  memcpy(target, &bits, size);
}

// Whole vectors of the target are aligned: nothing else here takes any time.
INLINE void change_each_sign(int size, bool clears, const char *source, char *target,
                             size_t count) {
  uint32_t signs = size == 2 ? SIGN_BIT | SIGN_BIT >> 16 : SIGN_BIT;
  uint32_t keep = clears ? ~signs : UINT32_MAX;
  uint32_t flip = clears ? 0 : signs;
  size_t bytes = count * size;
  size_t done = 0;
  for (; done < at_most(-(uintptr_t)target % sizeof(vf), bytes); done += size)
    change_sign(size, keep, flip, source + done, target + done);
  for (; done + sizeof(vf4) <= bytes; done += sizeof(vf4)) {
    prefetch(source + done, JUST_AHEAD, sizeof(vf4));
    vf4 x;
    FOR_EACH_VECTOR (k)
      x.v[k] = load(source + done + k * sizeof(vf));
    FOR_EACH_VECTOR (k)
      store(target + done + k * sizeof(vf), as_float((as_bits(x.v[k]) & keep) ^ flip));
  }
  for (; done < bytes; done += size)
    change_sign(size, keep, flip, source + done, target + done);
}

static void change_signs(bool clears, const void *source, void *target, int size, size_t count) {
  if (size == 2)
    change_each_sign(2, clears, source, target, count);
  else
    change_each_sign(4, clears, source, target, count);
}

INLINE void swap_each(int size, char *elements, size_t count) {
  size_t done = 0;
#if HAS_SHUFFLE
  for (; done + sizeof(vshuffle) <= count * size; done += sizeof(vshuffle)) {
    vshuffle bytes;
    memcpy(&bytes, elements + done, sizeof bytes);
    bytes = pick_bytes(&bytes, 1, byte_positions() ^ (uint8_t)(size - 1));
    memcpy(elements + done, &bytes, sizeof bytes);
  }
#endif
  for (; done < count * size; done += size) {
    uint64_t bits = 0;
    memcpy(&bits, elements + done, size);
    int unused = 64 - 8 * size;
    bits = IS_BIG_ENDIAN ? __builtin_bswap64(bits) << unused : __builtin_bswap64(bits) >> unused;
    memcpy(elements + done, &bits, size);
  }
}

static void swap_bytes(void *elements, int size, size_t count) {
  WITH_ANY_CONSTANT_SIZE(swap_each, size, elements, count);
}

#if HAS_STREAMING
// The ends go sixteen bytes at a time, which the processor joins with the next call's. Mixing two
// kinds of store in a cache line is slow, so a line that ends at an odd byte is not streamed.
static void stream(const void *source, void *target, size_t bytes) {
  const char *from = source;
  char *to = target;
  uintptr_t start = (uintptr_t)to;
  uintptr_t end = start + bytes;
  size_t done = start % 16 ? at_most(-start % 64, bytes) : 0;
  size_t tail = end % 16 ? at_most(end % 64, bytes - done) : 0;
  bytes -= tail;
  if (done)
    memcpy(to, from, done);
  for (; done + 16 <= bytes && (uintptr_t)(to + done) % sizeof(vf); done += 16)
    stream_sixteen(to + done, from + done);
#pragma GCC unroll 4
  for (; done + sizeof(vf) <= bytes; done += sizeof(vf))
    store_streaming(to + done, load(from + done));
  for (; done + 16 <= bytes; done += 16)
    stream_sixteen(to + done, from + done);
  if (tail)
    memcpy(to + done, from + done, tail);
}

static void finish_streaming(void) { fence_streaming(); }
#endif
