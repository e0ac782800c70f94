"""The two loops that most kernels are made of."""

import numpy as np

from .jit import reordering_helper


@reordering_helper
def dot(a: np.ndarray, b: np.ndarray) -> float:
    result = 0.0
    for i in range(len(a)):
        result += a[i] * b[i]
    return result


@reordering_helper
def add_multiple(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]
