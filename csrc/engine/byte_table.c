#include "byte_table.h"

bool gains_from_table(const call *call) {
  const side *input = &call->input;
  const side *output = &call->output;
  bool divides_fast = call->kernels->divides_faster_than_it_looks_up &&
                      call->reals->type.storage == ANN_FLOAT32 &&
                      output->type->storage == ANN_FLOAT32;
  bool is_costly = call->cost || input->type->cost || output->form != ANN_PLAIN ||
                   (input->form == ANN_STANDARD && !divides_fast);
  return is_costly && input->type->size == 1 && output->type->size <= 4 &&
         output->grid->parameter_count == 1;
}

const uint8_t *every_byte(void) {
#define FOUR(n) n, n + 1, n + 2, n + 3
#define SIXTEEN(n) FOUR(n), FOUR(n + 4), FOUR(n + 8), FOUR(n + 12)
#define SIXTY_FOUR(n) SIXTEEN(n), SIXTEEN(n + 16), SIXTEEN(n + 32), SIXTEEN(n + 48)
  static const uint8_t bytes[] = {SIXTY_FOUR(0), SIXTY_FOUR(64), SIXTY_FOUR(128), SIXTY_FOUR(192)};
  return bytes;
}

void build_table(pipeline *p, ann_table *table) {
  const char *bytes = (const char *)every_byte();
  _Alignas(64) char entries[sizeof table->entries];
  int size = p->call->output.type->size;
  table->isa = p->call->isa;
  table->has_gaps = false;
  memset(table->gaps, 0, sizeof table->gaps);
  p->table = NULL;
  for (size_t begin = 0, end = 256; begin < 256;) {
    ann_result nan = map_elements(p, begin, end - begin, bytes + begin, entries + begin * size);
    if (nan) {
      end = position_of(nan); // redo the entries before it
      table->has_gaps = true;
      table->gaps[end] = 1;
      memset(entries + end * size, 0, size);
    } else {
      begin = end + 1;
      end = 256;
    }
  }
  p->kernels->arrange_table(entries, size, table->entries);
}

ann_result look_up(const pipeline *p, size_t position, size_t count, const char *source,
                   char *target) {
  const uint8_t *codes = (const uint8_t *)source;
  int size = p->call->output.type->size;
  size_t piece = p->table->has_gaps ? 4 * TILE : count;
  for (size_t done = 0; done < count; done += piece) {
    size_t length = min_size(count - done, piece);
    if (p->table->has_gaps) {
      uint8_t gaps[4 * TILE];
      p->kernels->lookup(p->table->gaps, 1, codes + done, gaps, length);
      const uint8_t *gap = memchr(gaps, true, length);
      if (gap) // integers are never NaN, so with a range check every gap is out of range
        return bad_value(p->call->plan->encoding.checks_range ? ANN_TARGET : ANN_SOURCE,
                         position + done + (gap - gaps));
    }
    p->kernels->lookup(p->table->entries, size, codes + done, target + done * size, length);
  }
  return ANN_OK;
}
