#!/usr/bin/env bash
# Compiles and links the extension for systems that cannot be run here: macOS and musl.
#
#   tools/cross_compile.sh [TARGET...]   Zig's names for them
#
# It needs micromamba, and the `dev` extra in the `python` on the PATH.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

[ $# != 0 ] || set -- aarch64-macos x86_64-macos aarch64-linux-musl
for target; do
  case $target in
    *-macos) conda=osx-64 wheel=macosx_14_0_arm64 link_flags="-undefined dynamic_lookup" ;;
    *) conda=linux-64 wheel=musllinux_1_2_x86_64 link_flags="" ;;
  esac
  # Python's and NumPy's headers depend on the system, but are the same for its 64-bit processors.
  includes=$(tools/fetch_headers.sh "$work/$conda" $conda $wheel)
  compiler="python -m ziglang cc -target $target"
  # A debug build takes a tenth of the time. Zig would add a sanitizer to it.
  CC=$compiler LDSHARED="$compiler -shared $link_flags" \
    CFLAGS="-O0 -g0 -fno-sanitize=undefined -Wall -Wextra -Werror $includes" \
    python setup.py -q build_ext --build-lib "$work/$target" --build-temp "$work/$target"
  # The extension may have undefined symbols, for Python's sake. The rest of it may have none.
  $compiler -shared -Wl,-z,defs "$work/$target"/csrc/{ops,engine,targets,platform}/*.o -o "$work/library"
  echo "compiled and linked for $target"
done
