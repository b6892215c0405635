// Parameters can change between two runs of a plan, so each run checks them before it writes.
#pragma once
#include "call.h"

ann_result check_parameters(const real_kernels *k, const ann_job *job);
