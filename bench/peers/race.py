"""Time contenders side by side."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

ROUNDS = 5
_PAUSE = 0.15  # BLAS and OpenMP threads spin for a while after their work, and would slow the next contender
_LEAST_SECONDS = 0.05
_SLOW_SECONDS = 2.0


class Race(NamedTuple):
    """Contenders for one job. Each call returns an answer, which `error` judges, or a `SelfTimed`.

    `rivals` holds pairs of a target ratio (or None) and the peers whose fastest it refers to.
    """

    name: str
    ours: Callable
    rivals: list[tuple[float | None, dict[str, Callable]]]
    error: Callable | None = None


class SelfTimed(NamedTuple):
    """What a call returns if only a part of it counts, such as the fit within another process."""

    answer: Any
    seconds: float


class Result(NamedTuple):
    name: str
    seconds: float
    error: float | None
    peer: str
    peer_seconds: float
    peer_error: float | None
    target: float | None

    @property
    def ratio(self):
        return self.peer_seconds / self.seconds

    @property
    def missed(self):
        return self.target is not None and self.ratio < self.target


def _timed(call):
    start = time.perf_counter()
    answer = call()
    seconds = time.perf_counter() - start
    return answer if isinstance(answer, SelfTimed) else SelfTimed(answer, seconds)


def _seconds(call, repeats):
    return sum(_timed(call).seconds for _ in range(repeats)) / repeats


def run(race, quick=False):
    """The best time of each contender over rounds in which they take turns, after a call to warm up."""
    calls = {"fastgd": race.ours} | {name: call for _, peers in race.rivals for name, call in peers.items()}
    errors, best = {}, {}
    for name, call in calls.items():
        answer, best[name] = _timed(call)
        errors[name] = race.error and race.error(answer)
    for turn in range(0 if quick else ROUNDS):
        for name, call in calls.items():
            if turn == 0 or best[name] < _SLOW_SECONDS or (turn < 3 and best[name] < 3 * best["fastgd"]):
                time.sleep(_PAUSE)
                best[name] = min(best[name], _seconds(call, math.ceil(_LEAST_SECONDS / best[name])))
    for target, peers in race.rivals:
        peer = min(peers, key=best.get)
        yield Result(race.name, best["fastgd"], errors["fastgd"], peer, best[peer], errors[peer], target)
