"""The CPUs of workers, control groups and limits, which only Linux lets a test see."""

import os
import subprocess
import sys

import pytest

from armnn_py._native.settings import cpu_quota
from processes import THREADED, default_threads, run_python, with_environment

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def test_threads_start_lazily_and_then_sleep():
    run_python(
        THREADED
        + """
others = set(os.listdir("/proc/self/task"))
ann.exp(x[:1000])
assert threads() == len(others)
ann.exp(x)
workers = set(os.listdir("/proc/self/task")) - others
assert len(workers) == 2
def states(): return {open(f"/proc/self/task/{t}/stat").read().split()[2] for t in workers}
for _ in range(1000):
    time.sleep(0.01)
    if states() == {"S"}:
        break
assert states() == {"S"}
"""
    )


def test_waking_keeps_the_cpus_that_a_worker_was_given_from_outside():
    run_python(
        THREADED
        + """
others = set(os.listdir("/proc/self/task"))
ann.exp(x)
time.sleep(0.1)
workers = [int(each) for each in set(os.listdir("/proc/self/task")) - others]
cpu = {min(os.sched_getaffinity(0))}
for worker in workers:
    os.sched_setaffinity(worker, cpu)
for _ in range(3):
    ann.exp(x)
    time.sleep(0.02)
assert [os.sched_getaffinity(worker) for worker in workers] == [cpu, cpu]
"""
    )


def test_a_woken_worker_gets_all_its_cpus_back():
    run_python(
        THREADED
        + """
others = set(os.listdir("/proc/self/task"))
for _ in range(3):
    time.sleep(0.01)
    ann.exp(x)
workers = set(os.listdir("/proc/self/task")) - others
def are_free(): return {os.sched_getaffinity(int(t)) == os.sched_getaffinity(0) for t in workers}
for _ in range(1000):
    if are_free() == {True}:
        break
    time.sleep(0.01)
assert are_free() == {True}
"""
    )


def test_no_room_for_a_thread_or_a_result():
    run_python(
        THREADED
        + """
import resource
out, want, before = np.zeros_like(x), -x, threads()
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
_, hard = resource.getrlimit(resource.RLIMIT_AS)
resource.setrlimit(resource.RLIMIT_AS, (used + (900 << 10), hard))
ann.neg(x, out=out)
assert threads() == before
for elements in (1 << 24, 1 << 28):
    try:
        ann.neg(np.broadcast_to(x[:1], elements))
        raise SystemExit("no MemoryError")
    except MemoryError:
        pass
resource.setrlimit(resource.RLIMIT_AS, (hard, hard))
assert (out == want).all() and (ann.neg(x) == want).all() and threads() > before
"""
    )


@pytest.mark.parametrize("maker", ["GNU", "LLVM"])
def test_an_import_asks_only_gnus_openmp_since_llvms_would_start(tmp_path, maker):
    source = "_Bool was_asked; int omp_get_num_places(void) { was_asked = 1; return 0; }"
    source += "int omp_get_num_procs(void) { return 1; }"
    if maker == "LLVM":
        source += "void __kmpc_fork_call(void) {}"
    library = str(tmp_path / "libgomp.so.1")
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library]
    subprocess.run(command, input=source, text=True, check=True)
    was_asked = run_python(f"""
        import ctypes
        openmp = ctypes.CDLL({library!r})
        import armnn_py
        print(ctypes.c_bool.in_dll(openmp, "was_asked").value)
    """)
    assert was_asked == str(maker == "GNU")


@pytest.mark.parametrize("pinner", ["a thread", "torch first", "torch last"])
def test_workers_may_use_the_cpus_that_the_process_started_with(pinner):
    if "torch" in pinner:
        pytest.importorskip("torch")
    cpus = os.sched_getaffinity(0)
    source = f"""
        import os, threading
        if {pinner == "torch first"}:
            import torch
        import numpy as np, armnn_py as ann
        if {pinner == "torch last"}:
            import torch
        assert ann.get_num_threads() == {default_threads()}
        ann.set_num_threads(2)
        def call():
            if {pinner == "a thread"}:
                os.sched_setaffinity(0, [{min(cpus)}])
            assert len(os.sched_getaffinity(0)) == 1
            others = set(os.listdir("/proc/self/task"))
            ann.exp(np.ones(1 << 22, np.float32))
            (worker,) = set(os.listdir("/proc/self/task")) - others
            print(sorted(os.sched_getaffinity(int(worker))))
        threading.Thread(target=call).start()
    """
    binding = {"OMP_PROC_BIND": "true"} if "torch" in pinner else {}
    assert with_environment(source, **binding) == str(sorted(cpus))


