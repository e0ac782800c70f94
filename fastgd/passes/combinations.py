"""A few combinations of the centred columns of [X | y], and their products with those columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.design import BLOCK_FLOATS, Design, Sparse
from ..core.problem import Problem
from ..kernels.rowwise import combine_rows
from ..kernels.triangular import EPS
from .gradient import summed

_LEAST_BLOCK_ROWS = 256
_KERNEL_ROWS = 8192
_SHORTEST_ROWS, _MOST_COMBINATIONS = 64, 8  # for the kernel to beat a copy and BLAS


def suits_rows(problem: Problem, n_combinations: int) -> bool:
    """Whether X is best read where it lies, a row at a time."""
    parts = problem.design.parts
    is_one_matrix = parts is not None and len(parts) == 1 and parts[0].flags.c_contiguous
    return is_one_matrix and problem.n_features >= _SHORTEST_ROWS and n_combinations <= _MOST_COMBINATIONS


class Combinations(Design):
    """([X | y] − origin) @ coef − shift, computed a block at a time."""

    def __init__(self, problem: Problem, origin: np.ndarray, coef: np.ndarray, shift: np.ndarray) -> None:
        self._problem, self._shift, self._weights = problem, shift, problem.weight_vector()
        self._X_origin, self._y_origin = np.split(origin, [problem.n_features])
        self._X_coef, self._y_coef = np.split(np.ascontiguousarray(coef), [problem.n_features])
        self.shape, self.precision = (problem.n_rows, coef.shape[1]), np.full(coef.shape[1], EPS)
        self._by_rows = suits_rows(problem, coef.shape[1])

    def _add_X(self, rows: slice, values: np.ndarray, sums: np.ndarray) -> None:
        """Add X's part to the values; and unless `sums` is empty, their weighted products with X to that."""
        design, weights = self._problem.design, self._weights[rows]
        if self._by_rows and design.parts:
            coef, row = np.ascontiguousarray(self._X_coef.T), np.empty((1, design.shape[1]))
            combine_rows(design.parts[0][rows], self._X_origin, weights, coef, values, row, sums)
            return
        X: Any
        if isinstance(design, Sparse):
            X = design.rows_about(rows.start, rows.stop, self._X_origin)
        else:
            X = design.rows(rows.start, rows.stop) - self._X_origin
        values += X @ self._X_coef
        if len(sums):
            sums += (values.T * weights if len(weights) else values.T) @ X

    def _blocks(self, start: int, stop: int, sums: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Each block's rows, its y about the origin, and its combinations."""
        problem = self._problem
        row_floats = max(self.shape[1], problem.design.n_entries // problem.n_rows)
        step = _KERNEL_ROWS if self._by_rows else max(BLOCK_FLOATS // row_floats, _LEAST_BLOCK_ROWS)
        for first in range(start, stop, step):
            rows = slice(first, min(first + step, stop))
            y = problem.y[rows] - self._y_origin
            values = np.einsum("ik,kt->it", y, self._y_coef, order="C") if self._by_rows else y @ self._y_coef
            values -= self._shift
            self._add_X(rows, values, sums)
            yield rows, y, values

    def rows(self, start: int, stop: int) -> np.ndarray:
        return np.concatenate([values for *_, values in self._blocks(start, stop, np.empty((0, 0)))])

    def products(self) -> np.ndarray:
        """For each combination, its weighted products with [1 | X − origin | y − origin | itself]."""
        problem, d = self._problem, self._problem.n_features

        def advance(sums: np.ndarray, start: int, stop: int) -> None:
            with_X = np.zeros((len(sums), d))
            with np.errstate(over="ignore", invalid="ignore"):
                for rows, y, values in self._blocks(start, stop, with_X):
                    weighted = values * self._weights[rows, None] if len(self._weights) else values
                    sums[:, 0] += weighted.sum(axis=0)
                    sums[:, 1 + d : -1] += np.einsum("it,ik->tk", weighted, y)
                    sums[:, -1] += np.einsum("it,it->t", weighted, values)
                sums[:, 1 : 1 + d] += with_X

        work = d * (1 + self.shape[1]) / 4 if self._by_rows else 0.0  # BLAS has threads of its own
        return summed(problem.n_rows, work, (self.shape[1], problem.width + 1), advance)
