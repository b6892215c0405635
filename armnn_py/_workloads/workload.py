"""A validated layer on a backend, ready to run."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._inputs.arrays import (
    as_array,
    as_codes,
    as_out,
    is_untyped,
    narrow_numbers,
    require_distinct,
)
from .._inputs.tensors import is_tensor, note_write
from .._model.messages import shortened, shown
from .._model.operation import SOURCE, TARGET, Kind, Operand
from .._model.request import Request
from .._model.types import FLOATS, Array, element_type
from .._native.jobs import NO_MEMORY, Job, is_dense
from .._native.memory import release_memory
from .._native.settings import IeeeMode
from .._ops.minmax import MinMaxCodes
from .._run.direct import job_for, memory_order, with_dense_parameters
from .._run.entry import entry
from .._run.in_memory import raise_error_for, run_in_c
from .._run.reference import run_reference
from .._run.staged import overlap
from .layers import Layer
from .profiler import open_profiles, record
from .tensor import TensorInfo, element_of

BACKENDS = {"CpuAcc": run_in_c, "CpuRef": run_reference}


class _Binding(NamedTuple):
    run: Callable[[], int]  # returns C's result
    request: Request[Array]
    job: Job | None = None
    arguments: tuple[Sequence[object], Sequence[object]] = (), ()  # of `bind`, if one is a tensor


_TENSOR_MOVED = -1  # in place of C's result


def _guard_tensors(
    binding: _Binding, inputs: Sequence[object], outputs: Sequence[object]
) -> _Binding:
    """A tensor can move its data, as in `share_memory_`, which frees the memory that is bound."""
    tensors = [value for value in (*inputs, *outputs) if is_tensor(value)]
    if not tensors:
        return binding
    written_tensors = [value for value in outputs if is_tensor(value)]

    def get_locations() -> list[object]:
        return [(tensor.data_ptr(), tensor.shape, tensor.stride()) for tensor in tensors]

    bound_locations = get_locations()

    def run() -> int:
        if get_locations() != bound_locations:
            return _TENSOR_MOVED
        for tensor in written_tensors:
            note_write(tensor)
        return binding.run()

    return binding._replace(run=run, arguments=(tuple(inputs), tuple(outputs)))


def _unbound() -> int:
    raise ValueError("execute() has no arrays to run on; call bind(inputs, outputs) first")


def _as_input(value: object, info: TensorInfo, name: str) -> Array:
    """Python numbers take the tensor's type."""
    element = element_of(info.data_type)
    if not is_untyped(value) or not (element.is_minifloat or element in FLOATS.members):
        return as_array(as_codes(value, name, candidates=(element,)), name)
    numbers = as_array(value, name)
    if not element.is_minifloat:
        return narrow_numbers(numbers, element.dtype, name)
    with IeeeMode():
        array = numbers.astype(element.dtype)
        is_exact = ((array.astype(float) == numbers) | (np.isnan(array) & np.isnan(numbers))).all()
    if not is_exact:
        raise ValueError(f"{name} holds numbers that are not {element} codes; quantize them first")
    return array


def _fitting(array: Array, info: TensorInfo, name: str) -> Array:
    if element_type(array.dtype) is not element_of(info.data_type):
        raise TypeError(
            f"{name} has type {shortened(array.dtype)}, "
            f"but the workload was created for {info.dtype}"
        )
    if array.shape != info.shape:
        raise ValueError(
            f"{name} has shape {array.shape}, but the workload was created for {shown(info.shape)}"
        )
    return array


def _as_list(arrays: object, infos: tuple[TensorInfo, ...], name: str) -> Sequence[object]:
    if not isinstance(arrays, list | tuple) or len(arrays) != len(infos):
        found = len(arrays) if isinstance(arrays, list | tuple) else f"a {type(arrays).__name__}"
        raise TypeError(f"{name} must be a list or tuple of {len(infos)}, but got {found}")
    return arrays


