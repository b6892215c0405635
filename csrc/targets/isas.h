// The ISAs that this processor can run, best first. ann_get_isa says which is in use.
#pragma once
#include "../kernels/interface.h"

const kernels *isa_kernels(int index);
