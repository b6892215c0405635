#!/usr/bin/env bash
# Runs tests on an optimized build with Clang's sanitizers, on every x86 ISA. AVX-512 goes through
# SIMDe if this processor lacks it.
#
#   tools/sanitize.sh address   AddressSanitizer and UndefinedBehaviorSanitizer, on the kernels
#   tools/sanitize.sh thread    ThreadSanitizer, on the thread pool
#
# It needs what check_avx512.sh needs, and the Debian package libclang-rt-19-dev.
set -euo pipefail
cd "$(dirname "$0")/.."

case "${1:-}" in
  address)
    sanitizers=address,undefined runtime=asan
    # test_detection.py expects only the ISAs of the real processor. The other two measure the
    # stack and the heap, which AddressSanitizer enlarges.
    tests=(tests/kernels tests/test_{arrays,properties,workloads,process,streamed_results}.py
      tests/test_{refusals,repeated_calls}.py -k "not (test_detection or small_stack or buffers_end)") ;;
  thread)
    sanitizers=thread runtime=tsan
    tests=(tests/kernels/test_threaded_results.py tests/test_properties.py
      tests/test_repeated_calls.py::test_threads_meet_more_shapes_than_are_remembered
      tests/test_process.py::test_many_callers_while_the_settings_change) ;;
  *) echo "usage: $0 address|thread" >&2; exit 2 ;;
esac

work=$PWD/.cache/$1
python=$(python -c "import sys; print(sys.executable)")

CC="tools/simde_cc.sh clang-19" CFLAGS="-g1 -fsanitize=$sanitizers -fno-sanitize-recover=all" \
  "$python" setup.py -q build --build-lib "$work/build" --build-temp "$work/objects"

# glibc frees an ended thread's variables once the kernel says it is gone, which TSan cannot see.
echo "race:_dl_deallocate_tls" >"$work/suppressions"

# Python leaks at exit by design, and some tests expect a MemoryError.
sanitized=(env "LD_PRELOAD=$(clang-19 -print-file-name="libclang_rt.$runtime-x86_64.so")"
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
  "TSAN_OPTIONS=halt_on_error=1 allocator_may_return_null=1 suppressions='$work/suppressions'"
  "PYTHONPATH=$work/build" PYTHONSAFEPATH=1 OPENBLAS_NUM_THREADS=1 "$python")
"${sanitized[@]}" -c "import armnn_py; assert armnn_py.__file__.startswith('$work')"
"${sanitized[@]}" -m pytest -q -p no:cacheprovider --capture=sys --isa={avx512,avx512bw,avx2,sse2,scalar} "${tests[@]}"
