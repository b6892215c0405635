// The C interface. build_ffi.py drops the preprocessor lines and gives the rest to cffi.
//
// A plan says what to do, a layout fits it to one shape, and a job adds the arrays.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// kernels/formats.h loads and stores each.
enum ann_storage {
  ANN_FLOAT32,
  ANN_FLOAT16,
  ANN_BFLOAT16,
  ANN_FLOAT64,
  ANN_BYTE,
  ANN_SUBBYTE, // an integer in the low bits of a byte
  ANN_WORD,
  ANN_INT32,
  ANN_UINT32,
  ANN_WIDE_INTEGER, // int64 or uint64, which are data but never codes
  ANN_MINIFLOAT,    // a float in the low bits of a byte
  ANN_EXPONENT      // a byte that stands for 2^(byte - 127), or 255 for NaN: a scale, never a code
};

typedef struct {
  enum ann_storage storage;
  int size;
  int cost; // of converting an element, as the bytes that could be moved in the same time
  float lowest, highest;
  // Minifloats only. A magnitude above highest_code is an infinity or a NaN.
  int exponent_bits, mantissa_bits, highest_code;
} ann_type;

// How stored elements stand for real values.
enum ann_form {
  ANN_PLAIN,   // as they are
  ANN_AFFINE,  // (code - offset) * scale, plus any add_offset
  ANN_RANGE,   // (code - lowest) * step + min, from (min, max) pairs
  ANN_STANDARD // (pixel - offset) / scale
};

// The arrays and numbers of a job. All but the source and the target are dense.
enum ann_operand {
  ANN_SOURCE,
  ANN_TARGET,
  ANN_INPUT_SCALE,
  ANN_INPUT_OFFSET,
  ANN_INPUT_ADD_OFFSET,
  ANN_INPUT_RANGES,
  ANN_OUTPUT_SCALE,
  ANN_OUTPUT_OFFSET,
  ANN_OUTPUT_ADD_OFFSET,
  ANN_OUTPUT_RANGES,
  ANN_RANGES,  // that the output's parameters follow from
  ANN_INDICES, // of top_k's values, as intptr_t
  ANN_OPERAND_COUNT
};

// All zero for an operand that the plan does not use.
typedef struct {
  ann_type type;
  bool is_single; // one value, however many the blocks would take
  bool is_written;
} ann_format;

enum { ANN_MAX_RANK = 64 };

// The codes that stand for no value, other than a side's `fill`. A decoder gives NaN for a code
// outside the valid range or among `codes`. An encoder stores substitutes[i] in place of codes[i].
typedef struct {
  int64_t min_valid, max_valid; // inclusive
  size_t code_count;
  const int64_t *codes, *substitutes;
} ann_mask;

// An operation's input or output.
typedef struct {
  ann_type type;
  enum ann_form form;
  bool takes_zero_scales;
  bool has_fill;
  int64_t fill;  // the integer code that stands for NaN
  bool has_mask; // a decoder with a mask lists its fill there
  ann_mask mask;
  bool has_blocks;
  // For each axis, how many elements in a row share parameters, or 0 for all.
  size_t blocks[ANN_MAX_RANK];
} ann_side;

enum ann_rounding { ANN_HALF_EVEN, ANN_HALF_AWAY, ANN_FLOOR };

typedef struct {
  enum ann_rounding rounding;
  int64_t low, high;
  int64_t nan_bits;         // what a NaN is stored as, or -1 to report it
  bool can_land_on_fill;    // which then lies between the limits
  int64_t substitute;       // the code of a value that does
  bool keeps_negative_zero; // minifloats only
  bool checks_range;        // a value beyond the valid range of the output's mask is an error
} ann_encoding;

enum ann_kind {
  ANN_MAP,         // decode, apply the function, encode
  ANN_SOFTMAX,     // along the axis
  ANN_PIXELS,      // a map on images whose last axis is channels
  ANN_FIND_RANGES, // write the output's ranges from the source
  ANN_SETTLE,      // write the output's parameters from ANN_RANGES
  ANN_DERIVE,      // find ranges unless they are given, settle, and map
  ANN_TO_GGUF,     // floats to blocks of bytes, along the last axis
  ANN_FROM_GGUF,
  ANN_ARGMAX, // along the axis
  ANN_TOP_K,  // likewise; it must be the last, unless one value is taken
  ANN_CHECK   // only check parameters, as every kind does first
};

// What finding ranges does about NaN.
enum ann_nan_policy {
  ANN_KEEP_NAN,
  ANN_SKIP_NAN,        // an item with nothing else has the range (0, 0)
  ANN_SKIP_NAN_IN_PART // it has (inf, -inf), which any other part's range replaces
};

