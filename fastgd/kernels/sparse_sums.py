"""The Gram matrix and the residual's gradient from the stored entries of a CSR matrix alone.

Each sum runs over all the rows, one term at a time, so it keeps its rounding errors beside it.
"""

import math

from .double_double import add, times, two_sum
from .jit import Matrix, OutCube, OutIndices, OutVector, Vector, kernel
from .refinement import Estimate, intercept, residual_scale
from .sparse import Csr
from .triangular import Moments


@kernel
def add_sparse_gram(
    X: Csr, y: Matrix, weights: Vector, scale: Vector, places: OutIndices, row: OutVector, sums: OutCube
) -> int:
    """`add_gram` for rows that are shifted already. The last axis of `sums` holds a high and a low part.

    `places` and `row` have room for a row of [1 | X | y]. `weights` is empty if all are 1.
    """
    size, first_target = len(sums) - 1, len(scale) - y.shape[1]
    count = 0
    for i in range(len(y)):
        weight = weights[i] if len(weights) else 1.0
        root = math.sqrt(weight)
        count += weight > 0
        places[0], row[0], length = 0, root * scale[0], 1
        for p in range(X.starts[i], X.starts[i + 1]):
            j = 1 + X.columns[p]
            places[length], row[length] = j, X.values[p] * root * scale[j]
            length += 1
        for j in range(first_target, len(scale)):
            places[length], row[length] = j, y[i, j - first_target] * root * scale[j]
            length += 1
        for a in range(length):
            j, partners_end = (places[a], length) if places[a] < size else (size, a + 1)
            for b in range(a, partners_end):
                k = places[b]
                sums[j, k, 0], error = two_sum(sums[j, k, 0], row[a] * row[b])
                sums[j, k, 1] += error
    return count


@kernel
def add_exact_sparse_gradient(
    X: Csr,
    y: Matrix,
    weights: Vector,
    start: int,
    origin: Vector,
    moments: Moments,
    estimate: Estimate,
    sums: OutCube,
) -> None:
    """`add_exact_gradient` for the rows from `start` on. `y` holds only those rows."""
    high, low = sums[0], sums[1]
    n_targets, size = estimate.high.shape
    for t in range(n_targets):
        scale, constant = -residual_scale(moments, size + t), intercept(estimate, t, origin)
        residual_sum, squares = (0.0, 0.0), (0.0, 0.0)
        for i in range(start, start + len(y)):
            weight = weights[i] if len(weights) else 1.0
            if weight == 0:
                continue
            pair = add(constant, (-y[i - start, t], 0.0))
            for p in range(X.starts[i], X.starts[i + 1]):
                j = 1 + X.columns[p]
                pair = add(pair, times((estimate.high[t, j], estimate.low[t, j]), X.values[p]))
            error = two_sum(pair[0] * scale, pair[1] * scale)
            weighted = times(error, weight)
            residual_sum, squares = add(residual_sum, weighted), add(squares, (weighted[0] * error[0], 0.0))
            for p in range(X.starts[i], X.starts[i + 1]):
                j = 1 + X.columns[p]
                high[t, j], low[t, j] = add((high[t, j], low[t, j]), times(weighted, X.values[p]))
        high[t, size] += squares[0] + squares[1]
        high[t, 0], low[t, 0] = add((high[t, 0], low[t, 0]), residual_sum)
        for j in range(1, size):
            high[t, j], low[t, j] = add((high[t, j], low[t, j]), times(residual_sum, -origin[j]))
