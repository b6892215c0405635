// What a kernel includes: the primitives of the ISA that its target has chosen, or of plain C.
#pragma once
#ifndef ISA_HEADER
#define ISA_HEADER "scalar.h"
#endif
#include ISA_HEADER

// A whole number plus ROUNDING_MAGIC, without it and within limits.
INLINE vf unbiased_within(vf biased, float lowest, float highest) {
  biased = greater(lesser(biased, splat(ROUNDING_MAGIC + highest)), splat(ROUNDING_MAGIC + lowest));
  return biased - ROUNDING_MAGIC;
}

#ifndef HAS_OWN_ROUND_WITHIN
// The nearest whole number to x, below 2^22, within limits that hold 0. A zero has either sign.
INLINE vf round_within(vf x, float lowest, float highest) {
  return unbiased_within(x + ROUNDING_MAGIC, lowest, highest);
}
#endif

// The defaults, which only NEON has a better way to do.
#ifndef REPLACES_DEFAULTS
INLINE void store_group(float *target, vf4 x) {
  FOR_EACH_VECTOR (k)
    store(target + k * LANES, x.v[k]);
}

// a * b + c for a constant c, given as four equal floats in memory.
INLINE vf multiply_add_constant(vf a, vf b, const float *c) {
  return multiply_add(a, b, splat(*c));
}

// The float just below a half carries every tie over, and nothing short of one.
INLINE vu round_half_away(vf x) {
  return truncate_to_int(x + as_float((as_bits(x) & SIGN_BIT) | as_bits(splat(0x1.fffffep-2f))));
}

#if HAS_BYTE_TABLE
// The count is a multiple of a step.
INLINE void lookup_groups(const uint8_t *entries, const uint8_t *source, char *target,
                          size_t count) {
  byte_table table;
  load_byte_table(&table, entries);
  for (size_t i = 0; i < count; i += GROUP)
    store_bytes(target + i, lookup_bytes(&table, load_bytes(source + i)));
}
#endif

// Whether any magnitude reaches the limit, or is NaN. May also be true just short of it.
INLINE bool any_beyond(vf4 x, float limit) {
  vm found = {0};
  FOR_EACH_VECTOR (k)
    found = either(found, is_not_less(magnitude(x.v[k]), splat(limit)));
  return any(found);
}
#endif
