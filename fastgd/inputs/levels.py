"""The levels of a categorical column, as plain Python values in a fixed order."""

import itertools
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from ..support.names import by_tidy_name, tidy

UNSEEN = -1  # the code of a value that is not among the levels


def plain(value: Any) -> Any:
    """A level as JSON can hold it. Whole floats become integers, as a column turns float when it has a gap."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, Decimal) and value.is_finite():
        return _plain_decimal(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, str | int | float) else str(value)


def _plain_decimal(value: Decimal) -> int | float | str:
    """1.5 and 1.50 are one level. It is text only if a float would lose some of its digits."""
    if value == int(value):
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else f"{value:f}".rstrip("0")


def all_plain(values: list[Any]) -> list[Any]:
    """The same list, if it is plain already."""
    return values if set(map(type, values)) <= {str, int, bool} else [plain(value) for value in values]


class LevelList(list[Any]):
    """Levels that build their lookup tables on first use, and keep them. So they must not be changed."""

    @classmethod
    def of(cls, levels: Iterable[Any]) -> LevelList:
        return levels if isinstance(levels, cls) else cls(levels)

    def __reduce__(self) -> tuple[Any, ...]:
        return LevelList, (list(self),)

    @cached_property
    def places(self) -> dict[Any, int]:
        return dict(zip(self, itertools.count()))

    @cached_property
    def _tidy_places(self) -> dict[str, int]:
        levels = by_tidy_name([level for level in self if isinstance(level, str)])
        return {key: self.places[level] for key, level in levels.items()}

    def _code_of_stranger(self, value: Any) -> int:
        if isinstance(value, Decimal) and str(value) in self.places:  # format 1 of the saved fit has them as text
            return self.places[str(value)]
        level = plain(value)
        if level in self.places:
            return self.places[level]
        return self._tidy_places.get(tidy(level), UNSEEN) if isinstance(level, str) else UNSEEN

    def codes_of(self, values: list[Any]) -> np.ndarray:
        """Each value's place. Text may differ in whitespace from its level, if it resembles no other."""
        codes = np.fromiter(map(self.places.get, values, itertools.repeat(UNSEEN)), np.int32, len(values))
        for i in np.flatnonzero(codes == UNSEEN).tolist():
            codes[i] = self._code_of_stranger(values[i])
        return codes


def in_order(levels: Iterable[Any], preferred: Sequence[Any] = ()) -> LevelList:
    """The levels in the preferred order, and otherwise sorted, with numbers before text."""
    rest = dict.fromkeys(levels)
    leading = [level for level in dict.fromkeys(preferred) if level in rest]
    for level in leading:
        del rest[level]
    numbers = sorted(level for level in rest if not isinstance(level, str))
    return LevelList(leading + numbers + sorted(level for level in rest if isinstance(level, str)))
