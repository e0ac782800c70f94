"""A ridge beside eliminated terms. Each function gives a point, the residual norms and the method that ran."""

import math

import numpy as np

from ...core.design import Dense
from ...core.problem import Problem
from ...core.solution import Model
from ...core.summary import Summary
from ...passes.summarise import STREAM_LIMIT, summarise
from ..direct import residual_at, solve_summary
from .elimination import Elimination
from .levelled import Levelled
from .partialling import summary_of_rest


def penalised_on_summary(fit: Levelled, summary: Summary, method: str) -> tuple[np.ndarray, np.ndarray, str]:
    """For absorbed terms beside listed ones that all have a factor."""
    solution = solve_summary(summary, fit.model._replace(intercept=True), method=method)
    return (
        fit.best_point(solution.theta[1:]),
        solution.residual,
        solution.method,
    )


def penalised(fit: Levelled, method: str) -> tuple[np.ndarray, np.ndarray, str]:
    """The penalty on the levels joins the elimination, and what it costs the numeric columns joins their rows."""
    crossings, ridge, p = fit.crossings, fit.model.ridge, fit.n_inputs
    penalty, terms = np.zeros(len(crossings.weights)), list(range(len(fit.design.terms)))
    for t, term in enumerate(fit.design.terms):
        if term.first is not None:
            penalty[crossings.of(t)] = ridge
            penalty[crossings.of(t).start] = math.inf if term.has_baseline else ridge
    has_constant = fit.model.intercept or bool(fit.absorbed)
    columns = fit.columns if has_constant else fit.columns.about(np.zeros(len(fit.columns.origin)))
    elimination = Elimination(crossings, terms + [crossings.constant] * fit.model.intercept, penalty)
    effects = np.zeros(columns.sums.shape)
    norms = columns.centred if has_constant else columns.uncentred
    effects[elimination.levels] = elimination.solve(columns.sums[elimination.levels], norms)

    rest = summary_of_rest(fit.rows, columns, effects, crossings.sizes[0], STREAM_LIMIT)
    shrunk = math.sqrt(ridge) * effects[penalty == ridge]
    penalty_rows = summarise(Problem(Dense([shrunk[:, :p]], len(shrunk)), shrunk[:, p:], None), STREAM_LIMIT)
    solution = solve_summary(rest.merge(penalty_rows), Model(False, ridge), method=method)
    point = fit.point(effects, solution.theta[1:])
    moved = columns.origin - fit.columns.origin
    point[len(effects) - 1] += moved[p:] - moved[:p] @ solution.theta[1:]
    return point, residual_at(rest.through_origin(), solution.theta[1:]), solution.method
