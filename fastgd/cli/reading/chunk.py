"""What every kind of file gives."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import polars as pl

from .dialect import Dialect

Types = Mapping[str, pl.DataType]


class Chunk(NamedTuple):
    """Some rows of one file.

    `table` has their values, and `cells` the columns that were asked for as written. `unread` has, for each column
    with cells that are not of its type, the "row" and the "cell" of those. They are null in `table`.
    `numbers` counts each row's line, or whatever the `unit` is, from 1.
    """

    path: Path
    table: pl.DataFrame
    cells: pl.DataFrame
    unread: dict[str, pl.DataFrame]
    unit: str
    numbers: Sequence[int]


class File(Protocol):
    """`unnamed` are the columns whose names were made up. `left_out` describes the lines that are not data."""

    path: Path
    types: Types
    has_header: bool
    unnamed: list[str]
    row_indexes: list[str]

    @property
    def left_out(self) -> list[str]: ...

    def chunks(
        self, dialect: Dialect, types: Types, as_written: Sequence[str], keep_empty_rows: bool
    ) -> Iterator[Chunk]: ...
