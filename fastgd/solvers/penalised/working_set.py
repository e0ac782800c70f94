"""The lasso or non-negative optimum of one target on more columns than a summary should hold.

A working set of columns is solved, and a pass over all the columns admits those whose gradient exceeds their price.
"""

import numpy as np
import scipy  # its submodules load on first use

from ...core.design import Design, Sparse
from ...kernels.active_set import Columns
from ...kernels.lasso import TIE, Terms
from ...support import memory
from ..costs import MOST_DENSE_SET, NARROW
from .active import NOT_FOUND, optima
from .dual import by_residual
from .sparse_set import SparseSet
from .ties import least_norm
from .unit import Unit

_FIRST_SIZE = 200  # the set then doubles in each round
_SPARE_SHARE = 8  # once few columns want to join, one for this many members is taken along in case
_NEARLY_DONE = 100  # and at fewer than one for this many, the set is solved to the end
_GOAL = 1e-13  # for a breach of the optimality conditions
_EARLY_SHARE = 0.03  # of the breach outside a sparse set, to which it is solved while that is large
_SWEEPS_BEFORE_FACTOR, _MOST_SWEEPS = 3000, 100_000
_MOST_ROUNDS = 200


class WorkingSet:
    """The columns are roots·(design − mean) / norms, for the places of `unit`."""

    def __init__(self, design: Design, mean: np.ndarray, roots: np.ndarray, unit: Unit, intercept: bool) -> None:
        self._design, self._mean, self._roots, self._unit = design, mean[unit.places], roots, unit
        self._constant = roots / np.sqrt(unit.weight) * intercept
        self._used = np.flatnonzero(roots)

    def gradient(self, residual: np.ndarray) -> np.ndarray:
        weighted, unit = residual * self._roots, self._unit
        return (self._design.transposed_times(weighted)[unit.places] - self._mean * weighted.sum()) / unit.norms

    def _dense(self, chosen: np.ndarray) -> np.ndarray:
        """One column to a row, without the rows of weight zero."""
        block = self._design.columns(self._unit.places[chosen])
        block = (block.toarray() if scipy.sparse.issparse(block) else block).T
        block = np.ascontiguousarray(block if len(self._used) == len(self._roots) else block[:, self._used], np.float64)
        block -= self._mean[chosen, None]
        block *= self._roots[self._used]
        block /= self._unit.norms[chosen, None]
        return block

    def _sparse(self, chosen: np.ndarray) -> SparseSet:
        matrix = scipy.sparse.csc_array(self._design.columns(self._unit.places[chosen]))
        norms = self._unit.norms[chosen]
        matrix.data = matrix.data * self._roots[matrix.indices] / np.repeat(norms, np.diff(matrix.indptr))
        return SparseSet(matrix, self._mean[chosen] * np.sqrt(self._unit.weight) / norms, self._constant)

    def _solve_dense(
        self, chosen: np.ndarray, target: np.ndarray, start: np.ndarray, terms: Terms, ridge: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The slopes of the chosen columns, and the residual."""
        values, unit, used = self._dense(chosen), self._unit.only(chosen), self._used
        slopes = by_residual(values, target[used], terms, ridge, start, _GOAL) if self._is_dual(ridge) else None
        if slopes is None:
            memory.require(2 * len(chosen) ** 2, f"A factor of {len(chosen):,} columns", "Raise the penalty.")
            columns = Columns(values, np.full(len(chosen), len(used)), values @ values.T, ridge, unit.noise)
            (slopes,) = optima(
                columns, unit, target[used], terms, np.array([float(terms.prices.any())]), start, unties=False
            )
        residual = np.zeros(len(target))
        residual[used] = target[used] - slopes @ values
        return slopes, residual

    def _is_dual(self, ridge: np.ndarray) -> bool:
        return bool(len(ridge) > len(self._used) and ridge.all())

    def _solve(
        self, chosen: np.ndarray, target: np.ndarray, slopes: np.ndarray, terms: Terms, ridge: np.ndarray, goal: float
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """The same and the goal that they meet. Sparse columns get a factor only if descent is slow."""
        if isinstance(self._design, Sparse) and not (self._is_dual(ridge) and len(self._used) <= NARROW):
            columns, can_factor = self._sparse(chosen), memory.fits(8 * len(chosen) * (len(chosen) + len(self._used)))
            most_sweeps = _SWEEPS_BEFORE_FACTOR if can_factor else _MOST_SWEEPS
            if columns.descend(target, slopes, (ridge, *terms), goal, most_sweeps):
                return slopes, target - columns.times(slopes), goal
            if not can_factor:
                raise ValueError("The optimum was not reached, and a factor does not fit in memory. Raise the penalty")
        return *self._solve_dense(chosen, target, slopes, terms, ridge), 0.0

    def _untie(self, slopes: np.ndarray, gradient: np.ndarray, is_tied: np.ndarray, terms: Terms) -> np.ndarray:
        tied, slopes = np.flatnonzero(is_tied), slopes.copy()
        signs = np.where(terms.nonnegative | (gradient[tied] > 0), 1.0, -1.0)
        if isinstance(self._design, Sparse):
            slopes[tied] = self._sparse(tied).untied(self._unit.only(tied), slopes[tied], signs, MOST_DENSE_SET)
        elif not slopes[tied].all():
            slopes[tied] = least_norm(self._dense(tied).T, self._unit.only(tied), slopes[tied], signs)
        return slopes

    def _improve(
        self, target: np.ndarray, terms: Terms, ridge: np.ndarray, slopes: np.ndarray, gradient: np.ndarray
    ) -> np.ndarray:
        """Take the slopes to the optimum, in place, from where they have this gradient. Returns the last one."""
        was_solved, met = np.zeros(len(slopes), bool), np.inf
        for _ in range(_MOST_ROUNDS):
            excess = _excess(terms, gradient)
            wanting, support = np.flatnonzero((excess > _GOAL) & ~was_solved & (slopes == 0)), np.flatnonzero(slopes)
            if not len(wanting) and (met <= _GOAL or not len(support)):
                return gradient
            room = max(len(support), _FIRST_SIZE)
            spare = room // _SPARE_SHARE
            chosen = np.union1d(
                support, _likeliest(excess, slopes, room if len(wanting) > spare else len(wanting) + spare)
            )
            is_early = len(wanting) > room // _NEARLY_DONE
            goal = max(_EARLY_SHARE * excess[wanting].max(), _GOAL) if is_early else _GOAL
            own = Terms(terms.prices[chosen], terms.nonnegative)
            slopes[chosen], residual, met = self._solve(chosen, target, slopes[chosen], own, ridge[chosen], goal)
            was_solved[:], gradient = False, self.gradient(residual)
            was_solved[chosen] = met <= _GOAL
        raise ValueError(NOT_FOUND)

    def optima(self, target: np.ndarray, terms: Terms, lassos: np.ndarray, ridges: np.ndarray) -> np.ndarray:
        """The slopes for each pair of penalties, for a centred target of norm 1."""
        unit = self._unit
        slopes, gradient = np.zeros(len(unit.places)), self.gradient(target)
        found = np.zeros((len(lassos), len(slopes)))
        for p, (lasso, ridge) in enumerate(zip(lassos, ridges, strict=True)):
            own = Terms(lasso * terms.prices, terms.nonnegative)
            gradient = self._improve(target, own, unit.ridge(ridge), slopes, gradient)
            is_tied = (slopes != 0) | (_excess(own, gradient) >= -TIE * own.prices - 10 * _GOAL - 4 * unit.noise)
            found[p] = slopes if ridge or not slopes.any() else self._untie(slopes, gradient, is_tied, terms)
        return found


def _excess(terms: Terms, gradient: np.ndarray) -> np.ndarray:
    return (gradient if terms.nonnegative else np.abs(gradient)) - terms.prices


def _likeliest(excess: np.ndarray, slopes: np.ndarray, count: int) -> np.ndarray:
    """Of the columns without a slope, those that are nearest to having one."""
    idle = np.flatnonzero(slopes == 0)
    return idle if len(idle) <= count else idle[np.argpartition(-excess[idle], count)[:count]]
