#ifdef __x86_64__
#include "pragma.h"
BEGIN_TARGET("avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi")
#define ISA_HEADER "avx512.h"
#define KERNELS ann_avx512_kernels
#define FLOAT64_KERNELS ann_avx512bw_kernels_float64 // VBMI adds little to these
#include "../kernels/all.h"
END_TARGET
#endif
