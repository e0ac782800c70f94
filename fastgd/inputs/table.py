"""Read pandas, Polars and Arrow tables through narwhals. Long numeric columns are not copied."""

import itertools
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np

from ..errors import BadRowError
from ..support.checks import gaps, real_array
from ..support.names import matching
from . import categories, text
from .distinct import Distinct
from .integers import LARGE
from .keys import WIDER_THAN_NUMPY, absent_rows, keyed
from .plain_numbers import plain_numbers

_MAY_BE_LARGE = nw.Int64, nw.UInt64, *WIDER_THAN_NUMPY, nw.Decimal, nw.Object


def _computable(series: nw.Series[Any]) -> nw.Series[Any]:
    """Arrow has few kernels for string views, and pandas few for the Arrow arrays that it wraps."""
    native = series.to_native()
    is_wrapped = hasattr(getattr(native, "dtype", None), "pyarrow_dtype")
    if not (is_wrapped or series.implementation.is_pyarrow()):
        return series
    import pyarrow as pa

    array = native.array.__arrow_array__() if is_wrapped else native
    if array.type == pa.string_view():
        array = array.cast(pa.large_string())
    elif pa.types.is_dictionary(array.type) and array.type.value_type == pa.string_view():
        array = array.cast(pa.dictionary(pa.int32(), pa.large_string()))
    return nw.from_native(array, series_only=True).alias("" if series.name is None else str(series.name))


def _labels_of(table: Any, is_series: bool) -> list[Any]:
    """Arrow's arrays have no name, and its tables' `columns` are the arrays themselves."""
    if is_series:
        return [getattr(table, "name", None)]
    labels = table.column_names if hasattr(type(table), "column_names") else table.columns
    return labels if isinstance(labels, list) else labels.tolist()


