#include "cpu.h"

// This asks the processor itself. __builtin_cpu_supports needs a runtime that not every compiler
// has.
#ifdef __x86_64__
#include <cpuid.h>

typedef struct {
  unsigned eax, ebx, ecx, edx;
} cpuid_leaf;

// All zero for a leaf that the processor lacks.
static cpuid_leaf cpuid(unsigned leaf) {
  cpuid_leaf found = {0};
  __get_cpuid_count(leaf, 0, &found.eax, &found.ebx, &found.ecx, &found.edx);
  return found;
}

static bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

// Bits of XCR0, for the registers that the system saves when it switches threads.
enum { AVX_REGISTERS = 0x06, AVX512_REGISTERS = 0xE0 };

static bool system_saves(unsigned registers) {
  if (!has_all(cpuid(1).ecx, bit_OSXSAVE))
    return false;
  unsigned saved;
  __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  return has_all(saved, registers);
}

#ifdef __APPLE__
#include <stdio.h>
#include <sys/sysctl.h>
#include <sys/utsname.h>

// macOS sets the bits only at a thread's first AVX-512 instruction. Before version 12.2, which is
// Darwin 21.3, it loses the mask registers in a signal handler.
static bool system_saves_avx512(void) {
  int is_offered = 0;
  size_t size = sizeof is_offered;
  sysctlbyname("hw.optional.avx512f", &is_offered, &size, NULL, 0);
  struct utsname system;
  int major = 0;
  int minor = 0;
  if (uname(&system) == 0)
    sscanf(system.release, "%d.%d", &major, &minor);
  return is_offered && (major > 21 || (major == 21 && minor >= 3));
}
#else
static bool system_saves_avx512(void) { return system_saves(AVX512_REGISTERS); }
#endif

bool cpu_has_avx2(void) {
  return system_saves(AVX_REGISTERS) && has_all(cpuid(1).ecx, bit_AVX | bit_FMA | bit_F16C) &&
         has_all(cpuid(7).ebx, bit_AVX2);
}

bool cpu_has_avx512bw(void) {
  return cpu_has_avx2() && system_saves_avx512() &&
         has_all(cpuid(7).ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
}

bool cpu_has_avx512(void) { return cpu_has_avx512bw() && has_all(cpuid(7).ecx, bit_AVX512VBMI); }
#endif
