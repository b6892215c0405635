#!/usr/bin/env bash
# Checks that C includes go only down the list of folders, that only platform/ asks which OS this
# is, that each header compiles alone, and that no statements are chained with commas.
# Needs clang-19 and the aarch64 C library's headers, and NumPy in the `python` on the PATH.
set -euo pipefail
cd "$(dirname "$0")/../csrc"

folders=(python ops engine targets kernels simd platform)
for i in "${!folders[@]}"; do
  for above in "${folders[@]:0:i}"; do
    if grep -rn "#include \"\(\.\./\)\?$above/" "${folders[i]}"; then
      echo "${folders[i]}/ may not include from $above/" >&2
      exit 1
    fi
  done
done

if grep -rnE '__linux__|__APPLE__|_WIN32|<(pthread|sched|unistd|windows)\.h>' --exclude-dir=platform . ||
  grep -rnE 'sys\.platform|os\.name|/proc/|/sys/|ctypes\.CDLL|import mmap' --include='*.py' --exclude-dir=platform . ../armnn_py ../setup.py; then
  echo "only platform/ may depend on the OS" >&2
  exit 1
fi

compile() {
  clang-19 -fsyntax-only -Wall -Wextra -Wcomma -Werror -Wno-unused-function "$@"
}

# The extra declaration is for a header that holds only macros.
compile_alone() {
  echo "typedef int something;" | compile "${@:2}" -include "$1" -x c -
}

declare -A flags=(
  [scalar]=""
  [neon]="--target=aarch64-linux-gnu"
  [sse2]="--target=x86_64-linux-gnu"
  [avx2]="--target=x86_64-linux-gnu -march=haswell"
  [avx512bw]="--target=x86_64-linux-gnu -march=skylake-avx512"
  [avx512]="--target=x86_64-linux-gnu -march=icelake-server"
)
for isa in "${!flags[@]}"; do
  headers=("simd/$isa.h" simd/{primitives,doubles,reals}.h)
  # The kernels include the same files for every ISA, and x86's intrinsics are slow to parse.
  [[ $isa != @(scalar|neon) ]] || headers+=(kernels/*.h)
  for header in "${headers[@]}"; do
    # shellcheck disable=SC2086
    compile_alone "$header" ${flags[$isa]} -DISA_HEADER="\"$isa.h\"" -DKERNELS=table
  done
done
for header in simd/{common,four_lanes}.h targets/*.h; do
  compile_alone "$header" --target=x86_64-linux-gnu
done
for header in armnn.h {ops,engine,platform}/*.h; do
  compile_alone "$header"
done

mapfile -t includes < <(python -c "import numpy, sysconfig; print(numpy.get_include(), sysconfig.get_path('include'), sep='\n')")
compile "${includes[@]/#/-isystem}" ./*/*.c
