"""What to do, apart from any shape or array. The enums mirror those of armnn.h, by name."""

import enum
from typing import NamedTuple

from .axes import Box, Order, permute, replaced
from .functions import UnaryOperation
from .gguf import GgufType
from .types import E8M0, FLOAT4, FLOAT32, INTP, ElementType, Shape

SHARED = 0  # as a block: the whole axis


class Kind(enum.IntEnum):
    MAP = enum.auto()  # decode, apply the function, encode
    SOFTMAX = enum.auto()
    PIXELS = enum.auto()  # a map that may reorder the channels of images
    FIND_RANGES = enum.auto()
    SETTLE = enum.auto()  # from ranges to the output's parameters
    DERIVE = enum.auto()  # find ranges unless they are given, settle, and map
    TO_GGUF = enum.auto()  # floats to blocks of bytes, along the last axis
    FROM_GGUF = enum.auto()
    ARGMAX = enum.auto()
    TOP_K = enum.auto()
    CHECK = enum.auto()  # only check parameters, as every kind does first


class Form(enum.IntEnum):
    """How stored elements stand for real values."""

    PLAIN = enum.auto()
    AFFINE = enum.auto()  # (code - offset) * scale, plus any add_offset
    RANGE = enum.auto()  # (code - lowest) * step + min
    STANDARD = enum.auto()  # (pixel - offset) / scale


class Rounding(enum.IntEnum):
    HALF_EVEN = enum.auto()
    HALF_AWAY = enum.auto()
    FLOOR = enum.auto()


class NanPolicy(enum.IntEnum):
    """What finding ranges does about NaN."""

    KEEP_NAN = enum.auto()
    SKIP_NAN = enum.auto()  # an item with nothing else has the range (0, 0)
    SKIP_NAN_IN_PART = enum.auto()  # it has (inf, -inf), which any other part's range replaces


class Operand(enum.IntEnum):
    """The arrays and numbers that an operation reads and writes."""

    SOURCE = enum.auto()
    TARGET = enum.auto()
    INPUT_SCALE = enum.auto()
    INPUT_OFFSET = enum.auto()
    INPUT_ADD_OFFSET = enum.auto()
    INPUT_RANGES = enum.auto()
    OUTPUT_SCALE = enum.auto()
    OUTPUT_OFFSET = enum.auto()
    OUTPUT_ADD_OFFSET = enum.auto()
    OUTPUT_RANGES = enum.auto()
    RANGES = enum.auto()  # that the output's parameters follow from
    INDICES = enum.auto()  # of the values that top_k writes to the target


SOURCE = Operand.SOURCE
TARGET = Operand.TARGET
# These have the shape of a result, and not of parameters.
RESULTS = TARGET, Operand.INDICES
INPUT_AFFINE = Operand.INPUT_SCALE, Operand.INPUT_OFFSET
OUTPUT_AFFINE = Operand.OUTPUT_SCALE, Operand.OUTPUT_OFFSET
OFFSETS = Operand.INPUT_OFFSET, Operand.OUTPUT_OFFSET
ADD_OFFSETS = Operand.INPUT_ADD_OFFSET, Operand.OUTPUT_ADD_OFFSET
# These have a last axis of min and max.
PAIRED = Operand.INPUT_RANGES, Operand.OUTPUT_RANGES, Operand.RANGES
_OF_INPUT = SOURCE, *INPUT_AFFINE, Operand.INPUT_ADD_OFFSET, Operand.INPUT_RANGES
_WRITE_TARGET_ALONE = Kind.ARGMAX, Kind.MAP, Kind.SOFTMAX, Kind.PIXELS, Kind.TO_GGUF, Kind.FROM_GGUF


class CodeMask(NamedTuple):
    """``ann_mask`` of armnn.h."""

    min_valid: int
    max_valid: int
    codes: tuple[int, ...] = ()
    substitutes: tuple[int, ...] = ()


