"""Min/max codes: each batch item's range spread over the type."""

from typing import NamedTuple

from numpy import ndarray
from numpy.typing import ArrayLike

from .._inputs.arrays import Out, as_codes, as_data
from .._inputs.operands import Operands, values_side
from .._inputs.options import PerAxis, TypeLike, as_axes, as_encoding, as_flag, result_type
from .._inputs.shapes import blocks_along
from .._model.operation import SOURCE, TARGET, Form, Kind, NanPolicy, Operand, Operation, Side
from .._model.request import Request
from .._model.types import (
    INTEGER_CODES,
    TYPES,
    Array,
    Data,
    ElementType,
    working_type,
)
from .._run.entry import entry
from .affine import AS_CODES, decoding

_UINT8 = TYPES["uint8"]


class MinMaxCodes(NamedTuple):
    """What `quantize_minmax` returns, in the order that `dequantize_minmax` takes.

    >>> ann.quantize_minmax([1, 2, 3]).ranges
    array([1., 3.])
    """

    codes: Array
    ranges: Array


def items_side(element: ElementType, rank: int, batch_axis: object) -> Side:
    """Codes with a range for each item along `batch_axis`."""
    return Side(element, Form.RANGE, blocks_along(as_axes(batch_axis, rank, "batch_axis"), rank))


def minmax(x: ArrayLike, *, batch_axis: PerAxis = None, skip_nan: bool = False) -> Array:
    """The (min, max) of the array, or of each item along `batch_axis`.

    With `batch_axis` the result has the data's rank and then an axis of two. It is float32 if that
    holds every value of the data's type, and else float64. NaN propagates, unless `skip_nan` leaves
    it out; an item with nothing else then has the range (0, 0).

    >>> ann.minmax([[3, -1, 2], [5, np.nan, 7]], batch_axis=0, skip_nan=True)
    array([[[-1.,  3.]],
    <BLANKLINE>
           [[ 5.,  7.]]])
    """
    return _minmax(x if type(x) is ndarray else as_data(x, "x"), batch_axis, skip_nan)


@entry(ndarray, x=SOURCE)
def _minmax(x: Data, batch_axis: object, skip_nan: object) -> Request[Data]:
    finding = Operation(
        Kind.FIND_RANGES,
        values_side(x),
        items_side(_UINT8, x.ndim, batch_axis),
        working=working_type(x.dtype),
        nan_policy=NanPolicy.SKIP_NAN if as_flag(skip_nan, "skip_nan") else NanPolicy.KEEP_NAN,
    )
    return Operands(x.shape, x).request(finding)


def quantize_minmax(
    x: ArrayLike,
    ranges: ArrayLike | None = None,
    *,
    batch_axis: PerAxis = None,
    dtype: TypeLike = None,
    rounding: str = "half_even",
    out: Out = None,
) -> MinMaxCodes:
    """Codes (uint8 by default) that run from each item's min to its max, and those ranges.

    Ranges come from the data unless given; values outside a given range saturate. Given ranges
    have the form that `minmax` returns or, with `batch_axis`, the compact form (N, 2). The
    arithmetic and the returned ranges have the type that `minmax` gives.

    >>> ann.quantize_minmax([[0, 1, 5], [10, 30, 20]], batch_axis=0).codes
    array([[  0,  51, 255],
           [  0, 255, 128]], dtype=uint8)
    """
    data = x if type(x) is ndarray else as_data(x, "x")
    return _quantize_minmax(data, ranges, batch_axis, dtype, rounding, out)


@entry(MinMaxCodes, x=SOURCE, ranges=Operand.RANGES, out=TARGET)
def _quantize_minmax(
    x: Data, ranges: object, batch_axis: object, dtype: object, rounding: object, out: object
) -> Request[Data]:
    operands = Operands(x.shape, x, out)
    element = result_type(dtype, operands.out, INTEGER_CODES, _UINT8)
    encoding = as_encoding(element, rounding)
    if ranges is None:
        output = items_side(element, x.ndim, batch_axis)
    else:
        output = operands.add_ranges(Operand.RANGES, element, ranges, batch_axis)
    working = working_type(x.dtype)
    return operands.request(
        Operation(Kind.DERIVE, values_side(x), output, encoding, working=working)
    )


def dequantize_minmax(
    codes: ArrayLike,
    ranges: ArrayLike,
    *,
    batch_axis: PerAxis = None,
    dtype: TypeLike = None,
    out: Out = None,
) -> Array:
    """The values of min/max codes: for uint8, ``codes * ((max - min) / 255) + min``.

    The arithmetic and the result are float32 if that holds every value of the type of `ranges`,
    and else float64, as for Python numbers. `dtype` or `out` chooses another result; a float64 one
    makes the arithmetic float64 too.

    >>> ann.dequantize_minmax(np.uint8([[0, 255], [0, 51]]), [[1, 2], [0, 5]], batch_axis=0)
    array([[1., 2.],
           [0., 1.]])
    """
    data = codes if type(codes) is ndarray else as_codes(codes, "codes", candidates=(_UINT8,))
    return _dequantize_minmax(data, ranges, batch_axis, dtype, out)


@entry(ndarray, codes=SOURCE, ranges=Operand.INPUT_RANGES, out=TARGET)
def _dequantize_minmax(
    codes: Data, ranges: object, batch_axis: object, dtype: object, out: object
) -> Request[Data]:
    operands = Operands(codes.shape, codes, out)
    element = INTEGER_CODES.require(codes.dtype, "codes", AS_CODES)
    source = operands.add_ranges(Operand.INPUT_RANGES, element, ranges, batch_axis)
    usual = working_type(operands.arrays[Operand.INPUT_RANGES].dtype)
    return decoding(operands, source, dtype, usual)
