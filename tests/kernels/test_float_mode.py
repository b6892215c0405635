import platform
import re
from contextlib import contextmanager

import numpy as np
import pytest

import armnn_py as ann
from armnn_py._armnn_kernels import lib
from helpers import assert_same, f32

IS_ARM = platform.machine().lower().startswith(("arm", "aarch"))
# Flush to zero, and round towards zero; and the bits of that register which arithmetic sets.
HOSTILE_MODE, FLAGS = (0x1C00000, 0xF800009F) if IS_ARM else (0xFFC0, 0x3F)

pytestmark = pytest.mark.skipif(
    not re.match("arm|aarch64|x86|amd64", platform.machine().lower()),
    reason="knows only the control registers of Arm and x86-64",
)


@contextmanager
def hostile_mode():
    tiny = f32([1e-38])
    lib.ann_leave_ieee_mode(HOSTILE_MODE)
    try:
        assert (tiny / 16).view(np.uint32) == 0
        yield
    finally:
        left = lib.ann_enter_ieee_mode()
    assert left & ~FLAGS == HOSTILE_MODE


def test_results_ignore_the_callers_mode_and_leave_it_alone(rng, isa):
    wide = rng.normal(size=(4, 90)) * 1e-39
    tiny, logits, scale = f32(wide), f32(rng.uniform(-104, -80, 200)), f32(1e-41)[()]
    codes, listed = rng.integers(0, 256, (4, 90), np.uint8), wide.tolist()
    info = ann.TensorInfo(logits.shape, "float32")
    reference = ann.WorkloadFactory("CpuRef").create_elementwise_unary(
        ann.UnaryOperation.Exp, info, info
    )
    calls = [
        lambda: ann.exp(logits),
        lambda: reference(logits),
        lambda: ann.quantize(tiny, scale, 0, "int8"),
        lambda: ann.quantize(wide[:, ::2], 1e-41, 0, "int8"),
        lambda: ann.quantize(listed, [[1e-41]] * 4, 0, "int8"),
        lambda: ann.dequantize(codes, 1e-41, 7),
        lambda: ann.quantize_minmax(wide, batch_axis=0),
        lambda: ann.affine_params([-1 / 3, 0.7], "int8"),
    ]
    wanted = [call() for call in calls]
    with hostile_mode():
        got = [call() for call in calls]
        with pytest.raises(ValueError, match="scale"):
            ann.dequantize(codes, 0.0)
    assert_same(tuple(got), tuple(wanted))
