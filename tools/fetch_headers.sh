#!/usr/bin/env bash
# Fetches the headers of another system's Python and NumPy, and prints the flags that find them.
#
#   tools/fetch_headers.sh DIRECTORY CONDA_PLATFORM WHEEL_PLATFORM
#
# The Python is the oldest that the package supports, so that what is built runs on all later ones.
set -euo pipefail
version=3.14

if [ ! -d "$1" ]; then
  # The solver needs a macOS version, which it cannot detect on another system.
  CONDA_OVERRIDE_OSX=14.0 micromamba create -y -p "$1" -c conda-forge --platform "$2" --no-deps \
    "python=$version=*_cp${version/./}" >/dev/null
  python -m pip install -q --no-compile --target "$1/site" --only-binary=:all: \
    --platform "$3" --python-version $version numpy >&2
fi
echo "-I$(dirname "$(find "$1/include" -name Python.h)") -I$1/site/numpy/_core/include"
