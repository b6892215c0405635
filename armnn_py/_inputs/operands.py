"""A call's arrays and numbers, checked one by one on the way to a Request."""

import numbers
from typing import NamedTuple

import numpy as np

from .._model.axes import without
from .._model.messages import shown
from .._model.operation import (
    INPUT_AFFINE,
    OUTPUT_AFFINE,
    SOURCE,
    TARGET,
    Form,
    Operand,
    Operation,
    Side,
)
from .._model.request import Request
from .._model.reshape import reshape_data
from .._model.types import (
    E8M0,
    FLOAT32,
    UINT8,
    Data,
    ElementType,
    Shape,
    element_type,
    working_type,
)
from .arrays import as_array, as_data, as_out, require_real
from .options import as_axes, as_block_sizes
from .shapes import blocks_along, blocks_of, full_shape

_AFFINE = Form.AFFINE


class AffineArguments(NamedTuple):
    """Which operands a scale and a zero point are, and what errors call them."""

    operands: tuple[Operand, Operand]
    names: tuple[str, str] = ("scale", "zero_point")


DECODING = AffineArguments(INPUT_AFFINE)
ENCODING = AffineArguments(OUTPUT_AFFINE)


def as_parameter(value: object, name: str) -> float | Data:
    if type(value) is np.ndarray:
        return as_array(value, name)
    if type(value) in (float, int) or (
        isinstance(value, numbers.Real) and not isinstance(value, bool | np.timedelta64)
    ):
        try:
            return float(value)  # type: ignore[arg-type]
        except OverflowError:
            raise ValueError(f"{name} is too large for a float") from None
    return as_data(value, name)


def as_ranges(ranges: object) -> Data:
    values = as_data(ranges, "ranges")
    if values.shape[-1:] != (2,):
        raise ValueError(f"ranges has shape {values.shape}, but needs a last axis of (min, max)")
    return values


def require_no_zero_point(zero_point: object) -> None:
    if type(zero_point) is int and zero_point == 0:
        return
    values = as_array(zero_point, "zero_point")
    if values.size != 1 or np.any(values != 0):
        raise ValueError(
            f"zero_point is {shown(zero_point)}, but there is no scale; pass one, or drop it"
        )


def values_side(x: Data, name: str = "x") -> Side:
    """Real numbers of any type. NumPy rounds those that C cannot read to the working type."""
    element = element_type(x.dtype)
    if element is None:
        require_real(x, name)
    elif element.is_minifloat:
        raise TypeError(f"{name} holds {element} codes; use requantize, or dequantize them first")
    return Side(element or working_type(x.dtype))


def _as_passed(per_axis: Shape) -> int | Shape:
    return per_axis[0] if len(per_axis) == 1 else per_axis


