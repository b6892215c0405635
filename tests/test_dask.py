import os
import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
import pytest

import armnn_py as ann
from helpers import (
    assert_log_softmax,
    assert_same,
    assert_softmax,
    f32,
    random_codes,
    random_scales,
    signed_scales,
)

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

SHAPE = (7, 10, 3)
CHUNKINGS = [-1, (3, 4, 2), (1, 7, 3), ((2, 0, 5), (1, 9), (3,))]
_rng = np.random.default_rng(1)
X, Q = f32(_rng.normal(5, 3, SHAPE)), random_codes(_rng, SHAPE, "int8")
ALONG, BLOCKS = random_scales(_rng, 10), random_scales(_rng, (7, 4, 3))
WIDE = _rng.normal(1e9, 3, SHAPE)
GAPS = WIDE.copy()  # with whole chunks of NaN, and a whole column
GAPS[:3], GAPS[:, 4] = np.nan, np.nan

CF_ATTRIBUTES = {"scale_factor": 0.001, "add_offset": -20.0, "_Unsigned": "true", "_FillValue": -1}

# Each takes a function that makes an array lazy, or leaves it.
CALLS = {
    "quantize": lambda lazy: ann.quantize(lazy(X), 0.1, 3, "int4"),
    "along an axis": lambda lazy: ann.quantize(lazy(X), ALONG, np.int8([1]), "int8", axis=1),
    "blocks": lambda lazy: ann.dequantize(lazy(Q), BLOCKS, axis=1, block_size=3),
    "lazy parameters": lambda lazy: ann.dequantize(Q, lazy(X * X), np.arange(7)[:, None, None]),
    "requantize": lambda lazy: ann.requantize(lazy(Q), ALONG[None, :, None], 1, 0.2),
    "pack": lambda lazy: ann.quantize(
        lazy(GAPS), 1e-6, 0, "int32", add_offset=lazy(WIDE)[:1], fill_value=0
    ),
    "unpack": lambda lazy: ann.dequantize(
        lazy(Q), ALONG, axis=1, add_offset=WIDE[0, :, 0], fill_value=Q[0, 0, 0]
    ),
    "several fills": lambda lazy: ann.dequantize(
        lazy(Q), 2, fill_value=Q[0, 0], valid_range=(-99, 99)
    ),
    "lazy broadcast parameters": lambda lazy: ann.quantize(
        X, lazy(X * X + 1)[:1], lazy(Q >> 4)[:, :1], "int8"
    ),
    "lazy compact parameters": lambda lazy: ann.dequantize(
        Q, lazy(X)[0, :, 0], lazy(Q)[:1, 0, 0], axis=1
    ),
    "to CF": lambda lazy: ann.quantize_cf(lazy(X), attributes=CF_ATTRIBUTES).codes,
    "from CF": lambda lazy: ann.dequantize_cf(lazy(Q), CF_ATTRIBUTES),
    "from CF floats": lambda lazy: ann.dequantize_cf(lazy(X), {"valid_max": 6}),
    "skip NaN": lambda lazy: ann.minmax(lazy(GAPS), skip_nan=True),
    "skip NaN in items": lambda lazy: ann.minmax(lazy(GAPS), batch_axis=1, skip_nan=True),
    "skip NaN in elements": lambda lazy: ann.minmax(
        lazy(GAPS), batch_axis=(0, 1, 2), skip_nan=True
    ),
    "float64 round trip": lambda lazy: ann.dequantize_minmax(*ann.quantize_minmax(lazy(WIDE))),
    "float64 dynamic": lambda lazy: ann.quantize_dynamic(lazy(WIDE - 1e9), "int16", axis=0),
    "minmax": lambda lazy: ann.minmax(lazy(X)),
    "minmax of items": lambda lazy: ann.minmax(lazy(X.astype(float)), batch_axis=(0, 2)),
    "minmax codes": lambda lazy: ann.quantize_minmax(lazy(X), batch_axis=1),
    "given ranges": lambda lazy: ann.quantize_minmax(lazy(X), [0, 9]).codes,
    "round trip": lambda lazy: ann.dequantize_minmax(*ann.quantize_minmax(lazy(X), batch_axis=0)),
    "whole round trip": lambda lazy: ann.dequantize_minmax(*ann.quantize_minmax(lazy(X))),
    "dynamic": lambda lazy: ann.quantize_dynamic(lazy(X), "uint8"),
    "dynamic rows": lambda lazy: ann.dequantize(*ann.quantize_dynamic(lazy(X), "int8", axis=0)),
    "dynamic blocks": lambda lazy: ann.quantize_dynamic(lazy(X), "int4", axis=1, block_size=4),
    "tiles": lambda lazy: ann.quantize_dynamic(
        lazy(X), "float8_e4m3fn", axis=(0, 1), block_size=(2, 4), scale_dtype="float8_e8m0fnu"
    ),
    "half scales": lambda lazy: ann.quantize_dynamic(lazy(X), "int8", scale_dtype="float16"),
    "to GGUF": lambda lazy: ann.quantize_gguf(lazy(X.repeat(64, axis=2)), "Q5_1"),
    "from GGUF": lambda lazy: ann.dequantize_gguf(lazy(Q.view("u1").repeat(18, 2)), "Q4_0"),
    "from BF16": lambda lazy: ann.dequantize_gguf(lazy(Q.view("u1").repeat(2, 2)), "BF16"),
    "nibbles": lambda lazy: ann.pack_nibbles(lazy(Q >> 4)),
    "nibbles along an axis": lambda lazy: ann.pack_nibbles(lazy(Q >> 4), 0),
    "from nibbles": lambda lazy: ann.unpack_nibbles(lazy(Q.view("u1")), "int4", (20, 21)),
    "from nibbles along an axis": lambda lazy: ann.unpack_nibbles(
        lazy(Q.view("u1")), "int8", (7, 19, 3), 1
    ),
    "argmax": lambda lazy: ann.argmax(lazy(Q), 1, dtype="uint8"),
    "argmax of a line": lambda lazy: ann.argmax(lazy(GAPS)[4, :, 0]),
    "top_k": lambda lazy: ann.top_k(lazy(X), 3, 0),
    "log": lambda lazy: ann.log(lazy(X)),
    "params": lambda lazy: ann.affine_params(ann.minmax(lazy(X), batch_axis=1), "int8"),
    "exp": lambda lazy: ann.exp(lazy(X), dtype="float16"),
    "sigmoid": lambda lazy: ann.sigmoid(lazy(Q), scale=0.1),
    "normalize": lambda lazy: ann.normalize(
        lazy(X), (1, 2, 3), 2, channels_first=True, reverse_channels=True
    ),
}


