"""One pass for the gradient of a solution's residual, in float64 or in double-double.

Both kernels add [Σwr, Σwr·(x − origin), Σwr²] for each target to `sums`, which stacks their high and low
parts. r is scaled by `residual_scale`, and lives in the panel's spare columns. They return how many rows have
positive weight.
"""

from typing import Any

import numpy as np

from .columns import Columns
from .double_double import add, times, two_sum
from .gram import TILE, four_dots, sum_of_squares
from .jit import OutCube, Vector, helper, kernel, trusting_kernel
from .panel import Panel, Rescaling, pack, pack_columns, padded, read_weights
from .refinement import Estimate, intercept, residual_scale
from .simd import LANES, fma, lane, load, positive, splat, store, total
from .triangular import Moments


@helper
def _store_residual(values: np.ndarray, i: int, theta: np.ndarray, t: int, scale: float, r: int) -> None:
    """Four registers of y − ŷ, from row i on. They may overhang into rows that nothing reads."""
    size = theta.shape[1]
    b, c, d = i + LANES, i + 2 * LANES, i + 3 * LANES
    ra, rb, rc, rd = (
        load(values, size + t, i),
        load(values, size + t, b),
        load(values, size + t, c),
        load(values, size + t, d),
    )
    for j in range(size):
        factor = splat(-theta[t, j])
        ra, rb = fma(factor, load(values, j, i), ra), fma(factor, load(values, j, b), rb)
        rc, rd = fma(factor, load(values, j, c), rc), fma(factor, load(values, j, d), rd)
    for row, error in ((i, ra), (b, rb), (c, rc), (d, rd)):
        store(values, r, row, error * splat(scale))


@kernel
def add_plain_gradient(
    panel: Panel,
    columns: Columns,
    start: int,
    stop: int,
    rescaling: Rescaling,
    moments: Moments,
    estimate: Estimate,
    sums: OutCube,
) -> int:
    """In float64, on columns that `rescaling` shifts to the estimate's origin and does not scale."""
    values, height, gradient = panel.values, panel.height, sums[0]
    n_targets, size = estimate.high.shape
    r, count = len(columns), 0
    for first in range(start, stop, height):
        rows = min(height, stop - first)
        count += pack(panel, columns, first, rows, rescaling, first > start and rows == height)[0]
        rows = padded(rows)
        for t in range(n_targets):
            scale = residual_scale(moments, size + t)
            for i in range(0, rows, 4 * LANES):
                _store_residual(values, i, estimate.high, t, scale, r)
            for j in range(0, size, TILE):
                for k, product in enumerate(four_dots(values, rows, r, j)):
                    if j + k < size:
                        gradient[t, j + k] += product
            gradient[t, size] += sum_of_squares(values, rows, r)
    return count


@helper
def _lane_sum(pair: Any) -> tuple[float, float]:
    result = 0.0, total(pair[1])
    for i in range(LANES):
        result = add(result, (lane(pair[0], i), 0.0))
    return result


@helper
def _accumulate(high: np.ndarray, low: np.ndarray, t: int, j: int, pair: tuple[float, float]) -> None:
    pair = add((high[t, j], low[t, j]), pair)
    high[t, j], low[t, j] = two_sum(pair[0], pair[1])


@trusting_kernel
def add_exact_gradient(
    panel: Panel,
    columns: Columns,
    start: int,
    stop: int,
    rescaling: Rescaling,
    origin: Vector,
    moments: Moments,
    estimate: Estimate,
    sums: OutCube,
) -> int:
    """In double-double, on the stored numbers: `rescaling` neither shifts nor scales, and w is never rooted."""
    values, weights, height = panel.values, panel.weights, panel.height
    sums_high, sums_low = sums[0], sums[1]
    n_targets, size = estimate.high.shape
    r, count = len(columns), 0
    for first in range(start, stop, height):
        rows = min(height, stop - first)
        count += read_weights(panel, columns, first, rows)[0]
        for i in range(0, padded(rows), LANES):
            present = positive(load(weights, 0, i))
            store(panel.roots, 0, i, present)
            store(values, 0, i, present)
        pack_columns(panel, columns, first, rows, rescaling)
        rows = padded(rows)
        for t in range(n_targets):
            scale = splat(-residual_scale(moments, size + t))
            constant = intercept(estimate, t, origin)
            squares = splat(0.0)
            for i in range(0, rows, LANES):
                pair = times((splat(constant[0]), splat(constant[1])), load(values, 0, i))
                for j in range(1, size):
                    slope = splat(estimate.high[t, j]), splat(estimate.low[t, j])
                    pair = add(pair, times(slope, load(values, j, i)))
                pair = add(pair, (splat(0.0) - load(values, size + t, i), splat(0.0)))
                error = two_sum(pair[0] * scale, pair[1] * scale)
                high, low = times(error, load(weights, 0, i))
                store(values, r, i, high)
                store(values, r + 1, i, low)
                squares = fma(high, error[0], squares)
            sums_high[t, size] += total(squares)
            residual_sum = 0.0, 0.0
            for j in range(size):
                pair = splat(0.0), splat(0.0)
                for i in range(0, rows, LANES):
                    pair = add(pair, times((load(values, r, i), load(values, r + 1, i)), load(values, j, i)))
                if j == 0:
                    residual_sum = _lane_sum(pair)
                _accumulate(sums_high, sums_low, t, j, add(_lane_sum(pair), times(residual_sum, -origin[j])))
    return count
