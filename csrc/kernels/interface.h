// What the engine may ask of an ISA. all.h fills in these tables for each.
#pragma once
#include "../armnn.h"
#include "gguf_formats.h"

enum {
  MAX_GROUP = 64,
  MAX_SIZE = 8,          // of an element or a real, in bytes
  MAX_SPAN = 16384,      // elements; bounds what encode has to redo
  MAX_PARAMETERS = 2048, // that a span has
  MAX_SHUFFLED_CHANNELS = 4,
  MAX_SOFTMAX_COLUMNS = 512,
  MAX_PEAK_LENGTH = 256 // of a line whose places fit in a byte
};

// The elementwise functions, and what each costs for an element, as the bytes that could be moved
// in the same time. A costly one is shared between threads sooner, and becomes a table for bytes.
// The last column is the function that serves from float16 to float16.
#define FUNCTIONS(X)                                                                               \
  X(identity, 0, identity)                                                                         \
  X(abs, 0, abs)                                                                                   \
  X(neg, 0, neg)                                                                                   \
  X(exp, 4, short_exp)                                                                             \
  X(log, 4, log)                                                                                   \
  X(sqrt, 2, sqrt)                                                                                 \
  X(rsqrt, 4, rsqrt)                                                                               \
  X(sigmoid, 4, sigmoid)

#define FUNCTION_INDEX(name, ...) FUNCTION_##name,
enum function { FUNCTIONS(FUNCTION_INDEX) FUNCTION_COUNT };

static inline bool is_float(enum ann_storage storage) {
  return storage == ANN_FLOAT32 || storage == ANN_FLOAT16 || storage == ANN_BFLOAT16 ||
         storage == ANN_FLOAT64;
}

static inline bool is_32_bit_integer(enum ann_storage storage) {
  return storage == ANN_INT32 || storage == ANN_UINT32;
}

static inline size_t float_size(enum ann_storage floats) {
  return floats == ANN_FLOAT32 ? 4 : floats == ANN_FLOAT64 ? 8 : 2;
}

// Work that reads its input twice takes BATCH elements at a time, and prefetches the next batch
// during its longest pass. Prefetch distances are in bytes.
enum {
  BATCH = 4096,
  STORES_AHEAD = 1024,
  JUST_AHEAD = 4096,
  A_BATCH_AHEAD = BATCH * sizeof(float)
};

// Consecutive rows of elements, and their parameters as reals: values of the working type.
typedef struct {
  size_t rows, length;
  const void *scale, *offset;
  const void *add_offset; // null unless the codes are packed: with an add_offset, fill or mask
  const int64_t *fill;    // null if there is none
  const ann_mask *mask;   // likewise
  bool per_element;       // each row uses parameters 0..length; else row i uses parameter i
  bool shares_offset;     // per element, but all the same
  bool has_huge_steps;    // some may be near overflow, or negative to mark a range that is halved
  bool streams;           // encode writes one-byte codes past the cache; rows are 16-byte aligned
  uint32_t ahead;         // where encode prefetches its source, and decode its target unless 0
} span;

// Whole rows whose parameters are consecutive, in equal slabs. Rows share parameters `row_block` at
// a time, but a slab starts with `first_alike` such rows. In a row, elements share one `block` at a
// time.
typedef struct {
  size_t slabs, rows, width; // rows in a slab, and elements in a row
  size_t first_alike, row_block, block;
  size_t row_parameters;
} brick;

typedef struct {
  float beta;
  bool takes_log;
  bool are_powers; // the target already holds the exponentials, of a softmax with no log
} softmax_form;

// What a parameter may be.
typedef struct {
  double low, high;
  bool whole, ignores_sign;
} value_rule;

// The kernels of one working type. Ranges, parameters and untyped values are reals.
//
// `group` is the elements in one step of a loop, a power of two. Kernels that take a span need rows
// of at least a group, and distinct buffers.
typedef struct {
  ann_type type;
  size_t group;

  // The `floats` are no wider than a real.
  void (*decode)(const ann_type *type, enum ann_form form, enum ann_storage floats,
                 const span *span, const void *source, void *target);
  // False on a NaN that has no code. With checks_range, also false if a value may be beyond the
  // valid range, but then every code is written.
  bool (*encode)(const ann_type *type, enum ann_form form, const ann_encoding *encoding,
                 enum ann_storage floats, const span *span, const void *source, void *target);

  // These widen (min, max) pairs, one a row or one a column, to hold the values.
  void (*minmax_rows)(bool skips_nan, const void *values, size_t rows, size_t length, size_t stride,
                      void *ranges, bool prefetches);
  void (*minmax_columns)(bool skips_nan, const void *values, size_t rows, size_t length,
                         void *ranges);
  // Pair i widens pair i * step.
  void (*merge_ranges)(const void *from, size_t count, void *into, size_t step);
  void (*clear_ranges)(void *ranges, size_t count);
  void (*finish_ranges)(enum ann_nan_policy policy, void *ranges, size_t count);

  // The greatest of each line, and its first place. Strides are in elements. Rows have up to
  // MAX_PEAK_LENGTH values, and their `places` may be null. Columns raise the peaks that they are
  // given, and their first row is at place `first`.
  void (*peaks_of_rows)(const void *values, size_t rows, size_t length, size_t stride, void *peaks,
                        void *places);
  void (*peaks_of_columns)(const void *values, size_t rows, size_t width, size_t stride,
                           size_t first, void *peaks, void *places);
  // A bit for each of up to 64 values that equals `peak`. `next` gets the greatest below it, or
  // -inf.
  uint64_t (*match_peak)(const void *values, size_t count, double peak, double *next);

  // Returns a span's has_huge_steps. An empty range gets `empty_step`.
  bool (*range_steps)(const void *ranges, size_t count, float levels, float empty_step, void *steps,
                      void *minima);
  // These return the index of the first bad item, or `count`.
  size_t (*check_values)(const void *values, size_t count, value_rule rule);
  size_t (*check_ranges)(const void *ranges, size_t count);
  // Writes each value `times` times. May write up to a group past the end.
  void (*repeat)(const void *values, size_t count, size_t times, void *target);
  // Gives each element its parameter. May read and write up to a group past the ends.
  void (*expand_brick)(const void *values, const brick *b, void *target);
} real_kernels;

