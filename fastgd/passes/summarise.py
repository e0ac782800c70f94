"""Build a problem's summary: from the Gram matrix where that is accurate enough, else by Householder QR."""

import functools
from collections.abc import Iterable

import numpy as np

from ..core.design import Dense
from ..core.problem import Problem, Tally, scratch
from ..core.summary import Summary, fold
from ..errors import Message, Option
from ..kernels.gram import TILE, add_gram
from ..kernels.householder import add_householder
from ..kernels.panel import BLIND_SCALE, fill_panel, guess_frame
from ..kernels.triangular import EPS, cholesky, unscale
from ..support import memory
from ..support.progress import progress_bar

# The relative error of a Gram matrix, for each unit of squared condition number.
DOUBLE_ERROR = 16 * EPS
SINGLE_ERROR = 1e-6  # reached by columns of few distinct values, whose rounding errors do not cancel
# The error that a factor may have. Refinement repairs θ, but standard errors are read from the factor.
GRAM_LIMIT = 1e-8
SINGLE_LIMIT = 1.5e-5  # standard errors feel half of it
RESUME_LIMIT = 1e-10  # for a fit that rows may be added to; the bound is about 100 times the true error
STREAM_LIMIT = 100 * DOUBLE_ERROR  # here a Gram matrix is still as accurate as Householder QR

_WORST_DRIFT = 100
_LAPACK_CHOLESKY = 300  # from these sizes on, LAPACK's blocking wins
_LAPACK_QR = 250
_LAPACK_ROWS = 2048  # of one fold. Its sums run that long in one piece, so they count towards the depth


class NoWeightError(ValueError):
    """No row has positive weight."""


def factor_floats(size: int, width: int) -> int:
    """The peak memory of a summary and its solution."""
    return 8 * size * width


def _guess(problem: Problem) -> np.ndarray:
    frame = np.zeros((2, problem.width))
    pieces = problem.tables(0, problem.n_rows)  # holds the block that the table points into
    guess_frame(*next(pieces), frame)
    return frame


def _frame_from_extremes(problem: Problem) -> np.ndarray:
    """A frame under which no sum overflows, for data whose outliers the sample missed."""
    frame = np.zeros((2, problem.width))
    largest = np.zeros(problem.width)
    for start, stop in problem.design.ranges():
        roots = np.ones(stop - start) if problem.weights is None else np.sqrt(problem.weights[start:stop])
        block = np.column_stack([np.ones_like(roots), problem.design.rows(start, stop), problem.y[start:stop]])
        with np.errstate(over="ignore"):
            largest = np.maximum(largest, np.abs(block * roots[:, None]).max(axis=0))
    if largest.max() > 1e300:
        raise ValueError("X, y or sample_weight holds values beyond 1e300, where sums overflow. Rescale them")
    frame[1] = np.ldexp(1.0, -np.maximum(np.frexp(largest)[1], -1000))
    return frame


def _summary(problem: Problem, frame: np.ndarray, size: int, tally: Tally, weight: float, depth: int) -> Summary:
    factor, residual = np.zeros((size, problem.width)), np.empty(problem.width - size)
    unscale(tally.sums, frame, factor, residual)
    weight = float(tally.n_rows) if problem.weights is None else float(weight / frame[1, 0] / frame[1, 0])
    return Summary(frame[0], factor, residual, weight, tally.n_rows, problem.design.precision, depth)


def _lapack_cholesky(gram: np.ndarray, size: int, width: int) -> bool:
    """The `cholesky` kernel, for wide problems."""
    from scipy.linalg.lapack import dpotrf, dtrtrs

    diagonal = np.arange(size)
    constant = diagonal[gram[diagonal, diagonal] == 0]
    gram[constant, constant] = 1.0
    lower, failed = dpotrf(gram[:size, :size].T, lower=True, clean=False)
    if not failed:
        gram[:size, size:width] = dtrtrs(lower, gram[:size, size:width], lower=True)[0]
        gram[-1, size:width] -= np.sum(gram[:size, size:width] ** 2, axis=0)
        gram[:size, :size] = lower.T
    gram[constant, constant] = 0.0
    return not failed and bool(np.isfinite(lower.diagonal()).all() and np.isfinite(gram[-1, size:width]).all())


