"""Support queries and workload creation."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from .._inputs.options import PerAxis
from .._model.faults import Fault
from .._model.functions import UnaryOperation
from .._model.messages import shown
from .._native.settings import IeeeMode
from .._run.staged import check_parameters
from . import layers
from .layers import Layer
from .tensor import TensorInfo
from .workload import BACKENDS, Workload


class UnsupportedError(ValueError):
    """Raised by ``create_…``, with the reason that the support query gives.

    >>> floats = ann.TensorInfo((2,), "float32")
    >>> ann.WorkloadFactory().create_softmax(floats, floats, axis=1)
    Traceback (most recent call last):
    armnn_py.UnsupportedError: axis is 1, but the data has 1 axes; use -1 to 0
    """

    @property
    def reason(self) -> str:
        return str(self)


@dataclass(frozen=True)
class Support:
    """The answer to a support query: true, or false with a `reason`.

    >>> two, three = ann.TensorInfo((2,), "float32"), ann.TensorInfo((3,), "float32")
    >>> ann.WorkloadFactory().is_softmax_supported(two, three)
    Support(supported=False, reason='input has shape (2,), but output has shape (3,)')
    """

    supported: bool
    reason: str = ""

    def __bool__(self) -> bool:
        return self.supported


def _validated(describe: Callable[..., Layer], *arguments: object, **options: object) -> Layer:
    try:
        with IeeeMode():
            layer = describe(*arguments, **options)
            check_parameters(layer.request)
    except Fault as fault:
        raise UnsupportedError(str(fault.error(layer.request))) from None
    except (TypeError, ValueError, ArithmeticError, ImportError, RuntimeError) as error:
        raise UnsupportedError(str(error)) from None
    return layer


def _support(describe: Callable[..., Layer], *arguments: object) -> Support:
    try:
        _validated(describe, *arguments)
    except UnsupportedError as error:
        return Support(False, error.reason)
    return Support(True)


@dataclass(frozen=True)
class WorkloadFactory:
    """Makes workloads for a backend: "CpuAcc", the C kernels, or "CpuRef", plain NumPy.

    Each ``create_…`` succeeds exactly when its ``is_…_supported``, which never raises, is true.

    >>> factory = ann.WorkloadFactory("CpuRef")
    >>> reals, codes = ann.TensorInfo((2,), "float32"), ann.TensorInfo((2,), "int8", scale=0.5)
    >>> bool(factory.is_quantize_supported(reals, codes))
    True
    >>> factory.create_quantize(reals, codes, rounding="half_away")([1.25, -1.25])
    array([ 3, -3], dtype=int8)
    """

    backend: str = "CpuAcc"

    def __post_init__(self) -> None:
        if not isinstance(self.backend, str) or self.backend not in BACKENDS:
            raise ValueError(
                f"backend is {shown(self.backend)}, but must be one of {tuple(BACKENDS)}"
            )

    def __reduce__(self) -> tuple[object, ...]:
        return WorkloadFactory, (self.backend,)

    def _create(
        self, describe: Callable[..., Layer], *arguments: object, **options: object
    ) -> Workload:
        layer = _validated(describe, *arguments, **options)
        # A pickle holds this call, and so names nothing private.
        creation = partial(
            getattr(self, f"create_{describe.__name__}"), *arguments, **copy.deepcopy(options)
        )
        return Workload(self.backend, layer, creation)

    def is_quantize_supported(
        self, input: TensorInfo, output: TensorInfo, *, rounding: str = "half_even"
    ) -> Support:
        """Whether `create_quantize` would succeed.

        >>> reals, codes = ann.TensorInfo((1, 2), "float32"), ann.TensorInfo((1, 2), "uint8", 0.5)
        >>> bool(ann.WorkloadFactory().is_quantize_supported(reals, codes))
        True
        """
        return _support(layers.quantize, input, output, rounding)

    def create_quantize(
        self, input: TensorInfo, output: TensorInfo, *, rounding: str = "half_even"
    ) -> Workload:
        """Floats, or other codes, to codes. Arm NN's reference rounds "half_away".

        >>> reals, codes = ann.TensorInfo((1, 2), "float32"), ann.TensorInfo((1, 2), "uint8", 0.5)
        >>> ann.WorkloadFactory().create_quantize(reals, codes)([[1, 2]])
        array([[2, 4]], dtype=uint8)
        """
        return self._create(layers.quantize, input, output, rounding=rounding)

    def is_dequantize_supported(self, input: TensorInfo, output: TensorInfo) -> Support:
        """Whether `create_dequantize` would succeed.

        >>> reals, codes = ann.TensorInfo((1, 2), "float32"), ann.TensorInfo((1, 2), "uint8", 0.5)
        >>> bool(ann.WorkloadFactory().is_dequantize_supported(codes, reals))
        True
        """
        return _support(layers.dequantize, input, output)

    def create_dequantize(self, input: TensorInfo, output: TensorInfo) -> Workload:
        """Codes to floats.

        >>> reals, codes = ann.TensorInfo((1, 2), "float32"), ann.TensorInfo((1, 2), "uint8", 0.5)
        >>> ann.WorkloadFactory().create_dequantize(codes, reals)([[2, 4]])
        array([[1., 2.]], dtype=float32)
        """
        return self._create(layers.dequantize, input, output)

    def is_quantize_minmax_supported(
        self,
        input: TensorInfo,
        output: TensorInfo,
        ranges: TensorInfo,
        *,
        batch_axis: PerAxis = 0,
    ) -> Support:
        """Whether `create_quantize_minmax` would succeed.

        >>> reals, codes = ann.TensorInfo((1, 2), "float32"), ann.TensorInfo((1, 2), "uint8")
        >>> bool(ann.WorkloadFactory().is_quantize_minmax_supported(reals, codes, reals))
        True
        """
        return _support(layers.quantize_minmax, input, output, ranges, batch_axis)

    def create_quantize_minmax(
        self,
        input: TensorInfo,
        output: TensorInfo,
        ranges: TensorInfo,
        *,
        batch_axis: PerAxis = 0,
    ) -> Workload:
        """Floats to two outputs: min/max codes, and their ranges in the compact form (N, 2).

        >>> reals, codes = ann.TensorInfo((1, 2), "float32"), ann.TensorInfo((1, 2), "uint8")
        >>> ann.WorkloadFactory().create_quantize_minmax(reals, codes, reals)([[7, 3]])
        MinMaxCodes(codes=array([[255,   0]], dtype=uint8), ranges=array([[3., 7.]], ...))
        """
        return self._create(layers.quantize_minmax, input, output, ranges, batch_axis=batch_axis)

    def is_dequantize_minmax_supported(
        self,
        input: TensorInfo,
        ranges: TensorInfo,
        output: TensorInfo,
        *,
        batch_axis: PerAxis = 0,
    ) -> Support:
        """Whether `create_dequantize_minmax` would succeed.

        >>> reals, codes = ann.TensorInfo((1, 2), "float32"), ann.TensorInfo((1, 2), "uint8")
        >>> bool(ann.WorkloadFactory().is_dequantize_minmax_supported(codes, reals, reals))
        True
        """
        return _support(layers.dequantize_minmax, input, ranges, output, batch_axis)

    def create_dequantize_minmax(
        self,
        input: TensorInfo,
        ranges: TensorInfo,
        output: TensorInfo,
        *,
        batch_axis: PerAxis = 0,
    ) -> Workload:
        """Two inputs, min/max codes and their ranges in the compact form (N, 2), to floats.

        >>> reals, codes = ann.TensorInfo((1, 2), "float32"), ann.TensorInfo((1, 2), "uint8")
        >>> workload = ann.WorkloadFactory().create_dequantize_minmax(codes, reals, reals)
        >>> workload([[255, 0]], [[3, 7]])
        array([[7., 3.]], dtype=float32)
        """
        return self._create(layers.dequantize_minmax, input, ranges, output, batch_axis=batch_axis)

    def is_elementwise_unary_supported(
        self, operation: UnaryOperation, input: TensorInfo, output: TensorInfo
    ) -> Support:
        """Whether `create_elementwise_unary` would succeed.

        >>> neg, reals = ann.UnaryOperation.Neg, ann.TensorInfo((1, 2), "float32")
        >>> bool(ann.WorkloadFactory().is_elementwise_unary_supported(neg, reals, reals))
        True
        """
        return _support(layers.elementwise_unary, operation, input, output)

    def create_elementwise_unary(
        self, operation: UnaryOperation, input: TensorInfo, output: TensorInfo
    ) -> Workload:
        """A `UnaryOperation` from floats or codes to floats or codes.

        >>> neg, reals = ann.UnaryOperation.Neg, ann.TensorInfo((1, 2), "float32")
        >>> ann.WorkloadFactory().create_elementwise_unary(neg, reals, reals)([[1, 2]])
        array([[-1., -2.]], dtype=float32)
        """
        return self._create(layers.elementwise_unary, operation, input, output)

    def is_softmax_supported(
        self, input: TensorInfo, output: TensorInfo, *, axis: int = -1, beta: float = 1.0
    ) -> Support:
        """Whether `create_softmax` would succeed.

        >>> reals = ann.TensorInfo((1, 2), "float32")
        >>> bool(ann.WorkloadFactory().is_softmax_supported(reals, reals))
        True
        """
        return _support(layers.softmax, input, output, axis, beta)

    def create_softmax(
        self, input: TensorInfo, output: TensorInfo, *, axis: int = -1, beta: float = 1.0
    ) -> Workload:
        """Softmax from floats or codes to floats or codes.

        >>> reals = ann.TensorInfo((1, 2), "float32")
        >>> ann.WorkloadFactory().create_softmax(reals, reals)([[4, 4]])
        array([[0.5, 0.5]], dtype=float32)
        """
        return self._create(layers.softmax, input, output, axis=axis, beta=beta)

    def is_log_softmax_supported(
        self, input: TensorInfo, output: TensorInfo, *, axis: int = -1, beta: float = 1.0
    ) -> Support:
        """Whether `create_log_softmax` would succeed.

        >>> reals = ann.TensorInfo((1, 2), "float32")
        >>> bool(ann.WorkloadFactory().is_log_softmax_supported(reals, reals))
        True
        """
        return _support(layers.log_softmax, input, output, axis, beta)

    def create_log_softmax(
        self, input: TensorInfo, output: TensorInfo, *, axis: int = -1, beta: float = 1.0
    ) -> Workload:
        """The log of `create_softmax`'s result, computed as `log_softmax` does.

        >>> reals = ann.TensorInfo((1, 2), "float32")
        >>> ann.WorkloadFactory().create_log_softmax(reals, reals)([[200, 0]])
        array([[   0., -200.]], dtype=float32)
        """
        return self._create(layers.log_softmax, input, output, axis=axis, beta=beta)

    def is_argmax_supported(
        self, input: TensorInfo, output: TensorInfo, *, axis: int = -1
    ) -> Support:
        """Whether `create_argmax` would succeed.

        >>> scores, best = ann.TensorInfo((1, 300), "float32"), ann.TensorInfo((1,), "uint8")
        >>> ann.WorkloadFactory().is_argmax_supported(scores, best).reason
        'output has type uint8, but axis 1 has indices up to 299; use a wider type'
        """
        return _support(layers.argmax, input, output, axis)

    def create_argmax(self, input: TensorInfo, output: TensorInfo, *, axis: int = -1) -> Workload:
        """`argmax` of floats or codes. The output is integers with no scale, and lacks the axis.

        >>> scores, best = ann.TensorInfo((1, 3), "int8", 0.1), ann.TensorInfo((1,), "int32")
        >>> ann.WorkloadFactory().create_argmax(scores, best)([[4, 9, -2]]).tolist()
        [1]
        """
        return self._create(layers.argmax, input, output, axis=axis)
