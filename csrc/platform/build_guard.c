// Stops a build that cannot work, and says what can. The build tries this before any other file.

#if defined(_WIN32) && !(defined(__clang__) && defined(__MINGW32__))
// Microsoft's compiler has no vector extensions, and GCC misaligns AVX spills there (its bug
// 54412).
#error "On Windows, armnn_py needs Clang for MinGW. Unset CC, and the build uses ziglang's."
#elif __clang_major__ < 13 && __GNUC__ < 9
#error "armnn_py needs GCC 9 or later, or Clang 13 or later. Set CC to one of them."
#elif defined(__cplusplus)
#error "armnn_py is C, not C++. Set CC to gcc or clang."
#elif __FLT_EVAL_METHOD__ == 2 || __FLT_EVAL_METHOD__ < 0
#error "armnn_py is exact only if floats are rounded as floats. On x86, add -mfpmath=sse to CFLAGS."
#endif
