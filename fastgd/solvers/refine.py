"""Iterative refinement: correct a solution from its residual on the stored data, as far as that is needed."""

import functools
import math
import operator

import numpy as np

from ..core.design import Sparse
from ..core.problem import Problem
from ..core.summary import Moments, Summary, moments_of_columns
from ..kernels.panel import Rescaling
from ..kernels.refinement import Estimate, correct, residual_scale
from ..kernels.residual import add_exact_gradient, add_plain_gradient
from ..kernels.triangular import EPS
from ..passes.combinations import Combinations, suits_rows
from ..passes.gram import DOUBLE
from ..passes.panels import Panels
from ..passes.pieces import Pieces
from ..passes.sparse import sparse_gradient
from ..passes.summarise import GRAM_LIMIT

_GOAL = 5e-13  # relative error of θ on scaled columns
_RSS_GOAL = 1e-8
# A pass over a small problem costs microseconds, so it is made sooner, and then goes on to the last digit.
_SMALL_FLOATS = 20_000
_SMALL_GOAL, _SMALL_RSS_GOAL, _LAST_DIGIT = 1e-13, 1e-10, 1e-17
_MOST_PASSES = 10
_PANEL_HEIGHT = 256


@functools.lru_cache(maxsize=8)
def _unchanged(width: int) -> Rescaling:
    return Rescaling(np.zeros(width), np.ones(width))


def _stacked(parts: list[np.ndarray]) -> np.ndarray:
    """Sums stay apart, as they cancel, and only `correct` adds them exactly."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _plain_gradient(problem: Problem, summary: Summary, estimate: Estimate) -> np.ndarray:
    """The sums of a residual pass in float64. For a sparse X the exact ones cost less."""
    if isinstance(problem.design, Sparse):
        return _stored_gradient(problem, summary.origin, summary.moments, estimate)
    k, size = estimate.high.shape
    if suits_rows(problem, k):
        scales = np.array([residual_scale(summary.moments, size + t) for t in range(k)])
        coef = np.vstack([-estimate.high[:, 1:].T, np.eye(k)]) * scales
        sums = Combinations(problem, summary.origin[1:], coef, estimate.high[:, 0] * scales).products()
        return np.ascontiguousarray(np.delete(sums, np.s_[size:-1], axis=1))[None]
    tallies = Panels(problem).sweep(
        add_plain_gradient,
        Rescaling(summary.origin, _unchanged(problem.width).scale),
        summary.moments,
        estimate,
        sums_shape=(2, k, size + 1),
        work_per_row=problem.width + k * size * 0.2,
        height=_PANEL_HEIGHT,
    )
    return _stacked([tally.sums for tally in tallies])


def _stored_gradient(problem: Problem, origin: np.ndarray, moments: Moments, estimate: Estimate) -> np.ndarray:
    """The same in double-double."""
    if isinstance(problem.design, Sparse):
        return sparse_gradient(problem.design, problem, origin, moments, estimate)
    k, size = estimate.high.shape
    tallies = Panels(problem).sweep(
        add_exact_gradient,
        _unchanged(problem.width),
        origin,
        moments,
        estimate,
        sums_shape=(2, k, size + 1),
        work_per_row=problem.width + k * size,
        height=_PANEL_HEIGHT,
    )
    return _stacked([tally.sums for tally in tallies])


def _exact_gradient(problem: Problem, summary: Summary, estimate: Estimate) -> np.ndarray:
    """`_stored_gradient`, but the rounding errors of computed features join X as columns with the same θ."""
    unrounded = problem.design.with_rounding_errors()
    if unrounded is None:
        return _stored_gradient(problem, summary.origin, summary.moments, estimate)
    size = summary.size
    twice = np.r_[:size, 1:size]
    parts = _stored_gradient(
        problem.with_design(unrounded),
        np.insert(summary.origin, size, np.zeros(size - 1)),
        moments_of_columns(summary.moments, np.r_[twice, size : problem.width]),
        estimate._replace(high=estimate.high.take(twice, axis=1), low=estimate.low.take(twice, axis=1)),
    )
    errors = np.pad(parts[..., size:-1], [(0, 0), (0, 0), (1, 1)])
    return np.ascontiguousarray(np.concatenate([parts[..., np.r_[:size, -1]], errors]))


def residual_is_blurred(summary: Summary, goal: float = _RSS_GOAL) -> bool:
    """Whether the fit is so close that a Gram matrix, which finds the residual by subtraction, lost it."""
    return (summary.gram_error or DOUBLE.error) > goal * summary.closeness**2


def refine(
    rows: Pieces,
    summary: Summary,
    factor: np.ndarray,
    ridge: float,
    sensitivity: float,
    estimate: Estimate,
) -> np.ndarray | None:
    """Improve the estimate in place. Returns the residual norms if it made a pass.

    `factor` is the summary's, with the ridge folded in.
    """
    rounded = rows.features is not None and rows.features.has_rounding_errors
    condition = math.sqrt(summary.growth)
    contraction = summary.gram_error + condition * (summary.blur if rounded else summary.rounding)
    small = summary.n_rows * len(summary.origin) * len(estimate.high) <= _SMALL_FLOATS
    # What float64 sums leave of θ. Householder QR shares the bound where the residual is large.
    floor = DOUBLE.error * summary.growth * (1 + summary.drift) + (contraction if rounded else 0.0)
    exact = floor * sensitivity > _GOAL
    if small:
        exact = floor * sensitivity > _SMALL_GOAL or residual_is_blurred(summary, _SMALL_RSS_GOAL)
    if not (exact or summary.gram_error > GRAM_LIMIT or residual_is_blurred(summary)):
        return None

    residual, work = np.empty(len(estimate.high)), np.empty((1, summary.size + 1))
    gradient = _exact_gradient if exact else _plain_gradient
    previous = math.inf
    for _ in range(_MOST_PASSES):
        pieces = rows.total(lambda piece: [gradient(piece, summary, estimate)], operator.add)
        parts = _stacked(pieces)
        moved = correct(factor, summary.origin, summary.moments, ridge, parts, estimate, residual, work)
        if summary.gram_error > GRAM_LIMIT:  # float32 errors can line up, as a large first correction shows
            contraction = max(summary.gram_error * math.sqrt(summary.size), 30 * moved, contraction)
        settled = moved * contraction * condition * sensitivity <= (_LAST_DIGIT if small else _GOAL)
        # The residual was found by subtracting this step's share, which is only as good as the factor.
        spread = summary.moments.centred[summary.size :]
        measured = moved <= 4 * EPS or np.all(moved * math.sqrt(contraction / _RSS_GOAL) * spread <= residual)
        if (settled and measured) or moved > previous / 2:
            break
        previous = moved
    return residual
