"""The different values of a column, and which of them each row has. Levels and codes both follow from that."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..kernels.codes import mark_first_rows, number_values, recode
from .levels import LevelList, all_plain, in_order

_SMALL_RANGE = 2**17
_FIRST_ROOM = 2**11  # for different values


class Keyed(NamedTuple):
    """A column as whole numbers of a small range, which are equal where its values are.

    `values_at` gives the values of some rows, as Python objects. The keys of `absent` rows mean nothing.
    `is_ordered` says that the keys rise in the order that the levels should have. If they do not, `argsort_at`
    may put the values of some rows in that order faster than Python would.
    """

    keys: np.ndarray
    values_at: Callable[[np.ndarray], list[Any]]
    absent: np.ndarray | None = None
    is_ordered: bool = False
    bounds: tuple[int, int] | None = None  # the least and greatest key, if they are known
    argsort_at: Callable[[np.ndarray], np.ndarray] | None = None


def whole_numbers(cells: np.ndarray, absent: np.ndarray | None = None) -> Keyed | None:
    """They are their own keys, unless their range is wider than the column is long."""
    least, greatest = int(cells.min()), int(cells.max())
    if greatest - least > max(len(cells), _SMALL_RANGE) or greatest > np.iinfo(np.int64).max:
        return None
    keys = cells.view(np.int64) if cells.dtype == np.uint64 else cells
    return Keyed(keys, lambda rows: keys[rows].tolist(), absent, is_ordered=True, bounds=(least, greatest))


def numbered(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keys from 0 for any values of 64 bits, and the first row of each."""
    keys, room = np.empty(len(values), np.int32), _FIRST_ROOM
    while True:
        slots, first_rows = np.zeros((2 * room, 2), np.int64), np.empty(room, np.int64)
        if (count := number_values(values.view(np.int64), slots, keys, first_rows)) < room:
            return keys, first_rows[:count]
        room *= 8


def _sorting_order(values: list[Any]) -> list[int] | None:
    """None if they are sorted. Values that cannot be compared go as levels do: numbers, and then by their text."""
    try:
        return None if values == sorted(values) else sorted(range(len(values)), key=values.__getitem__)
    except TypeError:
        levels = all_plain(values)
        return sorted(range(len(values)), key=lambda i: (isinstance(levels[i], str), levels[i]))


class Distinct:
    """The `values` of the rows that are not skipped, and their `first_rows`. `gaps` are those rows that have none."""

    def __init__(self, column: Keyed, skipped: np.ndarray | None = None) -> None:
        absent, keys = column.absent, np.ascontiguousarray(column.keys)
        self.gaps = np.empty(0, int)
        if absent is not None:
            self.gaps = np.flatnonzero(absent if skipped is None else absent & ~skipped)
            skipped = absent if skipped is None else absent | skipped
        self._keys = keys = keys if skipped is None else keys[~skipped]
        self._least, greatest = column.bounds or ((int(keys.min()), int(keys.max())) if len(keys) else (0, 0))
        self._n_slots = greatest - self._least + 1
        firsts = np.full(self._n_slots, len(keys))
        mark_first_rows(keys, self._least, firsts)
        self._slots = np.flatnonzero(firsts < len(keys))
        self.first_rows = firsts[self._slots] if skipped is None else np.flatnonzero(~skipped)[firsts[self._slots]]
        self._values_at = column.values_at
        self.n_cells, self._is_ordered, self._argsort_at = len(keys), column.is_ordered, column.argsort_at
        self._own: tuple[LevelList, np.ndarray] | None = None  # its own levels, and the code of each value

    @cached_property
    def values(self) -> list[Any]:
        return self._values_at(self.first_rows) if self.n_cells else []

    @cached_property
    def plain_values(self) -> list[Any]:
        return all_plain(self.values)

    def levels(self) -> LevelList:
        values = self.plain_values
        if values is not self.values:  # two may have become one
            return LevelList(dict.fromkeys(values)) if self._is_ordered else in_order(values)
        codes = np.arange(len(values), dtype=np.int32)
        if not self._is_ordered:
            if not (self._argsort_at and values):
                return in_order(values)
            order = self._argsort_at(self.first_rows)
            values, codes[order] = np.array(values, object)[order].tolist(), codes.copy()
        self._own = LevelList(values), codes
        return self._own[0]

    def sorted_codes(self) -> tuple[np.ndarray, list[Any]]:
        """Each cell's place among the sorted values, and those values, in their own types."""
        codes = np.arange(len(self.first_rows), dtype=np.int32)
        if self._argsort_at and self.n_cells and not self._is_ordered:
            order = self._argsort_at(self.first_rows)
            values, codes[order] = self._values_at(self.first_rows[order]), codes.copy()
        elif places := _sorting_order(values := self.values):
            values, codes[places] = list(map(values.__getitem__, places)), codes.copy()
        return self.spread(codes, np.empty(self.n_cells, np.int32)), values

    def by_first_row(self) -> dict[Any, int]:
        """The first row of each plain value, in the order of those rows."""
        rows: dict[Any, int] = {}
        for i in np.argsort(self.first_rows).tolist():
            rows.setdefault(self.plain_values[i], int(self.first_rows[i]))
        return rows

    def codes_among(self, levels: list[Any]) -> np.ndarray:
        """A code for each of the values."""
        if self._own and levels is self._own[0]:
            return self._own[1]
        return LevelList.of(levels).codes_of(self.values)

    def spread(self, codes: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Give each cell the code of its value."""
        slot_codes = np.zeros(self._n_slots, np.int32)
        slot_codes[self._slots] = codes
        recode(self._keys, self._least, slot_codes, out)
        return out
