"""What a step of descent is, whatever holds the rows: its batch, its update and its record.

θ has a row for each target: the intercept, then a slope for each column of X − shift.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from . import loop
from .jit import Indices, OutCube, OutMatrix, Vector, helper, reordering_helper

IN_ORDER = np.empty(0, np.int64)  # the order 0, 1, 2, …, which None could say only with a second compile


class Batch(NamedTuple):
    """The rows at positions `start` to `stop` of an order."""

    order: Indices
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start

    @property
    def rows(self) -> Sequence[int]:
        return self.order[self.start : self.stop].tolist() if len(self.order) else range(self.start, self.stop)

    @property
    def indexer(self) -> np.ndarray | slice:
        return self.order[self.start : self.stop] if len(self.order) else slice(self.start, self.stop)


class Span(NamedTuple):
    """A bounded run of steps. Step s takes the rows at positions edges[s] to edges[s + 1] of `order`."""

    order: Indices  # IN_ORDER starts again after the last row
    edges: Indices
    rates: Vector
    momentum: float  # the share of the velocity that each step keeps
    kept: Indices  # the steps after which θ is copied to the path, ascending

    def batches(self, n_rows: int) -> Iterator[Batch]:
        """For Python; kernels call `batch_of`."""
        for first, last in itertools.pairwise(self.edges.tolist()):
            start = first if len(self.order) else first % n_rows
            yield Batch(self.order, start, start + last - first)


class Rule(NamedTuple):
    """θⱼ ← θⱼ − rate·gainⱼ·(the batch's mean gradientⱼ + penaltyⱼ·θⱼ)."""

    gain: Vector
    penalty: Vector
    mean_weight: float  # of a row
    plain: bool  # no slope has a gain or a penalty, so a row's gradient can go straight into θ


class State(NamedTuple):
    """What the steps of a span write."""

    theta: OutMatrix
    velocity: OutMatrix  # shaped like θ; zero at the start of a run
    sums: OutMatrix  # of the gradient; zero between steps
    path: OutCube  # θ after each kept step


@reordering_helper
def update(state: State, rule: Rule, weight: float, span: Span, s: int) -> None:
    """End step s for every target, from sums over rows of this total weight."""
    share, lr = 1.0 / weight, span.rates[s]
    for t in range(len(state.theta)):
        loop.update(state.theta[t], state.velocity[t], state.sums[t], share, lr, span.momentum, rule.penalty, rule.gain)


@reordering_helper
def batch_of(span: Span, s: int, n_rows: int) -> Batch:
    start, size = span.edges[s], span.edges[s + 1] - span.edges[s]
    if len(span.order) == 0 and start >= n_rows:
        start %= n_rows
    return Batch(span.order, start, start + size)


@helper
def row_at(order: np.ndarray, position: int) -> np.uint64:
    """Unsigned, so that indexing with it needs no check for wrapping."""
    return np.uint64(order[np.uint64(position)] if len(order) else position)


@reordering_helper
def record(state: State, span: Span, s: int, n_kept: np.int64) -> np.int64:
    """Copy θ to the path if step s is the next to be kept. Return how many are kept by then."""
    if n_kept == len(span.kept) or span.kept[n_kept] != s:
        return n_kept
    for t in range(len(state.theta)):
        for j in range(state.theta.shape[1]):
            state.path[n_kept, t, j] = state.theta[t, j]
    return n_kept + 1
