"""Problems with more columns than rows, at the cost of N × N."""

from typing import Any

import numpy as np
from scipy.linalg import cho_solve
from scipy.linalg.lapack import dpocon, dpotrf

from .. import memory
from ..design import Sparse
from ..problem import Problem
from ..rank import Basis
from ..solution import Model, Solution
from ..summary import column_norms
from .moments import column_moments
from .summarise import GRAM_LIMIT

_MOST_DENSE_FLOATS = 2**23


def _solve_dual(rows: Any, targets: np.ndarray, level: np.ndarray, ridge: float, noise: float) -> np.ndarray | None:
    """Slopes Aᵀ(AAᵀ + ridge)⁻¹b, where A is `rows` less their part along `level`. None if ill-conditioned."""

    def centre(matrix: np.ndarray) -> np.ndarray:
        return matrix - np.outer(level, level @ matrix)

    kernel = rows @ rows.T
    kernel = kernel if isinstance(kernel, np.ndarray) else kernel.toarray()
    norm = np.abs(kernel).sum(axis=0).max() + ridge
    kernel = centre(centre(kernel).T)
    kernel += np.outer(level, level * kernel.diagonal().mean())  # centring left this direction empty
    kernel[np.diag_indices_from(kernel)] += ridge
    upper, failed = dpotrf(kernel.T, overwrite_a=True)
    if failed or not dpocon(upper, norm)[0] > max(GRAM_LIMIT, 100 * noise**2 / norm):
        return None
    dual, slopes = np.zeros_like(targets), np.zeros((rows.shape[1], targets.shape[1]))
    for _ in range(3):  # a solve and two refinements
        step = centre(cho_solve((upper, False), centre(targets - rows @ slopes) - ridge * dual))
        dual += step
        slopes += rows.T @ step
    return slopes


def solve_wide(problem: Problem, model: Model, method: str) -> Solution | None:
    """The least-norm solution. None where "auto" had better iterate: large sparse X with dependent rows."""
    n, d = problem.design.shape
    design = problem.design
    floats = 4 * n * n + (0 if isinstance(design, Sparse) else n * d)
    memory.require(floats, f"An exact fit of {n:,} rows and {d:,} columns", 'Use method="cg".')
    moments = column_moments(problem)
    mean = moments.mean if model.intercept else np.zeros_like(moments.mean)
    roots = np.ones(n) if problem.weights is None else np.sqrt(problem.weight_vector())
    present = np.flatnonzero(roots)
    roots = roots[present, None]
    unit = max((moments.centred if model.intercept else moments.uncentred)[1 : 1 + d].max(), 1e-300)
    if isinstance(design, Sparse):
        rows = design.shifted(mean[1 : 1 + d])[0][present].multiply(roots / unit).tocsr()
    else:
        rows = design.rows(0, n)[present]
        rows -= mean[1 : 1 + d]
        rows *= roots / unit
    targets = (problem.y[present] - mean[1 + d :]) * roots
    level = roots[:, 0] / column_norms(roots) * model.intercept
    noise, ridge = moments.noise[1 : 1 + d] / unit, model.ridge / unit / unit

    slopes = _solve_dual(rows, targets, level, ridge, noise.max()) if method in ("auto", "normal") else None
    route, rank = "normal", None if ridge else len(present)
    if slopes is None:
        used = np.unique(rows.indices) if isinstance(design, Sparse) else np.arange(d)
        if method == "auto" and isinstance(design, Sparse) and n * len(used) > _MOST_DENSE_FLOATS:
            return None
        memory.require(5 * n * len(used), f"A dense factor of {n:,} rows and {len(used):,} columns", 'Use method="cg".')
        block = rows[:, used].toarray() if isinstance(design, Sparse) else rows
        basis = Basis(block - np.outer(level, level @ block), noise[used], len(present))
        slopes, route, rank = np.zeros((d, targets.shape[1])), "svd", len(basis.basic) + model.intercept
        slopes[used] = basis.least_norm(targets, ridge)
    errors = targets - rows @ slopes
    residual = column_norms(errors - np.outer(level, level @ errors))
    slopes /= unit
    theta = np.vstack([mean[1 + d :] - mean[1 : 1 + d] @ slopes, slopes])
    return Solution(theta, residual, moments, route, rank=rank)
