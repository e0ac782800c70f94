"""Engines. Each advances θ through a span of steps, and copies it to `path` after each step that has a slot."""

import functools
import time
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..core.problem import Problem
from ..kernels.descent import dense_steps, summary_steps
from ..kernels.relay import BATON_LENGTH, CAN_YIELD, STALLED
from ..kernels.sparse import sparse_steps
from ..passes.gradient import gradient_pass
from ..support.threads import thread_count, together
from .landscape import Landscape, SummaryLandscape
from .plan import Plan, Span

_CACHE_BYTES = 2**22
_PAUSE_SECONDS = 0.25


class Engine(ABC):
    name: str

    @abstractmethod
    def advance(self, theta: np.ndarray, span: Span, path: np.ndarray) -> None: ...


class GramEngine(Engine):
    """Full-batch steps on the summary, whatever the number of rows."""

    name = "gram"

    def __init__(self, landscape: SummaryLandscape) -> None:
        self._landscape = landscape

    def advance(self, theta: np.ndarray, span: Span, path: np.ndarray) -> None:
        land = self._landscape
        summary_steps(
            land.factor,
            land.rule,
            land.moments.weight,
            span.rates,
            span.slots,
            theta,
            np.zeros_like(theta),
            path,
        )


class DataEngine(Engine):
    """Steps on the rows themselves. A subclass gives the gradient of a batch."""

    def __init__(self, problem: Problem, landscape: Landscape, plan: Plan) -> None:
        self.rows, self.rule, self.batch_size = (
            gradient_pass(problem, landscape.scaling.shift),
            landscape.rule,
            plan.batch_size,
        )
        y_shift = landscape.scaling.y_shift
        self.y = np.ascontiguousarray(problem.y - y_shift if y_shift.any() else problem.y, np.float64)
        self.mean_weight = landscape.moments.weight / problem.n_rows

    @abstractmethod
    def gradient(self, theta: np.ndarray, order: np.ndarray, start: int, count: int) -> np.ndarray:
        """The gradient of the batch's cost, ridge included."""

    def advance(self, theta: np.ndarray, span: Span, path: np.ndarray) -> None:
        edges = span.edges.tolist()
        for first, last, rate, slot in zip(edges, edges[1:], span.rates.tolist(), span.slots.tolist(), strict=False):
            start = first if len(span.order) else first % len(self.y)
            theta -= rate * self.rule[0] * self.gradient(theta, span.order, start, last - first)
            if slot >= 0:
                path[slot] = theta


class NumbaEngine(DataEngine):
    """The compiled loop over rows and parameters. Batches that are large enough are split among threads."""

    name = "numba"
    _stalls, _alone_until = 0, 0.0  # of the relay

    def gradient(self, theta: np.ndarray, order: np.ndarray, start: int, count: int) -> np.ndarray:
        return (
            self.rows.gradient(theta, self.y, order, start, count) / (count * self.mean_weight) + self.rule[1] * theta
        )

    def advance(self, theta: np.ndarray, span: Span, path: np.ndarray) -> None:
        rows = self.rows
        if thread_count(self.batch_size * rows.work_per_row * len(theta)) > 1:
            super().advance(theta, span, path)
            return
        plain = bool(np.all(self.rule[0, 1:] == 1)) and not (self.rule[1].any() or (rows.sparse and rows.shift.any()))
        problem = self.y, rows.weights, rows.kernel_shift, self.rule, plain, self.mean_weight
        arguments = *problem, *span, theta, np.zeros_like(theta), path
        if rows.sparse:
            columns, starts, values = rows.arrays
            sparse_steps(columns, starts, values, np.empty(self.batch_size), *arguments)
            return
        waits_on_memory = CAN_YIELD and rows.matrix.nbytes > _CACHE_BYTES and time.monotonic() > self._alone_until
        roles = (False, True)[: thread_count(10 * len(span.order) * rows.work_per_row * waits_on_memory)]
        baton = np.zeros(BATON_LENGTH, np.int64)
        together([functools.partial(dense_steps, rows.matrix, baton, helping, *arguments) for helping in roles])
        if len(roles) > 1:
            self._stalls = self._stalls + 1 if baton[STALLED] else 0
            if self._stalls > 1:  # the other cores are busy
                self._alone_until = time.monotonic() + _PAUSE_SECONDS


class NumpyEngine(DataEngine):
    """The vectorised formula."""

    name = "numpy"

    def __init__(self, problem: Problem, landscape: Landscape, plan: Plan) -> None:
        super().__init__(problem, landscape, plan)
        self.X, self.shift = self.rows.matrix, self.rows.shift
        if not self.rows.sparse and (self.shift.any() or self.X.dtype != np.float64):
            self.X, self.shift = self.X - self.shift, np.zeros_like(self.shift)

    def batch(self, order: np.ndarray, start: int, count: int) -> tuple[Any, np.ndarray, Any]:
        """X, y, and each row's share of the batch's cost."""
        rows = order[start : start + count] if len(order) else slice(start, start + count)
        weights = self.rows.weights[rows, None] if len(self.rows.weights) else 1.0
        return (
            self.X if count == len(self.y) else self.X[rows],
            self.y[rows],
            weights / (count * self.mean_weight),
        )

    def gradient(self, theta: np.ndarray, order: np.ndarray, start: int, count: int) -> np.ndarray:
        X, y, share = self.batch(order, start, count)
        slopes = theta[:, 1:].T
        errors = share * (X @ slopes + (theta[:, 0] - self.shift @ slopes) - y)
        total = errors.sum(axis=0)[:, None]
        return np.hstack([total, (X.T @ errors).T - total * self.shift]) + self.rule[1] * theta


class AutogradEngine(NumpyEngine):
    """Only the cost is written down; autograd differentiates it."""

    name = "autograd"

    def __init__(self, problem: Problem, landscape: Landscape, plan: Plan) -> None:
        import autograd.numpy as anp
        from autograd import grad
        from autograd.extend import defvjp, primitive

        super().__init__(problem, landscape, plan)
        times = anp.dot
        if self.rows.sparse:  # autograd does not know SciPy's product
            times = primitive(lambda X, slopes: X @ slopes)
            defvjp(times, lambda _, X, slopes: lambda cotangent: X.T @ cotangent, argnums=[1])

        def cost(theta: Any, X: Any, y: np.ndarray, share: Any) -> Any:
            slopes = theta[:, 1:].T
            errors = times(X, slopes) + (theta[:, 0] - anp.dot(self.shift, slopes)) - y
            return (anp.sum(share * errors**2) + anp.sum(self.rule[1] * theta**2)) / 2

        self._differentiated = grad(cost)

    def gradient(self, theta: np.ndarray, order: np.ndarray, start: int, count: int) -> np.ndarray:
        return self._differentiated(theta, *self.batch(order, start, count))


DATA_ENGINES: dict[str, Any] = {engine.name: engine for engine in (NumbaEngine, NumpyEngine, AutogradEngine)}
