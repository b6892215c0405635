"""Import, the environment, threads and fork: what a whole process sees, on any system."""

import os
import sysconfig
from concurrent.futures import ThreadPoolExecutor

import pytest

import armnn_py as ann
from helpers import assert_same, f32
from processes import CAN_PIN, THREADED, default_threads, run_python, with_environment


def test_import_loads_nothing_optional():
    added = run_python("""
        import sys, numpy
        sys.modules["threadpoolctl"] = None  # which is imported where it is installed
        def list_packages(): return {name.partition(".")[0] for name in sys.modules}
        before = list_packages()
        import armnn_py
        print(*list_packages() - before - sys.stdlib_module_names)
    """)
    assert set(added.split()) == {"armnn_py", "_cffi_backend"}


def test_types_that_numpy_lacks_name_their_package():
    assert "pip install ml_dtypes" in run_python("""
        import sys; sys.modules["ml_dtypes"] = None
        import armnn_py as ann
        assert ann.quantize([1.0], 1, dtype="int8") == 1
        nibbles = ann.TensorInfo(1, "int4", scale=1)
        reals = ann.TensorInfo(1, "float32")
        print(ann.WorkloadFactory().is_quantize_supported(reals, nibbles).reason)
    """)


def test_the_environment_sets_the_defaults():
    show = "import armnn_py as ann; print(ann.get_isa(), ann.get_num_threads())"
    best, cores = ann.available_isas()[0], default_threads()
    assert with_environment(show) == f"{best} {cores}"
    assert with_environment(show, OMP_NUM_THREADS="1,4") == f"{best} 1"
    assert with_environment(show, OMP_NUM_THREADS="many") == f"{best} {cores}"
    assert (
        with_environment(show, ARMNN_PY_ISA="scalar", ARMNN_PY_NUM_THREADS="7", OMP_NUM_THREADS="1")
        == "scalar 7"
    )
    if CAN_PIN:
        pin = "import psutil; own = psutil.Process(); own.cpu_affinity(own.cpu_affinity()[:1]); "
        assert with_environment(pin + show) == f"{best} 1"
    for name in ("ARMNN_PY_ISA", "ARMNN_PY_NUM_THREADS"):
        with pytest.raises(AssertionError, match=f"{name} is 'lots'"):
            with_environment(show, **{name: "lots"})


@pytest.mark.parametrize(
    ("flags", "variable", "expected"),
    [
        ([], "1", 1),
        ([], "67", 67),
        ([], "default", 5),
        ([], "", 5),
        (["-Xcpu_count=3"], "1", 3),
        (["-Xcpu_count=default"], "1", 5),
    ],
)
def test_pythons_cpu_count_override_sets_the_default_thread_count(flags, variable, expected):
    source = """
        import armnn_py as ann
        ann._native.settings.allow_process_cpus = lambda: 5
        ann._native.settings.cpu_quota = lambda: None
        ann._settings.configure_from_environment()
        print(ann.get_num_threads())
    """
    assert with_environment(source, *flags, PYTHON_CPU_COUNT=variable) == str(expected)


def test_import_with_lazy_imports():
    """Python 3.14 ignores the option."""
    source = """
        import pickle, threadpoolctl, armnn_py as ann
        assert ann.quantize([1.0], 0.5, dtype="int4").astype(int) == 2
        assert b"armnn_py._" not in pickle.dumps(ann.quantize_minmax([0.0, 1.0]))
        (pool,) = threadpoolctl.ThreadpoolController().select(user_api="armnn_py").info()
        assert pool["num_threads"] == ann.get_num_threads()
    """
    run_python(source, "-Xlazy_imports=all")


def test_a_lone_call_on_little_data_is_shared_if_the_core_is_slow():
    run_python(
        THREADED
        + """
ann.set_isa("scalar")
before = threads()
ann.quantize(x[: 1 << 19].astype("float16"), 0.1, dtype="int8")  # 1.5 MiB, and over a millisecond
assert threads() == before + 2
"""
    )


def test_a_lone_call_of_a_few_long_rows_is_shared():
    run_python(
        THREADED
        + """
ann.set_isa("scalar")
before = threads()
ann.softmax(x[: 1 << 18].reshape(4, -1))
assert threads() == before + 2
"""
    )