def _by_gram(problem: Problem, frame: np.ndarray, size: int, single: bool) -> tuple[Summary | None, np.ndarray]:
    """The summary, unless Cholesky breaks down, and the sums as it left them."""
    width = problem.width
    tally, *others = problem.sweep(
        add_gram,
        (frame, size),
        (2, size + TILE, width + TILE),
        work_per_row=width * (0.5 + size / (80 if single else 40)),
        height=1024 if single else 256 if width < 40 else 512,
        dtype=np.float32 if single else np.float64,
    )
    tally.sums = tally.sums[0]
    for other in others:
        tally.n_rows += other.n_rows
        with np.errstate(invalid="ignore", over="ignore"):
            tally.sums += other.sums[0]
    if tally.n_rows == 0:
        problem.require_valid()
        raise NoWeightError("sample_weight is zero in every row, so there is nothing to fit")
    weight = tally.sums[0, 0]
    if not (cholesky if size < _LAPACK_CHOLESKY else _lapack_cholesky)(tally.sums, size, width):
        return None, tally.sums
    summary = _summary(problem, frame, size, tally, weight, 0)
    summary.gram_error = (SINGLE_ERROR if single else DOUBLE_ERROR) * summary.growth * (1 + summary.drift)
    return summary, tally.sums


def _recentred(frame: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """The frame with its origin at the means, which the first row of the sums gives even after a breakdown."""
    frame = frame.copy()
    frame[0, 1:] += sums[0, 1 : frame.shape[1]] / sums[0, 0] * (frame[1, 0] / frame[1, 1:])
    return frame


def _lapack_householder(problem: Problem, frame: np.ndarray, size: int) -> Tally:
    """The `add_householder` pass, for wide problems."""
    width = problem.width
    tally = Tally((size + 1, width))
    panel, weights, height = scratch.panel(width, _LAPACK_ROWS, np.float64)
    with progress_bar(problem.n_rows, "row") as report:
        for table, start, stop in problem.tables(0, problem.n_rows):
            for first in range(start, stop, height):
                rows = min(height, stop - first)
                tally.n_rows += fill_panel(table, first, rows, frame, weights, panel)
                tally.sums[:size], left = fold(tally.sums[:size], panel[:width, :rows].T)
                tally.sums[-1, size:] += left**2
                report(rows)
    return tally


def _by_householder(problem: Problem, frame: np.ndarray, size: int) -> Summary:
    width = problem.width
    height = 256 if width < 64 else 128
    depth = problem.n_rows // height
    if size < _LAPACK_QR:
        shape = size + 1, width + TILE
        tallies = problem.sweep(
            add_householder, (frame, size), shape, work_per_row=width * (1 + size / 5), height=height
        )
    else:
        tallies = [_lapack_householder(problem, frame, size)]
        depth += min(problem.n_rows, _LAPACK_ROWS)
    parts = (_summary(problem, frame, size, tally, tally.sums[0, 0] ** 2, depth) for tally in tallies if tally.n_rows)
    return Summary.merge(*parts)


def summarise(problem: Problem, limit: float = GRAM_LIMIT, *, size: int | None = None) -> Summary:
    """A summary whose `gram_error` is within `limit`; a limit of zero asks for Householder QR.

    With a `size`, only that many columns of [1 | X] are factored, and the rest count as targets.
    """
    size = size or 1 + problem.n_features
    if size > _LAPACK_CHOLESKY:
        remedy = Message("Use ", Option("method", "cg"), " or ", Option("method", "auto"), ", which need none.")
        memory.require(factor_floats(size, problem.width), f"A dense factor of {size - 1:,} columns", remedy)
    frame = _guess(problem)
    summary, sums = _by_gram(problem, frame, size, single=False)
    if summary is None and not np.isfinite(sums[:, : problem.width][np.r_[:size, -1]]).all():
        problem.require_valid()
        frame = _frame_from_extremes(problem)
        frame = _recentred(frame, _by_gram(problem, frame, size, single=False)[1])
        summary, sums = _by_gram(problem, frame, size, single=False)
    if summary is not None and summary.drift > _WORST_DRIFT:
        frame = _recentred(frame, sums)
        summary, sums = _by_gram(problem, frame, size, single=False)
    if summary is not None and summary.gram_error <= limit and summary.clearly_independent:
        return summary
    return _by_householder(problem.trusting_whole_numbers(), _recentred(frame, sums), size)


def summarise_pieces(pieces: Iterable[Problem], limit: float) -> Summary:
    """`summarise` for the rows of all the pieces. Each is done with before the next is drawn."""
    return functools.reduce(Summary.merge, (summarise(piece, limit) for piece in pieces))


def _in_single(problem: Problem) -> Summary | None:
    frame = _guess(problem)
    if frame[1].max() >= BLIND_SCALE * frame[1, 0]:
        return None
    summary, _ = _by_gram(problem, frame, 1 + problem.n_features, single=True)
    return summary if summary and summary.gram_error <= SINGLE_LIMIT and summary.clearly_independent else None


def summarise_roughly(problem: Problem) -> Summary | None:
    """A summary from a float32 Gram matrix, at twice the speed, if refinement can repair it.

    A corner of X goes first, so that correlated columns seldom cost a wasted pass.
    """
    corner = problem.design.rows(0, min(problem.n_rows, 1024))[:, :64]
    trial = Problem(Dense([corner], len(corner)), problem.y[: len(corner), :1], None)
    return _in_single(trial) and _in_single(problem)
