"""Read a text file a block of lines at a time.

Polars parses a block in which every line is one whole row. It says nothing of short rows or of line numbers, so any
other block is split by `records`.
"""

import bz2
import gzip
import io
import itertools
import lzma
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import polars as pl

from ...errors import Message, Option
from ...leaks import counts_up, may_be_index
from .cells import column_type, is_number, parsed, without_numeric_marks
from .chunk import Chunk, Types
from .dialect import WHITESPACE, Dialect
from .layout import Layout, find_layout
from .records import Record, records

BLOCK_CHARACTERS = 2**23
OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def _counted(count: int, noun: str) -> list[str]:
    return [noun.format(f"{count} line{'s' * (count > 1)}")] if count else []


def _starts_with_row_index(layout: Layout) -> bool:
    """Whether the first column can be nothing else: it has no name, and counts up or is text that never repeats."""
    cells = layout.columns[0]
    if not (layout.has_header and cells and may_be_index(layout.names[0])):
        return False
    if layout.has_row_names or not any(map(is_number, cells)):
        return len(set(cells)) == len(cells)
    return all(cell.isdecimal() for cell in cells) and counts_up(np.array(cells, np.float64))


class TextFile:
    def __init__(self, path: Path, dialect: Dialect) -> None:
        self.path, self._encoding, self._comments = path, dialect.encoding, set[int]()
        with self._open() as file:
            first = file.readline().removeprefix("\ufeff")
            self._layout = layout = find_layout(itertools.chain([first], file), dialect)
        self._names = [name or f"column{j}" for j, name in enumerate(layout.names)]
        if repeated := [name for name, count in Counter(self._names).items() if count > 1]:
            options = Message(Option("skip", layout.n_lines_above_data), " ", Option("header", False))
            raise ValueError(Message(f"two columns are named {repeated[0]!r}. Rename one, or pass ", options))
        self.has_header, self.delimiter = layout.has_header, layout.delimiter
        head = dict(zip(self._names, layout.columns, strict=True))
        made_up = [name for name, given in zip(self._names, layout.names, strict=True) if not given]
        self.unnamed = [name for name in made_up if head[name]]
        self._padding = [name for name in made_up if not head[name]]  # as when every line ends in a delimiter
        self.types: Types = {name: column_type(head[name]) for name in self._names if name not in self._padding}
        self.row_index = self._names[0] if _starts_with_row_index(layout) else None

    @property
    def left_out(self) -> list[str]:
        title = _counted(self._layout.n_title_lines, "{} above the table")
        return title + _counted(len(self._comments), "{} of comment within the table")

    def _open(self) -> TextIO:
        return OPENERS.get(self.path.suffix.lower(), open)(self.path, "rt", encoding=self._encoding)

    def _is_comment(self, cells: list[str]) -> bool:
        """A row may start with #N/A, #DIV/0! or a colour."""
        if not cells[0].startswith("#") or cells[0].strip() in self._layout.dialect.missing:
            return False
        starts_with_number = self.types.get(self._names[0]) == pl.Float64
        return len(cells) != len(self._names) or (starts_with_number and not cells[0][1:2].strip())

    def _parse_block(self, block: str, types: Types) -> pl.DataFrame | None:
        """A row for each line, or None if the block is not that plain. Columns without a type stay as written."""
        layout, separator = self._layout, self._layout.delimiter
        has_quotes, has_commas = '"' in block, layout.dialect.decimal == ","
        if separator == WHITESPACE:
            spaces = pl.Series([block]).str.replace_all(r"[ \t]{2,}|\t", " ")
            separator, block, written = " ", spaces.str.replace_all(r"(?m)^ | $", "").item(), block
            if has_quotes and block != written:
                return None
        may_have_comments = "#" in block and (block.startswith("#") or "\n#" in block)
        if may_have_comments and any(self._is_comment(row.cells) for row in self._marked_rows(block)):
            return None
        if (has_quotes and (layout.is_padded or block.count('"') % 2)) or (types and has_commas and "." in block):
            return None
        try:
            table = pl.read_csv(
                block.encode(),
                has_header=False,
                separator=separator,
                schema=dict.fromkeys(self._names, pl.String()) | dict(types),
                null_values=list(layout.dialect.missing) if types else None,
                decimal_comma=has_commas and bool(types),
            )
        except (pl.exceptions.PolarsError, OSError, ValueError):
            return None
        if has_quotes and len(table) != block.count("\n"):
            return None
        return table if self._has_whole_rows(table, block, separator) else None

    def _marked_rows(self, block: str) -> Iterator[Record]:
        for line in block.split("\n"):
            if line.startswith("#"):
                yield from records([line], 1, self._layout.delimiter, self._layout.is_padded)

    def _has_whole_rows(self, table: pl.DataFrame, block: str, separator: str) -> bool:
        """Polars pads a short row with nulls, and makes nulls of an empty one."""
        last = table[self._names[-1]]
        ends_blank = last.null_count() or (last.dtype == pl.String and (last.str.strip_chars(" \t\x1a") == "").any())
        if not ends_blank:
            return True
        texts = [column for column in table if column.dtype == pl.String]
        n_quoted = sum(column.str.count_matches(separator, literal=True).sum() for column in texts if '"' in block)
        if block.count(separator) - n_quoted != len(table) * (table.width - 1):
            return False
        is_blank = pl.all().cast(pl.String).str.strip_chars(" \t\x1a").fill_null("") == ""
        return (
            table.width == 1
            or not table.filter(last.is_null() | (last.dtype == pl.String)).filter(pl.all_horizontal(is_blank)).height
        )

    def _split_block(
        self, block: str, rest: TextIO, line: int, keep_empty_rows: bool
    ) -> tuple[pl.DataFrame, list[int], int]:
        """The cells, each row's line, and the next line. A last row that goes on takes its lines from `rest`."""
        width, rows, end = len(self._names), [], line + block.count("\n")
        lines = itertools.chain(io.StringIO(block), rest)
        for row in records(lines, line, self._layout.delimiter, self._layout.is_padded):
            if row.is_empty:  # where each row gets a prediction, dropping one would shift the rest
                if keep_empty_rows and (width == 1 or len(row.cells) > 1) and row.cells != ["\x1a"]:
                    rows.append(row._replace(cells=[""] * width))
            elif self._is_comment(row.cells):
                self._comments.add(row.line)
            elif len(row.cells) == width:
                rows.append(row)
            else:
                problem = f"line {row.line} has {len(row.cells)} fields, not {width}. Mend it, or check "
                raise ValueError(Message(problem, Option("delimiter"), " and ", Option("skip")))
            if row.last_line + 1 >= end:
                break
        schema = dict.fromkeys(self._names, pl.String)
        table = pl.DataFrame([row.cells for row in rows], schema, orient="row")
        return table, [row.line for row in rows], row.last_line + 1

    def _chunk(self, read: pl.DataFrame, lines: Sequence[int], types: Types, as_written: Sequence[str]) -> Chunk:
        dialect, columns, unread = self._layout.dialect, [], {}
        for name in self._padding:
            if len(filled := parsed(read[name], pl.String(), dialect)[0].is_not_null().arg_true()):
                raise ValueError(
                    f"{name} has no name and is empty at first, but not in line {lines[filled[0]]}. Name it"
                )
        for name, dtype in types.items():
            if (column := read[name]).dtype == pl.String:
                values, failed = parsed(column, dtype, dialect)
                if failed.any():
                    unread[name] = pl.DataFrame({"row": failed.arg_true(), "cell": column.filter(failed)})
            else:
                values = without_numeric_marks(column, dialect)
            columns.append(values.rechunk())
        cells = pl.DataFrame([read[name] for name in as_written])
        return Chunk(self.path, pl.DataFrame(columns), cells, unread, "line", lines)

    def chunks(self, types: Types, as_written: Sequence[str], keep_empty_rows: bool) -> Iterator[Chunk]:
        line = self._layout.n_lines_above_data + 1
        # Polars would apply the marks of missing values to the cells that are wanted as written.
        direct = {name: dtype for name, dtype in types.items() if dtype == pl.Float64 and not as_written}
        with self._open() as file:
            for _ in range(1, line):
                file.readline()
            while block := file.read(BLOCK_CHARACTERS) + file.readline():
                block = block.removeprefix("\ufeff") + ("" if block.endswith("\n") else "\n")
                read = self._parse_block(block, direct)
                if read is None and direct:
                    read = self._parse_block(block, {})
                lines: Sequence[int]
                if read is None:
                    read, lines, line = self._split_block(block, file, line, keep_empty_rows)
                else:
                    lines, line = range(line, line + len(read)), line + len(read)
                yield self._chunk(read, lines, types, as_written)
