"""Find what conjugate gradients cannot see: dependencies among the columns, exact or near.

A probe starts from a random vector, with a target of zero. The iteration wears away every direction that the
data determine, so what is left is a random combination of those that they do not.
"""

from collections.abc import Callable

import numpy as np
import scipy  # its submodules load on first use

from ..core.design import as_design
from ..core.problem import Problem
from ..core.rank import Basis
from ..kernels.triangular import EPS
from ..passes.gradient import Point
from ..passes.summarise import HOUSEHOLDER_ONLY, summarise
from .conjugate import Run, Work, side_by_side
from .scaled import Scaled, length

_GOAL = 1e-12  # of the gradient, for each entry of the start
_GONE = 1e-6  # every direction starts as a standard normal, which is this small once in a million times
_EQUAL = 1e-10  # entries of the remainder that differ by less are taken as equal
_LEAST_RUN, _MOST_RUNS = 8, 64  # few and long, so that two runs of equal entries do not meet by chance
_MOST_WORK = 4e9  # rows × columns² of the factor that settles the dependencies


def _wear_down(run: Run) -> Work:
    yield from run.measure()
    yield from run.iterate(_GOAL * length(run.u))


class Probe(Run):
    def __init__(self, system: Scaled, budget: int) -> None:
        start = np.random.default_rng(0).standard_normal(len(system.scale)) * (system.scale > 0)
        super().__init__(system, Point(start), budget)

    def wear_down(self) -> Work:
        return _wear_down(self)

    def polish(self) -> Work:
        """Go on, to the directions that the first goal left unseen."""
        yield from self.iterate(1e-6 * self.size)

    @property
    def is_gone(self) -> bool:
        return length(self.u) < _GONE

    @property
    def is_rounding(self) -> bool:
        """Whether the remainder is a dependency to within the noise of its columns."""
        return self.image() <= length(self.u * self.system.noise)

    def unseen_part(self, gradient: np.ndarray) -> np.ndarray:
        """The direction in θ that is left when a gradient is worn down as the random start was."""
        run = Run(self.system, Point(gradient * self.system.scale), self.budget)
        side_by_side(self.system, [_wear_down(run)], lambda _: None)
        return run.u * self.system.scale

    def support(self) -> np.ndarray:
        """Which of [1 | X] take part in the remainder. The intercept has no part in the norm."""
        return np.r_[False, np.abs(self.u[1:]) > _EQUAL]

    def _bundles(self) -> scipy.sparse.csr_array:
        """Orthonormal columns, each of which bundles slopes that every dependency moves alike.

        The remainder is random, so where two of its entries are equal, they are in all dependencies. All the
        levels of a one-hot column make one bundle.
        """
        columns, scale = np.flatnonzero(self.support()), self.system.scale
        columns = columns[np.argsort((self.u * scale)[columns])]
        values, slack = (self.u * scale)[columns], _EQUAL * scale[columns]
        starts_run = np.r_[True, np.diff(values) > np.minimum(slack[1:], slack[:-1])]
        runs = np.cumsum(starts_run) - 1
        sizes = np.bincount(runs)
        least = _LEAST_RUN
        if len(sizes) > _MOST_RUNS:
            least = max(least, np.sort(sizes)[::-1][_MOST_RUNS] + 1)
        bundles = np.cumsum(starts_run | (sizes[runs] < least)) - 1
        entries = np.bincount(bundles)[bundles] ** -0.5
        return scipy.sparse.csr_array((entries, (columns - 1, bundles)), shape=(len(scale) - 1, bundles[-1] + 1))

    def shortest(self, slopes: np.ndarray) -> np.ndarray | None:
        """The slopes of least norm with the same fitted values, if a small factor shows the remainder exact."""
        if not self.support().any():
            return None
        problem, scale, bundles = self.system.problem, self.system.scale[1:], self._bundles()
        count = bundles.shape[1]
        if count**3 > _MOST_WORK:
            return None
        rows = _distinct_rows(problem, bundles)
        if len(rows) * count**2 > _MOST_WORK:
            return None
        one_rounding = np.full(count, EPS / 8)  # anything more may be signal
        bundled = as_design(problem.design.matrix()[rows] @ bundles).with_precision(one_rounding)
        summary = summarise(Problem(bundled, np.zeros((len(rows), 1)), None), HOUSEHOLDER_ONLY)
        summary = summary if self.system.model.intercept else summary.through_origin()
        triangle = summary.factor[1:, 1 : summary.size]
        basis = Basis(triangle, summary.moments.noise[1 : summary.size], len(rows))

        vectors = np.column_stack([self.u[1:] * scale, slopes])
        inside = bundles.T @ vectors
        vectors += bundles @ (basis.least_norm(triangle @ inside, 0.0) - inside)
        return vectors[:, 1:] if length(vectors[:, 0] * self.system.norms[1:]) < _GONE else None


def dependencies_through(
    system: Scaled, columns: np.ndarray, budget: int, report: Callable[[int], object]
) -> np.ndarray:
    """Directions in θ that span the dependencies nearest to each of these columns."""
    runs = [Run(system, Point(np.eye(1, len(system.scale), column)[0]), budget) for column in columns]
    side_by_side(system, [_wear_down(run) for run in runs], report)
    directions, lengths, _ = np.linalg.svd(np.array([run.u for run in runs]).T, full_matrices=False)
    return directions[:, lengths > _GONE] * system.scale[:, None]


def _distinct_rows(problem: Problem, bundles: scipy.sparse.csr_array) -> np.ndarray:
    """One row of positive weight for each different row of X @ bundles, told apart by a random combination."""
    mixture = np.random.default_rng(0).uniform(1, 2, bundles.shape[1])
    marks = problem.design.times((bundles @ mixture)[:, None])[:, 0]
    rows = np.arange(len(marks)) if problem.weights is None else np.flatnonzero(problem.weights)
    rows = np.r_[rows[0], rows[marks[rows] != marks[rows[0]]]]  # most are alike, and need no sorting
    return rows[np.unique(marks[rows], return_index=True)[1]]
