// The entry for repeated calls: the only C that uses Python's or NumPy's API.
//
// It boils a call's arguments down to a signature: options by value, arrays by type and layout,
// and numbers by being numbers. For a new signature it asks Python for a recipe: a job without its
// arrays, and the results to allocate. Whatever has no signature or no job, or fails, is left to
// Python. armnn_py/_run/entry.py is the other half.
#include <pyconfig.h>
#ifdef Py_GIL_DISABLED
#undef Py_TARGET_ABI3T // which cffi asks for from Python 3.15, and which has no PyMutex
#else
// Later levels of the limited API turn Py_INCREF and Py_TYPE into calls, which slows small calls.
#define Py_LIMITED_API 0x030B0000
#endif
#include <Python.h>
#if __GNUC__ == 9 && defined(Py_LIMITED_API)
struct _typeobject { // NumPy's headers write &*type, which GCC 9 refuses for an opaque type
  char opaque;
};
#endif
#define NPY_NO_DEPRECATED_API NPY_2_4_API_VERSION
#define NPY_TARGET_VERSION NPY_2_4_API_VERSION
#include <numpy/arrayobject.h>
#include <string.h>
#include "../armnn.h"

#ifdef Py_GIL_DISABLED
#define LOCK(entry) PyMutex_Lock(&(entry)->mutex)
#define UNLOCK(entry) PyMutex_Unlock(&(entry)->mutex)
#else
#define LOCK(entry)
#define UNLOCK(entry)
#endif

enum {
  OPTION = ANN_OPERAND_COUNT, // the role of an argument that is no operand
  MAX_WORDS = 128,
  MAX_OUTPUTS = 4,
  MAX_RECIPES = 512,
  SLOTS = 2 * MAX_RECIPES,
  RELEASES_GIL_FROM = 8192 // elements; fewer take less time than handing the GIL over
};

// Signatures

typedef struct {
  size_t length; // over MAX_WORDS if it did not fit
  uint64_t hash;
  uint64_t words[MAX_WORDS];
} signature;

// A word's low byte says what the rest of it, and the words after it, are.
enum tag { NOTHING, TRUTH, INTEGER, REAL, TEXT, TYPE, DTYPE, SEQUENCE, NUMBER, ARRAY, CONVERTED };

typedef struct {
  PyObject *given;      // null for a result that is allocated here
  PyArrayObject *array; // null for a number
  PyObject *converted;  // owned
  double number;
} operand_value;

typedef struct {
  signature signature;
  unsigned present; // a bit for each operand that is set; clearing them all would slow small calls
  operand_value operands[ANN_OPERAND_COUNT];
} arguments;

#define FOR_EACH_PRESENT(operand, seen)                                                            \
  for (unsigned left_ = (seen)->present, operand;                                                  \
       left_ && (operand = __builtin_ctz(left_)) < ANN_OPERAND_COUNT; left_ &= left_ - 1)

static void set_operand(arguments *seen, enum ann_operand operand, operand_value value) {
  seen->present |= 1u << operand;
  seen->operands[operand] = value;
}

static PyArrayObject *array_of(const arguments *seen, enum ann_operand operand) {
  return seen->present >> operand & 1 ? seen->operands[operand].array : NULL;
}

static void add_word(signature *s, uint64_t word) {
  if (s->length < MAX_WORDS)
    s->words[s->length] = word;
  s->length++;
  s->hash = (s->hash << 7 | s->hash >> 57) + word;
}

static bool add_tag(signature *s, enum tag tag, uint64_t detail) {
  add_word(s, detail << 8 | tag);
  return true;
}

static bool add_text(signature *s, const char *text, size_t length) {
  add_tag(s, TEXT, length);
  uint64_t word = 0;
  for (; length >= sizeof word; length -= sizeof word, text += sizeof word) {
    memcpy(&word, text, sizeof word);
    add_word(s, word);
  }
  for (word = 0; length; length--)
    word = word << 8 | (uint8_t)*text++;
  add_word(s, word);
  return true;
}

static uint64_t type_code(const PyArray_Descr *type) {
  return (uint64_t)(uint32_t)type->type_num << 1 | PyArray_ISNBO(type->byteorder);
}

static void add_extents(signature *s, PyArrayObject *array) {
  for (int axis = 0; array && axis < PyArray_NDIM(array); axis++) {
    add_word(s, PyArray_DIM(array, axis));
    if (!PyArray_IS_C_CONTIGUOUS(array))
      add_word(s, PyArray_STRIDE(array, axis));
  }
}

