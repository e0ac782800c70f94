"""From rows, in memory or in pieces, to a penalised solution."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...core.design import Sparse
from ...core.problem import Problem
from ...core.solution import Model, Solution, Validation
from ...core.summary import Summary
from ...errors import BadRowError
from ...passes.folds import HeldRows, held_rows, require_all_folds
from ...passes.gram import LAPACK_CHOLESKY
from ...passes.pieces import Pieces
from ...passes.summarise import RESUME_LIMIT, factor_floats, first_pass, summary_after
from ...support import memory
from .. import costs
from ..coded import coded_summary
from ..direct import with_sharp_residual
from ..route import keeps_codes
from .large import Large, stored
from .search import Path, Search, choose, folds_of_rows, folds_of_summaries
from .summarised import Summarised


class Outcome(NamedTuple):
    """The model has the chosen penalty, if there was a search."""

    model: Model
    solution: Solution
    validation: Validation | None = None
    path: Path | None = None


def _begun(model: Model, problem: Problem) -> Callable[[], Summary]:
    """Make the first pass, and return the rest of the work."""
    coded = problem.design.coded()
    if coded and coded.n_indicators <= costs.MOST_FACTORED_LEVELS and keeps_codes(coded, model):
        return functools.partial(coded_summary, Pieces.of(problem), model)
    panels, gram = first_pass(problem.expanded())
    return lambda: with_sharp_residual(summary_after(panels, gram, RESUME_LIMIT), panels.problem)


def _summary(model: Model, problem: Problem) -> Summary:
    return _begun(model, problem)()


def _fold_summaries(model: Model, held: HeldRows, problem: Problem, first: int) -> dict[Any, Summary]:
    folds = held(problem, first)
    what = f"A summary of {problem.n_features:,} columns for each of {len(folds):,} folds"
    memory.require(3 * len(folds) * problem.width**2, what, "Use fewer folds.")
    try:
        if problem.width < LAPACK_CHOLESKY or isinstance(problem.design, Sparse):
            return {key: _summary(model, problem.take(rows)) for key, rows in folds.items()}
        # LAPACK's threads spin after a factor, and would slow the next fold's pass.
        begun = {key: _begun(model, problem.take(rows)) for key, rows in folds.items()}
        return {key: begun.pop(key)() for key in folds}
    except BadRowError:
        problem.require_valid()  # which counts the rows from the start
        raise


def _merged(first: dict[Any, Summary], later: dict[Any, Summary]) -> dict[Any, Summary]:
    return first | {key: first[key].merge(part) if key in first else part for key, part in later.items()}


def fit_pieces(rows: Pieces, is_numeric: Callable[[int], np.ndarray], model: Model, search: Search | None) -> Outcome:
    """In one pass. `is_numeric` marks so many features, and is asked only after it."""
    if not search:
        summary = rows.total(functools.partial(_summary, model), Summary.merge)
        return Outcome(model, Summarised(summary, is_numeric(summary.size - 1), model).solve(model))
    task = functools.partial(_fold_summaries, model, held_rows(rows, search.folding))
    if search.folding.is_by_turns:
        parts = list(rows.total_with_starts(task, _merged).values())
    else:
        parts = list(rows.total(functools.partial(task, first=0), _merged).values())
    require_all_folds(len(parts), search.folding)
    return Outcome(*choose(*folds_of_summaries(parts, is_numeric(parts[0].size - 1), model), search))


def summary_pays(problem: Problem) -> bool:
    (n, d), coded = problem.design.shape, problem.design.coded()
    is_sparse = isinstance(problem.design, Sparse) or (coded and coded.n_indicators > coded.numeric.shape[1])
    if d <= costs.NARROW or d > n:
        return d <= costs.NARROW
    return d <= costs.MOST_FACTORED_LEVELS if is_sparse else memory.fits(factor_floats(d, d))


def fit_problem(
    problem: Problem, is_numeric: Callable[[int], np.ndarray], model: Model, search: Search | None
) -> Outcome:
    if summary_pays(problem):
        return fit_pieces(Pieces.of(problem), is_numeric, model, search)
    problem, numeric = stored(problem), is_numeric(problem.n_features)
    if not search:
        return Outcome(model, Large(problem, numeric, model).solve(model))
    held = list(held_rows(Pieces.of(problem), search.folding)(problem, 0).values())
    require_all_folds(len(held), search.folding)
    return Outcome(*choose(*folds_of_rows(problem, held, numeric, model), search))
