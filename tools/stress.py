"""Checks too large or slow for CI. Needs Linux and 14 GB of memory."""

import os
import resource
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import armnn_py as ann

X = np.random.default_rng(0).standard_normal((4096, 1024), np.float32)
WANT = ann.quantize_minmax(X, batch_axis=0).codes


def is_right() -> bool:
    return np.array_equal(ann.quantize_minmax(X, batch_axis=0).codes, WANT)


def memory(field: int) -> int:
    return int(Path("/proc/self/statm").read_text().split()[field]) * resource.getpagesize()


def over_two_billion_elements() -> str:
    count = 2**31 + 70
    x = np.ones(count, np.float16)
    x[-1], x[2**31 - 1] = 9, -3
    assert ann.minmax(x).tolist() == [-3, 9]
    codes = ann.quantize(x, 0.5, 1, "int8")
    assert (codes[-1], codes[2**31 - 1], np.count_nonzero(codes == 3)) == (19, -5, count - 2)
    rows = codes.reshape(-1, 2)
    ann.dequantize(rows, np.float32([[1, 2]]), out=x.reshape(rows.shape))
    assert x[-3:].tolist() == [6, 3, 38]
    assert (
        ann.quantize_dynamic(x[::-1], "int8", symmetric=True, axis=0, block_size=64).codes[0] == 127
    )
    ann.exp(x, out=x)
    assert np.isinf(x[-1])
    x[-1], x[-2] = 0, np.nan
    try:
        ann.quantize(x, 1, out=codes)
    except ValueError as error:
        assert f"index {count - 2} " in str(error)
        return f"{count:,} elements"
    raise AssertionError("the NaN was missed")


def a_million_calls() -> str:
    x, info = X[:4, :64].copy(), ann.TensorInfo((4, 64), "float32")
    workload = ann.WorkloadFactory().create_softmax(info, info)
    for i in range(250_000):
        if i == 25_000:
            before = memory(1)
        ann.dequantize(*ann.quantize_dynamic(x, "int8", axis=0))
        ann.exp(X[0, : 1 + i % 1024], out=None if i % 2 else X[-1, : 1 + i % 1024].copy())
        workload(x)
    growth = memory(1) - before
    assert growth < 1 << 20
    return f"resident memory grew {growth // 1024} KiB"


def eight_threads_while_settings_change() -> str:
    with ThreadPoolExecutor(8) as pool:
        calls, changes = [pool.submit(is_right) for _ in range(4000)], 0
        while not calls[-1].done():
            changes += 1
            ann.set_isa(ann.available_isas()[changes % len(ann.available_isas())])
            ann.set_num_threads(1 + changes % 7)
            time.sleep(1e-4)
    assert all(call.result() for call in calls)
    return f"{len(calls)} calls, {changes} changes"


def fork_during_a_call() -> str:
    done = threading.Event()

    def keep_calling() -> None:
        while not done.is_set():
            assert is_right()

    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(keep_calling)
        for _ in range(200):
            if not (child := os.fork()):
                signal.alarm(20)
                os._exit(not is_right())
            assert os.waitpid(child, 0)[1] == 0
        done.set()
    busy.result()
    return "200 forks"


def ctrl_c() -> str:
    sent = []
    threading.Timer(
        0.3, lambda: (sent.append(time.perf_counter()), os.kill(os.getpid(), signal.SIGINT))
    ).start()
    try:
        while True:
            ann.exp(X)
    except KeyboardInterrupt:
        delay = time.perf_counter() - sent[0]
    assert is_right()
    return f"raised after {delay * 1e3:.1f} ms"


def exit_with_the_pool_alive() -> str:
    source = """
import threading, time, numpy as np, armnn_py as ann
ann.set_num_threads(4)
x = np.ones(1 << 24, np.float32)
threading.Thread(target=lambda: [ann.exp(x).size for _ in range(10**6)], daemon=True).start()
time.sleep(0.05)
ann.exp(x)
"""
    for _ in range(30):
        subprocess.run([sys.executable, "-c", source], check=True, timeout=60)
    return "30 clean exits"


def a_result_over_a_memory_cap() -> str:
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (memory(0) + (100 << 20), limits[1]))
    try:
        ann.dequantize(np.broadcast_to(np.uint8(1), 1 << 30), 1)
    except MemoryError:
        assert is_right()
        return "MemoryError, and the next call is right"
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
    raise AssertionError("the cap was not reached")


if __name__ == "__main__":
    for check in (
        over_two_billion_elements,
        a_million_calls,
        eight_threads_while_settings_change,
        fork_during_a_call,
        ctrl_c,
        exit_with_the_pool_alive,
        a_result_over_a_memory_cap,
    ):
        ann.set_isa(ann.available_isas()[0])
        ann.set_num_threads(4)
        print(f"{check.__name__.replace('_', ' ')}: {check()}", flush=True)
