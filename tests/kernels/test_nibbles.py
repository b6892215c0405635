import numpy as np
import pytest

import armnn_py as ann
from armnn_py._run import nibbles
from armnn_py._run.reference import pack_nibbles as packed_by_numpy
from helpers import LAYOUTS, LENGTHS, assert_same, guarded, random_codes

pytestmark = pytest.mark.usefixtures("isa")


TYPES = ["int4", "uint4", "float4_e2m1fn", "int8", "uint8"]


def random_nibbles(rng, shape, dtype):
    return random_codes(rng, shape, dtype.replace("int8", "int4")).astype(dtype)


@pytest.mark.parametrize("dtype", TYPES)
def test_every_length(rng, dtype):
    for length in (0, *LENGTHS, 1001):
        codes = random_nibbles(rng, length, dtype)
        assert_same(ann.pack_nibbles(codes), packed_by_numpy(codes))
        assert_same(ann.unpack_nibbles(packed_by_numpy(codes), dtype, length), codes)


@pytest.mark.parametrize("shape", [(131, 70), (3, 65, 66), (2, 1, 5), (4, 0, 3)], ids=str)
@pytest.mark.parametrize("piece", [nibbles.PIECE, 999])
def test_along_any_axis_whatever_the_layout(rng, monkeypatch, shape, piece):
    monkeypatch.setattr(nibbles, "PIECE", piece)
    codes = random_nibbles(rng, shape, "int8")
    for axis in (None, *range(-1, len(shape) - 1)):
        packed = packed_by_numpy(codes, axis)
        for layout in LAYOUTS.values():
            assert_same(ann.pack_nibbles(layout(codes), axis), packed)
            assert ann.pack_nibbles(layout(codes), axis).flags.c_contiguous
            assert_same(ann.unpack_nibbles(layout(packed), "int8", shape, axis), codes)
        assert_same(ann.unpack_nibbles(packed.tobytes(), "int8", shape, axis), codes)


@pytest.mark.parametrize("rows", [3, 4, 16, 31, 32, 64, 65, 200])
def test_a_transposed_array_is_read_within_its_bounds(rng, rows):
    for length in (4, 17, 64, 97):
        codes = random_nibbles(rng, (length, rows), "uint4")
        for at_start in (False, True):
            assert_same(ann.pack_nibbles(guarded(codes, at_start).T), packed_by_numpy(codes.T))


@pytest.mark.parametrize(("dtype", "stray"), [("int8", 8), ("int8", -9), ("uint8", 16)])
def test_a_value_that_does_not_fit_is_found_anywhere(dtype, stray):
    for axis in (None, 0, 1):
        for place in [(0, 0), (1, 1), (2, 40), (1, 130), (2, 130)]:
            codes = np.zeros((3, 131), dtype)
            codes[place] = stray
            with pytest.raises(ValueError, match=f"codes holds {stray}, but {dtype}"):
                ann.pack_nibbles(codes, axis)


def test_the_zero_points_of_four_bit_codes_pack():
    x = [[-1, 2], [-2, 1], [0, 1]]
    zero_point = ann.quantize_dynamic(x, "uint4", axis=0).zero_point
    assert ann.pack_nibbles(zero_point).tobytes() == b"\xa5\x00"


def test_the_stored_form():
    assert ann.pack_nibbles([1, -2, 7]).tobytes() == b"\xe1\x07"
    assert ann.unpack_nibbles(b"\xe1\x07", "int4", (1, 3)).tolist() == [[1, -2, 7]]
    assert ann.unpack_nibbles(b"\x97", "float4_e2m1fn", 2).tolist() == [6, -0.5]
    rows = ann.unpack_nibbles([[0x21, 0x03], [0x54, 0x06]], "uint4", (2, 3), axis=1)
    assert rows.tolist() == [[1, 2, 3], [4, 5, 6]]
