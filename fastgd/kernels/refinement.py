"""Solve with a factor, and correct the solution from the gradient of its residual.

With the low part of an `Estimate`, corrections converge up to a condition number near 1/eps; without it, only up
to the square root of that.
"""

import math
from typing import NamedTuple

import numpy as np

from .double_double import add, times, two_sum
from .jit import Cube, Matrix, OutMatrix, OutVector, Vector, helper, kernel, trusting_kernel
from .panel import inverse_power_of_two
from .triangular import Moments, solve_lower, solve_upper


class Estimate(NamedTuple):
    """A solution while it is refined.

    `high + low` is a double-double θ about the origin, with a row for each target:
    y − origin ≈ θ₀ + θ₁·(x₁ − origin₁) + …. `theta` is the same in the caller's coordinates, with a column for each.
    """

    high: OutMatrix
    low: OutMatrix
    theta: OutMatrix


@kernel
def residual_scale(moments: Moments, k: int) -> float:
    """Residuals are multiplied by this, so that their products and squares stay in range."""
    return inverse_power_of_two(moments.centred[k] if moments.centred[k] > 0 else moments.uncentred[k])


@helper
def intercept(estimate: Estimate, t: int, origin: np.ndarray) -> tuple[float, float]:
    """Target t's intercept in the caller's coordinates."""
    high, low = estimate.high, estimate.low
    size = high.shape[1]
    result = add((origin[size + t], 0.0), (high[t, 0], low[t, 0]))
    for j in range(1, size):
        result = add(result, times((high[t, j], low[t, j]), -origin[j]))
    return two_sum(result[0], result[1])


@helper
def _export(estimate: Estimate, t: int, origin: np.ndarray) -> None:
    estimate.theta[0, t] = intercept(estimate, t, origin)[0]
    for j in range(1, len(estimate.theta)):
        estimate.theta[j, t] = estimate.high[t, j]


@trusting_kernel
def back_substitute(factor: Matrix, origin: Vector, centred: Vector, uncentred: Vector, estimate: Estimate) -> float:
    """Solve Rθ = z into an estimate whose low part is zero. The norms are those of the columns' `Moments`.

    Returns the sensitivity: θ's relative error on scaled columns, for each unit of error in the centred sums.
    """
    size, high = len(factor), estimate.high
    worst = 0.0
    for t in range(len(high)):
        for j in range(size):
            high[t, j] = factor[j, size + t]
        solve_upper(factor, high, t, len(factor))
        _export(estimate, t, origin)

        about_mean, about_zero, offset = 1.0, 0.0, 1.0
        for j in range(1, size):
            if centred[j] > 0:
                share = high[t, j] * centred[j] / centred[size + t]
                ratio = uncentred[j] / centred[j]
                about_mean += share * share
                about_zero += share * ratio * share * ratio
                offset = ratio if ratio > offset else offset
        sensitivity = offset * math.sqrt(about_mean / about_zero) if about_zero > 0 else 1.0
        worst = sensitivity if sensitivity > worst else worst
    return worst


@trusting_kernel
def correct(
    factor: Matrix,
    origin: Vector,
    moments: Moments,
    ridge: float,
    parts: Cube,
    estimate: Estimate,
    residual: OutVector,
    work: OutMatrix,
) -> float:
    """Take one Newton step from the sums of a residual pass. Returns how far it moves the fitted values.

    `parts` stacks the high and low sums of all threads. The distance is relative to the spread of y.
    """
    size, high, low = len(factor), estimate.high, estimate.low
    step = work[0]
    worst = 0.0
    for t in range(len(high)):
        scale = residual_scale(moments, size + t)
        for j in range(size + 1):
            pair = 0.0, 0.0
            for part in range(len(parts)):
                pair = add(pair, (parts[part, t, j], 0.0))
            if 0 < j < size:
                pair = add(pair, times((high[t, j] * scale, low[t, j] * scale), -ridge))
            step[j] = pair[0] + pair[1]
        solve_lower(factor, work, 0, len(factor))
        moved = 0.0
        for j in range(size):
            moved += step[j] ** 2
        solve_upper(factor, work, 0, len(factor))
        squares = step[size] - moved
        for j in range(size):
            if j > 0 and ridge > 0:  # the penalty's share of the fall in cost is not the residual's
                squares -= ridge * step[j] * (2 * high[t, j] * scale + step[j])
            pair = add((high[t, j], low[t, j]), (step[j] / scale, 0.0))
            high[t, j], low[t, j] = two_sum(pair[0], pair[1])
        _export(estimate, t, origin)
        residual[t] = math.sqrt(0.0 if squares < 0 else squares) / scale
        worst = max(worst, math.sqrt(moved))
    return worst
