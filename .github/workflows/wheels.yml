name: Wheels

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

jobs:
  # pyproject.toml says which Pythons, and which tests. Linux gets wheels for glibc and for musl.
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: python -m pip install "cibuildwheel~=4.4"
      - run: python -m cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl

  # The Arm runners can run 32-bit code. NumPy and cffi have no wheels for it, and get compiled.
  wheel-for-32-bit-arm:
    runs-on: ubuntu-24.04-arm
    env:
      CIBW_ARCHS: armv7l
      CIBW_BUILD: cp314-manylinux_armv7l
      CIBW_BEFORE_ALL: apt-get update && apt-get install -y libffi-dev
    steps:
      - uses: actions/checkout@v6
      - run: pipx run "cibuildwheel~=4.4" --output-dir dist
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-armv7l
          path: dist/*.whl

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist/*.tar.gz

  benchmark-on-arm:
    runs-on: ubuntu-24.04-arm
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: python -m pip install -e '.[peers]'
      - run: python -m benchmarks
      - run: cat benchmark-results/results.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        with:
          name: benchmark-on-arm
          path: benchmark-results/
