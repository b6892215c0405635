"""What a call takes and keeps, as the kernel counts it, so that C's share is seen too."""

import os
import re
import sys

import pytest

from processes import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

MEASURING = """
import re, ml_dtypes, numpy as np, armnn_py as ann
def resident(field="VmRSS"):
    return int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) << 10
def reset_peak():
    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")
    return resident()
"""

ARRAYS = {
    "foreign": "np.ones((2, rows), 'g').T",
    "swapped": "np.ones((2, rows), '>f4').T",
    "x": "np.ones((rows, 2), 'f4')",
    "each": "np.ones((rows, 2), 'f8')",
    "codes": "np.ones((rows, 2), 'i1')",
    "wide": "np.ones((rows, 2), 'i2')",
    "zeros": "np.full((rows, 2), 0)",
}


def measured(source):
    # Large blocks then go back to the kernel when freed, and no huge page rounds them up.
    settings = {"MALLOC_MMAP_THRESHOLD_": "131072", "NUMPY_MADVISE_HUGEPAGE": "0"}
    return int(run_python(MEASURING + source, env=os.environ | settings))


@pytest.mark.parametrize(
    "call",
    [
        "ann.quantize(foreign, each, zeros, 'int8')",
        "ann.dequantize(codes, each, out=x[::-1])",
        "ann.requantize(codes, 1, 0, x, out=codes)",
        "ann.requantize(codes, x, 0, each, codes, out=wide)",
        "ann.quantize_dynamic(foreign, 'int8', axis=1, block_size=2)",
        "ann.quantize_dynamic(x.reshape(2, -1), 'int8', axis=0, block_size=2)",
        "ann.quantize_dynamic(x.reshape(2, -1), 'int8', axis=1)",
        "ann.quantize_dynamic(x.reshape(64, -1), 'int8', axis=1)",
        "ann.quantize_minmax(foreign)",
        "ann.quantize_minmax(x[:, :1], each[:, None])",
        "ann.minmax(x.reshape(100, -1), batch_axis=1)",
        "ann.softmax(swapped, out=x[::-1])",
        "ann.softmax(x.reshape(-1, 500), axis=0, dtype='float16')",
        "ann.exp(x[:, 0], out=x[:, 1])",
        "ann.normalize(foreign[None], (1, 2), 3, channels_first=True)",
        "ann.normalize(codes.reshape(1, 1, -1), x.ravel(), 2)",
        "ann.pack_nibbles(codes.view('int4').T)",
        "ann.top_k(swapped, 3, axis=0)",
        "ann.pack_nibbles(codes.reshape(-1, 500).T, 0)",
        "ann.quantize_gguf(foreign.T, 'Q8_0')",
        "ann.dequantize_gguf(codes.view('u1').T, 'BF16')",
    ],
)
def test_a_call_takes_at_most_16_mib_beyond_its_results(call):
    used = [name for name in ARRAYS if re.search(rf"\b{name}\b", call)]
    extra = measured(f"""
ann.set_num_threads(8)
rows = 6_000_000
given = {", ".join(used)}, = {", ".join(ARRAYS[name] for name in used)},
before = reset_peak()
results = {call}
results = results if isinstance(results, tuple) else [results]
fresh = [r for r in results if not any(np.may_share_memory(r, a) for a in given)]
print(resident("VmHWM") - before - sum(result.nbytes for result in fresh))
""")
    assert -(2 << 20) < extra < 16 << 20


@pytest.mark.parametrize(
    "call",
    [
        "ann.normalize(image, values + i, 2)",
        "ann.normalize(image, (values + i).tolist(), tuple(values + i + 1))",
        "ann.requantize(image, 1, 0, (((*(values + i + 1).tolist(),),),))",
        "ann.quantize_minmax(image, np.stack([values, values + i], -1), batch_axis=2)",
    ],
)
def test_nothing_of_a_calls_parameters_is_kept(call):
    growth = measured(f"""
image, values = np.ones((1, 1, 4096), np.uint8), np.arange(4096.0)
for i in range(220):
    if i == 20:
        before = resident()
    {call}
print(resident() - before)
""")
    assert growth < 1 << 20  # the values alone are 6 MiB


@pytest.mark.skipif(
    sys.platform == "linux" and os.geteuid() != 0, reason="locks more than a user may"
)
def test_memory_is_reused_in_silence_where_it_cannot_be_marked_as_free():
    printed = run_python("""
        import ctypes, sys, numpy as np
        assert ctypes.CDLL(None).mlockall(2) == 0  # MCL_FUTURE
        import armnn_py as ann
        sys.unraisablehook = print
        codes = np.ones(16 << 20, np.uint8)
        first = ann.dequantize(codes, 1)
        address = first.ctypes.data
        del first
        blocker = np.empty(16 << 20, np.float32)  # would take the address if it were free
        print(ann.dequantize(codes, 1).ctypes.data == address)
    """)
    assert printed == "True"
