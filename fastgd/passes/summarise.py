"""Build a problem's summary: from the Gram matrix where that is accurate enough, else by Householder QR."""

import functools

import numpy as np

from ..core.design import Dense
from ..core.problem import Problem
from ..core.summary import Summary
from ..errors import Message, Option
from ..kernels.panel import BLIND_SCALE
from ..support import memory
from .gram import DOUBLE, LAPACK_CHOLESKY, SINGLE, by_gram
from .householder import by_householder
from .panels import Panels
from .pieces import Pieces
from .rescaling import from_extremes, from_samples, recentred

# The error that a factor may have. Refinement repairs θ, but standard errors are read from the factor.
GRAM_LIMIT = 1e-8
SINGLE_LIMIT = 1.5e-5  # standard errors feel half of it
RESUME_LIMIT = 1e-10  # for a fit that rows may be added to; the bound is about 100 times the true error
STREAM_LIMIT = 100 * DOUBLE.error  # here a Gram matrix is still as accurate as Householder QR
HOUSEHOLDER_ONLY = 0.0  # a limit that no Gram matrix meets

_WORST_DRIFT = 100


def factor_floats(size: int, width: int) -> int:
    """The peak memory of a summary and its solution."""
    return 8 * size * width


def summarise(problem: Problem, limit: float = GRAM_LIMIT, *, size: int | None = None) -> Summary:
    """A summary whose `gram_error` is within `limit`.

    With a `size`, only that many columns of [1 | X] are factored, and the rest count as targets.
    """
    size = size or 1 + problem.n_features
    if size > LAPACK_CHOLESKY:
        remedy = Message("Use ", Option("method", "cg"), " or ", Option("method", "auto"), ", which need none.")
        memory.require(factor_floats(size, problem.width), f"A dense factor of {size - 1:,} columns", remedy)
    panels = Panels(problem)
    rescaling = from_samples(panels)
    summary, sums = by_gram(panels, rescaling, size)
    if summary is None and not np.isfinite(sums[:, : problem.width][np.r_[:size, -1]]).all():
        problem.require_valid()
        rescaling = from_extremes(problem)
        rescaling = recentred(rescaling, by_gram(panels, rescaling, size)[1])
        summary, sums = by_gram(panels, rescaling, size)
    if summary is not None and summary.drift > _WORST_DRIFT:
        rescaling = recentred(rescaling, sums)
        summary, sums = by_gram(panels, rescaling, size)
    if summary is not None and summary.gram_error <= limit and summary.clearly_independent:
        return summary
    trusted = problem.trusting_whole_numbers()
    return by_householder(panels if trusted is problem else Panels(trusted), recentred(rescaling, sums), size)


def summarise_pieces(pieces: Pieces, limit: float) -> Summary:
    """`summarise` for the rows of all the pieces."""
    return pieces.total(functools.partial(summarise, limit=limit), Summary.merge)


def _in_single(problem: Problem) -> Summary | None:
    panels = Panels(problem)
    rescaling = from_samples(panels)
    if rescaling.scale.max() >= BLIND_SCALE * rescaling.scale[0]:
        return None
    summary, _ = by_gram(panels, rescaling, 1 + problem.n_features, SINGLE)
    return summary if summary and summary.gram_error <= SINGLE_LIMIT and summary.clearly_independent else None


def summarise_roughly(problem: Problem) -> Summary | None:
    """A summary from a float32 Gram matrix, at twice the speed, if refinement can repair it.

    A corner of X goes first, so that correlated columns seldom cost a wasted pass.
    """
    corner = problem.design.rows(0, min(problem.n_rows, 1024))[:, :64]
    trial = Problem(Dense([corner], len(corner)), problem.y[: len(corner), :1], None)
    return _in_single(trial) and _in_single(problem)
