"""Very large results, whose memory is kept for the next one."""

import gc

import numpy as np

import armnn_py as ann
from processes import run_python


def test_large_results_reuse_memory_only_once_nothing_holds_it():
    codes = np.ones(9 << 20, np.uint8)
    ann.release_memory()
    first = ann.dequantize(codes, 1)
    address, part = first.ctypes.data, first[5:][::1000].view(np.int32)
    del first
    gc.collect()
    second = ann.dequantize(codes, 2)
    assert second.ctypes.data != address
    assert (part.view(np.float32) == 1).all()
    del part
    third = ann.dequantize(codes, 3)
    assert third.ctypes.data == address
    assert (third == 3).all()
    assert (second == 2).all()


def test_a_kept_block_serves_only_a_result_that_fits_it():
    ann.release_memory()
    for length in (9 << 20, 12 << 20, 10 << 20):
        result = ann.dequantize(np.ones(length, np.uint8), 2)
        assert (result == 2).all()
        del result


def test_only_two_blocks_are_kept_and_they_can_be_released():
    printed = run_python("""
        import psutil, numpy as np, armnn_py as ann
        ann.set_num_threads(1)
        def resident(): return psutil.Process().memory_info().rss
        codes = np.ones(16 << 20, np.uint8)
        before = resident()
        results = [ann.dequantize(codes, 1) for _ in range(4)]
        sizes = [resident()]
        del results
        sizes.append(resident())
        ann.release_memory()
        print(*(round((size - before) / (64 << 20)) for size in [*sizes, resident()]))
    """)
    in_use, kept, released = map(int, printed.split())
    assert (in_use, released) == (4, 0)
    assert kept <= 2  # a system may take offered pages at once
