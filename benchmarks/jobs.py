"""Whole jobs against the library that people use for each, on one thread."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import armnn_py as ann

from .grid import normal, random_codes
from .peers import cv2, faiss, ml_dtypes, onnx, onnx_runtime, onnxruntime, torch
from .timing import OURS, Cell, Contest

TABLE = "Whole jobs"
MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
EMBEDDINGS = 4096, 384


def frame_to_codes(mean: Any, std: Any) -> Contest:
    frame = random_codes(640, 640, 3)
    convert = partial(ann.normalize, mean=mean, std=std, scale=0.02, zero_point=-9, dtype="int8")
    ramp = np.arange(256, dtype=np.uint8).repeat(np.size(mean)).reshape(256, 1, -1)
    table = convert(ramp)
    return Contest({OURS: lambda: convert(frame), "cv2.LUT": lambda: cv2.LUT(frame, table)})


def frame_to_planes() -> Contest:
    frame = random_codes(640, 640, 3)
    calls = {
        OURS: lambda: ann.normalize(frame, MEAN, 255, channels_first=True, reverse_channels=True),
        "cv2.dnn.blobFromImage": lambda: cv2.dnn.blobFromImage(
            frame, 1 / 255, mean=MEAN, swapRB=True
        ),
    }
    return Contest(calls, atol=1e-6)


def sigmoid_of_codes() -> Contest:
    codes = random_codes(1, 84, 8400)
    table = ann.sigmoid(np.arange(256, dtype=np.uint8), scale=0.1, zero_point=128)
    return Contest(
        {
            OURS: lambda: ann.sigmoid(codes, scale=0.1, zero_point=128),
            "cv2.LUT": lambda: cv2.LUT(codes[0], table),
        }
    )


def softmax_of_codes(shape: tuple[int, ...], axis: int) -> Contest:
    codes = random_codes(*shape)
    tensor = torch._make_per_tensor_quantized_tensor(torch.from_numpy(codes), 0.1, 128)
    calls = {
        OURS: lambda: ann.softmax(codes, axis, scale=0.1, zero_point=128),
        "PyTorch": lambda: tensor.dequantize().softmax(axis),
    }
    return Contest(calls, rtol=2e-5)


def dynamic() -> Contest:
    x = normal(1 << 20)
    peer = onnx_runtime("y, s, z = DynamicQuantizeLinear(x)", {"x": x}, {}, threads=1)
    return Contest({OURS: lambda: ann.quantize_dynamic(x, "uint8"), "ONNX Runtime": peer})


def per_column(form: str) -> Contest:
    x = normal(*EMBEDDINGS)
    ranges = ann.minmax(x, batch_axis=1)
    if form == "int8":
        scale, _ = ann.affine_params(ranges, "int8", symmetric=True)
        low, ours, dtype = None, lambda: ann.quantize(x, scale, 0, "int8"), np.int8
    else:
        low, scale = ranges[..., 0].copy(), np.diff(ranges)[..., 0] / 255
        ours, dtype = lambda: ann.quantize_minmax(x, ranges), np.uint8

    def with_numpy() -> np.ndarray:
        scaled = x / scale if low is None else np.divide(moved := x - low, scale, out=moved)
        return (
            np.rint(scaled, out=scaled)
            .clip(np.iinfo(dtype).min, np.iinfo(dtype).max, out=scaled)
            .astype(dtype)
        )

    contest = Contest({OURS: ours, "NumPy": with_numpy}, atol=1)  # faiss rounds down
    if faiss:
        quantizer = faiss.ScalarQuantizer(x.shape[1], faiss.ScalarQuantizer.QT_8bit)
        quantizer.train(x)
        contest.calls["faiss"] = lambda: quantizer.compute_codes(x)
        contest.unchecked = ("faiss",) if form == "int8" else ()  # it has only min/max codes
    return contest


def blocks_of_32() -> Contest:
    x = normal(1024, 1024)

    def with_numpy() -> np.ndarray:
        blocks = x.reshape(-1, 32)
        scaled = blocks / (np.abs(blocks).max(1, keepdims=True) / np.float32(127))
        return np.rint(scaled, out=scaled).astype(np.int8)

    ours = partial(ann.quantize_dynamic, x, "int8", symmetric=True, axis=1, block_size=32)
    return Contest({OURS: ours, "NumPy": with_numpy})


def float8() -> Contest:
    x = normal(1 << 20)
    tensor = torch.from_numpy(x)
    calls = {
        OURS: lambda: ann.quantize(x, 2**-5, dtype="float8_e4m3fn"),
        "PyTorch": lambda: (tensor / 2**-5).to(torch.float8_e4m3fn),
    }
    return Contest(calls)


def cells(sizes: list[int]) -> Iterator[Cell]:
    """The goals are set for AVX-512."""
    job = partial(Cell, TABLE)
    if cv2:
        yield job("frame to int8, one mean", partial(frame_to_codes, 127.5, 127.5), goal=5)
        yield job(
            "frame to int8, a mean for each channel", partial(frame_to_codes, MEAN, STD), goal=5
        )
        yield job("frame to float32, channels first", frame_to_planes, goal=3)
        yield job("sigmoid of (84, 8400) codes", sigmoid_of_codes, goal=3)
    if torch:
        for shape, axis in [((256, 1000), 1), ((4, 16, 8400), 1)]:
            prepare = partial(softmax_of_codes, shape, axis)
            yield job(f"softmax of {shape} codes, axis {axis}", prepare, goal=3)
    if onnx and onnxruntime:
        yield job("dynamic uint8, 1 Mi values", dynamic, goal=1.2)
    yield job("(4096, 384) to int8, per column", partial(per_column, "int8"), goal=5)
    yield job("(4096, 384) to min/max codes, per column", partial(per_column, "minmax"), goal=5)
    yield job("dynamic int8 in blocks of 32, 1 Mi values", blocks_of_32, goal=5)
    if torch and ml_dtypes:
        yield job("float8, 1 Mi values", float8, goal=4)
