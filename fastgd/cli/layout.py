"""Settle how a text file is laid out, from its first lines.

DuckDB sniffs the delimiter. Its verdicts on titles and headers can lose rows silently, so a line is passed
over only if it cannot be data, and anything in doubt is an error that names the flag to settle it.
"""

import argparse
import csv
import io
import itertools
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import duckdb
import pyarrow as pa

from ..checks import integer
from .arguments import MISSING_MARKS

WHITESPACE = "whitespace"
_HEAD_LINES, _HEAD_BYTES = 1000, 2**20


class Layout(NamedTuple):
    """`skip` counts the lines above the first row of data. A name is empty where the header has none."""

    delimiter: str
    skip: int
    names: list[str]
    kinds: list[str]  # "number", "flag", "text", or "blank" if the first lines have nothing
    has_header: bool


def missing_marks(flags: argparse.Namespace) -> list[str]:
    return ["", *(MISSING_MARKS if flags.na is None else flags.na)]


def open_text(path: Path, encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(pa.input_stream(str(path)), encoding=encoding)


def _head(path: Path, flags: argparse.Namespace) -> list[str]:
    with open_text(path, flags.encoding) as file:
        lines = list(itertools.islice(file, flags.skip or 0, (flags.skip or 0) + 20))
        lines += file.readlines(_HEAD_BYTES)[:_HEAD_LINES]
    if any("\0" in line for line in lines):
        raise ValueError(
            "it holds NUL bytes, so it is not text in this encoding. For UTF-16, pass --encoding utf-16-le"
        )
    return [line.removeprefix("\ufeff") for line in lines]


def is_number(cell: str, decimal: str = ".") -> bool:
    try:
        float(cell.replace(decimal, "."))
    except ValueError:
        return False
    return "_" not in cell


def is_short_number(text: str) -> bool:
    """Whether text is a plain decimal that float64 tells from all others."""
    return len(text) <= 15 and text.removeprefix("-").replace(".", "", 1).isdecimal()


def _sniff_delimiter(lines: list[str], decimal: str) -> str:
    filled = [line.strip(" \n") + "\n" for line in lines if line.strip()]
    body = filled[len(filled) // 2 :][-100:]  # below any title
    with tempfile.TemporaryDirectory() as folder:
        sample = Path(folder, "sample.csv")
        sample.write_text("".join(body), encoding="utf-8")
        query = "SELECT Delimiter, len(Columns) FROM sniff_csv(?, comment='', ignore_errors=true, all_varchar=true)"
        try:
            with duckdb.connect() as database:
                [(delimiter, width)] = database.execute(query, [str(sample)]).fetchall()
        except duckdb.Error:
            raise ValueError("its delimiter cannot be told. Pass --delimiter") from None
    if delimiter == "," and (
        rival := next((mark for mark in ";\t" if all(mark in line and '"' not in line for line in body)), None)
    ):
        return rival  # those commas are decimal marks
    if delimiter == decimal and '"' not in "".join(body):
        return WHITESPACE
    first_cells = (line.split(delimiter)[0].split() for line in body)
    spaced = delimiter == "\t" and all(len(cells) > 1 and all(map(is_number, cells[:2])) for cells in first_cells)
    return WHITESPACE if width == 1 or delimiter == " " or spaced else delimiter


def _rows(lines: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    """The rows that are not empty, each with the number of its last line."""
    if delimiter == WHITESPACE:
        lines, delimiter = [" ".join(line.split()) for line in lines], " "
    reader = csv.reader(lines, delimiter=delimiter)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return [(line, row) for line, row in rows if any(row)]


def _counts_up(cells: list[str], columns: list[list[str]]) -> bool:
    """Whether numbers look like labels: pandas' 0, 1, 2, … or a run of years. A short run must also stand out."""
    stands_out = len(cells) > 2 or all("." in cell for column in columns for cell in column[:20])
    first = int(cells[0]) if cells and stands_out and cells[0].isdecimal() else -1
    return (first == 0 or 1800 < first < 2200) and cells == [str(first + i) for i in range(len(cells))]


def _kind(cells: list[str], decimal: str) -> str:
    """A column with a few stray words counts as numbers, so that reading it fails at the first of them."""
    if not cells:
        return "blank"
    if {cell.lower() for cell in cells} <= {"true", "false"}:
        return "flag"
    return "number" if 2 * sum(is_number(cell, decimal) for cell in cells) >= len(cells) else "text"


def _looks_numeric(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return is_number(cell.replace(",", ""))


def _title_length(rows: list[list[str]]) -> int:
    """How many rows lie above the table: they have another shape, and do not look like data."""
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    for count, row in enumerate(rows):
        fills_table = len(row) == width and any(row[1:] or row)
        if fills_table or _looks_numeric(row[0]) or 2 * sum(map(_looks_numeric, row)) > len(row):
            return count
    return 0


def _is_header(first: list[str], columns: list[list[str]], marks: list[str], line: int) -> bool:
    """A header has words above the columns of numbers."""
    numeric = [bool(cells) and 2 * sum(map(_looks_numeric, cells)) >= len(cells) for cells in columns]
    alone = not any(columns)
    above = [cell for cell, numbers in zip(first, numeric, strict=True) if (numbers or alone) and cell not in marks]
    words = [cell for cell in above if not _looks_numeric(cell)]
    if (0 < len(words) < len(above) and not alone) or _counts_up(above, columns):
        cell = (words or above)[0]
        raise ValueError(f"line {line} could be a header or data (see its cell {cell!r}). Pass --header or --no-header")
    return bool(words) if above else not (any(numeric) and any(map(_looks_numeric, first)))


def _delimiter(lines: list[str], flags: argparse.Namespace) -> str:
    aliases = {"tab": "\t", "\\t": "\t", " ": WHITESPACE, "space": WHITESPACE}
    delimiter = aliases.get(flags.delimiter, flags.delimiter) or _sniff_delimiter(lines, flags.decimal)
    if len(delimiter) != 1 and delimiter != WHITESPACE:
        raise ValueError(f"--delimiter must be one character, 'tab' or 'whitespace', not {delimiter!r}")
    return delimiter


def find_layout(path: Path, flags: argparse.Namespace) -> Layout:
    skipped, marks = integer(flags.skip or 0, "--skip", 0), missing_marks(flags)
    lines = _head(path, flags)
    if not any(line.strip() for line in lines):
        raise ValueError("it has no rows")
    delimiter = _delimiter(lines, flags)
    rows = _rows(lines, delimiter) or [(0, [""])]
    top = _title_length([row for _, row in rows]) if flags.skip is None else 0
    title_end, line, first = skipped + (rows[top - 1][0] if top else 0), skipped + rows[top][0], rows[top][1]
    below = [row for _, row in rows[top + 1 :] if len(row) == len(first)]
    columns = [[row[j] for row in below if row[j] not in marks] for j in range(len(first))]

    if flags.header or (flags.header is None and _is_header(first, columns, marks, line)):
        return Layout(delimiter, line, first, [_kind(cells, flags.decimal) for cells in columns], True)
    if top and flags.header is None:
        raise ValueError(
            f"line {title_end} cannot be the header of the {len(first)} columns below it. Check --delimiter and "
            f"--decimal, or pass --skip {line - 1} --no-header, and --drop column0 if that holds row names"
        )
    columns = [cells + [cell] * (cell not in marks) for cells, cell in zip(columns, first, strict=True)]
    names = [f"column{j}" if cells else "" for j, cells in enumerate(columns)]
    return Layout(delimiter, title_end, names, [_kind(cells, flags.decimal) for cells in columns], False)