def test_no_wake_up_is_lost_as_workers_fall_asleep():
    run_python("""
        import time, numpy as np, armnn_py as ann
        ann.set_num_threads(3)
        ann._armnn_kernels.lib.ann_force_sharing(True)  # which waits for every thread
        x, deadline = np.ones(64, np.float32), time.perf_counter() + 4
        for gap in np.resize(np.linspace(30e-6, 110e-6, 997), 40_000):
            resume = time.perf_counter() + gap
            while time.perf_counter() < min(resume, deadline):
                pass
            if resume < deadline:
                ann.neg(x)
    """)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_starts_its_own_threads():
    run_python(
        THREADED
        + """
want = ann.exp(x)
if not (child := os.fork()):
    before = threads()
    os._exit(0 if (ann.exp(x) == want).all() and threads() == before + 2 else 1)
assert os.waitpid(child, 0)[1] == 0
"""
    )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_child_forked_during_a_call_starts_its_own_threads():
    run_python(
        THREADED
        + """
import threading
def call_forever():
    while True:
        ann.softmax(x.reshape(64, -1), out=out)
out = np.empty_like(x).reshape(64, -1)
threading.Thread(target=call_forever, daemon=True).start()
for _ in range(8):  # the other thread is inside the pool nearly all the time
    time.sleep(0.01)
    if not (child := os.fork()):
        ann.exp(x)
        os._exit(threads() != 3)
    assert os.waitpid(child, 0)[1] == 0
os._exit(0)
"""
    )


def test_a_thread_with_a_small_stack():
    run_python("""
        import threading, numpy as np, armnn_py as ann
        image, done = np.ones((200, 200, 3), np.uint8)[::2], []
        def work():
            done.append(ann.normalize(image, (1, 2, 3), 2, channels_first=True))
            done.append(ann.softmax(image, scale=0.1, dtype="float16"))
            done.append(ann.softmax(image, 0, scale=0.1))
            done.append(ann.quantize_dynamic(image, "int8", axis=0))
            done.append(ann.quantize_dynamic(image, "int8", axis=2, block_size=3))
            done.append(ann.requantize(image, 1, 0, 2))
            done.append(ann.normalize(image, (1, 2, 3), 2, scale=1, dtype="int8"))
            done.append(ann.quantize_dynamic(image.astype(int)[::2], "int8", axis=2, block_size=2))
            done.append(ann.quantize_minmax(image.astype(int)[::2], batch_axis=(0, 1)))
            done.append(ann.quantize_gguf(np.ones((512, 40), "f2").T, "Q4_K"))
            done.append(ann.quantize_gguf(np.ones((512, 40)).T, "Q6_K"))
            done.append(ann.top_k(image.astype("f2").ravel()[::2], 3))
            done.append(ann.argmax(image.astype("f2"), 0))
            done.append(ann.argmax(image.astype("f2")))
        threading.stack_size(128 << 10)  # musl's default
        thread = threading.Thread(target=work)
        thread.start(), thread.join()
        assert len(done) == 14
    """)


def test_a_threads_buffers_end_with_it():
    run_python("""
        import threading, psutil, numpy as np, armnn_py as ann
        image = np.ones((50, 50, 3), np.float32)
        def resident(): return psutil.Process().memory_info().rss
        def work(): ann.normalize(image, (1, 2, 3), 2, channels_first=True)
        for i in range(1020):
            before = resident() if i <= 20 else before
            thread = threading.Thread(target=work)
            thread.start(), thread.join()
        assert resident() - before < 4_000_000
    """)


def test_many_callers_while_the_settings_change(rng):
    x = f32(rng.normal(size=(2000, 1000)))
    want = ann.quantize_minmax(x, batch_axis=0)

    def call(index):
        ann.set_isa(ann.available_isas()[index % len(ann.available_isas())])
        ann.set_num_threads(1 + index % 4)
        assert_same(ann.quantize_minmax(x, batch_axis=0), want)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(call, range(48)))


def test_importing_leaves_the_gil_as_it_was():
    printed = with_environment("""
        import sys
        import armnn_py
        print(sys._is_gil_enabled())
    """)
    assert printed == str(not sysconfig.get_config_var("Py_GIL_DISABLED"))
