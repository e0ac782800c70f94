"""The checked options of a descent."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from ..errors import Message, OptionName
from ..support import checks
from ..support.choices import ENGINES, SCALES, SCHEDULES

Schedule = Callable[[np.ndarray], np.ndarray]  # from update numbers, counted from 1, to factors on lr

_SCHEDULES: dict[str, Schedule] = {"constant": lambda t: np.ones(len(t)), "inverse": lambda t: 1 / t}


def _schedule(value: Any) -> Schedule:
    if not callable(value):
        subject = Message(OptionName("schedule"), " (if not a function of t)")
        return _SCHEDULES[checks.choice(value, subject, SCHEDULES)]
    return lambda steps: np.array([checks.number(value(t), f"schedule({t})", zero=True) for t in steps.tolist()])


def _history_spacing(history: Any) -> int | None:
    if isinstance(history, bool | np.bool_):
        return 1 if history else None
    return checks.integer(history, "history (if not a flag)", 1)


class DescentOptions(NamedTuple):
    engine: str
    lr: float | Literal["auto"]
    momentum: float | Literal["auto"]
    schedule: Schedule
    n_iter: int | None
    epochs: int | None
    batch_size: int | None
    shuffle: bool
    seed: int
    scale: str | None
    theta0: np.ndarray | None
    history_spacing: int | None  # in steps
    tol: float | None


def descent_options(
    tol: float | None,
    *,
    engine: Any = "auto",
    lr: Any = 0.01,
    momentum: Any = 0.0,
    schedule: Any = "constant",
    n_iter: Any = None,
    epochs: Any = None,
    batch_size: Any = None,
    shuffle: Any = True,
    seed: Any = 0,
    scale: Any = None,
    theta0: Any = None,
    history: Any = False,
) -> DescentOptions:
    if n_iter is not None and epochs is not None:
        updates = Message(OptionName("n_iter"), " (parameter updates)")
        passes = Message(OptionName("epochs"), " (passes over the data)")
        raise ValueError(Message("Give ", updates, " or ", passes, ", not both"))
    if isinstance(lr, str) and lr != "auto":
        raise ValueError(checks.must_be("lr", 'a positive number or "auto"', lr))
    if isinstance(momentum, str) and momentum != "auto":
        raise ValueError(checks.must_be("momentum", 'a number from 0 to below 1, or "auto"', momentum))
    if theta0 is not None:
        theta0 = np.atleast_1d(checks.real_array(theta0, "theta0")).astype(np.float64)
        checks.require_finite(theta0, OptionName("theta0"))
    return DescentOptions(
        engine=checks.choice(engine, "engine", ENGINES),
        lr="auto" if isinstance(lr, str) else checks.number(lr, "lr"),
        momentum="auto" if isinstance(momentum, str) else checks.number(momentum, "momentum", zero=True, below=1),
        schedule=_schedule(schedule),
        n_iter=None if n_iter is None else checks.integer(n_iter, "n_iter", 0),
        epochs=None if epochs is None else checks.integer(epochs, "epochs", 0),
        batch_size=None if batch_size is None else checks.integer(batch_size, "batch_size", 1),
        shuffle=checks.flag(shuffle, "shuffle"),
        seed=checks.integer(seed, "seed", 0),
        scale=None if scale is None else checks.choice(scale, "scale", SCALES),
        theta0=theta0,
        history_spacing=_history_spacing(history),
        tol=tol,
    )
