"""The gradient of the squared error on dense or sparse rows, in one threaded pass."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, singledispatch
from typing import Any, NamedTuple

import numpy as np

from ..core.design import Design, Sparse, csr_arrays
from ..core.problem import Problem
from ..kernels.conjugate import from_pair, to_pair
from ..kernels.descent import DenseRows, add_dense_gradient
from ..kernels.sparse import Csr, SparseRows, add_pair_gradient, add_sparse_gradient
from ..kernels.steps import IN_ORDER, Batch
from ..support.threads import sweep

_UNROLLED_COLUMNS, _UNROLLED_ROWS = 8, 200_000  # narrow, and long enough to repay a kernel of its own


class Point(NamedTuple):
    """Where to take a gradient, and for which target. Without one, that is the Hessian times u."""

    u: np.ndarray
    y: np.ndarray = np.empty(0)


class GradientPass(ABC):
    """Gradients on X − shift, with random access to its rows.

    Attributes:
        matrix: X, less any part of the shift that was taken out beforehand.
        shift: The part that is left to the kernels.
    """

    matrix: Any
    shift: np.ndarray
    work_per_row: float

    def __init__(self, problem: Problem) -> None:
        self.n_rows, self.weights = problem.n_rows, problem.weight_vector()

    @property
    @abstractmethod
    def _kernel(self) -> Any: ...

    @abstractmethod
    def rows(self, y: np.ndarray) -> Any:
        """The rows with these targets, as the kernels take them."""

    def operands(self) -> tuple[Any, np.ndarray]:
        """A float64 matrix for array code to multiply, and the shift that is still to be taken from it."""
        return self.matrix, self.shift

    def gradient(self, theta: np.ndarray, y: np.ndarray, batch: Batch | None = None) -> np.ndarray:
        """Σ w·(ŷ − y)·[1, x − shift] over a batch or all rows, with a row for each target."""
        kernel, rows = self._kernel, self.rows(y)
        order, start, stop = batch or Batch(IN_ORDER, 0, self.n_rows)

        def advance(sums: np.ndarray, first: int, last: int) -> None:
            kernel(rows, Batch(order, start + first, start + last), theta, sums)

        return summed(stop - start, self.work_per_row * len(theta), theta.shape, advance)

    def scaled_gradients(self, points: Sequence[Point], scale: np.ndarray) -> np.ndarray:
        """The gradient in u = θ / scale, at one point or two."""
        y = np.column_stack([point.y if len(point.y) else np.zeros(self.n_rows) for point in points])
        return self.gradient(np.array([point.u for point in points]) * scale, y) * scale


class DenseGradientPass(GradientPass):
    def __init__(self, design: Design, problem: Problem, shift: np.ndarray) -> None:
        super().__init__(problem)
        self.matrix, self.shift = design.dense(), np.array(shift)
        self._kernel_shift: Any
        if len(shift) <= _UNROLLED_COLUMNS and self.n_rows >= _UNROLLED_ROWS:
            self._kernel_shift = tuple(shift.tolist())
        else:
            self._kernel_shift = self.shift if shift.any() else None
        self.work_per_row = 2 + 0.4 * design.shape[1]

    @property
    def _kernel(self) -> Any:
        return add_dense_gradient

    def rows(self, y: np.ndarray) -> DenseRows:
        return DenseRows(self.matrix, self._kernel_shift, y, self.weights)

    def operands(self) -> tuple[Any, np.ndarray]:
        if self.shift.any() or self.matrix.dtype != np.float64:
            return self.matrix - self.shift, np.zeros_like(self.shift)
        return self.matrix, self.shift


class SparseGradientPass(GradientPass):
    def __init__(self, design: Sparse, problem: Problem, shift: np.ndarray) -> None:
        super().__init__(problem)
        self.matrix, self.shift = design.shifted(np.array(shift))
        self._csr = Csr(*csr_arrays(self.matrix))
        self.work_per_row = 2 + 2 * design.n_entries / self.n_rows

    @property
    def _kernel(self) -> Any:
        return add_sparse_gradient

    def rows(self, y: np.ndarray) -> SparseRows:
        return SparseRows(self._csr, self.shift, y, self.weights)

    @cached_property
    def _values(self) -> np.ndarray | None:
        """None for a matrix of indicators, whose values need not be read."""
        values = self.matrix.data
        return None if np.all(values[:100] == 1) and np.all(values == 1) else values

    def scaled_gradients(self, points: Sequence[Point], scale: np.ndarray) -> np.ndarray:
        first, second = points[0], points[-1]
        pair, gradients = np.empty((len(scale), 2)), np.empty((2, len(scale)))
        to_pair(first.u, second.u, scale, self.shift, pair)
        columns, starts, _ = self._csr
        values = self._values

        def advance(sums: np.ndarray, start: int, stop: int) -> None:
            add_pair_gradient(columns, starts, values, self.weights, first.y, second.y, start, stop, pair, sums)

        from_pair(summed(self.n_rows, self.work_per_row, pair.shape, advance), scale, self.shift, gradients)
        return gradients[: len(points)]


@singledispatch
def _pass_for(design: Design, problem: Problem, shift: np.ndarray) -> GradientPass:
    return DenseGradientPass(design, problem, shift)


_pass_for.register(Sparse, SparseGradientPass)


def gradient_pass(problem: Problem, shift: np.ndarray) -> GradientPass:
    """The pass of the problem's kind of design. A kind without one of its own is read as a dense matrix."""
    return _pass_for(problem.design, problem, shift)


def summed(
    n_rows: int, work_per_row: float, shape: tuple[int, ...], advance: Callable[[np.ndarray, int, int], None]
) -> np.ndarray:
    """The total of what `advance(sums, start, stop)` adds over all rows."""

    def new_sums() -> np.ndarray:
        return np.zeros(math.prod(shape) + 32)[16:-16].reshape(shape)  # margins keep threads off one cache line

    sums, *others = sweep(n_rows, work_per_row, new_sums, advance)
    for other in others:
        sums += other
    return sums
