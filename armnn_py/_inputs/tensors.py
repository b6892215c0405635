"""PyTorch's tensors and dtypes, without importing it."""

import sys
from functools import cache
from typing import TYPE_CHECKING, TypeIs

import numpy as np

from .._model.types import TYPES, Array, DType

if TYPE_CHECKING:
    import torch


def is_tensor(value: object) -> TypeIs[torch.Tensor]:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def torch_type_name(value: object) -> str | None:
    """For a PyTorch dtype, the name that NumPy or ml_dtypes would give it."""
    is_dtype = isinstance(value, getattr(sys.modules.get("torch"), "dtype", ()))
    return str(value).removeprefix("torch.") if is_dtype else None


@cache
def _by_way_of_bits(dtype: torch.dtype) -> tuple[torch.dtype, DType] | None:
    """For a type that only ml_dtypes has: the integer to export it as, and its own dtype."""
    element = TYPES.get(torch_type_name(dtype) or "")
    if element is None or hasattr(np, element.name):
        return None
    return getattr(sys.modules["torch"], f"int{8 * element.size}"), element.dtype


def view_of_tensor(tensor: torch.Tensor) -> Array | None:
    """An array over the tensor's memory, if there can be one."""
    if tensor.requires_grad:
        return None if sys.modules["torch"].is_grad_enabled() else view_of_tensor(tensor.detach())
    types = _by_way_of_bits(tensor.dtype)
    try:
        return tensor.numpy() if types is None else tensor.view(types[0]).numpy().view(types[1])
    except TypeError, RuntimeError:
        return None


def note_write(tensor: torch.Tensor) -> None:
    """So that autograd refuses a gradient that needs the old values."""
    sys.modules["torch"].autograd.graph.increment_version(tensor)


def from_tensor(tensor: torch.Tensor, name: str) -> Array:
    array = view_of_tensor(tensor)
    if array is not None:
        return array
    if tensor.requires_grad and sys.modules["torch"].is_grad_enabled():
        raise TypeError(
            f"{name} is a tensor that needs gradients; pass {name}.detach(), or use torch.no_grad()"
        )
    if tensor.device.type != "cpu":
        raise TypeError(f"{name} is on the device {tensor.device}; pass {name}.cpu()")
    if tensor.is_quantized:
        raise TypeError(f"{name} is a quantized tensor; pass {name}.int_repr() and its scale")
    if tensor.is_nested or str(tensor.layout) != "torch.strided":
        raise TypeError(f"{name} is a sparse or nested tensor; pass a dense one")
    if tensor.is_neg() or tensor.is_conj():
        return from_tensor(tensor.resolve_neg().resolve_conj(), name)
    if torch_type_name(tensor.dtype) in TYPES:
        raise TypeError(f"{name} is a tensor with no memory of its own; pass a plain one")
    is_packed = str(tensor.dtype).endswith("_x2")
    remedy = "give unpack_nibbles its view(torch.uint8)" if is_packed else "convert it to float32"
    raise TypeError(f"{name} has type {tensor.dtype}, which armnn_py lacks; {remedy}")
