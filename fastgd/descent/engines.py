"""Engines. Each takes the steps of a span, and all give the same iterates."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.problem import Problem
from ..kernels.descent import summary_steps
from ..kernels.steps import Batch, Rule, Span, State
from ..passes.gradient import gradient_pass
from ..support.threads import thread_count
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
    """Steps on the rows themselves. A subclass gives the gradient of a batch."""

    def __init__(self, problem: Problem, landscape: Landscape, plan: Plan) -> None:
        super().__init__(landscape, plan)
        self.gradient_pass = gradient_pass(problem, landscape.scaling.shift)
        y_shift = landscape.scaling.y_shift
        self.y = np.ascontiguousarray(problem.y - y_shift if y_shift.any() else problem.y, np.float64)

    @abstractmethod
    def gradient(self, theta: np.ndarray, batch: Batch) -> np.ndarray:
        """The gradient of the batch's cost, ridge included."""

    def advance(self, span: Span, state: State) -> None:
        theta, place_in_path = state.theta, {s: place for place, s in enumerate(span.kept.tolist())}
        for s, batch in enumerate(span.batches(len(self.y))):
            theta -= span.rates[s] * self.rule.gain * self.gradient(theta, batch)
            if s in place_in_path:
                state.path[place_in_path[s]] = theta


class NumbaEngine(DataEngine):
    """The compiled loop over rows and parameters. Batches that are large enough are split among threads."""

    name = "numba"

    def __init__(self, problem: Problem, landscape: Landscape, plan: Plan) -> None:
        super().__init__(problem, landscape, plan)
        self._batch_work = plan.batch_size * self.gradient_pass.work_per_row * landscape.n_targets
        self._steps = compiled_steps(self.gradient_pass, self.y, self.rule)

    def gradient(self, theta: np.ndarray, batch: Batch) -> np.ndarray:
        sums = self.gradient_pass.gradient(theta, self.y, batch)
        return sums / (batch.size * self.rule.mean_weight) + self.rule.penalty * theta

    def advance(self, span: Span, state: State) -> None:
        if thread_count(self._batch_work) > 1:
            super().advance(span, state)
        else:
            self._steps.take(span, state)


class NumpyEngine(DataEngine):
    """The vectorised formula."""

    name = "numpy"

    def __init__(self, problem: Problem, landscape: Landscape, plan: Plan) -> None:
        super().__init__(problem, landscape, plan)
        self.X, self.shift = self.gradient_pass.operands()
        self.weights = None if problem.weights is None else problem.weight_vector()

    def select(self, batch: Batch) -> tuple[Any, np.ndarray, Any]:
        """X, y, and each row's share of the batch's cost."""
        rows, size = batch.indexer, batch.size
        weights = 1.0 if self.weights is None else self.weights[rows, None]
        return self.X if size == len(self.y) else self.X[rows], self.y[rows], weights / (size * self.rule.mean_weight)

    def gradient(self, theta: np.ndarray, batch: Batch) -> np.ndarray:
        X, y, share = self.select(batch)
        slopes = theta[:, 1:].T
        errors = share * (X @ slopes + (theta[:, 0] - self.shift @ slopes) - y)
        total = errors.sum(axis=0)[:, None]
        return np.hstack([total, (X.T @ errors).T - total * self.shift]) + self.rule.penalty * theta


def _differentiable_product(X: Any) -> Callable[[Any, Any], Any]:
    """X @ slopes. Autograd knows NumPy's product, and must be taught any other."""
    import autograd.numpy as anp
    from autograd.extend import defvjp, primitive

    if isinstance(X, np.ndarray):
        return anp.dot
    times = primitive(lambda X, slopes: X @ slopes)
    defvjp(times, lambda _, X, slopes: lambda cotangent: X.T @ cotangent, argnums=[1])
    return times


class AutogradEngine(NumpyEngine):
    """Only the cost is written down; autograd differentiates it."""

    name = "autograd"

    def __init__(self, problem: Problem, landscape: Landscape, plan: Plan) -> None:
        import autograd.numpy as anp
        from autograd import grad

        super().__init__(problem, landscape, plan)
        times = _differentiable_product(self.X)

        def cost(theta: Any, X: Any, y: np.ndarray, share: Any) -> Any:
            slopes = theta[:, 1:].T
            errors = times(X, slopes) + (theta[:, 0] - anp.dot(self.shift, slopes)) - y
            return (anp.sum(share * errors**2) + anp.sum(self.rule.penalty * theta**2)) / 2

        self._differentiated = grad(cost)

    def gradient(self, theta: np.ndarray, batch: Batch) -> np.ndarray:
        return self._differentiated(theta, *self.select(batch))


DATA_ENGINES: dict[str, Any] = {engine.name: engine for engine in (NumbaEngine, NumpyEngine, AutogradEngine)}
