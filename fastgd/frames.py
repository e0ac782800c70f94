"""Read pandas, Polars and Arrow tables through narwhals. Numeric columns are not copied."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np

from . import categories
from .checks import real_array, real_matrix, require_complete
from .design import Dense, Design, Sparse, library_of
from .schema import Levels, Schema

_MOST_DENSE_INDICATORS = 200


class Frame:
    """A table's columns by name. A series is a table of one column."""

    def __init__(self, table: Any, unnamed: str = "x0") -> None:
        frame = nw.from_native(table, allow_series=True)
        if isinstance(frame, nw.LazyFrame):
            frame = frame.collect()
        self.n_rows = len(frame)
        columns = [frame] if isinstance(frame, nw.Series) else frame.iter_columns()
        self.columns: dict[str, nw.Series[Any]] = {}
        for series in columns:
            name = unnamed if series.name in (None, "") and isinstance(frame, nw.Series) else str(series.name)
            if name in self.columns:
                raise ValueError(f"The table has two columns named {name!r}")
            self.columns[name] = series
        self._dtypes = {name: series.dtype for name, series in self.columns.items()}

    def alias(self, name: str) -> None:
        """Give a series the name that a fit knows its column by."""
        (series,) = self.columns.values()
        self.columns, self._dtypes = {name: series}, {name: series.dtype}

    def __getitem__(self, name: str) -> nw.Series[Any]:
        if name not in self.columns:
            raise ValueError(f"The table has no column {name!r}. It has {', '.join(map(repr, self.columns)):.300}")
        return self.columns[name]

    def numbers(self, name: str) -> np.ndarray:
        """A numeric column, with NaN where it has no value."""
        series, dtype = self[name], self._dtypes[name]
        if dtype.is_float() or ((dtype.is_integer() or dtype == nw.Boolean) and not series.null_count()):
            return real_array(series.to_numpy(), name)
        if dtype.is_numeric() or dtype == nw.Boolean:
            return real_array(series.cast(nw.Float64).to_numpy(), name)
        absent = categories.absent_rows(series)
        if dtype.is_temporal() and not absent.all():
            remedy = "Convert them to numbers, such as days from a start, or drop the column"
            raise categories.bad_cell(series, "holds dates or durations", remedy)
        if categories.holds_levels(series) and not absent.all():
            raise categories.bad_cell(series, "must hold numbers, but has text", "Convert it to numbers")
        values = [None if gap else value for gap, value in zip(absent, series.to_list(), strict=True)]
        return real_array(np.fromiter(values, object), f"Column {name!r}")

    def incomplete(self, names: Sequence[str]) -> np.ndarray:
        """Which rows miss a value in any of these columns."""
        rows = np.zeros(self.n_rows, dtype=bool)
        for name in names:
            rows |= categories.absent_rows(self[name])
        return rows

    def categorical_columns(self, names: Sequence[str], declared: dict[str, Any]) -> list[str]:
        """Those of the columns that are to be one-hot encoded."""
        for name in declared:
            if name not in names:
                raise ValueError(f"categorical names {name!r}, which is not among the input columns")
        return [
            name
            for name in names
            if name in declared or (not self._dtypes[name].is_numeric() and categories.holds_levels(self[name]))
        ]

    def levels(self, names: Sequence[str], declared: dict[str, Any], skipped: np.ndarray) -> Levels:
        """The levels of each categorical column: as declared, or as found in the rows that are not skipped."""
        levels = {}
        for name in self.categorical_columns(names, declared):
            series = self[name]
            if name not in declared and not categories.is_category(series):
                categories.require_words(series)
            kept = series[np.flatnonzero(~skipped)] if skipped.any() else series
            levels[name] = declared.get(name) or categories.found_levels(kept)
        return levels

    def design(self, schema: Schema, names: Sequence[str], skipped: np.ndarray | None) -> Design:
        """The named columns, encoded, without the skipped rows. Missing numbers are found later, in passing."""
        levels = schema.levels or {}
        keep = slice(None) if skipped is None or not skipped.any() else ~skipped
        columns = {}
        for name in names:
            if name in levels:
                ignored = np.zeros(self.n_rows, dtype=bool) if skipped is None else skipped
                columns[name] = categories.level_codes(self[name], levels[name], ignored)
            else:
                columns[name] = self.numbers(name)
        sparse = schema.n_indicators() > _MOST_DENSE_INDICATORS and not schema.features
        for name, column in columns.items():
            if name in levels or sparse or skipped is not None:
                require_complete(column, name, allow_missing=skipped is not None)
        parts = [
            _indicators(column[keep], len(levels[name]), sparse) if name in levels else column[keep, None]
            for name, column in columns.items()
        ]
        if sparse:
            from scipy.sparse import csr_array, hstack

            return Sparse(hstack([csr_array(part, dtype=np.float64) for part in parts], format="csr"))
        design = Dense(parts, self.n_rows if skipped is None else int(np.sum(~skipped)))
        design.named = list(columns.items()) if skipped is None else []
        return design


def _indicators(codes: np.ndarray, n_levels: int, sparse: bool) -> Any:
    """A column for every level but the first."""
    if not sparse:
        return (np.arange(1, n_levels)[:, None] == codes).view(np.uint8).T
    from scipy.sparse import csr_array

    rows = np.flatnonzero(codes).astype(np.int32)
    return csr_array((np.ones(len(rows)), (rows, codes[rows].astype(np.int32) - 1)), (len(codes), max(n_levels - 1, 0)))


def named_columns(value: Any) -> list[str] | None:
    """The column names that an argument gives, if it is a name or a list of names."""
    if isinstance(value, str):
        return [value]
    is_names = isinstance(value, list | tuple) and value and all(isinstance(item, str) for item in value)
    return list(value) if is_names else None


def read_beside(X: Any, frame: Frame | None, value: Any, argument: str) -> tuple[np.ndarray, list[str] | None]:
    """y or the weights, given as column names, a series, a table or an array; and their names if any."""
    names = named_columns(value) if frame else None
    if frame and names:
        source, flat = frame, isinstance(value, str)
    elif is_table(value):
        if library_of(X) == library_of(value) == "pandas" and len(X) == len(value) and not X.index.equals(value.index):
            raise ValueError(
                f"The indexes of X and {argument} differ, so their rows may not belong together. Align them with "
                f"{argument}.loc[X.index], or pair them by position with {argument}.to_numpy()"
            )
        source, flat = Frame(value, argument), not hasattr(value, "columns")
        names = list(source.columns)
    else:
        return real_array(value, argument), None
    columns = [source.numbers(name) for name in names]
    return columns[0] if flat else real_matrix(np.array(columns).T, argument), names


def is_table(value: Any) -> bool:
    return not isinstance(nw.from_native(value, allow_series=True, pass_through=True), type(value))
