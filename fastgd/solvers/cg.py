"""Solve by conjugate gradients, to the same θ as a factor would give.

The error is at most ‖gradient‖ / σ in the fitted values and ‖gradient‖ / σ² in θ, for the least singular
value σ. A run learns σ only from the directions that its own target has, so a `Probe` looks for the others.
Scaling the columns speeds the iteration but changes which solution is the shortest, so where the probe finds
dependencies the slopes are then moved along them to the least norm.
"""

import math
from collections.abc import Callable

import numpy as np

from ..core.problem import Problem
from ..core.significance import Noise, is_signal
from ..core.solution import Model, Solution
from ..core.summary import column_norms
from ..kernels.triangular import EPS
from ..passes.gradient import Point
from ..passes.moments import column_moments
from ..passes.residuals import residual_norms
from ..support.progress import progress_bar
from .conjugate import Run, Work, side_by_side
from .probe import Probe, dependencies_through
from .scaled import Scaled, dot, length

MOST_STEPS = 20_000
_MARGIN = 1e-4  # on tol, which usually leaves nothing to do once σ is known
_FLOOR = 50 * EPS  # a gradient this small, relative to its terms, is rounding
_RESTARTS = 4
_ODD, _MOST_ODD = 100, 32  # a ratio of norms, and how many such columns are worth a run each
_WEAK_RIDGE = 1e-3  # below this σ, a ridge does not hold the slopes along a dependency firmly enough


class _Solve:
    """The runs of all targets, each centred and scaled to unit spread."""

    def __init__(self, system: Scaled, tol: float, budget: int, report: Callable[[int], object]) -> None:
        problem, moments, size = system.problem, system.moments, len(system.scale)
        self.system, self.tol, self.budget, self.report = system, tol, budget, report
        self.y_shift = moments.mean[size:] * system.model.intercept
        spread = np.where(moments.centred[size:] > 0, moments.centred[size:], moments.uncentred[size:])
        self.spread = np.where(spread > 0, spread, 1.0)
        targets = ((problem.y[:, t] - self.y_shift[t]) / self.spread[t] for t in range(len(spread)))
        self.runs = [Run(system, Point(np.zeros(size), y), budget) for y in targets]

    def _goal(self, run: Run) -> float:
        return max(self.tol * min(run.sigma**2, _MARGIN), _FLOOR * (1 + length(run.u)))

    def _converge(self, run: Run) -> Work:
        if not run.steps:
            yield from run.measure()
        for _ in range(_RESTARTS):
            if run.size > self._goal(run) and run.can_go_on:
                yield from run.iterate(self._goal(run))

    def advance(self, *beside: Work, sigma: float = 1.0) -> None:
        for run in self.runs:
            run.sigma = min(run.sigma, sigma)
        side_by_side(self.system, [*beside, *map(self._converge, self.runs)], self.report)

    def reached(self) -> bool:
        noise = self.system.noise.max()
        return all(
            run.size <= min(self.tol * run.sigma, 10 * self._goal(run)) or (run.only_noise and run.size <= noise)
            for run in self.runs
        )

    def theta(self) -> np.ndarray:
        """For the centred columns and the scaled targets."""
        return np.array([run.u * self.system.scale for run in self.runs]).T

    def to_caller(self, theta: np.ndarray) -> np.ndarray:
        theta = theta * self.spread
        theta[0] += self.y_shift - self.system.shift @ theta[1:]
        return theta


def _drops_signal(solve: _Solve, theta: np.ndarray, left_out: Callable[[np.ndarray], np.ndarray]) -> bool:
    """Whether directions that were left out as rounding explain a target, so that a factor must judge them.

    `left_out` turns a gradient into the steepest of those directions.
    """
    system, size = solve.system, len(theta)
    noise = Noise.of(system.moments, np.arange(1, size), system.problem.design.precision)
    residuals = residual_norms(system.problem, solve.to_caller(theta)[None])[0] / solve.spread
    for slopes, run, residual in zip(theta.T, solve.runs, residuals, strict=True):
        gradient = system.plain_gradient(Point(slopes.copy(), run.y)) + system.penalty * slopes
        direction = left_out(gradient)
        image = math.sqrt(max(dot(direction, system.plain_gradient(Point(direction))), 0.0))
        if image <= length(noise.finest * direction[1:]):
            continue
        gain, beyond = abs(dot(gradient, direction)) / image, image > length(noise.once * direction[1:])
        share = (gain / residual) ** 2 if gain > _FLOOR else 0.0
        if is_signal(share, 1, system.moments.n_rows - size, beyond_one_rounding=beyond):
            return True
    return False


