#!/usr/bin/env bash
# Installs the Windows wheel from dist/ into a real Windows Python, and tests it under Wine.
#
#   tools/wine.sh [ARG...]   ARGs replace the Python command line
#
# It needs micromamba, pip in the `python` on the PATH, and the Debian packages wine and wine64.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/.cache/windows

# Wine 8's own C runtime lacks functions that NumPy needs. A crash must not wait for a debugger.
export WINEPREFIX=$work/wine WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;winedbg.exe,mscoree,mshtml=d"

# Python cannot start with a file or a terminal for its streams.
windows_python() {
  true | wine "$work/python/python.exe" "$@" 2>&1 | cat
}

if [ ! -e "$work/ready" ]; then
  rm -rf "$work"
  micromamba create -y -q -p "$work/python" -c conda-forge --platform win-64 'python=3.14=*_cp314'
  # Wine confuses lib with Lib, and has too little of WMI for the platform module.
  rm -rf "$work/python/lib" "$work/python/DLLs/_wmi.pyd"
  winecfg -v win10 >/dev/null 2>&1
  python -m pip install -q --no-compile --target "$work/python/Lib/site-packages" --only-binary=:all: \
    --platform win_amd64 --python-version 3.14 pip numpy cffi ml_dtypes psutil pytest colorama threadpoolctl
  touch "$work/ready"
fi

export PYTHONSAFEPATH=1 # or the checkout would shadow the wheel
windows_python -m pip install -q --no-index --no-deps --force-reinstall --find-links dist armnn_py

if [ $# = 0 ]; then
  windows_python -m armnn_py
  set -- -m pytest -q -p no:cacheprovider tests/kernels tests/test_{arrays,lent_memory,process,repeated_calls}.py
fi
windows_python "$@"
