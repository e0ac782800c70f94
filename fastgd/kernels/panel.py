"""Copy a few hundred rows into a cache-resident panel, so that every later loop runs on aligned registers.

`columns` describes [X | y | w]. A panel holds √w·[1 | X − origin | y − origin]·scale, one column to a row of the
array, padded with zeros to a whole number of registers. So the panel's column j comes from `columns[j - 1]`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .columns import Columns, cell, column, gather
from .jit import OutAnyMatrix, OutMatrix, OutVector, Vector, helper, kernel, trusting_kernel
from .simd import LANES, load, positive, prefetch, splat, sqrt, store, total

PADDING = 2 * LANES  # a float32 register
SAMPLES = 32
# The scale of a column whose samples are all zero: it lifts tiny values, and overflow is detected.
BLIND_SCALE = 2.0**200
_STRIP_BYTES = 8192


class Panel(NamedTuple):
    """Room for `height` rows. The weights and their square roots are matrices of one row, as `load` takes them."""

    values: OutAnyMatrix
    weights: OutMatrix
    roots: OutMatrix
    height: int


class Rescaling(NamedTuple):
    """For each column of [1 | X | y], the origin to subtract and then the scale, a power of two, to multiply by."""

    origin: Vector
    scale: Vector


@helper
def padded(rows: int) -> int:
    return (rows + PADDING - 1) & -PADDING


@helper
def inverse_power_of_two(size: float) -> float:
    """A power of two near 1 / size: multiplying by it is exact."""
    return math.ldexp(1.0, -max(math.frexp(size)[1], -1000))


@trusting_kernel
def sample_rescaling(columns: Columns, start: int, stop: int, origin: OutVector, scale: OutVector) -> None:
    """Take the origin and scale, which start at zero, from evenly spread rows of positive weight."""
    weights = column(columns, len(columns) - 1)
    spread = scale  # until the samples are read
    step = (stop - start + SAMPLES - 1) // SAMPLES
    count = 0.0
    heaviest = 0.0
    for i in range(start + step // 2, stop, step):
        weight = cell(weights, i)
        if weight > 0:
            count += 1
            heaviest = max(heaviest, weight)
            for j in range(1, len(columns)):
                offset = cell(column(columns, j - 1), i) - origin[j]
                origin[j] += offset / count  # a running mean, which is exact on a constant column
                if count > 1:
                    spread[j] = max(spread[j], abs(offset))
    scale[0] = inverse_power_of_two(math.sqrt(heaviest))
    for j in range(1, len(columns)):
        size = spread[j] if spread[j] > 0 else abs(origin[j])
        unweighted = inverse_power_of_two(size) if size > 0 else BLIND_SCALE
        if spread[j] > 0:  # a short origin keeps whole numbers short, and their sums exact
            origin[j] = np.rint(origin[j] * unweighted * 32) / 32 / unweighted
        scale[j] = scale[0] * unweighted


@helper
def read_weights(panel: Panel, columns: np.ndarray, start: int, rows: int) -> tuple[Any, float]:
    """Fill the panel's weights and their roots. Returns how many are positive, and Σw."""
    weights, roots = panel.weights, panel.roots
    source = column(columns, len(columns) - 1)
    whole = rows & -LANES
    for i in range(whole, padded(rows)):
        weights[0, i] = cell(source, start + i) if i < rows else 0.0
    count = mass = splat(0.0)
    for i in range(0, padded(rows), LANES):
        weight = gather(source, start + i) if i < whole else load(weights, 0, i)
        store(weights, 0, i, weight)
        store(roots, 0, i, sqrt(weight))
        count, mass = count + positive(weight), mass + weight
    return np.int64(total(count)), total(mass)


@helper
def pack_columns(panel: Panel, columns: np.ndarray, start: int, rows: int, rescaling: Rescaling) -> None:
    """Fill all of the panel but its first column. Row-major data goes in strips that stay in L1.

    The loop prefetches as much as it reads: the next strip of row-major data, or else the next column.
    """
    values, roots = panel.values, panel.roots
    whole = rows & -LANES
    leading = columns[0]
    stride = abs(leading.stride)
    strip = max(whole if stride <= 8 else (_STRIP_BYTES // stride) & -PADDING, 2 * PADDING)
    for first in range(0, whole, strip):
        ahead = leading.address + (start + first + strip) * leading.stride
        for j in range(1, len(columns)):
            source = column(columns, j - 1)
            if stride <= 8:
                following = columns[j]
                ahead = following.address + start * following.stride
            origin, scale = splat(rescaling.origin[j]), splat(rescaling.scale[j])
            for i in range(first, min(first + strip, whole), LANES):
                prefetch(ahead)
                ahead += 8 * LANES
                store(values, j, i, (gather(source, start + i) - origin) * load(roots, 0, i) * scale)
    for i in range(whole, padded(rows)):
        for j in range(1, len(columns)):
            value = cell(column(columns, j - 1), start + i) - rescaling.origin[j] if i < rows else 0.0
            values[j, i] = value * roots[0, i] * rescaling.scale[j]


@helper
def pack(
    panel: Panel, columns: np.ndarray, start: int, rows: int, rescaling: Rescaling, again: bool
) -> tuple[int, float]:
    """Fill the panel, `again` if it last held as many rows. Returns the rows of positive weight, and Σw."""
    count, mass = rows, rows * panel.weights[0, 0]
    if not (again and columns[-1].stride == 0 and mass > 0):  # uniform weights are in place already
        count, mass = read_weights(panel, columns, start, rows)
        for i in range(0, padded(rows), LANES):
            store(panel.values, 0, i, load(panel.roots, 0, i) * splat(rescaling.scale[0]))
    pack_columns(panel, columns, start, rows, rescaling)
    return count, mass


@kernel
def fill_panel(panel: Panel, columns: Columns, start: int, rows: int, rescaling: Rescaling) -> int:
    """`pack`, for callers that hand the panel to LAPACK or NumPy."""
    return pack(panel, columns, start, rows, rescaling, False)[0]