class Side(NamedTuple):
    """The elements of an input or an output.

    `blocks` gives, for each axis, how many elements in a row share parameters. It is empty when
    the whole array shares them and they have no axes.
    """

    type: ElementType
    form: Form = Form.PLAIN
    blocks: Shape = ()
    takes_zero_scales: bool = False  # a decoder's do, where the whole tensor has several
    fill: int | None = None  # the code that stands for NaN
    mask: CodeMask | None = None  # a decoder with a mask lists its fill there
    scale_type: ElementType = FLOAT32  # of derived scales; E8M0 too where given ones have that type

    @property
    def keeps_negative_zero(self) -> bool:
        """ONNX's conformance test for float4 encodes -0 as +0, but the MX formats keep it."""
        return self.type.is_minifloat and (self.type is not FLOAT4 or self.scale_type is E8M0)

    def parameter_shape(self, shape: Shape) -> Shape:
        pairs = zip(shape, self.blocks, strict=False)
        return tuple([-(-extent // block) if block else 1 for extent, block in pairs])

    def parameter_box(self, box: Box) -> Box:
        return tuple(
            slice(cut.start // block, -(-cut.stop // block)) if block else slice(0, 1)
            for cut, block in zip(box, self.blocks, strict=False)
        )

    def of_parameters(self) -> Side:
        """The same, for work whose shape is that of the parameters."""
        return self._replace(blocks=tuple(min(block, 1) for block in self.blocks))

    def transposed(self, order: Order) -> Side:
        return self._replace(blocks=permute(self.blocks, order)) if self.blocks else self


class Encoding(NamedTuple):
    """How values become codes. Without a `nan` code, a NaN that the type lacks is a fault."""

    rounding: Rounding = Rounding.HALF_EVEN
    limits: tuple[int, int] | None = None
    nan: float | None = None
    substitute: int | None = None  # the code of a value that lands on a fill between the limits
    checks_range: bool = False  # a value beyond the valid range of the output's mask is a fault


class Resizing(NamedTuple):
    """Along one axis, so many elements of the source become so many of the result."""

    axis: int
    source_block: int
    target_block: int

    def in_target(self, elements: int) -> int:
        return elements // self.source_block * self.target_block

    def shape(self, shape: Shape) -> Shape:
        return replaced(shape, self.axis, self.in_target(shape[self.axis]))

    def box(self, box: Box) -> Box:
        cut = box[self.axis]
        return replaced(box, self.axis, slice(self.in_target(cut.start), self.in_target(cut.stop)))


class Operation(NamedTuple):
    kind: Kind
    input: Side
    output: Side
    encoding: Encoding = Encoding()
    function: UnaryOperation | None = None
    axis: int | None = None  # one that cannot be cut: softmax's, a selection's, or the channels
    symmetric: bool = False
    channels_first: bool = False
    reverse_channels: bool = False
    working: ElementType = FLOAT32  # the type of the arithmetic, and of the ranges it writes
    nan_policy: NanPolicy = NanPolicy.KEEP_NAN
    gguf: GgufType | None = None  # the input's blocks then say where the last axis may be cut
    resizing: Resizing | None = None
    beta: float = 1.0  # of softmax
    takes_log: bool = False

    @property
    def keeps_c_order(self) -> bool:
        """Whether the axes have roles that forbid working in the source's memory order."""
        return self.kind in (Kind.PIXELS, Kind.TO_GGUF, Kind.FROM_GGUF)

    @property
    def outputs(self) -> tuple[Operand, ...]:
        """What it writes, in the order of a call's results."""
        if self.kind in _WRITE_TARGET_ALONE:
            return (TARGET,)
        if self.kind is Kind.TOP_K:
            return RESULTS
        if self.kind is Kind.CHECK:
            return ()
        parameters = OUTPUT_AFFINE if self.output.form is Form.AFFINE else (Operand.OUTPUT_RANGES,)
        return (TARGET, *parameters) if self.kind is Kind.DERIVE else parameters

    def type_of(self, output: Operand) -> ElementType:
        if output is TARGET:
            return self.output.type
        if output is Operand.INDICES:
            return INTP
        if output in PAIRED:
            return self.working
        return self.output.type.zero_point_type if output in OFFSETS else self.output.scale_type

    def side_of(self, operand: Operand) -> Side:
        return self.input if operand in _OF_INPUT else self.output

    def to_target[T](self, per_axis: tuple[T, ...]) -> tuple[T, ...]:
        """Something for each axis of the source, in the order of the target's axes."""
        if self.channels_first:
            return (*per_axis[:-3], per_axis[-1], *per_axis[-3:-1])
        return per_axis

    def shape_of(self, output: Operand, shape: Shape) -> Shape:
        """Where the source has `shape`."""
        if output in RESULTS:
            return self.resizing.shape(shape) if self.resizing else self.to_target(shape)
        items = self.output.parameter_shape(shape)
        return (*items, 2) if output in PAIRED else items

    def box_of(self, operand: Operand, box: Box) -> Box:
        """The part of an operand that goes with a box of the source."""
        if operand is SOURCE:
            return box
        if operand in RESULTS:
            return self.resizing.box(box) if self.resizing else self.to_target(box)
        return self.side_of(operand).parameter_box(box)

    def transposed(self, order: Order) -> Operation:
        resizing = self.resizing
        return self._replace(
            resizing=resizing._replace(axis=order.index(resizing.axis)) if resizing else None,
            input=self.input.transposed(order),
            output=self.output.transposed(order),
            axis=None if self.axis is None else order.index(self.axis),
        )
