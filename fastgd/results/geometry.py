"""Rank, collinearity and sampling variances, read from a summary."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy  # its submodules load on first use

from ..core.design import Design
from ..core.problem import Problem
from ..core.rank import Basis, Independent
from ..core.significance import Centred, split_by_target
from ..core.solution import Eliminated
from ..core.summary import Summary, column_norms
from ..kernels.inverse import spread_of_parameters
from ..kernels.triangular import ESTIMABLE
from ..passes.centred import CentredRows
from . import condition

NO_INTERVALS = (
    "This fit has no intervals: they need the standard errors of all levels, which absorbed columns and "
    "categoricals of thousands of levels do not get"
)

AnyBasis = Basis | Independent


class Bread(NamedTuple):
    """For these targets, (XᵀWX)⁻¹ = inverse @ inverse.T, where X holds the `basic` features in that order.

    X is centred if there is an intercept, and net of any eliminated terms. `inverse` is upper triangular.
    """

    targets: np.ndarray
    basic: np.ndarray
    inverse: np.ndarray


class Geometry:
    """What the design says about a fit. Figures with an axis for the targets follow each one's own basis."""

    def __init__(self, summary: Summary, intercept: bool) -> None:
        self._whole, self._intercept = summary, intercept
        self._summary = summary if intercept else summary.through_origin()
        self._columns = slice(1, summary.size)
        self._centred = self._summary.factor[1:, self._columns]
        self.covered = np.arange(summary.size - 1)  # the features that the summary has

    @cached_property
    def _splits(self) -> Sequence[tuple[AnyBasis, np.ndarray]]:
        """Each basis, with its targets."""
        summary = self._summary
        if summary.clearly_independent:
            basis = Independent(self._centred, summary.moments.noise[self._columns])
            return [(basis, np.arange(len(summary.residual)))]
        return split_by_target(Centred.of(summary))

    @cached_property
    def _basis(self) -> AnyBasis:
        """The largest."""
        return max((basis for basis, _ in self._splits), key=lambda basis: len(basis.basic))

    def breads(self) -> list[Bread]:
        """One for each group of targets that share a basis."""
        return [Bread(targets, basis.basic, basis.inverse) for basis, targets in self._splits]

    def _by_target(self, figure: Callable[[AnyBasis], np.ndarray], length: int) -> np.ndarray:
        if len(self._summary.residual) == 1:
            return figure(self._splits[0][0])[:, None]
        values = np.empty((len(self._summary.residual), length))
        for basis, targets in self._splits:
            values[targets] = figure(basis)
        return values.T

    @cached_property
    def rank(self) -> int:
        if self._summary.clearly_independent:
            return int(np.count_nonzero(self._centred.diagonal())) + self._intercept
        return len(self._basis.basic) + self._intercept

    @property
    def net_rank(self) -> int:
        """That of the covered features alone."""
        return self.rank - self._intercept

    @property
    def _has_full_rank(self) -> bool:
        return self.net_rank == len(self._centred)

    @cached_property
    def _with_intercept(self) -> Geometry:
        return Geometry(self._whole, intercept=True)

    @cached_property
    def spans_constant(self) -> bool:
        """Whether the model could fit a constant, so that an intercept would add nothing to it."""
        return self._intercept or self._with_intercept.rank <= self.rank

    @cached_property
    def condition(self) -> float:
        if not self._has_full_rank:
            return math.inf
        norms = self._summary.moments.centred[self._columns]
        if len(norms) > condition.MOST_COLUMNS_FOR_SVD and self._summary.clearly_independent:
            return condition.by_iteration(self._centred / norms, self._basis.inverse * norms[:, None])
        return condition.by_svd(self._centred / norms)

    def singular_values(self) -> np.ndarray:
        return scipy.linalg.svdvals(self._centred)[: self._summary.n_rows]

    @cached_property
    def collinear(self) -> list[int]:
        """The columns that take part in a dependency."""
        return [] if self._has_full_rank else self._basis.collinear.tolist()

    def is_least(self, residual: np.ndarray) -> bool:
        """Whether a solution with these residual norms lies well within a standard error of the optimum."""
        summary = self._summary
        least = summary.residual.copy()
        for basis, targets in self._splits:
            left = basis.remainder(summary.factor[1:, summary.size + targets])
            least[targets] = np.hypot(least[targets], column_norms(left))
        return bool(np.all(residual <= least * (1 + max(1e-4 / summary.n_rows, 1e-12))))

    @cached_property
    def constants(self) -> np.ndarray:
        """The value of each column that the intercept alone accounts for, and 0 for the others."""
        basis, values = self._basis, np.zeros(len(self._centred))
        constant = basis.free[~basis.dependency.any(axis=0)]
        values[constant] = self._summary.moments.mean[1 + constant]
        return values

    def vif(self) -> np.ndarray:
        """1 / (1 − R²) of each feature on the others, about its mean if they can fit a constant."""
        norms = self._summary.moments.centred[self._columns]
        if not self._intercept and self.spans_constant:
            make_constant = np.isin(self.covered, self._with_intercept.collinear)
            norms = np.where(make_constant, norms, self._whole.moments.centred[self._columns])
        spread = self._spread_of_theta(self._basis)[1:]
        return np.where(np.isnan(spread), np.inf, (spread * norms) ** 2)

    def about_mean(self, functions: np.ndarray) -> np.ndarray:
        """Linear functions of the intercept and the slopes, as functions of ŷ at the mean and the slopes."""
        return functions - np.outer(functions[:, 0], np.append(0.0, self._summary.moments.mean[self._columns]))

    def _unit_root(self, basis: AnyBasis, functions: np.ndarray) -> np.ndarray:
        at_mean, slopes = functions[:, 0] / math.sqrt(self._summary.weight), functions[:, 1:]
        along = slopes[:, basis.basic] @ basis.inverse
        root = np.column_stack([at_mean * self._intercept, along])
        if len(basis.free):
            gap = np.abs(slopes[:, basis.free] - slopes[:, basis.basic] @ basis.dependency)
            noise = basis.noise[basis.free] + basis.noise[basis.basic] @ np.abs(basis.dependency)
            slack = np.outer(column_norms(along, axis=1) + np.abs(at_mean), noise)
            root[~np.all(gap <= ESTIMABLE * slack, axis=1)] = np.nan
        return root

    def unit_roots(self, functions: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Groups of targets, each with a root of the covariance, for noise of 1, of these functions `about_mean`.

        Its row is NaN for a function that the data do not determine.
        """
        return ((targets, self._unit_root(basis, functions)) for basis, targets in self._splits)

    def spread_of_rows(self, design: Design) -> np.ndarray | None:
        """The standard deviation of each row's ŷ for noise of 1, in one pass. None unless every row is determined."""
        if any(len(basis.free) for basis, _ in self._splits):
            return None
        basis, size = self._basis, self._summary.size
        root, spread = np.zeros((size, size)), np.empty(design.shape[0])
        root[0, 0], root[1 + basis.basic, 1:] = self._intercept / math.sqrt(self._summary.weight), basis.inverse

        def measure(rows: slice, white: np.ndarray) -> None:
            spread[rows] = column_norms(white)

        rows = CentredRows(Problem(design, np.empty((len(spread), 0)), None), self._summary.moments.mean[:size])
        rows.each_product(root, measure)
        return spread

    def slope_functions(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Groups of targets, each with independent functions that all vanish just if ŷ is constant.

        In a model that cannot fit a constant, they vanish just if ŷ is zero.
        """
        geometry = self._with_intercept if self.spans_constant and not self._intercept else self
        for basis, targets in geometry._splits:
            functions = np.zeros((len(basis.basic), self._summary.size))
            functions[:, 1 + basis.basic] = np.eye(len(basis.basic))
            functions[:, 1 + basis.free] = basis.dependency
            yield targets, functions

    def _spread_of_theta(self, basis: AnyBasis) -> np.ndarray:
        moments, spread = self._summary.moments, np.empty(self._summary.size)
        inverse, basic = np.ascontiguousarray(basis.inverse), np.asarray(basis.basic, np.int64)
        at_mean = 1 / math.sqrt(moments.weight) if self._intercept else 0.0
        spread_of_parameters(inverse, basic, moments.mean, at_mean, spread)
        if len(basis.free):
            spread[1 + basis.collinear] = np.nan
            intercept = self.about_mean(np.eye(1, len(spread)))
            spread[:1] = column_norms(self._unit_root(basis, intercept), axis=1)
        return spread

    @cached_property
    def spread_of_theta(self) -> np.ndarray:
        """The standard deviations of the intercept and the slopes for noise of 1; NaN for what is not determined."""
        return self._by_target(self._spread_of_theta, self._summary.size)


class NetGeometry:
    """The same figures for a fit whose summary is net of eliminated terms, laid out for all its features.

    `carriers` are the features that add up to the constant, in a model with no other. The summary is net of the
    constant, so it cannot tell whether they are determined.
    """

    spans_constant = True

    def __init__(self, summary: Summary, eliminated: Eliminated, n_features: int, carriers: range) -> None:
        self._net, self._eliminated = Geometry(summary, intercept=True), eliminated
        self._n_features, self._carriers = n_features, carriers
        self.covered = eliminated.covered
        self._covers_all = len(eliminated.covered) == n_features

    @property
    def rank(self) -> int:
        return self._eliminated.rank + self._net.rank - 1  # both count the constant

    @property
    def condition(self) -> float | None:
        return self._net.condition if self._covers_all else None

    def singular_values(self) -> np.ndarray | None:
        return self._net.singular_values() if self._covers_all else None

    @cached_property
    def collinear(self) -> list[int]:
        found = [j for j in self._eliminated.covered[self._net.collinear].tolist() if j not in self._carriers]
        return sorted({*found, *self._eliminated.open.tolist()})

    def breads(self) -> list[Bread]:
        return [bread._replace(basic=self._eliminated.covered[bread.basic]) for bread in self._net.breads()]

    def is_least(self, residual: np.ndarray) -> bool:
        return self._net.is_least(residual)

    @property
    def net_rank(self) -> int:
        return self._net.net_rank

    @property
    def constants(self) -> np.ndarray:
        return np.zeros(len(self.covered))

    def vif(self) -> np.ndarray:
        """Of the columns net of the eliminated terms, and NaN for their levels."""
        vif = np.full(self._n_features, np.nan)
        vif[self.covered] = self._net.vif()
        return vif

    def about_mean(self, functions: np.ndarray) -> np.ndarray:
        """Whatever involves the intercept is not determined by the summary."""
        return np.where(functions[:, :1] == 0, functions, np.nan)

    def unit_roots(self, functions: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return self._net.unit_roots(functions)

    def slope_functions(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return self._net.slope_functions()

    @cached_property
    def spread_of_theta(self) -> np.ndarray:
        """NaN for the intercept and the eliminated levels."""
        slopes = self._net.spread_of_theta[1:]
        spread = np.full((1 + self._n_features, slopes.shape[1]), np.nan)
        spread[1 + self._eliminated.covered] = slopes
        return spread
