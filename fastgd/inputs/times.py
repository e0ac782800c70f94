"""Read the column that orders the rows of windows, and the length of a window."""

import datetime
import math
import warnings
from fractions import Fraction
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from ..errors import Message, MissingValuesError, Option, OptionName
from ..support import checks
from .labels import LabelColumn

_NANOSECOND = np.timedelta64(1, "ns")


def _nanoseconds(unit: np.dtype) -> Fraction:
    """In one tick of a dtype of dates or durations."""
    return Fraction(np.array(1, unit.str.replace("M8", "m8")) / _NANOSECOND)


class Duration(NamedTuple):
    nanoseconds: Fraction


Window = int | Duration | None


def checked_window(window: Any, on: Any) -> Window:
    if isinstance(window, datetime.timedelta):  # pandas' has nanoseconds too
        length = Fraction(window // datetime.timedelta(microseconds=1) * 1000 + getattr(window, "nanoseconds", 0))
    elif isinstance(window, np.timedelta64):
        if np.isnat(window) or np.datetime_data(window.dtype)[0] in ("Y", "M", "generic"):
            raise ValueError(checks.must_be("window", "of a fixed length, such as a number of days", window))
        length = int(window.view(np.int64)) * _nanoseconds(window.dtype)
    elif isinstance(window, str | float):
        raise TypeError(checks.must_be("window", "a whole number of rows, a timedelta or None", window))
    else:
        return None if window is None else checks.integer(window, "window", 1)
    if length <= 0:
        raise ValueError(checks.must_be("window", "longer than zero", window))
    if on is None:
        raise ValueError(Message("A window of time needs ", Option("on"), ", the column of dates"))
    return Duration(length)


def _not_dates(name: str, found: str) -> ValueError:
    return ValueError(f"Column {name!r} must hold numbers or dates, such as 2020-01-31, {found}")


def _from_objects(cells: np.ndarray, name: str) -> np.ndarray:
    """Text is read in ISO form alone, since 1/2/2020 has two meanings."""
    first = cells[:1].tolist()[0]
    if isinstance(first, str):
        cells = cells.astype(str)
        if (is_odd := np.strings.find(cells, "-") != len("2020")).any():
            raise _not_dates(name, f"not {str(cells[is_odd.argmax()])!r:.60}")
    elif isinstance(first, Number):
        return cells
    unit = "m8[us]" if isinstance(first, datetime.timedelta) else "M8" if isinstance(first, str) else "M8[us]"
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # that zones are turned to UTC
            return cells.astype(unit)
    except (ValueError, TypeError) as error:
        raise _not_dates(name, f"but: {error}") from None


class Times(NamedTuple):
    """`values` are int64 or float64. Only dates and durations have a `tick`, in nanoseconds."""

    name: str
    values: np.ndarray
    tick: Fraction | None

    @classmethod
    def read(cls, column: LabelColumn, skipped: np.ndarray | None) -> Times:
        if skipped is None and len(gaps := np.flatnonzero(column.incomplete())):
            raise MissingValuesError(column.name, len(gaps), gaps[0])
        cells = column.source.cells(column.name)
        cells = cells if skipped is None else cells[~skipped]
        cells = _from_objects(cells, column.name) if cells.dtype.kind in "OUST" else cells
        if cells.dtype in (object, np.uint64):  # only their order counts, and a cast could round them together
            cells = np.unique(cells, return_inverse=True)[1]
        if cells.dtype.kind not in "mM":
            return cls(
                column.name, np.ascontiguousarray(cells, np.float64 if cells.dtype.kind == "f" else np.int64), None
            )
        if cells.dtype.str.endswith(("[Y]", "[M]")):
            cells = cells.astype(f"{cells.dtype.kind}8[D]", casting="unsafe")
        return cls(column.name, np.ascontiguousarray(cells).view(np.int64), _nanoseconds(cells.dtype))

    def ticks_in(self, window: Duration) -> int:
        if self.tick is None:
            problem = f" is a length of time, but column {self.name!r} holds numbers. Convert it to dates"
            raise ValueError(Message(OptionName("window"), problem))
        return min(math.ceil(window.nanoseconds / self.tick), np.iinfo(np.int64).max)
