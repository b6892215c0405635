"""The instruction sets that are found, against NumPy's own look at the processor."""

import sys

from numpy._core._multiarray_umath import __cpu_features__

import armnn_py as ann

AVX2 = {"AVX2", "FMA3", "F16C"}
AVX512BW = AVX2 | {"AVX512F", "AVX512BW", "AVX512DQ", "AVX512VL"}
NEEDS = {
    "neon": {"ASIMD"},
    "avx512": AVX512BW | {"AVX512VBMI"},
    "avx512bw": AVX512BW,
    "avx2": AVX2,
    "sse2": {"SSE2"},
}


def test_every_isa_that_can_run_is_found_and_no_other():
    present = {name for name, is_present in __cpu_features__.items() if is_present}
    vector_isas = [isa for isa, needs in NEEDS.items() if needs <= present and sys.maxsize > 2**32]
    assert ann.available_isas() == (*vector_isas, "scalar")
