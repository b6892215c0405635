// Any function of a byte, as a table of 256 entries of 1, 2 or 4 bytes. Source may be target.
#pragma once
#include "loops.h"

// Wide vector lookups want one table for each byte of an entry.
INLINE size_t table_position(int size, size_t entry, int byte) {
  return HAS_WIDE_TABLE ? 256 * byte + entry : size * entry + byte;
}

INLINE void arrange_entries(int size, const uint8_t *restrict entries, uint8_t *restrict table) {
  for (size_t entry = 0; entry < 256; entry++)
    for (int byte = 0; byte < size; byte++)
      table[table_position(size, entry, byte)] = entries[size * entry + byte];
}

static void arrange_table(const void *entries, int size, uint8_t *table) {
  WITH_CONSTANT_SIZE(arrange_entries, size, entries, table);
}

INLINE void lookup_entries(int size, const uint8_t *table, const uint8_t *source, char *target,
                           size_t count) {
  size_t i = 0;
#if HAS_BYTE_TABLE
  if (size == 1) {
    i = count - count % (GROUPS_PER_STEP * GROUP);
    lookup_groups(table, source, target, i);
  }
#endif
#if HAS_WIDE_TABLE
  if (size > 1) {
    byte_table planes[4];
    for (int byte = 0; byte < size; byte++)
      load_byte_table(planes + byte, table + 256 * byte);
    for (; i + GROUP <= count; i += GROUP)
      lookup_planes(planes, size, load_bytes(source + i), target + size * i);
  }
#endif
#pragma GCC unroll 8
  for (; i < count; i++) {
    uint8_t entry[4];
    if (HAS_WIDE_TABLE)
      for (int byte = 0; byte < size; byte++)
        entry[byte] = table[table_position(size, source[i], byte)];
    else
      memcpy(entry, table + size * source[i], size);
    memcpy(target + size * i, entry, size);
  }
}

static void lookup(const uint8_t *table, int size, const uint8_t *source, void *target,
                   size_t count) {
  WITH_CONSTANT_SIZE(lookup_entries, size, table, source, target, count);
}
