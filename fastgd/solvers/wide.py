"""Problems with more columns than rows, at the cost of N × N."""

import math

import numpy as np
import scipy  # its submodules load on first use

from ..core.problem import Problem
from ..core.significance import Centred, Noise, split_by_target
from ..core.solution import Model, Solution
from ..core.summary import column_norms
from ..errors import Message, Option
from ..passes.moments import column_moments
from ..passes.summarise import GRAM_LIMIT
from ..support import memory

_MOST_CANCELLATION = 1e3  # in making the slopes from the rows
_REMEDY = Message("Use ", Option("method", "cg"), ".")


class _Wide:
    """The weighted rows that count, in units of the longest column or the ridge. `centre` takes the intercept out."""

    def __init__(self, problem: Problem, model: Model) -> None:
        design, (n, d) = problem.design, problem.design.shape
        floats = 4 * n * n + design.n_dense_entries
        memory.require(floats, f"An exact fit of {n:,} rows and {d:,} columns", _REMEDY)
        self.moments = moments = column_moments(problem)
        mean = moments.mean if model.intercept else np.zeros_like(moments.mean)
        self._x_mean, self._y_mean = mean[1 : 1 + d], mean[1 + d :]
        roots = np.ones(n) if problem.weights is None else np.sqrt(problem.weight_vector())
        present = np.flatnonzero(roots)
        roots = roots[present, None]
        longest = (moments.centred if model.intercept else moments.uncentred)[1 : 1 + d].max()
        self.unit = max(longest, math.sqrt(model.ridge), 1e-300)
        self.design = design.scaled_rows(present, roots[:, 0] / self.unit, self._x_mean)
        self.rows = self.design.matrix()
        self.targets = (problem.y[present] - self._y_mean) * roots
        self.constant = roots[:, 0] / column_norms(roots) * model.intercept  # the intercept's column, of length 1
        self.ridge = model.ridge / self.unit / self.unit

    def centre(self, matrix: np.ndarray) -> np.ndarray:
        return matrix - np.outer(self.constant, self.constant @ matrix)

    def solution(self, slopes: np.ndarray, method: str, rank: int) -> Solution:
        residual = column_norms(self.centre(self.targets - self.rows @ slopes))
        slopes = slopes / self.unit
        theta = np.vstack([self._y_mean - self._x_mean @ slopes, slopes])
        return Solution(theta, residual, self.moments, method, rank=None if self.ridge else rank)


def _factor(kernel: np.ndarray, norm: float, least: float) -> np.ndarray | None:
    """The Cholesky factor, unless the inverse of the condition number is below `least`."""
    upper, failed = scipy.linalg.lapack.dpotrf(kernel.T)
    return None if failed or not scipy.linalg.lapack.dpocon(upper, norm)[0] > least else upper


def _empty_mixtures(wide: _Wide, kernel: np.ndarray, least: float, noise: np.ndarray) -> np.ndarray | None:
    """The kernel's eigenvectors below `least`, if the rows that they mix cancel in every column, as twins do."""
    values, vectors = scipy.linalg.eigh(kernel, driver="evd")
    weak, strong = np.split(vectors, [np.searchsorted(values, least)], axis=1)
    if not (weak.size and strong.size and memory.fits(4 * weak.shape[1] * len(noise))):
        return None
    strays = wide.centre(wide.rows @ (wide.rows.T @ weak))
    weak = np.linalg.qr(
        wide.centre(weak - strong @ (strong.T @ strays / (values[weak.shape[1] :, None] - wide.ridge)))
    )[0]
    return weak if np.all(column_norms(wide.rows.T @ weak, axis=1) <= noise) else None


def _dual_slopes(wide: _Wide, upper: np.ndarray, empty: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slopes, and the multiples of the rows that make them, which leave the `empty` mixtures out."""

    def spanned(vectors: np.ndarray) -> np.ndarray:
        return wide.centre(vectors - empty @ (empty.T @ vectors))

    dual, slopes = np.zeros_like(wide.targets), np.zeros((wide.design.shape[1], wide.targets.shape[1]))
    for _ in range(3):  # a solve and two refinements
        errors = spanned(wide.targets - wide.rows @ slopes) - wide.ridge * dual
        step = spanned(scipy.linalg.cho_solve((upper, False), errors))
        dual += step
        slopes += wide.rows.T @ step
    return slopes, dual


def solve_dual(problem: Problem, model: Model) -> Solution | None:
    """Slopes Aᵀ(AAᵀ + ridge)⁻¹b for the centred rows A, which have the least norm. None if ill-conditioned."""
    wide, d = _Wide(problem, model), problem.n_features
    kernel = wide.design.row_products()
    norm = np.abs(kernel).sum(axis=0).max() + wide.ridge
    kernel = wide.centre(wide.centre(kernel).T)
    typical = kernel.diagonal().mean()
    kernel += np.outer(wide.constant, wide.constant * typical)  # centring left this direction empty
    kernel[np.diag_indices_from(kernel)] += wide.ridge
    least = max(GRAM_LIMIT, 100 * (wide.moments.noise[1 : 1 + d].max() / wide.unit) ** 2 / (norm or 1.0))
    slopes, empty = None, kernel[:, :0]
    if (upper := _factor(kernel, norm, least)) is not None:
        slopes, dual = _dual_slopes(wide, upper, empty)
        # A ridge lets the factor pass although rows depend on each other, but their multiples then cancel.
        if not wide.ridge or np.all(
            column_norms(dual) * math.sqrt(typical) <= _MOST_CANCELLATION * column_norms(slopes)
        ):
            return wide.solution(slopes, "normal", len(kernel))
    noise = Noise.of(wide.moments, np.arange(1, 1 + d), problem.design.precision).double / wide.unit
    found = _empty_mixtures(wide, kernel, wide.ridge + least * norm, noise)
    if found is not None and (upper := _factor(kernel + typical * found @ found.T, norm, least)) is not None:
        slopes, empty = _dual_slopes(wide, upper, found)[0], found
    return None if slopes is None else wide.solution(slopes, "normal", len(kernel) - empty.shape[1])


def solve_by_pivoting(problem: Problem, model: Model) -> Solution:
    """The least-norm slopes from pivoted QR of the rows themselves, which may depend on each other."""
    problem = problem.trusting_whole_numbers()
    wide = _Wide(problem, model)
    (n, d), k, used = wide.design.shape, wide.targets.shape[1], wide.design.used_columns()
    memory.require(5 * n * len(used), f"A dense factor of {n:,} rows and {len(used):,} columns", _REMEDY)
    columns = wide.centre(wide.design.used_block())
    noise = Noise(*(part / wide.unit for part in Noise.of(wide.moments, 1 + used, problem.design.precision[used])))
    data = Centred(columns, wide.targets, np.zeros(k), noise, wide.moments.noise[1 + d :], n)
    splits, slopes = split_by_target(data, penalised=model.ridge > 0), np.zeros((d, k))
    for basis, targets in splits:
        slopes[np.ix_(used, targets)] = basis.least_norm(wide.targets[:, targets], wide.ridge)
    return wide.solution(slopes, "svd", max(len(split.basis.basic) for split in splits) + model.intercept)
