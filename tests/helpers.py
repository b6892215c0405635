import ctypes
import mmap
import sys
from contextlib import contextmanager
from pathlib import Path

import ml_dtypes
import numpy as np

import armnn_py as ann
from armnn_py._armnn_kernels import lib
from oracle import ref

ROOT = Path(__file__).parent.parent

FLOATS = ["float32", "float16", "bfloat16"]
INTEGER_CODES = ["uint8", "int8", "uint16", "int16", "uint4", "int4", "uint2", "int2"]
FLOAT_CODES = ["float8_e4m3fn", "float8_e5m2", "float4_e2m1fn"]
CODES = INTEGER_CODES + FLOAT_CODES
ROUNDINGS = ["half_even", "half_away", "floor"]

# Enough to land in the padded copy, the vector body and the overlapping tail of every ISA.
LENGTHS = range(1, 131)


def f32(values):
    return np.asarray(values, np.float32)


def code_range(dtype):
    info = ml_dtypes.finfo(dtype) if "float" in str(dtype) else ml_dtypes.iinfo(dtype)
    return int(info.min), int(info.max)


def every_value(dtype):
    """Every bit pattern of a type of up to 16 bits."""
    bits = (ml_dtypes.finfo(dtype) if "float" in dtype else ml_dtypes.iinfo(dtype)).bits
    return np.arange(2**bits, dtype=f"u{np.dtype(dtype).itemsize}").view(dtype)


def random_codes(rng, shape, dtype):
    """Codes of finite values."""
    if dtype in ("int32", "uint32"):
        return np.asarray(rng.integers(*code_range(dtype), shape, dtype, endpoint=True))
    values = every_value(dtype)
    return np.asarray(rng.choice(values[np.isfinite(f32(values))], shape), dtype)


def get_saturating_options(dtype):
    """With an add_offset, only limits allow a value beyond the codes. Float codes take none."""
    return {} if dtype in FLOAT_CODES else {"limits": code_range(dtype)}


def random_zero_points(rng, shape, dtype):
    low, high = code_range(dtype) if dtype in INTEGER_CODES else (0, 0)
    return np.asarray(rng.integers(low, high + 1, shape, np.int32))


def random_scales(rng, shape):
    return f32(np.exp(rng.uniform(-5, 1, shape)))


def signed_scales(rng, shape):
    return f32(random_scales(rng, shape) * rng.choice([-1, 1], shape))


def check_at_every_length(function, values, results):
    for length in LENGTHS:
        assert_same(function(np.resize(values, length)), np.resize(results, length))


@contextmanager
def forced_sharing(threads):
    """Even the smallest loop is shared out. Gives a function: the most threads in a loop since."""
    before = ann.get_num_threads()
    ann.set_num_threads(threads)
    lib.ann_force_sharing(True)
    lib.ann_threads_that_shared()
    try:
        yield lib.ann_threads_that_shared
    finally:
        lib.ann_force_sharing(False)
        ann.set_num_threads(before)


def validates(call):
    """Whether the call reaches validation."""
    functions = set()
    sys.setprofile(lambda frame, *_: functions.add(frame.f_code.co_name))
    try:
        call()
    finally:
        sys.setprofile(None)
    return bool(functions & {"learn", "_run_request"})


def near_ties(scale, low=-300, high=300):
    """Each multiple of half the scale, and its two neighbours on either side."""
    centres = f32(np.arange(2 * low, 2 * high + 1) / 2 * np.float64(scale))
    centres = centres[np.isfinite(centres) & (centres != 0)]
    around = (centres.view(np.int32)[:, None] + np.arange(-2, 3, dtype=np.int32)).view(np.float32)
    return around[~np.isnan(around)]


def assert_same(got, want):
    """The same shape, type and bits, a NaN's sign and payload aside."""
    if isinstance(want, tuple):
        for one, other in zip(got, want, strict=True):
            assert_same(one, other)
        return
    want = np.asarray(want)
    assert isinstance(got, np.ndarray)
    assert (got.shape, got.dtype.name) == (want.shape, want.dtype.name)
    native = got.dtype.name if got.itemsize <= 8 else float  # a long double has padding
    got, want = got.astype(native), want.astype(native)
    differs = got.view(f"u{got.itemsize}") != want.view(f"u{got.itemsize}")
    if differs.any():
        differs &= ~(np.isnan(f32(got)) & np.isnan(f32(want)))
    assert not differs.any(), (
        np.argwhere(differs)[:4].tolist(),
        got[differs][:4],
        want[differs][:4],
    )


