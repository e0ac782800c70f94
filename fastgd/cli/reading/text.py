"""Read a text file a block of lines at a time."""

import bz2
import codecs
import contextlib
import functools
import gzip
import io
import itertools
import lzma
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from compression import zstd
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...errors import Message, Option
from ...inputs.leaks import counts_up, may_be_index
from .ahead import results_ahead
from .blocks import BlockParser
from .cells import column_type, is_number, parsed, without_numeric_marks
from .chunk import Chunk, Types
from .dialect import Dialect
from .layout import Layout, find_layout
from .records import Record, records

BLOCK_BYTES = 2**23
_PARSERS = 2  # Polars spreads a block over all cores, and a second block fills the gaps
OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zst": zstd.open}


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _is_row_index(layout: Layout, j: int) -> bool:
    """Whether a column can be nothing else: it has no name, and counts up or is text that never repeats."""
    cells = layout.columns[j]
    if not (layout.has_header and cells and may_be_index(layout.names[j])):
        return False
    if layout.has_row_names or not any(map(is_number, cells)):
        return len(set(cells)) == len(cells)
    return all(cell.isdecimal() for cell in cells) and counts_up(np.array(cells, np.float64))


class TextFile:
    """`head` has the first cells of each column, without the gaps."""

    def __init__(self, path: Path, dialect: Dialect) -> None:
        self.path, self._dialect, self._comments = path, dialect, set[int]()
        with self._open("rt", dialect.encoding) as file:
            first = file.readline().removeprefix("\ufeff")
            self._layout = layout = find_layout(itertools.chain([first], file), dialect)
            self._is_plain_utf8 = codecs.lookup(dialect.encoding).name == "utf-8" and file.newlines in ("\n", "\r\n")
        self._names = [name or f"column{j}" for j, name in enumerate(layout.names)]
        if repeated := [name for name, count in Counter(self._names).items() if count > 1]:
            options = Message(Option("skip", layout.n_lines_above_data), " ", Option("header", False))
            raise ValueError(Message(f"two columns are named {repeated[0]!r}. Rename one, or pass ", options))
        self.has_header, self.delimiter = layout.has_header, layout.delimiter
        self.head = head = dict(zip(self._names, layout.columns, strict=True))
        made_up = [name for name, given in zip(self._names, layout.names, strict=True) if not given]
        self.unnamed = [name for name in made_up if head[name]]
        self._padding = [name for name in made_up if not head[name]]  # as when every line ends in a delimiter
        self.types: Types = {name: column_type(head[name]) for name in self._names if name not in self._padding}
        leading = itertools.takewhile(functools.partial(_is_row_index, layout), range(len(self._names)))
        self.row_indexes = [self._names[j] for j in leading]  # pandas adds one each time a table is saved
        self._first_cells = set(layout.columns[0])
        self._has_hash_labels = any(re.match(r"#\w", cell) for cell in self._first_cells)
        self._has_only_hashes = all(cell.startswith("#") for cell in self._first_cells)

    @property
    def left_out(self) -> list[str]:
        counts = {"above the table": self._layout.n_title_lines, "of comment within the table": len(self._comments)}
        return [f"{_counted(count, 'line')} {place}" for place, count in counts.items() if count]

    def _open(self, mode: str, encoding: str | None = None) -> Any:
        return OPENERS.get(self.path.suffix.lower(), open)(self.path, mode, encoding=encoding)

    def _is_comment(self, row: Record, keeps_every_row: bool) -> bool:
        """A row may start with #N/A, #DIV/0!, a rank or a colour. One that seems to be commented out is an error."""
        first = row.cells[0].strip()
        if not row.text.startswith("#") or first in self._dialect.missing:
            return False
        is_prose = row.text.startswith("# ") or row.text.strip() == "#"
        if len(row.cells) != len(self._names):
            return is_prose or not self._has_hash_labels
        starts_with_number = self.types.get(self._names[0]) == pl.Float64
        if is_prose and starts_with_number:
            return True
        hides_row = is_prose or first[1:] in self._first_cells or (starts_with_number and is_number(first[1:]))
        if hides_row and not (keeps_every_row or self._has_only_hashes):
            raise ValueError(f"line {row.line} could be a comment or a row. Remove it, or put its first cell in quotes")
        return False

    def _blocks(self) -> Iterator[bytes]:
        """Whole lines of UTF-8, from the first row of data on."""
        with self._open("rb") if self._is_plain_utf8 else self._open("rt", self._dialect.encoding) as file:
            for _ in range(self._layout.n_lines_above_data):
                file.readline()
            while block := file.read(BLOCK_BYTES) + file.readline():
                block = (block if self._is_plain_utf8 else block.encode()).removeprefix(codecs.BOM_UTF8)
                yield block if block.endswith(b"\n") else block + b"\n"

    def _split(
        self, blocks: Iterator[bytes], line: int, keep_empty_rows: bool
    ) -> tuple[pl.DataFrame, Sequence[int], int]:
        """The cells of the next block, each row's line, and the line after. A cell may run on into more blocks."""
        width, rows, end = len(self._names), [], line

        def lines() -> Iterator[str]:
            nonlocal end
            for block in blocks:
                texts = io.StringIO(block.decode(), newline=None).readlines()
                end += len(texts)
                yield from texts

        for row in records(lines(), line, self._layout.delimiter, self._layout.is_padded):
            if row.is_empty:  # where each row gets a prediction, dropping one would shift the rest
                if keep_empty_rows and (width == 1 or len(row.cells) > 1) and row.cells != ["\x1a"]:
                    rows.append(row._replace(cells=[""] * width))
            elif self._is_comment(row, keep_empty_rows):
                self._comments.add(row.line)
            elif len(row.cells) == width:
                rows.append(row)
            else:
                problem = f"line {row.line} has {_counted(len(row.cells), 'field')}, not {width}. Mend it, or check "
                raise ValueError(Message(problem, Option("delimiter"), " and ", Option("skip")))
            if row.last_line + 1 == end:
                break
        table = pl.DataFrame([row.cells for row in rows], dict.fromkeys(self._names, pl.String), orient="row")
        return table, [row.line for row in rows], end

    def _chunk(
        self, dialect: Dialect, read: pl.DataFrame, lines: Sequence[int], types: Types, as_written: Sequence[str]
    ) -> Chunk:
        columns, unread = [], {}
        for name in self._padding:
            if len(filled := parsed(read[name], pl.String(), dialect)[0].is_not_null().arg_true()):
                raise ValueError(
                    f"{name} has no name and is empty at first, but not in line {lines[filled[0]]}. Name it"
                )
        for name, dtype in types.items():
            if (column := read[name]).dtype == pl.String:
                has_booleans = dtype.is_numeric() and self.types[name] == pl.Boolean  # another file has 0 and 1
                values, failed = parsed(column, pl.Boolean() if has_booleans else dtype, dialect)
                if failed.any():
                    unread[name] = pl.DataFrame({"row": failed.arg_true(), "cell": column.filter(failed)})
            else:
                values = without_numeric_marks(column, dialect)
            columns.append(values.cast(dtype).rechunk())
        cells = pl.DataFrame([read[name] for name in as_written])
        return Chunk(self.path, pl.DataFrame(columns), cells, unread, "line", lines)

    def chunks(
        self, dialect: Dialect, types: Types, as_written: Sequence[str], keep_empty_rows: bool
    ) -> Iterator[Chunk]:
        """`dialect` is the file's own, with the decimal mark that has been detected since."""
        line = self._layout.n_lines_above_data + 1
        # Polars would apply the marks of missing values to the cells that are wanted as written.
        direct = {name: dtype for name, dtype in types.items() if dtype == pl.Float64 and not as_written}
        parser = BlockParser(self._layout, dialect, self._names, direct)

        def parse(block: bytes) -> tuple[bytes, pl.DataFrame | None]:
            return block, parser.parse(block)

        calls = (functools.partial(parse, block) for block in self._blocks())
        with contextlib.closing(results_ahead(calls, _PARSERS, _PARSERS + 1)) as parsed_blocks:
            for block, read in parsed_blocks:
                if read is None:
                    blocks = itertools.chain([block], (later for later, _ in parsed_blocks))
                    read, lines, line = self._split(blocks, line, keep_empty_rows)
                else:
                    lines, line = range(line, line + len(read)), line + len(read)
                yield self._chunk(dialect, read, lines, types, as_written)
