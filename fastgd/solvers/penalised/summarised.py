"""Penalised fits from a summary."""

from functools import cached_property

import numpy as np

from ...core.rank import Independent
from ...core.significance import Centred, Noise, split_by_target
from ...core.solution import Model, Solution
from ...core.summary import Summary, column_norms
from ...kernels.active_set import Columns, mirror_upper
from ...kernels.lasso import Terms
from ...support.blas import product, upper_products
from ..direct import residual_at, solve_summary
from .active import optima
from .sample import Sample
from .shifts import Tridiagonal
from .unit import Unit


class Summarised(Sample):
    def __init__(self, summary: Summary, is_numeric: np.ndarray, model: Model, gram: np.ndarray | None = None) -> None:
        """`gram` is that of `Merged`."""
        super().__init__(summary.moments, is_numeric, model)
        self.summary, self._system = summary, summary if model.intercept else summary.through_origin()
        self._X, self._y = self._system.factor[1:, self.features], self._system.factor[1:, self.targets]

        self._known_gram = gram if model.intercept else None

    def _gram(self, values: np.ndarray) -> np.ndarray:
        """The upper triangle of the products of the columns that vary, given one to a row at norm 1."""
        if self._known_gram is not None and len(self._known_gram) == len(values):
            return self._known_gram
        return upper_products(values.T) if values.size else np.empty((0, 0))

    def _unit_columns(self, unit: Unit) -> np.ndarray:
        columns = self._X.T if len(unit.places) == len(self.units) else self._X.T[unit.places]
        return np.divide(columns, unit.norms[:, None], order="C")

    def products(self) -> np.ndarray:
        return np.einsum("ij,it->jt", self._X, self._y)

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
        slopes, unit = np.zeros((len(ridges), *self._y.shape)), self._unit(self._noise)
        if not len(unit.places):
            return slopes, np.ones(len(ridges), bool)
        largest = unit.sizes.max()
        values, sizes, shifts = self._unit_columns(unit), unit.sizes / largest, ridges / largest / largest
        system = Tridiagonal(self._gram(values) * sizes * sizes[:, None])
        is_done = system.can_solve(shifts) & ((ridges > 0) | self._system.clearly_independent)
        for t, y in enumerate(self._y.T if is_done.any() else ()):
            found = system.solve(product(y[None], values.T) * sizes, shifts[is_done])
            gradients = product(y - product(found * sizes, values), values.T) * sizes - shifts[is_done, None] * found
            found += system.solve(gradients, shifts[is_done])
            slopes[np.flatnonzero(is_done)[:, None], unit.places, t] = found * sizes / unit.norms
        return slopes, is_done

    def _noises(self, is_penalised: bool) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each column's noise, with the targets for which it holds. Bounds alone follow the whole rank rule."""
        if is_penalised or self._system.clearly_independent:
            return [(self._noise, np.arange(self._y.shape[1]))]
        return [(basis.noise, targets) for basis, targets in split_by_target(Centred.of(self._system))]

    def _lasso_path(self, lassos: np.ndarray, ridges: np.ndarray) -> np.ndarray:
        """Lassos share a factor. Each ridge needs its own, and only starts from the last one's slopes."""
        slopes, spreads = np.zeros((len(lassos), *self._y.shape)), self._system.moments.centred[self.targets]
        runs = np.split(np.arange(len(ridges)), 1 + np.flatnonzero(np.diff(ridges)))
        for noise, targets in self._noises(bool(ridges[0] or lassos[0])):
            unit = self._unit(noise)
            values = self._unit_columns(unit)
            mirror_upper(gram := self._gram(values))
            for t in targets[spreads[targets] > 0]:
                target, terms = self._y[:, t] / spreads[t], Terms(unit.prices(spreads[t]), self.model.nonnegative)
                found = np.zeros((1, len(values)))
                for run in runs:
                    columns = Columns(values, unit.places + 1, gram, unit.ridge(ridges[run[0]]), unit.noise)
                    found = optima(columns, unit, target, terms, lassos[run], found[-1])
                    slopes[run[:, None], unit.places, t] = found * spreads[t] / unit.norms
        return slopes

    def _solution(self, slopes: np.ndarray) -> Solution:
        return Solution(self.theta(slopes), residual_at(self._system, slopes), self.moments, "active set", self.summary)
