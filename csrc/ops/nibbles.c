// 4-bit codes, two to a byte.
#include "../engine/strided.h"
#include "../targets/isas.h"

// With no padding between them, many short lines are one long one.
static ann_nibbles joined(ann_nibbles how) {
  return how.length % 2 ? how
                        : (ann_nibbles){1, how.outer * how.length, how.inner, how.extends_sign};
}

bool ann_pack_nibbles(const ann_nibbles *how, const void *codes, void *packed) {
  ann_nibbles whole = joined(*how);
  return isa_kernels(ann_get_isa())->pack_nibbles(&whole, codes, packed);
}

void ann_unpack_nibbles(const ann_nibbles *how, const void *packed, void *codes) {
  ann_nibbles whole = joined(*how);
  isa_kernels(ann_get_isa())->unpack_nibbles(&whole, packed, codes);
}

void ann_gather_bytes(const void *source, int rank, const intptr_t *shape, const intptr_t *strides,
                      void *dense) {
  static const ann_plan COPY = {.input.type = {.storage = ANN_BYTE, .size = 1}};
  ann_layout layout;
  ann_lay_out(&layout, &COPY, rank, shape, strides, NULL);
  side bytes = {.type = &COPY.input.type, .data = (char *)source, .strides = &layout.source};
  copy_strided_elements(isa_kernels(ann_get_isa()), &bytes, 0, layout.count, dense, false);
}
