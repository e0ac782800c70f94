"""Read pandas, Polars and Arrow tables through narwhals. Numeric columns are not copied."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np

from ..errors import BadRowError
from ..support.checks import real_array
from ..support.names import matching
from . import categories, text
from .distinct import Distinct
from .integers import LARGE
from .keys import WIDER_THAN_NUMPY, absent_rows, keyed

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


class Table:
    """A table's columns by name. A series is a table of one column.

    A column that differs from one of the `expected` names only in whitespace goes by that name.
    """

    def __init__(self, table: Any, unnamed: str = "x0", expected: Sequence[str] | None = None) -> None:
        frame = nw.from_native(table, allow_series=True)
        if isinstance(frame, nw.LazyFrame):
            frame = frame.collect()
        self.n_rows, self.is_series = len(frame), isinstance(frame, nw.Series)
        columns = [frame] if isinstance(frame, nw.Series) else frame.iter_columns()
        self.columns: dict[str, nw.Series[Any]] = {}
        self._dtypes, self._numbers = {}, dict[str, np.ndarray]()
        self._distinct: dict[str, tuple[np.ndarray | None, Distinct]] = {}
        for series in columns:
            name = unnamed if self.is_series and series.name in (None, "") else str(series.name)
            if name in self.columns:
                raise ValueError(f"The table has two columns named {name!r}")
            self._dtypes[name] = dtype = series.dtype
            self.columns[name] = series if dtype.is_numeric() else _computable(series)
        if expected and not all(name in self.columns for name in expected):
            self._rename({found: name for name, found in matching(expected, list(self.columns)).items()})

    def _rename(self, new_names: dict[str, str]) -> None:
        self.columns = {new_names.get(name, name): series for name, series in self.columns.items()}
        self._dtypes = {new_names.get(name, name): dtype for name, dtype in self._dtypes.items()}

    def require(self, names: Sequence[str]) -> None:
        for name in names:
            if name not in self.columns:
                raise ValueError(f"The table has no column {name!r}. It has {', '.join(map(repr, self.columns)):.300}")

    def __getitem__(self, name: str) -> nw.Series[Any]:
        self.require([name])
        return self.columns[name]

    def numbers(self, name: str) -> np.ndarray:
        """A numeric column, with NaN where it has no value."""
        if name not in self._numbers:
            self._numbers[name] = self._as_numbers(name)
        return self._numbers[name]

    def cells(self, name: str) -> np.ndarray:
        """Missing integers are zeros, as NaN would round the others."""
        series, dtype = self[name], self._dtypes[name]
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
        series, dtype = self[name], self._dtypes[name]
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
        for name in names:
            series, dtype = self[name], self._dtypes[name]
            if abs(float(self.numbers(name)[row])) >= LARGE and dtype in _MAY_BE_LARGE:
                fits_numpy = dtype in (nw.Int64, nw.UInt64)
                cells = series.fill_null(0).to_numpy() if fits_numpy else np.fromiter(series.to_list(), object)
                large[f"column {name!r}"] = cells
        return large

    def incomplete(self, names: Sequence[str]) -> np.ndarray:
        """Which rows miss a value in any of these columns."""
        rows = np.zeros(self.n_rows, dtype=bool)
        for name in names:
            rows |= absent_rows(self[name])
        return rows

    def holds_levels(self, name: str) -> bool:
        """Whether a column is categorical or text."""
        return not self._dtypes[name].is_numeric() and categories.holds_levels(self[name])
