"""The exact solution from a summary."""

import math

import numpy as np

from ..core.problem import Problem
from ..core.rank import Basis
from ..core.significance import Centred, split_by_target
from ..core.solution import ORDINARY, Model, Solution
from ..core.summary import Summary, column_norms, fold, with_features
from ..kernels.refinement import Estimate, back_substitute
from ..kernels.triangular import DERIVED, EPS
from ..passes.moments import target_moments
from ..passes.pieces import Pieces
from ..passes.summarise import GRAM_LIMIT, HOUSEHOLDER_ONLY, summarise, summarise_pieces, summarise_roughly
from .costs import single_pays
from .refine import refine, residual_is_blurred


def residual_at(system: Summary, slopes: np.ndarray) -> np.ndarray:
    """The residual norms of these slopes, with the best intercept."""
    centred = system.factor[1:]
    return np.hypot(system.residual, column_norms(centred[:, 1 : system.size] @ slopes - centred[:, system.size :]))


def _from_slopes(system: Summary, slopes: np.ndarray) -> np.ndarray:
    mean = system.moments.mean
    return np.vstack([mean[system.size :] - mean[1 : system.size] @ slopes, slopes])


def _svd_slopes(factor: np.ndarray, norms: np.ndarray) -> np.ndarray:
    size = len(factor)
    active = np.flatnonzero(norms[1:size]) + 1
    u, singular, vt = np.linalg.svd(factor[np.ix_(active, active)] / norms[active])
    slopes = np.zeros((size, factor.shape[1] - size))
    slopes[active] = vt.T @ (u.T @ factor[active, size:] / singular[:, None]) / norms[active, None]
    return slopes[1:]


def _trusting_inputs(summary: Summary, model: Model) -> Summary:
    """Forget the rounding of float32 inputs that are independent by themselves.

    Their powers were computed from the rounded values, so that rounding is no noise between them.
    """
    inputs = np.flatnonzero(summary.precision != DERIVED) + 1
    if len(inputs) == summary.size - 1 or summary.precision.max() <= EPS:
        return summary
    system = summary if model.intercept else summary.through_origin()
    rank = len(Basis(system.factor[1:, inputs], system.moments.noise[inputs], system.n_rows).basic)
    independent = rank == np.count_nonzero(system.moments.centred[inputs])
    return summary.replace(precision=np.minimum(summary.precision, EPS)) if independent else summary


def _solve_full_rank(
    system: Summary, ridge: float, rows: Pieces | None = None, method: str = "auto"
) -> tuple[np.ndarray, np.ndarray]:
    """θ and the residual norms."""
    factor = system.factor
    if ridge:
        penalty = math.sqrt(ridge) * np.eye(*factor.shape)
        penalty[0, 0] = 0.0
        factor, _ = fold(factor, penalty, triangular=True)
    size, k = system.size, len(system.residual)
    moments = system.moments
    estimate = Estimate(np.zeros((k, size)), np.zeros((k, size)), np.empty((size, k)))
    sensitivity = back_substitute(factor, system.origin, moments.centred, moments.uncentred, estimate)
    if method == "svd":
        slopes = _svd_slopes(factor, moments.centred)
        estimate.high[:, 1:], estimate.theta[:] = slopes.T, _from_slopes(system, slopes)
    residual = None if rows is None else refine(rows, system, factor, ridge, sensitivity, estimate)
    if residual is None:
        residual = residual_at(system, estimate.theta[1:]) if ridge else system.residual
    return estimate.theta, residual


def _collinear_slopes(system: Summary, basis: Basis, ridge: float) -> np.ndarray:
    """The slopes of least norm, or with a ridge those of the whole factor where they are better beyond rounding."""
    size = system.size
    slopes = basis.least_norm(system.factor[1:, size:], ridge)
    if not ridge:
        return slopes

    def root_cost(slopes: np.ndarray) -> np.ndarray:
        return np.hypot(residual_at(system, slopes), math.sqrt(ridge) * column_norms(slopes))

    whole = _solve_full_rank(system, ridge)[0][1:]
    rounding = column_norms(basis.noise[:, None] * whole) + system.moments.noise[size:]
    return np.where(root_cost(whole) + rounding < root_cost(slopes), whole, slopes)


def solve_summary(
    summary: Summary, model: Model, rows: Problem | Pieces | None = None, method: str = "auto"
) -> Solution:
    """Solve, and go back to the summary's rows, if they are at hand, where it cannot settle the answer alone.

    The `method` "svd" solves by the singular values of the factor, and any other by back substitution.
    """
    if isinstance(rows, Problem):
        rows = Pieces.of(rows)
    system = summary if model.intercept else summary.through_origin()
    used = "svd" if method == "svd" else "normal" if summary.gram_error else "qr"
    if system.clearly_independent:
        return Solution(*_solve_full_rank(system, model.ridge, rows, method), summary.moments, used, summary)
    if rows is not None and summary.gram_error:
        return solve_summary(summarise_pieces(rows, HOUSEHOLDER_ONLY), model, rows, method)
    if (trusted := _trusting_inputs(summary, model)) is not summary:
        return solve_summary(trusted, model, rows, method)

    size, k = system.size, len(system.residual)
    theta, residual = np.empty((size, k)), np.empty(k)
    for basis, targets in split_by_target(Centred.of(system), penalised=model.ridge > 0):
        part = system.for_targets(targets)
        if len(basis.basic) == np.count_nonzero(system.moments.centred[1:size]):
            data = None if rows is None else rows.for_targets(targets)
            theta[:, targets], residual[targets] = _solve_full_rank(part, model.ridge, data, method)
        else:
            slopes, used = _collinear_slopes(part, basis, model.ridge), "svd"
            theta[:, targets], residual[targets] = _from_slopes(part, slopes), residual_at(part, slopes)
    return Solution(theta, residual, summary.moments, used, summary)


def solve_in_single(problem: Problem, model: Model) -> Solution | None:
    """Solve from a float32 Gram matrix, if refinement can repair it."""
    summary = summarise_roughly(problem, single_pays(problem, n_passes=2))
    if summary is None:
        return None
    solution = solve_summary(summary, model, problem)
    rough, columns = summary.moments, slice(1, summary.size)
    features = rough.mean[columns], rough.centred[columns], rough.uncentred[columns], rough.noise[columns]
    return solution._replace(moments=with_features(target_moments(problem), features))  # R² deserves float64


def standalone_summary(problem: Problem, limit: float = GRAM_LIMIT) -> Summary:
    """A summary to be used without its data."""
    return with_sharp_residual(summarise(problem, limit), problem)


def with_sharp_residual(summary: Summary, problem: Problem) -> Summary:
    """A residual that the Gram matrix lost is measured again."""
    if not (summary.gram_error and residual_is_blurred(summary)):
        return summary
    solution = solve_summary(summary, ORDINARY, problem)
    return summary.solved_by(solution.theta[1:], solution.residual)
