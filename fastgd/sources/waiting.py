"""Rows that wait to be summarised together, since a factor and its merge cost O(d³) however few they are."""

from typing import NamedTuple

import numpy as np

from ..core.design import Dense
from ..core.problem import Problem
from ..core.summary import Summary
from ..passes.summarise import summarise
from ..solvers.direct import standalone_summary

ROWS_PER_COLUMN = 4  # from here the rows' own work outweighs the factor's
_BLOCK_ROWS = 64


class Waiting(NamedTuple):
    """Copies of some rows of [X | y | w], all of positive weight."""

    blocks: tuple[np.ndarray, ...]
    precision: np.ndarray
    n_rows: int

    @classmethod
    def of(cls, problem: Problem) -> Waiting:
        summarise(problem, size=1)  # meets bad values as a fit would, at O(N·d)
        weights = np.ones(problem.n_rows) if problem.weights is None else problem.weights
        block = np.column_stack([problem.design.rows(0, problem.n_rows), problem.y, weights])[weights > 0]
        return cls((block,), problem.design.precision, len(block))

    @property
    def n_targets(self) -> int:
        return self.blocks[0].shape[1] - len(self.precision) - 1

    @property
    def is_enough(self) -> bool:
        return self.n_rows >= ROWS_PER_COLUMN * self.blocks[0].shape[1]

    def merge(self, later: Waiting) -> Waiting:
        """Blocks are joined once they are of like size, up to a limit, so that they are few and seldom copied."""
        blocks = [*self.blocks, *later.blocks]
        while len(blocks) > 1 and len(blocks[-1]) >= len(blocks[-2]) < _BLOCK_ROWS:
            blocks[-2:] = [np.concatenate(blocks[-2:])]
        return Waiting(tuple(blocks), np.maximum(self.precision, later.precision), self.n_rows + later.n_rows)

    def after(self, parts: tuple[Summary, ...], limit: float) -> tuple[Summary, ...]:
        """The summaries, with these rows too. A few rows are folded in, at O(d²) each."""
        rows, d = np.concatenate(self.blocks), len(self.precision)
        if parts and not self.is_enough:
            return (*parts[:-1], parts[-1].with_rows(rows[:, :-1], rows[:, -1], self.precision))
        design = Dense([rows[:, :d]], len(rows)).with_precision(self.precision)
        return (*parts, standalone_summary(Problem(design, rows[:, d:-1], rows[:, -1]), limit))
