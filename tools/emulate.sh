#!/usr/bin/env bash
# Runs the kernel tests under qemu, on a processor that this machine is not. For Debian 12.
#
#   tools/emulate.sh NAME [ARG...]      ARGs replace the Python command line
#   tools/emulate.sh packages NAME...   prints the Debian packages that those processors need
#
#   arm       a Cortex-A53, which has only ARMv8.0, as in a Raspberry Pi 3
#   arm-asan  the same, under AddressSanitizer and UndefinedBehaviorSanitizer
#   arm32     a Cortex-A7, with the code compiled for ARMv6, as on 32-bit Raspberry Pi OS
#   x86       a Nehalem, which has no AVX
#   i386      32-bit x86
#   s390x     IBM Z, which is big-endian
#
# The `python` on the PATH must be 3.14, with the `test` extra. A processor of this machine's own
# family runs it. Any other gets the Python of Debian's suite forky, unpacked under .cache/.
set -euo pipefail
cd "$(dirname "$0")/.."
suite=forky
version=3.14

# Sets Debian's, qemu's and GCC's names for it, and the ISA to test. Where PyPI has no wheels,
# Debian's packages are used.
describe_processor() {
  cpu=() flags="" wheels="" isa=scalar clang=""
  case $1 in
    arm) debian=arm64 qemu=aarch64 triple=aarch64-linux-gnu cpu=(-cpu cortex-a53) isa=neon wheels=aarch64 ;;
    arm-asan) describe_processor arm; clang="clang-19" ;;
    x86) debian=amd64 qemu=x86_64 triple=x86_64-linux-gnu cpu=(-cpu Nehalem) isa=sse2 wheels=x86_64 ;;
    arm32) debian=armhf qemu=arm triple=arm-linux-gnueabihf cpu=(-cpu cortex-a7) flags="-marm -march=armv6+fp" ;;
    i386) debian=i386 qemu=i386 triple=i686-linux-gnu ;;
    s390x) debian=s390x qemu=s390x triple=s390x-linux-gnu ;;
    *) sed -n '2,12s/^# \?//p' "$0" >&2; exit 2 ;;
  esac
}

is_own_family() { [ "$debian" = "$(dpkg --print-architecture)" ]; }

if [ "${1:-}" = packages ]; then
  for name in "${@:2}"; do
    describe_processor "$name"
    echo qemu-user-static $clang
    is_own_family || echo "gcc-${triple/_/-}" "libc6-dev-$debian-cross"
  done
  exit
fi

name=${1:-}
describe_processor "$name"
shift
for program in "qemu-$qemu-static" "$triple-gcc" $clang; do
  if ! command -v "$program" >/dev/null; then
    echo "$program is missing: sudo apt-get install \$(tools/emulate.sh packages $name)" >&2
    exit 1
  fi
done

work=$PWD/.cache/$name
root=$work/root
pycache=$PWD/.cache/pycache
libraries=$root/usr/lib/${triple/i686/i386}
host_python=$(python -c "import sys; print(sys.executable)")
# OpenBLAS obeys OPENBLAS_CORETYPE even on a processor that cannot run that core's code.
unset OPENBLAS_CORETYPE ARMNN_PY_ISA
# The tests' expected values come from NumPy, whose 32-bit NEON loops flush subnormals.
[ "$name" != arm32 ] || export NPY_DISABLE_CPU_FEATURES="NEON NEON_FP16 NEON_VFPV4"

unpack_debian_packages() {
  mkdir -p "$root" "$work/lists/partial" "$work/archives/partial"
  touch "$work/status"
  apt-get indextargets --format "deb \$(REPO_URI) $suite main" 'Label: Debian' | sed -n 1p >"$work/sources.list"
  local apt=(apt-get -qq -o "APT::Architecture=$debian" -o "APT::Architectures=$debian"
    -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$work/lists" -o "Dir::State::status=$work/status"
    -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=1)
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends "python$version" "libpython$version-dev" libstdc++6 "$@"
  for package in "$work"/archives/*.deb; do dpkg -x "$package" "$root"; done
  ln -s usr/lib "$root/lib"
  # An absolute link would lead out of the root.
  find "$root" -lname '/*' -exec sh -c 'ln -sfn "$0$(readlink "$1")" "$1"' "$root" {} \;
}

install_wheels() {
  python -m pip install -q --no-compile --target "$work/site" --only-binary=:all: "$@"
}

prepare_root() {
  rm -rf "$work"
  install_wheels ninja setuptools pytest # Ninja and the compiler run on the host
  if [ "$wheels" ]; then
    unpack_debian_packages
    install_wheels --platform={manylinux_2_28,manylinux_2_27,manylinux2014}_"$wheels" numpy cffi ml_dtypes psutil
  else
    unpack_debian_packages python3-{numpy,cffi,ml-dtypes,psutil}
  fi
  # Bytecode suits any processor, and is much quicker to make without qemu.
  python -X "pycache_prefix=$pycache" -m compileall -qq -x '/(tests?|f2py|distutils)/' "$work/site" "$root"/usr/lib/python3*
  touch "$work/ready"
}

build=(setup.py -q build --build-lib "$work/build" --build-temp "$work/objects")
export CFLAGS="-Wall -Wextra -Werror $flags" PYTHONSAFEPATH=1
if is_own_family; then
  python "${build[@]}"
  python=(env "PYTHONPATH=$work/build" "qemu-$qemu-static" "${cpu[@]}" "$host_python")
else
  [ -e "$work/ready" ] || prepare_root
  includes="-I$root/usr/include/python$version -I$libraries/python3-numpy/numpy/_core/include"
  compiler=$triple-gcc sanitizer_runtime=()
  if [ "$name" = arm-asan ]; then
    # GCC is too slow to compile this, and Debian has only its runtime for Arm. UBSan needs none.
    compiler="$clang --target=$triple -g1 -fsanitize=address,undefined -fsanitize-trap=undefined"
    sanitizer_runtime=(-E "LD_PRELOAD=$("$triple-gcc" -print-file-name=libasan.so)")
    export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:handle_sigtrap=1
  fi
  python=(env PYTHONDONTWRITEBYTECODE= "PYTHONPYCACHEPREFIX=$pycache" "PYTHONPATH=$work/build:$work/site"
    "PATH=$work/site/bin:$PATH" "CC=$compiler" "LDSHARED=$triple-gcc -shared"
    "CPPFLAGS=$includes -idirafter $root/usr/include"
    "qemu-$qemu-static" "${cpu[@]}" -L "$root" -E "LD_LIBRARY_PATH=$libraries/blas:$libraries/lapack")
  "${python[@]}" "$root/usr/bin/python$version" "${build[@]}"
  python+=("${sanitizer_runtime[@]}" "$root/usr/bin/python$version")
fi

if [ $# = 0 ]; then
  "${python[@]}" -m armnn_py
  set -- -m pytest -q -p no:cacheprovider tests/kernels --isa $isa
fi
exec "${python[@]}" "$@"
