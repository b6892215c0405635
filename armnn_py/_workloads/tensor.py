"""Descriptions of a workload's tensors."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._inputs.arrays import as_array
from .._inputs.options import PerAxis, TypeLike, as_shape, as_type
from .._model.types import E8M0, READABLE, TYPES, Array, DType, ElementType, Shape


class DataType(enum.Enum):
    """Element types, under Arm NN's names where it has them. The QSymm ones take no offset.

    >>> ann.DataType.QAsymmU8.dtype
    dtype('uint8')
    """

    Float32 = "float32"
    Float16 = "float16"
    BFloat16 = "bfloat16"
    QAsymmU8 = "uint8"
    QAsymmS8 = "int8"
    QSymmS8 = "symmetric int8"
    QAsymmU16 = "uint16"
    QAsymmS16 = "int16"
    QSymmS16 = "symmetric int16"
    QAsymmU4 = "uint4"
    QAsymmS4 = "int4"
    QAsymmU2 = "uint2"
    QAsymmS2 = "int2"
    Signed32 = "int32"
    Float8E4M3FN = "float8_e4m3fn"
    Float8E5M2 = "float8_e5m2"
    Float4E2M1FN = "float4_e2m1fn"

    @property
    def dtype(self) -> DType:
        """The NumPy dtype of arrays of this type."""
        return element_of(self).dtype

    def __repr__(self) -> str:
        return f"DataType.{self.name}"


def element_of(data_type: DataType) -> ElementType:
    return TYPES[data_type.value.removeprefix("symmetric ")]


_OPTIONAL: dict[str, Any] = {"scale": None, "offset": 0, "axis": None, "block_size": None}


def _frozen(value: object, name: str) -> object:
    if value is None or np.isscalar(value):
        return value
    values = np.array(as_array(value, name), order="C")
    values.flags.writeable = False
    return values


def _is_equal(first: object, second: object) -> bool:
    """np.array_equal would discard an exception that a signal handler raises inside it."""
    # A tuple may be an invalid option, such as a ragged axis.
    a, b = (
        np.asarray(each, object if isinstance(each, tuple) else None) for each in (first, second)
    )
    return a.shape == b.shape and bool((a == b).all())


@dataclass(frozen=True, eq=False, init=False, repr=False)
class TensorInfo:
    """A tensor's shape, type and quantization. It is immutable, and copies array parameters.

    `data_type` is a `DataType` or a NumPy dtype. `scale`, `offset` (the zero point), `axis` and
    `block_size` are as in `quantize`; a support query or ``create_…`` checks them.

    >>> ann.TensorInfo((1, 3), np.uint8, scale=0.5, offset=1)
    TensorInfo((1, 3), DataType.QAsymmU8, scale=0.5, offset=1)
    """

    shape: Shape
    data_type: DataType
    scale: float | Array | None
    offset: float | Array
    axis: PerAxis
    block_size: PerAxis

    def __init__(
        self,
        shape: int | Iterable[int],
        data_type: DataType | TypeLike,
        scale: ArrayLike | None = None,
        offset: ArrayLike = 0,
        *,
        axis: PerAxis = None,
        block_size: PerAxis = None,
    ) -> None:
        if not isinstance(data_type, DataType):
            data_type = DataType(as_type(data_type, READABLE, "data_type").name)
        vars(self).update(
            shape=as_shape(shape),
            data_type=data_type,
            scale=_frozen(scale, "scale"),
            offset=_frozen(offset, "offset"),
            axis=tuple(axis) if isinstance(axis, list) else axis,
            block_size=tuple(block_size) if isinstance(block_size, list) else block_size,
        )

    @property
    def dtype(self) -> DType:
        """The NumPy dtype of arrays for this tensor."""
        return self.data_type.dtype

    def _options(self) -> dict[str, Any]:
        """The optional arguments that are not at their defaults."""
        return {
            name: value
            for name, default in _OPTIONAL.items()
            if not _is_equal(value := getattr(self, name), default)
        }

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TensorInfo):
            return NotImplemented
        # A scale's type matters only where it makes the format MX. In NumPy 2.4.0, dtype.name
        # would discard a signal handler's TypeError.
        is_mx = {np.asarray(info.scale).dtype.type.__name__ == E8M0.name for info in (self, other)}
        return len(is_mx) == 1 and all(
            map(_is_equal, vars(self).values(), vars(other).values(), strict=True)
        )

    def __hash__(self) -> int:
        return hash((self.shape, self.data_type))

    def __repr__(self) -> str:
        with np.printoptions(threshold=8):
            options = "".join(f", {name}={value!r}" for name, value in self._options().items())
        return f"TensorInfo({self.shape}, {self.data_type!r}{options})"

    def __reduce__(self) -> tuple[object, ...]:
        return partial(TensorInfo, **self._options()), (self.shape, self.data_type)
