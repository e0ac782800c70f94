"""Solve with a factor, and correct the solution from the gradient of its residual.

`theta[0] + theta[1]` is a double-double solution about the origin, one row for each target:
y − origin ≈ θ₀ + θ₁·(x₁ − origin₁) + …. With the low part, corrections converge up to a condition number
near 1/eps; without it, only up to the square root of that.
"""

import math

import numpy as np

from .double_double import add, times, two_sum
from .jit import Cube, Matrix, OutCube, OutMatrix, OutVector, Vector, helper, kernel
from .panel import inverse_power_of_two
from .triangular import CENTRED, UNCENTRED, solve_lower, solve_upper


@helper
def residual_scale(moments: np.ndarray, k: int) -> float:
    """Residuals are multiplied by this, so that their products and squares stay in range."""
    return inverse_power_of_two(moments[CENTRED, k] if moments[CENTRED, k] > 0 else moments[UNCENTRED, k])


@helper
def intercept(theta: np.ndarray, t: int, origin: np.ndarray) -> tuple[float, float]:
    """Target t's intercept in the caller's coordinates."""
    size = theta.shape[2]
    result = add((origin[size + t], 0.0), (theta[0, t, 0], theta[1, t, 0]))
    for j in range(1, size):
        result = add(result, times((theta[0, t, j], theta[1, t, j]), -origin[j]))
    return two_sum(result[0], result[1])


@helper
def _export(theta: np.ndarray, t: int, origin: np.ndarray, out: np.ndarray) -> None:
    out[0, t] = intercept(theta, t, origin)[0]
    for j in range(1, len(out)):
        out[j, t] = theta[0, t, j]


@kernel
def back_substitute(factor: Matrix, origin: Vector, moments: Matrix, theta: OutCube, out: OutMatrix) -> float:
    """Solve Rθ = z into `theta`, and into `out` in the caller's coordinates.

    Returns the sensitivity: θ's relative error on scaled columns, for each unit of error in the centred sums.
    """
    size = len(factor)
    worst = 0.0
    for t in range(theta.shape[1]):
        for j in range(size):
            theta[0, t, j] = factor[j, size + t]
        solve_upper(factor, theta[0], t)
        _export(theta, t, origin, out)

        spread = moments[CENTRED, size + t]
        centred, whole, offset = 1.0, 0.0, 1.0
        for j in range(1, size):
            if moments[CENTRED, j] > 0:
                share, ratio = (
                    theta[0, t, j] * moments[CENTRED, j] / spread,
                    moments[UNCENTRED, j] / moments[CENTRED, j],
                )
                centred += share * share
                whole += share * ratio * share * ratio
                offset = ratio if ratio > offset else offset
        sensitivity = offset * math.sqrt(centred / whole) if whole > 0 else 1.0
        worst = sensitivity if sensitivity > worst else worst
    return worst


@kernel
def correct(
    factor: Matrix,
    origin: Vector,
    moments: Matrix,
    ridge: float,
    parts: Cube,
    theta: OutCube,
    out: OutMatrix,
    residual: OutVector,
    work: OutMatrix,
) -> float:
    """Take one Newton step from the sums of a residual pass. Returns how far it moves the fitted values.

    `parts` stacks the high and low sums of all threads. The distance is relative to the spread of y.
    """
    size = len(factor)
    step = work[0]
    worst = 0.0
    for t in range(theta.shape[1]):
        scale = residual_scale(moments, size + t)
        for j in range(size + 1):
            pair = 0.0, 0.0
            for part in range(len(parts)):
                pair = add(pair, (parts[part, t, j], 0.0))
            if 0 < j < size:
                pair = add(pair, times((theta[0, t, j] * scale, theta[1, t, j] * scale), -ridge))
            step[j] = pair[0] + pair[1]
        solve_lower(factor, work, 0)
        moved = 0.0
        for j in range(size):
            moved += step[j] ** 2
        solve_upper(factor, work, 0)
        squares = step[size] - moved
        for j in range(size):
            if j > 0 and ridge > 0:  # the penalty's share of the fall in cost is not the residual's
                squares -= ridge * step[j] * (2 * theta[0, t, j] * scale + step[j])
            high, low = add((theta[0, t, j], theta[1, t, j]), (step[j] / scale, 0.0))
            theta[0, t, j], theta[1, t, j] = two_sum(high, low)
        _export(theta, t, origin, out)
        residual[t] = math.sqrt(0.0 if squares < 0 else squares) / scale
        worst = max(worst, math.sqrt(moved))
    return worst
