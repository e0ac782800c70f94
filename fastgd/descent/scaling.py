"""The coordinates in which a descent works.

Scaling a column by 1/s is the same as leaving it and multiplying its step by 1/s². So engines work on
X − shift with a gain for each parameter, and X is never rescaled or copied.
"""

from typing import NamedTuple

import numpy as np

from ..core.problem import Problem
from ..core.summary import Moments


class Scaling(NamedTuple):
    """`origin` shifts the columns of [1 | X | y]. Working θ is (k, 1 + d); the caller's is (1 + d, k)."""

    origin: np.ndarray
    gain: np.ndarray

    @property
    def shift(self) -> np.ndarray:
        return self.origin[1 : len(self.gain)]

    @property
    def y_shift(self) -> np.ndarray:
        return self.origin[len(self.gain) :]

    def to_caller(self, theta: np.ndarray) -> np.ndarray:
        result = theta.swapaxes(-1, -2).copy()
        if self.origin.any():
            result[..., 0, :] += self.y_shift - theta[..., 1:] @ self.shift
        return result

    def from_caller(self, theta: np.ndarray) -> np.ndarray:
        result = theta.swapaxes(-1, -2).copy()
        result[..., 0] += result[..., 1:] @ self.shift - self.y_shift
        return result


def unscaled(size: int, n_targets: int, intercept: bool) -> Scaling:
    return Scaling(np.zeros(size + n_targets), np.r_[float(intercept), np.ones(size - 1)])


def scaled(moments: Moments, size: int, intercept: bool, extent: np.ndarray | None) -> Scaling:
    """Divide by the range if an `extent` is given, else by the standard deviation. Constants are not divided."""
    spread = moments.centred[1:size] / np.sqrt(moments.weight) if extent is None else extent[1] - extent[0]
    spread = np.where(moments.centred[1:size] > moments.noise[1:size], spread, 1.0)
    extreme = np.abs(np.log10(spread)) > 153
    if extreme.any():
        column = extreme.argmax()
        raise ValueError(f"Column {column} of X has a spread beyond 1e±150, which descent cannot scale. Rescale it")
    return Scaling(moments.mean * intercept, np.r_[float(intercept), spread**-2.0])


def column_extent(problem: Problem) -> np.ndarray:
    """The least and the greatest value of each column, over the rows of positive weight."""
    return problem.design.extent(problem.weights)


def widest(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.array([np.minimum(first[0], second[0]), np.maximum(first[1], second[1])])
