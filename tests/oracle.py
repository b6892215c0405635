"""The public functions on CpuRef: `ref.quantize(...)` is what `ann.quantize(...)` must give."""

import importlib.util
from functools import partial
from types import SimpleNamespace
from unittest import mock

from armnn_py._run import entry
from armnn_py._run.reference import run_reference


def _load():
    names = {}
    with mock.patch.object(entry, "entry", partial(entry.entry, backend=run_reference)):
        for family in ("affine", "minmax", "math", "pixels", "gguf", "select"):
            spec = importlib.util.find_spec(f"armnn_py._ops.{family}")
            copy = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(copy)
            names |= vars(copy)
    return SimpleNamespace(**names)


ref = _load()
