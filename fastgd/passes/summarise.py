"""Build a problem's summary: by Cholesky where that is accurate enough, else by deflation or Householder QR."""

import functools

from ..core.design import Dense
from ..core.problem import Problem
from ..core.summary import Summary
from ..errors import Message, Option
from ..kernels.panel import BLIND_SCALE
from ..support import memory
from .deflation import MOST_DRIFT, by_deflation, deflation_may_pay
from .gram import DOUBLE, LAPACK_CHOLESKY, SINGLE, Gram, by_cholesky, gram_of
from .householder import by_householder
from .panels import Panels
from .pieces import Pieces
from .rescaling import from_extremes, from_samples

# The error that a factor may have. Refinement repairs θ, but standard errors are read from the factor.
GRAM_LIMIT = 1e-8
SINGLE_LIMIT = 1.5e-5  # standard errors feel half of it
RESUME_LIMIT = 1e-10  # for a fit that rows may be added to; the bound is about 100 times the true error
STREAM_LIMIT = 100 * DOUBLE.error  # here a Gram matrix is still as accurate as Householder QR
HOUSEHOLDER_ONLY = 0.0  # a limit that no Gram matrix meets

_WORST_DRIFT = 100
_MILD_GROWTH = 4  # up to which one pass of refinement repairs float32 sums
_ROWS_TO_SAMPLE = 64  # for each column


def factor_floats(size: int, width: int) -> int:
    """The peak memory of a summary and its solution."""
    return 8 * size * width


def first_pass(problem: Problem, size: int | None = None) -> tuple[Panels, Gram]:
    """With a `size`, only that many columns of [1 | X] will be factored, and the rest count as targets."""
    size = size or 1 + problem.n_features
    if size > LAPACK_CHOLESKY:
        remedy = Message("Use ", Option("method", "cg"), " or ", Option("method", "auto"), ", which need none.")
        memory.require(factor_floats(size, problem.width), f"A dense factor of {size - 1:,} columns", remedy)
    panels = Panels(problem)
    return panels, gram_of(panels, from_samples(panels), size)


def summarise(problem: Problem, limit: float = GRAM_LIMIT, *, size: int | None = None) -> Summary:
    """A summary whose `gram_error` is within `limit`."""
    return summary_after(*first_pass(problem, size), limit)


def summary_after(panels: Panels, gram: Gram, limit: float) -> Summary:
    """The rest of `summarise`."""
    problem, size = panels.problem, gram.size
    summary = by_cholesky(problem, gram)
    if summary is None and not gram.is_finite():
        problem.require_valid()
        gram = gram_of(panels, gram_of(panels, from_extremes(problem), size).recentred(), size)
        summary = by_cholesky(problem, gram)
    if summary is not None and summary.drift > _WORST_DRIFT:
        gram = gram_of(panels, gram.recentred(), size)
        summary = by_cholesky(problem, gram)
    if summary is not None and summary.gram_error <= limit and summary.clearly_independent:
        return summary
    if (trusted := problem.trusting_whole_numbers()) is not problem:
        panels = Panels(trusted)
    if limit > HOUSEHOLDER_ONLY and deflation_may_pay(problem, size):
        if gram.drifts_beyond(MOST_DRIFT):
            gram = gram_of(panels, gram.recentred(), size)
        if summary := by_deflation(trusted, gram, limit):
            return summary
    return by_householder(panels, gram.recentred(), size)


def summarise_pieces(pieces: Pieces, limit: float) -> Summary:
    """`summarise` for the rows of all the pieces."""
    return pieces.total(functools.partial(summarise, limit=limit), Summary.merge)


def _in_single(problem: Problem) -> Summary | None:
    panels = Panels(problem)
    rescaling = from_samples(panels)
    if rescaling.scale.max() >= BLIND_SCALE * rescaling.scale[0]:
        return None
    summary = by_cholesky(problem, gram_of(panels, rescaling, 1 + problem.n_features, SINGLE))
    return summary if summary and summary.gram_error <= SINGLE_LIMIT and summary.clearly_independent else None


def _corner(problem: Problem, n_rows: int, n_columns: int) -> Problem:
    corner = problem.design.rows(0, min(problem.n_rows, n_rows))[:, :n_columns]
    return Problem(Dense([corner], len(corner)), problem.y[: len(corner), :1], None)


def _looks_dependent(problem: Problem) -> bool:
    """From twice as many rows as columns, if that is a small share of the rows."""
    if problem.n_rows < _ROWS_TO_SAMPLE * problem.width:
        return False
    sample = _corner(problem, 2 * problem.width, problem.n_features)
    panels = Panels(sample)
    summary = by_cholesky(sample, gram_of(panels, from_samples(panels), 1 + sample.n_features))
    return summary is None or summary.gram_error > GRAM_LIMIT


def summarise_roughly(problem: Problem, pays_refined_twice: bool) -> Summary | None:
    """A summary from a float32 Gram matrix, at twice the speed, if refinement can repair it.

    Corners of X go first, so that columns that are too close seldom cost a wasted pass.
    """
    corner = _in_single(_corner(problem, 1024, 64))
    if corner is None or (corner.growth > _MILD_GROWTH and not pays_refined_twice) or _looks_dependent(problem):
        return None
    return _in_single(problem)