// Never changed once built, so any number of threads may run it.
typedef struct {
  enum ann_kind kind;
  int function;          // from ann_find_function
  bool works_in_float64; // and not in float32; maps with a function, and softmax, never do
  enum ann_nan_policy nan_policy;
  int axis;
  int gguf_type; // from ann_find_gguf_type
  // Along the axis, so many elements of the source become so many of the target; or both 0.
  size_t source_block, target_block;
  float beta; // of softmax
  bool takes_log;
  bool symmetric, channels_first, reverse_channels;
  ann_encoding encoding;
  ann_format formats[ANN_OPERAND_COUNT];
  ann_side input, output;
} ann_plan;

// The index of an elementwise function or of a GGUF type, or -1.
int ann_find_function(const char *name);
int ann_find_gguf_type(const char *name);

// Elements i and j of an axis share parameters when i / block == j / block.
typedef struct {
  size_t extent, block;
} ann_axis;

// A side's blocks on one shape, in the fewest axes.
typedef struct {
  size_t parameter_count;
  int rank;
  ann_axis axes[ANN_MAX_RANK];
} ann_grid;

typedef struct {
  size_t extent;
  ptrdiff_t bytes;
} ann_stride;

// Rank 0 is a dense, aligned array in native byte order. Any other has at least two axes, innermost
// first.
typedef struct {
  int rank;
  bool is_swapped;
  ann_stride axes[ANN_MAX_RANK];
} ann_strides;

typedef struct {
  size_t count, target_count; // of the source's elements, and of the target's
  size_t length;              // of the plan's axis
  size_t inner;               // the elements between two of that axis, or the pixels in an image
  ann_grid input, output;
  ann_strides source, target;
} ann_layout;

// The shape has no zeros. Strides are in bytes, and null for a dense, aligned array in native
// byte order. The caller marks any that is swapped afterwards.
void ann_lay_out(ann_layout *layout, const ann_plan *plan, int rank, const intptr_t *shape,
                 const intptr_t *source_strides, const intptr_t *target_strides);

typedef struct {
  void *data;
  double number; // used where `data` is null
} ann_value;

// A plan's result for each of 256 input bytes.
typedef struct {
  int isa; // whose kernels built it, since the last bit of exp depends on that
  bool has_gaps;
  uint8_t gaps[256]; // 1 where the result has no code
  uint8_t entries[1024];
} ann_table;

typedef struct {
  const ann_plan *plan;
  const ann_layout *layout;
  const ann_table *table; // optional, from ann_build_table
  bool is_checked;        // its addresses and parameters have passed, and cannot change
  ann_value operands[ANN_OPERAND_COUNT];
} ann_job;

enum ann_status {
  ANN_OK,
  ANN_INDIRECT, // unaligned, overlapping or short of scratch space; nothing was written
  ANN_NO_MEMORY,
  // Plus the operand: a NaN in the source, a value beyond the valid range of the target's codes, or
  // a bad parameter.
  ANN_BAD_VALUE,
  ANN_STATUS_COUNT = 32
};

// position * ANN_STATUS_COUNT + status: cffi returns an integer much faster than a struct.
typedef uint64_t ann_result;

ann_result ann_execute(const ann_job *job);
// What ann_execute would say of the job's addresses, without running it.
bool ann_is_direct(const ann_job *job);
// False if the job would not use a table.
bool ann_build_table(const ann_job *job, ann_table *table);

// Dense codes of shape (outer, length, inner), which are paired along the middle axis.
typedef struct {
  size_t outer, length, inner;
  bool extends_sign; // the codes are int8
} ann_nibbles;

// False if a code, read as int8 or as uint8, does not fit in four bits.
bool ann_pack_nibbles(const ann_nibbles *how, const void *codes, void *packed);
void ann_unpack_nibbles(const ann_nibbles *how, const void *packed, void *codes);
// Copies an array of bytes with any strides, and no zeros in its shape, to C order.
void ann_gather_bytes(const void *source, int rank, const intptr_t *shape, const intptr_t *strides,
                      void *dense);

// ISAs that this processor can run, best first. The name is null past the last.
const char *ann_isa_name(int index);
int ann_get_isa(void);
void ann_set_isa(int index);

enum { ANN_MAX_THREADS = 256 };
int ann_get_num_threads(void);
void ann_set_num_threads(int count);
// Gives workers the CPUs that the process started with, whatever the thread that starts them is
// pinned to, and returns how many that is. Call it first.
int ann_allow_process_cpus(void);
// The fewest whole CPUs that any control group around this process allows, or 0 for no limit. The
// system's files are under `root`, which is empty except in tests.
int ann_cpu_quota(const char *root);

// A block is memory straight from the system, or null if there is none. Offering one lets the
// system take its pages back until they are next written.
void *ann_map_block(size_t bytes);
void ann_offer_block(void *block, size_t bytes);
void ann_unmap_block(void *block, size_t bytes);

// For tests: share even the smallest loop, and give every thread a piece before any takes a second.
void ann_force_sharing(bool forces);
// The most threads that took part in one forced loop since this was last asked.
int ann_threads_that_shared(void);

// Select IEEE defaults on this thread, and return the mode to put back.
uint64_t ann_enter_ieee_mode(void);
void ann_leave_ieee_mode(uint64_t previous);

const char *ann_compiler(void);
