"""Builds a LiteRT model of one operator, so that examples and benchmarks need no download."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import armnn_py as ann


def _filled(table: Any, **fields: Any) -> Any:
    vars(table).update(fields)
    return table


def _tensor(name: str, info: ann.TensorInfo) -> Any:
    kind = getattr(schema.TensorType, info.dtype.name.upper())
    tensor = _filled(schema.TensorT(), name=name, shape=np.int32(info.shape), type=kind)
    if info.scale is not None:
        tensor.quantization = _filled(
            schema.QuantizationParametersT(), scale=[info.scale], zeroPoint=[info.offset]
        )
    return tensor


def one_operator(
    name: str,
    source: ann.TensorInfo,
    result: ann.TensorInfo,
    threads: int = 1,
    kernels: OpResolverType = OpResolverType.AUTO,
) -> Interpreter:
    """An interpreter, with its tensors allocated, for a builtin such as "EXP"."""
    code = getattr(schema.BuiltinOperator, name)
    operator = _filled(schema.OperatorT(), inputs=[0], outputs=[1])
    if name == "SOFTMAX":
        operator.builtinOptionsType = schema.BuiltinOptions.SoftmaxOptions
        operator.builtinOptions = _filled(schema.SoftmaxOptionsT(), beta=1.0)
    tensors = [_tensor("input", source), _tensor("output", result)]
    model = _filled(
        schema.ModelT(),
        version=3,
        buffers=[schema.BufferT()],
        operatorCodes=[
            _filled(schema.OperatorCodeT(), builtinCode=code, deprecatedBuiltinCode=min(code, 127))
        ],
        subgraphs=[
            _filled(
                schema.SubGraphT(), tensors=tensors, inputs=[0], outputs=[1], operators=[operator]
            )
        ],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    interpreter = Interpreter(
        model_content=bytes(builder.Output()),
        num_threads=threads,
        experimental_op_resolver_type=kernels,
    )
    interpreter.allocate_tensors()
    return interpreter
