#include <math.h>
#include "cursor.h"
#include "spans.h"

static const size_t NONE = SIZE_MAX;

#define FOR_EACH_PARAMETER(name, c)                                                                \
  _Pragma("GCC unroll 3") for (enum parameter_name name = SCALE; name < PARAMETER_COUNT;           \
                               name++) if (name != ADD_OFFSET || (c)->is_packed)

// Elements in rows alike that repay building a pattern for them.
enum { PATTERN_PAYS_FROM = 2 * TILE };

static bool has_add_offset(const side *side) { return side->add_offset.format->type.size; }

static inline operand operand_for(const cursor *c, enum parameter_name name) {
  if (name != ADD_OFFSET)
    return name == SCALE ? c->side->scale : c->side->offset;
  // Subtracting 0 changes nothing, and nor does adding -0.
  return has_add_offset(c->side) ? c->side->add_offset : zero_operand(!c->is_output);
}

static const char *read_parameters(const cursor *c, operand from, size_t first, size_t count,
                                   void *buffer) {
  return as_reals(c->kernels, &from.format->type, from.value->data, first, count, buffer);
}

static void read_steps(cursor *c, size_t first, size_t count, void *steps, void *minima) {
  float levels = c->side->type->highest - c->side->type->lowest;
  // Dividing by infinity sends everything to the lowest code.
  float empty_step = c->is_output ? INFINITY : 0;
  BUFFER(buffer, TILE);
  for (size_t done = 0; done < count; done += TILE / 2) {
    size_t length = min_size(count - done, TILE / 2);
    const char *ranges =
        read_parameters(c, c->side->ranges, 2 * (first + done), 2 * length, buffer);
    c->has_huge_steps |=
        c->kernels->range_steps(ranges, length, levels, empty_step, (char *)steps + done * c->size,
                                (char *)minima + done * c->size);
  }
}

static inline real_value read_one(const cursor *c, operand from, size_t index) {
  bool is_float32 = c->size == sizeof(float);
  if (!from.value->data) {
    double number = from.value->number;
    return is_float32 ? (real_value){.float32 = number} : (real_value){.float64 = number};
  }
  real_value buffer;
  const void *value = read_parameters(c, from, from.format->is_single ? 0 : index, 1, &buffer);
  return is_float32 ? (real_value){.float32 = *(const float *)value}
                    : (real_value){.float64 = *(const double *)value};
}

void pin_cursor(cursor *c, size_t index) {
  parameter *p = c->parameters;
  c->is_uniform = true;
  if (c->side->form == ANN_RANGE) {
    read_steps(c, index, 1, &p[SCALE].value, &p[OFFSET].value);
    return;
  }
  FOR_EACH_PARAMETER (name, c)
    p[name].value = read_one(c, operand_for(c, name), index);
}

void limit_cursor(cursor *c, size_t count) {
  c->readable = count;
  c->window_first = c->window_count = 0;
  c->pattern_parameter = NONE;
  c->is_uniform = false;
}

void open_cursor(cursor *c, const real_kernels *k, const side *side, bool is_output) {
  c->kernels = k;
  c->side = side;
  c->size = k->type.size;
  c->is_packed = has_add_offset(side) || side->fill || side->mask;
  c->is_output = is_output;
  c->has_huge_steps = false;
  limit_cursor(c, side->grid->parameter_count);
  if (side->grid->parameter_count == 1)
    return;
  open_walk(&c->walk, side->grid);
  FOR_EACH_PARAMETER (name, c) {
    parameter *p = &c->parameters[name];
    p->is_shared = operand_for(c, name).format->is_single;
    p->window = c->buffers[name].converted;
    if (p->is_shared) {
      p->value = read_one(c, operand_for(c, name), 0);
      k->repeat(&p->value, 1, WINDOW, c->buffers[name].converted);
    }
  }
}

// Brings parameters first..first+count into the window, and returns where they start in it.
static size_t fetch(cursor *c, size_t first, size_t count) {
  if (first >= c->window_first && first + count <= c->window_first + c->window_count)
    return first - c->window_first;
  c->window_first = first;
  count = c->window_count = min_size(max_size(count, WINDOW / 4), c->readable - first);
  if (c->side->form == ANN_RANGE) {
    read_steps(c, first, count, c->buffers[SCALE].converted, c->buffers[OFFSET].converted);
    return 0;
  }
  FOR_EACH_PARAMETER (name, c) {
    parameter *p = &c->parameters[name];
    if (!p->is_shared)
      p->window =
          read_parameters(c, operand_for(c, name), first, count, c->buffers[name].converted);
  }
  return 0;
}

// Where a span finds its parameters.
enum place { PINNED, IN_WINDOW, EXPANDED };

static inline const void *address_of(const cursor *c, enum parameter_name name, enum place place,
                                     size_t at) {
  const parameter *p = &c->parameters[name];
  if (place == PINNED)
    return &p->value;
  if (p->is_shared)
    return p->window;
  return (place == EXPANDED ? c->buffers[name].expanded : p->window) + at * c->size;
}

