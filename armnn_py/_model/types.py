"""The element types. An integer or minifloat type is one row of this table, and no C."""

import enum
import importlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .messages import shortened

if TYPE_CHECKING:
    import dask.array

type DType = np.dtype[Any]
type Array = np.ndarray[Any, DType]
type Lazy = dask.array.Array
type Data = Array | Lazy
type Shape = tuple[int, ...]


class Storage(enum.IntEnum):
    """``ann_storage`` of armnn.h."""

    FLOAT32 = enum.auto()
    FLOAT16 = enum.auto()
    BFLOAT16 = enum.auto()
    FLOAT64 = enum.auto()
    BYTE = enum.auto()
    SUBBYTE = enum.auto()
    WORD = enum.auto()
    INT32 = enum.auto()
    UINT32 = enum.auto()
    WIDE_INTEGER = enum.auto()
    MINIFLOAT = enum.auto()
    EXPONENT = enum.auto()


@dataclass(frozen=True, eq=False)
class ElementType:
    """The fields after the name are those of ``ann_type`` in armnn.h."""

    name: str
    storage: Storage
    size: int
    cost: int
    lowest: int = 0
    highest: int = 0
    exponent_bits: int = 0
    mantissa_bits: int = 0
    highest_code: int = 0

    @cached_property
    def dtype(self) -> DType:
        if hasattr(np, self.name):
            return np.dtype(self.name)
        try:
            ml_dtypes = importlib.import_module("ml_dtypes")
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                f"NumPy has no {self.name}; pip install ml_dtypes to get it", name="ml_dtypes"
            ) from error
        dtype: DType = np.dtype(getattr(ml_dtypes, self.name))
        return dtype

    @cached_property
    def is_minifloat(self) -> bool:
        return self.storage is Storage.MINIFLOAT

    @property
    def has_nan(self) -> bool:
        """Whether a code type has codes left over above its highest value."""
        magnitudes = 1 << (self.exponent_bits + self.mantissa_bits)
        return self.is_minifloat and self.highest_code + 1 < magnitudes

    @property
    def zero_point_type(self) -> ElementType:
        return self if self.size > 1 else INT8 if self.lowest else UINT8

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[object, ...]:
        return _type_named, (self.name,)


TYPES = {
    row.name: row
    for row in (
        # Name, storage, bytes, cost, lowest, highest, exponent and mantissa bits, highest code.
        ElementType("float32", Storage.FLOAT32, 4, 0),
        ElementType("float16", Storage.FLOAT16, 2, 0),
        ElementType("bfloat16", Storage.BFLOAT16, 2, 0),
        ElementType("float64", Storage.FLOAT64, 8, 0),
        ElementType("uint8", Storage.BYTE, 1, 0, 0, 255),
        ElementType("int8", Storage.BYTE, 1, 0, -128, 127),
        ElementType("uint16", Storage.WORD, 2, 0, 0, 65535),
        ElementType("int16", Storage.WORD, 2, 0, -32768, 32767),
        ElementType("uint4", Storage.SUBBYTE, 1, 0, 0, 15),
        ElementType("int4", Storage.SUBBYTE, 1, 0, -8, 7),
        ElementType("uint2", Storage.SUBBYTE, 1, 0, 0, 3),
        ElementType("int2", Storage.SUBBYTE, 1, 0, -2, 1),
        ElementType("int32", Storage.INT32, 4, 0, -(2**31), 2**31 - 1),
        ElementType("uint32", Storage.UINT32, 4, 0, 0, 2**32 - 1),
        ElementType("int64", Storage.WIDE_INTEGER, 8, 0, -(2**63), 2**63 - 1),
        ElementType("uint64", Storage.WIDE_INTEGER, 8, 0, 0, 2**64 - 1),
        ElementType("float8_e4m3fn", Storage.MINIFLOAT, 1, 4, -448, 448, 4, 3, 0x7E),
        ElementType("float8_e5m2", Storage.MINIFLOAT, 1, 4, -57344, 57344, 5, 2, 0x7B),
        ElementType("float4_e2m1fn", Storage.MINIFLOAT, 1, 4, -6, 6, 2, 1, 0x07),
        ElementType("float8_e8m0fnu", Storage.EXPONENT, 1, 0),
    )
}
FLOAT32 = TYPES["float32"]
FLOAT64 = TYPES["float64"]
INT8 = TYPES["int8"]
UINT8 = TYPES["uint8"]
INTP = TYPES[np.dtype(np.intp).name]
FLOAT4 = TYPES["float4_e2m1fn"]
E8M0 = TYPES["float8_e8m0fnu"]


def _type_named(name: str) -> ElementType:
    return TYPES[name]


class Family(NamedTuple):
    """The types that an argument may have."""

    description: str
    members: tuple[ElementType, ...]

    def require(self, found: ElementType | DType, argument: str, remedy: str = "") -> ElementType:
        element = found if isinstance(found, ElementType) else element_type(found)
        if element is None or element not in self.members:
            names = ", ".join(map(str, self.members))
            raise TypeError(
                f"{argument} has type {shortened(found)}, "
                f"but must hold {self.description} ({names})" + (f"; {remedy}" if remedy else "")
            )
        return element


def _stored_as(*storages: Storage) -> tuple[ElementType, ...]:
    return tuple(row for row in TYPES.values() if row.storage in storages)


FLOATS = Family("floats", _stored_as(Storage.FLOAT32, Storage.FLOAT16, Storage.BFLOAT16))
DECODED = Family("floats", (*FLOATS.members, FLOAT64))
INTEGER_CODES = Family("integer codes", _stored_as(Storage.BYTE, Storage.WORD, Storage.SUBBYTE))
CODES = Family("codes", INTEGER_CODES.members + _stored_as(Storage.MINIFLOAT))
DECODABLE = Family("codes", CODES.members + _stored_as(Storage.INT32, Storage.UINT32))
# The types of a workload's tensors.
READABLE = Family("floats or codes", (*FLOATS.members, *CODES.members, TYPES["int32"]))
INDICES = Family(
    "indices",
    _stored_as(Storage.BYTE, Storage.WORD, Storage.INT32, Storage.UINT32, Storage.WIDE_INTEGER),
)
# float64 holds every value of these, and so keeps their order.
COMPARABLE = Family("floats or codes", (*READABLE.members, FLOAT64, TYPES["uint32"]))
BYTES = Family("packed bytes", (UINT8,))
NIBBLES = Family("4-bit codes", (TYPES["int4"], TYPES["uint4"], FLOAT4, INT8, UINT8))
SCALES = Family("scales", (*FLOATS.members, E8M0))


@lru_cache(maxsize=256)
def element_type(dtype: DType) -> ElementType | None:
    """The type in the table, in either byte order."""
    return TYPES.get(dtype.name)


def working_type(dtype: DType) -> ElementType:
    """The type that arithmetic on such data is done in: float32 where that holds all its values."""
    return FLOAT64 if dtype.itemsize > (2 if dtype.kind in "iu" else 4) else FLOAT32


def is_real(dtype: DType) -> bool:
    """True too for the floats of ml_dtypes that are not in the table, which NumPy converts."""
    return dtype.kind in "iuf" or element_type(dtype) is not None or dtype.name.startswith("float")
