#include <stdatomic.h>
#include "../platform/cpu.h"
#include "isas.h"

extern const kernels ann_neon_kernels, ann_avx512_kernels, ann_avx512bw_kernels, ann_avx2_kernels,
    ann_sse2_kernels, ann_scalar_kernels;

enum { MOST_ISAS = 5 }; // that `detect` can find on one processor

static const kernels *available[MOST_ISAS + 1]; // ending in null
static atomic_int selected;

__attribute__((constructor)) static void detect(void) {
  const kernels **next = available;
#if defined(__x86_64__)
  if (cpu_has_avx512())
    *next++ = &ann_avx512_kernels;
  if (cpu_has_avx512bw())
    *next++ = &ann_avx512bw_kernels;
  if (cpu_has_avx2())
    *next++ = &ann_avx2_kernels;
  *next++ = &ann_sse2_kernels;
#elif defined(__AARCH64EL__)
  *next++ = &ann_neon_kernels;
#endif
  *next = &ann_scalar_kernels;
}

const kernels *isa_kernels(int index) { return available[index]; }
const char *ann_isa_name(int index) { return available[index] ? available[index]->name : NULL; }
int ann_get_isa(void) { return selected; }
void ann_set_isa(int index) { selected = index; }
