"""Coordinate descent on the problem of `lasso`, for sparse columns that are centred without being filled."""

from typing import NamedTuple

import numpy as np

from .jit import AnyVector, Indices, OutVector, Vector, kernel
from .lasso import shrunk


class SparseColumns(NamedTuple):
    """Compressed by column. Each has norm 1 once its `means` entry times the unit vector of the constant is off."""

    rows: AnyVector
    starts: AnyVector
    values: Vector
    means: Vector
    ridge: Vector
    prices: Vector
    nonnegative: bool


@kernel
def sweep_coordinates(columns: SparseColumns, chosen: Indices, slopes: OutVector, residual: OutVector) -> float:
    """Give each chosen slope its best value in turn. Returns the largest breach of an optimality condition.

    `residual` is that of the uncentred columns, followed by its product with the constant.
    """
    breach = 0.0
    for j in chosen:
        start, stop, gradient = np.uint64(columns.starts[j]), np.uint64(columns.starts[j + 1]), 0.0
        for k in range(start, stop):
            gradient += columns.values[k] * residual[np.uint64(columns.rows[k])]
        gradient -= columns.means[j] * residual[-1]
        best = shrunk(gradient + slopes[j], columns.prices[j], columns.nonnegative) / (1 + columns.ridge[j])
        step = best - slopes[j]
        if step:
            for k in range(start, stop):
                residual[np.uint64(columns.rows[k])] -= step * columns.values[k]
            residual[-1] -= step * columns.means[j]
            slopes[j], breach = best, max(breach, abs(step))
    return breach