def test_openmps_places_do_not_add_cpus_that_the_process_never_had():
    pytest.importorskip("torch")
    cpu = min(os.sched_getaffinity(0))
    source = f"""
        import os
        os.sched_setaffinity(0, [{cpu}])
        import torch, armnn_py
        print(armnn_py.get_num_threads())
    """
    assert with_environment(source, GOMP_CPU_AFFINITY=f"{cpu}-{cpu + 15}") == "1"


V1_FILES = {"cpu.cfs_quota_us": "{}", "cpu.cfs_period_us": "100000"}
V2_FILES = {"cpu.max": "{} 100000"}
OTHER_MOUNTS = """\
25 1 8:1 / / rw,relatime shared:1 - ext4 /dev/cpu rw,cpu
26 25 0:30 / /sys/fs/cgroup/cpuset rw shared:2 - cgroup cgroup rw,cpuset
truncated line
"""


@pytest.mark.parametrize("top_group", ["", "/docker/a\\x2db"])
@pytest.mark.parametrize(
    ("controllers", "mount_point"),
    [
        ("", "/sys/fs/cgroup"),
        ("", "/sys/fs/cgroup/unified"),
        ("cpu", "/sys/fs/cgroup/cpu"),
        ("cpu,cpuacct", "/sys/fs/cgroup/cpu,cpuacct"),
        ("cpuacct,cpu", "/sys/fs/cgroup/cpu,cpuacct"),
        ("cpu", "/mnt/control groups"),
    ],
)
def test_cpu_quota_is_the_least_of_all_ancestor_groups(
    tmp_path, controllers, mount_point, top_group
):
    files, unlimited = (V1_FILES, "-1") if controllers else (V2_FILES, "max")

    def write_file(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text + "\n")

    def set_quota(group, quota):
        for name, text in files.items():
            write_file(f"./{mount_point}/{group}/{name}", text.format(quota))
        return cpu_quota(bytes(tmp_path))

    def escape_path(path):
        return path.replace("\\", "\\134").replace(" ", "\\040")

    assert cpu_quota(bytes(tmp_path)) is None
    paths = f"{escape_path(top_group or '/')} {escape_path(mount_point)}"
    filesystem = f"cgroup cgroup rw,{controllers}" if controllers else "cgroup2 cgroup2 rw"
    write_file("proc/self/mountinfo", f"{OTHER_MOUNTS}27 25 0:31 {paths} rw - {filesystem}")
    write_file("proc/self/cgroup", f"9:cpuset:/other\n4:{controllers}:{top_group}/pod/app")
    assert set_quota(".", unlimited) is None
    assert set_quota(".", 400_000) == 4  # all that a container sees
    assert set_quota("other", 100_000) == 4
    assert set_quota("pod/app", unlimited) == 4
    assert set_quota("pod", 350_000) == 3
    assert set_quota("pod/app", 800_000) == 3
    assert set_quota("pod/app", 20_000) == 1


def test_the_default_thread_count_keeps_to_the_quota():
    shown = with_environment("""
        import armnn_py as ann
        ann._native.settings.allow_process_cpus = lambda: 64
        ann._native.settings.cpu_quota = lambda: 3
        ann._settings.configure_from_environment()
        print(ann.get_num_threads())
    """)
    assert shown == "3"


def test_workers_of_a_pinned_child_use_only_its_cpus():
    run_python(
        THREADED
        + """
ann.exp(x)
cpus = {max(os.sched_getaffinity(0))}
if not (child := os.fork()):
    os.sched_setaffinity(0, cpus)
    ann.exp(x)
    affinities = [os.sched_getaffinity(int(task)) for task in os.listdir("/proc/self/task")]
    os._exit(affinities != [cpus] * 3)
assert os.waitpid(child, 0)[1] == 0
"""
    )


@pytest.mark.parametrize(
    "call",
    [
        "ann.softmax(row, out=row)",
        "ann.neg(row[:-1], out=row[1:])",
        "workload.execute()",
        "ann.minmax(numbers)",
        "ann.dequantize_cf(row, {'_FillValue': -1})",
    ],
)
def test_cached_blocks_are_released_before_memory_runs_out(call):
    run_python(f"""
        import resource, numpy as np, armnn_py as ann
        ann.set_num_threads(1)
        row, numbers = np.ones(1 << 24, np.float16), [0.5] * (1 << 22)
        info = ann.TensorInfo(row.shape, row.dtype)
        workload = ann.WorkloadFactory().create_softmax(info, info)
        workload.bind([row], [row])
        ann.neg(np.broadcast_to(np.float32(1), 1 << 25))  # leaves a cached block of 128 MiB
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (8 << 20), resource.RLIM_INFINITY))
        {call}
        assert not ann._native.memory._spare_blocks
    """)
