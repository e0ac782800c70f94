"""Penalised fits of rows in memory that have more columns than a summary should hold."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy  # its submodules load on first use

from ...core.design import Dense, Design, Sparse
from ...core.problem import Problem
from ...core.significance import Noise
from ...core.solution import Model, Solution
from ...kernels.lasso import Terms
from ...passes.moments import column_moments
from ...passes.residuals import residual_norms
from ...support.blas import product, upper_products
from ..constant import with_constant_judged
from ..route import solve
from .sample import Sample
from .shifts import Tridiagonal, by_iteration
from .unit import Unit
from .working_set import WorkingSet


def stored(problem: Problem) -> Problem:
    """With X as one matrix, dense or sparse."""
    design = problem.design
    if coded := design.coded():
        numeric = scipy.sparse.coo_array(coded.numeric.dense())
        placed = scipy.sparse.csr_array((numeric.data, (numeric.row, coded.places[numeric.col])), design.shape)
        matrix: Design = Sparse(coded.indicator_matrix() + placed)
    elif isinstance(design, Sparse) or (design.parts and len(design.parts) == 1):
        return problem
    else:
        matrix = Dense([design.dense()], problem.n_rows)
    return problem.with_design(matrix.with_precision(design.precision).with_named(design.named))


class Large(Sample):
    """The problem must be `stored`."""

    def __init__(self, problem: Problem, is_numeric: np.ndarray, model: Model) -> None:
        super().__init__(column_moments(problem), is_numeric, model)
        self._problem = problem
        self._roots = np.ones(problem.n_rows) if problem.weights is None else np.sqrt(problem.weight_vector())
        self._y = (problem.y - self.mean[self.targets]) * self._roots[:, None]
        noise = Noise.of(self.moments, np.arange(1, 1 + problem.n_features), problem.design.precision)
        is_bounded_only = model.nonnegative and not (model.lasso or model.ridge)
        least = noise.stored if is_bounded_only else np.minimum(noise.stored, noise.double)
        self._unit = Unit.of(self.norms[self.features], least, self.units, self.moments.weight)

    @cached_property
    def _shifted(self) -> tuple[Design, np.ndarray]:
        """The design, and the means that are still to be taken off it."""
        design, mean = self._problem.design, self.mean[self.features]
        if not isinstance(design, Sparse):
            return design, mean
        matrix, left = design.shifted(mean)
        return design if matrix is design.csr else Sparse(matrix), left

    @cached_property
    def _columns(self) -> WorkingSet:
        return WorkingSet(*self._shifted, self._roots, self._unit, self.model.intercept)

    def products(self) -> np.ndarray:
        products = np.zeros((len(self.units), self._y.shape[1]))
        products[self._unit.places] = np.transpose([self._columns.gradient(y) * self._unit.norms for y in self._y.T])
        return products

    def least_curvature(self) -> float:
        return 0.0

    def path_work(self, option: str, n_penalties: int) -> float:
        design = self._problem.design
        return float(n_penalties * design.n_entries) if isinstance(design, Sparse) else 0.0

    def _smooth(self, ridge: float) -> Solution:
        problem, plain = self._problem, Model(self.model.intercept, ridge)
        if not (ridge and self.model.standardize):
            return solve(problem, plain, "auto")
        solution = solve(problem.with_design(problem.design.in_units(self.units)), plain, "auto")
        theta = self.theta(solution.theta[1:] / self.units[:, None])
        return solution._replace(theta=theta, moments=self.moments, summary=None)

    def _dense_ridges(self, scales: np.ndarray, ridges: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """From the products of the rows."""
        used = np.flatnonzero(self._roots)
        X = self._problem.design.scaled_rows(used, self._roots[used], self.mean[self.features]).used_block()
        X *= scales
        system = Tridiagonal(upper_products(X.T))
        is_done = system.can_solve(ridges) & (ridges > 0)
        for t, y in enumerate(self._y[used].T if is_done.any() else ()):
            duals = system.solve(y[None], ridges[is_done])
            duals += system.solve(y - product(product(duals, X), X.T) - ridges[is_done, None] * duals, ridges[is_done])
            slopes[is_done, :, t] = product(duals, X) * scales
        return is_done

    def _sparse_ridges(self, scales: np.ndarray, ridges: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """By conjugate gradients on the shorter side of X."""
        (design, mean), roots = self._shifted, self._roots
        matrix, is_wide = design.matrix(), design.shape[0] < design.shape[1]

        def times(slopes: np.ndarray) -> np.ndarray:
            return roots * (matrix @ (slopes * scales) - np.sum(mean * slopes * scales))

        def transposed_times(values: np.ndarray) -> Any:
            weighted = values * roots
            return (weighted @ matrix - np.multiply.outer(weighted.sum(axis=-1), mean)) * scales

        is_done, rising = np.zeros(len(ridges), bool), np.flatnonzero(ridges)[::-1]
        is_done[rising] = True
        for t, y in enumerate(self._y.T):
            if is_wide:
                duals, has_converged = by_iteration(lambda v: times(transposed_times(v)), y, ridges[rising])
                found = transposed_times(duals)
            else:
                found, has_converged = by_iteration(
                    lambda v: transposed_times(times(v)), transposed_times(y), ridges[rising]
                )
            slopes[rising, :, t] = found * scales
            is_done[rising] &= has_converged
        return is_done

    def _ridge_path(self, ridges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        unit, slopes = self._unit, np.zeros((len(ridges), len(self.units), self._y.shape[1]))
        largest, scales = unit.sizes.max(initial=0.0) or 1.0, np.zeros(len(self.units))
        scales[unit.places] = unit.sizes / unit.norms / largest
        fill = self._sparse_ridges if isinstance(self._problem.design, Sparse) else self._dense_ridges
        return slopes, fill(scales, ridges / largest / largest, slopes)

    def _lasso_path(self, lassos: np.ndarray, ridges: np.ndarray) -> np.ndarray:
        unit, slopes = self._unit, np.zeros((len(lassos), len(self.units), self._y.shape[1]))
        for t, spread in enumerate(self.norms[self.targets]):
            if spread:
                terms = Terms(unit.prices(spread), self.model.nonnegative)
                found = self._columns.optima(self._y[:, t] / spread, terms, lassos, ridges)
                slopes[:, unit.places, t] = found * spread / unit.norms
        return slopes

    def _solution(self, slopes: np.ndarray) -> Solution:
        theta, problem, used = self.theta(slopes), self._problem, np.flatnonzero(slopes.any(axis=1))
        block = problem.design.columns(used)
        support = problem.with_design(Sparse(block) if scipy.sparse.issparse(block) else Dense([block], len(block)))
        (residual,) = residual_norms(support, theta[None, np.r_[0, 1 + used]])
        return with_constant_judged(
            Solution(theta, residual, self.moments, "working sets"), problem, Model(self.model.intercept, 0.0)
        )