static bool is_plain_sequence(PyObject *value) {
  return PyTuple_CheckExact(value) || PyList_CheckExact(value);
}

// NumPy counts timedelta64 among its integers.
static bool is_integer_scalar(PyObject *value) {
  return PyArray_IsScalar(value, Integer) && !PyArray_IsScalar(value, Timedelta);
}

// Whether the conversion before this call succeeded. A failure of the expected type is cleared,
// since validation reports it better. The conversion must not have run Python code, or this could
// discard the exception of a signal handler.
static bool check_conversion(PyObject *expected_error) {
  if (!PyErr_Occurred())
    return true;
  if (PyErr_ExceptionMatches(expected_error))
    PyErr_Clear();
  return false;
}

static bool read_number(PyObject *value, double *number) {
  if (PyFloat_CheckExact(value)) {
    *number = PyFloat_AsDouble(value);
    return true;
  }
  if (PyLong_CheckExact(value)) {
    *number = PyLong_AsDouble(value);
  } else if (PyArray_IsScalar(value, Floating) || is_integer_scalar(value)) {
    uint64_t mode = ann_enter_ieee_mode(); // or a subnormal could be flushed
    *number = PyFloat_AsDouble(value);
    ann_leave_ieee_mode(mode);
  } else {
    return false;
  }
  return *number != -1 || check_conversion(PyExc_OverflowError);
}

// These return false for a value that has no signature, or with an exception that must propagate.
static bool add_option(signature *s, PyObject *value, bool is_item) {
  if (PyBool_Check(value))
    return add_tag(s, TRUTH, value == Py_True);
  if (PyUnicode_Check(value)) {
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(value, &size);
    return text ? add_text(s, text, size) : check_conversion(PyExc_UnicodeError);
  }
  if (PyLong_CheckExact(value) || is_integer_scalar(value)) {
    long long integer = PyLong_AsLongLong(value);
    add_tag(s, INTEGER, 0);
    add_word(s, integer);
    return integer != -1 || check_conversion(PyExc_OverflowError);
  }
  if (PyArray_DescrCheck(value))
    return add_tag(s, DTYPE, type_code((PyArray_Descr *)value));
  if (PyType_Check(value) && PyType_IsSubtype((PyTypeObject *)value, &PyGenericArrType_Type)) {
    PyArray_Descr *type = PyArray_DescrFromTypeObject(value);
    bool is_added = type ? add_tag(s, TYPE, type_code(type)) : check_conversion(PyExc_TypeError);
    Py_XDECREF((PyObject *)type);
    return is_added;
  }
  if (!is_item && is_plain_sequence(value)) {
    Py_ssize_t count = PySequence_Size(value);
    bool is_added = count <= NPY_MAXDIMS && add_tag(s, SEQUENCE, count);
    for (Py_ssize_t i = 0; i < count && is_added; i++) {
      PyObject *item = PySequence_GetItem(value, i);
      is_added = item && add_option(s, item, true);
      Py_XDECREF(item);
    }
    return is_added;
  }
  union {
    double number;
    uint64_t bits;
  } real = {0};
  if (!read_number(value, &real.number))
    return false;
  add_tag(s, REAL, 0);
  add_word(s, real.bits);
  return true;
}

// The types of number that validation may distinguish: float32 selects the working type, and uint8
// is refused as the scale of float codes.
enum number_type { OTHER_NUMBER, FLOAT32_NUMBER, UINT8_NUMBER };

static enum number_type get_number_type(PyObject *value) {
  if (PyFloat_CheckExact(value) || PyLong_CheckExact(value))
    return OTHER_NUMBER;
  return PyArray_IsScalar(value, Float)   ? FLOAT32_NUMBER
         : PyArray_IsScalar(value, UByte) ? UINT8_NUMBER
                                          : OTHER_NUMBER;
}

