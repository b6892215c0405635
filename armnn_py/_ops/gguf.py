"""The block formats of GGUF files, which llama.cpp and other users of ggml read."""

import enum
from typing import Any, Protocol, TypeIs

from numpy import ndarray
from numpy.typing import ArrayLike

from .._inputs.arrays import Out, as_array, as_codes, as_data, is_untyped, require_real
from .._inputs.operands import Operands, values_side
from .._inputs.options import TypeLike, result_type
from .._inputs.shapes import blocks_along
from .._model.gguf import GGUF_TYPES, GgufType
from .._model.messages import shown
from .._model.operation import SOURCE, TARGET, Kind, Operation, Resizing, Side
from .._model.request import Request
from .._model.types import BYTES, DECODED, FLOAT32, FLOATS, TYPES, UINT8, Array, Data, Family
from .._run.entry import entry

_ENCODED = {name: row for name, row in GGUF_TYPES.items() if row.is_encoded}


class ReaderTensor(Protocol):
    """A member of ``gguf.GGUFReader.tensors``."""

    @property
    def name(self) -> str: ...
    @property
    def tensor_type(self) -> enum.Enum: ...
    @property
    def data(self) -> Array: ...
    @property
    def field(self) -> Any: ...


def _is_reader_tensor(value: object) -> TypeIs[ReaderTensor]:
    return hasattr(type(value), "tensor_type") and hasattr(type(value), "field")


def _check_reader_tensor(tensor: ReaderTensor, gguf_type: object) -> None:
    # The blocks are plain bytes, so only the header's integers show the file's byte order.
    if tensor.field.parts[0].dtype.str.startswith(">"):
        raise ValueError(
            f"data is the tensor {shown(tensor.name)} of a big-endian GGUF file; "
            "convert the file to little-endian first, with gguf-convert-endian"
        )
    if gguf_type is not None and str(_name_of(gguf_type)).upper() != tensor.tensor_type.name:
        raise ValueError(
            f"gguf_type is {shown(gguf_type)}, but the tensor {shown(tensor.name)} has type "
            f"{tensor.tensor_type.name}; drop gguf_type"
        )


def _name_of(gguf_type: object) -> object:
    return gguf_type.name if isinstance(gguf_type, enum.Enum) else gguf_type


def _as_gguf_type(name: object, choices: dict[str, GgufType], verb: str) -> GgufType:
    if not isinstance(name, str):
        raise TypeError(
            f"gguf_type is {shown(name)}, but must be a name such as 'Q4_K', "
            "or a member of gguf.GGMLQuantizationType"
        )
    if name.upper() in choices:
        return choices[name.upper()]
    stem, _, size = name.upper().rpartition("_")
    is_mix = stem in choices and size in ("S", "M", "L")
    problem = "is a mix of types for a whole file" if is_mix else f"armnn_py cannot {verb}"
    raise ValueError(
        f"gguf_type is {shown(name)}, which {problem}; use one of {', '.join(choices)}"
    )


def _row_length(data: Data, name: str) -> int:
    if not data.ndim:
        raise ValueError(f"{name} has no axes, but GGUF's blocks run along the last; pass rows")
    length: int = data.shape[-1]
    return length


def _in_blocks(kind: Kind, gguf: GgufType, source: Side, output: Side, rank: int) -> Operation:
    sizes = (gguf.values, gguf.bytes) if kind is Kind.TO_GGUF else (gguf.bytes, gguf.values)
    source = source._replace(blocks=blocks_along((rank - 1,), rank, sizes[:1]))
    return Operation(kind, source, output, gguf=gguf, resizing=Resizing(rank - 1, *sizes))


