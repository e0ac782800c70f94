"""Work on a factor [R | z]: an upper triangle for [1 | X] with a column for each target beside it.

A zero on the diagonal marks a parameter that is held at zero: a constant column's, or the intercept where
there is none.
"""

import math
from typing import NamedTuple

import numpy as np

from .jit import Matrix, OutMatrix, OutVector, Vector, helper, trusting_kernel
from .vectors import add_multiple, dot

EPS = float(np.finfo(np.float64).eps)
DERIVED = np.nextafter(EPS, 0)  # the precision that marks a column computed in float64 from the others
# The rank rule's margins, for one fit and for many.
SIGNIFICANT = 4  # a dependency coefficient counts from this many times its uncertainty
ESTIMABLE = 100  # how many times its rounding a row may stray from the columns' dependencies
# Rounding is largest in the rows that hold the largest numbers. So are the errors of skewed data, which
# makes the two agree far more often than a p value says. They seldom agree on this share of the residual.
LARGE_SHARE = 0.5
_POWER_STEPS = 3
_GOLDEN = 0.6180339887


class Moments(NamedTuple):
    """The weight, the rows of positive weight, and four vectors with an entry for each column of [1 | X | y]."""

    weight: float
    n_rows: int
    mean: OutVector
    centred: OutVector  # norms about the mean
    uncentred: OutVector
    noise: OutVector  # how much of each norm may be rounding


@trusting_kernel
def cholesky(gram: OutMatrix, size: int, width: int) -> bool:
    """Turn the sums of `add_gram` into those of `add_householder`, in place. False if it breaks down."""
    for j in range(size):
        if gram[j, j] == 0:
            continue
        for i in range(j):
            add_multiple(gram, j, -gram[i, j], gram, i, j, width)
        if not 0 < gram[j, j] < math.inf:
            return False
        scale = 1.0 / math.sqrt(gram[j, j])
        for k in range(j, width):
            gram[j, k] *= scale
        for k in range(size, width):
            gram[-1, k] -= gram[j, k] * gram[j, k]
    for k in range(size, width):  # noqa: SIM110
        if not abs(gram[-1, k]) < math.inf:
            return False
    return True


@trusting_kernel
def unscale(sums: Matrix, scale: Vector, factor: OutMatrix, residual: OutVector) -> None:
    """Read the factor and the residual norms, in the caller's units, from the sums of a pass."""
    size, width = factor.shape
    for j in range(size):
        for k in range(j, width):
            factor[j, k] = sums[j, k] / scale[k]
    for k in range(size, width):
        residual[k - size] = math.sqrt(0.0 if sums[-1, k] < 0 else sums[-1, k]) / scale[k]


@helper
def solve_upper(factor: np.ndarray, v: np.ndarray, row: int, size: int) -> None:
    """v[row] ← R⁻¹v[row], for the leading triangle of this size."""
    for j in range(size - 1, -1, -1):
        rest = v[row, j] - dot(factor, j, v, row, j + 1, size)
        v[row, j] = rest / factor[j, j] if factor[j, j] != 0 else 0.0


@helper
def solve_lower(factor: np.ndarray, v: np.ndarray, row: int, size: int) -> None:
    """v[row] ← R⁻ᵀv[row]."""
    for j in range(size):
        v[row, j] = v[row, j] / factor[j, j] if factor[j, j] != 0 else 0.0
        add_multiple(v, row, -v[row, j], factor, j, j + 1, size)


@helper
def _centred_norm(factor: np.ndarray, residual: np.ndarray, k: int) -> float:
    """Squares are taken relative to the largest entry so far, to stay in range."""
    size = len(factor)
    largest, squares = residual[k - size] if k >= size else 0.0, 1.0
    for j in range(1, k + 1 if k < size else size):
        entry = abs(factor[j, k])
        if entry > largest:
            largest, squares = entry, 1 + squares * (largest / entry) * (largest / entry)
        elif entry > 0:
            squares += (entry / largest) * (entry / largest)
    return largest * math.sqrt(squares)


@helper
def estimate_growth(factor: np.ndarray, centred: np.ndarray, work: np.ndarray) -> float:
    """The squared norm of the inverse of the centred, unit-norm columns, by inverse iteration in one row of `work`."""
    size = len(factor)
    work[0, 0] = 0.0
    for j in range(1, size):
        if factor[j, j] == 0 and centred[j] > 0:
            return math.inf
        work[0, j] = j * j * _GOLDEN - math.floor(j * j * _GOLDEN) - 0.4  # a vector with no pattern
    length = math.sqrt(size / 12)
    for _ in range(_POWER_STEPS):
        for j in range(size):
            work[0, j] *= centred[j] / length
        solve_lower(factor, work, 0, size)
        solve_upper(factor, work, 0, size)
        squares = 0.0
        for j in range(size):
            work[0, j] *= centred[j]
            squares += work[0, j] * work[0, j]
        if not squares < math.inf:
            return math.inf
        length = 1.0 if squares < 1 else math.sqrt(squares)
    return length


@trusting_kernel
def inspect(
    factor: Matrix,
    origin: Vector,
    residual: Vector,
    precision: Vector,
    rounding: float,
    moments: Moments,
    work: OutMatrix,
) -> tuple[float, float, float, float]:
    """Fill the vectors of `moments`, whose first entries stay zero. Returns four measures.

    growth: see `estimate_growth`.
    drift: how far the origin lies from the mean, squared, in units of spread, at worst.
    blur: the largest share of noise in a centred column.
    closeness: the least ratio of a target's residual to its spread.
    """
    size, width = factor.shape
    drift = blur = 0.0
    closeness = 1.0
    for k in range(1, width):
        mean = origin[k] + (factor[0, k] / factor[0, 0] if factor[0, 0] != 0 else 0.0)
        centred = _centred_norm(factor, residual, k)
        uncentred = math.hypot(centred, mean * factor[0, 0])
        noise = 4 * (precision[k - 1] if k <= len(precision) else EPS) * uncentred + rounding * centred
        moments.mean[k], moments.centred[k], moments.uncentred[k], moments.noise[k] = mean, centred, uncentred, noise
        if abs(factor[0, k]) > drift * centred:
            drift = abs(factor[0, k]) / centred
        if k < size and centred > 0 and noise > blur * centred:
            blur = noise / centred
        if k >= size and residual[k - size] < closeness * centred:
            closeness = residual[k - size] / centred
    return estimate_growth(factor, moments.centred, work), drift * drift, blur, closeness
