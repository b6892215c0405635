"""Fresh interpreters, for what only a whole process shows."""

import os
import subprocess
import sys
import textwrap

import psutil

from armnn_py._native.settings import cpu_quota

CAN_PIN = hasattr(psutil.Process, "cpu_affinity")  # macOS cannot

# The start of a program that makes calls on three threads.
THREADED = """
import os, time, psutil, numpy as np, armnn_py as ann
ann.set_num_threads(3)
x = np.linspace(-9, 9, 1 << 22, dtype=np.float32)
def threads(): return psutil.Process().num_threads()
"""


def run_python(source, *flags, **options):
    """What a fresh interpreter prints."""
    command = [sys.executable, *flags, "-c", textwrap.dedent(source)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def with_environment(source, *flags, **variables):
    ignored = "ARMNN_PY", "OMP_", "PYTHON_GIL", "PYTHON_CPU_COUNT"
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(ignored)}
    return run_python(source, *flags, env=inherited | variables)


def default_threads():
    cpus = len(psutil.Process().cpu_affinity()) if CAN_PIN else os.cpu_count()
    return min(cpus, cpu_quota() or cpus)