static bool add_operand(arguments *seen, enum ann_operand operand, PyObject *value) {
  signature *s = &seen->signature;
  if (!PyArray_CheckExact(value)) {
    // Validation may tell 0 from other numbers, as for a zero point with no scale, and each
    // number_type from the others, but no more.
    double *number = &seen->operands[operand].number;
    return read_number(value, number) &&
           add_tag(s, NUMBER, get_number_type(value) << 1 | (*number == 0));
  }
  PyArrayObject *array = (PyArrayObject *)value;
  seen->operands[operand].array = array;
  int flags = PyArray_FLAGS(array) & NPY_ARRAY_CARRAY; // dense, aligned, writable
  add_tag(s, ARRAY, (type_code(PyArray_DESCR(array)) << 12 | flags) << 8 | PyArray_NDIM(array));
  if (operand != ANN_SOURCE && operand != ANN_TARGET)
    add_extents(s, array);
  return true;
}

// The shape of a nested list, as far as it has been traversed.
typedef struct {
  int rank; // -1 until the first number or empty list
  Py_ssize_t extents[NPY_MAXDIMS];
} list_shape;

// Whether it is a rectangular nest of Python numbers, which NumPy converts without an error.
static bool is_number_array(PyObject *value, int depth, list_shape *shape) {
  if (PyFloat_CheckExact(value) || PyLong_CheckExact(value)) {
    if (shape->rank < 0)
      shape->rank = depth;
    return shape->rank == depth;
  }
  if (!is_plain_sequence(value) || depth == (shape->rank < 0 ? NPY_MAXDIMS : shape->rank))
    return false;
  Py_ssize_t count = PySequence_Size(value);
  if (shape->rank < 0) {
    shape->extents[depth] = count;
    shape->rank = count ? -1 : depth + 1;
  }
  bool is_valid = count == shape->extents[depth];
  for (Py_ssize_t i = 0; i < count && is_valid; i++) {
    PyObject *item = PySequence_GetItem(value, i);
    is_valid = item && is_number_array(item, depth + 1, shape);
    Py_XDECREF(item);
  }
  return is_valid;
}

// Recipes

typedef struct {
  int operand;
  PyArray_Descr *type;
  PyArray_Dims shape, strides; // the source's shape and C order, where their `len` is -1
} output;

typedef struct {
  PyObject *capsule;  // which owns this
  PyObject *learned;  // which owns the job and the types
  const ann_job *job; // null for calls that Python has to run; with no layout, for any shape
  Py_ssize_t output_count;
  output outputs[MAX_OUTPUTS];
  size_t length;
  uint64_t words[];
} recipe;

typedef struct {
  PyObject *hooks;   // a tuple, which owns what new_entry was given
  const char *roles; // for each argument, an ann_operand or OPTION
  Py_ssize_t role_count;
  PyObject *returns, *learn, *run_in_python, *adopt, *lend_memory;
  Py_ssize_t lends_from;
  size_t recipe_count;
  recipe *slots[SLOTS];
#ifdef Py_GIL_DISABLED
  PyMutex mutex;
#endif
} entry;

static void free_recipe(PyObject *capsule) {
  recipe *r = PyCapsule_GetPointer(capsule, NULL);
  for (int i = 0; i < MAX_OUTPUTS; i++) {
    PyMem_Free(r->outputs[i].shape.ptr);
    PyMem_Free(r->outputs[i].strides.ptr);
  }
  Py_XDECREF(r->learned);
  PyMem_Free(r);
}

static int read_dims(PyObject *value, PyArray_Dims *dims) {
  dims->len = value == Py_None ? -1 : PyTuple_Size(value);
  if (dims->len > 0 && !(dims->ptr = PyMem_New(npy_intp, dims->len)))
    PyErr_NoMemory();
  for (int axis = 0; dims->ptr && axis < dims->len; axis++)
    dims->ptr[axis] = PyLong_AsSsize_t(PyTuple_GetItem(value, axis));
  return !PyErr_Occurred();
}

// `learned` is a Recipe of armnn_py/_native/repeats.py.
static bool read_recipe(recipe *r) {
  unsigned long long address;
  PyObject *outputs;
  PyObject *owner;
  if (!PyArg_ParseTuple(r->learned, "KO!O", &address, &PyTuple_Type, &outputs, &owner))
    return false;
  r->job = (const ann_job *)(uintptr_t)address;
  r->output_count = PyTuple_Size(outputs);
  if (r->output_count > MAX_OUTPUTS) {
    PyErr_SetString(PyExc_SystemError, "a recipe has more outputs than MAX_OUTPUTS");
    return false;
  }
  for (Py_ssize_t i = 0; i < r->output_count; i++) {
    output *o = &r->outputs[i];
    if (!PyArg_ParseTuple(PyTuple_GetItem(outputs, i), "iO!O&O&", &o->operand, &PyArrayDescr_Type,
                          &o->type, read_dims, &o->shape, read_dims, &o->strides))
      return false;
  }
  return true;
}

