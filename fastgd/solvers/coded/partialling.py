"""Take the levels' effects off the numeric columns and the targets, and summarise what is left."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ...core.problem import Problem
from ...core.summary import Sizes, Summary, column_norms
from ...passes.levels import ColumnSums, Effects, all_as_inputs, column_sums, within_problem
from ...passes.pieces import Pieces
from ...passes.summarise import HOUSEHOLDER_ONLY, summarise, summarise_pieces
from .level_system import LevelSystem

# Below these shares of their columns, what is left feels the error of the effects and of subtracting them.
_DELICATE_DIRECTION, _DELICATE_RESIDUAL = 1e-3, 1e-5


class Within(NamedTuple):
    """`effects` has a column for each of [X | y]. If `is_exact`, each target has a twin: its rounding errors."""

    effects: np.ndarray
    summary: Summary
    rows: Pieces
    is_exact: bool


def _left_to_summary(problem: Problem, effects: Effects, limit: float) -> Summary:
    inputs = all_as_inputs(problem, effects)
    n_inputs = inputs.n_features - problem.y.shape[1]
    summary = summarise(inputs, limit, size=1 + n_inputs)
    return summary.replace(precision=summary.precision[:n_inputs])


def sizes_behind(columns: ColumnSums, effects: np.ndarray) -> Sizes:
    """Effects that offset each other are larger than their column, and so is their rounding."""
    spread = np.maximum(columns.centred, column_norms(np.sqrt(columns.weights)[:, None] * effects))
    return Sizes(spread, columns.uncentred)


def summary_of_rest(rows: Pieces, columns: ColumnSums, effects: np.ndarray, n_first: int, limit: float) -> Summary:
    task = functools.partial(_left_to_summary, effects=Effects(columns.origin, effects, n_first), limit=limit)
    return rows.total(task, Summary.merge).replace(sizes=sizes_behind(columns, effects))


def _is_delicate(summary: Summary, columns: ColumnSums) -> bool:
    n_inputs = summary.size - 1
    left = np.r_[summary.moments.centred[1 : summary.size], summary.residual]
    shares = np.divide(left, columns.centred, out=np.ones(len(left)), where=columns.centred > 0)
    weakest = shares[:n_inputs].min(initial=1.0) / math.sqrt(summary.growth)
    is_safe = weakest >= _DELICATE_DIRECTION and shares[n_inputs:].min() >= _DELICATE_RESIDUAL
    return not (is_safe and summary.clearly_independent)


def _sums_of_rest(problem: Problem, effects: Effects) -> ColumnSums:
    return column_sums(problem, all_as_inputs(problem, effects))


def partial_out(rows: Pieces, system: LevelSystem, columns: ColumnSums, limit: float) -> Within:
    """An error in the effects enters the slopes only squared, so they are corrected only where little is left."""
    n_first = system.crossings.sizes[0]

    def rest(effects: np.ndarray, exact: bool) -> Pieces:
        return rows.mapped(
            functools.partial(within_problem, effects=Effects(columns.origin, effects, n_first), exact=exact)
        )

    effects = system.solve(columns.sums, columns.centred)
    summary = summary_of_rest(rows, columns, effects, n_first, limit)
    if not _is_delicate(summary, columns):
        return Within(effects, summary, rest(effects, exact=False), is_exact=False)

    task = functools.partial(_sums_of_rest, effects=Effects(columns.origin, effects, n_first))
    left = rows.total(task, ColumnSums.merge).about(np.zeros(len(columns.origin)))
    effects = effects + system.solve(left.sums, left.uncentred)
    exact = rest(effects, exact=True)
    twice = np.r_[: len(columns.origin), summary.size - 1 : len(columns.origin)]
    sizes = Sizes(*(norms[twice] for norms in sizes_behind(columns, effects)))
    return Within(effects, summarise_pieces(exact, HOUSEHOLDER_ONLY).replace(sizes=sizes), exact, is_exact=True)
