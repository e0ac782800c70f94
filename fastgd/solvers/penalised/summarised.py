"""Penalised fits from a summary."""

from functools import cached_property

import numpy as np

from ...core.rank import Independent
from ...core.significance import Centred, Noise, split_by_target
from ...core.solution import Model, Solution
from ...core.summary import Summary, column_norms
from ...kernels.active_set import Columns
from ...kernels.lasso import Terms
from ..direct import residual_at, solve_summary
from .active import optima
from .sample import Sample
from .shifts import Tridiagonal
from .unit import Unit


class Summarised(Sample):
    def __init__(self, summary: Summary, is_numeric: np.ndarray, model: Model) -> None:
        super().__init__(summary.moments, is_numeric, model)
        self.summary, self._system = summary, summary if model.intercept else summary.through_origin()
        self._X, self._y = self._system.factor[1:, self.features], self._system.factor[1:, self.targets]

    def products(self) -> np.ndarray:
        return self._X.T @ self._y

    def least_curvature(self) -> float:
        system = self._system
        noise = system.moments.noise[self.features]
        basis = (
            Independent(self._X, noise) if system.clearly_independent else split_by_target(Centred.of(system))[0].basis
        )
        if len(basis.basic) < len(self._unit(noise).places) or not len(basis.basic):
            return 0.0
        return float(column_norms(column_norms(basis.inverse, axis=1) * self.units[basis.basic])) ** -2

    def path_work(self, option: str, n_penalties: int) -> float:
        return 0.0 if option == "ridge" and self.model.is_smooth else float(n_penalties * self._X.size)

    def _smooth(self, ridge: float) -> Solution:
        plain = Model(self.model.intercept, ridge)
        if not (ridge and self.model.standardize):
            return solve_summary(self.summary, plain)
        solution = solve_summary(self.summary.in_units(self.units), plain)
        theta = self.theta(solution.theta[1:] / self.units[:, None])
        return solution._replace(theta=theta, summary=self.summary, moments=self.moments)

    def _unit(self, noise: np.ndarray) -> Unit:
        return Unit.of(self._system.moments.centred[self.features], noise, self.units, self.moments.weight)

    @cached_property
    def _noise(self) -> np.ndarray:
        """A penalty tames float32's rounding, so only float64's counts."""
        noise = Noise.of(self._system.moments, np.arange(1, self.summary.size), self.summary.precision)
        return np.minimum(noise.stored, noise.double)

    def _ridge_path(self, ridges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the Gram matrix, and then corrected by the factor."""
        slopes, places = np.zeros((len(ridges), *self._y.shape)), self._unit(self._noise).places
        if not len(places):
            return slopes, np.ones(len(ridges), bool)
        largest = (self.norms[self.features] / self.units).max()
        X = (self._X if len(places) == len(self.units) else self._X[:, places]) / (self.units[places] * largest)
        system, shifts = Tridiagonal(X.T @ X), ridges / largest / largest
        is_done = system.can_solve(shifts) & ((ridges > 0) | self._system.clearly_independent)
        for t, y in enumerate(self._y.T if is_done.any() else ()):
            found = system.solve((y @ X)[None], shifts[is_done])
            found += system.solve((y - found @ X.T) @ X - shifts[is_done, None] * found, shifts[is_done])
            slopes[np.flatnonzero(is_done)[:, None], places, t] = found / (self.units[places] * largest)
        return slopes, is_done

    def _noises(self, is_penalised: bool) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each column's noise, with the targets for which it holds. Bounds alone follow the whole rank rule."""
        if is_penalised or self._system.clearly_independent:
            return [(self._noise, np.arange(self._y.shape[1]))]
        return [(basis.noise, targets) for basis, targets in split_by_target(Centred.of(self._system))]

    def _lasso_path(self, lassos: np.ndarray, ridge: float) -> np.ndarray:
        slopes, spreads = np.zeros((len(lassos), *self._y.shape)), self._system.moments.centred[self.targets]
        for noise, targets in self._noises(bool(ridge or lassos[0])):
            unit = self._unit(noise)
            values = np.ascontiguousarray(self._X.T[unit.places])
            values /= unit.norms[:, None]
            columns = Columns(values, unit.places + 1, values @ values.T, unit.ridge(ridge), unit.noise)
            for t in targets[spreads[targets] > 0]:
                terms = Terms(unit.prices(spreads[t]), self.model.nonnegative)
                found = optima(columns, unit, self._y[:, t] / spreads[t], terms, lassos)
                slopes[:, unit.places, t] = found * spreads[t] / unit.norms
        return slopes

    def _solution(self, slopes: np.ndarray) -> Solution:
        return Solution(self.theta(slopes), residual_at(self._system, slopes), self.moments, "active set", self.summary)
