"""The passes of an exact fit of a sparse X, which visit only its stored entries."""

import numpy as np

from ..core.design import Sparse, csr_arrays
from ..core.problem import Problem
from ..core.summary import Moments
from ..kernels.panel import Rescaling
from ..kernels.refinement import Estimate
from ..kernels.sparse import Csr, add_stored_moments
from ..kernels.sparse_sums import add_exact_sparse_gradient, add_sparse_gram
from ..support.threads import sweep
from .panels import Tally

# Rough nanoseconds.
_WORK_PER_PAIR = 2.0
_WORK_PER_ENTRY = 10.0
_BLOCK_ROWS = 2**15


def sparse_gram_work(design: Sparse, n_targets: int) -> float:
    """For each row. The constant and the targets pair up with every entry."""
    entries = design.n_entries / design.shape[0] + 1 + n_targets
    return _WORK_PER_PAIR * (design.n_pairs / design.shape[0] + (1 + n_targets) * entries) + _WORK_PER_ENTRY * entries


def keeping_zeros(design: Sparse, problem: Problem, rescaling: Rescaling) -> Rescaling:
    """With the origin at zero for each column that is absent from half of the weight, as a shift would fill it.

    Such a column's mean lies within its spread of zero, so it loses no digits.
    """
    (n, d), weights = design.shape, problem.weight_vector()
    stored = np.zeros((d, 4))
    add_stored_moments(*csr_arrays(design.csr), weights, np.zeros(d), 0, n, stored)
    origin = rescaling.origin.copy()
    with np.errstate(invalid="ignore", over="ignore"):
        origin[1 : 1 + d][stored[:, 1] <= (weights.sum() if len(weights) else n) / 2] = 0.0
    return Rescaling(origin, rescaling.scale)


def sparse_gram(design: Sparse, problem: Problem, rescaling: Rescaling, size: int) -> Tally:
    """The sums of `add_gram`, in O(Σ entries²) over the rows, under a rescaling that keeps the zeros."""
    width, weights = problem.width, problem.weight_vector()
    X_origin, y_origin = np.split(rescaling.origin[1:], [problem.n_features])

    def advance(tally: Tally, start: int, stop: int) -> None:
        places, row = np.empty(width, np.int64), np.empty(width)
        for first in range(start, stop, _BLOCK_ROWS):
            last = min(first + _BLOCK_ROWS, stop)
            with np.errstate(invalid="ignore", over="ignore"):
                X = Csr(*csr_arrays(design.rows_about(first, last, X_origin)))
                y = np.ascontiguousarray(problem.y[first:last] - y_origin)
            tally.n_rows += add_sparse_gram(X, y, weights[first:last], rescaling.scale, places, row, tally.sums)

    work = sparse_gram_work(design, problem.y.shape[1])
    total = Tally((size + 1, width))
    for tally in sweep(problem.n_rows, work, lambda: Tally((size + 1, width, 2)), advance, reports=True):
        total.n_rows += tally.n_rows
        with np.errstate(invalid="ignore", over="ignore"):
            total.sums += tally.sums[..., 0] + tally.sums[..., 1]
    return total


def sparse_gradient(
    design: Sparse, problem: Problem, origin: np.ndarray, moments: Moments, estimate: Estimate
) -> np.ndarray:
    """The sums of `add_exact_gradient`, stacked for all the threads."""
    k, size = estimate.high.shape
    X, weights = Csr(*csr_arrays(design.csr)), problem.weight_vector()

    def advance(sums: np.ndarray, start: int, stop: int) -> None:
        y = np.ascontiguousarray(problem.y[start:stop], np.float64)
        add_exact_sparse_gradient(X, y, weights, start, origin, moments, estimate, sums)

    work = k * _WORK_PER_ENTRY * (1 + design.n_entries / problem.n_rows)
    return np.concatenate(sweep(problem.n_rows, work, lambda: np.zeros((2, k, size + 1)), advance, reports=True))
