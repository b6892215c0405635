#define ISA_HEADER "scalar.h"
#define KERNELS ann_scalar_kernels
#include "../kernels/all.h"
