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
from ..passes.gradient import GradientPass, gradient_pass
from ..passes.residuals import residual_norms
from ..solvers.direct import solve_summary
from ..solvers.route import solve_exactly
from .scaling import Scaling

_FLAT = 1e-12  # an eigenvalue below this share of the greatest is rounding, or too small for any descent
_RITZ_VALUES = 32  # the search looks at so many, since a flat direction can show up more than once
_SEARCH_TOL = 1e-10  # well above rounding, which would let the search find the zero eigenvalues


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

    @cached_property
    @abstractmethod
    def curvature(self) -> tuple[float, float]:
        """The least and the greatest eigenvalue of the scaled Hessian. The least may be understated."""

    @abstractmethod
    def least_positive_curvature(self, most_passes: int) -> float:
        """Its least eigenvalue above zero, if the greatest is finite and positive. Few passes may overstate it."""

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

    @cached_property
    def _eigenvalues(self) -> np.ndarray:
        columns = self._triangle * np.sqrt(self.scaling.gain / self.moments.weight)
        hessian = columns.T @ columns + np.diag(self.scaling.gain * self.penalty)
        moving = slice(0 if self.model.intercept else 1, None)
        if not np.isfinite(hessian).all():
            return np.array([0.0, np.inf])
        return np.linalg.eigvalsh(hessian[moving, moving])

    @cached_property
    def curvature(self) -> tuple[float, float]:
        return max(float(self._eigenvalues[0]), 0.0), float(self._eigenvalues[-1])

    def least_positive_curvature(self, most_passes: int) -> float:
        return float(self._eigenvalues[self._eigenvalues > _FLAT * self._eigenvalues[-1]][0])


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

    @cached_property
    def _rows(self) -> GradientPass:
        return gradient_pass(self._problem, self.scaling.shift)

    def _hessian_times(self, vector: np.ndarray) -> np.ndarray:
        root = np.sqrt(self.scaling.gain)
        theta, zeros = root * vector.ravel(), np.zeros((self._problem.n_rows, 1))
        return root * (self._rows.gradient(theta[None], zeros)[0] / self.moments.weight + self.penalty * theta)

    @cached_property
    def curvature(self) -> tuple[float, float]:
        start = self._hessian_times(np.random.default_rng(0).normal(size=self.size))
        if not (start.any() and np.isfinite(start).all()):
            return 0.0, np.inf if start.any() else 0.0
        unit = np.abs(start).max()  # ARPACK squares its numbers, and has an absolute tolerance for small ones
        hessian = scipy.sparse.linalg.LinearOperator(
            (self.size, self.size), lambda vector: self._hessian_times(vector) / unit, dtype=np.float64
        )
        (greatest,) = scipy.sparse.linalg.eigsh(hessian, k=1, v0=start / unit, tol=1e-6, return_eigenvectors=False)
        return 0.0, float(greatest * unit)

    def least_positive_curvature(self, most_passes: int) -> float:
        """By Lanczos from a random mix of the rows, which has no part in the flat directions. ARPACK finds those."""
        rng, greatest = np.random.default_rng(0), self.curvature[1]
        mix = self._rows.gradient(np.zeros((1, self.size)), rng.normal(size=(self._problem.n_rows, 1)))[0]
        start = mix / self.moments.weight + np.sqrt(self.penalty / self._problem.n_rows) * rng.normal(size=self.size)
        start *= np.sqrt(self.scaling.gain)
        vector, previous = start / scipy.linalg.norm(start), np.zeros(self.size)
        diagonal: list[float] = []
        beside = [0.0]
        pivot, unexplained = np.inf, 1.0  # the share of the start that conjugate gradients would have left
        while len(diagonal) < most_passes:
            image = self._hessian_times(vector) / greatest - beside[-1] * previous
            diagonal.append(vector @ image)
            image -= diagonal[-1] * vector
            pivot = diagonal[-1] - beside[-1] ** 2 / pivot
            beside.append(scipy.linalg.norm(image))
            if unexplained * beside[-1] <= _SEARCH_TOL * pivot or pivot <= 0:
                break
            unexplained *= beside[-1] / pivot
            vector, previous = image / beside[-1], vector
        lowest = 0, min(len(diagonal), _RITZ_VALUES) - 1
        few_least = scipy.linalg.eigvalsh_tridiagonal(diagonal, beside[1:-1], select="i", select_range=lowest)
        return greatest * float(few_least[few_least > _FLAT].min(initial=1.0))


def steepest_row(problem: Problem, landscape: Landscape) -> float:
    """The greatest curvature of any one row's cost."""
    gain = landscape.scaling.gain
    squares = gain[0] + problem.design.row_squares(landscape.scaling.shift, gain[1:])
    if problem.weights is not None:
        squares = np.where(problem.weights > 0, squares * problem.weights, 0.0)
    return float(squares.max() * problem.n_rows / landscape.moments.weight + np.max(gain * landscape.penalty))
