"""Read pandas, Polars and Arrow tables through narwhals. Numeric columns are not copied."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np

from . import categories
from .checks import real_array, require_complete
from .design import Dense, Design, Sparse
from .schema import Levels, Schema

_MOST_DENSE_INDICATORS = 200


class Frame:
    """A table's columns by name. A series is a table of one column."""

    def __init__(self, table: Any, unnamed: str = "x0") -> None:
        frame = nw.from_native(table, allow_series=True)
        if isinstance(frame, nw.LazyFrame):
            frame = frame.collect()
        self.n_rows, self.is_series = len(frame), isinstance(frame, nw.Series)
        columns = [frame] if isinstance(frame, nw.Series) else frame.iter_columns()
        self.columns: dict[str, nw.Series[Any]] = {}
        for series in columns:
            name = unnamed if self.is_series and series.name in (None, "") else str(series.name)
            if name in self.columns:
                raise ValueError(f"The table has two columns named {name!r}")
            self.columns[name] = series
        self._dtypes = {name: series.dtype for name, series in self.columns.items()}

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

    def design(self, schema: Schema, names: Sequence[str], skipped: np.ndarray) -> Design:
        """The named columns, encoded, without the skipped rows. Missing numbers are found later, in passing."""
        levels, n_skipped = schema.levels or {}, int(np.count_nonzero(skipped))
        sparse = schema.n_indicators() > _MOST_DENSE_INDICATORS and not schema.features
        columns, parts = {}, []
        for name in names:
            column = categories.level_codes(self[name], levels[name], skipped) if name in levels else self.numbers(name)
            if name in levels or sparse or n_skipped:
                require_complete(column, name, allow_missing=schema.drop_missing)
            columns[name] = column = column[~skipped] if n_skipped else column
            parts.append(_indicators(column, len(levels[name]), sparse) if name in levels else column[:, None])
        if sparse:
            from scipy.sparse import csr_array, hstack

            return Sparse(hstack([csr_array(part, dtype=np.float64) for part in parts], format="csr"))
        design = Dense(parts, self.n_rows - n_skipped)
        design.named = list(columns.items())
        return design


def _indicators(codes: np.ndarray, n_levels: int, sparse: bool) -> Any:
    """A column for every level but the first."""
    if not sparse:
        return (np.arange(1, n_levels)[:, None] == codes).view(np.uint8).T
    from scipy.sparse import csr_array

    rows = np.flatnonzero(codes).astype(np.int32)
    return csr_array((np.ones(len(rows)), (rows, codes[rows].astype(np.int32) - 1)), (len(codes), max(n_levels - 1, 0)))


def is_table(value: Any) -> bool:
    return not isinstance(nw.from_native(value, allow_series=True, pass_through=True), type(value))
