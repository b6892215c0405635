#include "../armnn.h"

#ifdef __OPTIMIZE__
#define KIND_OF_BUILD ""
#else
#define KIND_OF_BUILD ", not optimized"
#endif

const char *ann_compiler(void) {
#ifdef __clang__
  return __VERSION__ KIND_OF_BUILD;
#else
  return "GCC " __VERSION__ KIND_OF_BUILD;
#endif
}
