// Results must not depend on the caller's rounding, flush-to-zero or trap settings. On x86 and
// aarch64 the control register is read directly, because fegetenv and fesetenv cost more than a
// small call does.
#pragma once
#include <stdint.h>

#if defined(__x86_64__) || defined(__i386__)
enum { IEEE_MODE = 0x1F80, STICKY_FLAGS = 0x3F };

static inline uint64_t read_mode(void) {
  uint32_t mxcsr;
  __asm__ volatile("stmxcsr %0" : "=m"(mxcsr));
  return mxcsr;
}

static inline void write_mode(uint32_t mxcsr) {
  __asm__ volatile("ldmxcsr %0" : : "m"(mxcsr) : "memory");
}

#elif defined(__aarch64__)
enum { IEEE_MODE = 0, STICKY_FLAGS = 0 };

static inline uint64_t read_mode(void) {
  uint64_t fpcr;
  __asm__ volatile("mrs %0, fpcr" : "=r"(fpcr));
  return fpcr;
}

static inline void write_mode(uint64_t fpcr) {
  __asm__ volatile("msr fpcr, %0" : : "r"(fpcr) : "memory");
}

#else
#define USES_FENV
#endif

#ifdef USES_FENV
uint64_t enter_ieee_mode(void);
void leave_ieee_mode(uint64_t previous);
#else
static inline uint64_t enter_ieee_mode(void) {
  uint64_t previous = read_mode();
  if ((previous & ~STICKY_FLAGS) != IEEE_MODE)
    write_mode(IEEE_MODE);
  return previous;
}

static inline void leave_ieee_mode(uint64_t previous) {
  if ((previous & ~STICKY_FLAGS) != IEEE_MODE)
    write_mode(previous);
}
#endif
