"""The two loops that most kernels are made of, on columns `start` to `stop` of a row of each matrix.

Slices would read better, but they triple the time to compile. Unsigned indices let the loops vectorise.
"""

import numpy as np

from .jit import reordering_helper


@reordering_helper
def dot(a: np.ndarray, row_a: int, b: np.ndarray, row_b: int, start: int, stop: int) -> float:
    result = 0.0
    for k in range(np.uint64(start), np.uint64(stop)):
        result += a[row_a, k] * b[row_b, k]
    return result


@reordering_helper
def add_multiple(a: np.ndarray, row_a: int, factor: float, b: np.ndarray, row_b: int, start: int, stop: int) -> None:
    """a's row += factor · b's row."""
    for k in range(np.uint64(start), np.uint64(stop)):
        a[row_a, k] += factor * b[row_b, k]