static inline span span_of(const cursor *c, size_t rows, size_t length, bool per_element,
                           enum place place, size_t at) {
  return (span){.rows = rows,
                .length = length,
                .scale = address_of(c, SCALE, place, at),
                .offset = address_of(c, OFFSET, place, at),
                .add_offset = c->is_packed ? address_of(c, ADD_OFFSET, place, at) : NULL,
                .fill = c->side->fill,
                .mask = c->side->mask,
                .per_element = per_element,
                .shares_offset = place == PINNED || c->parameters[OFFSET].is_shared,
                .has_huge_steps = c->has_huge_steps};
}

// Writes the parameters of `count` elements of the current row to `expanded`, starting at `at`.
static void expand(cursor *c, size_t column, size_t count, size_t at) {
  const walk *w = &c->walk;
  size_t skipped = 0;
  size_t head = 0;
  size_t blocks = w->row_parameters;
  if (count < w->width) {
    skipped = column / w->block;
    head = column % w->block ? w->block - column % w->block : 0;
    blocks = divide_up(column + count, w->block) - skipped;
  }
  size_t start = fetch(c, w->parameter + skipped, blocks);
  size_t size = c->size;
  FOR_EACH_PARAMETER (name, c) {
    if (c->parameters[name].is_shared)
      continue;
    const char *values = c->parameters[name].window + start * size;
    char *target = c->buffers[name].expanded + at * size;
    if (w->block == 1) {
      memcpy(target, values, count * size);
      continue;
    }
    if (head)
      c->kernels->repeat(values, 1, head, target);
    c->kernels->repeat(values + !!head * size, blocks - !!head, w->block, target + head * size);
  }
}

// The same for whole rows from the current one on, up to `limit` elements. Returns how many.
static size_t expand_rows(cursor *c, size_t limit, size_t at) {
  brick ahead = brick_ahead(&c->walk, limit);
  size_t count = parameters_in(ahead);
  size_t start = fetch(c, c->walk.parameter, count);
  BUFFER(padded, WINDOW + MAX_GROUP);
  FOR_EACH_PARAMETER (name, c) {
    if (c->parameters[name].is_shared)
      continue;
    memcpy(padded, c->parameters[name].window + start * c->size, count * c->size);
    c->kernels->expand_brick(padded, &ahead, c->buffers[name].expanded + at * c->size);
  }
  return elements_in(ahead);
}

// Whole rows, and whole groups if that can be had, to give a kernel's loop some length.
static size_t pattern_length(size_t width, size_t group) {
  size_t length = width;
  while ((length & (group - 1) || length < TILE / 4) && 2 * length <= TILE)
    length *= 2;
  return length;
}

// Short rows with the same parameters: one expansion serves them all, from any column.
static span next_pattern(cursor *c, size_t limit) {
  const walk *w = &c->walk;
  if (c->pattern_parameter != w->parameter) {
    c->pattern_parameter = w->parameter;
    c->pattern_length = pattern_length(w->width, c->kernels->group);
    expand(c, 0, w->width, 0);
    for (size_t done = w->width, end = c->pattern_length + w->width; done < end; done *= 2)
      FOR_EACH_PARAMETER (name, c) {
        char *expanded = c->buffers[name].expanded;
        memcpy(expanded + done * c->size, expanded, min_size(done, end - done) * c->size);
      }
  }
  size_t length = min_size(limit, c->pattern_length);
  return span_of(c, limit / length, length, true, EXPANDED, w->column);
}

static span next_expansion(cursor *c, size_t limit) {
  walk *w = &c->walk;
  // The last block may overrun, by less if blocks are small.
  size_t length = min_size(limit, w->block < MAX_GROUP ? 2 * TILE : TILE);
  c->pattern_parameter = NONE;
  for (size_t done = 0;;) {
    size_t count = min_size(w->width - w->column, length - done);
    if (count == w->width && has_short_rows(w))
      count = expand_rows(c, length - done, done);
    else
      expand(c, w->column, count, done);
    if ((done += count) == length)
      return span_of(c, 1, length, true, EXPANDED, 0);
    walk_to(w, w->position + count);
  }
}

span next_span(cursor *c, size_t position, size_t limit) {
  limit = min_size(limit, MAX_SPAN);
  if (!c->is_uniform && c->side->grid->parameter_count == 1)
    pin_cursor(c, 0);
  if (c->is_uniform)
    return span_of(c, 1, limit, false, PINNED, 0);

  walk *w = &c->walk;
  walk_to(w, position);
  bool is_short = has_short_rows(w);
  if (is_short) {
    size_t alike = rows_alike(w) * w->width - w->column;
    if (alike >= PATTERN_PAYS_FROM)
      return next_pattern(c, min_size(limit, alike));
  }
  if (is_short || (w->block > 1 && w->block < c->kernels->group))
    return next_expansion(c, limit);

  bool per_element = w->block == 1;
  stretch ahead = stretch_ahead(w, limit);
  if (per_element && ahead.length > WINDOW) {
    ahead.rows = 1;
    ahead.length = WINDOW;
  }
  if (!per_element)
    ahead.rows = min_size(ahead.rows, WINDOW);
  size_t start = fetch(c, ahead.parameter, per_element ? ahead.length : ahead.rows);
  return span_of(c, ahead.rows, ahead.length, per_element, IN_WINDOW, start);
}
