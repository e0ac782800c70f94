"""Products of [1 | X − origin] that lose no digits to the origin, and visit only the stored entries of indicators."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy  # its submodules load on first use

from ..core.design import BLOCK_FLOATS, Coded, Dense, Design, Sparse
from ..core.problem import Problem
from ..kernels.centred import centred_product
from ..support.threads import sweep
from .levels import sums_by_set
from .panels import Panels, described

_FEW_PRODUCTS = 400  # for each row, up to which a kernel beats a copy and BLAS
_FEW_TARGETS = 4
_THIN_COLUMNS, _LONG_ROWS = 4, 200_000


@functools.singledispatch
def _split(design: Design, origin: np.ndarray) -> tuple[Design, np.ndarray, Any, np.ndarray]:
    """Dense columns and their places; a sparse matrix with the others, or None; and the origin still to take off it."""
    coded: Coded | None = design.coded()
    if coded is None:
        return design, np.arange(design.shape[1]), None, np.zeros(len(origin))
    left = origin.copy()
    left[coded.places] = 0.0
    return coded.numeric, coded.places, coded.indicator_matrix(), left


@_split.register
def _split_sparse(design: Sparse, origin: np.ndarray) -> tuple[Design, np.ndarray, Any, np.ndarray]:
    return Dense([], design.shape[0]), np.empty(0, int), *design.shifted(origin)


class CentredRows:
    """The rows of [1 | X − origin | y − origin]. Matrices that multiply them have a row for each of those columns."""

    def __init__(self, problem: Problem, origin: np.ndarray) -> None:
        """`origin` covers [1 | X | y]."""
        d = problem.n_features
        self.n_rows, self._features = problem.n_rows, slice(1, 1 + d)
        dense, places, self.sparse, self._left = _split(problem.design, origin[self._features])
        self._dense = Problem(dense, problem.y, None)
        self._panels, self._places = Panels(self._dense), np.r_[0, 1 + places, 1 + d : problem.width]
        self._origin = np.ascontiguousarray(origin[self._places])

    def _dense_rows_of(self, matrix: np.ndarray) -> np.ndarray:
        rows = matrix[self._places]
        rows[0] -= self._left @ matrix[self._features]
        return rows

    def _product(self, matrix: np.ndarray, dense_rows: np.ndarray, start: int, stop: int) -> np.ndarray:
        """Transposed, so that each of its columns is contiguous."""
        if dense_rows.size <= _FEW_PRODUCTS:
            product, done = np.empty((matrix.shape[1], stop - start)), 0
            for columns, first, last in self._panels.blocks(start, stop):
                centred_product(columns, first, last, self._origin, dense_rows, product, done)
                done += last - first
        else:
            block = np.hstack([self._dense.design.rows(start, stop), self._dense.y[start:stop]]) - self._origin[1:]
            product = (block @ dense_rows[1:] + dense_rows[0]).T
        if self.sparse is not None:
            product += (self.sparse[start:stop] @ matrix[self._features]).T
        return product

    def each_product(
        self, matrix: np.ndarray, use: Callable[[slice, np.ndarray], None], in_order: bool = False
    ) -> None:
        """Call `use(rows, product.T)` on blocks that cover the rows: on several threads, unless `in_order`."""
        dense_rows = self._dense_rows_of(matrix)
        step = max(BLOCK_FLOATS // max(*dense_rows.shape, 4), 256)

        def advance(_: None, start: int, stop: int) -> None:
            for first in range(start, stop, step):
                last = min(first + step, stop)
                use(slice(first, last), self._product(matrix, dense_rows, first, last))

        if in_order or dense_rows.size > _FEW_PRODUCTS:  # BLAS has threads of its own
            advance(None, 0, self.n_rows)
        else:
            sweep(self.n_rows, 2 + dense_rows.size / 4, lambda: None, advance)

    def sums_by(self, codes: np.ndarray, n_sets: int, factors: np.ndarray) -> RowSums:
        """Σ factor·row for each set of rows."""
        n_dense = 1 + self._dense.n_features
        scaled = Problem(self._dense.design, np.empty((self.n_rows, 0)), factors)
        dense, sparse = sums_by_set(scaled, self._origin[1:n_dense], codes, n_sets), None
        if self.sparse is not None:
            members = scipy.sparse.csc_array((factors, codes, np.arange(self.n_rows + 1)), (n_sets, self.n_rows))
            sparse = members.tocsr() @ self.sparse
        return RowSums(dense, sparse, self._places[:n_dense], self._left)


def times_in_place(design: Design, theta: np.ndarray) -> np.ndarray | None:
    """[1 | X] @ θ without joining the separate columns of a table; or None where BLAS is faster."""
    n, d = design.shape
    is_long_and_thin = d <= _THIN_COLUMNS and n >= _LONG_ROWS  # for which BLAS is slow
    if not design.parts or theta.shape[1] > _FEW_TARGETS or not (len(design.parts) > 1 or is_long_and_thin):
        return None
    columns, product = described(design.parts, len(theta), None), np.empty((theta.shape[1], design.shape[0]))
    origin, theta = np.zeros(len(theta)), np.ascontiguousarray(theta)

    def advance(_: None, start: int, stop: int) -> None:
        centred_product(columns, start, stop, origin, theta, product, start)

    sweep(design.shape[0], theta.size / 2, lambda: None, advance)
    return product.T


class RowSums:
    """Sums of rows of [1 | X − origin], one for each of some sets."""

    def __init__(self, dense: np.ndarray, sparse: Any, places: np.ndarray, left: np.ndarray) -> None:
        self._dense, self._sparse, self._places, self._left = dense, sparse, places, left

    def __len__(self) -> int:
        return len(self._dense)

    def stacked_on(self, other: RowSums) -> RowSums:
        sparse = None if self._sparse is None else scipy.sparse.vstack([self._sparse, other._sparse], format="csr")
        return RowSums(np.vstack([self._dense, other._dense]), sparse, self._places, self._left)

    def joined(self, codes: np.ndarray, n_sets: int) -> RowSums:
        """The sums of larger sets."""
        members = scipy.sparse.csc_array((np.ones(len(self)), codes, np.arange(len(self) + 1)), (n_sets, len(self)))
        sparse = None if self._sparse is None else members.tocsr() @ self._sparse
        return RowSums(members @ self._dense, sparse, self._places, self._left)

    def gram_of_product(self, matrix: np.ndarray) -> np.ndarray:
        """PᵀP for P = sums @ matrix."""
        dense_rows, gram = matrix[self._places], np.zeros((matrix.shape[1],) * 2)
        dense_rows[0] -= self._left @ matrix[1:]
        step = max(BLOCK_FLOATS // len(matrix), 1024)
        for start in range(0, len(self), step):
            product = self._dense[start : start + step] @ dense_rows
            if self._sparse is not None:
                product += self._sparse[start : start + step] @ matrix[1:]
            gram += product.T @ product
        return gram
