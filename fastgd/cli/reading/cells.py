"""Cells of text as numbers, booleans or trimmed text."""

import functools
import re
from collections.abc import Collection

import polars as pl

from .dialect import Dialect

_SPACERS = " '’\u00a0\u202f"
_GROUPING = {None: _SPACERS, ".": "," + _SPACERS, ",": "." + _SPACERS}
_BOOLEANS = {"true": True, "false": False}
_MOST_EXACT_DIGITS = 15


@functools.cache
def number_pattern(decimal: str | None) -> re.Pattern[str]:
    """Numbers with this decimal mark. Only once that is known can the other mark group thousands."""
    whole, point = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{_GROUPING[decimal]}][0-9]{{3}})+", f"[{decimal or '.'}]"
    return re.compile(rf"[-+−]?(?:(?:(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf|nan))")


def is_number(cell: str) -> bool:
    """Whether it is one with either decimal mark."""
    return bool(number_pattern(".").fullmatch(cell) or number_pattern(",").fullmatch(cell))


def are_plain_numbers(labels: set[str]) -> bool:
    """Whether labels can be read as numbers, and so be ordered as such, without any two merging."""
    short = all(len(label) <= _MOST_EXACT_DIGITS and re.fullmatch(r"-?[0-9]*\.?[0-9]+", label) for label in labels)
    return short and len(set(map(float, labels))) == len(labels)


def is_quantity(cell: str) -> bool:
    """Whether it is a number with a currency or a unit, like $1,200 or 12 kg."""
    parts = re.fullmatch(r"(?:[A-Z]{0,3}\W+)?([0-9][0-9.,]*)\D*", cell)
    return parts is not None and is_number(parts[1])


def decimal_marks(cells: Collection[str]) -> set[str]:
    """The marks that some cell proves: 0,5 and 1.234.567 prove a comma, and 1,234 proves nothing."""
    marked = [cell for cell in cells if "." in cell or "," in cell]
    with_point, with_comma = (set(filter(number_pattern(mark).fullmatch, marked)) for mark in ".,")
    proofs = {".": with_point - with_comma, ",": with_comma - with_point}
    return {mark for mark, proof in proofs.items() if proof}


def column_type(cells: list[str]) -> pl.DataType:
    """A column with a few stray words counts as numbers, so that reading it fails at the first of them."""
    if not cells:
        return pl.Null()
    if all(cell.lower() in _BOOLEANS for cell in cells):
        return pl.Boolean()
    if all(re.fullmatch(r"-?[0-9]{16,38}", cell) for cell in cells):
        return pl.Int128()  # unrounded, so that the fit can tell whether float64 holds their differences
    return pl.Float64() if 2 * sum(map(is_number, cells)) >= len(cells) else pl.String()


def _numbers(cells: pl.Series, dtype: pl.DataType, decimal: str | None) -> pl.Series:
    plain = cells.str.replace_many({",": ".", ".": "·"}) if decimal == "," else cells
    numbers = plain.cast(dtype, strict=False)
    if numbers.null_count() == cells.null_count():
        return numbers
    respelled = cells.str.replace_many(dict.fromkeys(_GROUPING[decimal], "") | {decimal or ".": ".", "−": "-"})
    is_valid = cells.str.contains(f"^(?:{number_pattern(decimal).pattern})$")
    return respelled.cast(dtype, strict=False).zip_with(is_valid.fill_null(False), numbers)


def without_numeric_marks(numbers: pl.Series, dialect: Dialect) -> pl.Series:
    """The mark -999 also stands for -999.0."""
    marks = [mark for mark in dialect.missing if is_number(mark) and mark.lower() != "nan"]
    if not marks or not numbers.dtype.is_numeric():
        return numbers
    values = _numbers(pl.Series(marks), numbers.dtype, dialect.decimal)
    return numbers.set(numbers.is_in(values.implode()).fill_null(False), None)


def parsed(cells: pl.Series, dtype: pl.DataType, dialect: Dialect) -> tuple[pl.Series, pl.Series]:
    """The values of a column, and which of its cells could not be read. Those are null, as the gaps are."""
    text = cells.str.strip_chars()
    text = text.set(text.is_in(dialect.gaps).fill_null(False), None)
    if dtype == pl.Boolean:
        values = text.str.to_lowercase().replace_strict(_BOOLEANS, default=None, return_dtype=dtype)
    else:
        values = _numbers(text, dtype, dialect.decimal) if dtype.is_numeric() else text.cast(dtype)
    if dtype.is_numeric() and dialect.doubtful_mark and dialect.decimal:
        has_doubtful, has_decimal = (
            text.str.contains(mark, literal=True) for mark in (dialect.doubtful_mark, dialect.decimal)
        )
        values = values.set((has_doubtful & ~has_decimal).fill_null(False), None)
    return without_numeric_marks(values, dialect), values.is_null() & text.is_not_null()
