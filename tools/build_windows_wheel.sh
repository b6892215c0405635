#!/usr/bin/env bash
# Builds the wheel for Windows on x86-64 into dist/, on Linux. It needs micromamba, which fetches the
# headers of a Windows Python, and the `dev` extra in the `python` on the PATH.
#
# On Windows itself, `pip wheel .` builds the same wheel.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

includes=$(tools/fetch_headers.sh "$work/python" win-64 win_amd64)

# `build` makes the wheel from an sdist, which holds no Linux objects.
_PYTHON_HOST_PLATFORM=win-amd64 LDFLAGS="-L$work/python/libs" \
  CFLAGS="${CFLAGS:-} $includes" \
  python -m build --no-isolation --outdir "$work/dist" >"$work/log" 2>&1 ||
  { cat "$work/log"; exit 1; }
mkdir -p dist
cp -v "$work"/dist/*.whl dist/
