"""Work on a factor [R | z]: an upper triangle for [1 | X] with a column for each target beside it.

A zero on the diagonal marks a parameter that is held at zero: a constant column's, or the intercept where
there is none.
"""

import math

import numpy as np

from .jit import Matrix, OutMatrix, OutVector, Vector, helper, kernel
from .vectors import add_multiple, dot

EPS = float(np.finfo(np.float64).eps)
DERIVED = np.nextafter(EPS, 0)  # the precision that marks a column computed in float64 from the others
MEAN, CENTRED, UNCENTRED, NOISE = range(4)  # the rows of a table of moments
_POWER_STEPS = 3


@kernel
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


@kernel
def unscale(sums: Matrix, frame: Matrix, factor: OutMatrix, residual: OutVector) -> None:
    """Read the factor and the residual norms, in the caller's units, from the sums of a pass."""
    size, width = factor.shape
    for j in range(size):
        for k in range(j, width):
            factor[j, k] = sums[j, k] / frame[1, k]
    for k in range(size, width):
        residual[k - size] = math.sqrt(0.0 if sums[-1, k] < 0 else sums[-1, k]) / frame[1, k]


@helper
def solve_upper(factor: np.ndarray, v: np.ndarray, row: int) -> None:
    """v[row] ← R⁻¹v[row]."""
    size = len(factor)
    for j in range(size - 1, -1, -1):
        rest = v[row, j] - dot(factor, j, v, row, j + 1, size)
        v[row, j] = rest / factor[j, j] if factor[j, j] != 0 else 0.0


@helper
def solve_lower(factor: np.ndarray, v: np.ndarray, row: int) -> None:
    """v[row] ← R⁻ᵀv[row]."""
    size = len(factor)
    for j in range(size):
        v[row, j] = v[row, j] / factor[j, j] if factor[j, j] != 0 else 0.0
        add_multiple(v, row, -v[row, j], factor, j, j + 1, size)


@kernel
def inspect(
    factor: Matrix, origin: Vector, residual: Vector, precision: Vector, rounding: float, out: OutMatrix
) -> tuple[float, float, float, float]:
    """Fill `out` with each column's mean, centred norm, uncentred norm and noise. Returns four measures.

    growth: the squared norm of the inverse of the centred, unit-norm columns.
    drift: how far the origin lies from the mean, squared, in units of spread, at worst.
    blur: the largest share of noise in a centred column.
    closeness: the least ratio of a target's residual to its spread.
    """
    size, width = factor.shape
    scratch = len(out) - 1  # the noise row, until it is filled
    growth = 1.0
    for k in range(1, width):  # squares are taken relative to the largest entry so far, to stay in range
        largest, squares = residual[k - size] if k >= size else 0.0, 1.0
        for j in range(1, k + 1 if k < size else size):
            entry = abs(factor[j, k])
            if entry > largest:
                largest, squares = entry, 1 + squares * (largest / entry) * (largest / entry)
            elif entry > 0:
                squares += (entry / largest) * (entry / largest)
        out[CENTRED, k] = largest * math.sqrt(squares)
        out[scratch, k] = k * k * 0.6180339887 - math.floor(k * k * 0.6180339887) - 0.4  # a vector with no pattern
        if k < size and factor[k, k] == 0 and largest > 0:
            growth = math.inf

    length = math.sqrt(size / 12)
    for _ in range(_POWER_STEPS if growth == 1 else 0):  # inverse iteration
        for j in range(size):
            out[scratch, j] *= out[CENTRED, j] / length
        solve_lower(factor, out, scratch)
        solve_upper(factor, out, scratch)
        squares = 0.0
        for j in range(size):
            out[scratch, j] *= out[CENTRED, j]
            squares += out[scratch, j] * out[scratch, j]
        growth = length = 1.0 if squares < 1 else math.sqrt(squares) if squares < math.inf else math.inf
        if growth == math.inf:
            break

    drift = blur = out[NOISE, 0] = 0.0
    closeness = 1.0
    for k in range(1, width):
        centred = out[CENTRED, k]
        out[MEAN, k] = origin[k] + (factor[0, k] / factor[0, 0] if factor[0, 0] != 0 else 0.0)
        out[UNCENTRED, k] = math.hypot(centred, out[MEAN, k] * factor[0, 0])
        out[NOISE, k] = 4 * (precision[k - 1] if k <= len(precision) else EPS) * out[UNCENTRED, k] + rounding * centred
        if abs(factor[0, k]) > drift * centred:
            drift = abs(factor[0, k]) / centred
        if k < size and centred > 0 and out[NOISE, k] > blur * centred:
            blur = out[NOISE, k] / centred
        if k >= size and residual[k - size] < closeness * centred:
            closeness = residual[k - size] / centred
    return growth, drift * drift, blur, closeness
