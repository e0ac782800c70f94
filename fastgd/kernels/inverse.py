"""The inverse of a triangular factor, and the sampling variances that it gives."""

import math

import numpy as np

from .jit import Indices, Matrix, OutMatrix, OutVector, Vector, helper, trusting_kernel
from .vectors import add_multiple


@trusting_kernel
def invert_upper(upper: Matrix, inverse: OutMatrix) -> None:
    """Back substitution, a row at a time. `inverse` starts as zeros."""
    size = len(upper)
    for j in range(size - 1, -1, -1):
        inverse[j, j] = 1.0
        for i in range(j + 1, size):
            add_multiple(inverse, j, -upper[j, i], inverse, i, i, size)
        for k in range(j, size):
            inverse[j, k] /= upper[j, j]


@helper
def _norm_of_row(upper: np.ndarray, j: int) -> float:
    """Squares are taken relative to the diagonal entry, which has the row's units, to stay in range."""
    unit, squares = abs(upper[j, j]), 0.0
    for k in range(j, len(upper)):
        squares += (upper[j, k] / unit) * (upper[j, k] / unit)
    return unit * math.sqrt(squares)


@trusting_kernel
def spread_of_parameters(inverse: Matrix, basic: Indices, mean: Vector, at_mean: float, spread: OutVector) -> None:
    """The standard deviations, for noise of 1, of the intercept and of the slopes of the `basic` columns.

    `mean` and `spread` are laid out as θ. `at_mean` is the standard deviation of ŷ at the mean.
    """
    spread[0] = at_mean
    for j in range(len(basic)):
        spread[1 + basic[j]] = _norm_of_row(inverse, j)
        along = 0.0
        for i in range(j + 1):
            along += mean[1 + basic[i]] * inverse[i, j]
        spread[0] = math.hypot(spread[0], along)
