"""Against the ONNX standard's node tests, and against ONNX Runtime near ties."""

import warnings

import numpy as np
import pytest

import armnn_py as ann
from helpers import assert_same, f32, near_ties, random_codes, random_zero_points, signed_scales

onnx = pytest.importorskip("onnx")


def axes(attributes, scale):
    return (
        {}
        if scale.size == 1
        else {"axis": attributes.get("axis", 1), "block_size": attributes.get("block_size")}
    )


def quantize_linear(attributes, x, scale, zero_point=None):
    stated = onnx.helper.tensor_dtype_to_np_dtype(
        attributes.get("output_dtype", onnx.TensorProto.UINT8)
    )
    dtype, zero_point = (stated, 0) if zero_point is None else (zero_point.dtype, zero_point)
    return ann.quantize(x, scale, zero_point, dtype, **axes(attributes, scale))


def dequantize_linear(attributes, codes, scale, zero_point=0):
    return ann.dequantize(codes, scale, zero_point, dtype=scale.dtype, **axes(attributes, scale))


QUANTIZERS = {
    "QuantizeLinear": quantize_linear,
    "DequantizeLinear": dequantize_linear,
    "DynamicQuantizeLinear": lambda _, x: ann.quantize_dynamic(x, "uint8"),
}
MATH = {
    "Exp": lambda _, x: ann.exp(x),
    "Abs": lambda _, x: ann.abs(x),
    "Neg": lambda _, x: ann.neg(x),
    "Sigmoid": lambda _, x: ann.sigmoid(x),
    "Softmax": lambda attributes, x: ann.softmax(x, attributes.get("axis", -1)),
    "LogSoftmax": lambda attributes, x: ann.log_softmax(
        x, attributes.get("axis", -1), dtype="float32" if x.dtype == float else None
    ),
    "Log": lambda _, x: ann.log(x),
    "Sqrt": lambda _, x: ann.sqrt(x),
}


def argmax(attributes, x):
    axis = attributes.get("axis", 0)
    best = ann.argmax(x, axis)
    return np.expand_dims(best, axis) if attributes.get("keepdims", 1) else best


SELECTIONS = {
    "ArgMax": argmax,
    "TopK": lambda attributes, x, k: ann.top_k(x, k[0], attributes.get("axis", -1)),
}
OPERATORS = QUANTIZERS | MATH | SELECTIONS


def is_ours(case):
    """We select neither the least values nor the last of a tie, and not from 64-bit integers."""
    node, *others = case.model.graph.node
    attributes = {each.name: each.i for each in node.attribute}
    if others or attributes.get("select_last_index") or attributes.get("largest") == 0:
        return False
    if node.op_type in SELECTIONS:
        return case.data_sets[0][0][0].dtype.name not in ("int64", "uint64")
    return node.op_type in OPERATORS


@pytest.fixture(scope="module")
def node_tests():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    return list(filter(is_ours, cases))


def as_arrays(values):
    return tuple(
        onnx.numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else np.asarray(v)
        for v in values
    )


def test_node_tests(node_tests, isa):
    assert len(node_tests) >= 65
    assert {case.model.graph.node[0].op_type for case in node_tests} == OPERATORS.keys()
    for case in node_tests:
        print(case.name)
        (node,) = case.model.graph.node
        attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
        for inputs, outputs in case.data_sets:
            got, want = (
                OPERATORS[node.op_type](attributes, *as_arrays(inputs)),
                as_arrays(outputs),
            )
            if node.op_type not in MATH:
                assert_same(got if isinstance(got, tuple) else (got,), want)
            else:
                wanted = want[0].astype(got.dtype)
                np.testing.assert_allclose(got, wanted, rtol=1e-5, strict=True)


def create_session(model):
    return pytest.importorskip("onnxruntime").InferenceSession(model.SerializeToString())


def run_node(operator, inputs, outputs=1, **attributes):
    helper, feed = onnx.helper, {f"x{i}": np.asarray(value) for i, value in enumerate(inputs)}
    results = [f"y{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(operator, feed, results, **attributes)],
        operator,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ],
        map(helper.make_empty_tensor_value_info, results),
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    found = create_session(model).run(None, feed)
    return tuple(found) if outputs > 1 else found[0]


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16"])
def test_onnx_runtime_near_ties(rng, dtype, isa):
    scales, zero_points = signed_scales(rng, 12), random_zero_points(rng, 12, dtype).astype(dtype)
    x = np.stack([near_ties(scale).ravel() for scale in scales])
    for row, scale, zero_point in zip(x, scales, zero_points, strict=True):
        assert_same(
            ann.quantize(row, scale, zero_point, dtype),
            run_node("QuantizeLinear", [row, scale, zero_point]),
        )
    for data, axis in ((x, 0), (x.T.copy(), 1)):
        want = run_node("QuantizeLinear", [data, scales, zero_points], axis=axis)
        assert_same(ann.quantize(data, scales, zero_points, dtype, axis=axis), want)
        codes = random_codes(rng, data.shape, dtype)
        want = run_node("DequantizeLinear", [codes, scales, zero_points], axis=axis)
        assert_same(ann.dequantize(codes, scales, zero_points, axis=axis), want)


