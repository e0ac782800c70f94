"""Set a descent up, run it and judge it."""

from typing import NamedTuple

import numpy as np

from ..core.problem import Problem
from ..core.solution import DEFAULT_TOL, History, Model, Solution
from ..core.summary import Summary
from ..errors import Message, Option, OptionName
from ..passes.moments import column_moments, target_moments
from ..solvers import costs
from ..solvers.direct import standalone_summary
from ..solvers.route import choose_descent
from .driver import Run, drive
from .engines import DATA_ENGINES, Engine, GramEngine
from .landscape import DataLandscape, Landscape, SummaryLandscape
from .options import DescentOptions
from .patience import require_under_an_hour
from .plan import Plan
from .scaling import column_extent, scaled, unscaled
from .stability import Stability, explain_divergence, has_risen
from .tuning import choose_pace

_DIVERGED_HISTORY = 1000  # points kept of a diverged run that was asked for no history


class Divergence(NamedTuple):
    message: str
    step: int
    stable_lr: float


def _start(theta0: np.ndarray | None, size: int, k: int, intercept: bool) -> np.ndarray:
    theta = np.zeros((size, k))
    if theta0 is not None:
        count = size if intercept else size - 1
        if theta0.shape not in ((count,), (count, k)):
            layout = "the intercept, then the slopes" if intercept else "the slopes"
            problem = f" must hold {count} values for each target ({layout}), but has shape {theta0.shape}"
            raise ValueError(Message(OptionName("theta0"), problem))
        theta[size - count :] = theta0.reshape(count, -1)
    return theta


def _solution(
    run: Run, engine: Engine, landscape: Landscape, options: DescentOptions, residual: np.ndarray
) -> Solution:
    summary = landscape.summary if isinstance(landscape, SummaryLandscape) else None
    converged = history = None
    if summary or options.tol is not None:
        converged = bool(landscape.remaining(run.theta[None])[0] <= (options.tol or DEFAULT_TOL))
    if options.history_spacing:
        steps = np.arange(len(run.path)) * options.history_spacing
        history = History(landscape.scaling.to_caller(run.path), landscape.cost(run.path), steps)
    theta = landscape.scaling.to_caller(run.theta)
    return Solution(
        theta, residual, landscape.moments, "gd", summary, None, converged, engine.name, run.n_steps, history
    )


def _descend(
    problem: Problem | None,
    engine: Engine,
    landscape: Landscape,
    plan: Plan,
    options: DescentOptions,
) -> tuple[Solution, Divergence | None]:
    start = landscape.scaling.from_caller(
        _start(options.theta0, landscape.size, landscape.n_targets, landscape.model.intercept)
    )
    stability = Stability(problem, landscape, plan)
    pace = choose_pace(options, landscape, plan, stability)
    run = drive(engine, landscape, plan, options, pace, start)
    ends = np.array([start, run.theta])
    residuals = landscape.residual(ends)
    if problem is not None and (run.overflowed or not np.isfinite(residuals).all() or not run.n_steps):
        problem.design.require_finite()
    start_cost, end_cost = landscape.cost(ends, residuals)
    diverged = run.overflowed or has_risen(landscape, plan, start, start_cost, end_cost)
    if diverged and not run.overflowed:  # asked only now, since the curvature may cost passes
        overshoot = stability.overshoot(run.highest_rate, pace.momentum)
        diverged = has_risen(landscape, plan, start, start_cost, end_cost / overshoot)
    if not diverged:
        return _solution(run, engine, landscape, options, residuals[1]), None

    step = run.n_steps + 1 if run.overflowed else run.n_steps
    symptom = (
        "θ overflowed" if run.overflowed else f"the cost, {start_cost.sum():.4g} at the start, was {end_cost.sum():.4g}"
    )
    stable = stability.rate(pace.momentum)
    if not options.history_spacing:  # run it again, to keep a path that can be plotted
        options = options._replace(history_spacing=run.n_steps // _DIVERGED_HISTORY + 1)
        run = drive(
            engine,
            landscape,
            Plan(options._replace(n_iter=run.n_steps, epochs=None), plan.n_rows),
            options,
            pace,
            start,
        )
    solution = _solution(run, engine, landscape, options._replace(tol=None), residuals[1])._replace(converged=False)
    return solution, Divergence(
        explain_divergence(plan, pace, stable, step, symptom, bool(options.scale)), step, stable
    )


def _summary_landscape(
    summary: Summary,
    extent: np.ndarray | None,
    model: Model,
    options: DescentOptions,
    problem: Problem | None,
) -> SummaryLandscape:
    if options.scale:
        scaling = scaled(summary.moments, summary.size, model.intercept, extent)
    else:
        scaling = unscaled(summary.size, len(summary.residual), model.intercept)
    return SummaryLandscape(model, scaling, summary, problem)


def _data_landscape(
    problem: Problem, extent: np.ndarray | None, model: Model, options: DescentOptions
) -> DataLandscape:
    size = 1 + problem.n_features
    moments = column_moments(problem) if options.scale or not model.intercept else target_moments(problem)
    if options.scale:
        return DataLandscape(model, scaled(moments, size, model.intercept, extent), moments, problem)
    return DataLandscape(model, unscaled(size, problem.y.shape[1], model.intercept), moments, problem)


def _choose(problem: Problem, plan: Plan, options: DescentOptions) -> tuple[str, bool]:
    """The engine, and whether a summary costs less than the passes that it saves."""
    if options.engine == "gram" and not plan.full_batch:
        remedy = Message("Drop ", OptionName("batch_size"), ", or use ", Option("engine", "numba"))
        raise ValueError(Message(Option("engine", "gram"), " takes full-batch steps only. ", remedy))
    descent = costs.Descent(
        n_steps=plan.n_steps,
        epochs=plan.n_steps / plan.steps_per_epoch,
        full_batch=plan.full_batch,
        n_kept=plan.n_steps / options.history_spacing if options.history_spacing else 0,
        finds_rate="auto" in (options.lr, options.momentum),
        finds_momentum=options.momentum == "auto",
        has_tol=options.tol is not None,
    )
    return choose_descent(problem, options.engine, descent)


@np.errstate(over="ignore", invalid="ignore")  # overflow is looked for, and reported as divergence
def solve_by_descent(problem: Problem, model: Model, options: DescentOptions) -> tuple[Solution, Divergence | None]:
    plan = Plan(options, problem.n_rows)
    if options.engine == "python":
        require_under_an_hour(problem, plan, options, lambda trial: solve_by_descent(problem, model, trial)[0])
    name, summarised = _choose(problem, plan, options)
    extent = column_extent(problem) if options.scale == "range" else None
    if not summarised:
        if "auto" in (options.lr, options.momentum):
            problem.require_valid()
        passes = _data_landscape(problem, extent, model, options)
        return _descend(problem, DATA_ENGINES[name](problem, passes, plan), passes, plan, options)
    landscape = _summary_landscape(standalone_summary(problem), extent, model, options, problem)
    engine = GramEngine(landscape, plan) if name == "gram" else DATA_ENGINES[name](problem, landscape, plan)
    return _descend(problem, engine, landscape, plan, options)


@np.errstate(over="ignore", invalid="ignore")
def descend_on_summary(
    summary: Summary, extent: np.ndarray | None, model: Model, options: DescentOptions
) -> tuple[Solution, Divergence | None]:
    """Full-batch descent where the rows are no longer at hand."""
    landscape = _summary_landscape(summary, extent, model, options, None)
    plan = Plan(options, summary.n_rows)
    return _descend(None, GramEngine(landscape, plan), landscape, plan, options)
