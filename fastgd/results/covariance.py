"""The sampling covariance of θ, kept as roots: forming the matrix would square its condition number."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.summary import column_norms
from .geometry import Geometry, NetGeometry
from .record import Sandwich

_NEGLIGIBLE = 1e-6  # of a function's own spread: a part this small is rounding


class Roots(NamedTuple):
    """For one target, some linear functions of θ have the covariance parts @ diag(signs) @ parts.T.

    `unit` is the root of their classical covariance for noise of 1, with a row of NaN for a function that the data
    do not determine. A sign of NaN marks a direction that rests on a row of leverage 1.
    """

    unit: np.ndarray
    parts: np.ndarray
    signs: np.ndarray

    def is_undetermined(self) -> np.ndarray:
        return np.isnan(self.unit[:, 0])

    def rests_on_one_row(self) -> np.ndarray:
        unknown = np.isnan(self.signs)
        if not unknown.any():
            return np.zeros(len(self.parts), bool)
        return column_norms(self.parts[:, unknown], axis=1) > _NEGLIGIBLE * column_norms(self.unit, axis=1)

    def _added_and_subtracted(self) -> tuple[np.ndarray, np.ndarray]:
        return self.parts[:, self.signs > 0], self.parts[:, self.signs < 0]

    def is_negative(self) -> np.ndarray:
        added, subtracted = self._added_and_subtracted()
        return column_norms(added, axis=1) < column_norms(subtracted, axis=1)

    def spread(self) -> np.ndarray:
        """The standard deviations, NaN where there is none. No square is taken, which might overflow."""
        if np.all(self.signs > 0):
            spread = column_norms(self.parts, axis=1)
        else:
            added, subtracted = (column_norms(parts, axis=1) for parts in self._added_and_subtracted())
            with np.errstate(invalid="ignore"):
                spread = np.sqrt(added - subtracted) * np.sqrt(added + subtracted)
        return np.where(self.is_undetermined() | self.rests_on_one_row(), np.nan, spread)

    def matrix(self) -> np.ndarray:
        added, subtracted = self._added_and_subtracted()
        with np.errstate(over="ignore", invalid="ignore"):
            return added @ added.T - subtracted @ subtracted.T


class Covariance:
    """The `sandwich`, or without one σ²(XᵀWX)⁻¹. `noise` is σ, the deviation of an observation of weight 1.

    A linear function is a row of coefficients on the intercept and on the features that the geometry covers.
    """

    def __init__(
        self, geometry: Geometry | NetGeometry, residual: np.ndarray, dof: int, sandwich: Sandwich | None
    ) -> None:
        self.geometry, self.sandwich = geometry, sandwich
        self.noise = residual / math.sqrt(dof)
        self.dof = sandwich.dof if sandwich else dof  # of t, and of F's denominator

    def roots(self, functions: np.ndarray) -> Iterator[tuple[int, Roots]]:
        """Each target, in no set order, with the roots of these functions."""
        centred = self.geometry.about_mean(functions)
        for targets, unit in self.geometry.unit_roots(centred):
            for t in targets.tolist():
                if self.sandwich:
                    yield t, Roots(unit, centred @ self.sandwich.roots[t], self.sandwich.signs[t])
                else:
                    yield t, Roots(unit, unit * self.noise[t], np.ones(unit.shape[1]))

    def spread(self, functions: np.ndarray) -> np.ndarray:
        """The standard deviation of each function, with a column for each target."""
        spread = np.empty((len(functions), len(self.noise)))
        for t, roots in self.roots(functions):
            spread[:, t] = roots.spread()
        return spread
