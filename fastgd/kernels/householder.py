"""Householder QR of [1 | X | y], folded into a triangle a panel at a time.

The reflector that clears a panel column touches only that column's row of the triangle, so the work stays
in cache. It is applied to four columns at once, to share its loads.
"""

import math

import numpy as np

from .columns import Columns
from .gram import TILE, four_dots, sum_of_squares
from .jit import OutMatrix, helper, kernel
from .panel import Panel, Rescaling, pack, padded
from .simd import LANES, fma, load, splat, store

# Scaled columns are near 1. Squares this small are the dust of earlier reflections, and would underflow.
_NEGLIGIBLE = 1e-200


@helper
def _reflect(values: np.ndarray, rows: int, j: int, k: int, head: float, gain: float, row: np.ndarray) -> None:
    """Apply I + gain·vvᵀ, with v = [head, panel column j], to the four columns from k on."""
    for c, product in enumerate(four_dots(values, rows, j, k)):
        amount = gain * (head * row[k + c] + product)
        row[k + c] += amount * head
        for i in range(0, rows, LANES):
            store(values, k + c, i, fma(splat(amount), load(values, j, i), load(values, k + c, i)))


@kernel
def add_householder(
    panel: Panel, columns: Columns, start: int, stop: int, rescaling: Rescaling, size: int, factor: OutMatrix
) -> int:
    """Fold rows into the first `size` rows of `factor`, and add the targets' residual squares to its last.

    Returns how many rows have positive weight.
    """
    values, width, height = panel.values, len(columns), panel.height
    count = 0
    for first in range(start, stop, height):
        rows = min(height, stop - first)
        count += pack(panel, columns, first, rows, rescaling, False)[0]
        rows = padded(rows)
        for j in range(size):
            squares = sum_of_squares(values, rows, j)
            if squares < _NEGLIGIBLE:
                continue
            diagonal = -math.copysign(math.sqrt(factor[j, j] ** 2 + squares), factor[j, j])
            head = factor[j, j] - diagonal
            factor[j, j] = diagonal
            for k in range(j + 1, width, TILE):
                _reflect(values, rows, j, k, head, 1.0 / (diagonal * head), factor[j])
        for j in range(size, width):
            factor[-1, j] += sum_of_squares(values, rows, j)
    return count
