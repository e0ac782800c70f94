"""Rank, collinearity and sampling variances, read from a summary."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
import scipy  # its submodules load on first use

from ..core.rank import Basis
from ..core.significance import Centred, Split, split_by_target
from ..core.summary import Summary, column_norms

_ESTIMABLE = 100  # how many times its rounding a row may stray from the columns' dependencies


class Geometry:
    """What the design says about a fit. Figures with an axis for the targets follow each one's own basis."""

    def __init__(self, summary: Summary, intercept: bool) -> None:
        self._whole, self._intercept = summary, intercept
        self._summary = summary if intercept else summary.through_origin()
        self._columns = slice(1, summary.size)
        self._centred = self._summary.factor[1:, self._columns]

    @cached_property
    def _splits(self) -> list[Split]:
        return split_by_target(Centred.of(self._summary))

    @cached_property
    def _basis(self) -> Basis:
        """The largest."""
        return max((split.basis for split in self._splits), key=lambda basis: len(basis.basic))

    def _by_target(self, figure: Callable[[Basis], np.ndarray], length: int) -> np.ndarray:
        values = np.empty((length, len(self._summary.residual)))
        for basis, targets in self._splits:
            values[:, targets] = figure(basis)[:, None]
        return values

    @cached_property
    def rank(self) -> int:
        if self._summary.clearly_independent:
            return int(np.count_nonzero(self._centred.diagonal())) + self._intercept
        return len(self._basis.basic) + self._intercept

    @cached_property
    def spans_constant(self) -> bool:
        """Whether the model could fit a constant, so that an intercept would add nothing to it."""
        return self._intercept or Geometry(self._whole, intercept=True).rank <= self.rank

    @cached_property
    def condition(self) -> float:
        if self.rank - self._intercept < len(self._centred):
            return math.inf
        singular = scipy.linalg.svdvals(self._centred / self._summary.moments.centred[self._columns])
        return float(singular[0] / singular[-1]) if len(singular) else 1.0

    def singular_values(self) -> np.ndarray:
        return scipy.linalg.svdvals(self._centred)[: self._summary.n_rows]

    @cached_property
    def collinear(self) -> list[int]:
        """The columns that take part in a dependency."""
        return [] if math.isfinite(self.condition) else self._basis.collinear.tolist()

    def is_least(self, residual: np.ndarray) -> bool:
        """Whether a solution with these residual norms lies well within a standard error of the optimum."""
        summary = self._summary
        least = summary.residual.copy()
        for basis, targets in self._splits:
            left = basis.remainder(summary.factor[1:, summary.size + targets])
            least[targets] = np.hypot(least[targets], column_norms(left))
        return bool(np.all(residual <= least * (1 + max(1e-4 / summary.n_rows, 1e-12))))

    def _spread(self, basis: Basis, rows: np.ndarray) -> np.ndarray:
        moments = self._summary.moments
        centred, noise = rows - moments.mean[self._columns], basis.noise
        along = column_norms(centred[:, basis.basic] @ basis.inverse, axis=1)
        at_mean = 1 / math.sqrt(moments.weight)
        spread = np.sqrt(1 + (along / at_mean) ** 2) * at_mean if self._intercept else along
        if not len(basis.free):
            return spread
        gap = np.abs(centred[:, basis.free] - centred[:, basis.basic] @ basis.dependency)
        slack = np.outer(along + at_mean, noise[basis.free] + noise[basis.basic] @ np.abs(basis.dependency))
        return np.where(np.all(gap <= _ESTIMABLE * slack, axis=1), spread, np.nan)

    def spread_at(self, rows: np.ndarray) -> np.ndarray:
        """The standard deviation of ŷ at each row for noise of 1; NaN where the data do not determine ŷ."""
        return self._by_target(lambda basis: self._spread(basis, rows), len(rows))

    def _spread_of_theta(self, basis: Basis) -> np.ndarray:
        slopes = np.full(len(self._centred), np.nan)
        slopes[basis.basic] = column_norms(basis.inverse, axis=1)
        slopes[basis.collinear] = np.nan
        return np.r_[self._spread(basis, np.zeros((1, len(slopes)))), slopes]

    @cached_property
    def spread_of_theta(self) -> np.ndarray:
        """The same for the intercept and the slopes."""
        return self._by_target(self._spread_of_theta, self._summary.size)
