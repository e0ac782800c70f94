"""Iterative refinement: correct a solution from its residual on the stored data, as far as that is needed."""

import functools
import math

import numpy as np

from ..core.problem import Problem
from ..core.summary import Summary
from ..inputs.features import Mapped
from ..kernels.refinement import correct
from ..kernels.residual import add_exact_gradient, add_plain_gradient
from ..kernels.triangular import EPS
from ..passes.pieces import Pieces
from ..passes.summarise import DOUBLE_ERROR, GRAM_LIMIT

_GOAL = 5e-13  # relative error of θ on scaled columns
_RSS_GOAL = 1e-8
# A pass over a small problem costs microseconds, so it is made sooner, and then goes on to the last digit.
_SMALL_FLOATS = 20_000
_SMALL_GOAL, _SMALL_RSS_GOAL, _LAST_DIGIT = 1e-13, 1e-10, 1e-17
_MOST_PASSES = 10


@functools.lru_cache(maxsize=8)
def _identity_frame(width: int) -> np.ndarray:
    return np.array([np.zeros(width), np.ones(width)])


def _gradient(problem: Problem, origin: np.ndarray, moments: np.ndarray, theta: np.ndarray, exact: bool) -> np.ndarray:
    """The sums of a residual pass, in parts whose exact total is wanted."""
    width = problem.width
    _, k, size = theta.shape
    tallies = problem.sweep(
        add_exact_gradient if exact else add_plain_gradient,
        (_identity_frame(width) if exact else np.array([origin, np.ones(width)]), origin, moments, theta),
        (2, k, size + 1),
        work_per_row=width + k * size * (1.0 if exact else 0.2),
        height=256,
    )
    return tallies[0].sums if len(tallies) == 1 else np.concatenate([tally.sums for tally in tallies])


def _unrounded_gradient(problem: Problem, design: Mapped, summary: Summary, theta: np.ndarray) -> np.ndarray:
    """The same for features that were rounded: their rounding errors join X as columns with the same θ."""
    size = summary.size
    twice = np.r_[:size, 1:size]
    parts = _gradient(
        problem.with_design(design.with_rounding_errors()),
        np.insert(summary.origin, size, np.zeros(size - 1)),
        summary.moments.table.take(np.r_[twice, size : problem.width], axis=1),
        theta.take(twice, axis=2),
        exact=True,
    )
    errors = np.pad(parts[..., size:-1], [(0, 0), (0, 0), (1, 1)])
    return np.ascontiguousarray(np.concatenate([parts[..., np.r_[:size, -1]], errors]))


def _gradient_of_all(rows: Pieces, summary: Summary, theta: np.ndarray, exact: bool) -> np.ndarray:
    """One pass. The pieces' sums stay apart, as they cancel, and only `correct` adds them exactly."""
    parts = []
    for piece in rows.read():
        if exact and isinstance(piece.design, Mapped) and piece.design.features.has_rounding_errors:
            parts.append(_unrounded_gradient(piece, piece.design, summary, theta))
        else:
            parts.append(_gradient(piece, summary.origin, summary.moments.table, theta, exact))
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def residual_is_blurred(summary: Summary, goal: float = _RSS_GOAL) -> bool:
    """Whether the fit is so close that a Gram matrix, which finds the residual by subtraction, lost it."""
    return (summary.gram_error or DOUBLE_ERROR) > goal * summary.closeness**2


def refine(
    rows: Pieces,
    summary: Summary,
    factor: np.ndarray,
    ridge: float,
    sensitivity: float,
    theta: np.ndarray,
    out: np.ndarray,
) -> np.ndarray | None:
    """Improve `theta`, and its export `out`, in place. Returns the residual norms if it made a pass.

    `factor` is the summary's, with the ridge folded in.
    """
    rounded = rows.features is not None and rows.features.has_rounding_errors
    condition = math.sqrt(summary.growth)
    contraction = summary.gram_error + condition * (summary.blur if rounded else summary.rounding)
    small = rows.n_rows * len(summary.origin) * theta.shape[1] <= _SMALL_FLOATS
    # What float64 sums leave of θ. Householder QR shares the bound where the residual is large.
    floor = DOUBLE_ERROR * summary.growth * (1 + summary.drift) + (contraction if rounded else 0.0)
    exact = floor * sensitivity > _GOAL
    if small:
        exact = floor * sensitivity > _SMALL_GOAL or residual_is_blurred(summary, _SMALL_RSS_GOAL)
    if not (exact or summary.gram_error > GRAM_LIMIT or residual_is_blurred(summary)):
        return None

    residual, work = np.empty(theta.shape[1]), np.empty((1, summary.size + 1))
    previous = math.inf
    for _ in range(_MOST_PASSES):
        parts = _gradient_of_all(rows, summary, theta, exact)
        moved = correct(factor, summary.origin, summary.moments.table, ridge, parts, theta, out, residual, work)
        if summary.gram_error > GRAM_LIMIT:  # float32 errors that line up show in a large first correction
            contraction = max(contraction, 30 * moved)
        settled = moved * contraction * condition * sensitivity <= (_LAST_DIGIT if small else _GOAL)
        # The residual was found by subtracting this step's share, which is only as good as the factor.
        spread = summary.moments.centred[summary.size :]
        measured = moved <= 4 * EPS or np.all(moved * math.sqrt(contraction / _RSS_GOAL) * spread <= residual)
        if (settled and measured) or moved > previous / 2:
            break
        previous = moved
    return residual
