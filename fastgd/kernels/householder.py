"""Householder QR of [1 | X | y], folded into a triangle a panel at a time.

The reflector that clears a panel column touches only that column's row of the triangle, so the work stays
in cache. It is applied to four columns at once, to share its loads.
"""

import math

import numpy as np

from .gram import TILE, four_dots, sum_of_squares
from .jit import Matrix, OutMatrix, Table, helper, kernel
from .panel import pack, padded
from .simd import LANES, fma, load, splat, store

# Scaled columns are near 1. Squares this small are the dust of earlier reflections, and would underflow.
_NEGLIGIBLE = 1e-200


@helper
def _reflect(panel: np.ndarray, rows: int, j: int, k: int, head: float, gain: float, row: np.ndarray) -> None:
    """Apply I + gain·vvᵀ, with v = [head, panel column j], to the four columns from k on."""
    for c, product in enumerate(four_dots(panel, rows, j, k)):
        amount = gain * (head * row[k + c] + product)
        row[k + c] += amount * head
        for i in range(0, rows, LANES):
            store(panel, k + c, i, fma(splat(amount), load(panel, j, i), load(panel, k + c, i)))


@kernel
def add_householder(
    panel: OutMatrix,
    weights: OutMatrix,
    height: int,
    table: Table,
    start: int,
    stop: int,
    frame: Matrix,
    size: int,
    factor: OutMatrix,
) -> int:
    """Fold rows into the first `size` rows of `factor`, and add the targets' residual squares to its last.

    Returns how many rows have positive weight.
    """
    width = len(table)
    count = 0
    for first in range(start, stop, height):
        rows = min(height, stop - first)
        count += pack(table, first, rows, False, frame, weights, panel)[0]
        rows = padded(rows)
        for j in range(size):
            squares = sum_of_squares(panel, rows, j)
            if squares < _NEGLIGIBLE:
                continue
            diagonal = -math.copysign(math.sqrt(factor[j, j] ** 2 + squares), factor[j, j])
            head = factor[j, j] - diagonal
            factor[j, j] = diagonal
            for k in range(j + 1, width, TILE):
                _reflect(panel, rows, j, k, head, 1.0 / (diagonal * head), factor[j])
        for j in range(size, width):
            factor[-1, j] += sum_of_squares(panel, rows, j)
    return count
