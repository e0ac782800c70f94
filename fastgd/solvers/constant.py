"""Whether the columns add up to a constant, for fits that have neither an intercept nor a factor to tell."""

import math

import numpy as np

from ..core.design import Dense
from ..core.problem import Problem
from ..core.solution import DEFAULT_TOL, Model, Solution
from .cg import fits_by_cg

_FITTED = 1e-6  # the share of a constant that may be left over


def _fits_ones(problem: Problem, weight: float) -> bool:
    ones = Problem(problem.design.expanded(), np.ones((problem.n_rows, 1)), problem.weights)
    return bool(fits_by_cg(ones, Model(False, 0.0), DEFAULT_TOL)[0] <= _FITTED * math.sqrt(weight))


def _spans_constant(problem: Problem, solution: Solution) -> bool:
    if solution.rank == solution.moments.n_rows:
        return True
    count = 4 * problem.n_features + 50
    if problem.design.n_entries > 2 * count * problem.n_features:  # a few rows usually rule it out, for less work
        rows = problem.design.rows(0, count)
        rows = rows if problem.weights is None else rows[problem.weights[:count] > 0]
        if len(rows) and not _fits_ones(Problem(Dense([rows], len(rows)), rows[:, :1], None), len(rows)):
            return False
    return _fits_ones(problem, solution.moments.weight)


def with_constant_judged(solution: Solution, problem: Problem, model: Model) -> Solution:
    if model.intercept or solution.summary:
        return solution
    return solution._replace(spans_constant=_spans_constant(problem, solution))