def _as_outputs(outs: object, infos: tuple[TensorInfo, ...], name: str) -> list[Array]:
    return [
        _fitting(as_out(out, f"{name}[{i}]"), infos[i], f"{name}[{i}]")
        for i, out in enumerate(_as_list(outs, infos, name))
    ]


def _ranges_operand(layer: Layer) -> Operand:
    return Operand.OUTPUT_RANGES if len(layer.outputs) > 1 else Operand.INPUT_RANGES


def _request(layer: Layer, x: Array, ranges: Array | None, out: object) -> Request[Array]:
    """The layer's request on these arrays."""
    arrays = {SOURCE: _fitting(x, layer.inputs[0], "input")}
    if out is not None:
        target = _fitting(as_out(out), layer.outputs[0], "out")
        arrays[TARGET] = target.reshape(layer.request.operation.shape_of(TARGET, x.shape))
    if ranges is not None:
        operand = _ranges_operand(layer)
        _fitting(ranges, (*layer.inputs[1:], *layer.outputs[1:])[0], "ranges")
        items = layer.request.operation.side_of(operand).parameter_shape(x.shape)
        arrays[operand] = ranges.reshape(*items, 2)
    request = layer.request.with_arrays(arrays)
    request.dropped_axis = layer.request.dropped_axis
    return request


