from functools import partial

import numpy as np
import pytest

import armnn_py as ann
from armnn_py._inputs.arrays import as_array
from helpers import assert_same, f32, validates
from processes import run_python


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize(
    "dtype", ["float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "int8"]
)
def test_torch_tensors_go_in_without_a_copy(torch, dtype):
    tensor = torch.arange(-6, 6).reshape(3, 4).to(getattr(torch, dtype))
    scale = {"scale": torch.tensor(2.0)} if "8" in dtype else {}
    for held in (tensor, tensor.T, tensor[1:, ::2], tensor[0, 0]):
        assert as_array(held, "x").ctypes.data == held.data_ptr()
        want = np.abs(held.float().numpy()) * (2 if scale else 1)
        assert_same(ann.abs(held, dtype="float32", **scale), want)


def test_torch_tensors_that_need_a_step_first(torch):
    with pytest.raises(TypeError, match=r"x\.detach\(\)"):
        ann.exp(torch.ones(3, requires_grad=True))
    with pytest.raises(TypeError, match="detach"):
        ann.exp([torch.ones(3, requires_grad=True)])
    with pytest.raises(TypeError, match="x is a sparse"):
        ann.exp(torch.ones(3, dtype=torch.bfloat16).to_sparse())
    with pytest.raises(TypeError, match=r"x\.cpu\(\)"):
        ann.exp(torch.ones(3, device="meta"))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16", "int8", "float8_e4m3fn"])
def test_torch_dtypes_and_tensors_as_results(torch, dtype):
    kind, x = getattr(torch, dtype), f32([[1, -2, 3], [4, 5, -6]])
    call = partial(ann.quantize, x, -1) if "8" in dtype else partial(ann.neg, x)
    for out in (torch.zeros(2, 3), torch.zeros(3, 2).T, torch.zeros(1, 2, 3)):
        assert_same(call(dtype=kind), (-x).astype(dtype))
        out = out.to(kind)
        assert call(out=out) is out
        assert_same(out.float().numpy().reshape(x.shape), -x)
    assert ann.TensorInfo(1, kind) == ann.TensorInfo(1, dtype)


@pytest.mark.parametrize("backend", ["CpuAcc", "CpuRef"])
def test_workloads_write_to_torch_tensors(torch, backend):
    x, reals = f32([[3, 258]]), ann.TensorInfo((1, 2), "float32")
    factory, y = ann.WorkloadFactory(backend), torch.zeros(1, 2)
    negate = factory.create_elementwise_unary(ann.UnaryOperation.Neg, reals, reals)
    assert negate(x, out=y) is y
    negate.bind([y], [y])
    negate.execute()
    assert y.tolist() == [[3, 258]]
    out = torch.zeros(1, 2, dtype=torch.uint8), torch.zeros(1, 2)
    encode = factory.create_quantize_minmax(reals, ann.TensorInfo((1, 2), "uint8"), reals)
    assert encode(x, out=out).codes is out[0]
    assert [each.tolist() for each in out] == [[[0, 255]], [[3, 258]]]
    assert ann.quantize_minmax(x, out=out[0]).codes is out[0]


def test_a_repeat_on_tensors_skips_validation(torch):
    def call(n):
        x = torch.full((3,), 8 * n, dtype=torch.bfloat16)
        out = torch.zeros(3, dtype=torch.int8)
        assert ann.quantize(x, torch.tensor([n]), dtype=torch.int8, out=out) is out
        assert out.tolist() == [8, 8, 8]

    call(1)
    assert not validates(lambda: call(2))


def test_tensors_that_cannot_take_a_result(torch):
    for message, out in [
        (r"out\.detach\(\)", torch.ones(3, requires_grad=True)),
        (r"out\.cpu\(\)", torch.ones(3, device="meta")),
        (r"out\.resolve_neg\(\)", torch.ones(3, dtype=torch.complex64).conj().imag),
        ("out is broadcast", torch.ones(1).expand(3)),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            ann.exp([1, 2, 3], out=out)


@pytest.mark.filterwarnings("ignore:ComplexHalf")
@pytest.mark.parametrize(
    "dtype", ["float8_e4m3fnuz", "float4_e2m1fn_x2", "complex32", "bits8", "uint3", "bool"]
)
def test_torch_types_that_we_lack_are_named_with_their_argument(torch, dtype):
    tensor = torch.empty(2, dtype=getattr(torch, dtype))
    with pytest.raises(TypeError, match=rf"^x has type (torch\.)?{dtype}"):
        ann.minmax(tensor)
    with pytest.raises(TypeError, match=rf"^scale has type (torch\.)?{dtype}"):
        ann.dequantize([1, 2], tensor)
    with pytest.raises(TypeError, match=rf"^dtype.*{dtype}"):
        ann.quantize([1, 2], 1, dtype=tensor.dtype)


def test_a_torch_tensor_as_a_parameter_is_read_on_every_call(torch):
    scale = torch.tensor(1.0)
    for value in (1, 2, 4):
        assert ann.requantize(np.int8([8]), 1, 0, scale.fill_(value)) == 8 / value


def test_a_torch_tensor_can_be_bound(torch):
    info, tensor, y = (
        ann.TensorInfo(3, "bfloat16"),
        torch.zeros(3, dtype=torch.bfloat16),
        np.zeros(3, "bfloat16"),
    )
    workload = ann.WorkloadFactory().create_elementwise_unary(ann.UnaryOperation.Neg, info, info)
    workload.bind([tensor], [y])
    tensor += 2
    workload.execute()
    assert (y == -2).all()


def test_pillow_images(rng):
    pixels = rng.integers(0, 256, (5, 7, 3), np.uint8)
    image = pytest.importorskip("PIL.Image").fromarray(pixels)
    assert_same(ann.normalize(image, 1, 2), (f32(pixels) - 1) / 2)


class OnlyDLPack:
    def __init__(self, array, device=1):
        self.array = array
        self.device = device

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device, 0


def test_dlpack_objects():
    x = f32([[1, -2], [3, -4]]).T
    assert np.shares_memory(as_array(OnlyDLPack(x), "x"), x)
    assert_same(ann.neg(OnlyDLPack(x)), -x)
    with pytest.raises(TypeError, match="copy it to the CPU"):
        ann.neg(OnlyDLPack(x, device=2))


@pytest.mark.parametrize("imports", ["threadpoolctl, armnn_py", "armnn_py, threadpoolctl"])
def test_threadpoolctl_sees_and_limits_the_threads(imports):
    run_python(f"""
        import {imports}
        armnn_py.set_num_threads(5)
        (ours,) = [i for i in threadpoolctl.threadpool_info() if i["user_api"] == "armnn_py"]
        assert ours["num_threads"] == 5
        with threadpoolctl.threadpool_limits(2):
            assert armnn_py.get_num_threads() == 2
        assert armnn_py.get_num_threads() == 5
    """)


def test_autograd_notices_that_a_tensor_was_written(torch):
    for _ in range(2):
        weights, saved = torch.ones(3, requires_grad=True), torch.ones(3)
        loss = (weights * saved).sum()
        ann.exp(f32([1, 2, 3]), out=saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    with torch.inference_mode():
        assert ann.neg([1.0], out=torch.ones(1)).item() == -1


def make_bound_neg(backend, inputs, outputs):
    info = ann.TensorInfo(tuple(inputs.shape), "float32")
    factory = ann.WorkloadFactory(backend)
    workload = factory.create_elementwise_unary(ann.UnaryOperation.Neg, info, info)
    workload.bind([inputs], [outputs])
    return workload


@pytest.mark.parametrize("backend", ["CpuAcc", "CpuRef"])
@pytest.mark.parametrize("moved_index", [0, 1])
def test_bound_tensor_is_followed_when_its_data_moves(torch, backend, moved_index):
    tensors = x, y = torch.ones(1 << 18), torch.zeros(1 << 18)
    workload = make_bound_neg(backend, x, y)
    tensors[moved_index].share_memory_()
    x += 1
    workload.execute()
    assert (y == -2).all()
    tensors[moved_index].unsqueeze_(0)
    with pytest.raises(ValueError, match="has shape"):
        workload.execute()


@pytest.mark.parametrize("backend", ["CpuAcc", "CpuRef"])
def test_autograd_notices_each_execute(torch, backend):
    weights, saved = torch.ones(3, requires_grad=True), torch.ones(3)
    workload = make_bound_neg(backend, np.ones(3, np.float32), saved)
    loss = (weights * saved).sum()
    workload.execute()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_parameter_is_read_only_where_gradients_are_off(torch, dtype):
    weight = torch.nn.Linear(4, 3, dtype=getattr(torch, dtype)).weight
    expected = ann.neg(weight.detach())
    for context in (torch.no_grad, torch.inference_mode):
        with context():
            assert_same(ann.neg(weight), expected)
        with pytest.raises(TypeError, match="needs gradients"):
            ann.neg(weight)


def test_astropy_masks_are_never_dropped():
    masked = pytest.importorskip("astropy.utils.masked").Masked(f32([1, 2]), mask=[False, True])
    ann.neg(f32([1, 2]).view(np.memmap))  # caches a plan for a subclass
    calls = [ann.neg, lambda x: ann.neg([x]), lambda x: ann.neg(f32([1, 2]), out=x)]
    for call in (*calls, lambda scale: ann.dequantize([1, 2], scale)):
        with pytest.raises(TypeError, match="masked array"):
            call(masked)


def test_jax_array_on_two_cpu_devices():
    pytest.importorskip("jaxlib")
    run_python("""
        import jax, numpy as np, armnn_py as ann
        jax.config.update("jax_num_cpu_devices", 2)
        sharding = jax.NamedSharding(jax.make_mesh((2,), ("x",)), jax.P("x"))
        x = jax.device_put(np.float32([1, 2, 3, 4]), sharding)
        assert len(x.devices()) == 2
        assert ann.neg(x).tolist() == [-1, -2, -3, -4]
    """)


@pytest.mark.parametrize("byte_order", ["LITTLE", "BIG"])
def test_gguf_reader_tensors(rng, tmp_path, byte_order):
    gguf = pytest.importorskip("gguf")
    x = f32(rng.normal(size=(2, 32)))
    blocks = ann.quantize_gguf(x, "Q8_0")
    writer = gguf.GGUFWriter(tmp_path / "m.gguf", "llama", endianess=gguf.GGUFEndian[byte_order])
    writer.add_tensor("floats", x.copy())
    writer.add_tensor("blocks", blocks, raw_dtype=gguf.GGMLQuantizationType.Q8_0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    tensors = gguf.GGUFReader(tmp_path / "m.gguf").tensors
    for tensor, expected in zip(tensors, (x, ann.dequantize_gguf(blocks, "Q8_0")), strict=True):
        if byte_order == "BIG":
            with pytest.raises(ValueError, match="big-endian GGUF file"):
                ann.dequantize_gguf(tensor)
            continue
        assert_same(ann.dequantize_gguf(tensor), expected)
        assert_same(
            ann.dequantize_gguf(tensor, tensor.tensor_type, dtype="f2"), expected.astype("f2")
        )
        with pytest.raises(ValueError, match="drop gguf_type"):
            ann.dequantize_gguf(tensor, "Q4_0")
