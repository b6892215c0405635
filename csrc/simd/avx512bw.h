// AVX-512 without VBMI, which only two primitives use: Skylake, Cascade Lake and Cooper Lake.
#pragma once
#define ISA_NAME "avx512bw"
#define LACKS_VBMI
#include "avx512.h"
