"""Frames as they come, and whole pipelines around a model, on one thread."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import armnn_py as ann

from . import jobs
from .grid import normal, random_codes
from .jobs import MEAN, STD
from .peers import cv2
from .timing import OURS, Cell, Contest

FRAME = 360, 640
RESULTS = {
    "float32 planes": {"channels_first": True},
    "float32 pixels": {},
    "int8 pixels": {"scale": 0.02, "zero_point": -9, "dtype": "int8"},
}


def normalizing(result: str) -> partial:
    return partial(ann.normalize, mean=MEAN, std=STD, **RESULTS[result])


def letterbox(result: str, is_wide: bool) -> Contest:
    """A wide frame has margins above and below, and a tall one at its sides."""
    frame = random_codes(*(FRAME if is_wide else FRAME[::-1]), 3)
    convert = normalizing(result)
    dense = convert(frame)
    canvas = convert(np.zeros((640, 640, 3), np.uint8))
    box = np.s_[140:500, :] if is_wide else np.s_[:, 140:500]
    inside = canvas[(slice(None), *box)] if "planes" in result else canvas[box]
    return Contest(
        {OURS: partial(convert, frame, out=inside), "dense": partial(convert, frame, out=dense)}
    )


def view(result: str, kind: str) -> Contest:
    convert = normalizing(result)
    bgra, bgr, grey = random_codes(*FRAME, 4), random_codes(*FRAME, 3), random_codes(*FRAME)
    ours, theirs = {
        "BGRA": (
            partial(convert, bgra[..., 2::-1]),
            partial(cv2.cvtColor, bgra, cv2.COLOR_BGRA2RGB),
        ),
        "mirrored": (partial(convert, bgr[:, ::-1]), partial(cv2.flip, bgr, 1)),
        "grey": (
            partial(convert, np.broadcast_to(grey[..., None], bgr.shape)),
            partial(cv2.cvtColor, grey, cv2.COLOR_GRAY2RGB),
        ),
        "reverse_channels": (
            partial(convert, bgr, reverse_channels=True),
            partial(cv2.cvtColor, bgr, cv2.COLOR_BGR2RGB),
        ),
    }[kind]
    return Contest({OURS: ours, "OpenCV, then dense": lambda: convert(theirs())})


def to_planes(image: np.ndarray) -> Contest:
    mean = np.linspace(100, 130, image.shape[-1], dtype=np.float32)
    std = mean / 2

    def with_numpy() -> np.ndarray:
        planes = np.subtract(image.transpose(2, 0, 1), mean[:, None, None], order="C")
        return np.divide(planes, std[:, None, None], out=planes)

    ours = partial(ann.normalize, image, mean, std, channels_first=True)
    return Contest({OURS: ours, "NumPy": with_numpy})


def input_table() -> np.ndarray:
    ramp = np.arange(256, dtype=np.uint8)[:, None, None]
    return ann.normalize(ramp, 0, 255, scale=1 / 255, zero_point=-128, dtype="int8")[:, 0]


def with_input(after: Callable, their_after: Callable, frame_shape: tuple[int, int]) -> Contest:
    """A resized BGR frame goes to the top of an int8 input, and then the output is decoded."""
    frame = random_codes(*frame_shape, 3)
    inside = np.zeros((frame_shape[1], frame_shape[1], 3), np.int8)[: frame_shape[0]]
    rgb, table = np.empty_like(frame), input_table()
    codes = {"scale": 1 / 255, "zero_point": -128}

    def ours() -> np.ndarray:
        ann.normalize(frame, 0, 255, reverse_channels=True, out=inside, **codes)
        return after()

    def theirs() -> np.ndarray:
        cv2.LUT(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB, rgb), table, inside)
        return their_after()

    return Contest({OURS: ours, "NumPy and OpenCV": theirs}, rtol=1e-6)


def detector(classes_first: bool) -> Contest:
    """Of 8,400 boxes with 80 classes, about 50 pass."""
    output = ann.quantize(normal(8400, 84), 0.05, dtype="int8")
    output = output.T.copy().T if classes_first else output
    threshold, scale = 75, np.float32(0.05)

    def ours() -> np.ndarray:
        peaks, best = ann.top_k(output[:, 4:], 1)
        kept = np.flatnonzero(peaks > threshold)
        boxes, scores = ann.dequantize(output[kept, :4], scale), ann.dequantize(peaks[kept], scale)
        return np.column_stack([boxes, scores, best[kept]])

    def theirs() -> np.ndarray:
        if classes_first:
            kept = np.flatnonzero(output[:, 4:].max(1) > threshold)
        else:  # NumPy is slow at the max of short rows
            passing = np.flatnonzero(output > threshold)
            kept = np.unique(passing[passing % 84 >= 4] // 84)
        rows = output[kept]
        best = rows[:, 4:].argmax(1)
        return np.column_stack([rows[:, :4] * scale, rows[:, 4:].max(1) * scale, best])

    return with_input(ours, theirs, FRAME)


def segmenter() -> Contest:
    output = random_codes(513, 513, 21).view(np.int8)
    ours = partial(ann.argmax, output, dtype="uint8")
    return with_input(ours, lambda: output.argmax(2).astype(np.uint8), (513, 513))


def cells(sizes: list[int]) -> Iterator[Cell]:
    for result in RESULTS:
        for job, is_wide in [("margins above and below", True), ("margins at the sides", False)]:
            prepare = partial(letterbox, result, is_wide)
            yield Cell("Letterboxes, against a dense `out`", job, prepare, result, 1 / 1.3)
        for kind in ("BGRA", "mirrored", "grey", "reverse_channels") if cv2 else ():
            yield Cell(
                "Views of a frame, against OpenCV first", kind, partial(view, result, kind), result
            )
    for dtype, make in [("uint8", random_codes), ("float32", normal)]:
        images = {
            "3 planes": make(3, *FRAME).transpose(1, 2, 0),
            "8 planes": make(8, *FRAME).transpose(1, 2, 0),
            "(7, 7, 768)": make(7, 7, 768),
        }
        for job, image in images.items():
            yield Cell("Other images to planes", job, partial(to_planes, image), dtype)
    if cv2:
        yield Cell(jobs.TABLE, "detector pipeline, (84, 8400)", partial(detector, True))
        yield Cell(jobs.TABLE, "detector pipeline, (8400, 84)", partial(detector, False))
        yield Cell(jobs.TABLE, "segmentation pipeline, (513, 513, 21)", segmenter)
