#ifdef __x86_64__
#include "pragma.h"
BEGIN_TARGET("avx2,fma,f16c")
#define ISA_HEADER "avx2.h"
#define KERNELS ann_avx2_kernels
#include "../kernels/all.h"
END_TARGET
#endif
