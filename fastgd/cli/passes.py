"""Passes over some columns of the files, with errors that say where in a file their row stands."""

import contextlib
from collections.abc import Iterator

import polars as pl

from ..errors import BadRowError, Message
from .reading.chunk import Chunk, Types
from .reading.source import Source


def require_read(chunk: Chunk) -> pl.DataFrame:
    """The chunk's table, if all its cells are of their column's type."""
    for name, unread in chunk.unread.items():
        row, cell = unread.row(0)
        raise BadRowError(f"Column {name!r} cannot hold {cell!r:.60}, at row ", row)
    return chunk.table


def at_place(error: BadRowError, place: str) -> ValueError:
    """`place` names its own unit, a line or a row."""
    return ValueError(Message(error.before.removesuffix("row "), place, error.after))


class Passes:
    """Iterate over it for a pass of tables. The first pass starts at once, and a table that is held is read once."""

    def __init__(self, source: Source, types: Types) -> None:
        self._source, self.types = source, types
        self._started: Iterator[Chunk] | None = source.chunks(types)
        self._held: list[Chunk] = []
        self._holds_all = False
        self._first_row = 0  # of the table in hand

    def hold(self, most_bytes: float) -> bool:
        """Keep all the rows in memory if they take no more than this, and tell whether they do."""
        if self._holds_all:
            return True
        self._started = self._started or self._source.chunks(self.types)
        size = sum(chunk.table.estimated_size() for chunk in self._held)
        while size <= most_bytes:
            if (chunk := next(self._started, None)) is None:
                self._holds_all = True
                break
            self._held.append(chunk)
            size += chunk.table.estimated_size()
        return self._holds_all

    def _chunks(self) -> Iterator[Chunk]:
        if self._holds_all:
            yield from self._held
            return
        held, rest = self._held[::-1], self._started or self._source.chunks(self.types)
        self._held, self._started = [], None
        while held:
            yield held.pop()
        yield from rest

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for chunk in self._chunks():
            yield require_read(chunk)
            self._first_row += len(chunk.table)
        self._first_row = 0

    def empty(self) -> pl.DataFrame:
        return pl.DataFrame(schema=dict(self.types))

    def table(self) -> pl.DataFrame:
        return pl.concat([self.empty(), *self])

    @contextlib.contextmanager
    def locating_errors(self) -> Iterator[None]:
        try:
            yield
        except BadRowError as error:
            raise at_place(error, self._source.place(self._first_row + error.row)) from None