def make_lazy(chunks, array):
    """`chunks` is for SHAPE. A longer last axis is cut into chunks of 50."""
    is_longer = array.shape[-1] > SHAPE[-1] and chunks != -1
    return da.from_array(array, (*chunks[:2], 50) if is_longer else chunks)


def refuse_to_compute(*_, **__):
    raise AssertionError("computed too early")


def check(name, chunks):
    with dask.config.set(scheduler=refuse_to_compute):
        lazy = CALLS[name](partial(make_lazy, chunks))
    want = CALLS[name](np.asarray)
    for got, wanted in zip(
        *((r if isinstance(r, tuple) else (r,)) for r in (lazy, want)), strict=True
    ):
        assert isinstance(got, da.Array)
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        assert_same(np.asarray(got.compute()), wanted)


@pytest.mark.parametrize("chunks", CHUNKINGS, ids=str)
@pytest.mark.parametrize("name", CALLS)
def test_lazy_results_equal_eager_ones(name, chunks):
    check(name, chunks)


def test_on_a_cluster_of_two_processes():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster):
        for name in CALLS:
            check(name, CHUNKINGS[1])
        persisted = da.from_array(X, 2).persist()
        shuffled = da.from_array(X, (1, -1, -1)).rechunk((-1, 1, -1), method="p2p")
        for source in (persisted, persisted + 0, shuffled):
            assert_same(dask.compute(*ann.quantize_minmax(source)), ann.quantize_minmax(X))