class Workload:
    """One operation on tensors of fixed shape and type, made by a `WorkloadFactory`.

    Call it like a function, or `bind` arrays once and `execute` on them many times. `inputs` and
    `outputs` are its tensors. A pickle keeps everything but the binding.

    >>> codes = ann.TensorInfo((2,), ann.DataType.QAsymmU8, scale=0.5, offset=1)
    >>> workload = ann.WorkloadFactory().create_dequantize(codes, ann.TensorInfo((2,), "float32"))
    >>> workload(np.array([1, 4], np.uint8))
    array([0. , 1.5], dtype=float32)
    """

    def __init__(self, backend: str, layer: Layer, creation: partial[Workload]) -> None:
        self.name = layer.name
        self.backend = backend
        self.inputs = layer.inputs
        self.outputs = layer.outputs
        self._layer = layer
        self._creation = creation
        self._binding = _Binding(_unbound, layer.request)
        self._own = (*layer.request.arrays, *layer.request.numbers)
        operands = {"x": SOURCE, "ranges": _ranges_operand(layer), "out": TARGET}
        as_entry = entry(MinMaxCodes, BACKENDS[backend], self._own, **operands)
        self._entry = as_entry(partial(_request, layer))

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self._creation.keywords.items())
        inputs, outputs = (", ".join(map(repr, infos)) for infos in (self.inputs, self.outputs))
        return f"<{self.name} workload on {self.backend}{options}: {inputs} -> {outputs}>"

    def __reduce__(self) -> tuple[object, ...]:
        return self._creation, ()

    def __call__(self, *inputs: object, out: object = None) -> Any:
        """Run on arrays of any layout. With two outputs, `out` and the result are pairs."""
        if open_profiles:
            return self._record(partial(self._run, inputs, out))
        return self._run(inputs, out)

    def _record[T](self, run: Callable[[], T]) -> T:
        return record(self.name, self.backend, math.prod(self.inputs[0].shape), run)

    def _run(self, inputs: Sequence[object], out: object) -> object:
        if len(inputs) != len(self.inputs):
            raise TypeError(
                f"a {self.name} workload takes {len(self.inputs)} inputs, but got {len(inputs)}"
            )
        x = inputs[0]
        if type(x) is not np.ndarray:
            x = _as_input(x, self.inputs[0], "input")
            if self._layer.request.operation.kind is Kind.ARGMAX and is_untyped(inputs[0]):
                require_distinct(inputs[0], x, "input")
        if len(self.outputs) == 1:
            ranges = _as_input(inputs[1], self.inputs[1], "ranges") if len(inputs) > 1 else None
            return self._entry(x, ranges, out)
        if out is None:
            codes, ranges = self._entry(x, None, None)
            return MinMaxCodes(codes, ranges.reshape(self.outputs[1].shape))
        codes, ranges = _as_outputs(out, self.outputs, "out")
        if overlap(codes, ranges):
            raise ValueError("out[0] and out[1] overlap; pass separate arrays")
        self._entry(x, ranges, codes)
        return MinMaxCodes._make(_as_list(out, self.outputs, "out"))

    def bind(self, inputs: Sequence[object], outputs: Sequence[object]) -> None:
        """Keep these arrays, without copying them, for `execute`.

        They must be dense and in one memory order. An output may be the input, if their elements
        are the same size. For a buffer that a runtime only lends, call the workload with `out`.

        >>> info, x = ann.TensorInfo((2,), "float32"), np.array([1, -2], np.float32)
        >>> factory = ann.WorkloadFactory()
        >>> workload = factory.create_elementwise_unary(ann.UnaryOperation.Neg, info, info)
        >>> workload.bind([x], [x])
        >>> workload.execute()
        >>> x
        array([-1.,  2.], dtype=float32)
        """
        sources = []
        for i, value in enumerate(_as_list(inputs, self.inputs, "inputs")):
            name = f"inputs[{i}]"
            array = as_array(value, name)
            if array.size and not np.may_share_memory(array, as_array(value, name)):
                raise TypeError(
                    f"{name} is a {type(value).__name__}, which would be copied; pass an array"
                )
            sources.append(_fitting(array, self.inputs[i], name))
        targets = _as_outputs(outputs, self.outputs, "outputs")
        # Views, so that the binding does not change if the caller reshapes an array in place.
        binding = self._bound([a.view() for a in sources], [a.view() for a in targets])
        self._binding = _guard_tensors(binding, inputs, outputs)

    def _bound(self, inputs: list[Array], outputs: list[Array]) -> _Binding:
        ranges = next(iter(inputs[1:] + outputs[1:]), None)
        request = _request(self._layer, inputs[0], ranges, outputs[0])
        with IeeeMode():
            ordered = with_dense_parameters(request.transposed(memory_order(request)), self._own)
        if not all(map(is_dense, ordered.arrays.values())):
            raise ValueError(
                "bind needs dense, aligned, native arrays in one memory order; "
                "use np.ascontiguousarray, or call the workload, which takes any layout"
            )
        job = job_for(ordered)
        if job is not None and not job.is_direct():
            raise ValueError("bound arrays overlap; pass separate ones, or call the workload")
        if job is not None and BACKENDS[self.backend] is run_in_c:
            if len(inputs) == 1:  # ranges may change between runs
                job.keep_table()
                job.skip_checks()
            return _Binding(job.runner(), request, job)

        def run() -> int:
            self._entry(inputs[0], ranges, outputs[0])
            return 0

        return _Binding(run, request)

    def execute(self) -> None:
        """Run on what the bound arrays hold now.

        >>> info, y = ann.TensorInfo((2,), "float32"), np.empty(2, np.float32)
        >>> workload = ann.WorkloadFactory().create_softmax(info, info)
        >>> workload.bind([np.zeros(2, np.float32)], [y])
        >>> workload.execute()
        >>> y
        array([0.5, 0.5], dtype=float32)
        """
        binding = self._binding
        if failure := self._record(binding.run) if open_profiles else binding.run():
            self._handle_failure(failure)

    def _handle_failure(self, failure: int) -> None:
        """Runs again after the two failures that wrote nothing and can be repaired."""
        if failure == _TENSOR_MOVED:
            self.bind(*self._binding.arguments)
            failure = self._binding.run()
        if failure == NO_MEMORY:
            release_memory()
            failure = self._binding.run()
        raise_error_for(failure, self._binding.request)
