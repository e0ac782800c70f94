"""Means and norms of columns, at O(N·d), for routes that build no factor."""

from functools import singledispatch

import numpy as np

from ..core.design import Dense, Design, Sparse, csr_arrays
from ..core.problem import Problem
from ..core.summary import Moments, Summary, arithmetic_noise, with_features
from ..errors import BadRowError
from ..kernels.sparse import add_stored_moments
from .gradient import summed
from .summarise import summarise


def target_summary(problem: Problem) -> Summary:
    """The summary of [1 | y]."""
    try:
        return summarise(problem.with_design(Dense([], problem.n_rows)))
    except BadRowError:
        problem.require_valid()  # the whole problem knows the columns' names
        raise


def target_moments(problem: Problem) -> Moments:
    return target_summary(problem).moments


def column_moments(problem: Problem) -> Moments:
    """The moments of [1 | X | y]."""
    return _column_moments(problem.design, problem)


@singledispatch
def _column_moments(design: Design, problem: Problem) -> Moments:
    return summarise(problem, size=1).moments


@_column_moments.register
def _sparse_moments(design: Sparse, problem: Problem) -> Moments:
    """From the stored entries alone."""

    def sums_about(origin: np.ndarray) -> np.ndarray:
        def advance(sums: np.ndarray, start: int, stop: int) -> None:
            add_stored_moments(*csr_arrays(design.csr), weights, origin, start, stop, sums)

        return summed(problem.n_rows, 2 + 2 * design.n_entries / problem.n_rows, (len(origin), 4), advance).T

    weights = problem.weight_vector()
    targets = target_moments(problem)
    weight, n_rows = targets.weight, targets.n_rows
    count, stored, first, squares = sums_about(np.zeros(problem.n_features))
    if not np.isfinite(squares).all() or np.any((squares < 1e-305) & (first != 0)):
        design.require_finite()
        raise ValueError("X is sparse and holds values beyond 1e±150, whose squares leave float64. Rescale them")
    mean, uncentred = first / weight, np.sqrt(squares)
    centred = squares - first * mean
    if np.any(centred < 0.01 * squares):  # the subtraction cancelled, so sum again about the means
        _, _, first, squares = sums_about(mean)
        absent = np.where(count < n_rows, weight - stored, 0.0)
        offset = (first - absent * mean) / weight
        centred = squares + absent * mean**2 - weight * offset**2
        mean = mean + offset
    centred = np.sqrt(np.maximum(centred, 0.0))
    noise = 4 * design.precision * uncentred + arithmetic_noise(problem.n_features) * centred
    return with_features(targets, (mean, centred, uncentred, noise))