def test_chunks_that_cut_gguf_blocks():
    x = np.resize(X, (3, 768))
    data = ann.quantize_gguf(x, "Q6_K")
    assert_same(ann.quantize_gguf(da.from_array(x, (2, 100)), "Q6_K").compute(), data)
    values = ann.dequantize_gguf(da.from_array(data, (2, 100)), "Q6_K")
    assert values.chunks == ((2, 1), (256,) * 3)
    assert_same(values.compute(), ann.dequantize_gguf(data, "Q6_K"))
    x[2, 600] = 1e30
    with pytest.raises(ValueError, match=r"index \(2, 600\) is 1e\+30"):
        ann.quantize_gguf(da.from_array(x, (2, 100)), "Q6_K").compute()


def test_softmax_and_degenerate_shapes():
    assert_softmax(ann.softmax(da.from_array(X, 2), 1).compute(), X, 1)
    assert_log_softmax(ann.log_softmax(da.from_array(X, 2), 1, beta=2).compute(), X, 1, 2)
    for x in (f32(3), np.empty((0, 4), np.float32)):
        got = dask.compute(*ann.quantize_dynamic(da.from_array(x, 2), "int8"))
        assert_same(tuple(map(np.asarray, got)), ann.quantize_dynamic(x, "int8"))


def test_memory_follows_the_chunks_and_not_the_array():
    tracemalloc.start()
    ann.quantize(
        da.ones((4096, 4096), chunks=1024), np.ones((4096, 1)), np.zeros((1, 4096)), "int8"
    )
    total = ann.quantize(da.ones(1 << 22, dtype="f4", chunks=-1), 1, 0, "int8").max().compute()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 1
    assert peak < 16 << 20


def load_chunk(index):
    return np.random.default_rng(index).random((1 << 8, 1 << 10))  # 2 MiB


def load_lazily():
    shape = load_chunk(0).shape
    chunks = [da.from_delayed(dask.delayed(load_chunk)(i), shape, float) for i in range(32)]
    return da.concatenate(chunks)[:, 1:] * 2


@pytest.mark.parametrize(
    "encode",
    [
        lambda x: ann.quantize_minmax(x).codes,
        lambda x: ann.quantize_dynamic(x, "uint8", axis=1).codes,
        lambda x: ann.quantize(x, *ann.affine_params(ann.minmax(x), "uint8"), "uint8"),
    ],
)
@pytest.mark.parametrize(
    "make_input", [load_lazily, lambda: da.random.random((32 << 8, 1 << 10), chunks=(1 << 8, -1))]
)
def test_shared_range_holds_only_a_few_chunks(encode, make_input):
    x = make_input()
    codes = encode(x)
    tracemalloc.start()
    total = codes.sum().compute(scheduler="synchronous")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == encode(x.compute()).sum()
    assert peak < 16 << 20


def test_chained_calls_add_tasks_linearly():
    x, expected, task_counts = da.from_array(X, 3), X, []
    for _ in range(4):
        x, expected = (ann.dequantize_minmax(*ann.quantize_minmax(each)) for each in (x, expected))
        task_counts.append(len(x.dask))
    assert len(set(np.diff(task_counts))) == 1
    assert_same(x.compute(), expected)


def test_second_pass_keeps_annotations_and_takes_any_chunk_type():
    with dask.annotate(retries=3):
        chunks = [dask.delayed(list)([float(i), 0.5]) for i in range(6)]
    x = da.concatenate([da.from_delayed(chunk, (2,), float) for chunk in chunks])
    codes = ann.quantize_minmax(x).codes
    annotations = [layer.annotations for name, layer in codes.dask.layers.items() if "list" in name]
    assert annotations == [{"retries": 3}] * 12
    assert_same(codes.compute(), ann.quantize_minmax([v for i in range(6) for v in (i, 0.5)]).codes)


