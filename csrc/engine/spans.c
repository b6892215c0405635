#include "spans.h"

typedef struct {
  BUFFER(source, MAX_GROUP);
  BUFFER(target, MAX_GROUP);
  BUFFER(scale, MAX_GROUP);
  BUFFER(offset, MAX_GROUP);
  BUFFER(add_offset, MAX_GROUP);
} padding;

static const void *pad(void *padded, const void *source, size_t count, size_t group, size_t size) {
  memset(padded, 0, group * size);
  return memcpy(padded, source, count * size);
}

static span pad_span(const real_kernels *k, padding *padded, span row, const void *source,
                     size_t size) {
  size_t group = k->group;
  pad(padded->source, source, row.length, group, size);
  if (row.per_element) {
    row.scale = pad(padded->scale, row.scale, row.length, group, k->type.size);
    row.offset = pad(padded->offset, row.offset, row.length, group, k->type.size);
    if (row.add_offset)
      row.add_offset = pad(padded->add_offset, row.add_offset, row.length, group, k->type.size);
  }
  row.length = group;
  row.streams = false;
  return row;
}

span one_row(size_t length, const void *scale, const void *offset) {
  return (span){.rows = 1, .length = length, .scale = scale, .offset = offset};
}

void decode_span(const real_kernels *k, const ann_type *type, enum ann_form form,
                 enum ann_storage floats, const span *rows, const void *source, void *target) {
  if (rows->length >= k->group) {
    k->decode(type, form, floats, rows, source, target);
    return;
  }
  padding padded;
  span row = pad_span(k, &padded, *rows, source, type->size);
  k->decode(type, form, floats, &row, padded.source, padded.target);
  memcpy(target, padded.target, rows->length * float_size(floats));
}

bool encode_span(const real_kernels *k, const ann_type *type, enum ann_form form,
                 const ann_encoding *encoding, enum ann_storage floats, const span *rows,
                 const void *source, void *target) {
  if (rows->length >= k->group)
    return k->encode(type, form, encoding, floats, rows, source, target);
  padding padded;
  span row = pad_span(k, &padded, *rows, source, float_size(floats));
  bool is_valid = k->encode(type, form, encoding, floats, &row, padded.source, padded.target);
  if (is_valid || encoding->checks_range) // which the padding alone can fail
    memcpy(target, padded.target, rows->length * type->size);
  return is_valid;
}

void apply_function(const kernels *k, enum function function, enum ann_storage from,
                    enum ann_storage to, const void *source, void *target, size_t count) {
  if (from == to && (function == FUNCTION_abs || function == FUNCTION_neg)) {
    k->change_signs(function == FUNCTION_abs, source, target, float_size(from), count);
    return;
  }
  size_t group = k->float32->group;
  size_t rest = count & (group - 1);
  size_t whole = count - rest;
  k->functions[function](from, to, source, target, whole);
  if (rest) {
    padding padded;
    pad(padded.source, (const char *)source + whole * float_size(from), rest, group,
        float_size(from));
    k->functions[function](from, to, padded.source, padded.target, group);
    memcpy((char *)target + whole * float_size(to), padded.target, rest * float_size(to));
  }
}

const void *as_reals(const real_kernels *k, const ann_type *type, const void *values, size_t first,
                     size_t count, void *buffer) {
  const char *source = (const char *)values + first * type->size;
  if (type->storage == k->type.storage)
    return source;
  static const double unused = 0;
  span row = one_row(count, &unused, &unused);
  decode_span(k, type, ANN_PLAIN, k->type.storage, &row, source, buffer);
  return buffer;
}