def assert_matches_reference(name, *arguments, **options):
    """Calls twice, since a repeated call takes a shorter route."""
    want = getattr(ref, name)(*arguments, **options)
    for _ in range(2):
        assert_same(getattr(ann, name)(*arguments, **options), want)
    return want


def ulp_errors(got, exact):
    """In last places of got's type. An overflow or a NaN counts as 0 where due, else infinite."""
    info, wide = ml_dtypes.finfo(got.dtype), got.astype(np.float64)
    exponent = np.maximum(np.frexp(exact)[1] - 1, info.minexp)
    errors = np.abs(wide - exact) / np.ldexp(
        1.0, np.where(exact == 0, info.minexp, exponent) - info.nmant
    )
    rounded = f32(exact).astype(got.dtype).astype(np.float64)
    agrees = (wide == rounded) | (np.isnan(wide) & np.isnan(exact))
    return np.where(np.isfinite(wide) & np.isfinite(rounded), errors, np.where(agrees, 0, np.inf))


def assert_softmax(got, x, axis, beta=1):
    """Within 1e-5 of softmax of the float32 `x`, and then one narrowing."""
    x = x.astype(np.float64) * float(f32(beta))
    powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    info = ml_dtypes.finfo(got.dtype)
    narrowing = 0 if got.dtype == np.float32 else float(info.eps) / 2
    np.testing.assert_allclose(
        got.astype(np.float64),
        powers / powers.sum(axis, keepdims=True),
        rtol=1e-5 + narrowing,
        atol=float(info.smallest_subnormal) * 2,
    )


def assert_log_softmax(got, x, axis, beta=1):
    z = (x.astype(np.float64) - x.max(axis, keepdims=True)) * float(f32(beta))
    want = z - np.log(np.exp(z).sum(axis, keepdims=True))
    assert (got.dtype, got.shape) == (np.float32, x.shape)
    assert ((got == want) | (np.abs(got - want) <= 1e-5 * np.maximum(1, -want))).all()


def _forbid_page(address):
    page = ctypes.c_void_p(address), ctypes.c_size_t(mmap.PAGESIZE)
    if sys.platform == "win32":
        no_access, before = 1, ctypes.c_ulong()
        assert ctypes.windll.kernel32.VirtualProtect(*page, no_access, ctypes.byref(before))
    else:
        assert ctypes.CDLL(None).mprotect(*page, 0) == 0


def guarded(array, at_start=False):
    """A copy that touches a page which may be neither read nor written."""
    inner = -(-max(array.nbytes, 1) // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, inner + 2 * mmap.PAGESIZE), np.uint8)
    for start in (0, inner + mmap.PAGESIZE):
        _forbid_page(memory.ctypes.data + start)
    start = mmap.PAGESIZE + (0 if at_start else inner - array.nbytes)
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _unaligned(array):
    copy = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _permuted(array):
    order = np.roll(np.arange(array.ndim), 1)
    return array.transpose(order).copy().transpose(np.argsort(order))


def _swapped(array):
    is_builtin = array.dtype.isbuiltin == 1
    return array.astype(array.dtype.newbyteorder()) if is_builtin else array.copy()


# Each gives a writable array with the same values, held another way.
LAYOUTS = {
    "dense": np.copy,
    "fortran": lambda a: a.copy("F"),
    "permuted": _permuted,
    "strided": lambda a: np.stack([a, a], axis=-1)[..., 0],
    "cropped": lambda a: (
        np.concatenate([a, a], axis=-1)[..., : a.shape[-1]] if a.ndim else a.copy()
    ),
    "reversed": lambda a: np.flip(np.flip(a).copy()) if a.ndim else a.copy(),
    "unaligned": _unaligned,
    "swapped": _swapped,
}