@pytest.mark.parametrize("mean", [0, 1e9])
def test_input_that_differs_in_the_second_pass_raises(rng, mean):
    x = da.zeros(80, chunks=10).map_blocks(
        lambda chunk: rng.normal(mean, 1, chunk.shape), dtype=float
    )
    with pytest.raises(ValueError, match=r"pass x\.persist\(\)"):
        ann.quantize_minmax(x).codes.compute()
    x = x.persist()
    assert_same(dask.compute(*ann.quantize_minmax(x)), ann.quantize_minmax(x.compute()))


def test_chosen_cf_attributes_do_not_depend_on_the_chunks():
    codes, attributes = ann.quantize_cf(da.from_array(GAPS, 2))
    expected = ann.quantize_cf(GAPS)
    assert attributes == expected.attributes
    assert_same(codes.compute(), expected.codes)


def test_same_results_with_query_planning():
    selection = "lazy_results_equal or degenerate_shapes or test_errors or cf_attributes"
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        __file__,
        "-k",
        selection,
    ]
    subprocess.run(command, env=os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}, check=True)


def test_unknown_chunk_sizes_are_refused():
    lazy = da.from_array(X, 2)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        ann.exp(lazy[lazy > 0])


def test_errors():
    lazy = da.from_array(np.where(X[5, 8, 1] == X, np.nan, X), 2)
    with pytest.raises(ValueError, match=r"index \(5, 8, 1\)"):
        ann.quantize(lazy, 1, dtype="int8").compute()
    with pytest.raises(ValueError, match="batch item 8 "):
        ann.quantize_minmax(lazy, batch_axis=1).codes.compute()
    with pytest.raises(ValueError, match=r"scale at index \(:, 7, :\) is 0"):
        ann.quantize(X, da.from_array(f32(np.arange(10) != 7), 3), 0, "int8", axis=1).compute()
    info = ann.TensorInfo(SHAPE, "float32")
    with dask.config.set(scheduler=refuse_to_compute):
        for message, call in [
            ("scale is 0", lambda: ann.quantize(lazy, 0, dtype="int8")),
            ("drop out", lambda: ann.exp(lazy, out=X.copy())),
            (r"compute\(\)", lambda: ann.exp([[X[0], lazy[0]]])),
            (r"compute\(\)", lambda: ann.normalize(X, lazy[0, 0], 1)),
            (r"compute\(\)", lambda: ann.WorkloadFactory().create_softmax(info, info)(lazy)),
        ]:
            with pytest.raises((TypeError, ValueError), match=message):
                call()


def random_chunks(rng, shape):
    """Cuts anywhere, the same place twice included, which makes an empty chunk."""
    cuts = (np.sort(rng.integers(0, extent + 1, rng.integers(3))) for extent in shape)
    return tuple(
        tuple(np.diff([0, *each, extent]).tolist())
        for each, extent in zip(cuts, shape, strict=True)
    )


