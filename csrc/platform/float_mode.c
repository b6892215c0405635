#define _GNU_SOURCE
#include "../armnn.h"
#include "float_mode.h"

uint64_t ann_enter_ieee_mode(void) { return enter_ieee_mode(); }
void ann_leave_ieee_mode(uint64_t previous) { leave_ieee_mode(previous); }

#ifdef USES_FENV
#include <fenv.h>

// A C library without C23's modes has the whole environment stand in for one.
#ifndef FE_DFL_MODE
#define FE_DFL_MODE FE_DFL_ENV
#define femode_t fenv_t
#define fegetmode fegetenv
#define fesetmode fesetenv
#endif

typedef union {
  uint64_t bits;
  femode_t mode;
} saved_mode;

_Static_assert(sizeof(saved_mode) == sizeof(uint64_t), "a mode must fit");

uint64_t enter_ieee_mode(void) {
  saved_mode previous = {0};
  fegetmode(&previous.mode);
  fesetmode(FE_DFL_MODE);
  return previous.bits;
}

void leave_ieee_mode(uint64_t previous) { fesetmode(&(saved_mode){previous}.mode); }
#endif
