"""Decide which columns of a table are categories, find their levels, and number their rows."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import narwhals as nw
import numpy as np

from ..errors import BadRowError
from ..support.names import by_tidy_name, tidy
from .text import MOST_LEVELS, Text, looks_numeric

_HEAD = 4096  # rows, which usually hold every level


def declared_levels(categorical: Any, option: str = "categorical") -> dict[str, list[Any] | None]:
    """`categorical` or `absorb` as a mapping from column to levels, or to None where they are to be found."""
    if categorical is None:
        return {}
    if not isinstance(categorical, Mapping):
        names = categorical if isinstance(categorical, Iterable) and not isinstance(categorical, str) else [categorical]
        return dict.fromkeys(map(str, names))
    declared: dict[str, list[Any] | None] = {}
    for name, values in categorical.items():
        listed = isinstance(values, Iterable) and not isinstance(values, str)
        levels = [_plain(value) for value in values] if listed else []
        if values is not None and not (levels and len(set(levels)) == len(levels)):
            raise ValueError(f"{option}[{name!r}] must list each level once, not {values!r:.80}")
        declared[str(name)] = levels or None
    return declared


def _plain(value: Any) -> Any:
    """A level as JSON can hold it. Whole floats become integers, as a column turns float when it has a gap."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, Decimal) and value.is_finite():
        return _plain_decimal(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, str | int | float) else str(value)


def _plain_decimal(value: Decimal) -> int | float | str:
    """1.5 and 1.50 are one level. It is text only if a float would lose some of its digits."""
    if value == int(value):
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else f"{value:f}".rstrip("0")


def is_category(series: nw.Series[Any]) -> bool:
    return series.dtype in (nw.Categorical, nw.Enum)


def holds_levels(series: nw.Series[Any]) -> bool:
    """Whether a column is categorical or text."""
    if series.dtype == nw.Object:
        return not all(isinstance(value, numbers.Number | np.bool_) for value in series.drop_nulls().to_list())
    return series.dtype == nw.String or is_category(series)


def holds_booleans(series: nw.Series[Any]) -> bool:
    """pandas keeps booleans with gaps as objects."""
    if series.dtype == nw.Object:
        return all(isinstance(value, bool | np.bool_) for value in series.drop_nulls().to_list())
    return series.dtype == nw.Boolean


def absent_rows(series: nw.Series[Any]) -> np.ndarray:
    return np.isnan(series.to_numpy()) if series.dtype.is_float() else series.is_null().to_numpy().astype(bool)


def _present_rows(series: nw.Series[Any], skipped: np.ndarray | None) -> np.ndarray:
    return ~absent_rows(series) if skipped is None else ~(absent_rows(series) | skipped)


def _distinct(series: nw.Series[Any]) -> list[Any]:
    return [value for value in series.drop_nulls().unique(maintain_order=True).to_list() if value == value]


def in_order(levels: Iterable[Any], preferred: Sequence[Any] = ()) -> list[Any]:
    """The levels in the preferred order, and otherwise sorted."""
    rank = {level: i for i, level in enumerate(preferred)}
    return sorted(set(levels), key=lambda level: (rank.get(level, len(rank)), isinstance(level, str), level))


def declared_order(series: nw.Series[Any]) -> list[Any]:
    """The order of a column's own categories. Polars' plain categories have none."""
    if series.dtype == nw.Categorical and series.implementation.is_pyarrow():
        return [_plain(value) for value in series.to_arrow().dictionary.to_pylist()]
    if is_category(series) and series.implementation.is_pandas_like():
        return [_plain(value) for value in series.to_native().cat.categories]
    return list(series.dtype.categories) if isinstance(series.dtype, nw.Enum) else []


def found_levels(series: nw.Series[Any]) -> list[Any]:
    """The values that occur."""
    return in_order(map(_plain, _distinct(series)), declared_order(series))


def first_rows(series: nw.Series[Any], kept: np.ndarray) -> dict[Any, int]:
    """The first of these rows in which each value stands."""
    cells = series if len(kept) == len(series) else series[kept]
    firsts = np.flatnonzero(cells.is_first_distinct().to_numpy())
    return dict(zip(map(_plain, cells[firsts].to_list()), kept[firsts].tolist(), strict=True))


def read_text(series: nw.Series[Any], skipped: np.ndarray | None = None) -> Text:
    """What the rows that are not skipped hold."""
    kept = np.flatnonzero(_present_rows(series, skipped))
    if not len(kept):
        return Text({}, 0, 0)
    firsts = first_rows(series, kept[:_HEAD])
    if len(kept) > _HEAD and len(firsts) < len(_distinct(series)):
        firsts = first_rows(series, kept)
    numeric = [value for value in firsts if looks_numeric(value)] if len(firsts) <= MOST_LEVELS else []
    n_numeric = np.count_nonzero(series.is_in(numeric).fill_null(False).to_numpy()[kept]) if numeric else 0
    return Text(firsts, len(kept), int(n_numeric))


def _unseen_level(series: nw.Series[Any], level: Any, levels: list[Any], present: np.ndarray) -> BadRowError:
    row = next(row for row, value in enumerate(series.to_list()) if present[row] and _plain(value) == level)
    known = ", ".join(map(repr, levels[:8])) + (", …" if len(levels) > 8 else "")
    problem = f"Column {str(series.name)!r} has the unseen level {level!r} at row "
    return BadRowError(problem, row, f". Its levels are {known}")


def _respaced(values: list[Any], places: dict[Any, int]) -> dict[str, int]:
    """The places of those values that differ from just one level, and only in whitespace."""
    levels = by_tidy_name([level for level in places if isinstance(level, str)])
    return {value: places[levels[tidy(value)]] for value in values if isinstance(value, str) and tidy(value) in levels}


def level_codes(series: nw.Series[Any], levels: list[Any], skipped: np.ndarray | None) -> np.ndarray:
    """Each row's place among the levels, as a float; NaN where it has no value, and 0 where it is `skipped`."""
    codes = np.full(len(series), np.nan) if skipped is None else np.where(skipped, 0.0, np.nan)
    present = _present_rows(series, skipped)
    if present.any():
        values = series if present.all() else series[np.flatnonzero(present)]
        if values.dtype == nw.Boolean:  # pandas compares the stored bytes, which may be 255
            values = values.cast(nw.UInt8)
        places = {level: place for place, level in enumerate(levels)}
        distinct = _distinct(values)
        # Format 1 of the saved fit has decimal levels as text.
        found = [str(v) if isinstance(v, Decimal) and str(v) in places else _plain(v) for v in distinct]
        if strangers := [level for level in found if level not in places]:
            places |= _respaced(strangers, places)
            for level in strangers:
                if level not in places:
                    raise _unseen_level(series, level, levels, present)
        new = [places[level] for level in found]
        if is_category(values) and all(isinstance(value, str) for value in distinct):
            values = values.cast(nw.String)
        codes[present] = values.replace_strict(distinct, new, return_dtype=nw.Int64).to_numpy()
    return codes
