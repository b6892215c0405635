"""Describes the extension module to cffi and setuptools."""

import re
from pathlib import Path

import numpy
from cffi import FFI

from csrc.build_flags import COMPILE_FLAGS, HAS_LIMITED_API

SOURCES = Path("csrc")


def list_sources() -> list[str]:
    """The slowest to compile come first, so that parallel jobs finish at about the same time."""
    paths = sorted(SOURCES.rglob("*.c"))
    paths.sort(key=lambda path: (path.parent.name != "targets", path.stem.endswith("_float64")))
    return list(map(str, paths))


ffi = FFI()
ffi.cdef(re.sub(r"^#.*", "", (SOURCES / "armnn.h").read_text(), flags=re.MULTILINE))
ffi.set_source(
    "armnn_py._armnn_kernels",
    '#include "armnn.h"',
    sources=list_sources(),
    include_dirs=[str(SOURCES), numpy.get_include()],
    extra_compile_args=COMPILE_FLAGS,
    py_limited_api=HAS_LIMITED_API,
)
