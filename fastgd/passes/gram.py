"""A summary from the Gram matrix and its Cholesky factor: fast, but it squares the condition number."""

from typing import NamedTuple

import numpy as np
import scipy  # its submodules load on first use

from ..core.design import Sparse
from ..core.problem import Problem
from ..core.summary import Summary
from ..errors import Message, OptionName
from ..kernels.gram import TILE, add_gram
from ..kernels.panel import Rescaling
from ..kernels.triangular import EPS, cholesky
from .panels import Panels, Tally
from .rescaling import recentred, unscaled_summary
from .sparse import keeping_zeros, sparse_gram, sparse_gram_work

LAPACK_CHOLESKY = 512  # from this size on, LAPACK's blocking repays waking its threads
_NARROW = 40  # columns
_OFF_DIAGONAL = 2  # the margin for the errors that are not measured


class Arithmetic(NamedTuple):
    """The floats in which a Gram matrix's products are taken."""

    dtype: type
    error: float  # relative, for each unit of squared condition number; for float32, the least that is assumed
    products_per_ns: int
    narrow_height: int  # of a panel
    wide_height: int


DOUBLE = Arithmetic(np.float64, error=16 * EPS, products_per_ns=40, narrow_height=256, wide_height=512)
SINGLE = Arithmetic(np.float32, error=1e-7, products_per_ns=80, narrow_height=1024, wide_height=1024)


class NoWeightError(ValueError):
    """No row has positive weight."""

    def __init__(self, *_: object) -> None:
        super().__init__(Message(OptionName("sample_weight"), " is zero in every row, so there is nothing to fit"))


def lapack_cholesky(gram: np.ndarray, size: int, width: int) -> bool:
    """The `cholesky` kernel, for wide problems."""
    diagonal = np.arange(size)
    constant = diagonal[gram[diagonal, diagonal] == 0]
    gram[constant, constant] = 1.0
    lower, failed = scipy.linalg.lapack.dpotrf(gram[:size, :size].T, lower=True, clean=False)
    if not failed:
        gram[:size, size:width] = scipy.linalg.lapack.dtrtrs(lower, gram[:size, size:width], lower=True)[0]
        gram[-1, size:width] -= np.sum(gram[:size, size:width] ** 2, axis=0)
        gram[:size, :size] = lower.T
    gram[constant, constant] = 0.0
    return not failed and bool(np.isfinite(lower.diagonal()).all() and np.isfinite(gram[-1, size:width]).all())


class Gram(NamedTuple):
    """The upper triangle of the first `size` rows of a Gram matrix. A last row holds the targets' squares."""

    sums: np.ndarray
    n_rows: int  # of positive weight
    size: int
    rescaling: Rescaling
    arithmetic: Arithmetic
    is_sparse: bool  # whether only the stored entries were visited

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.sums[np.r_[: self.size, -1], : len(self.rescaling.scale)]).all())

    def error(self) -> float:
        """That of float32 sums is measured on the diagonal. It is largest for columns of few distinct values."""
        if self.arithmetic is DOUBLE:
            return DOUBLE.error
        rough, exact = self.sums.diagonal()[1 : self.size], self.sums[-1, 1 : self.size]
        with np.errstate(invalid="ignore", over="ignore"):  # Cholesky will refuse sums that are not finite
            shares = np.divide(np.abs(rough - exact), exact, out=np.zeros(len(exact)), where=exact > 0)
        return max(self.arithmetic.error, _OFF_DIAGONAL * float(shares.max()))

    def drifts_beyond(self, most: float) -> bool:
        """Whether a column's mean lies further than this from its origin, squared, in units of its spread."""
        squares = np.r_[self.sums.diagonal()[1 : self.size], self.sums[-1, self.size : len(self.rescaling.scale)]]
        of_mean = (self.sums[0, 1 : 1 + len(squares)] / np.sqrt(self.sums[0, 0])) ** 2
        return bool(np.any(of_mean > most / (1 + most) * squares))

    def recentred(self) -> Rescaling:
        return recentred(self.rescaling, self.sums)


def _dense_work(width: int, size: int, arithmetic: Arithmetic) -> float:
    """Rough nanoseconds for each row."""
    return width * (0.5 + size / arithmetic.products_per_ns)


def sparse_gram_pays(problem: Problem, size: int) -> bool:
    """Whether X is sparse enough for its stored entries to cost less than dense blocks."""
    design = problem.design
    if not isinstance(design, Sparse):
        return False
    return sparse_gram_work(design, problem.y.shape[1]) < _dense_work(problem.width, size, DOUBLE)


def _dense_gram(panels: Panels, rescaling: Rescaling, size: int, arithmetic: Arithmetic) -> Tally:
    width = panels.problem.width
    tally, *others = panels.sweep(
        add_gram,
        rescaling,
        size,
        sums_shape=(2, size + TILE, width + TILE),
        work_per_row=_dense_work(width, size, arithmetic),
        height=arithmetic.narrow_height if width < _NARROW else arithmetic.wide_height,
        dtype=arithmetic.dtype,
    )
    tally.sums = tally.sums[0]  # without the kernel's spare matrix
    for other in others:
        tally.n_rows += other.n_rows
        with np.errstate(invalid="ignore", over="ignore"):
            tally.sums += other.sums[0]
    return tally


def gram_of(panels: Panels, rescaling: Rescaling, size: int, arithmetic: Arithmetic = DOUBLE) -> Gram:
    """One pass over the rows. That of a sparse X is always in float64, and moves most origins to zero."""
    problem, design = panels.problem, panels.problem.design
    if isinstance(design, Sparse) and sparse_gram_pays(problem, size):
        rescaling = keeping_zeros(design, problem, rescaling)
        tally = sparse_gram(design, problem, rescaling, size)
        gram = Gram(tally.sums, tally.n_rows, size, rescaling, DOUBLE, True)
    else:
        tally = _dense_gram(panels, rescaling, size, arithmetic)
        gram = Gram(tally.sums, tally.n_rows, size, rescaling, arithmetic, False)
    if gram.n_rows == 0:
        problem.require_valid()
        raise NoWeightError
    return gram


def by_cholesky(problem: Problem, gram: Gram) -> Summary | None:
    """The summary, unless Cholesky breaks down. It uses float32 sums up, as no other route takes those."""
    error, weight = gram.error(), gram.sums[0, 0]
    factor = gram.sums if gram.arithmetic is SINGLE else gram.sums.copy()
    factorise = cholesky if gram.size < LAPACK_CHOLESKY else lapack_cholesky
    if not factorise(factor, gram.size, problem.width):
        return None
    summary = unscaled_summary(problem, gram.rescaling, gram.size, factor, gram.n_rows, weight)
    summary.gram_error = error * summary.growth * (1 + summary.drift)
    return summary
