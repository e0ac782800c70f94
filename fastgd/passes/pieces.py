"""Rows that can be read again, a piece at a time."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ..core.problem import Problem
from ..inputs.features import FeatureMap


class Pieces(NamedTuple):
    """Each call of `read` starts a pass over problems with the same columns, each with some positive weight."""

    read: Callable[[], Iterable[Problem]]
    n_rows: int
    features: FeatureMap | None  # the map behind every piece's design

    @classmethod
    def of(cls, problem: Problem) -> "Pieces":
        """Rows in memory are one piece."""
        return cls(lambda: (problem,), problem.n_rows, problem.design.features)

    def for_targets(self, targets: np.ndarray) -> "Pieces":
        return self._replace(read=lambda: (piece.for_targets(targets) for piece in self.read()))
