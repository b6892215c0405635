"""The real ggml, through ctypes. The tests and the benchmark look for llama.cpp in one folder:

micromamba create -p .cache/llama.cpp -c conda-forge 'llama.cpp=9222=cpu*'
"""

import ctypes
from functools import cache
from pathlib import Path

import numpy as np

PREFIX = Path(__file__).parent.parent / ".cache/llama.cpp"
LIBRARY = PREFIX / "lib/libggml-base.so"


@cache
def _library():
    library = ctypes.CDLL(LIBRARY)
    library.ggml_row_size.restype = ctypes.c_size_t
    return library


def _address(array):
    assert array.flags.c_contiguous
    return ctypes.c_void_p(array.ctypes.data)


def quantize(x, gguf_type):
    """Float32 rows to bytes. `gguf_type` is a member of gguf.GGMLQuantizationType."""
    length = ctypes.c_int64(x.shape[-1])
    data = np.empty((*x.shape[:-1], _library().ggml_row_size(gguf_type, length)), np.uint8)
    start, rows = ctypes.c_int64(0), ctypes.c_int64(x.size // x.shape[-1])
    _library().ggml_quantize_chunk(
        gguf_type, _address(x), _address(data), start, rows, length, None
    )
    return data


def dequantize(data, gguf_type, shape):
    values = np.empty(shape, np.float32)
    name = gguf_type.name.lower().replace("_k", "_K")
    decode = getattr(_library(), f"dequantize_row_{name}")
    decode(_address(data), _address(values), ctypes.c_int64(values.size))
    return values
