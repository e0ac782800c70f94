"""A working set of sparse columns: coordinate descent, with Anderson's acceleration."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy  # its submodules load on first use

from ...kernels.coordinate import SparseColumns, sweep_coordinates
from .ties import least_norm
from .unit import Unit

_MEMORY = 6  # sweeps from which one is extrapolated
_COST_ROUNDING = 1e-15
_PROBE_GOAL, _PROBE_LEFT, _PROBE_SWEEPS = 1e-9, 1e-5, 2000
_FEW_COLUMNS = 200  # are searched for ties at once


class SparseSet:
    """Columns `matrix` − `constant`·`means`, of norm 1. `constant` is a unit vector, or zero without an intercept."""

    def __init__(self, matrix: Any, means: np.ndarray, constant: np.ndarray) -> None:
        self.matrix, self._means, self._constant = matrix, means, constant

    def _only(self, chosen: np.ndarray) -> SparseSet:
        return SparseSet(self.matrix[:, chosen], self._means[chosen], self._constant)

    def times(self, slopes: np.ndarray) -> np.ndarray:
        return self.matrix @ slopes - self._constant * (self._means @ slopes)

    def _residual(self, target: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """As the kernel takes it, for a centred target."""
        return np.append(target - self.matrix @ slopes, -np.sum(self._means * slopes))

    def _centred_squares(self, residual: np.ndarray) -> float:
        return float(np.einsum("i,i", residual[:-1], residual[:-1]) - residual[-1] ** 2)

    def descend(
        self,
        target: np.ndarray,
        slopes: np.ndarray,
        terms: tuple[np.ndarray, np.ndarray, bool],
        goal: float,
        most_sweeps: int,
    ) -> bool:
        """Improve the slopes in place, until no optimality condition is breached by more than the goal."""
        matrix, (ridge, prices, nonnegative) = self.matrix, terms
        columns = SparseColumns(matrix.indices, matrix.indptr, matrix.data, self._means, ridge, prices, nonnegative)
        residual = self._residual(target, slopes)
        everyone, residuals = np.arange(len(slopes)), np.empty((_MEMORY + 1, len(residual)))

        def cost(own: np.ndarray, chosen: np.ndarray, residual: np.ndarray) -> float:
            return self._centred_squares(residual) / 2 + float(
                np.sum(ridge[chosen] * own**2 / 2 + prices[chosen] * np.abs(own))
            )

        for _ in range(0, most_sweeps, _MEMORY + 1):
            if sweep_coordinates(columns, everyone, slopes, residual) <= goal:
                residual = self._residual(target, slopes)  # extrapolation magnifies the rounding of the updated one
                if sweep_coordinates(columns, everyone, slopes, residual) <= goal:
                    return True
            chosen = np.flatnonzero(slopes)
            points = np.empty((_MEMORY + 1, len(chosen)))
            for turn in range(_MEMORY + 1):
                if turn:
                    sweep_coordinates(columns, chosen, slopes, residual)
                points[turn], residuals[turn] = slopes[chosen], residual
            shares = _extrapolation(np.diff(points, axis=0))
            point = points[-1] + np.einsum("i,ij", shares, points[1:] - points[-1])
            guess = residual + np.einsum("i,ij", shares, residuals[1:] - residual)
            is_allowed = not nonnegative or point.min(initial=0.0) >= 0
            if is_allowed and cost(point, chosen, guess) <= cost(points[-1], chosen, residual) + _COST_ROUNDING:
                slopes[chosen], residual = point, guess
        return False

    def _dense(self) -> np.ndarray:
        """Columns with the same products. All the rows that store nothing make one."""
        used = np.unique(self.matrix.indices)
        rest = np.linalg.norm(np.delete(self._constant, used))
        block = np.vstack([self.matrix[used].toarray(), np.zeros(len(self._means))])
        return block - np.outer(np.append(self._constant[used], rest), self._means)

    def _dependent(self) -> np.ndarray:
        """Descent towards a target of zero wears a random start away, except along dependencies."""
        probe, zeros = np.random.default_rng(0).normal(size=len(self._means)), np.zeros(len(self._means))
        self.descend(np.zeros(len(self._constant)), probe, (zeros, zeros, False), _PROBE_GOAL, _PROBE_SWEEPS)
        return np.flatnonzero(np.abs(probe) > _PROBE_LEFT)

    def _batches(self, columns: np.ndarray) -> Iterator[np.ndarray]:
        """Columns that share no row depend on each other only if they add up to the constant."""
        pattern = abs(self.matrix[:, columns])
        if self._constant.any() and np.all(pattern.sum(axis=1)[self._constant > 0] > 0):
            yield columns
            return
        graph = scipy.sparse.block_array([[None, pattern.T], [pattern, None]])
        labels = scipy.sparse.csgraph.connected_components(graph, directed=False)[1][: len(columns)]
        order = np.argsort(labels, kind="stable")
        edges = np.unique(np.searchsorted(labels[order], labels[order][::_FEW_COLUMNS]))
        for start, stop in itertools.pairwise([*edges, len(columns)]):
            yield columns[order[start:stop]]

    def untied(self, unit: Unit, slopes: np.ndarray, signs: np.ndarray, most_columns: int) -> np.ndarray:
        """`least_norm` for these columns. A dependency among more than `most_columns` is left as it is."""
        slopes, dependent = slopes.copy(), self._dependent()
        for batch in self._batches(dependent) if len(dependent) else ():
            if len(batch) <= most_columns:
                slopes[batch] = least_norm(self._only(batch)._dense(), unit.only(batch), slopes[batch], signs[batch])
        return slopes


def _extrapolation(steps: np.ndarray) -> np.ndarray:
    """The shares, which add up to 1, that make the shortest mixture of these steps."""
    products = np.einsum("ik,jk->ij", steps, steps)
    shares = np.linalg.lstsq(products / (products.max(initial=0.0) or 1.0), np.ones(len(steps)), rcond=1e-14)[0]
    return shares / (shares.sum() or 1.0)
