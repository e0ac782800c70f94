"""One pass for the gradient of a solution's residual, in float64 or in double-double.

Both kernels add [Σwr, Σwr·(x − origin), Σwr²] for each target to `sums[0] + sums[1]`, where r is scaled by
`residual_scale`. The residual lives in the panel's spare columns.
"""

from typing import Any

import numpy as np

from .double_double import add, times, two_sum
from .gram import TILE, four_dots, sum_of_squares
from .jit import Cube, Matrix, OutCube, OutMatrix, Table, Vector, helper, kernel
from .panel import pack, pack_columns, padded, read_weights
from .refinement import intercept, residual_scale
from .simd import LANES, fma, lane, load, positive, splat, store, total


@helper
def _store_residual(panel: np.ndarray, i: int, theta: np.ndarray, t: int, scale: float, r: int) -> None:
    """Four registers of y − ŷ, from row i on. They may overhang into rows that nothing reads."""
    size = theta.shape[2]
    b, c, d = i + LANES, i + 2 * LANES, i + 3 * LANES
    ra, rb, rc, rd = (
        load(panel, size + t, i),
        load(panel, size + t, b),
        load(panel, size + t, c),
        load(panel, size + t, d),
    )
    for j in range(size):
        factor = splat(-theta[0, t, j])
        ra, rb = fma(factor, load(panel, j, i), ra), fma(factor, load(panel, j, b), rb)
        rc, rd = fma(factor, load(panel, j, c), rc), fma(factor, load(panel, j, d), rd)
    for row, error in ((i, ra), (b, rb), (c, rc), (d, rd)):
        store(panel, r, row, error * splat(scale))


@kernel
def add_plain_gradient(
    panel: OutMatrix,
    weights: OutMatrix,
    height: int,
    table: Table,
    start: int,
    stop: int,
    frame: Matrix,
    origin: Vector,
    moments: Matrix,
    theta: Cube,
    sums: OutCube,
) -> None:
    """In float64, on columns shifted by `frame`, whose scale is 1."""
    size, r = theta.shape[2], len(table)
    for first in range(start, stop, height):
        rows = min(height, stop - first)
        pack(table, first, rows, first > start and rows == height, frame, weights, panel)
        rows = padded(rows)
        for t in range(theta.shape[1]):
            scale = residual_scale(moments, size + t)
            for i in range(0, rows, 4 * LANES):
                _store_residual(panel, i, theta, t, scale, r)
            for j in range(0, size, TILE):
                for k, product in enumerate(four_dots(panel, rows, r, j)):
                    if j + k < size:
                        sums[0, t, j + k] += product
            sums[0, t, size] += sum_of_squares(panel, rows, r)


@helper
def _lane_sum(pair: Any) -> tuple[float, float]:
    result = 0.0, total(pair[1])
    for i in range(LANES):
        result = add(result, (lane(pair[0], i), 0.0))
    return result


@helper
def _accumulate(sums: np.ndarray, t: int, j: int, pair: tuple[float, float]) -> None:
    high, low = add((sums[0, t, j], sums[1, t, j]), pair)
    sums[0, t, j], sums[1, t, j] = two_sum(high, low)


@kernel
def add_exact_gradient(
    panel: OutMatrix,
    weights: OutMatrix,
    height: int,
    table: Table,
    start: int,
    stop: int,
    frame: Matrix,
    origin: Vector,
    moments: Matrix,
    theta: Cube,
    sums: OutCube,
) -> None:
    """In double-double, on the stored numbers: `frame` neither shifts nor scales, and w is never rooted."""
    size, r = theta.shape[2], len(table)
    for first in range(start, stop, height):
        rows = min(height, stop - first)
        read_weights(table, first, rows, weights)
        for i in range(0, padded(rows), LANES):
            present = positive(load(weights, 0, i))
            store(weights, 1, i, present)
            store(panel, 0, i, present)
        pack_columns(table, first, rows, frame, weights, panel)
        rows = padded(rows)
        for t in range(theta.shape[1]):
            scale = splat(-residual_scale(moments, size + t))
            constant = intercept(theta, t, origin)
            squares = splat(0.0)
            for i in range(0, rows, LANES):
                pair = times((splat(constant[0]), splat(constant[1])), load(panel, 0, i))
                for j in range(1, size):
                    pair = add(pair, times((splat(theta[0, t, j]), splat(theta[1, t, j])), load(panel, j, i)))
                pair = add(pair, (splat(0.0) - load(panel, size + t, i), splat(0.0)))
                error = two_sum(pair[0] * scale, pair[1] * scale)
                high, low = times(error, load(weights, 0, i))
                store(panel, r, i, high)
                store(panel, r + 1, i, low)
                squares = fma(high, error[0], squares)
            sums[0, t, size] += total(squares)
            level = 0.0, 0.0
            for j in range(size):
                pair = splat(0.0), splat(0.0)
                for i in range(0, rows, LANES):
                    pair = add(pair, times((load(panel, r, i), load(panel, r + 1, i)), load(panel, j, i)))
                if j == 0:
                    level = _lane_sum(pair)
                _accumulate(sums, t, j, add(_lane_sum(pair), times(level, -origin[j])))
