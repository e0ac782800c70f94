"""The cost around a descent: its height, its curvature and the distance to its minimum.

A summary answers in O(d²). Where building one would cost more than the run, passes over the data answer.
θ is in working coordinates, stacked as (m, k, 1 + d).
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
import scipy  # its submodules load on first use

from ..core.design import BLOCK_FLOATS
from ..core.problem import Problem
from ..core.solution import Model
from ..core.summary import Moments, Summary, column_norms
from ..passes.gradient import gradient_pass
from ..passes.residuals import residual_norms
from ..solvers.direct import solve_summary
from ..solvers.route import solve_exactly
from .scaling import Scaling


class Landscape(ABC):
    def __init__(self, model: Model, scaling: Scaling, moments: Moments) -> None:
        self.model, self.scaling, self.moments = model, scaling, moments
        self.size, self.n_targets = len(scaling.gain), len(scaling.y_shift)
        self.penalty = np.r_[0.0, np.full(self.size - 1, model.ridge / moments.weight)]

    @abstractmethod
    def residual(self, thetas: np.ndarray) -> np.ndarray:
        """‖√w·(ŷ − y)‖, as (m, k)."""

    @abstractmethod
    def distance(self, thetas: np.ndarray) -> np.ndarray:
        """‖√w·(ŷ − ŷ*)‖, as (m, k)."""

    @abstractmethod
    def curvature(self) -> tuple[float, float]:
        """The least and the greatest eigenvalue of the scaled Hessian. The least may be understated."""

    def cost(self, thetas: np.ndarray, residual: np.ndarray | None = None) -> np.ndarray:
        residual = self.residual(thetas) if residual is None else residual
        return self.model.cost(thetas[..., 1:].swapaxes(-1, -2), residual, self.moments.weight)

    def remaining(self, thetas: np.ndarray) -> np.ndarray:
        """The distance to the optimum as a share of ‖y − ȳ‖, for the worst target. A constant y uses ‖y‖."""
        centred, uncentred = (
            self.moments.centred[-self.n_targets :],
            self.moments.uncentred[-self.n_targets :],
        )
        spread = np.where(centred > 0, centred, np.where(uncentred > 0, uncentred, 1.0))
        return np.max(self.distance(thetas) / spread, axis=-1)


class SummaryLandscape(Landscape):
    def __init__(self, model: Model, scaling: Scaling, summary: Summary, problem: Problem | None) -> None:
        super().__init__(model, scaling, summary.moments)
        self.summary, self._problem = summary, problem
        self.factor = summary.about(scaling.origin)
        self._triangle, self._targets = self.factor[:, : self.size], self.factor[:, self.size :].T

    def _norms(self, thetas: np.ndarray, origin: np.ndarray | float, targets: np.ndarray | float) -> np.ndarray:
        norms = np.empty(thetas.shape[:2])
        step = max(BLOCK_FLOATS // (self.size * self.n_targets), 1)
        for start in range(0, len(thetas), step):
            block = thetas[start : start + step] - origin
            images = (block.reshape(-1, self.size) @ self._triangle.T).reshape(block.shape)
            norms[start : start + step] = column_norms(images - targets, axis=-1)
        return norms

    def residual(self, thetas: np.ndarray) -> np.ndarray:
        return np.hypot(self._norms(thetas, 0.0, self._targets), self.summary.residual)

    @cached_property
    def _optimum(self) -> np.ndarray:
        optimum = solve_summary(self.summary, self.model, self._problem).theta.T.copy()
        if self.model.intercept:  # from the factor, since the caller's intercept may have lost digits
            optimum[:, 0] = (self._targets[:, 0] - optimum[:, 1:] @ self._triangle[0, 1:]) / self._triangle[0, 0]
        return optimum

    def distance(self, thetas: np.ndarray) -> np.ndarray:
        return self._norms(thetas, self._optimum, 0.0)

    def curvature(self) -> tuple[float, float]:
        columns = self._triangle * np.sqrt(self.scaling.gain / self.moments.weight)
        hessian = columns.T @ columns + np.diag(self.scaling.gain * self.penalty)
        moving = slice(0 if self.model.intercept else 1, None)
        if not np.isfinite(hessian).all():
            return 0.0, np.inf
        eigenvalues = np.linalg.eigvalsh(hessian[moving, moving])
        return max(float(eigenvalues[0]), 0.0), float(eigenvalues[-1])


class DataLandscape(Landscape):
    def __init__(self, model: Model, scaling: Scaling, moments: Moments, problem: Problem) -> None:
        super().__init__(model, scaling, moments)
        self._problem = problem

    def residual(self, thetas: np.ndarray) -> np.ndarray:
        thetas = self.scaling.to_caller(thetas)
        moving = thetas.any(axis=(1, 2))  # θ = 0, the usual start, needs no pass
        norms = np.tile(self.moments.uncentred[-self.n_targets :], (len(thetas), 1))
        if moving.any():
            norms[moving] = residual_norms(self._problem, thetas[moving])
        return norms

    @cached_property
    def _optimum(self) -> np.ndarray:
        return solve_exactly(self._problem, self.model).theta

    def distance(self, thetas: np.ndarray) -> np.ndarray:
        return residual_norms(self._problem, self.scaling.to_caller(thetas) - self._optimum, against_y=False)

    def curvature(self) -> tuple[float, float]:
        rows, zeros = gradient_pass(self._problem, self.scaling.shift), np.zeros((self._problem.n_rows, 1))
        root = np.sqrt(self.scaling.gain)

        def hessian_times(vector: np.ndarray) -> np.ndarray:
            theta = root * vector.ravel()
            return root * (rows.gradient(theta[None], zeros)[0] / self.moments.weight + self.penalty * theta)

        start = hessian_times(np.random.default_rng(0).normal(size=self.size))
        if not (start.any() and np.isfinite(start).all()):
            return 0.0, np.inf if start.any() else 0.0
        hessian = scipy.sparse.linalg.LinearOperator((self.size, self.size), hessian_times, dtype=np.float64)
        (greatest,) = scipy.sparse.linalg.eigsh(hessian, k=1, v0=start, tol=1e-6, return_eigenvectors=False)
        return 0.0, float(greatest)


def steepest_row(problem: Problem, landscape: Landscape) -> float:
    """The greatest curvature of any one row's cost."""
    gain = landscape.scaling.gain
    squares = gain[0] + problem.design.row_squares(landscape.scaling.shift, gain[1:])
    if problem.weights is not None:
        squares = np.where(problem.weights > 0, squares * problem.weights, 0.0)
    return float(squares.max() * problem.n_rows / landscape.moments.weight + np.max(gain * landscape.penalty))
