"""Add rows to a triangular factor by plane rotations, which skip zeros that Householder QR would work through."""

import math

import numpy as np

from .jit import OutMatrix, OutVector, kernel, reordering_helper


@reordering_helper
def _rotate(upper: np.ndarray, lower: np.ndarray, cosine: float, sine: float) -> None:
    for k in range(len(upper)):
        upper[k], lower[k] = cosine * upper[k] + sine * lower[k], cosine * lower[k] - sine * upper[k]


@kernel
def rotate_in(factor: OutMatrix, residual: OutVector, rows: OutMatrix) -> None:
    """Fold the rows, last first, into [R | z] and its residual norms. They are destroyed.

    A triangle whose columns are in order but for a few costs O(size²) for each of those.
    """
    size, width = factor.shape
    for i in range(len(rows) - 1, -1, -1):
        for j in range(size):
            if rows[i, j] != 0:
                length = math.hypot(factor[j, j], rows[i, j])
                _rotate(factor[j, j:], rows[i, j:], factor[j, j] / length, rows[i, j] / length)
        for k in range(size, width):
            residual[k - size] = math.hypot(residual[k - size], rows[i, k])