def test_onnx_runtime_dynamic_near_ties(rng, isa):
    for _ in range(20):
        ends = f32([-rng.uniform(0, 9), rng.uniform(0, 9)])
        x = np.append(near_ties(ann.affine_params(ends, "uint8").scale).clip(*ends), ends)
        assert_same(ann.quantize_dynamic(x, "uint8"), run_node("DynamicQuantizeLinear", [x], 3))


def run_graph(nodes, initializers, outputs):
    helper = onnx.helper
    results = map(helper.make_empty_tensor_value_info, outputs)
    graph = helper.make_graph(nodes, "graph", [], results, initializers)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    return create_session(model).run(None, {})


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float8_e5m2"])
def test_onnx_runtime_keeps_the_sign_of_zero_in_float8(dtype, isa):
    x = f32([-0.0, 0, -1e-20, 3])
    for scale in f32([0.5, -0.5]):
        arrays = {"x": x, "s": scale, "z": np.zeros((), dtype)}
        tensors = [onnx.numpy_helper.from_array(np.asarray(a), name) for name, a in arrays.items()]
        nodes = ["q = QuantizeLinear(x, s, z)", "y = Cast <to=1> (q)"]
        (want,) = run_graph(map(onnx.parser.parse_node, nodes), tensors, ["y"])
        assert_same(f32(ann.quantize(x, scale, dtype=dtype)), want)


def test_a_float16_scale_divides_in_float32_where_the_standard_divides_in_float16(rng):
    from onnx.reference import ReferenceEvaluator

    x, scale, zero = rng.normal(size=100_000).astype("float16"), np.float16(0.0213), np.int8(0)
    ours = ann.quantize(x, scale, zero, "int8")
    assert_same(ours, run_node("QuantizeLinear", [x, scale, zero]))
    node = onnx.parser.parse_node("y = QuantizeLinear(x, s, z)")
    (standard,) = ReferenceEvaluator(node).run(None, {"x": x, "s": scale, "z": np.array(zero)})
    assert np.abs(f32(ours) - standard).max() == 1
    assert 0.005 < np.mean(ours != standard) < 0.02


@pytest.fixture(scope="module")
def int4_weights():
    """(packed codes, shape, scales, axes, ONNX Runtime's values) for each matrix of a model."""
    pytest.importorskip("onnxruntime")
    pytest.importorskip("onnx_ir")
    hub = pytest.importorskip("huggingface_hub")
    from onnxruntime.quantization import QuantFormat
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    model = onnx.load(hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    quantizer = MatMulNBitsQuantizer(
        model, block_size=32, is_symmetric=True, quant_format=QuantFormat.QDQ
    )
    quantizer.process()
    graph = quantizer.model.model.graph
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    weights = []
    for node in graph.node:
        if node.op_type == "DequantizeLinear":
            codes, scales = (tensors[name] for name in node.input)
            (values,) = run_graph([node], [codes, scales], node.output)
            attributes = {each.name: each.i for each in node.attribute}
            scales = onnx.numpy_helper.to_array(scales)
            weights.append((codes.raw_data, tuple(codes.dims), scales, attributes, values))
    return weights


def test_a_model_from_onnx_runtimes_symmetric_int4_quantizer(int4_weights, isa):
    assert len(int4_weights) == 36
    for packed, shape, scales, attributes, want in int4_weights:
        assert 0.3 < np.mean(scales < 0) < 0.7
        codes = ann.unpack_nibbles(packed, "int4", shape)
        assert_same(ann.dequantize(codes, scales, **attributes), want)


def test_the_weights_of_matmul_nbits(rng, isa):
    """Multiplying the identity shows how ONNX Runtime reads what we packed."""
    weights = f32(rng.normal(size=(10, 96)))
    blocks = {"axis": 1, "block_size": 32}
    codes, scale, zero_point = ann.quantize_dynamic(weights, "uint4", **blocks)
    stored = {
        "a": np.eye(96, dtype=np.float32),
        "b": ann.pack_nibbles(codes, 1).reshape(10, 3, 16),
        "s": scale,
        "z": ann.pack_nibbles(zero_point, 1),
    }
    node = onnx.helper.make_node(
        "MatMulNBits", stored, ["y"], domain="com.microsoft", K=96, N=10, bits=4, block_size=32
    )
    tensors = [onnx.numpy_helper.from_array(array, name) for name, array in stored.items()]
    (product,) = run_graph([node], tensors, ["y"])
    assert np.array_equal(product.T, ann.dequantize(codes, scale, zero_point, **blocks))