class Operands:
    """What a call reads and writes, for data of one shape.

    A parameter's array is only ever given axes of length 1, relieved of them, or broadcast. That
    lets the C entry use the caller's own array in its place.
    """

    __slots__ = ("arrays", "depends_on_shape", "names", "numbers", "out", "shape")

    def __init__(self, shape: Shape, source: Data | None = None, out: object = None) -> None:
        self.shape = shape
        self.out = None if out is None else as_out(out)
        self.arrays: dict[Operand, Data] = {} if source is None else {SOURCE: source}
        self.numbers: dict[Operand, float] = {}
        self.names: dict[Operand, str] = {}
        self.depends_on_shape = False  # for a reason other than parameters that vary

    def add(self, operand: Operand, name: str, value: object) -> Data | None:
        """Adds a parameter. Returns its array if it holds several values, for the caller to fit."""
        self.names[operand] = name
        values = as_parameter(value, name)
        if isinstance(values, float):
            self.numbers[operand] = values
            return None
        is_single = values.size == 1
        self.arrays[operand] = reshape_data(values, ()) if is_single else values
        return None if is_single else values

    def get_parameter_type(self, operand: Operand, given: object) -> ElementType | None:
        """The type of a parameter that has been added. A Python number has none."""
        values = self.arrays.get(operand, given)
        return element_type(values.dtype) if hasattr(values, "dtype") else None

    def add_affine(
        self,
        arguments: AffineArguments,
        element: ElementType,
        scale: object,
        zero_point: object,
        axis: object = None,
        block_size: object = None,
        add_offset: object = None,
    ) -> Side:
        (scale_operand, zero_operand), (scale_name, zero_name) = arguments
        sizes = as_block_sizes(block_size, axis)
        rank = len(self.shape)
        # LiteRT reports axis 0 for a scalar tensor too.
        axes = as_axes(axis, max(rank, not sizes))
        blocks = blocks_along(axes, rank, sizes) if sizes else ()
        is_decoding = arguments.operands is INPUT_AFFINE
        shapes = {
            scale_operand: self._fit(scale_operand, scale_name, scale, axes, blocks),
            zero_operand: self._fit(zero_operand, zero_name, zero_point, axes, blocks),
        }
        if add_offset is not None:
            operand = Operand.INPUT_ADD_OFFSET if is_decoding else Operand.OUTPUT_ADD_OFFSET
            shapes[operand] = self._fit(operand, "add_offset", add_offset, axes, blocks)
        given_type = self.get_parameter_type(scale_operand, scale)
        if given_type is UINT8 and element.is_minifloat:
            raise TypeError(
                f"{scale_name} has type uint8, but the scales of {element} codes must be floats; "
                f"if it holds exponents, pass its view(ml_dtypes.{E8M0})"
            )
        scale_type = E8M0 if given_type is E8M0 else FLOAT32
        varying = {operand: shape for operand, shape in shapes.items() if shape is not None}
        if not varying:
            if blocks:
                self._require_one_block(scale_name, sizes, blocks)
            takes_zero_scales = is_decoding and add_offset is not None  # which LiteRT never has
            return Side(element, _AFFINE, (), takes_zero_scales, scale_type=scale_type)
        common, *others = set(varying.values())
        if others:
            common = np.broadcast_shapes(common, *others)
            for operand in varying:
                if isinstance(values := self.arrays[operand], np.ndarray):  # else each chunk is
                    self.arrays[operand] = np.broadcast_to(values, common)
        takes_zero_scales = is_decoding and (scale_operand in varying or add_offset is not None)
        return Side(
            element, _AFFINE, blocks or blocks_of(common), takes_zero_scales, scale_type=scale_type
        )

    def _blocked_shape(self, blocks: Shape) -> Shape:
        return Side(FLOAT32, blocks=blocks).parameter_shape(self.shape)

    def _fit(
        self, operand: Operand, name: str, value: object, axes: Shape | None, blocks: Shape
    ) -> Shape | None:
        """Adds an affine parameter, and returns its shape unless it is a single value."""
        values = self.add(operand, name, value)
        if values is None:
            return None
        found: Shape = values.shape
        if found == (0,) and 0 not in self.shape:
            raise ValueError(
                f"{name} is empty, as LiteRT reports for a tensor that is not quantized"
            )
        if axes and blocks:
            if found != self._blocked_shape(blocks):
                sizes = tuple([blocks[axis] for axis in axes])
                raise ValueError(
                    f"{name} has shape {found}, but blocks of {_as_passed(sizes)} "
                    f"along axis {_as_passed(axes)} of data of shape {self.shape} "
                    f"need shape {self._blocked_shape(blocks)}"
                )
            return found
        full = full_shape(name, found, self.shape, axes if self.shape else None, "axis")
        if full is not found:
            self.arrays[operand] = reshape_data(values, full)
        return full

    def _require_one_block(self, scale_name: str, sizes: Shape, blocks: Shape) -> None:
        self.depends_on_shape = True
        blocked = self._blocked_shape(blocks)
        if any(extent > 1 for extent in blocked):
            raise ValueError(
                f"block_size is {_as_passed(sizes)}, but {scale_name} is a single value; "
                f"drop block_size, or give {scale_name} shape {blocked}"
            )

    def add_ranges(
        self, operand: Operand, element: ElementType, ranges: object, batch_axis: object
    ) -> Side:
        values = as_ranges(ranges)
        axes = as_axes(batch_axis, len(self.shape), "batch_axis")
        found = values.shape[:-1]
        if values.size == 2:
            full = (1,) * len(self.shape) if found else ()
        else:
            full = full_shape("ranges", found, self.shape, axes, "batch_axis", (2,))
        self.names[operand] = "ranges"
        self.arrays[operand] = reshape_data(values, (*full, 2))
        return Side(element, Form.RANGE, blocks_of(full))

    def request(self, operation: Operation, dropped_axis: int | None = None) -> Request[Data]:
        added_axes = 0
        if self.out is not None:
            whole = operation.shape_of(TARGET, self.shape)
            shape = without(whole, dropped_axis)
            # As in a ufunc, `out` may have more axes than the result, if they have length 1.
            added_axes = self.out.ndim - len(shape)
            if self.out.shape != (1,) * added_axes + shape:
                raise ValueError(
                    f"out has shape {self.out.shape}, but the result has shape {shape}"
                )
            self.arrays[TARGET] = self.out.reshape(whole)
        has_blocks = operation.input.blocks or operation.output.blocks
        is_for_any_shape = not (has_blocks or operation.resizing or self.depends_on_shape)
        return Request(
            operation,
            self.shape,
            self.arrays,
            self.numbers,
            self.names,
            added_axes,
            is_for_any_shape,
            dropped_axis,
        )
