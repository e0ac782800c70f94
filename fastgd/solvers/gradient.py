"""The gradient of the squared error on dense or sparse rows, in one threaded pass."""

from typing import Any

import numpy as np

from ..design import Sparse, csr_arrays
from ..kernels.descent import add_dense_gradient
from ..kernels.sparse import add_sparse_gradient
from ..problem import Problem
from ..threads import sweep

IN_ORDER = np.empty(0, np.int64)
_UNROLLED_COLUMNS, _UNROLLED_ROWS = 8, 200_000  # narrow, and long enough to repay a kernel of its own


class Rows:
    """X − shift with random access to its rows: `matrix` less the part of the shift that is kept apart."""

    def __init__(self, problem: Problem, shift: np.ndarray) -> None:
        design = problem.design
        self.n_rows, self.weights = problem.n_rows, problem.weight_vector()
        self.sparse = isinstance(design, Sparse)
        self.matrix: Any
        self.arrays: tuple[np.ndarray, ...]
        shift = np.array(shift)
        if isinstance(design, Sparse):
            self.matrix, self.shift = design.shifted(shift)
            self.arrays = csr_arrays(self.matrix)
        else:
            self.matrix, self.shift = design.dense(), shift
            self.arrays = (self.matrix,)
        self.kernel_shift: Any = self.shift
        if not self.sparse and len(shift) <= _UNROLLED_COLUMNS and self.n_rows >= _UNROLLED_ROWS:
            self.kernel_shift = tuple(shift.tolist())
        elif not (self.sparse or shift.any()):
            self.kernel_shift = None
        self.work_per_row = 2 + design.n_entries / self.n_rows * (2 if self.sparse else 0.4)

    def gradient(
        self,
        theta: np.ndarray,
        y: np.ndarray,
        order: np.ndarray = IN_ORDER,
        start: int = 0,
        count: int | None = None,
    ) -> np.ndarray:
        """Σ w·(ŷ − y)·[1, x − shift] over `count` rows from a position on, with a row for each target."""
        kernel: Any = add_sparse_gradient if self.sparse else add_dense_gradient

        def new_sums() -> np.ndarray:
            return np.zeros(theta.size + 32)[16:-16].reshape(theta.shape)  # margins keep threads off one cache line

        def advance(sums: np.ndarray, first: int, last: int) -> None:
            kernel(*self.arrays, y, self.weights, self.kernel_shift, order, start + first, start + last, theta, sums)

        work = self.work_per_row * len(theta)
        sums, *others = sweep(count or self.n_rows, work, new_sums, advance)
        for other in others:
            sums += other
        return sums
