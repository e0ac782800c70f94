"""Rows that can be read again, a piece at a time."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ..core.problem import Problem
from ..inputs.features import FeatureMap

Task = Callable[[Problem], Any]
StartedTask = Callable[[Problem, int], Any]
Merge = Callable[[Any, Any], Any]


def _composed(task: Task, change: Callable[[Problem], Problem], piece: Problem) -> Any:
    return task(change(piece))


class Pieces(NamedTuple):
    """Problems with the same columns, each with some positive weight.

    Each call of `total(task, merge)` is a pass: it runs the task on every piece, and merges the results.
    """

    total: Callable[[Task, Merge], Any]
    features: FeatureMap | None  # the map behind every piece's design
    total_by_place: Callable[[StartedTask, Merge], Any] | None = None  # for pieces that are not read in turn

    @classmethod
    def of(cls, problem: Problem) -> Pieces:
        """Rows in memory are one piece."""
        return cls(lambda task, _: task(problem), problem.design.features)

    @classmethod
    def in_turn(cls, read: Callable[[], Iterable[Problem]], features: FeatureMap | None) -> Pieces:
        """Each piece is done with before the next is drawn."""
        return cls(lambda task, merge: functools.reduce(merge, map(task, read())), features)

    def total_with_starts(self, task: StartedTask, merge: Merge) -> Any:
        """A pass whose task is also told how many rows of positive weight come before its piece."""
        if self.total_by_place:
            return self.total_by_place(task, merge)
        counts = [0]

        def counting(piece: Problem) -> Any:
            counts.append(counts[-1] + piece.n_weighted)
            return task(piece, counts[-2])

        return self.total(counting, merge)

    def mapped(self, change: Callable[[Problem], Problem]) -> Pieces:
        return Pieces(lambda task, merge: self.total(functools.partial(_composed, task, change), merge), self.features)

    def for_targets(self, targets: np.ndarray) -> Pieces:
        return self.mapped(functools.partial(Problem.for_targets, targets=targets))
