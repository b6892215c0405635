// Compiles the rest of a file for more than the baseline, so the build needs no special flags.
// System headers come first: their functions keep their own targets.
#pragma once
#include <immintrin.h>
#include <math.h>
#include <string.h>

#define PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define BEGIN_TARGET(features)                                                                     \
  PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define END_TARGET PRAGMA(clang attribute pop)
#else
#define BEGIN_TARGET(features) PRAGMA(GCC target(features))
#define END_TARGET
#endif
