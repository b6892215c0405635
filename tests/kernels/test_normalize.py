import itertools

import numpy as np
import pytest

import armnn_py as ann
from helpers import LAYOUTS, assert_matches_reference, assert_same, f32, guarded

pytestmark = pytest.mark.usefixtures("isa")


@pytest.mark.parametrize("pixels", ["uint8", "uint16", "float32", "float16"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 130])
def test_every_arrangement(rng, channels, pixels):
    mean, std = f32(rng.uniform(100, 130, channels)), f32(rng.uniform(50, 60, channels))
    for size, first, reverse in itertools.product(
        [(2, 3, 23), (1, 65, 67 if channels < 9 else 2)], [False, True], {False, channels == 3}
    ):
        image = rng.uniform(0, 256, (*size, channels)).astype(pixels)
        want = (f32(image[..., ::-1] if reverse else image) - mean) / std
        want = np.moveaxis(want, -1, -3) if first else want
        options = {"channels_first": first, "reverse_channels": reverse}
        for floats in ("float32", "float16"):
            got = ann.normalize(image, mean, std, dtype=floats, **options)
            assert got.flags.c_contiguous
            assert_same(got, want.astype(floats))
        got = ann.normalize(image, mean, std, scale=0.02, zero_point=-3, dtype="int8", **options)
        assert_same(got, ann.quantize(want, 0.02, -3, "int8"))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int4", "float8_e4m3fn"])
@pytest.mark.parametrize(("mean", "std"), [(127.5, 127.5), ((1, 2, 3), 255), (0, (50, 60, 70))])
def test_shared_constants(rng, mean, std, dtype):
    image = rng.integers(0, 256, (50, 50, 3), np.uint8)
    for first in (False, True):
        assert_matches_reference(
            "normalize", image, mean, std, scale=0.01, dtype=dtype, channels_first=first
        )
        assert_matches_reference("normalize", image[..., ::-1], mean, std, scale=0.01, dtype=dtype)


def test_a_nan_pixel_is_named_where_it_is_in_the_image():
    image = np.ones((2, 40, 50, 3), np.float32)
    image[1, 30, 7, 0] = image[1, 30, 8, 2] = np.nan
    with pytest.raises(ValueError, match=r"index \(1, 30, 7, 2\)"):
        ann.normalize(image[..., ::-1], 0, 1, scale=1, dtype="int8")
    with pytest.raises(ValueError, match=r"index \(1, 30, 7, 0\)"):
        ann.normalize(
            image, 0, 1, scale=1, dtype="int8", channels_first=True, reverse_channels=True
        )
    many = np.ones((3, 20, 200), np.float32)
    many[1, 4, 150] = many[1, 5, 2] = np.nan
    with pytest.raises(ValueError, match=r"index \(1, 4, 150\)"):
        ann.normalize(many, 0, 1, scale=1, dtype="int8", channels_first=True)


VIEWS = {
    "BGRA": lambda bgra: bgra[..., 2::-1],
    "ARGB": lambda bgra: bgra[..., 1:],
    "two of four": lambda bgra: bgra[..., ::2],
    "mirrored": lambda bgra: bgra[:, ::-1],
    "mirrored BGRA": lambda bgra: bgra[::-1, ::-1, 2::-1],
    "every other pixel": lambda bgra: bgra[:, ::2, :3],
    "grey": lambda bgra: np.broadcast_to(
        bgra.reshape(len(bgra), -1, 1), (len(bgra), bgra[0].size, 3)
    ),
    "planes": lambda bgra: bgra.reshape(4, len(bgra), -1)[2::-1].transpose(1, 2, 0),
}


@pytest.mark.parametrize("pixels", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("view", VIEWS)
def test_views_read_nothing_else_and_give_the_dense_result(rng, view, pixels):
    for size, at_start in itertools.product([(1, 33), (3, 70), (2, 1500)], [False, True]):
        image = VIEWS[view](guarded(rng.integers(0, 256, (*size, 4)).astype(pixels), at_start))
        mean = np.arange(image.shape[-1])
        for options in ({}, {"channels_first": True}, {"scale": 0.5, "dtype": "int8"}):
            want = ann.normalize(image.copy(), mean, 3, **options)
            assert_same(ann.normalize(image, mean, 3, **options), want)


@pytest.mark.parametrize("box", [np.s_[2:7, :], np.s_[:5, 9:-4]], ids=["wide", "tall"])
@pytest.mark.parametrize(("channels", "first"), [(3, False), (3, True), (7, True)])
@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_letterbox_keeps_its_margins(rng, dtype, channels, first, box):
    canvas = np.full((channels, 9, 700) if first else (9, 700, channels), 7, dtype)
    want = canvas.copy()
    image = rng.integers(0, 256, (*np.empty((9, 700))[box].shape, channels), np.uint8)
    box = (slice(None), *box) if first else box
    options = {"channels_first": first, "reverse_channels": channels == 3, "dtype": dtype}
    options["scale"] = 0.5 if dtype == "int8" else None
    want[box] = ann.normalize(image, np.arange(channels), 3, **options)
    ann.normalize(image, np.arange(channels), 3, out=canvas[box], **options)
    assert_same(canvas, want)


@pytest.mark.parametrize(
    ("rounding", "codes"),
    [("half_even", [-2, 0, 2]), ("half_away", [-3, 1, 2]), ("floor", [-3, 0, 1])],
)
@pytest.mark.parametrize("pixels", [1, 5000])
def test_rounding(rounding, codes, pixels):
    image = np.full((pixels, 1, 3), 10, np.uint8)
    got = ann.normalize(image, (15, 9, 7), 2, scale=1, dtype="int8", rounding=rounding)
    assert (got == codes).all()


@pytest.mark.parametrize("layout", ["dense", "unaligned", "swapped", "cropped"])
@pytest.mark.parametrize("pixels", ["uint8", "float32"])
def test_many_planes_to_planes(rng, pixels, layout):
    planes = LAYOUTS[layout](rng.integers(0, 256, (2, 9, 11, 131)).astype(pixels))
    mean = f32(np.arange(9))
    got = ann.normalize(planes.transpose(0, 2, 3, 1), mean, 3, channels_first=True)
    assert_same(got, (f32(planes) - mean[:, None, None]) / f32(3))
