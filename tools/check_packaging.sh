#!/usr/bin/env bash
# Installs the last commit as a user would, outside the checkout, into new conda-forge Pythons.
#
#   tools/check_packaging.sh wheel           builds the sdist and, from it, the wheel with Clang on
#                                            3.15. Tests it there, and on 3.14 with the oldest
#                                            NumPy and cffi.
#   tools/check_packaging.sh free-threaded   installs from git on free-threaded 3.14
#
# Needs micromamba and clang-19.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone -q . "$work/source"
cd "$work"
export CFLAGS="-Wall -Wextra -Werror"

create_python() {
  rm -rf python
  micromamba create -y -q -p "$work/python" -c conda-forge "$1" pip
}

install_packages() {
  python/bin/python -m pip install -q --no-compile --root-user-action ignore "$@"
}

run_tests() {
  python/bin/python -m armnn_py
  python/bin/python source/examples/quickstart.py | grep "identical to NumPy's: True"
  python/bin/python -m pytest -q -p no:cacheprovider "${@/#/source/tests/}"
}

concurrency_tests=(kernels/test_threaded_results.py test_{lent_memory,process,repeated_calls,workloads}.py)

check_wheel() {
  create_python 'python=3.15=*_cp315'
  install_packages build
  CC=clang-19 python/bin/python -m build --outdir dist source >log 2>&1 || { cat log; exit 1; }
  wheel=$(ls dist/*-cp314-abi3-*.whl)
  python/bin/python -m zipfile -l "$wheel" | grep armnn_py/py.typed >/dev/null
  install_packages "${wheel}[test]"
  run_tests "${concurrency_tests[@]}"

  mapfile -t oldest_dependencies < <(sed -n 's/^dependencies = //p' source/pyproject.toml | grep -o '[a-z]*>=[0-9.]*' | sed 's/>=/==/')
  [ ${#oldest_dependencies[@]} = 2 ]
  create_python 'python=3.14=*_cp314'
  install_packages "${wheel}[test]" "${oldest_dependencies[@]}"
  run_tests kernels test_{arrays,build,errors,properties,repeated_calls,workloads}.py
}

check_free_threaded() {
  create_python python-freethreading=3.14
  install_packages "armnn_py[test] @ git+file://$checkout"
  python/bin/python -c "import sys, armnn_py; assert not sys._is_gil_enabled()"
  PYTHON_GIL=0 run_tests "${concurrency_tests[@]}"
}

case "${1:-}" in
  wheel) check_wheel ;;
  free-threaded) check_free_threaded ;;
  *) echo "usage: $0 wheel|free-threaded" >&2; exit 2 ;;
esac
