"""Parse a block of lines with Polars, where that is sure to give what `records` would.

Polars pads short rows in silence and knows no line numbers, so it gets only blocks in which each line is one whole row.
"""

import re

import polars as pl

from .chunk import Types
from .dialect import WHITESPACE, Dialect
from .layout import Layout

_COMMENT = re.compile(rb"^#(?!N/A)", re.MULTILINE)


def _is_blank(column: pl.Series) -> pl.Series:
    return (
        (column.str.strip_chars(" \t\r\x1a") == "").fill_null(True) if column.dtype == pl.String else column.is_null()
    )


def _has_whole_rows(table: pl.DataFrame, block: bytes, separator: str) -> bool:
    """A short or an empty row ends in a blank, so only blocks with such rows have their delimiters counted."""
    ends_blank = _is_blank(table.to_series(-1))
    if not ends_blank.any():
        return True
    texts = [column for column in table if column.dtype == pl.String] if b'"' in block else []
    n_quoted = sum(column.str.count_matches(separator, literal=True).sum() for column in texts)
    if block.count(separator.encode()) - n_quoted != len(table) * (table.width - 1):
        return False
    return not pl.DataFrame(map(_is_blank, table.filter(ends_blank))).min_horizontal().any()


class BlockParser:
    """Columns of `types` are converted if Polars can do it. All others stay as they are written."""

    def __init__(self, layout: Layout, dialect: Dialect, names: list[str], types: Types) -> None:
        self._layout, self._dialect, self._types = layout, dialect, types
        self._as_text = dict.fromkeys(names, pl.String())
        self._separator = " " if layout.delimiter == WHITESPACE else layout.delimiter
        self._has_marks = False  # looking for those of missing values slows the parser by a fifth

    def _read(self, block: bytes, types: Types, marks: tuple[str, ...] = ()) -> pl.DataFrame | None:
        try:
            return pl.read_csv(
                block,
                has_header=False,
                separator=self._separator,
                schema=self._as_text | dict(types),
                null_values=list(marks) or None,
                decimal_comma=bool(types) and self._dialect.decimal == ",",
            )
        except pl.exceptions.PolarsError, OSError, ValueError:
            return None

    def _converted(self, block: bytes) -> pl.DataFrame | None:
        if not self._types or (self._dialect.decimal == "," and b"." in block):  # Polars would take 1.234 for one
            return None
        if not self._has_marks and (table := self._read(block, self._types)) is not None:
            return table
        self._has_marks = True
        return self._read(block, self._types, self._dialect.missing)

    def parse(self, block: bytes) -> pl.DataFrame | None:
        """A row for each line, or None if the block is not that plain."""
        has_quotes = b'"' in block
        if self._layout.delimiter == WHITESPACE:
            spaced = pl.Series([block.decode()]).str.replace_all(r"[ \t]{2,}|\t", " ")
            written, block = block, spaced.str.replace_all(r"(?mR)^ | $", "").item().encode()
            if has_quotes and block != written:  # the spaces may have been a cell's
                return None
        if (b"#" in block and _COMMENT.search(block)) or (
            has_quotes and (self._layout.is_padded or block.count(b'"') % 2)
        ):
            return None
        if (table := self._converted(block)) is None and (table := self._read(block, {})) is None:
            return None
        if has_quotes and len(table) != block.count(b"\n"):
            return None
        return table if _has_whole_rows(table, block, self._separator) else None