// Where the signature's recipe is, or would go.
static recipe **find_slot(entry *e, const signature *s) {
  size_t slot = (s->hash * UINT64_C(0x9E3779B97F4A7C15) >> 40) % SLOTS;
  for (const recipe *r; (r = e->slots[slot]); slot = (slot + 1) % SLOTS)
    if (r->length == s->length && !memcmp(r->words, s->words, s->length * sizeof *s->words))
      break;
  return &e->slots[slot];
}

static void forget_recipes(entry *e) {
  for (size_t slot = 0; slot < SLOTS; slot++) {
    recipe *r = e->slots[slot];
    e->slots[slot] = NULL;
    if (r)
      Py_DECREF(r->capsule);
  }
  e->recipe_count = 0;
}

// Both of these give the caller a reference to the recipe's capsule.
static recipe *recall(entry *e, const signature *s) {
  LOCK(e);
  recipe *r = *find_slot(e, s);
  if (r)
    Py_INCREF(r->capsule);
  UNLOCK(e);
  return r;
}

static PyObject *as_tuple(PyObject *const *items, Py_ssize_t count) {
  PyObject *tuple = PyTuple_New(count);
  for (Py_ssize_t i = 0; tuple && i < count; i++)
    PyTuple_SetItem(tuple, i, Py_NewRef(items[i]));
  return tuple;
}

// `shapeless` is the signature without the source's and the target's extents, if they are dense.
static recipe *learn(entry *e, const signature *s, const signature *shapeless, PyObject *call) {
  recipe *r = PyMem_Calloc(1, sizeof *r + s->length * sizeof *s->words);
  if (!r || !(r->capsule = PyCapsule_New(r, NULL, free_recipe))) {
    PyMem_Free(r);
    PyErr_NoMemory();
    return NULL;
  }
  r->learned = PyObject_CallFunctionObjArgs(e->learn, call, shapeless ? Py_True : Py_False, NULL);
  if (!r->learned || (r->learned != Py_None && !read_recipe(r))) {
    Py_DECREF(r->capsule);
    return NULL;
  }
  if (r->job && !r->job->layout)
    s = shapeless;
  r->length = s->length;
  memcpy(r->words, s->words, s->length * sizeof *s->words);
  LOCK(e);
  if (e->recipe_count == MAX_RECIPES)
    forget_recipes(e);
  recipe **slot = find_slot(e, s);
  if (!*slot) { // another thread may have been quicker
    *slot = r;
    e->recipe_count++;
    Py_INCREF(r->capsule);
  }
  UNLOCK(e);
  return r;
}

// Calls

static bool add_argument(arguments *seen, int role, PyObject *value) {
  if (value == Py_None)
    return add_tag(&seen->signature, NOTHING, 0);
  return role == OPTION ? add_option(&seen->signature, value, false)
                        : add_operand(seen, role, value);
}

// The array that validation makes of a list too, or None: integers beyond 64 bits give objects.
// Other integers are int64, even where NumPy's default is narrower.
static PyObject *array_from_list(PyObject *list) {
  PyObject *array = PyArray_FROM_O(list);
  PyArrayObject *found = (PyArrayObject *)array;
  bool is_narrow = array && PyArray_ISINTEGER(found) && PyArray_ITEMSIZE(found) < 8;
  if (!array || (PyArray_ISNUMBER(found) && !is_narrow))
    return array;
  PyObject *instead = is_narrow ? PyArray_Cast(found, NPY_INT64) : Py_NewRef(Py_None);
  Py_DECREF(array);
  return instead;
}

// A list of numbers becomes an array. Python turns a tensor or a subclass into a view.
static bool add_converted(entry *e, arguments *seen, int role, PyObject *value) {
  list_shape shape;
  shape.rank = -1;
  bool is_list = role != OPTION && is_plain_sequence(value) && is_number_array(value, 0, &shape);
  if (PyErr_Occurred())
    return false;
  PyObject *is_written = role == ANN_TARGET ? Py_True : Py_False;
  PyObject *converted = is_list ? array_from_list(value)
                                : PyObject_CallFunctionObjArgs(e->adopt, value, is_written, NULL);
  add_tag(&seen->signature, CONVERTED, is_list);
  bool is_added = converted && converted != Py_None && add_argument(seen, role, converted);
  if (role == OPTION)
    Py_XDECREF(converted);
  else
    seen->operands[role].converted = converted;
  return is_added;
}

