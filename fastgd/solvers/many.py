"""Many small fits: all in float64, and again in double-double those for which that is not enough."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy  # its submodules load on first use

from ..core.design import Dense
from ..core.layout import Figures, Layout
from ..core.problem import Problem
from ..core.significance import FAR_BEYOND_CHANCE, UNLIKELY
from ..core.solution import Model
from ..core.summary import arithmetic_noise
from ..inputs.integers import LARGE, LargeIntegers
from ..kernels.many.batch import NEEDS_DIGITS, NEEDS_RANGE, Results, Rule
from ..kernels.triangular import EPS
from ..passes.gram import NoWeightError
from ..passes.many import PAIRS, entries, fit_all, whole_in_each
from ..support import memory

MOST_COLUMNS = 200
OUT_OF_RANGE = "X, y or the weights hold values beyond 1e±70, whose products leave float64. Rescale them"
_MOST_DOF = 2000  # beyond which the t distribution hardly changes
_NO_TABLE = np.empty(0)


class Request(NamedTuple):
    """What is asked of every fit."""

    model: Model
    stderr: bool
    min_rows: int = 1


@functools.cache
def _critical_squares(chance: float) -> np.ndarray:
    return scipy.special.stdtrit(np.arange(1, _MOST_DOF), chance / 2) ** 2


def rule_of(request: Request, precision: np.ndarray) -> Rule:
    """For sums in float64, which judge no rank."""
    width, intercept, ridge = len(precision) + 2, request.model.intercept, request.model.ridge
    precisions, rounding = np.concatenate([[EPS], precision, [EPS]]), arithmetic_noise(len(precision))
    penalty = np.full(width, ridge)
    return Rule(
        entries(width), precisions, rounding, intercept, ridge > 0, penalty, request.min_rows, _NO_TABLE, _NO_TABLE
    )


def judging(rule: Rule, is_whole: np.ndarray) -> Iterator[tuple[Rule, np.ndarray]]:
    """Rules for sums in double-double, each with its fits. A column that is whole in a fit is exact there."""
    rule = rule._replace(unlikely=_critical_squares(UNLIKELY), beyond_chance=_critical_squares(FAR_BEYOND_CHANCE))
    if not is_whole.any():
        yield rule, np.arange(len(is_whole))
        return
    patterns, kinds = np.unique(is_whole, axis=0, return_inverse=True)
    by_kind = np.split(np.argsort(kinds.ravel(), kind="stable"), np.cumsum(np.bincount(kinds.ravel()))[:-1])
    for pattern, fits in zip(patterns, by_kind, strict=True):
        yield rule._replace(precision=np.where(np.pad(pattern, 1), EPS, rule.precision)), fits


def _require_kept_apart(integers: np.ndarray) -> None:
    """Any two neighbours may make up a fit, so the least gap is what float64 must resolve."""
    for column in integers.T[np.abs(integers[0], dtype=np.float64) >= LARGE]:
        values = np.unique(column)
        if len(values) > 1:
            nearest = int(np.diff(values).argmin())
            LargeIntegers.of({"some of the fits": values[nearest : nearest + 2]}).require_innocent()


def stored(problem: Problem) -> Problem:
    """With columns that the kernels can read where they lie."""
    design = problem.design
    if design.shape[1] > MOST_COLUMNS:
        limit = f"Groups and windows take at most {MOST_COLUMNS} columns, not {design.shape[1]:,}"
        raise ValueError(f"{limit}. Call fit for each of them")
    for part in (*(design.parts or ()), problem.y):
        if part.dtype == np.int64:
            _require_kept_apart(part)
    if design.parts is not None:
        return problem
    dense = Dense([design.dense()], problem.n_rows, design.named)
    return problem.with_design(dense.with_precision(design.precision))


def weightless(problem: Problem) -> np.ndarray | None:
    """A mask of the rows of weight zero, if there are any. No sum meets their bad values, so those are sought here."""
    if problem.weights is None or problem.weights.min(initial=1) > 0:
        return None
    problem.require_valid()
    if not problem.weights.any():
        raise NoWeightError
    return problem.weights == 0


def each_target(problem: Problem) -> list[Problem]:
    return [Problem(problem.design, column[:, None], problem.weights) for column in problem.y.T]


def blank_figures(n_rows: np.ndarray, n_features: int, n_targets: int, request: Request) -> Figures:
    """Fits of no rows are NaN already."""
    shape = n_targets, len(n_rows), n_features + request.model.intercept
    what = f"The result of {len(n_rows):,} fits"
    memory.require((1 + request.stderr) * np.prod(shape, dtype=float), what, "Use fewer rows or columns.")
    new = np.empty if n_rows.all() else functools.partial(np.full, fill_value=np.nan)
    stderr = new(shape) if request.stderr else None
    return Figures(new(shape), stderr, new(shape[:2]), np.zeros(len(n_rows), np.int32), n_rows)


def results_for(figures: Figures, t: int) -> Results:
    """Views of one target's figures. After the first, the rank is an array of its own."""
    stderr = figures.theta[t, :0] if figures.stderr is None else figures.stderr[t]
    rank = np.zeros_like(figures.rank) if t else figures.rank
    return Results(figures.theta[t], stderr, figures.r2[t], rank, np.zeros(len(rank), np.uint8))


