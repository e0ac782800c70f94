"""Lines of text as rows of cells, one by one: slow, but each row knows its line."""

import csv
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...errors import Message, Option
from .dialect import WHITESPACE

_LONGEST_CELL = 2**24  # characters; what an unclosed quote may swallow before it is noticed


class Record(NamedTuple):
    """A row with its first and its last line, which differ if a quoted cell has line breaks.

    `text` is the first line, with its quotes.
    """

    line: int
    last_line: int
    cells: list[str]
    text: str

    @property
    def is_empty(self) -> bool:
        return not "".join(self.cells).strip().strip("\x1a")  # DOS ends a file with that character


def records(lines: Iterable[str], first_line: int, delimiter: str, is_padded: bool) -> Iterator[Record]:
    """`is_padded` allows spaces before an opening quote. No line is drawn before its record is asked for."""
    csv.field_size_limit(_LONGEST_CELL)
    spaced, taken = delimiter == WHITESPACE, []

    def taking() -> Iterator[str]:
        for line in lines:
            taken.append(line.replace("\t", " ").strip() + "\n" if spaced else line)
            yield taken[-1]

    def reader(source: Iterable[str], strict: bool) -> Iterator[list[str]]:
        separator = " " if spaced else delimiter
        return csv.reader(source, delimiter=separator, skipinitialspace=spaced or is_padded, strict=strict)

    try:
        for cells in reader(taking(), strict=False):
            if len(taken) > 1:  # a stray quote is harmless within a line, but must not swallow the next
                next(reader(taken, strict=True))
            yield Record(first_line, first_line + len(taken) - 1, cells, taken[0])
            first_line += len(taken)
            taken.clear()
    except csv.Error:
        problem = f"a quote in line {first_line} is not closed. Mend it, or if it lies above the table, pass "
        raise ValueError(Message(problem, Option("skip"))) from None