static bool read_arguments(entry *e, arguments *seen, PyObject *const *args, Py_ssize_t count) {
  for (Py_ssize_t i = 0; i < count; i++) {
    int role = e->roles[i];
    if (role != OPTION && args[i] != Py_None)
      set_operand(seen, role, (operand_value){.given = args[i]});
    if (!add_argument(seen, role, args[i]) &&
        (PyErr_Occurred() || !add_converted(e, seen, role, args[i])))
      return false;
  }
  return seen->signature.length <= MAX_WORDS;
}

static bool is_dense(PyArrayObject *array) { return PyArray_ISCARRAY_RO(array); } // in native order

// Whether a recipe for any shape could serve.
static bool is_dense_call(PyArrayObject *source, PyArrayObject *target) {
  if (!source || !is_dense(source))
    return false;
  if (target && (!is_dense(target) || PyArray_NDIM(target) != PyArray_NDIM(source)))
    return false;
  for (int axis = 0; axis < PyArray_NDIM(source); axis++) {
    npy_intp extent = PyArray_DIM(source, axis);
    if (extent == 0 || (target && PyArray_DIM(target, axis) != extent))
      return false;
  }
  return true;
}

static recipe *find_recipe(entry *e, arguments *seen, PyObject *const *args, Py_ssize_t count) {
  signature *s = &seen->signature;
  bool is_dense = is_dense_call(array_of(seen, ANN_SOURCE), array_of(seen, ANN_TARGET));
  recipe *r = is_dense ? recall(e, s) : NULL;
  if (r)
    return r;
  size_t shapeless_length = s->length;
  uint64_t shapeless_hash = s->hash;
  add_extents(s, array_of(seen, ANN_SOURCE));
  add_extents(s, array_of(seen, ANN_TARGET));
  if (s->length > MAX_WORDS)
    return NULL;
  if ((r = recall(e, s)))
    return r;
  signature shapeless = *s;
  shapeless.length = shapeless_length;
  shapeless.hash = shapeless_hash;
  PyObject *call = as_tuple(args, count);
  r = call ? learn(e, s, is_dense ? &shapeless : NULL, call) : NULL;
  Py_XDECREF(call);
  return r;
}

static PyObject *allocate(const entry *e, const output *o, PyArrayObject *source) {
  int rank = o->shape.len < 0 ? PyArray_NDIM(source) : o->shape.len;
  npy_intp *shape = o->shape.len < 0 ? PyArray_DIMS(source) : o->shape.ptr;
  Py_ssize_t bytes = PyDataType_ELSIZE(o->type);
  for (int axis = 0; axis < rank; axis++)
    bytes *= shape[axis];
  PyObject *memory = bytes < e->lends_from ? Py_NewRef(Py_None)
                                           : PyObject_CallFunction(e->lend_memory, "n", bytes);
  if (!memory)
    return NULL;
  void *data = memory == Py_None ? NULL : PyArray_DATA((PyArrayObject *)memory);
  Py_INCREF((PyObject *)o->type);
  PyObject *array = PyArray_NewFromDescr(&PyArray_Type, o->type, rank, shape, o->strides.ptr, data,
                                         data ? NPY_ARRAY_WRITEABLE : 0, NULL);
  if (array && data && PyArray_SetBaseObject((PyArrayObject *)array, Py_NewRef(memory)) < 0)
    Py_CLEAR(array);
  Py_DECREF(memory);
  return array;
}

static ann_result execute(const recipe *r, const arguments *seen) {
  ann_job job = *r->job;
  FOR_EACH_PRESENT (operand, seen) {
    const operand_value *value = &seen->operands[operand];
    if (value->array)
      job.operands[operand].data = PyArray_DATA(value->array);
    else
      job.operands[operand].number = value->number;
  }
  ann_layout layout;
  if (!job.layout) {
    PyArrayObject *source = array_of(seen, ANN_SOURCE);
    ann_lay_out(&layout, job.plan, PyArray_NDIM(source), PyArray_DIMS(source), NULL, NULL);
    job.layout = &layout;
  }
  if (job.layout->count < RELEASES_GIL_FROM)
    return ann_execute(&job);
  PyThreadState *thread = PyEval_SaveThread();
  ann_result result = ann_execute(&job);
  PyEval_RestoreThread(thread);
  return result;
}

