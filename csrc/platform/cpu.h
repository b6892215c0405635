// What an x86-64 processor can run beyond SSE2. No other processor has these.
#pragma once
#include <stdbool.h>

bool cpu_has_avx2(void); // with FMA and F16C
bool cpu_has_avx512bw(void);
bool cpu_has_avx512(void); // F, BW, DQ, VL and VBMI, and all of the above
