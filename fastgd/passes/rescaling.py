"""Choose the origin and scale under which a pass sums its columns, and undo them afterwards."""

import numpy as np

from ..core.problem import Problem
from ..core.summary import Summary
from ..errors import Message, OptionName
from ..kernels.panel import Rescaling, sample_rescaling
from ..kernels.triangular import unscale
from .panels import Panels


def from_samples(panels: Panels) -> Rescaling:
    """A guess from a few rows."""
    problem = panels.problem
    origin, scale = np.zeros(problem.width), np.zeros(problem.width)
    blocks = panels.blocks(0, problem.n_rows)  # keeps the first block alive
    sample_rescaling(*next(blocks), origin, scale)
    return Rescaling(origin, scale)


def from_extremes(problem: Problem) -> Rescaling:
    """A scale under which no sum overflows, for data whose outliers the samples missed."""
    largest = np.zeros(problem.width)
    for start, stop in problem.design.ranges():
        roots = np.ones(stop - start) if problem.weights is None else np.sqrt(problem.weights[start:stop])
        block = np.column_stack([np.ones_like(roots), problem.design.rows(start, stop), problem.y[start:stop]])
        with np.errstate(over="ignore"):
            largest = np.maximum(largest, np.abs(block * roots[:, None]).max(axis=0))
    if largest.max() > 1e300:
        fault = " holds values beyond 1e300, where sums overflow. Rescale them"
        raise ValueError(Message("X, y or ", OptionName("sample_weight"), fault))
    return Rescaling(np.zeros(problem.width), np.ldexp(1.0, -np.maximum(np.frexp(largest)[1], -1000)))


def recentred(rescaling: Rescaling, sums: np.ndarray) -> Rescaling:
    """With the origin at the means, which the first row of a Gram matrix gives."""
    origin, scale = rescaling
    origin = origin + sums[0, : len(origin)] / sums[0, 0] * (scale[0] / scale)
    origin[0] = 0.0
    return Rescaling(origin, scale)


def unscaled_summary(
    problem: Problem,
    rescaling: Rescaling,
    size: int,
    sums: np.ndarray,
    n_rows: int,
    scaled_weight: float,
    depth: int = 0,
) -> Summary:
    """The summary, in the caller's units, of sums that hold a factor of `size` rows."""
    origin, scale = rescaling
    factor, residual = np.zeros((size, problem.width)), np.empty(problem.width - size)
    unscale(sums, scale, factor, residual)
    weight = float(n_rows) if problem.weights is None else float(scaled_weight / scale[0] / scale[0])
    return Summary(origin, factor, residual, weight, n_rows, problem.design.precision, depth)
