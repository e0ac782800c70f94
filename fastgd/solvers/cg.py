"""Conjugate gradients on the normal equation of the centred, unit-norm columns, without forming it.

The error in the fitted values is at most ‖gradient‖ / σ, for the least singular value σ. The Ritz values give
σ only once the iteration has met it, so a σ as small as `_UNSEEN` is allowed for until then.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from ..kernels.triangular import EPS
from ..problem import Problem
from ..progress import progress_bar
from ..solution import Model, Solution
from ..summary import Moments
from .gradient import Rows
from .moments import column_moments
from .residuals import residual_norms

MOST_STEPS = 20_000
_UNSEEN = 1e-4
_FLOOR = 50 * EPS  # a gradient this small, relative to its terms, is rounding
_RESTARTS = 4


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
        self._zeros = np.zeros((problem.n_rows, 1))

    def gradient(self, u: np.ndarray, y: np.ndarray | None = None) -> np.ndarray:
        """Without y, the Hessian times u."""
        theta = u * self.scale
        return (self.rows.gradient(theta[None], self._zeros if y is None else y)[0] + self.penalty * theta) * self.scale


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
    steps, sigma, only_noise = 0, 1.0, False
    for restart in range(_RESTARTS + 1):
        residual = -system.gradient(u, y)
        size = math.sqrt(_dot(residual, residual))
        floor = _FLOOR * (1 + math.sqrt(_dot(u, u)))
        goal = max(tol * min(sigma, _UNSEEN), floor)
        if size <= goal or only_noise or steps >= budget or restart == _RESTARTS:
            break
        taken, least, only_noise = _iterate(system, u, residual, goal, budget - steps, report)
        steps, sigma = steps + taken, min(sigma, least)
    return u * system.scale, steps, size <= (system.noise.max() if only_noise else min(tol * sigma, 10 * goal))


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
