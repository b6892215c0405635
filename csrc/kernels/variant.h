// A loop is one inline function of its choices. Hot ones pass constants, and get their own code.
#pragma once
#include "../simd/reals.h"
#include "interface.h"

typedef struct {
  enum ann_storage storage, floats;
  enum ann_form form;
  bool per_element, is_packed, has_huge_steps;
} variant;

INLINE variant variant_for(enum ann_storage storage, enum ann_storage floats, enum ann_form form,
                           const span *rows) {
  return (variant){storage,           floats,           form,
                   rows->per_element, rows->add_offset, rows->has_huge_steps};
}

INLINE bool is_variant(variant a, variant b) {
  return a.storage == b.storage && a.floats == b.floats && a.form == b.form &&
         a.per_element == b.per_element && a.is_packed == b.is_packed &&
         a.has_huge_steps == b.has_huge_steps;
}

// A span's parameters for each element of a group.
typedef struct {
  reals scale, offset, add_offset;
} group_parameters;

INLINE real real_at(const void *values, size_t index) { return ((const real *)values)[index]; }

INLINE group_parameters parameters_of_row(variant loop, span rows, size_t row) {
  size_t own = loop.per_element ? 0 : row;
  return (group_parameters){splat_reals(real_at(rows.scale, own)),
                            splat_reals(real_at(rows.offset, own)),
                            splat_reals(loop.is_packed ? real_at(rows.add_offset, own) : 0)};
}

INLINE group_parameters parameters_of_elements(variant loop, span rows, size_t first) {
  return (group_parameters){
      load_reals((const real *)rows.scale + first), load_reals((const real *)rows.offset + first),
      loop.is_packed ? load_reals((const real *)rows.add_offset + first) : splat_reals(0)};
}
