import sys

from setuptools import setup

sys.path.insert(0, ".")  # a build frontend does not put the source tree on the path
from csrc.build_flags import HAS_LIMITED_API
from csrc.platform.compilers import BuildExtension

setup(
    cffi_modules=["csrc/build_ffi.py:ffi"],
    cmdclass={"build_ext": BuildExtension},
    options={"bdist_wheel": {"py_limited_api": "cp314"}} if HAS_LIMITED_API else {},
)
