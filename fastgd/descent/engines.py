"""Engines. Each takes the steps of a span, and all give the same iterates."""

import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core.problem import Problem
from ..errors import Message, Option
from ..kernels import loop
from ..kernels.descent import summary_steps
from ..kernels.jit import interpreted
from ..kernels.steps import Batch, Rule, Span, State
from ..passes.gradient import gradient_pass
from ..support import memory
from ..support.threads import thread_count
from . import formulas
from .landscape import Landscape, SummaryLandscape
from .plan import Plan
from .steps import compiled_steps


class Engine(ABC):
    name: str

    def __init__(self, landscape: Landscape, plan: Plan) -> None:
        gain, penalty = landscape.scaling.gain, landscape.penalty
        plain = bool(np.all(gain[1:] == 1) and not penalty.any())
        self.rule = Rule(gain, penalty, mean_weight=float(landscape.moments.weight / plan.n_rows), plain=plain)

    @abstractmethod
    def advance(self, span: Span, state: State) -> None: ...


class GramEngine(Engine):
    """Full-batch steps on the summary, whatever the number of rows."""

    name = "gram"

    def __init__(self, landscape: SummaryLandscape, plan: Plan) -> None:
        super().__init__(landscape, plan)
        self._factor, self._weight = landscape.factor, landscape.moments.weight

    def advance(self, span: Span, state: State) -> None:
        summary_steps(self._factor, self._weight, self.rule, span, state)


class DataEngine(Engine):
    """Steps on the rows themselves. A subclass says how to take one."""

    def __init__(self, problem: Problem, landscape: Landscape, plan: Plan) -> None:
        super().__init__(landscape, plan)
        self.gradient_pass = gradient_pass(problem, landscape.scaling.shift)
        y_shift = landscape.scaling.y_shift
        self.y = np.ascontiguousarray(problem.y - y_shift if y_shift.any() else problem.y, np.float64)

    @abstractmethod
    def step(self, state: State, batch: Batch, lr: float, momentum: float) -> None: ...

    def advance(self, span: Span, state: State) -> None:
        place_in_path = {s: place for place, s in enumerate(span.kept.tolist())}
        for s, batch in enumerate(span.batches(len(self.y))):
            self.step(state, batch, span.rates[s], span.momentum)
            if s in place_in_path:
                state.path[place_in_path[s]] = state.theta


class PythonEngine(DataEngine):
    """The loop over rows and parameters, interpreted."""

    name = "python"

    def __init__(self, problem: Problem, landscape: Landscape, plan: Plan) -> None:
        super().__init__(problem, landscape, plan)
        X, shift = self.gradient_pass.operands()
        if not isinstance(X, np.ndarray):
            remedy = Message("Use ", Option("engine", "numba"), ", which keeps it sparse.")
            memory.require(X.shape[0] * X.shape[1], "A dense copy of X for the interpreted loop", remedy)
            X = X.toarray()
            X -= shift
        self._X, self._loop = X, interpreted(loop)

    def step(self, state: State, batch: Batch, lr: float, momentum: float) -> None:
        rule, share = self.rule, 1 / (batch.size * self.rule.mean_weight)
        for y, theta, velocity, sums in zip(self.y.T, state.theta, state.velocity, state.sums, strict=True):
            self._loop.sum_gradient(self._X, y, self.gradient_pass.weights, theta, batch.rows, sums)
            self._loop.update(theta, velocity, sums, share, lr, momentum, rule.penalty, rule.gain)


class ArrayEngine(DataEngine):
    """Updates all of θ at once. A subclass gives the gradient of a batch."""

    @abstractmethod
    def gradient(self, theta: np.ndarray, batch: Batch) -> np.ndarray:
        """The gradient of the batch's cost, without the ridge."""

    def step(self, state: State, batch: Batch, lr: float, momentum: float) -> None:
        theta, velocity = state.theta, state.velocity
        direction = self.gradient(theta, batch) + self.rule.penalty * theta
        if momentum:
            direction += momentum * velocity
            velocity[:] = direction
        theta -= lr * self.rule.gain * direction


class NumbaEngine(ArrayEngine):
    """The compiled loop over rows and parameters. Batches that are large enough are split among threads."""

    name = "numba"

    def __init__(self, problem: Problem, landscape: Landscape, plan: Plan) -> None:
        super().__init__(problem, landscape, plan)
        self._batch_work = plan.batch_size * self.gradient_pass.work_per_row * landscape.n_targets
        self._steps = compiled_steps(self.gradient_pass, self.y, self.rule)

    def gradient(self, theta: np.ndarray, batch: Batch) -> np.ndarray:
        return self.gradient_pass.gradient(theta, self.y, batch) / (batch.size * self.rule.mean_weight)

    def advance(self, span: Span, state: State) -> None:
        if thread_count(self._batch_work) > 1:
            super().advance(span, state)
        else:
            self._steps.take(span, state)


class NumpyEngine(ArrayEngine):
    """The vectorised formula."""

    name = "numpy"

    def __init__(self, problem: Problem, landscape: Landscape, plan: Plan) -> None:
        super().__init__(problem, landscape, plan)
        self.X, shift = self.gradient_pass.operands()
        self._shift = shift if shift.any() else None
        self._weights = None if problem.weights is None else problem.weight_vector()[:, None] / self.rule.mean_weight

    def formula(self, theta: np.ndarray, X: Any, y: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
        return formulas.gradient(theta, X, y, weights)

    def gradient(self, theta: np.ndarray, batch: Batch) -> np.ndarray:
        rows = batch.indexer
        X, y = self.X if batch.size == len(self.y) else self.X[rows], self.y[rows]
        weights = 1.0 if self._weights is None else self._weights[rows]
        if self._shift is None:
            return self.formula(theta.T, X, y, weights).T
        # The shift would fill a sparse X, so it is applied to the intercept and to the finished gradient.
        unshifted = theta.T.copy()
        unshifted[0] -= self._shift @ unshifted[1:]
        gradient = self.formula(unshifted, X, y, weights)
        gradient[1:] -= np.outer(self._shift, gradient[0])
        return gradient.T


@functools.cache
def _differentiable_product() -> Callable[[Any, Any], Any]:
    from autograd.extend import defvjp, primitive

    times = primitive(operator.matmul)
    defvjp(times, lambda _, X, slopes: lambda cotangent: X.T @ cotangent, argnums=[1])
    return times


class _Differentiable(NamedTuple):
    """A sparse matrix, whose product autograd must be taught."""

    X: Any

    def __matmul__(self, slopes: Any) -> Any:
        return _differentiable_product()(self.X, slopes)


class AutogradEngine(NumpyEngine):
    """Only the cost is written down; autograd differentiates it."""

    name = "autograd"

    def __init__(self, problem: Problem, landscape: Landscape, plan: Plan) -> None:
        from autograd import grad

        super().__init__(problem, landscape, plan)
        self._differentiated = grad(formulas.cost)

    def formula(self, theta: np.ndarray, X: Any, y: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
        return self._differentiated(theta, X if isinstance(X, np.ndarray) else _Differentiable(X), y, weights)


DATA_ENGINES: dict[str, Any] = {
    engine.name: engine for engine in (PythonEngine, NumbaEngine, NumpyEngine, AutogradEngine)
}
