"""Means and norms of columns, at O(N·d), for routes that build no factor."""

import math
from functools import singledispatch

import numpy as np

from ..core.design import Dense, Design, Sparse, csr_arrays
from ..core.problem import Problem
from ..core.summary import Moments, Summary, arithmetic_noise, with_features
from ..errors import BadRowError
from ..kernels.moments import add_moments
from ..kernels.sparse import add_stored_moments
from .gradient import summed
from .summarise import summarise

_WIDE = 2000  # columns
_LEAST_SHARE = 1e-4  # of the squares, that centring may leave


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


def _joined(targets: Moments, design: Design, mean: np.ndarray, centred: np.ndarray) -> Moments:
    uncentred = np.hypot(centred, mean * math.sqrt(targets.weight))
    noise = 4 * design.precision * uncentred + arithmetic_noise(len(mean)) * centred
    return with_features(targets, (mean, centred, uncentred, noise))


@_column_moments.register
def _dense_moments(design: Dense, problem: Problem) -> Moments:
    """About the first row that counts. Where that lies far out, or squares leave float64, panels take over."""
    if design.shape[1] >= _WIDE and len(design.parts) == 1 and (X := design.parts[0]).flags.c_contiguous:
        targets, weights = target_moments(problem), problem.weight_vector()
        origin = X[np.argmax(weights > 0) if len(weights) else 0].astype(np.float64)

        def advance(sums: np.ndarray, start: int, stop: int) -> None:
            add_moments(X, weights, origin, start, stop, sums)

        with np.errstate(over="ignore", invalid="ignore"):
            first, squares = summed(len(X), len(origin) / 2, (2, len(origin)), advance)
            offset = first / targets.weight
            centred = squares - first * offset
        is_flat = (squares == 0) & (first == 0)
        if np.all(is_flat | ((centred > _LEAST_SHARE * squares) & (squares > 1e-280) & (squares < 1e280))):
            return _joined(targets, design, origin + offset, np.sqrt(centred))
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
    mean = first / weight
    centred = squares - first * mean
    if np.any(centred < 0.01 * squares):  # the subtraction cancelled, so sum again about the means
        _, _, first, squares = sums_about(mean)
        absent = np.where(count < n_rows, weight - stored, 0.0)
        offset = (first - absent * mean) / weight
        centred = squares + absent * mean**2 - weight * offset**2
        mean = mean + offset
    return _joined(targets, design, mean, np.sqrt(np.maximum(centred, 0.0)))
