"""Decide which columns of a table are categories, and which hold text that may be."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import narwhals as nw
import numpy as np

from .distinct import Distinct
from .keys import is_category, keyed
from .levels import LevelList, all_plain
from .text import MOST_LEVELS, Text, looks_numeric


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
        levels = LevelList(all_plain(list(values)) if listed else [])
        if values is not None and not (levels and len(set(levels)) == len(levels)):
            raise ValueError(f"{option}[{name!r}] must list each level once, not {values!r:.80}")
        declared[str(name)] = levels or None
    return declared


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


def declared_order(series: nw.Series[Any]) -> list[Any]:
    """The order of a column's own categories. Polars' plain categories have none."""
    if series.dtype == nw.Categorical and series.implementation.is_pyarrow():
        return all_plain(series.to_arrow().dictionary.to_pylist())
    if is_category(series) and series.implementation.is_pandas_like():
        return all_plain(series.to_native().cat.categories.to_numpy(object).tolist())
    return list(series.dtype.categories) if isinstance(series.dtype, nw.Enum) else []


def read_text(series: nw.Series[Any]) -> Text:
    return text_of(Distinct(keyed(series)))


def text_of(column: Distinct) -> Text:
    is_judged = len(column.values) <= MOST_LEVELS
    is_numeric = np.array([is_judged and looks_numeric(value) for value in column.plain_values], bool)
    n_numeric = (
        np.count_nonzero(column.spread(is_numeric, np.empty(column.n_cells, np.int32))) if is_numeric.any() else 0
    )
    return Text(column.by_first_row(), column.n_cells, int(n_numeric))
