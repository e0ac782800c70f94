"""A summary from the Gram matrix and its Cholesky factor: fast, but it squares the condition number."""

from typing import NamedTuple

import numpy as np
import scipy  # its submodules load on first use

from ..core.summary import Summary
from ..errors import Message, OptionName
from ..kernels.gram import TILE, add_gram
from ..kernels.panel import Rescaling
from ..kernels.triangular import EPS, cholesky
from .panels import Panels
from .rescaling import unscaled_summary

LAPACK_CHOLESKY = 300  # from this size on, LAPACK's blocking wins
_NARROW = 40  # columns


class Arithmetic(NamedTuple):
    """The floats in which a Gram matrix's products are taken."""

    dtype: type
    error: float  # relative, for each unit of squared condition number
    products_per_ns: int
    narrow_height: int  # of a panel
    wide_height: int


DOUBLE = Arithmetic(np.float64, error=16 * EPS, products_per_ns=40, narrow_height=256, wide_height=512)
# This error is reached by columns of few distinct values, whose rounding errors do not cancel.
SINGLE = Arithmetic(np.float32, error=1e-6, products_per_ns=80, narrow_height=1024, wide_height=1024)


class NoWeightError(ValueError):
    """No row has positive weight."""

    def __init__(self, *_: object) -> None:
        super().__init__(Message(OptionName("sample_weight"), " is zero in every row, so there is nothing to fit"))


def _lapack_cholesky(gram: np.ndarray, size: int, width: int) -> bool:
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


def by_gram(
    panels: Panels, rescaling: Rescaling, size: int, arithmetic: Arithmetic = DOUBLE
) -> tuple[Summary | None, np.ndarray]:
    """The summary, unless Cholesky breaks down, and the sums as it left them."""
    problem = panels.problem
    width = problem.width
    tally, *others = panels.sweep(
        add_gram,
        rescaling,
        size,
        sums_shape=(2, size + TILE, width + TILE),
        work_per_row=width * (0.5 + size / arithmetic.products_per_ns),
        height=arithmetic.narrow_height if width < _NARROW else arithmetic.wide_height,
        dtype=arithmetic.dtype,
    )
    tally.sums = tally.sums[0]  # without the kernel's spare matrix
    for other in others:
        tally.n_rows += other.n_rows
        with np.errstate(invalid="ignore", over="ignore"):
            tally.sums += other.sums[0]
    if tally.n_rows == 0:
        problem.require_valid()
        raise NoWeightError
    scaled_weight = tally.sums[0, 0]
    factorise = cholesky if size < LAPACK_CHOLESKY else _lapack_cholesky
    if not factorise(tally.sums, size, width):
        return None, tally.sums
    summary = unscaled_summary(problem, rescaling, size, tally, scaled_weight)
    summary.gram_error = arithmetic.error * summary.growth * (1 + summary.drift)
    return summary, tally.sums
