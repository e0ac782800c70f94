"""Inputs that would explain the target for no good reason: the target itself, and the row number."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_HEAD = 1000  # rows
_FEWEST_COUNTED = 3
_NO_HEADER = re.compile(r"(Unnamed: 0(\.\d+)?)?")  # what CSV readers call a saved index


def may_be_index(name: str) -> bool:
    return bool(_NO_HEADER.fullmatch(name))


def counts_up(values: np.ndarray) -> bool:
    """Like a row index: that of a filtered table skips, and that of joined ones starts again."""
    steps = np.diff(values)
    return bool(np.all(values == np.floor(values)) and (np.all(steps > 0) or np.mean(steps == 1) > 0.5))


class RowIndex(NamedTuple):
    """The first values of a column that had no name in its file."""

    name: str
    head: np.ndarray

    @classmethod
    def of(cls, name: str, column: np.ndarray) -> RowIndex:
        return cls(name, column[:_HEAD].astype(np.float64))

    def merge(self, later: RowIndex) -> RowIndex:
        return self.of(self.name, np.r_[self.head, later.head])

    def require_innocent(self) -> None:
        if len(self.head) >= _FEWEST_COUNTED and counts_up(self.head):
            raise ValueError(
                f"Column {self.name!r} counts up, like a row index that was saved with the table. "
                "Drop it, or rename it if it is an input"
            )


def _is_equal(column: np.ndarray, target: np.ndarray) -> bool:
    return np.array_equal(column, target, equal_nan=True)


def _is_monotone(column: np.ndarray, target: np.ndarray) -> bool:
    """Whether the target is a function of the column that never falls, or never rises."""
    known = np.flatnonzero(np.isfinite(column) & np.isfinite(target))
    order = known[np.argsort(column[known])]
    column, target = column[order], target[order]
    rises, falls = target[1:] > target[:-1], target[1:] < target[:-1]
    return not (rises.any() and falls.any()) and not np.any((rises | falls) & (column[1:] == column[:-1]))


def _agree(first: np.ndarray, second: np.ndarray) -> bool:
    known = ~(np.isnan(first) | np.isnan(second))
    return int(known.sum()) > 1 and np.array_equal(first[known], second[known])


def _is_shifted(column: np.ndarray, target: np.ndarray) -> bool:
    """The next value of a series that only grows is monotone in this one, and yet a fair target."""
    lags = range(1, len(column) // 2 + 1)
    return not _agree(column, target) and any(
        _agree(column[lag:], target[:-lag]) or _agree(column[:-lag], target[lag:]) for lag in lags
    )


class EchoedTarget(NamedTuple):
    """An input that the target has followed in every row so far: the head of both, and the target's extremes."""

    name: str
    column: np.ndarray
    target: np.ndarray

    @classmethod
    def by_name(cls, name: str, column: np.ndarray, target: np.ndarray) -> EchoedTarget | None:
        """For a target with the name of this input, as a function of a column keeps that name."""
        return cls._if(_is_monotone, name, column, target)

    @classmethod
    def by_value(cls, name: str, column: np.ndarray, target: np.ndarray) -> EchoedTarget | None:
        """For a target without a name, such as a column of an Arrow table."""
        return cls._if(_is_equal, name, column, target)

    @classmethod
    def _if(
        cls, follows: Callable[[np.ndarray, np.ndarray], bool], name: str, column: np.ndarray, target: np.ndarray
    ) -> EchoedTarget | None:
        if not (follows(column[:_HEAD], target[:_HEAD]) and follows(column, target)):
            return None
        rows = np.arange(min(len(column), _HEAD))
        if len(column) > _HEAD and not np.isnan(target).all():
            rows = np.r_[rows, np.nanargmin(target), np.nanargmax(target)]
        return cls(name, column[rows].astype(np.float64), target[rows].astype(np.float64))

    def merge(self, later: EchoedTarget) -> EchoedTarget | None:
        return self.by_name(self.name, np.r_[self.column, later.column], np.r_[self.target, later.target])

    def require_innocent(self) -> None:
        varies = len(np.unique(self.target[np.isfinite(self.target) & np.isfinite(self.column)])) > 1
        if varies and not _is_shifted(self.column[:_HEAD], self.target[:_HEAD]):
            raise ValueError(
                f"y is the column {self.name!r} of X, or a function of it, so it would explain itself. Drop that "
                f"column from X, or pass y={self.name!r}. If it is meant as an input, give y a name of its own"
            )
