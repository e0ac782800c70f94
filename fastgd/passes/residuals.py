"""Residual norms of many solutions, in one blocked pass."""

import numpy as np

from ..core.problem import Problem
from ..core.summary import column_norms


def residual_norms(problem: Problem, thetas: np.ndarray, *, against_y: bool = True) -> np.ndarray:
    """‖√w·(ŷ − y)‖, or else ‖√w·ŷ‖, for θ of shape (m, 1 + d, k). Returns (m, k)."""
    m, size, k = thetas.shape
    flat = np.ascontiguousarray(thetas.transpose(1, 0, 2)).reshape(size, m * k)
    step = max(problem.design.product_floats // (m * k), 16)
    norms = np.zeros((m, k))
    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, problem.n_rows, step):
            stop = min(start + step, problem.n_rows)
            errors = problem.design.times(flat[1:], start, stop).reshape(-1, m, k)
            errors += thetas[:, 0]
            if against_y:
                errors -= problem.y[start:stop, None]
            if problem.weights is not None:
                roots = np.sqrt(problem.weights[start:stop], dtype=np.float64)
                errors[roots == 0] = 0.0  # whatever such a row holds
                errors *= roots[:, None, None]
            norms = np.hypot(norms, column_norms(errors))
    return norms
