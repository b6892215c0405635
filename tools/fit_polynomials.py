"""Fit the polynomials in csrc/kernels/exp.h and log.h, and print their constants.

exp(r) ~ 1 + r + c2 r^2 + ... and log(1 + f) ~ f - f^2 / 2 + c3 f^3 + ... around 0, minimising
the worst relative error.
Coefficients are rounded to float32 one at a time, and the rest refitted to make up for it.
"""

import math

import numpy as np

OVERSHOOT = 1.0001  # the reduction's own rounding can leave r a little outside its interval
TABLE_SIZE = 16
NODES = np.cos(np.linspace(0, math.pi, 2000))


def minimax(basis: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Lawson's iteration: least squares, reweighted towards the worst points."""
    weights = np.ones(len(target))
    for _ in range(2000):
        root = np.sqrt(weights)
        coefficients = np.linalg.lstsq(basis * root[:, None], target * root, rcond=None)[0]
        weights *= np.abs(basis @ coefficients - target)
        weights /= weights.sum()
    return coefficients


def c_float(value: float) -> str:
    mantissa, exponent = float(np.float32(value)).hex().split("p")
    return f"{mantissa.rstrip('0')}p{exponent}f"


def fit_exp(half_width: float, degree: int) -> None:
    r = half_width * OVERSHOOT * NODES
    fit(r, range(2, degree + 1), np.expm1(r) - r, np.exp(r))


def fit_log(degree: int) -> None:
    f = np.interp(NODES, [-1, 1], [math.sqrt(0.5) - 1, math.sqrt(2) - 1])
    fit(f, range(3, degree + 1), np.log1p(f) - f + f * f / 2, np.log1p(f))


def fit(x: np.ndarray, powers: range, missing: np.ndarray, whole: np.ndarray) -> None:
    """The terms of these powers make up what is `missing` of the `whole` function."""
    basis = np.stack([x**power / whole for power in powers], axis=1)
    remainder = missing / whole
    for column, power in enumerate(powers):
        coefficient = float(np.float32(minimax(basis[:, column:], remainder)[0]))
        remainder -= coefficient * basis[:, column]
        print(f"c{power} = {c_float(coefficient)}")
    print(f"worst relative error of the fit = {np.abs(remainder).max():.3g}")


def main() -> None:
    print("Without a table")
    fit_exp(math.log(2) / 2, 6)

    print("For float16")
    fit_exp(math.log(2) / 2, 4)

    print("With a table")
    fit_exp(math.log(2) / 2 / TABLE_SIZE, 3)
    exact = np.exp2(np.arange(TABLE_SIZE) / TABLE_SIZE)
    rounded = exact.astype(np.float32)
    print("powers =", ", ".join(map(c_float, rounded)))
    print("their relative errors =", ", ".join(map(c_float, exact / rounded - 1)))

    print("log")
    fit_log(10)

    # 15 bits, so that its product with any exponent is exact without an FMA.
    ln2_high = round(math.log(2) * 2**15) / 2**15
    print(f"ln 2 = {c_float(ln2_high)} + {c_float(math.log(2) - ln2_high)}")
    print(f"1 / ln 2 = {c_float(1 / math.log(2))}")


if __name__ == "__main__":
    main()
