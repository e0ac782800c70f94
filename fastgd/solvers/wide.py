"""Problems with more columns than rows, at the cost of N × N."""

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

_REMEDY = Message("Use ", Option("method", "cg"), ".")


class _Wide:
    """The weighted rows of positive weight, in units of the longest column. `centre` takes the intercept out."""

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
        self.unit = max((moments.centred if model.intercept else moments.uncentred)[1 : 1 + d].max(), 1e-300)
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


def solve_dual(problem: Problem, model: Model) -> Solution | None:
    """Slopes Aᵀ(AAᵀ + ridge)⁻¹b for the centred rows A, which have the least norm. None if ill-conditioned."""
    wide = _Wide(problem, model)
    rows, constant, ridge = wide.rows, wide.constant, wide.ridge
    kernel = wide.design.row_products()
    norm = np.abs(kernel).sum(axis=0).max() + ridge
    kernel = wide.centre(wide.centre(kernel).T)
    kernel += np.outer(constant, constant * kernel.diagonal().mean())  # centring left this direction empty
    kernel[np.diag_indices_from(kernel)] += ridge
    upper, failed = scipy.linalg.lapack.dpotrf(kernel.T, overwrite_a=True)
    noise = wide.moments.noise[1 : 1 + problem.n_features].max() / wide.unit
    if failed or not scipy.linalg.lapack.dpocon(upper, norm)[0] > max(GRAM_LIMIT, 100 * noise**2 / norm):
        return None
    dual, slopes = np.zeros_like(wide.targets), np.zeros((problem.n_features, wide.targets.shape[1]))
    for _ in range(3):  # a solve and two refinements
        errors = wide.centre(wide.targets - rows @ slopes) - ridge * dual
        step = wide.centre(scipy.linalg.cho_solve((upper, False), errors))
        dual += step
        slopes += rows.T @ step
    return wide.solution(slopes, "normal", len(dual))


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
