"""Exact quantize, dequantize and exp kernels for NumPy arrays, on NEON and x86.

>>> codes, ranges = ann.quantize_minmax([[0.0, 1.0, 5.0]], batch_axis=0)
>>> ann.dequantize_minmax(codes, ranges)
array([[0., 1., 5.]], dtype=float32)
"""

import contextlib as _contextlib
import importlib as _importlib
import sys as _sys

from . import _settings
from ._formats.cf import CfCodes, dequantize_cf, quantize_cf
from ._model.functions import UnaryOperation
from ._native.memory import release_memory
from ._ops.affine import (
    AffineCodes,
    AffineParams,
    affine_params,
    dequantize,
    quantize,
    quantize_dynamic,
    requantize,
)
from ._ops.gguf import dequantize_gguf, quantize_gguf
from ._ops.math import abs, exp, log, log_softmax, neg, rsqrt, sigmoid, softmax, sqrt
from ._ops.minmax import MinMaxCodes, dequantize_minmax, minmax, quantize_minmax
from ._ops.nibbles import pack_nibbles, unpack_nibbles
from ._ops.pixels import normalize
from ._ops.select import TopK, argmax, top_k
from ._settings import (
    available_isas,
    get_isa,
    get_num_threads,
    set_isa,
    set_num_threads,
    show_config,
)
from ._version import __version__ as __version__
from ._workloads.factory import Support, UnsupportedError, WorkloadFactory
from ._workloads.profiler import Event, Profile, profile
from ._workloads.tensor import DataType, TensorInfo
from ._workloads.workload import Workload

__all__ = [
    "AffineCodes",
    "AffineParams",
    "CfCodes",
    "DataType",
    "Event",
    "MinMaxCodes",
    "Profile",
    "Support",
    "TensorInfo",
    "TopK",
    "UnaryOperation",
    "UnsupportedError",
    "Workload",
    "WorkloadFactory",
    "abs",
    "affine_params",
    "argmax",
    "available_isas",
    "dequantize",
    "dequantize_cf",
    "dequantize_gguf",
    "dequantize_minmax",
    "exp",
    "get_isa",
    "get_num_threads",
    "log",
    "log_softmax",
    "minmax",
    "neg",
    "normalize",
    "pack_nibbles",
    "profile",
    "quantize",
    "quantize_cf",
    "quantize_dynamic",
    "quantize_gguf",
    "quantize_minmax",
    "release_memory",
    "requantize",
    "rsqrt",
    "set_isa",
    "set_num_threads",
    "show_config",
    "sigmoid",
    "softmax",
    "sqrt",
    "top_k",
    "unpack_nibbles",
]

# Pickles then hold only public names, and outlive any move between private modules.
for _name in __all__:  # getattr resolves a lazy import, and globals() does not
    getattr(_sys.modules[__name__], _name).__module__ = __name__

_settings.configure_from_environment()
# An import statement may be lazy, and would then never register with threadpoolctl.
with _contextlib.suppress(ImportError, AttributeError):  # it is missing, or has no `register`
    _importlib.import_module("._threadpoolctl", __name__)
