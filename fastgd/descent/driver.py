"""The one loop of gradient descent. It owns batches, rates, stopping and history; engines only step."""

import time
from typing import NamedTuple

import numpy as np

from ..kernels.steps import Span, State
from ..support import memory
from ..support.progress import progress_bar
from .engines import Engine
from .landscape import Landscape
from .options import DescentOptions
from .plan import Dealer, Pace, Plan

# A span grows until it takes this long or holds this many numbers. Ctrl-C is seen between spans.
_SPAN_SECONDS = 0.02
_SPAN_LENGTH = 2**17
_FIRST_SPAN_WORK = 2**22


class Run(NamedTuple):
    """Where a run ended, in working coordinates. If it `overflowed`, θ is the last that was finite."""

    theta: np.ndarray
    n_steps: int
    overflowed: bool
    highest_rate: float
    path: np.ndarray  # the start, and θ after every `options.history_spacing` steps


def _multiples(done: int, count: int, spacing: int | None) -> np.ndarray:
    """Flags for the `count` steps after the first `done`: whether a step's number is a multiple of `spacing`."""
    flags = np.zeros(count, dtype=bool)
    if spacing is not None:
        flags[(spacing - 1 - done) % spacing :: spacing] = True
    return flags


def _advance(engine: Engine, theta: np.ndarray, velocity: np.ndarray, span: Span) -> State:
    """Where a span leads from this θ and velocity, which are left as they were."""
    path = np.empty((len(span.kept), *theta.shape))
    state = State(theta.copy(), velocity.copy(), sums=np.zeros_like(theta), path=path)
    engine.advance(span, state)
    return state


def _finite_steps(engine: Engine, theta: np.ndarray, velocity: np.ndarray, span: Span) -> tuple[np.ndarray, int]:
    """Replay a span that overflowed, for the last finite θ and its number of steps. θ never comes back from there."""
    low, high = 0, len(span.rates)
    while high - low > 1:
        middle = (low + high) // 2
        part = span._replace(edges=span.edges[low : middle + 1], rates=span.rates[low:middle], kept=span.kept[:0])
        trial = _advance(engine, theta, velocity, part)
        if np.isfinite(trial.theta).all():
            low, theta, velocity = middle, trial.theta, trial.velocity
        else:
            high = middle
    return theta, low


def drive(
    engine: Engine,
    landscape: Landscape,
    plan: Plan,
    options: DescentOptions,
    pace: Pace,
    start: np.ndarray,
) -> Run:
    """Take the planned steps, or stop at the end of the first epoch that meets `tol`."""
    tol, dealer = options.tol, Dealer(plan, options.seed)
    theta, velocity, paths = start.copy(), np.zeros(start.shape), [start[None]]
    if options.history_spacing and tol is None:
        memory.require(
            3 * theta.size * plan.n_steps / options.history_spacing, "This history", "Keep every k-th step: history=k."
        )
    done, overflowed, highest_rate = 0, False, 0.0
    finished = plan.n_steps == 0 or (tol is not None and landscape.remaining(start[None])[0] <= tol)
    length = min(max(_FIRST_SPAN_WORK // (plan.batch_size * theta.size), 1), 128)

    with progress_bar(plan.n_steps, "step") as report:
        while not finished:
            began = time.perf_counter()
            count = min(length, plan.n_steps - done)
            recorded = _multiples(done, count, options.history_spacing)
            checked = _multiples(done, count, None if tol is None else plan.steps_per_epoch)
            rates = pace.lr * options.schedule(np.arange(done + 1, done + count + 1))
            kept = np.flatnonzero(recorded | checked)
            span = Span(*dealer.batches(done, count), rates, pace.momentum, kept)
            state = _advance(engine, theta, velocity, span)
            path = state.path

            overflowed = not np.isfinite(state.theta).all()
            if overflowed:
                theta, count = _finite_steps(engine, theta, velocity, span)
            else:
                theta, velocity = state.theta, state.velocity
            candidates = np.flatnonzero(checked[kept] & (kept < count))
            if tol is not None and candidates.size:
                converged = candidates[landscape.remaining(path[candidates]) <= tol]
                if converged.size:
                    theta, count = path[converged[0]], int(kept[converged[0]]) + 1
                    overflowed, finished = False, True
            if options.history_spacing:
                paths.append(path[recorded[kept] & (kept < count)])
            done += count
            highest_rate = rates[:count].max(initial=highest_rate)
            finished = finished or overflowed or done == plan.n_steps
            report(count)
            held = max(length * (plan.batch_size if plan.shuffled else 1), path.size)
            if time.perf_counter() - began < _SPAN_SECONDS and held < _SPAN_LENGTH:
                length *= min(4, _SPAN_LENGTH // held + 1)
    return Run(theta, done, overflowed, highest_rate, np.concatenate(paths))
