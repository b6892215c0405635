#ifdef __x86_64__
#define ISA_HEADER "sse2.h"
#define KERNELS ann_sse2_kernels
#include "../kernels/all.h"
#endif
