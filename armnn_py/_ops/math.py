"""Math on floats or, given a scale, straight on codes."""

from typing import Protocol

from numpy import ndarray
from numpy.typing import ArrayLike

from .._inputs.arrays import Out, as_codes, as_math_values, require_real
from .._inputs.operands import DECODING, Operands, require_no_zero_point
from .._inputs.options import TypeLike, as_axis, as_beta, result_type
from .._model.functions import UnaryOperation
from .._model.operation import SOURCE, TARGET, Kind, Operand, Operation, Side
from .._model.request import Request
from .._model.types import DECODABLE, FLOAT32, FLOAT64, FLOATS, Array, Data, element_type
from .._run.entry import entry

_math_entry = entry(
    ndarray, x=SOURCE, scale=Operand.INPUT_SCALE, zero_point=Operand.INPUT_OFFSET, out=TARGET
)


def _as_input(x: object, scale: object, zero_point: object) -> Data:
    return as_math_values(x, "x") if scale is None else as_codes(x, "x", zero_point)


def _sides(
    x: Data, operands: Operands, scale: object, zero_point: object, dtype: object
) -> tuple[Side, Side]:
    require_real(x, "x")
    if scale is not None:
        element = DECODABLE.require(x.dtype, "x", "drop scale, unless x is codes in the wrong type")
        source = operands.add_affine(DECODING, element, scale, zero_point)
        default = FLOAT32
    else:
        require_no_zero_point(zero_point)
        if element_type(x.dtype) is not FLOAT64:
            default = FLOATS.require(
                x.dtype, "x", "pass scale= if it is codes, or convert it to float32"
            )
        elif dtype is None and operands.out is None:
            raise TypeError(
                "x has type float64, but the math is float32; pass dtype='float32' to accept that"
            )
        else:
            default = FLOAT64
        source = Side(default)
    remedy = "the math is float32, and a result in codes needs a workload"
    return source, Side(result_type(dtype, operands.out, FLOATS, default, remedy))


class UnaryFunction(Protocol):
    def __call__(
        self,
        x: ArrayLike,
        *,
        scale: ArrayLike | None = None,
        zero_point: ArrayLike = 0,
        dtype: TypeLike = None,
        out: Out = None,
    ) -> Array: ...


def _unary_function(
    operation: UnaryOperation, summary: str, example: str, result: str
) -> UnaryFunction:
    @_math_entry
    def run(
        x: Data, scale: object, zero_point: object, dtype: object, out: object
    ) -> Request[Data]:
        operands = Operands(x.shape, x, out)
        source, output = _sides(x, operands, scale, zero_point, dtype)
        return operands.request(Operation(Kind.MAP, source, output, function=operation))

    def function(
        x: ArrayLike,
        *,
        scale: ArrayLike | None = None,
        zero_point: ArrayLike = 0,
        dtype: TypeLike = None,
        out: Out = None,
    ) -> Array:
        data = x if type(x) is ndarray else _as_input(x, scale, zero_point)
        return run(data, scale, zero_point, dtype, out)

    function.__name__ = function.__qualname__ = operation.value
    function.__doc__ = f"""{summary}

    Floats keep their type. With a `scale`, `x` is codes, which are dequantized in the same pass
    and give float32. `dtype` or `out` chooses another float type, as float64 input must.

    >>> ann.{operation.value}({example})
    array({result}, dtype=float32)
    """
    return function


exp = _unary_function(
    UnaryOperation.Exp, "``e ** x``, within 1 ULP.", "[0, -np.inf, 100]", "[ 1.,  0., inf]"
)
abs = _unary_function(UnaryOperation.Abs, "``|x|``.", "np.int8([-3, 4]), scale=0.5", "[1.5, 2. ]")
neg = _unary_function(UnaryOperation.Neg, "``-x``.", "[1, -2]", "[-1.,  2.]")
log = _unary_function(
    UnaryOperation.Log, "The natural logarithm, within 1 ULP.", "[1, 0, -1]", "[  0., -inf,  nan]"
)
sqrt = _unary_function(
    UnaryOperation.Sqrt, "The square root, correctly rounded.", "[9, 0.25]", "[3. , 0.5]"
)
rsqrt = _unary_function(
    UnaryOperation.Rsqrt, "``1 / sqrt(x)``, within 2 ULP.", "[4, 0]", "[0.5, inf]"
)
sigmoid = _unary_function(
    UnaryOperation.Sigmoid,
    "``1 / (1 + e ** -x)``, within 3 ULP.",
    "np.uint8([9, 255]), scale=1, zero_point=9",
    "[0.5, 1. ]",
)


def softmax(
    x: ArrayLike,
    axis: int = -1,
    *,
    beta: float = 1.0,
    scale: ArrayLike | None = None,
    zero_point: ArrayLike = 0,
    dtype: TypeLike = None,
    out: Out = None,
) -> Array:
    """``exp(z) / sum(exp(z))`` along `axis`, with ``z = (x - max) * beta``, within a relative 1e-5.

    `beta` is positive: one over a temperature. Types are as for `exp`.
    A row that is all -inf, or holds +inf or NaN, gives NaN.

    >>> ann.softmax([3, 3, -np.inf])
    array([0.5, 0.5, 0. ], dtype=float32)
    """
    data = x if type(x) is ndarray else _as_input(x, scale, zero_point)
    return _softmax(data, axis, beta, False, scale, zero_point, dtype, out)


def log_softmax(
    x: ArrayLike,
    axis: int = -1,
    *,
    beta: float = 1.0,
    scale: ArrayLike | None = None,
    zero_point: ArrayLike = 0,
    dtype: TypeLike = None,
    out: Out = None,
) -> Array:
    """The log of `softmax`, as ``z - log(sum(exp(z)))``: within 1e-5, relative or absolute.

    >>> ann.log_softmax([1000, 0, -np.inf], beta=0.5)
    array([   0., -500.,  -inf], dtype=float32)
    """
    data = x if type(x) is ndarray else _as_input(x, scale, zero_point)
    return _softmax(data, axis, beta, True, scale, zero_point, dtype, out)


@_math_entry
def _softmax(
    x: Data,
    axis: object,
    beta: object,
    takes_log: bool,
    scale: object,
    zero_point: object,
    dtype: object,
    out: object,
) -> Request[Data]:
    operands = Operands(x.shape, x, out)
    source, output = _sides(x, operands, scale, zero_point, dtype)
    along = as_axis(axis, x.ndim)
    return operands.request(
        Operation(Kind.SOFTMAX, source, output, axis=along, beta=as_beta(beta), takes_log=takes_log)
    )
