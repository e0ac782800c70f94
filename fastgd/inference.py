"""Rank, collinearity and sampling variances, read from a summary."""

import math
from functools import cached_property

import numpy as np
from scipy.linalg import svdvals
from scipy.special import stdtr, stdtrit

from .rank import Basis
from .summary import Summary, column_norms

_ESTIMABLE = 100  # how many times its rounding a row may stray from the columns' dependencies


def two_sided_p(t: np.ndarray, dof: int) -> np.ndarray:
    return 2 * stdtr(dof, -np.abs(t))


def critical_t(alpha: float, dof: int) -> float:
    return float(-stdtrit(dof, alpha / 2))


class Geometry:
    """What the design alone says about a fit."""

    def __init__(self, summary: Summary, intercept: bool) -> None:
        self._summary, self._intercept = summary, intercept
        self._columns = slice(1, summary.size)
        self._centred = summary.factor[1:, self._columns]

    @cached_property
    def _basis(self) -> Basis:
        return Basis(self._centred, self._summary.moments.noise[self._columns], self._summary.n_rows)

    @cached_property
    def rank(self) -> int:
        if self._summary.clearly_independent:
            return int(np.count_nonzero(self._centred.diagonal())) + self._intercept
        return len(self._basis.basic) + self._intercept

    @cached_property
    def condition(self) -> float:
        if self.rank - self._intercept < len(self._centred):
            return math.inf
        singular = svdvals(self._centred / self._summary.moments.centred[self._columns])
        return float(singular[0] / singular[-1]) if len(singular) else 1.0

    def singular_values(self) -> np.ndarray:
        return svdvals(self._centred)[: self._summary.n_rows]

    @cached_property
    def collinear(self) -> list[int]:
        """The columns that take part in a dependency."""
        if math.isfinite(self.condition):
            return []
        return sorted([*self._basis.free.tolist(), *self._basis.basic[self._basis.involved.any(axis=1)].tolist()])

    def is_least(self, residual: np.ndarray) -> bool:
        """Whether a solution with these residual norms lies well within a standard error of the optimum."""
        summary = self._summary
        least = np.hypot(summary.residual, self._basis.unexplained(summary.factor[1:, summary.size :]))
        return bool(np.all(residual <= least * (1 + max(1e-4 / summary.n_rows, 1e-12))))

    def spread_at(self, rows: np.ndarray) -> np.ndarray:
        """The standard deviation of ŷ at each row for noise of 1; NaN where the data do not determine ŷ."""
        basis, moments = self._basis, self._summary.moments
        centred, noise = rows - moments.mean[self._columns], moments.noise[self._columns]
        along = column_norms(centred[:, basis.basic] @ basis.inverse, axis=1)
        at_mean = 1 / math.sqrt(moments.weight)
        spread = np.sqrt(1 + (along / at_mean) ** 2) * at_mean if self._intercept else along
        if not len(basis.free):
            return spread
        gap = np.abs(centred[:, basis.free] - centred[:, basis.basic] @ basis.dependency)
        slack = np.outer(along + at_mean, noise[basis.free] + noise[basis.basic] @ np.abs(basis.dependency))
        return np.where(np.all(gap <= _ESTIMABLE * slack, axis=1), spread, np.nan)

    @cached_property
    def spread_of_theta(self) -> np.ndarray:
        """The same for the intercept and the slopes."""
        slopes = np.full(len(self._centred), np.nan)
        slopes[self._basis.basic] = column_norms(self._basis.inverse, axis=1)
        slopes[self.collinear] = np.nan
        return np.r_[self.spread_at(np.zeros((1, len(slopes)))), slopes]
