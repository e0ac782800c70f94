"""Conjugate gradients on the normal equation of the centred, unit-norm columns, without forming it.

The error in the fitted values is at most ‖gradient‖ / σ, for the least singular value σ. The Ritz values give
σ only once the iteration has met it, so a σ as small as `_UNSEEN` is allowed for until then. Far smaller ones
come from near copies among dense columns, such as start and end times, so those columns are factored in blocks.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal, svdvals

from ..design import Sparse, as_design
from ..kernels.triangular import EPS
from ..problem import Problem
from ..progress import progress_bar
from ..rank import Basis
from ..solution import Model, Solution
from ..summary import Moments
from .gradient import Rows
from .moments import column_moments
from .residuals import residual_norms
from .summarise import summarise

MOST_STEPS = 20_000
_UNSEEN = 1e-4
_FLOOR = 50 * EPS  # a gradient this small, relative to its terms, is rounding
_RESTARTS = 4
_BLOCK = 64


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.einsum("i,i", a, b))  # BLAS would wake threads that then compete with ours


class _Scaled:
    """The problem in unknowns u = θ·norm, whose Hessian has a unit diagonal."""

    def __init__(self, problem: Problem, model: Model, moments: Moments) -> None:
        size = 1 + problem.n_features
        self.shift = moments.mean[1:size] * model.intercept
        self.rows = Rows(problem, self.shift)
        norms = (moments.centred if model.intercept else moments.uncentred)[:size].copy()
        norms[0] = math.sqrt(moments.weight) * model.intercept
        self.penalty = np.r_[0.0, np.full(size - 1, model.ridge)]
        active = norms > moments.noise[:size]
        self.scale = np.divide(1, np.hypot(norms, np.sqrt(self.penalty)), out=np.zeros(size), where=active)
        self.noise = moments.noise[:size] * self.scale
        stored = problem.design.csr if isinstance(problem.design, Sparse) else self.rows.matrix
        self.known_sigma = _least_sigma_of_blocks(problem, stored, model, self.scale)
        self._zeros = np.zeros((problem.n_rows, 1))

    def gradient(self, u: np.ndarray, y: np.ndarray | None = None) -> np.ndarray:
        """Without y, the Hessian times u."""
        theta = u * self.scale
        return (self.rows.gradient(theta[None], self._zeros if y is None else y)[0] + self.penalty * theta) * self.scale


def _least_sigma_of_blocks(problem: Problem, matrix: Any, model: Model, scale: np.ndarray) -> float:
    """The least singular value above the noise within blocks of neighbouring dense columns."""
    least, columns = 1.0, np.arange(problem.n_features)
    if not isinstance(matrix, np.ndarray):
        sample = matrix[:: problem.n_rows // 100 + 1]
        columns = np.flatnonzero(np.bincount(sample.indices) > sample.shape[0] / 2)
    for start in range(0, len(columns) - 1, _BLOCK - 1):
        block = columns[start : start + _BLOCK]
        design = as_design(matrix[:, block[0] : block[-1] + 1] if isinstance(matrix, np.ndarray) else matrix[:, block])
        design.precision = problem.design.precision[block]
        summary = summarise(problem.with_design(design))
        summary = summary if model.intercept else summary.through_origin()
        triangle = summary.factor[1:, 1 : summary.size]
        rank = len(Basis(triangle, summary.moments.noise[1 : summary.size], summary.n_rows).basic)
        penalised = np.vstack([triangle, math.sqrt(model.ridge) * np.eye(len(block))]) * scale[1 + block]
        least = min([least, *svdvals(penalised)[:rank]])
    return least


def _least_ritz_value(lengths: list[float], ratios: list[float]) -> float:
    """The least eigenvalue of the Lanczos matrix that the steps so far have built."""
    alpha, beta = np.array(lengths), np.array(ratios[:-1])
    diagonal = 1 / alpha + np.r_[0.0, beta / alpha[:-1]]
    return eigvalsh_tridiagonal(diagonal, np.sqrt(beta) / alpha[:-1], select="i", select_range=(0, 0))[0]


def _iterate(
    system: _Scaled,
    u: np.ndarray,
    residual: np.ndarray,
    goal: float,
    budget: int,
    report: Callable[[int], object],
) -> tuple[int, float, bool]:
    """Advance u until the gradient is below `goal`. Returns the steps, the least σ met, and if only noise is left."""
    direction, squares = residual.copy(), _dot(residual, residual)
    lengths: list[float] = []
    ratios: list[float] = []
    only_noise, best, least = False, u.copy(), squares
    while math.sqrt(squares) > goal and len(lengths) < budget:
        product = system.gradient(direction)
        curvature = _dot(direction, product)
        blur = direction * system.noise
        if curvature <= _dot(blur, blur) + 4 * EPS * _dot(direction, direction):
            only_noise = curvature <= _dot(blur, blur)
            if only_noise:  # the last steps were already fitting the rounding of X
                u[:] = best
            break
        lengths.append(squares / curvature)
        u += lengths[-1] * direction
        residual -= lengths[-1] * product
        previous, squares = squares, _dot(residual, residual)
        if squares < least:
            best[:], least = u, squares
        ratios.append(squares / previous)
        direction *= ratios[-1]
        direction += residual
        report(1)
    return (
        len(lengths),
        math.sqrt(max(_least_ritz_value(lengths, ratios), EPS)) if lengths else 1.0,
        only_noise,
    )


def _solve_target(
    system: _Scaled, y: np.ndarray, tol: float, budget: int, report: Callable[[int], object]
) -> tuple[np.ndarray, int, bool]:
    """Solve for a target of unit spread. Each restart replaces the recurred gradient by the true one."""
    u = np.zeros(len(system.scale))
    steps, sigma, only_noise = 0, system.known_sigma, False
    for restart in range(_RESTARTS + 1):
        residual = -system.gradient(u, y)
        size = math.sqrt(_dot(residual, residual))
        floor = _FLOOR * (1 + math.sqrt(_dot(u, u)))
        goal = max(tol * min(sigma, _UNSEEN), floor)
        if size <= goal or only_noise or steps >= budget or restart == _RESTARTS:
            break
        taken, least, only_noise = _iterate(system, u, residual, goal, budget - steps, report)
        steps, sigma = steps + taken, min(sigma, least)
    reached = size <= min(tol * sigma, 10 * goal)
    return u * system.scale, steps, reached or (only_noise and size <= system.noise.max() < system.known_sigma / 1e4)


def solve_cg(problem: Problem, model: Model, tol: float, budget: int = MOST_STEPS) -> Solution:
    moments = column_moments(problem)
    system = _Scaled(problem, model, moments)
    size = len(system.scale)
    level = moments.mean[size:] * model.intercept
    theta = np.zeros((size, len(level)))
    n_iter, converged = 0, True
    with progress_bar(problem.progress, None, "step") as report:
        for t in range(len(level)):
            spread = moments.centred[size + t] or moments.uncentred[size + t] or 1.0
            y = (problem.y[:, t : t + 1] - level[t]) / spread
            solved, steps, reached = _solve_target(system, y, tol, budget, report)
            theta[:, t] = solved * spread
            n_iter, converged = max(n_iter, steps), converged and reached
    theta[0] += level - system.shift @ theta[1:]
    return Solution(theta, residual_norms(problem, theta[None])[0], moments, "cg", converged=converged, n_iter=n_iter)