def _in_both_precisions(problem: Problem, layout: Layout, rule: Rule, results: Results) -> np.ndarray:
    """Returns the fits whose sums are out of range."""
    fit_all(problem, layout, rule, results, np.float64)
    if not results.verdict.any():
        return np.empty(0, int)
    verdicts = layout.of_fits(results.verdict)
    out_of_range = np.flatnonzero(verdicts == NEEDS_RANGE)
    if len(doubtful := np.flatnonzero(verdicts == NEEDS_DIGITS)):
        layout = layout.only(doubtful)
        for own_rule, fits in judging(rule, whole_in_each(problem, layout)):
            fit_all(problem, layout.only(fits), own_rule, results, PAIRS)
    return out_of_range


def _in_units_of(problem: Problem, rows: np.ndarray) -> tuple[Problem, np.ndarray]:
    """A copy in which these rows are of size 1, and the power of two that each column of [X | y] was divided by."""
    values = np.column_stack([problem.design.rows(0, problem.n_rows), problem.y, np.ones(problem.n_rows)])
    values[:, -1] = 1.0 if problem.weights is None else problem.weights
    powers = np.frexp(np.abs(values[rows]).max(axis=0))[1]
    with np.errstate(over="ignore"):
        scaled = np.ldexp(values, -powers)
    scaled[(scaled == 0) & (values != 0)] = np.nan  # or the fits of such rows would take them for zero
    design = Dense([scaled[:, :-2]], problem.n_rows).with_precision(problem.design.precision)
    return Problem(design, scaled[:, -2:-1], scaled[:, -1]), powers[:-1]


def _in_other_units(problem: Problem, layout: Layout, rule: Rule, results: Results) -> None:
    """Each round takes its units from the first fit that is left, and settles all those that are like it."""
    while len(layout.starts):
        scaled, powers = _in_units_of(problem, layout.rows(0))
        left = _in_both_precisions(scaled, layout, rule, results)
        if rule.is_penalised or 0 in left:
            raise ValueError(OUT_OF_RANGE)
        done = np.delete(layout.places, left)
        back = powers[-1] - np.append([0] * rule.intercept, powers[:-1]).astype(int)
        for figures in (results.theta, results.stderr) if len(results.stderr) else (results.theta,):
            figures[done] = np.ldexp(figures[done], back)
        layout = layout.only(left)


def solve_many(problem: Problem, layout: Layout, request: Request) -> Figures:
    """The layout must leave out the rows of weight zero."""
    n_rows = layout.stops - layout.starts
    if len(layout.places):
        n_rows, counts = np.zeros(layout.n_fits, n_rows.dtype), n_rows
        n_rows[layout.places] = counts
    problem = stored(problem)
    figures = blank_figures(n_rows, problem.n_features, problem.y.shape[1], request)
    rule = rule_of(request, problem.design.precision)
    for t, single in enumerate(each_target(problem)):
        results = results_for(figures, t)
        if len(out_of_range := _in_both_precisions(single, layout, rule, results)):
            problem.require_valid()
            _in_other_units(single, layout.only(out_of_range), rule, results)
        if t:
            np.maximum(figures.rank, results.rank, out=figures.rank)
    return figures
