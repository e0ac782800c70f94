"""What every kind of design matrix can do, and the dense kind."""

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...kernels.triangular import EPS
from ...support import memory
from ...support.checks import require_complete, require_finite

BLOCK_FLOATS = 2**17

NamedColumns = Iterable[tuple[str, np.ndarray]]


@dataclass(frozen=True)
class NamedParts:
    """The columns of some matrices with their names, and then `more`. They are cut out only for a message."""

    names: Sequence[str]
    parts: Sequence[np.ndarray]
    more: tuple[NamedColumns, ...] = ()

    def __iter__(self) -> Iterator[tuple[str, np.ndarray]]:
        columns = (column for part in self.parts for column in part.T)
        return itertools.chain(zip(self.names, columns, strict=True), *self.more)


@functools.lru_cache(maxsize=32)
def precision_of(dtype: np.dtype, count: int) -> np.ndarray:
    precision = np.full(count, np.finfo(dtype).eps if dtype.kind == "f" else EPS, dtype=np.float64)
    precision.flags.writeable = False
    return precision


def is_whole(values: np.ndarray) -> np.ndarray:
    return (np.abs(values) < 2**23) & (values == np.rint(values))  # from there on, every float32 is whole


def take_rows(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`take` is several times as fast as indexing, but would first copy a matrix that is not contiguous."""
    if matrix.flags.c_contiguous:
        return matrix.take(rows, axis=0)
    return matrix.T.take(rows, axis=1).T if matrix.flags.f_contiguous else matrix[rows]


class Design(ABC):
    """A matrix that is not changed once it is made.

    A new kind needs `shape`, `precision` and `rows`. The rest follows from those, and a kind overrides what its
    structure makes cheaper.
    """

    shape: tuple[int, int]
    precision: np.ndarray  # the relative rounding of each column's stored numbers
    parts: list[np.ndarray] | None = None  # the arrays in which it lies side by side, if it does
    named: NamedColumns = ()  # the table columns behind it, for messages
    features: Any = None  # the feature map that computes its columns, if one does
    product_floats = BLOCK_FLOATS  # how much of a product to ask `times` for at once

    @abstractmethod
    def rows(self, start: int, stop: int) -> np.ndarray:
        """These rows as float64, possibly a view."""

    @property
    def n_entries(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def n_dense_entries(self) -> int:
        """The floats of the dense block, if any, that `scaled_rows` makes of all the rows."""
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

    def matrix(self) -> Any:
        """The whole matrix, as a NumPy or SciPy array that can be indexed and multiplied."""
        return self.dense()

    def times(self, coef: np.ndarray, start: int = 0, stop: int | None = None) -> np.ndarray:
        """X[start:stop] @ coef."""
        stop = self.shape[0] if stop is None else stop
        product = np.empty((stop - start, coef.shape[1]))
        for first, last in self.ranges(start, stop):
            np.matmul(self.rows(first, last), coef, out=product[first - start : last - start])
        return product

    def transposed_times(self, vector: np.ndarray) -> np.ndarray:
        """Xᵀ @ vector."""
        return sum(
            (vector[start:stop] @ self.rows(start, stop) for start, stop in self.ranges()), np.zeros(self.shape[1])
        )

    def columns(self, places: np.ndarray) -> Any:
        """A copy of these columns, as a NumPy or SciPy array."""
        return self.dense()[:, places]

    def in_units(self, units: np.ndarray) -> Design:
        """X / units."""
        return Dense([self.dense() / units], self.shape[0]).with_precision(self.precision)

    def rows_at(self, chosen: np.ndarray) -> np.ndarray:
        """The rows with these rising numbers, as float64."""
        blocks = [np.empty((0, self.shape[1]))]
        for start, stop in self.ranges(int(chosen[0]), int(chosen[-1]) + 1) if len(chosen) else ():
            blocks.append(self.rows(start, stop)[chosen[slice(*np.searchsorted(chosen, [start, stop]))] - start])
        return np.concatenate(blocks)

    def take(self, chosen: np.ndarray) -> Design:
        """The same as a design, which copies them only a block at a time."""
        return _Taken(self, chosen)

    def row_products(self) -> np.ndarray:
        """X @ Xᵀ."""
        rows = self.rows(0, self.shape[0])
        return rows @ rows.T

    def row_squares(self, shift: np.ndarray, gain: np.ndarray) -> np.ndarray:
        """Σ gain·(x − shift)² for each row."""
        return np.concatenate([(self.rows(start, stop) - shift) ** 2 @ gain for start, stop in self.ranges()])

    def extent(self, weights: np.ndarray | None) -> np.ndarray:
        """The least and the greatest value of each column, over the rows of positive weight."""
        least, greatest = np.full(self.shape[1], np.inf), np.full(self.shape[1], -np.inf)
        for start, stop in self.ranges():
            block = self.rows(start, stop)
            columns = np.ascontiguousarray((block if weights is None else block[weights[start:stop] > 0]).T)
            least = np.minimum(least, columns.min(axis=1, initial=np.inf))
            greatest = np.maximum(greatest, columns.max(axis=1, initial=-np.inf))
        return np.array([least, greatest])

    def used_columns(self) -> np.ndarray:
        """The places of the columns that store any entry."""
        return np.arange(self.shape[1])

    def used_block(self) -> np.ndarray:
        """Those columns as float64, possibly a view."""
        return self.rows(0, self.shape[0])

    def scaled_rows(self, chosen: np.ndarray, factors: np.ndarray, shift: np.ndarray) -> Design:
        """factors·(X[chosen] − shift), row by row. A kind may leave a column unshifted if that loses no digits."""
        rows = self.rows(0, self.shape[0])[chosen]
        rows -= shift
        rows *= factors[:, None]
        return Dense([rows], len(rows))

    def stacked_on(self, others: Sequence[Design]) -> Design:
        """These rows, then those of designs with the same columns."""
        designs = [self, *others]
        rows = np.concatenate([design.rows(0, design.shape[0]) for design in designs])
        return Dense([rows], len(rows)).with_precision(np.max([design.precision for design in designs], axis=0))

    def without(self, skipped: np.ndarray) -> Design:
        """The rows that this mask leaves."""
        rows = self.dense()[~skipped]
        return Dense([rows], len(rows)).with_precision(self.precision)

    def coded(self) -> Any:
        """The same matrix as a `Coded` design, if it has categorical codes; otherwise None."""
        return None

    def expanded(self) -> Design:
        """The same matrix for routes that know no codes: any categoricals are indicators."""
        return self

    def map_inputs(self) -> np.ndarray:
        """The columns that the feature map takes, or all of them if there is none."""
        return self.dense()

    def with_rounding_errors(self) -> Design | None:
        """[X | what rounding lost of X], if the columns are computed and that is known."""
        return None

    def _twin(self) -> Self:
        """A shallow copy, at a fifth of the cost of `copy.copy`."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def with_named(self, more: NamedColumns) -> Design:
        """The same design, whose messages can name these table columns too."""
        twin = self._twin()
        twin.named = NamedParts((), (), (self.named, more))
        return twin

    def with_precision(self, precision: np.ndarray) -> Design:
        twin = self._twin()
        twin.precision = precision
        return twin

    def whole_columns(self, candidates: np.ndarray) -> np.ndarray:
        """Those of the candidates that hold only whole numbers, too small to have been rounded to that."""
        whole = candidates.copy()
        for start, stop in self.ranges():
            if not whole.any():
                break
            whole[whole] = is_whole(self.rows(start, stop)[:, whole]).all(axis=0)
        return whole

    def incomplete_rows(self) -> np.ndarray:
        """A mask of the rows that hold a NaN."""
        incomplete = np.empty(self.shape[0], dtype=bool)
        for start, stop in self.ranges():
            incomplete[start:stop] = np.isnan(self.rows(start, stop)).any(axis=1)
        return incomplete

    def require_finite(self) -> None:
        for name, column in self.named:
            require_complete(column, name)
        for start, stop in self.ranges():
            require_finite(self.rows(start, stop), "X", start)


class _Taken(Design):
    def __init__(self, source: Design, chosen: np.ndarray) -> None:
        self._source, self._chosen = source, chosen
        self.shape, self.precision = (len(chosen), source.shape[1]), source.precision

    def rows(self, start: int, stop: int) -> np.ndarray:
        return self._source.rows_at(self._chosen[start:stop])


class Dense(Design):
    """Arrays side by side, read where they lie."""

    parts: list[np.ndarray]

    def __init__(self, parts: list[np.ndarray], n_rows: int, named: NamedColumns = ()) -> None:
        self.parts, self.named = parts, named
        if len(parts) == 1:
            self.precision = precision_of(parts[0].dtype, parts[0].shape[1])
        else:
            self.precision = np.concatenate([[], *(precision_of(part.dtype, part.shape[1]) for part in parts)])
        self.shape = n_rows, len(self.precision)

    def rows(self, start: int, stop: int) -> np.ndarray:
        if len(self.parts) == 1:
            return self.parts[0][start:stop].astype(np.float64, copy=False)
        columns = np.empty((self.shape[1], stop - start))
        if self.parts:
            np.concatenate([part[start:stop].T for part in self.parts], out=columns)
        return columns.T

    def without(self, skipped: np.ndarray) -> Dense:
        kept = ~skipped
        named = [(name, column[kept]) for name, column in self.named]
        return Dense([part[kept] for part in self.parts], int(np.count_nonzero(kept)), named)

    def rows_at(self, chosen: np.ndarray) -> np.ndarray:
        return Dense([take_rows(part, chosen) for part in self.parts], len(chosen)).rows(0, len(chosen))

    def transposed_times(self, vector: np.ndarray) -> np.ndarray:
        return vector @ self.parts[0] if self._suits_blas() else super().transposed_times(vector)

    def columns(self, places: np.ndarray) -> np.ndarray:
        return take_rows(self.parts[0].T, places).T if len(self.parts) == 1 else super().columns(places)

    def _suits_blas(self) -> bool:
        return len(self.parts) == 1 and self.parts[0].dtype == np.float64 and self.parts[0].flags.forc

    def reordered(self, order: list[int]) -> Dense:
        columns = [column[:, None] for part in self.parts for column in part.T]
        return Dense([columns[j] for j in order], self.shape[0])

    def dense(self) -> np.ndarray:
        if len(self.parts) == 1 and self.parts[0].dtype.kind == "f":
            return np.ascontiguousarray(self.parts[0])
        return super().dense()

    def times(self, coef: np.ndarray, start: int = 0, stop: int | None = None) -> np.ndarray:
        if self._suits_blas():
            return self.parts[0][start:stop] @ coef
        return super().times(coef, start, stop)
