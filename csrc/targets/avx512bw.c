#ifdef __x86_64__
#include "pragma.h"
BEGIN_TARGET("avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl")
#define ISA_HEADER "avx512bw.h"
#define KERNELS ann_avx512bw_kernels
#include "../kernels/all.h"
END_TARGET
#endif
