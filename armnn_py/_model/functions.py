"""The elementwise functions. Each is a row here, and a row of FUNCTIONS in csrc/kernels."""

import enum
from collections.abc import Callable

import numpy as np

from .types import Array


class UnaryOperation(enum.Enum):
    """What `WorkloadFactory.create_elementwise_unary` computes.

    >>> ann.UnaryOperation.Exp
    UnaryOperation.Exp
    """

    # The name in C and in the package, and the definition that the reference backend runs.
    Abs = "abs", np.abs
    Exp = "exp", np.exp
    Log = "log", np.log
    Neg = "neg", np.negative
    Rsqrt = "rsqrt", lambda x: 1 / np.sqrt(x)
    Sigmoid = "sigmoid", lambda x: 1 / (1 + np.exp(-x))
    Sqrt = "sqrt", np.sqrt

    definition: Callable[[Array], Array]

    def __new__(cls, name: str, definition: Callable[[Array], Array]) -> UnaryOperation:
        member = object.__new__(cls)
        member._value_ = name
        member.definition = definition
        return member

    def __repr__(self) -> str:
        return f"UnaryOperation.{self.name}"
