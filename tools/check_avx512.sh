#!/usr/bin/env bash
# Runs the kernel tests on both AVX-512 paths: natively where this processor can, else through SIMDe.
#
#   tools/check_avx512.sh [PYTEST_ARG...]
#
# It needs AVX2, clang-19, micromamba, and the `test` extra in the `python` on the PATH.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/.cache/avx512

CC="tools/simde_cc.sh clang-19" CFLAGS="-Wall -Wextra -Werror" \
  python setup.py -q build --build-lib "$work/build" --build-temp "$work/objects"

export PYTHONPATH=$work/build PYTHONSAFEPATH=1
# test_detection.py expects only the ISAs of the real processor.
[ $# != 0 ] || set -- tests/kernels tests/test_{properties,streamed_results}.py --deselect tests/kernels/test_detection.py
python -m pytest -q -p no:cacheprovider --isa avx512 --isa avx512bw "$@"
