"""Packing a field with gaps into int16 and back, as netCDF and zarr store it, on one thread."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np

import armnn_py as ann

from .peers import numcodecs, xarray
from .timing import OURS, Cell, Contest

TABLE = "Packing"
SHAPE = 2000, 2000
FILL = np.int16(-32768)
# A power of two, so that numcodecs, which multiplies by the reciprocal, has the same codes.
SCALE = 2**-9
ADD_OFFSET = 273.15
MASKS = {"missing_value": np.int16(-9999), "valid_range": np.int16([-32000, 32000])}


def field_with_gaps(real: type[np.floating]) -> np.ndarray:
    rng = np.random.default_rng(0)
    field = rng.uniform(220, 320, SHAPE).astype(real)
    field[rng.random(SHAPE) < 0.1] = np.nan
    return field


def attributes(real: type[np.floating]) -> dict[str, np.generic]:
    return {"scale_factor": real(SCALE), "add_offset": real(ADD_OFFSET), "_FillValue": FILL}


def encode_with_xarray(field: np.ndarray, encoding: dict[str, np.generic]) -> np.ndarray:
    variable = xarray.Variable(("y", "x"), field, encoding=encoding | {"dtype": "int16"})
    return xarray.conventions.encode_cf_variable(variable).data


def pack(real: type[np.floating], masks: dict[str, object]) -> Contest:
    """xarray cannot encode with two fills or a valid range, so it has less to do."""
    field = field_with_gaps(real)
    calls = {
        OURS: partial(ann.quantize_cf, field, attributes=attributes(real) | masks),
        "xarray": partial(encode_with_xarray, field, attributes(real)),
    }
    return Contest(calls, atol=bool(masks))  # a value that lands on a fill moves by one code


def choose_attributes_and_pack(real: type[np.floating]) -> Contest:
    field = field_with_gaps(real)

    def pack_with_xarray() -> np.ndarray:
        low, high = np.float64([np.fmin.reduce(field, None), np.fmax.reduce(field, None)])
        factors = {"scale_factor": (high - low) / 65534, "add_offset": (low + high) / 2}
        return encode_with_xarray(field, factors | {"_FillValue": FILL})

    # xarray rounds each step to the field's type.
    return Contest({OURS: partial(ann.quantize_cf, field), "xarray": pack_with_xarray}, atol=1)


def unpack(real: type[np.floating], masks: dict[str, object]) -> Contest:
    """xarray ignores the valid range, outside which lies only the fill."""
    codes, stored = ann.quantize_cf(field_with_gaps(real), attributes=attributes(real) | masks)
    variable = xarray.Variable(("y", "x"), codes, stored)

    def unpack_with_xarray() -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):  # of several fills
            return xarray.conventions.decode_cf_variable("field", variable).values

    return Contest({OURS: partial(ann.dequantize_cf, codes, stored), "xarray": unpack_with_xarray})


def without_gaps(real: type[np.floating], packs: bool) -> Contest:
    """FixedScaleOffset has no fill, so neither side has one here."""
    field = np.nan_to_num(field_with_gaps(real), nan=ADD_OFFSET)
    codec = numcodecs.FixedScaleOffset(ADD_OFFSET, 1 / SCALE, real, "int16")
    parameters = {"scale": real(SCALE), "add_offset": real(ADD_OFFSET)}
    encode = partial(ann.quantize, field, dtype="int16", **parameters)
    if packs:
        return Contest({OURS: encode, "numcodecs": lambda: codec.encode(field)})
    codes = encode()
    decode = partial(ann.dequantize, codes, **parameters)
    # It decodes float32 by way of float64, and so may differ in the last bit.
    return Contest({OURS: decode, "numcodecs": lambda: codec.decode(codes)}, rtol=2**-23)


def find_range(real: type[np.floating]) -> Contest:
    field = field_with_gaps(real)
    calls = {
        OURS: lambda: ann.minmax(field, skip_nan=True),
        "NumPy": lambda: np.array([np.fmin.reduce(field, None), np.fmax.reduce(field, None)]),
    }
    return Contest(calls)


def cells(sizes: list[int]) -> Iterator[Cell]:
    for real in (np.float32, np.float64):
        cell = partial(Cell, TABLE, column=real.__name__)
        if xarray:
            for suffix, masks in (("", {}), (", with two fills and a valid range", MASKS)):
                yield cell(f"pack{suffix}", partial(pack, real, masks), goal=8)
                yield cell(f"unpack{suffix}", partial(unpack, real, masks), goal=8)
            yield cell(
                "choose attributes and pack", partial(choose_attributes_and_pack, real), goal=8
            )
        if numcodecs:
            yield cell("pack, with no gaps", partial(without_gaps, real, True), goal=2)
            yield cell("unpack, with no gaps", partial(without_gaps, real, False), goal=2)
        yield cell("find the range", partial(find_range, real))