// A named tuple, without the Python frame of its constructor.
static PyObject *gather(const entry *e, PyObject *const *results, Py_ssize_t count) {
  if (count == 1)
    return Py_NewRef(results[0]);
  newfunc new_tuple = (newfunc)PyType_GetSlot(&PyTuple_Type, Py_tp_new);
  PyObject *items = as_tuple(results, count);
  PyObject *call = items ? PyTuple_Pack(1, items) : NULL;
  PyObject *gathered = call ? new_tuple((PyTypeObject *)e->returns, call, NULL) : NULL;
  Py_XDECREF(call);
  Py_XDECREF(items);
  return gathered;
}

// Null on an exception, or with `failure` set.
static PyObject *run(const entry *e, const recipe *r, arguments *seen, ann_result *failure) {
  PyObject *results[MAX_OUTPUTS];
  Py_ssize_t count = 0;
  for (; count < r->output_count; count++) {
    int operand = r->outputs[count].operand;
    if (array_of(seen, operand))
      results[count] = Py_NewRef(seen->operands[operand].given);
    else if ((results[count] = allocate(e, &r->outputs[count], array_of(seen, ANN_SOURCE))))
      set_operand(seen, operand, (operand_value){.array = (PyArrayObject *)results[count]});
    else
      break;
  }
  PyObject *gathered = NULL;
  if (count == r->output_count && !(*failure = execute(r, seen)))
    gathered = gather(e, results, count);
  while (count--)
    Py_DECREF(results[count]);
  return gathered;
}

static PyObject *call_entry(PyObject *self, PyObject *const *args, Py_ssize_t count) {
  entry *e = PyCapsule_GetPointer(self, NULL);
  if (count != e->role_count)
    return PyErr_Format(PyExc_TypeError, "an entry needs all of its %zd arguments", e->role_count);
  arguments seen;
  seen.signature.length = 0;
  seen.signature.hash = 0;
  seen.present = 0;

  recipe *r = NULL;
  if (read_arguments(e, &seen, args, count))
    r = find_recipe(e, &seen, args, count);
  ann_result failure = ANN_INDIRECT;
  PyObject *results = r && r->job ? run(e, r, &seen, &failure) : NULL;
  if (r)
    Py_DECREF(r->capsule);
  FOR_EACH_PRESENT (operand, &seen)
    Py_XDECREF(seen.operands[operand].converted);
  if (results || (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_MemoryError)))
    return results;
  PyErr_Clear(); // Python releases the cached result blocks, and tries again
  return PyObject_CallFunction(e->run_in_python, "NK", as_tuple(args, count),
                               (unsigned long long)failure);
}

// The module

static void free_entry(PyObject *capsule) {
  entry *e = PyCapsule_GetPointer(capsule, NULL);
  forget_recipes(e);
  Py_XDECREF(e->hooks);
  PyMem_Free(e);
}

static PyObject *new_entry(PyObject *module, PyObject *hooks) {
  static PyMethodDef method = {"entry", (PyCFunction)(void (*)(void))call_entry, METH_FASTCALL,
                               NULL};
  entry *e = PyMem_Calloc(1, sizeof *e);
  PyObject *capsule = e ? PyCapsule_New(e, NULL, free_entry) : NULL;
  if (!capsule) {
    PyMem_Free(e);
    return PyErr_NoMemory();
  }
  e->hooks = Py_NewRef(hooks);
  PyObject *function = NULL;
  if (PyArg_ParseTuple(hooks, "y#OOOOOn", &e->roles, &e->role_count, &e->returns, &e->learn,
                       &e->run_in_python, &e->adopt, &e->lend_memory, &e->lends_from))
    function = PyCFunction_NewEx(&method, capsule, NULL);
  (void)module;
  Py_DECREF(capsule);
  return function;
}

// A second module in the library that cffi builds.
PyMODINIT_FUNC PyInit__entry(void) {
  static PyMethodDef methods[] = {{"new_entry", new_entry, METH_VARARGS, NULL}, {0}};
  static PyModuleDef_Slot slots[] = {
#ifdef Py_GIL_DISABLED
      {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
      {0},
  };
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_entry", .m_methods = methods,
                               .m_slots = slots};
  import_array();
  return PyModuleDef_Init(&module);
}