def random_calls(rng, shape):
    """(function, its arrays)."""
    x, codes = f32(rng.normal(5, 3, shape)), random_codes(rng, shape, "int8")
    full = tuple(rng.choice([1, extent]) for extent in shape)
    scales, zeros = signed_scales(rng, full), random_codes(rng, full, "int8")
    ranges = np.sort(f32(rng.normal(5, 3, (*full, 2))))
    blocks = f32(rng.integers(-1, 2, (shape[0], -(-shape[1] // 2), shape[2])))
    if blocks.size == 1:
        blocks[...] = -1
    axis = int(rng.integers(3))
    return [
        (lambda *arrays: ann.quantize(*arrays, "int8"), x, scales, zeros),
        (partial(ann.dequantize, axis=1, block_size=2), codes, blocks),
        (partial(ann.dequantize, axis=axis), codes, signed_scales(rng, shape[axis])),
        (lambda q, s, z: ann.requantize(q, 0.5, z, s), codes, scales, zeros[:1]),
        (ann.quantize_minmax, x, ranges),
        (ann.dequantize_minmax, codes, ranges),
        (partial(ann.affine_params, dtype="int8"), ranges),
        (partial(ann.minmax, batch_axis=axis), x),
        (ann.quantize_minmax, x),
        (partial(ann.quantize_dynamic, dtype="int8", axis=axis), x),
        (partial(ann.quantize_dynamic, dtype="int8", axis=axis, block_size=2), x),
        (lambda q, s: ann.softmax(q, axis, scale=s, dtype="bfloat16"), codes, scales),
        (partial(ann.normalize, mean=1, std=2, channels_first=True), x),
    ]


@pytest.mark.parametrize("seed", range(40))
def test_any_chunks_of_any_argument_empty_ones_included(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([0, 1, 2, 3, 5, 5, 6], 3).tolist())
    for position, (function, *arrays) in enumerate(random_calls(rng, shape)):
        is_lazy = rng.permutation([True, *rng.integers(0, 2, len(arrays) - 1)])
        held = [
            da.from_array(array, random_chunks(rng, array.shape)) if lazy else array
            for array, lazy in zip(arrays, is_lazy, strict=True)
        ]
        print(position, [(array.shape, getattr(array, "chunks", None)) for array in held])
        want, lazy = (
            r if isinstance(r, tuple) else (r,) for r in (function(*arrays), function(*held))
        )
        assert [each.shape for each in lazy] == [each.shape for each in want]
        assert_same(tuple(map(np.asarray, dask.compute(*lazy, scheduler="sync"))), want)


def test_filtered_arrays():
    scales = da.from_array(f32([1, 2, -1, -1, 4, -1]), 2)
    with pytest.raises(ValueError, match="scale is a Dask array with unknown chunk sizes"):
        ann.dequantize(np.int8([1, 2, 3]), scales[scales > 0])
    kept = scales[scales > 0].compute_chunk_sizes()
    assert_same(ann.dequantize(np.int8([1, 2, 3]), kept).compute(), f32([1, 4, 12]))


def test_a_zero_scale_may_be_alone_in_its_chunk():
    codes = da.from_array(np.int8([3, 1, 2, 2]), 2)
    for scales in (f32([0, 0.5]), da.from_array(f32([0, 0.5]), 1)):
        got = ann.dequantize(codes, scales, axis=0, block_size=2)
        assert_same(got.compute(), f32([0, 0, 1, 1]))
    with pytest.raises(ValueError, match="scale is 0"):
        ann.dequantize(codes, da.zeros(1)).compute()


def test_a_lazy_result_keeps_the_values_that_it_was_given():
    x, scales, ranges = f32([10, 200]), f32([1, 2]), f32([0, 255])
    lazy = da.from_array(x.copy(), 1)
    results = (
        ann.quantize(lazy, scales, 0, "uint8"),
        ann.quantize(lazy, scales[1:], 0, "uint8"),
        ann.quantize(x, da.ones(2), 0, "uint8"),
        ann.dequantize_minmax(*ann.quantize_minmax(lazy, ranges)),
    )
    x[:] = scales[:] = ranges[:] = 7
    assert [r.compute().tolist() for r in results] == [[10, 100], [5, 100], [10, 200], [10, 200]]


def test_a_nan_in_one_chunk_reaches_both_ends_of_the_range():
    assert np.isnan(ann.minmax(da.from_array(f32([1, 2, np.nan, 3]), 1)).compute()).all()


def test_a_bad_range_is_named_where_it_is_in_the_whole():
    ranges = da.from_array(f32([[0, 1], [0, 1], [0, 1], [2, 1]]), 2)
    with pytest.raises(ValueError, match=r"ranges at index 3 is \[2\.0, 1\.0\]"):
        ann.affine_params(ranges, "int8").scale.compute()
