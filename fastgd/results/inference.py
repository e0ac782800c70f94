"""Standard errors, tests and intervals, from θ and its covariance."""

from functools import cached_property

import numpy as np
import scipy  # its submodules load on first use

from ..core.design import Design
from ..inputs.new_rows import NewRows
from ..support import checks, memory
from .covariance import Covariance
from .geometry import Geometry
from .unseen import PartlyUnseen
from .wald import WaldTest, independent, wald


class Inference:
    """Arrays are laid out as a solution's `theta`, (1 + d, k)."""

    def __init__(self, theta: np.ndarray, covariance: Covariance) -> None:
        self._theta, self._covariance, self._geometry = theta, covariance, covariance.geometry
        self.dof = covariance.dof

    @cached_property
    def places(self) -> np.ndarray:
        """The entries that a linear function may involve."""
        return np.append(0, 1 + self._geometry.covered)

    def _without_constants(self, functions: np.ndarray) -> np.ndarray:
        """A constant column with a slope of 0 is as good as left out: the intercept is ŷ at that constant."""
        if not self._geometry.collinear:
            return functions
        at_origin = np.append(0.0, self._geometry.constants) * ~self._theta[self.places].any(axis=1)
        return np.where(functions == 0, np.outer(functions[:, 0], at_origin), functions)

    def _entries(self, count: int | None = None) -> np.ndarray:
        """The functions that pick out the entries of θ, or the first few."""
        return self._without_constants(np.eye(count or len(self.places), len(self.places)))

    @cached_property
    def stderr(self) -> np.ndarray:
        covariance = self._covariance
        stderr = self._geometry.spread_of_theta * covariance.noise
        if covariance.sandwich:
            slopes, robust = self.places[1:], covariance.spread(self._entries())
            stderr[0], stderr[slopes] = robust[0], np.where(np.isnan(stderr[slopes]), np.nan, robust[1:])
        elif self._geometry.collinear:
            stderr[:1] = covariance.spread(self._entries(1))
        return stderr

    def lacking(self) -> dict[str, np.ndarray]:
        """Each reason for which a robust standard error is NaN, with the entries of θ that it applies to."""
        lone, negative = np.zeros((2, len(self.places)), bool)
        if self._covariance.sandwich and np.isnan(self.stderr[self.places]).any():
            for _, roots in self._covariance.roots(self._entries()):
                lone |= roots.rests_on_one_row() & ~roots.is_undetermined()
                negative |= roots.is_negative() & ~roots.is_undetermined()
        return {
            "the estimate rests on a row of leverage 1": self.places[lone],
            "two-way clustering gives a negative variance": self.places[negative],
        }

    def matrix(self) -> np.ndarray:
        """The covariance, (1 + d, 1 + d, k), with NaN beside each entry that has no standard error."""
        size, k = self._theta.shape
        memory.require(size * size * k, "The covariance matrix", "Use stderr or test instead")
        matrix = np.full((size, size, k), np.nan)
        for t, roots in self._covariance.roots(self._entries()):
            matrix[self.places[:, None], self.places, t] = roots.matrix()
        lacking = np.isnan(self.stderr)
        matrix[lacking[:, None] | lacking] = np.nan
        return matrix

    def tvalues(self) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._theta / self.stderr

    def pvalues(self) -> np.ndarray:
        return 2 * scipy.special.stdtr(self.dof, -np.abs(self.tvalues()))

    def _critical(self, alpha: float) -> float:
        return float(-scipy.special.stdtrit(self.dof, checks.number(alpha, "alpha", below=1) / 2))

    def bounds(self, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        half = self._critical(alpha) * self.stderr
        return self._theta - half, self._theta + half

    def _spread_of_rows(self, design: Design) -> np.ndarray:
        covariance, geometry = self._covariance, self._geometry
        is_plain = not (covariance.sandwich or isinstance(design, PartlyUnseen))
        if is_plain and isinstance(geometry, Geometry) and (unit := geometry.spread_of_rows(design)) is not None:
            return np.outer(unit, covariance.noise)
        spread = np.empty((design.shape[0], len(covariance.noise)))
        for start, stop in design.ranges():
            spread[start:stop] = covariance.spread(np.column_stack([np.ones(stop - start), design.rows(start, stop)]))
        return spread

    def half_width(self, rows: NewRows, interval: str, alpha: float) -> np.ndarray:
        """Of the "confidence" or "prediction" interval at each row."""
        spread, noise = self._spread_of_rows(rows.design), self._covariance.noise
        if interval == "prediction":
            spread = np.hypot(spread, noise / np.sqrt(rows.weights)[:, None])
        return spread * self._critical(alpha)

    def _tests(self, functions: np.ndarray, values: np.ndarray | float) -> dict[int, WaldTest]:
        gaps = functions @ self._theta[self.places] - values
        return {t: wald(roots, gaps[:, t], self.dof) for t, roots in self._covariance.roots(functions)}

    def test(self, functions: np.ndarray, values: np.ndarray) -> list[WaldTest]:
        """For each target, the test that these functions of the `places` of θ have these values."""
        functions, values = independent(functions, values)
        tests = self._tests(self._without_constants(functions), values)
        return [tests[t] for t in sorted(tests)]

    def test_of_slopes(self) -> list[WaldTest]:
        """For each target, the test that the covered features add nothing to a constant, or to zero without one."""
        tests: dict[int, WaldTest] = {}
        for targets, functions in self._geometry.slope_functions():
            if len(functions):
                found = self._tests(functions, 0.0)
                tests |= {t: found[t] for t in targets.tolist()}
        nothing = WaldTest.impossible("there is no slope to test", (0, self.dof))
        return [tests.get(t, nothing) for t in range(self._theta.shape[1])]
