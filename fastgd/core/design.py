"""The design matrix X in each form that it takes. Every form can hand over a dense block of rows."""

import copy
import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..kernels.sparse import scatter
from ..kernels.triangular import EPS
from ..support import memory
from ..support.checks import real_array, real_matrix, require_complete, require_finite

BLOCK_FLOATS = 2**17


@functools.lru_cache(maxsize=32)
def _precision(dtype: np.dtype, count: int) -> np.ndarray:
    precision = np.full(count, np.finfo(dtype).eps if dtype.kind == "f" else EPS, dtype=np.float64)
    precision.flags.writeable = False
    return precision


def _is_whole(values: np.ndarray) -> np.ndarray:
    return (np.abs(values) < 2**23) & (values == np.rint(values))  # from there on, every float32 is whole


class Design(ABC):
    """A matrix of `shape`. `precision` is the relative rounding of each column's stored numbers."""

    shape: tuple[int, int]
    precision: np.ndarray
    named: Sequence[tuple[str, np.ndarray]] = ()  # the table columns behind it, for messages

    @abstractmethod
    def rows(self, start: int, stop: int) -> np.ndarray:
        """These rows as float64, possibly a view."""

    @property
    def n_entries(self) -> int:
        return self.shape[0] * self.shape[1]

    def ranges(self, start: int = 0, stop: int | None = None, least: int = 1) -> Iterator[tuple[int, int]]:
        """Row ranges whose blocks stay in cache."""
        stop = self.shape[0] if stop is None else stop
        step = max(BLOCK_FLOATS // max(self.shape[1], 4), least)
        return ((first, min(first + step, stop)) for first in range(start, stop, step))

    def dense(self) -> np.ndarray:
        """The whole matrix, as C-ordered floats."""
        n, d = self.shape
        memory.require(n * d, f"A dense {n:,} × {d:,} copy of X", "Use fewer columns, or an exact method.")
        matrix = np.empty(self.shape)
        for start, stop in self.ranges():
            matrix[start:stop] = self.rows(start, stop)
        return matrix

    def times(self, coef: np.ndarray, start: int = 0, stop: int | None = None) -> np.ndarray:
        """X[start:stop] @ coef."""
        stop = self.shape[0] if stop is None else stop
        product = np.empty((stop - start, coef.shape[1]))
        for first, last in self.ranges(start, stop):
            np.matmul(self.rows(first, last), coef, out=product[first - start : last - start])
        return product

    def with_precision(self, precision: np.ndarray) -> "Design":
        twin = copy.copy(self)
        twin.precision = precision
        return twin

    def whole_columns(self, candidates: np.ndarray) -> np.ndarray:
        """Those of the candidates that hold only whole numbers, too small to have been rounded to that."""
        whole = candidates.copy()
        for start, stop in self.ranges():
            if not whole.any():
                break
            whole[whole] = _is_whole(self.rows(start, stop)[:, whole]).all(axis=0)
        return whole

    def require_finite(self) -> None:
        for name, column in self.named:
            require_complete(column, name)
        for start, stop in self.ranges():
            require_finite(self.rows(start, stop), "X", start)


class Dense(Design):
    """Arrays side by side, read where they lie."""

    def __init__(self, parts: list[np.ndarray], n_rows: int) -> None:
        self.parts = parts
        if len(parts) == 1:
            self.precision = _precision(parts[0].dtype, parts[0].shape[1])
        else:
            self.precision = np.concatenate([[], *(_precision(part.dtype, part.shape[1]) for part in parts)])
        self.shape = n_rows, len(self.precision)

    def rows(self, start: int, stop: int) -> np.ndarray:
        if len(self.parts) == 1:
            return self.parts[0][start:stop].astype(np.float64, copy=False)
        columns = np.empty((self.shape[1], stop - start))
        if self.parts:
            np.concatenate([part[start:stop].T for part in self.parts], out=columns)
        return columns.T

    def reordered(self, order: list[int]) -> "Dense":
        columns = [column[:, None] for part in self.parts for column in part.T]
        return Dense([columns[j] for j in order], self.shape[0])

    def dense(self) -> np.ndarray:
        if len(self.parts) == 1 and self.parts[0].dtype.kind == "f":
            return np.ascontiguousarray(self.parts[0])
        return super().dense()

    def times(self, coef: np.ndarray, start: int = 0, stop: int | None = None) -> np.ndarray:
        if len(self.parts) == 1 and self.parts[0].dtype == np.float64 and self.parts[0].flags.forc:
            return self.parts[0][start:stop] @ coef
        return super().times(coef, start, stop)


class Sparse(Design):
    """A SciPy sparse matrix, held as canonical float64 CSR."""

    def __init__(self, matrix: Any) -> None:
        from scipy.sparse import csr_array

        csr = csr_array(matrix if matrix.ndim == 2 else matrix.reshape((-1, 1)))
        values = real_array(csr.data, "X")
        csr = csr_array((np.ascontiguousarray(values, np.float64), csr.indices, csr.indptr), shape=csr.shape)
        csr.check_format()  # the kernels trust the indices
        if not csr.has_canonical_format:
            csr = csr.copy()
            csr.sum_duplicates()
        self.csr, self.shape = csr, csr.shape
        self.precision = _precision(values.dtype, csr.shape[1])

    @property
    def n_entries(self) -> int:
        return self.csr.nnz

    def rows(self, start: int, stop: int) -> np.ndarray:
        block = np.zeros((stop - start, self.shape[1]))
        scatter(*csr_arrays(self.csr), start, block)
        return block

    def times(self, coef: np.ndarray, start: int = 0, stop: int | None = None) -> np.ndarray:
        return (self.csr if start == 0 and stop in (None, self.shape[0]) else self.csr[start:stop]) @ coef

    def whole_columns(self, candidates: np.ndarray) -> np.ndarray:
        whole = candidates.copy()
        whole[self.csr.indices[~_is_whole(self.csr.data)]] = False
        return whole

    def require_finite(self) -> None:
        for entry in np.flatnonzero(~np.isfinite(self.csr.data))[:1]:
            row = int(np.searchsorted(self.csr.indptr, entry, side="right")) - 1
            require_finite(self.rows(row, row + 1), "X", row)

    def reordered(self, order: list[int]) -> "Sparse":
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


def library_of(value: Any) -> str:
    """The package that a value's class, or its nearest foreign base, comes from. It imports nothing."""
    roots = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((root for root in roots if root in ("scipy", "pandas", "polars", "pyarrow", "dask")), "")


def original_cells(value: Any, columns: Any = slice(None)) -> np.ndarray:
    """Columns of an array-like, in the types that it has before it is rounded to floats."""
    if library_of(value) == "scipy":
        return value.reshape((value.shape[0], -1)).tocsr()[:, columns].toarray()
    cells = np.asarray(value, dtype=None if isinstance(value, np.ndarray) else object)
    return (cells[:, None] if cells.ndim == 1 else cells)[:, columns]


def as_design(X: Any) -> Dense | Sparse:
    """Wrap an array, a list or a sparse matrix. A vector is one column."""
    if type(X) is not np.ndarray and library_of(X) == "scipy":
        return Sparse(X)
    matrix = real_matrix(X, "X")
    return Dense([matrix], len(matrix))
