"""Decide which columns of a table are categories, find their levels, and number their rows."""

import numbers
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from .errors import BadRowError

MOST_TEXT_LEVELS = 50
MANY_LEVELS = f"is text with more than {MOST_TEXT_LEVELS} different values"
MANY_LEVELS_REMEDY = "Drop it, or name it in categorical= to give each value a coefficient"

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽¢]|usd|eur|gbp|chf|kr)"
_UNIT = r"(?:[%‰kmb]|bn|[kcm]?m[23²³]?|[km]?g|lbs?|oz|ft|in|mi|m?[ls]|h|min|°[cf]?|[kmgt]b|k?wh?|hp|mph)"
_NUMBER = (
    rf"[(<>~≈'+\-−\s]*{_CURRENCY}?[+\-−\s]*[.,]?\d[\d.,'’_\s]*(?:[ed][+\-]?\d+|/\d+)?\s*(?:{_CURRENCY}|{_UNIT})?[)\-]?"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,4}(?:st|nd|rd|th)?"
_DATE = (
    rf"(?:[a-z]+,?\s)?(?:\d{{1,4}}[-/.年]\s?\d{{1,2}}[-/.月]\s?\d{{1,4}}|{_DAY}[-/\s]?{_MONTH}(?![a-z])|{_MONTH}[-/\s]?{_DAY}).*"
    r"|\d{8}T\d+.*|\d{4}[-/]\d\d|\d\d-\d{4}|\d{4}[-\s]?[QW]\d+|Q\d[-\s]\d{4}|\d+:\d\d.*"
)
_NUMBER_OR_DATE = re.compile(rf"\s*(?:{_NUMBER}|{_DATE})\s*", re.IGNORECASE)


def declared_levels(categorical: Any) -> dict[str, list[Any] | None]:
    """The `categorical` option as a mapping from column to levels, or to None where they are to be found."""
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
            raise ValueError(f"categorical[{name!r}] must list each level once, not {values!r:.80}")
        declared[str(name)] = levels or None
    return declared


def _plain(value: Any) -> Any:
    """A level as JSON can hold it. Whole floats become integers, as a column turns float when it has a gap."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, str | int | float) else str(value)


def is_category(series: nw.Series[Any]) -> bool:
    return series.dtype in (nw.Categorical, nw.Enum)


def holds_levels(series: nw.Series[Any]) -> bool:
    """Whether a column is categorical or text."""
    if series.dtype == nw.Object:
        return not all(isinstance(value, numbers.Number | np.bool_) for value in series.drop_nulls().to_list())
    return series.dtype == nw.String or is_category(series)


def absent_rows(series: nw.Series[Any]) -> np.ndarray:
    return np.isnan(series.to_numpy()) if series.dtype.is_float() else series.is_null().to_numpy().astype(bool)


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


def _first_row(series: nw.Series[Any], values: Iterable[Any]) -> tuple[int, Any]:
    wanted = set(values)
    return next((row, value) for row, value in enumerate(map(_plain, series.to_list())) if value in wanted)


def bad_cell(series: nw.Series[Any], problem: str, remedy: str) -> BadRowError:
    """An error that shows the first cell that is not a plain number, or else the first cell."""
    levels = [_plain(value) for value in _distinct(series)]
    words = [level for level in levels if not _NUMBER_OR_DATE.fullmatch(str(level))]
    spelled = [level for level in levels if not re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", str(level), re.IGNORECASE)]
    row, value = _first_row(series, words or spelled or levels or [None])
    return BadRowError(f"Column {str(series.name)!r} {problem}: {value!r:.60} at row ", row, f". {remedy}")


def require_words(series: nw.Series[Any]) -> None:
    """Refuse text that nobody meant as categories: numbers or dates in some spelling, names, free text."""
    sample = [str(value) for value in series.drop_nulls().head(1000).to_list()]
    levels = _distinct(series)
    for values in (sample, levels[:1000]):
        if values and 2 * sum(bool(_NUMBER_OR_DATE.fullmatch(str(value))) for value in values) >= len(values):
            remedy = "Convert it to numbers, drop it, or name it in categorical="
            raise bad_cell(series, "is text that looks like numbers or dates", remedy)
    if len(levels) > MOST_TEXT_LEVELS:
        raise bad_cell(series, MANY_LEVELS, MANY_LEVELS_REMEDY)
    require_one_spelling(str(series.name), levels)


def require_one_spelling(name: str, levels: Iterable[Any]) -> None:
    """Refuse values that differ only in case, spacing, a full stop or Unicode form: they may or may not be one."""
    seen: dict[str, str] = {}
    for level in map(str, levels):
        key = " ".join(unicodedata.normalize("NFKC", level).casefold().split()).rstrip(".")
        if seen.setdefault(key, level) != level:
            raise ValueError(
                f"Column {name!r} has both {seen[key]!a} and {level!a}, which may be one value. "
                "Spell them alike, or keep them apart by naming the column in categorical="
            )


def level_codes(series: nw.Series[Any], levels: list[Any], skipped: np.ndarray) -> np.ndarray:
    """Each row's place among the levels, as a float; NaN where it has no value, and 0 where it is `skipped`."""
    codes = np.where(skipped, 0.0, np.nan)
    present = ~(absent_rows(series) | skipped)
    if present.any():
        values = series if present.all() else series[np.flatnonzero(present)]
        places = {level: place for place, level in enumerate(levels)}
        distinct = _distinct(values)
        for value in distinct:
            if _plain(value) not in places:
                row, level = _first_row(series, [_plain(value)])
                known = ", ".join(map(repr, levels[:8])) + (", …" if len(levels) > 8 else "")
                raise BadRowError(
                    f"Column {str(series.name)!r} has the unseen level {level!r} at row ",
                    row,
                    f". Its levels are {known}",
                )
        if is_category(values) and all(isinstance(value, str) for value in distinct):
            values = values.cast(nw.String)
        new = [places[_plain(value)] for value in distinct]
        codes[present] = values.replace_strict(distinct, new, return_dtype=nw.Int64).to_numpy()
    return codes
