"""Work on a factor [R | z]: an upper triangle for [1 | X] with a column for each target beside it.

A zero on the diagonal marks a parameter that is held at zero: a constant column's, or the intercept where
there is none.
"""

import math

import numpy as np

from .jit import Matrix, OutMatrix, OutVector, Vector, helper, kernel
from .vectors import add_multiple, dot

EPS = float(np.finfo(np.float64).eps)
_POWER_STEPS = 3


@kernel
def cholesky(gram: OutMatrix, size: int, width: int) -> bool:
    """Turn the sums of `add_gram` into those of `add_householder`, in place. False if it breaks down."""
    for j in range(size):
        if gram[j, j] == 0:
            continue
        row = gram[j, j:width]
        for i in range(j):
            add_multiple(row, -gram[i, j], gram[i, j:width])
        if not 0 < row[0] < math.inf:
            return False
        scale = 1.0 / math.sqrt(row[0])
        for k in range(len(row)):
            row[k] *= scale
        for k in range(size, width):
            gram[-1, k] -= gram[j, k] ** 2
    for k in range(size, width):  # noqa: SIM110
        if not abs(gram[-1, k]) < math.inf:
            return False
    return True


@kernel
def unscale(sums: Matrix, frame: Matrix, factor: OutMatrix, residual: OutVector) -> None:
    """Read the factor and the residual norms, in the caller's units, from the sums of a pass."""
    size, width = factor.shape
    for j in range(size):
        source, scale, row = sums[j, j:width], frame[1, j:width], factor[j, j:]
        for k in range(len(row)):
            row[k] = source[k] / scale[k]
    for k in range(size, width):
        residual[k - size] = math.sqrt(0.0 if sums[-1, k] < 0 else sums[-1, k]) / frame[1, k]


@helper
def solve_upper(factor: np.ndarray, v: np.ndarray) -> None:
    """v ← R⁻¹v."""
    for j in range(len(v) - 1, -1, -1):
        rest = v[j] - dot(factor[j, j + 1 : len(v)], v[j + 1 :])
        v[j] = rest / factor[j, j] if factor[j, j] != 0 else 0.0


@helper
def solve_lower(factor: np.ndarray, v: np.ndarray) -> None:
    """v ← R⁻ᵀv."""
    for j in range(len(v)):
        v[j] = v[j] / factor[j, j] if factor[j, j] != 0 else 0.0
        add_multiple(v[j + 1 :], -v[j], factor[j, j + 1 : len(v)])


@helper
def _centred_norms(factor: np.ndarray, norms: np.ndarray, largest: np.ndarray) -> None:
    """Add the columns below row 0 to `norms`, in squares taken relative to the largest entry."""
    for k in range(len(norms)):
        largest[k] = max(norms[k], 1e-300)
    for j in range(1, len(factor)):
        row, sizes = factor[j, j:], largest[j:]
        for k in range(len(row)):
            sizes[k] = max(sizes[k], abs(row[k]))
    for k in range(len(norms)):
        norms[k] = (norms[k] / largest[k]) ** 2
    for j in range(1, len(factor)):
        row, sizes, squares = factor[j, j:], largest[j:], norms[j:]
        for k in range(len(row)):
            squares[k] += (row[k] / sizes[k]) ** 2
    for k in range(len(norms)):
        norms[k] = math.sqrt(norms[k]) * largest[k]


@helper
def _inverse_norm(factor: np.ndarray, norms: np.ndarray, v: np.ndarray) -> float:
    """Estimate 1/σ² for the least singular value σ of the centred, unit-norm columns, by inverse iteration."""
    for j in range(len(v)):
        if factor[j, j] == 0 and norms[j] > 0:
            return math.inf
        v[j] = (j * j * 0.6180339887) % 1.0 - 0.4  # any fixed vector without a pattern
    growth = 1.0
    for _ in range(_POWER_STEPS):
        length = math.sqrt(dot(v, v))
        if length == 0:
            break
        for j in range(len(v)):
            v[j] *= norms[j] / length
        solve_lower(factor, v)
        solve_upper(factor, v)
        for j in range(len(v)):
            v[j] *= norms[j]
        growth = math.sqrt(dot(v, v))
    return max(growth, 1.0) if growth == growth else math.inf


@kernel
def inspect(
    factor: Matrix, origin: Vector, residual: Vector, precision: Vector, rounding: float, out: OutMatrix
) -> tuple[float, float, float]:
    """Fill `out` with each column's mean, centred norm, uncentred norm and noise. Returns three measures.

    growth: the squared norm of the inverse of the centred, unit-norm columns.
    drift: how far the origin lies from the mean, squared, in units of spread, at worst.
    blur: the largest share of noise in a centred column.
    """
    size, width = factor.shape
    mean, centred, uncentred, noise = out[0], out[1], out[2], out[3]
    for k in range(size, width):
        centred[k] = residual[k - size]
    _centred_norms(factor, centred, noise)
    growth = _inverse_norm(factor, centred, noise[:size])
    drift = blur = 0.0
    for k in range(1, width):
        mean[k] = origin[k] + (factor[0, k] / factor[0, 0] if factor[0, 0] != 0 else 0.0)
        uncentred[k] = math.hypot(centred[k], mean[k] * factor[0, 0])
        noise[k] = 4 * (precision[k - 1] if k <= len(precision) else EPS) * uncentred[k] + rounding * centred[k]
        if factor[0, k] != 0:
            drift = max(drift, (factor[0, k] / centred[k]) ** 2)
        if k < size and centred[k] > 0:
            blur = max(blur, noise[k] / centred[k])
    return growth, drift, blur
