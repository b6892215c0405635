"""The peers that are installed, and one-operation models for the two that need a model."""

import importlib
import importlib.metadata
import importlib.util
from typing import Any

import numpy as np

from .timing import Call

DISTRIBUTIONS = {
    "torch": "torch",
    "onnx": "onnx",
    "onnxruntime": "onnxruntime",
    "ai_edge_litert": "ai-edge-litert",
    "cv2": "opencv-python-headless",
    "faiss": "faiss-cpu",
    "ml_dtypes": "ml_dtypes",
    "xarray": "xarray",
    "numcodecs": "numcodecs",
    "gguf": "gguf",
}


def optional(name: str) -> Any:
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


torch, onnx, onnxruntime, litert, cv2, faiss, ml_dtypes, xarray, numcodecs, gguf = map(
    optional, DISTRIBUTIONS
)


def versions() -> dict[str, str]:
    wanted = {"numpy", "torchao", *DISTRIBUTIONS.values()}
    return {
        each.name: each.version
        for each in importlib.metadata.distributions()
        if each.name in wanted
    }


def set_threads(count: int) -> None:
    if torch:
        torch.set_num_threads(count)
    if cv2:
        cv2.setNumThreads(count)
    if faiss:
        faiss.omp_set_num_threads(count)


def onnx_runtime(
    body: str,
    inputs: dict[str, np.ndarray],
    constants: dict[str, Any],
    threads: int,
    out: np.ndarray | None = None,
) -> Call:
    """Runs nodes in ONNX's text form that end in `y`; into `out`, through a binding, if given."""
    graph = onnx.helper.make_graph(
        [onnx.parser.parse_node(line) for line in body.split(";")],
        "job",
        [
            onnx.helper.make_tensor_value_info(
                name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
            )
            for name, array in inputs.items()
        ],
        [onnx.helper.make_empty_tensor_value_info("y")],
        [
            onnx.numpy_helper.from_array(np.asarray(value), name)
            for name, value in constants.items()
        ],
    )
    model = onnx.helper.make_model(
        graph, opset_imports=[onnx.helper.make_opsetid("", 21)], ir_version=10
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    if out is None:
        return lambda: session.run(["y"], inputs)
    binding = session.io_binding()
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    binding.bind_output("y", "cpu", 0, out.dtype, out.shape, out.ctypes.data)
    return lambda: session.run_with_iobinding(binding) or out
