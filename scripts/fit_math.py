"""Fits and prints the coefficients of compiler/cpu/VectorMath.cpp."""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial.polynomial import polyval, polyvander


def fit(
    name: str,
    function: Callable[[float], float],
    low: float,
    high: float,
    p: int,
    q: int = 0,
) -> None:
    """Minimises the relative error of P / Q, of degrees p and q, by reweighting."""
    x = low + (high - low) * (1 - np.cos(np.linspace(1e-3, np.pi - 1e-3, 4000))) / 2
    y = np.array([function(value) for value in x])
    # Every function here is 1 at 0, and so is its approximation.
    terms = np.hstack([polyvander(x, p)[:, 1:], -y[:, None] * polyvander(x, q)[:, 1:]])
    weight, denominator = np.ones_like(x), np.ones_like(x)
    for _ in range(60):
        scale = np.sqrt(weight) / (y * denominator)
        scaled = terms * scale[:, None]
        norms = np.linalg.norm(scaled, axis=0)
        solution = (
            np.linalg.lstsq(scaled / norms, (y - 1) * scale, rcond=None)[0] / norms
        )
        above, below = np.append(1, solution[:p]), np.append(1, solution[p:])
        denominator = polyval(x, below)
        error = np.abs(polyval(x, above) / denominator / y - 1)
        weight *= error / error.mean()
    print(f"{name}: relative error {error.max():.1e}")
    for coefficients in (above, below)[: 2 if q else 1]:
        print("  {" + ", ".join(f"{value:.9g}" for value in coefficients) + "}")


if __name__ == "__main__":
    fit("exp(x)", math.exp, -math.log(2) / 2, math.log(2) / 2, 6)
    fit(
        "exp(x) between the table's steps",
        math.exp,
        -math.log(2) / 64,
        math.log(2) / 64,
        2,
    )
    fit(
        "log(1 + x) / x",
        lambda x: math.log1p(x) / x,
        math.sqrt(0.5) - 1,
        math.sqrt(2) - 1,
        8,
    )
    fit(
        "tanh(x) / x in x^2",
        lambda s: math.tanh(math.sqrt(s)) / math.sqrt(s),
        0,
        9**2,
        4,
        4,
    )
    fit(
        "erf(x) / (2 x / sqrt(pi)) in x^2",
        lambda s: math.erf(math.sqrt(s)) / (2 * math.sqrt(s / math.pi)),
        0,
        4**2,
        5,
        5,
    )
    fit("erfc(x) exp(x^2)", lambda x: math.erfc(x) * math.exp(x * x), 0, 9.4, 4, 5)
