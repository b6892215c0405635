#ifdef __AARCH64EL__ // the primitives assume little-endian lanes
#define ISA_HEADER "neon.h"
#define KERNELS ann_neon_kernels
#include "../kernels/all.h"
#endif