def _odd_columns(norms: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The few of these columns whose norms are far from the others', such as an income beside indicators."""
    places = np.flatnonzero(columns)
    distance = np.abs(np.log(norms[places] / np.median(norms[places])))
    farthest = np.argsort(-distance)[:_MOST_ODD]
    return places[farthest[distance[farthest] > math.log(_ODD)]]


def _with_one_scale(solve: _Solve, columns: np.ndarray) -> np.ndarray | None:
    """θ again, with these columns left in their own proportions. None unless it fits as the first did.

    Odd columns would stall that iteration, so they stay scaled. The least norm then lies along the dependencies
    that are left when each of them is worn down.
    """
    first, alike = solve.system, columns.copy()
    odd = _odd_columns(first.norms, columns)
    alike[odd] = False
    again = _Solve(Scaled(first.problem, first.model, first.moments, alike), solve.tol, solve.budget, solve.report)
    again.advance()
    theta = again.theta()
    if len(odd):
        unpenalised = Scaled(first.problem, first.model._replace(ridge=0.0), first.moments, alike)
        moves = dependencies_through(unpenalised, odd, solve.budget, solve.report)
        theta -= moves @ np.linalg.lstsq(moves[1:], theta[1:], rcond=0)[0]
    gap = solve.to_caller(theta) - solve.to_caller(solve.theta())
    distance = residual_norms(first.problem, gap[None], against_y=False)[0] / solve.spread
    rounding = column_norms(first.moments.noise[: len(gap), None] * solve.theta())
    return theta if np.all(distance <= solve.tol + rounding) else None


def _least_norm(solve: _Solve) -> tuple[np.ndarray | None, Probe | None]:
    """Run to the optimum of least norm, unless it cannot be vouched for. Also the probe, if it ended in rounding."""
    system = solve.system
    probe = Probe(system, solve.budget)
    solve.advance(probe.wear_down())
    if system.model.ridge and (probe.sigma < _WEAK_RIDGE or not probe.is_gone):
        probe = Probe(Scaled(system.problem, system.model._replace(ridge=0.0), system.moments), solve.budget)
        side_by_side(probe.system, [probe.wear_down()], solve.report)
    for _ in range(_RESTARTS):
        solve.advance(sigma=probe.sigma)
        theta = solve.theta()
        if probe.is_gone:
            return theta, None
        if (slopes := probe.shortest(theta[1:])) is not None:
            return np.vstack([theta[:1], slopes]), None
        if probe.is_rounding:
            return _with_one_scale(solve, probe.support()), probe
        side_by_side(probe.system, [probe.polish()], solve.report)
    return None, None


def _drops_dependency(solve: _Solve, theta: np.ndarray, probe: Probe | None) -> bool:
    return probe is not None and _drops_signal(solve, theta, probe.unseen_part)


def _drops_constant(solve: _Solve, theta: np.ndarray) -> bool:
    """Whether the columns that were left out as constants, to within their rounding, explain a target."""
    system = solve.system
    faint = (system.scale == 0) & (system.norms > 0)
    scale = np.divide(1, system.norms, out=np.zeros(len(faint)), where=faint)
    return faint.any() and _drops_signal(solve, theta, lambda gradient: gradient * scale * scale)


def solve_cg(problem: Problem, model: Model, tol: float, budget: int = MOST_STEPS) -> Solution:
    problem = problem.trusting_whole_numbers()
    moments = column_moments(problem)
    with progress_bar(None, "step") as report:
        solve = _Solve(Scaled(problem, model, moments), tol, budget, report)
        least, probe = _least_norm(solve)
    holds_signal = least is not None and (_drops_constant(solve, least) or _drops_dependency(solve, least, probe))
    if holds_signal and problem.design.precision.max() > EPS:
        in_double = problem.design.with_precision(np.minimum(problem.design.precision, EPS))
        return solve_cg(problem.with_design(in_double), model, tol, budget)
    converged = least is not None and solve.reached() and not holds_signal
    theta = solve.to_caller(solve.theta() if least is None else least)
    n_iter = max(run.steps for run in solve.runs)
    return Solution(theta, residual_norms(problem, theta[None])[0], moments, "cg", converged=converged, n_iter=n_iter)


def fits_by_cg(problem: Problem, model: Model, tol: float) -> np.ndarray:
    """The residual norms alone, for which any optimum will do."""
    solve = _Solve(Scaled(problem, model, column_moments(problem)), tol, MOST_STEPS, lambda _: None)
    solve.advance()
    return residual_norms(problem, solve.to_caller(solve.theta())[None])[0]