class Table:
    """A table's columns by name. A series is a table of one column.

    A column that differs from one of the `expected` names only in whitespace goes by that name.
    """

    def __init__(self, table: Any, unnamed: str = "x0", expected: Sequence[str] | None = None) -> None:
        self._native = table = table.collect() if type(table).__name__ == "LazyFrame" else table
        self._matrix = plain_numbers(table)
        self.n_rows, self.is_series = len(table), not hasattr(type(table), "columns")
        self._labels = _labels_of(table, self.is_series)
        names = [unnamed] if self.is_series and self._labels[0] in (None, "") else list(map(str, self._labels))
        self.columns = dict(zip(names, itertools.count()))  # the place of each
        if len(self.columns) < len(names):
            raise ValueError(f"The table has two columns named {Counter(names).most_common(1)[0][0]!r}")
        if expected and not self.columns.keys() >= set(expected):
            renamed = {found: name for name, found in matching(expected, names).items()}
            self.columns = {renamed.get(name, name): place for name, place in self.columns.items()}
        self._series: dict[str, nw.Series[Any]] = {}
        self._numbers: dict[str, np.ndarray] = {}
        self._distinct: dict[str, tuple[np.ndarray | None, Distinct]] = {}

    @cached_property
    def _frame(self) -> Any:
        return nw.from_native(self._native, allow_series=True)

    def label(self, name: str) -> Any:
        """The table's own for a column, which need not be text."""
        return self._labels[self.columns[name]]

    def require(self, names: Sequence[str]) -> None:
        for name in names:
            if name not in self.columns:
                names = ", ".join(map(repr, self.columns)) or "none"
                raise ValueError(f"The table has no column {name!r}. It has {names:.300}")

    def __getitem__(self, name: str) -> nw.Series[Any]:
        if name not in self._series:
            self.require([name])
            series = self._frame if self.is_series else self._frame.get_column(self.label(name))
            self._series[name] = series if series.dtype.is_numeric() else _computable(series)
        return self._series[name]

    def numbers(self, name: str) -> np.ndarray:
        """A numeric column, with NaN where it has no value."""
        if self._matrix is not None and name in self.columns:
            return self._matrix[:, self.columns[name]]
        if name not in self._numbers:
            self._numbers[name] = self._as_numbers(name)
        return self._numbers[name]

    def matrices(self, names: Sequence[str]) -> list[np.ndarray]:
        """Numeric columns side by side, with neighbours in one piece where they lie so."""
        if self._matrix is None or not names:
            return [self.numbers(name)[:, None] for name in names]
        places = np.fromiter(map(self.columns.__getitem__, names), int, len(names))
        starts = [0, *(np.flatnonzero(places[1:] - places[:-1] != 1) + 1).tolist(), len(places)]
        return [self._matrix[:, places[first] : places[stop - 1] + 1] for first, stop in itertools.pairwise(starts)]

    def cells(self, name: str) -> np.ndarray:
        """Missing integers are zeros, as NaN would round the others."""
        series, dtype = self[name], self[name].dtype
        if dtype in (*WIDER_THAN_NUMPY, nw.Decimal):
            return np.fromiter(series.to_list(), object)
        return (series.fill_null(0) if dtype.is_integer() else series).to_numpy()

    def distinct(self, name: str, skipped: np.ndarray | None = None) -> Distinct:
        """A categorical column. It is kept, as learning its levels is followed by encoding it."""
        if name not in self._distinct or self._distinct[name][0] is not skipped:
            self._distinct[name] = skipped, Distinct(keyed(self[name]), skipped)
        return self._distinct[name][1]

    def _bad_cell(self, name: str, problem: str, remedy: str) -> BadRowError:
        return text.bad_cell(name, self.distinct(name).by_first_row(), problem, remedy)

    def _as_numbers(self, name: str) -> np.ndarray:
        series, dtype = self[name], self[name].dtype
        is_whole = dtype.is_integer() and dtype not in WIDER_THAN_NUMPY
        if dtype.is_float() or ((is_whole or dtype == nw.Boolean) and not series.null_count()):
            return real_array(series.to_numpy(), name)
        if is_whole:  # Arrow refuses a cast that rounds
            return np.where(absent_rows(series), np.nan, series.fill_null(0).to_numpy())
        if dtype.is_numeric() or dtype == nw.Boolean:
            return real_array(series.cast(nw.Float64).to_numpy(), name)
        absent = absent_rows(series)
        if dtype.is_temporal() and not absent.all():
            remedy = "Convert them to numbers, such as days from a start, or drop the column"
            raise self._bad_cell(name, "holds dates or durations", remedy)
        if categories.holds_levels(series) and not absent.all():
            raise self._bad_cell(name, "must hold numbers, but has text", "Convert it to numbers")
        values = [None if gap else value for gap, value in zip(absent, series.to_list(), strict=True)]
        return real_array(np.fromiter(values, object), f"Column {name!r}")

    def large_columns(self, names: Sequence[str], row: int) -> dict[str, np.ndarray]:
        """Those of these numeric columns that may be large integers, going by one row: unrounded, by label."""
        large = {}
        for name in names if self._matrix is None else ():
            series, dtype = self[name], self[name].dtype
            if abs(float(self.numbers(name)[row])) >= LARGE and dtype in _MAY_BE_LARGE:
                fits_numpy = dtype in (nw.Int64, nw.UInt64)
                cells = series.fill_null(0).to_numpy() if fits_numpy else np.fromiter(series.to_list(), object)
                large[f"column {name!r}"] = cells
        return large

    def incomplete(self, names: Sequence[str]) -> np.ndarray:
        """Which rows miss a value in any of these columns."""
        if self._matrix is not None and names:
            self.require(names)
            return gaps(*self.matrices(names))
        rows = np.zeros(self.n_rows, dtype=bool)
        for name in names:
            rows |= absent_rows(self[name])
        return rows

    def holds_levels(self, name: str) -> bool:
        """Whether a column is categorical or text."""
        return self._matrix is None and not self[name].dtype.is_numeric() and categories.holds_levels(self[name])