// The kernels of one ISA.
typedef struct {
  const char *name;
  bool divides_faster_than_it_looks_up;  // bytes, to give floats
  const real_kernels *float32, *float64; // whose groups are the same

  // The count is a multiple of a group, and the math is float32.
  void (*functions[FUNCTION_COUNT])(enum ann_storage from, enum ann_storage to, const void *source,
                                    void *target, size_t count);

  // As those of real_kernels. There are up to MAX_PEAK_LENGTH rows of at least a group of columns.
  void (*peaks_of_byte_rows)(bool is_signed, const uint8_t *bytes, size_t rows, size_t length,
                             size_t stride, float *peaks, float *places);
  void (*peaks_of_byte_columns)(bool is_signed, const uint8_t *bytes, size_t rows, size_t width,
                                size_t stride, size_t first, float *peaks, float *places);

  void (*softmax_rows)(softmax_form form, const float *source, float *target, size_t rows,
                       size_t length);
  void (*softmax_columns)(softmax_form form, const float *source, size_t source_stride,
                          float *target, size_t target_stride, size_t length, size_t width);

  // The scales are values that `scale_storage` holds. Symmetric zero points may be left unwritten.
  // The codes in use decode to finite values of `input_storage`. Returns the index of the first
  // range whose scale would overflow `scale_storage`, or `count`.
  size_t (*affine_params)(const float *ranges, size_t count, const ann_type *type, bool symmetric,
                          enum ann_storage input_storage, enum ann_storage scale_storage,
                          float *scales, float *zero_points);

  // Puts 256 entries of `size` bytes in the order that `lookup` wants.
  void (*arrange_table)(const void *entries, int size, uint8_t *table);
  void (*lookup)(const uint8_t *table, int size, const uint8_t *source, void *target, size_t count);

  // Between interleaved pixels and one plane a channel, for 2 to MAX_SHUFFLED_CHANNELS.
  void (*split_channels)(const void *pixels, void *const *planes, size_t channels, int size,
                         size_t count);
  void (*merge_channels)(void *pixels, void *const *planes, size_t channels, int size,
                         size_t count);
  // Strides are in bytes; elements have 1, 2, 4 or 8, and any alignment.
  void (*copy_strided)(const void *source, ptrdiff_t source_stride, void *target,
                       ptrdiff_t target_stride, int size, size_t count);

  // Packs the first of many tiny rows, which lie close together. Returns how many, perhaps 0. It is
  // null where the ISA has no shuffle.
  size_t (*shuffle_rows)(const void *source, ptrdiff_t row_stride, ptrdiff_t stride, void *dense,
                         int size, size_t rows, size_t length);
  // Writes `rows` rows of `length` elements from the source's columns, whose elements are adjacent.
  // Strides are the bytes between the source's columns, and between the target's rows. False, with
  // nothing written, for elements of 8 bytes or too few to fill a square of vectors.
  bool (*transpose)(const void *source, ptrdiff_t source_stride, void *target,
                    ptrdiff_t target_stride, int size, size_t rows, size_t length);

  // abs, or else neg, of floats of 2 or 4 bytes. Source may be target.
  void (*change_signs)(bool clears, const void *source, void *target, int size, size_t count);
  // Reverses each element's bytes in place.
  void (*swap_bytes)(void *elements, int size, size_t count);

  bool (*pack_nibbles)(const ann_nibbles *how, const uint8_t *codes, uint8_t *packed);
  void (*unpack_nibbles)(const ann_nibbles *how, const uint8_t *packed, uint8_t *codes);

  // A batch of values. Encoding is false on a NaN, an infinity, or a scale too large for float16.
  // Decoding prefetches the target `ahead`.
  bool (*encode_gguf[GGUF_FORMAT_COUNT])(const float *values, uint8_t *blocks);
  void (*decode_gguf[GGUF_FORMAT_COUNT])(const uint8_t *blocks, enum ann_storage floats,
                                         void *target, size_t ahead);

  // Copies past the cache; null where the ISA has no such store worth using.
  void (*stream)(const void *source, void *target, size_t bytes);
  void (*finish_streaming)(void);
} kernels;
