"""A sparse X, whose products visit only the stored entries."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # its submodules load on first use

from ...kernels.sparse import scatter
from ...support.checks import real_array, require_finite
from .base import BLOCK_FLOATS, Design, is_whole, precision_of


class Sparse(Design):
    """A SciPy sparse matrix, held as canonical float64 CSR."""

    product_floats = 16 * BLOCK_FLOATS  # cutting rows from a sparse matrix copies them

    def __init__(self, matrix: Any) -> None:
        csr = scipy.sparse.csr_array(matrix if matrix.ndim == 2 else matrix.reshape((-1, 1)))
        values = real_array(csr.data, "X")
        csr = scipy.sparse.csr_array(
            (np.ascontiguousarray(values, np.float64), csr.indices, csr.indptr), shape=csr.shape
        )
        csr.check_format()  # the kernels trust the indices
        if not csr.has_canonical_format:
            csr = csr.copy()
            csr.sum_duplicates()
        self.csr, self.shape = csr, csr.shape
        self.precision = precision_of(values.dtype, csr.shape[1])

    @property
    def n_entries(self) -> int:
        return self.csr.nnz

    @property
    def n_dense_entries(self) -> int:
        return 0

    @cached_property
    def n_pairs(self) -> float:
        """How many pairs of entries share a row, each entry with itself included."""
        lengths = np.diff(self.csr.indptr)
        return (float(np.square(lengths, dtype=np.float64).sum()) + self.n_entries) / 2

    def matrix(self) -> Any:
        return self.csr

    def rows(self, start: int, stop: int) -> np.ndarray:
        block = np.zeros((stop - start, self.shape[1]))
        scatter(*csr_arrays(self.csr), start, block)
        return block

    def rows_about(self, start: int, stop: int, origin: np.ndarray) -> Any:
        """These rows less the origin, as canonical CSR. Each column whose origin is not zero fills up."""
        rows = self.csr[start:stop]
        if not origin.any():
            return rows
        return rows - scipy.sparse.csr_array(origin[None])[np.zeros(stop - start, np.int32)]

    def times(self, coef: np.ndarray, start: int = 0, stop: int | None = None) -> np.ndarray:
        return (self.csr if start == 0 and stop in (None, self.shape[0]) else self.csr[start:stop]) @ coef

    def transposed_times(self, vector: np.ndarray) -> np.ndarray:
        return self.csr.T @ vector

    def columns(self, places: np.ndarray) -> Any:
        return self.csr[:, places]

    def in_units(self, units: np.ndarray) -> Design:
        return Sparse(self.csr @ scipy.sparse.diags_array(1 / units)).with_precision(self.precision)

    def take(self, chosen: np.ndarray) -> Design:
        return Sparse(self.csr[chosen]).with_precision(self.precision)

    def row_products(self) -> np.ndarray:
        return (self.csr @ self.csr.T).toarray()

    def row_squares(self, shift: np.ndarray, gain: np.ndarray) -> np.ndarray:
        csr, shift = self.shifted(shift)
        return csr.power(2) @ gain - 2 * (csr @ (shift * gain)) + shift**2 @ gain

    def extent(self, weights: np.ndarray | None) -> np.ndarray:
        rows = self.csr if weights is None else self.csr[np.flatnonzero(weights)]
        return np.array([rows.min(axis=0).toarray().ravel(), rows.max(axis=0).toarray().ravel()])

    def used_columns(self) -> np.ndarray:
        return np.unique(self.csr.indices)

    def used_block(self) -> np.ndarray:
        return self.csr[:, self.used_columns()].toarray()

    def scaled_rows(self, chosen: np.ndarray, factors: np.ndarray, shift: np.ndarray) -> Design:
        return Sparse(self.shifted(shift)[0][chosen].multiply(factors[:, None]))

    def stacked_on(self, others: Sequence[Design]) -> Design:
        designs = [self, *others]
        stack = Sparse(scipy.sparse.vstack([scipy.sparse.csr_array(design.matrix()) for design in designs]))
        return stack.with_precision(np.max([design.precision for design in designs], axis=0))

    def without(self, skipped: np.ndarray) -> Design:
        return Sparse(self.csr[~skipped]).with_precision(self.precision)

    def incomplete_rows(self) -> np.ndarray:
        raise ValueError('missing="drop" needs a table or a dense array, but X is sparse')

    def whole_columns(self, candidates: np.ndarray) -> np.ndarray:
        whole = candidates.copy()
        whole[self.csr.indices[~is_whole(self.csr.data)]] = False
        return whole

    def require_finite(self) -> None:
        finite = np.isfinite(self.csr.data)
        if not finite.all():
            row = int(np.searchsorted(self.csr.indptr, finite.argmin(), side="right")) - 1
            require_finite(self.rows(row, row + 1), "X", row)

    def reordered(self, order: list[int]) -> Sparse:
        return Sparse(self.csr[:, order])

    def shifted(self, shift: np.ndarray) -> tuple[Any, np.ndarray]:
        """Subtract the shift from the columns stored in every row. Returns the matrix and the shift left over.

        Only such columns can lie far from zero for their spread, where an implicit shift would lose digits.
        """
        if not shift.any():
            return self.csr, shift
        full = np.zeros(self.shape[1], dtype=bool)
        full[self.csr.indices[: self.csr.indptr[1]]] = True
        for row in np.linspace(0, self.shape[0] - 1, 16, dtype=int):  # this rules out most columns cheaply
            full &= self.rows(row, row + 1)[0] != 0
        if not full.any():
            return self.csr, shift
        full &= np.bincount(self.csr.indices, minlength=len(full)) == self.shape[0]
        csr = self.csr.copy()
        csr.data -= np.where(full, shift, 0.0)[csr.indices]
        return csr, np.where(full, 0.0, shift)


def csr_arrays(csr: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A CSR matrix as the sparse kernels take it."""
    return np.ascontiguousarray(csr.indices), np.ascontiguousarray(csr.indptr), csr.data
