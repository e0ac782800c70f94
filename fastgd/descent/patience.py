"""Refuse an interpreted run that would take hours."""

from collections.abc import Callable
from typing import cast

from ..core.problem import Problem
from ..core.solution import Solution
from ..errors import Message, Option, OptionName
from .options import DescentOptions
from .plan import Plan

_HOUR = 3600
# Rough times of the interpreted loop, for one target.
_SECONDS_PER_ENTRY = 3.5e-7  # of [1 | X | y] in a batch
_SECONDS_PER_UPDATE = 5e-7  # of one θⱼ
_SECONDS_PER_STEP = 5e-6


def _step_seconds(problem: Problem, plan: Plan) -> float:
    n_entries = plan.n_rows / plan.steps_per_epoch * (problem.n_features + 2)
    seconds = n_entries * _SECONDS_PER_ENTRY + (1 + problem.n_features) * _SECONDS_PER_UPDATE + _SECONDS_PER_STEP
    return seconds * problem.y.shape[1]


def require_under_an_hour(
    problem: Problem, plan: Plan, options: DescentOptions, solve: Callable[[DescentOptions], Solution]
) -> None:
    """A run with `tol` seldom takes all its steps, so `solve` rehearses the first hour on a compiled engine."""
    step_seconds = _step_seconds(problem, plan)
    affordable = int(_HOUR / step_seconds)
    if plan.n_steps <= affordable:
        return
    hours = f"{plan.n_steps * step_seconds / _HOUR:,.1f} hours"
    if options.tol is None:
        estimate = Message(f"about {hours} for these {plan.n_steps:,} steps")
    else:
        rehearsal = options._replace(engine="auto", n_iter=affordable + 1, epochs=None, history_spacing=None)
        if cast(int, solve(rehearsal).n_iter) <= affordable:
            return
        estimate = Message("over an hour to reach ", OptionName("tol"), f", and up to {hours}")
    remedy = Message("Use ", Option("engine", "numba"), ", which compiles the same loop, or take fewer rows or steps")
    raise ValueError(Message(Option("engine", "python"), " would take ", estimate, ". ", remedy))
