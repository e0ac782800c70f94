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


def find_layout(path: Path, flags: argparse.Namespace) -> Layout:
    integer(flags.skip or 0, "--skip", 0)
    lines, skipped, marks = _head(path, flags), flags.skip or 0, missing_marks(flags)
    if not any(line.strip() for line in lines):
        raise ValueError("it has no rows")
    aliases = {"tab": "\t", "\\t": "\t", " ": WHITESPACE, "space": WHITESPACE}
    delimiter = aliases.get(flags.delimiter, flags.delimiter) or _sniff_delimiter(lines, flags.decimal)
    if len(delimiter) != 1 and delimiter != WHITESPACE:
        raise ValueError(f"--delimiter must be one character, 'tab' or 'whitespace', not {delimiter!r}")
    rows = _rows(lines, delimiter) or [(0, [""])]

    def looks_numeric(cell: str) -> bool:
        return is_number(cell, flags.decimal) or is_number(cell.replace(",", ""))

    widths = Counter(len(row) for _, row in rows[::-1])
    width = widths.most_common(1)[0][0]
    top = 0
    if flags.skip is None:
        top = next(
            (i for i, (_, row) in enumerate(rows) if len(row) == width and any(row[1:] or row)),
            0,
        )
        top = next(
            (
                i
                for i, (_, row) in enumerate(rows[:top])
                if looks_numeric(row[0]) or 2 * sum(map(looks_numeric, row)) > len(row)
            ),
            top,
        )
    line, first = rows[top]
    below = [row for _, row in rows[top + 1 :] if len(row) == len(first)]
    columns = [[row[j] for row in below if row[j] not in marks] for j in range(len(first))]

    has_header = flags.header
    if has_header is None:
        mostly_numbers = [bool(cells) and 2 * sum(map(looks_numeric, cells)) >= len(cells) for cells in columns]
        above = [
            cell
            for cell, numeric in zip(first, mostly_numbers, strict=True)
            if (numeric or not below) and cell not in marks
        ]
        words = [cell for cell in above if not looks_numeric(cell)]
        has_header = (
            bool(words) or not any(mostly_numbers or above) or (not above and not any(map(looks_numeric, first)))
        )
        if (has_header and below and len(words) < len(above)) or (not has_header and _counts_up(above, columns)):
            cell = (words or above)[0]
            raise ValueError(
                f"line {skipped + line} could be a header or data (see its cell {cell!r}). Pass --header or --no-header"
            )
        if top and not has_header:
            raise ValueError(
                f"line {skipped + rows[top - 1][0]} cannot be the header of the {width} columns below it. "
                f"Check --delimiter and --decimal, "
                f"or pass --skip {skipped + line - 1} --no-header, and --drop column0 if that holds row names"
            )
    if not has_header:
        columns = [cells + [cell] * (cell not in marks) for cells, cell in zip(columns, first, strict=True)]
    names = first if has_header else [f"column{j}" * bool(cells) for j, cells in enumerate(columns)]
    above_data = line if has_header else rows[top - 1][0] if top else 0
    return Layout(
        delimiter, skipped + above_data, names, [_kind(cells, flags.decimal) for cells in columns], has_header
    )
