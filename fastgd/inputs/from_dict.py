"""X as a mapping from names to columns, or to the cells of one row. Lists and arrays need no frame library."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.design import library_of
from ..support.checks import real_array
from ..support.names import matching
from .beside import require_same_index
from .distinct import Distinct, Keyed, numbered, whole_numbers
from .foreign import is_table

if TYPE_CHECKING:
    from .table import Table

_FEW_CELLS = 100  # up to which Python's own hashing is faster than NumPy


def _is_cell(value: Any) -> bool:
    if is_table(value) or library_of(value) == "pyarrow":
        return not hasattr(value, "null_count") and not is_table(value)
    return isinstance(value, str | bytes) or not isinstance(value, Iterable) or getattr(value, "ndim", None) == 0


def _is_absent(cell: Any) -> bool:
    """NaN and NaT differ from themselves, and pandas' NA does not know."""
    same = cell == cell
    return cell is None or not (isinstance(same, bool | np.bool_) and same)


def _as_objects(cells: np.ndarray) -> list[Any]:
    """In nanoseconds, dates would turn into integers."""
    return (cells.astype(f"{cells.dtype.kind}8[us]") if cells.dtype.kind in "mM" else cells).tolist()


def _by_bits(cells: np.ndarray) -> Keyed:
    """Adding zero makes one value of 0.0 and −0.0."""
    absent = cells != cells
    keys, _ = numbered(cells.astype(np.float64) + 0.0 if cells.dtype.kind == "f" else cells.astype(np.int64))
    values_at, argsort_at = (lambda rows: _as_objects(cells[rows])), (lambda rows: np.argsort(cells[rows]))
    return Keyed(keys, values_at, absent if absent.any() else None, argsort_at=argsort_at)


class _Cells:
    """One column, given as a list or an array."""

    def __init__(self, cells: Any, name: str) -> None:
        if isinstance(cells, np.ma.MaskedArray):
            cells = cells.tolist()
        is_flat = cells.ndim == 1 if isinstance(cells, np.ndarray) else isinstance(cells, Sequence)
        if not is_flat:
            raise TypeError(f"X[{name!r}] must be a value, a list, a vector or a series, not {cells!r:.60}")
        self._cells, self.n_rows = cells, len(cells)

    def numbers(self, name: str) -> np.ndarray:
        cells = self._cells
        if not isinstance(cells, np.ndarray) or cells.dtype == object:
            cells = np.fromiter((None if _is_absent(cell) else cell for cell in cells), object, self.n_rows)
        return real_array(cells, f"Column {name!r}")

    def cells(self, name: str) -> np.ndarray:
        return np.asarray(self._cells, None if isinstance(self._cells, np.ndarray) else object)

    def _keyed(self) -> Keyed:
        cells = self._cells
        if isinstance(cells, np.ndarray):
            if cells.dtype.kind in "iufmM" and len(cells) > _FEW_CELLS:
                return (cells.dtype.kind in "iu" and whole_numbers(cells)) or _by_bits(cells)
            cells = _as_objects(cells)
        places = dict(zip(dict.fromkeys(cells), itertools.count()))
        keys = np.fromiter(map(places.__getitem__, cells), np.int32, self.n_rows)
        absent = np.fromiter(map(_is_absent, places), bool, len(places))
        return Keyed(keys, lambda rows: [cells[row] for row in rows.tolist()], absent[keys] if absent.any() else None)

    def distinct(self, name: str, skipped: np.ndarray | None) -> Distinct:
        try:
            column = self._keyed()
        except TypeError:
            raise TypeError(f"Column {name!r} must hold one level in each row, not a list or the like") from None
        return Distinct(column, skipped)

    def incomplete(self, names: Sequence[str]) -> np.ndarray:
        if isinstance(self._cells, np.ndarray) and self._cells.dtype != object:
            return self._cells != self._cells
        return np.fromiter(map(_is_absent, self._cells), bool, self.n_rows)


def _column(value: Any, name: str) -> _Cells | Table:
    if _is_cell(value):
        cell = value.as_py() if hasattr(value, "as_py") else value
        return _Cells(np.atleast_1d(cell) if isinstance(cell, np.ndarray | np.datetime64) else [cell], name)
    if library_of(value) == "pyarrow" and not is_table(value):
        import pyarrow as pa

        value = pa.chunked_array([value])
    if library_of(value) == "pandas" and not is_table(value):  # an index, or an array of its own
        import pandas as pd

        value = pd.Series(value.to_flat_index() if isinstance(value, pd.MultiIndex) else value)
    if not is_table(value) or hasattr(value, "columns"):
        return _Cells(value, name)
    import narwhals as nw

    from .table import Table

    return Table(nw.from_native(value, series_only=True).alias(name).to_native(), name)


class DictColumns:
    """The `wanted` entries of a mapping. `is_single` says that they are the cells of one row."""

    def __init__(self, X: Mapping[Any, Any], wanted: Sequence[str]) -> None:
        given = {str(key): value for key, value in X.items()}
        keys = matching(wanted, list(given))
        for name in wanted:
            if name not in keys:
                raise ValueError(f"X has no column {name!r}. It has {', '.join(map(repr, given)):.300}")
        values = {name: given[key] for name, key in keys.items()}
        self._columns = {name: _column(value, name) for name, value in values.items()}
        sizes = {
            name: "one value" if _is_cell(values[name]) else f"length {self._columns[name].n_rows}" for name in keys
        }
        for first, second in itertools.pairwise(keys):
            if sizes[first] != sizes[second]:
                raise ValueError(f"In X, {first!r} has {sizes[first]}, but {second!r} has {sizes[second]}")
        indexed = [name for name, value in values.items() if library_of(value) == "pandas" and is_table(value)]
        for first, second in itertools.pairwise(indexed):
            require_same_index(values[first], f"X[{first!r}]", values[second], f"X[{second!r}]")
        self.indexed = values[indexed[0]] if indexed else None  # what other arguments must line up with
        self.n_rows, self.is_single = self._columns[wanted[0]].n_rows, _is_cell(values[wanted[0]])

    def numbers(self, name: str) -> np.ndarray:
        return self._columns[name].numbers(name)

    def cells(self, name: str) -> np.ndarray:
        return self._columns[name].cells(name)

    def matrices(self, names: Sequence[str]) -> list[np.ndarray]:
        return [self.numbers(name)[:, None] for name in names]

    def distinct(self, name: str, skipped: np.ndarray | None) -> Distinct:
        return self._columns[name].distinct(name, skipped)

    def incomplete(self, names: Sequence[str]) -> np.ndarray:
        return np.any([self._columns[name].incomplete([name]) for name in names], axis=0)
