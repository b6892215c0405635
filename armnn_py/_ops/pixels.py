"""Pixels to a model's input."""

from numpy import ndarray
from numpy.typing import ArrayLike

from .._inputs.arrays import Out, as_array, as_data
from .._inputs.operands import ENCODING, Operands, as_parameter, require_no_zero_point, values_side
from .._inputs.options import TypeLike, as_encoding, as_flag, result_type
from .._inputs.shapes import blocks_along
from .._model.operation import SOURCE, TARGET, Form, Kind, Operand, Operation, Side
from .._model.request import Request, is_lazy
from .._model.types import CODES, FLOAT32, FLOATS, Array, Data, working_type
from .._run.entry import entry


def normalize(
    image: ArrayLike,
    mean: ArrayLike,
    std: ArrayLike,
    *,
    scale: ArrayLike | None = None,
    zero_point: ArrayLike = 0,
    dtype: TypeLike = None,
    channels_first: bool = False,
    reverse_channels: bool = False,
    rounding: str = "half_even",
    out: Out = None,
) -> Array:
    """``(pixel - mean[c]) / std[c]`` for an image (..., H, W, C), quantized if given a `scale`.

    `mean` and `std` are in the pixels' own units and the result's channel order.
    `reverse_channels` swaps BGR and RGB; `channels_first` gives (..., C, H, W). The result is in C
    order. `rounding` is as in `quantize`. Views such as ``bgra[..., 2::-1]``, and an `out` inside a
    larger canvas, need no copy.

    >>> bgr = np.array([[[0, 128, 255]]], np.uint8)
    >>> ann.normalize(bgr, 128, 128, scale=1 / 128, dtype="int8", reverse_channels=True)
    array([[[ 127,    0, -128]]], dtype=int8)
    """
    data = image if type(image) is ndarray else as_data(image, "image")
    return _normalize(
        data, mean, std, scale, zero_point, dtype, channels_first, reverse_channels, rounding, out
    )


def _add_per_channel(operands: Operands, operand: Operand, name: str, value: object) -> bool:
    """Whether there is a value for each channel."""
    values = operands.add(operand, name, as_array(value, name) if is_lazy(value) else value)
    if values is None:
        return False
    channels = operands.shape[-1]
    if values.shape[-1] != channels or values.size != channels:
        raise ValueError(
            f"{name} has shape {values.shape}, but must be one number, or {channels}: one a channel"
        )
    operands.arrays[operand] = values.reshape((1,) * (len(operands.shape) - 1) + (channels,))
    return True


def _output_side(operands: Operands, scale: object, zero_point: object, dtype: object) -> Side:
    if scale is None:
        require_no_zero_point(zero_point)
        return Side(result_type(dtype, operands.out, FLOATS, FLOAT32, "codes need a scale"))
    element = result_type(dtype, operands.out, CODES, None, "drop scale for floats")
    parameters = as_parameter(scale, "scale"), as_parameter(zero_point, "zero_point")
    if any(not isinstance(each, float) and each.size != 1 for each in parameters):
        raise ValueError("scale and zero_point must be single values; vary std and mean by channel")
    return operands.add_affine(ENCODING, element, scale, zero_point)


@entry(
    ndarray,
    image=SOURCE,
    mean=Operand.INPUT_OFFSET,
    std=Operand.INPUT_SCALE,
    scale=Operand.OUTPUT_SCALE,
    zero_point=Operand.OUTPUT_OFFSET,
    out=TARGET,
)
def _normalize(
    image: Data,
    mean: object,
    std: object,
    scale: object,
    zero_point: object,
    dtype: object,
    channels_first: object,
    reverse_channels: object,
    rounding: object,
    out: object,
) -> Request[Data]:
    shape = image.shape
    if len(shape) < 3:
        raise ValueError(
            f"image has shape {shape}, but needs (..., H, W, C); for grey, pass image[..., None]"
        )
    if as_flag(reverse_channels, "reverse_channels") and shape[-1] != 3:
        remedy = "; for BGRA, drop it and pass image[..., 2::-1]" if shape[-1] == 4 else ""
        raise ValueError(f"reverse_channels needs 3 channels, but image has {shape[-1]}{remedy}")
    operands = Operands(shape, image, out)
    operands.depends_on_shape = True
    pixel = values_side(image, "image").type
    has_stds = _add_per_channel(operands, Operand.INPUT_SCALE, "std", std)
    has_means = _add_per_channel(operands, Operand.INPUT_OFFSET, "mean", mean)
    channel_axis = len(shape) - 1
    blocks = blocks_along((channel_axis,), len(shape)) if has_stds or has_means else ()
    output = _output_side(operands, scale, zero_point, dtype)
    encoding = as_encoding(output.type, rounding)
    if scale is None and rounding != "half_even":
        raise ValueError(f"rounding is {rounding!r}, but only codes take one; pass a scale")
    operation = Operation(
        Kind.PIXELS,
        Side(pixel, Form.STANDARD, blocks),
        output,
        encoding,
        axis=channel_axis,
        channels_first=as_flag(channels_first, "channels_first"),
        reverse_channels=bool(reverse_channels),
        working=working_type(image.dtype),
    )
    return operands.request(operation)