def quantize_gguf(x: ArrayLike, gguf_type: str | enum.Enum, *, out: Out = None) -> Array:
    """Rows of floats as the bytes of a GGUF tensor: the same bytes as ggml's encoder gives.

    `gguf_type` is Q8_0, Q4_0, Q4_1, Q5_0 or Q5_1, whose blocks hold 32 values; or Q2_K to Q6_K,
    whose blocks hold 256. It is a name, or a member of ``gguf.GGMLQuantizationType``. The last
    axis must be whole blocks, and becomes their bytes.

    >>> data = ann.quantize_gguf(np.ones((3, 512), np.float32), "Q4_K")
    >>> data.shape, data.dtype
    ((3, 288), dtype('uint8'))
    """
    data = x if type(x) is ndarray else as_data(x, "x")
    if data is not x and is_untyped(x) and data.dtype.itemsize == 8:
        data = data.astype(float)
    return _quantize_gguf(data, _name_of(gguf_type), out)


@entry(ndarray, x=SOURCE, out=TARGET)
def _quantize_gguf(x: Data, gguf_type: object, out: object) -> Request[Data]:
    gguf = _as_gguf_type(gguf_type, _ENCODED, "encode")
    require_real(x, "x")
    if x.dtype.kind != "f" or x.dtype.itemsize <= 8:  # NumPy narrows a long double
        DECODED.require(x.dtype, "x", "decode it first: with dequantize_gguf, if it is from GGUF")
    length = _row_length(x, "x")
    if length % gguf.values:
        fitting = [name for name, other in _ENCODED.items() if length % other.values == 0]
        remedy = f"use one of {', '.join(fitting)}" if fitting else "keep this tensor as floats"
        raise ValueError(
            f"x has rows of {length} values, but {gguf.name} needs a multiple of {gguf.values}; "
            f"{remedy}, or pad the rows to {length + -length % gguf.values}"
        )
    operands = Operands(x.shape, x, out)
    output = Side(result_type(None, operands.out, BYTES, UINT8))
    return operands.request(_in_blocks(Kind.TO_GGUF, gguf, values_side(x), output, x.ndim))


def dequantize_gguf(
    data: ArrayLike | ReaderTensor,
    gguf_type: str | enum.Enum | None = None,
    *,
    dtype: TypeLike = None,
    out: Out = None,
) -> Array:
    """The values of a GGUF tensor, as ggml decodes them, in float32 or narrowed to `dtype`.

    `data` is a tensor of a ``gguf.GGUFReader``, which needs no `gguf_type`. Or it is an array:
    uint8 whose last axis is the bytes of a row, or floats for F32 and F16. The type is one that
    `quantize_gguf` takes, or IQ4_NL, IQ4_XS, MXFP4, F32, F16 or BF16.

    >>> data = ann.quantize_gguf(np.arange(32.0) % 16, "Q4_1")
    >>> ann.dequantize_gguf(data, "Q4_1")[:4]
    array([0., 1., 2., 3.], dtype=float32)
    """
    if type(data) is ndarray:
        return _dequantize_gguf(data, _name_of(gguf_type), dtype, out)
    if _is_reader_tensor(data):
        _check_reader_tensor(data, gguf_type)
        return dequantize_gguf(as_array(data.data, "data"), data.tensor_type, dtype=dtype, out=out)
    stored = as_codes(data, "data", candidates=BYTES.members)
    return _dequantize_gguf(stored, _name_of(gguf_type), dtype, out)


@entry(ndarray, data=SOURCE, out=TARGET)
def _dequantize_gguf(data: Data, gguf_type: object, dtype: object, out: object) -> Request[Data]:
    gguf = _as_gguf_type(gguf_type, GGUF_TYPES, "decode")
    require_real(data, "data")
    held = (UINT8, TYPES[gguf.floats]) if gguf.floats else BYTES.members
    element = Family(f"{gguf.name} data", held).require(data.dtype, "data", "check gguf_type")
    operands = Operands(data.shape, data, out)
    output = Side(result_type(dtype, operands.out, FLOATS, FLOAT32))
    if element is not UINT8:
        return operands.request(Operation(Kind.MAP, Side(element), output))
    length = _row_length(data, "data")
    if length % gguf.bytes:
        raise ValueError(
            f"data has rows of {length} bytes, but {gguf.name} needs a multiple of {gguf.bytes}; "
            "check gguf_type, and give the last axis whole blocks"
        )
    return operands.request(_in_blocks(Kind.FROM_GGUF, gguf, Side(UINT8), output, data.ndim))
