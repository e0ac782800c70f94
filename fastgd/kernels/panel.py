"""Copy a few hundred rows into a cache-resident panel, so that every later loop runs on aligned registers.

The table lists the columns of [X | y | w]. A panel holds √w·[1 | X − origin | y − origin]·scale, one
column to a row of the array, padded with zeros to a whole number of registers. `frame` holds the origin in
its first row and the scale, a power of two, in its second. Panel column j is table column j − 1.
"""

import math
from typing import Any

import numpy as np

from .columns import cell, column, gather
from .jit import Matrix, OutMatrix, Table, helper, kernel
from .simd import LANES, load, positive, prefetch, splat, sqrt, store, total

PADDING = 2 * LANES  # a float32 register
SAMPLES = 32
# The scale of a column whose samples are all zero: it lifts tiny values, and overflow is detected.
BLIND_SCALE = 2.0**200
_STRIP_BYTES = 8192


@helper
def padded(rows: int) -> int:
    return (rows + PADDING - 1) & -PADDING


@helper
def inverse_power_of_two(size: float) -> float:
    """A power of two near 1 / size: multiplying by it is exact."""
    return math.ldexp(1.0, -max(math.frexp(size)[1], -1000))


@kernel
def guess_frame(table: Table, start: int, stop: int, frame: OutMatrix) -> None:
    """Take the origin and scale from evenly spread rows of positive weight."""
    weights = column(table, len(table) - 1)
    step = (stop - start + SAMPLES - 1) // SAMPLES
    count = 0.0
    heaviest = 0.0
    for i in range(start + step // 2, stop, step):
        weight = cell(weights, i)
        if weight > 0:
            count += 1
            heaviest = max(heaviest, weight)
            for j in range(1, len(table)):
                offset = cell(column(table, j - 1), i) - frame[0, j]
                frame[0, j] += offset / count  # a running mean, which is exact on a constant column
                if count > 1:
                    frame[1, j] = max(frame[1, j], abs(offset))
    frame[1, 0] = inverse_power_of_two(math.sqrt(heaviest))
    for j in range(1, len(table)):
        size = frame[1, j] if frame[1, j] > 0 else abs(frame[0, j])
        scale = inverse_power_of_two(size) if size > 0 else BLIND_SCALE
        if frame[1, j] > 0:  # a short origin keeps whole numbers short, and their sums exact
            frame[0, j] = np.rint(frame[0, j] * scale * 32) / 32 / scale
        frame[1, j] = frame[1, 0] * scale


@helper
def read_weights(table: np.ndarray, start: int, rows: int, weights: np.ndarray) -> tuple[Any, float]:
    """Fill `weights` with w in its first row and √w in its second. Returns how many are positive, and Σw."""
    source = column(table, len(table) - 1)
    whole = rows & -LANES
    for i in range(whole, padded(rows)):
        weights[0, i] = cell(source, start + i) if i < rows else 0.0
    count = mass = splat(0.0)
    for i in range(0, padded(rows), LANES):
        weight = gather(source, start + i) if i < whole else load(weights, 0, i)
        store(weights, 0, i, weight)
        store(weights, 1, i, sqrt(weight))
        count, mass = count + positive(weight), mass + weight
    return np.int64(total(count)), total(mass)


@helper
def pack_columns(
    table: np.ndarray, start: int, rows: int, frame: np.ndarray, weights: np.ndarray, panel: np.ndarray
) -> None:
    """Fill all of the panel but its first column. Row-major data goes in strips that stay in L1.

    The loop prefetches as much as it reads: the next strip of row-major data, or else the next column.
    """
    whole = rows & -LANES
    stride = abs(table[0, 1])
    strip = max(whole if stride <= 8 else (_STRIP_BYTES // stride) & -PADDING, 2 * PADDING)
    for first in range(0, whole, strip):
        ahead = table[0, 0] + (start + first + strip) * table[0, 1]
        for j in range(1, len(table)):
            source = column(table, j - 1)
            if stride <= 8:
                ahead = table[j, 0] + start * table[j, 1]
            origin, scale = splat(frame[0, j]), splat(frame[1, j])
            for i in range(first, min(first + strip, whole), LANES):
                prefetch(ahead)
                ahead += 8 * LANES
                store(panel, j, i, (gather(source, start + i) - origin) * load(weights, 1, i) * scale)
    for i in range(whole, padded(rows)):
        for j in range(1, len(table)):
            value = cell(column(table, j - 1), start + i) - frame[0, j] if i < rows else 0.0
            panel[j, i] = value * weights[1, i] * frame[1, j]


@helper
def pack(
    table: np.ndarray, start: int, rows: int, again: bool, frame: np.ndarray, weights: np.ndarray, panel: np.ndarray
) -> tuple[int, float]:
    """Fill the panel, `again` if it last held as many rows. Returns the rows of positive weight, and Σw."""
    count, mass = rows, rows * weights[0, 0]
    if not (again and table[-1, 1] == 0 and mass > 0):  # uniform weights are in place already
        count, mass = read_weights(table, start, rows, weights)
        for i in range(0, padded(rows), LANES):
            store(panel, 0, i, load(weights, 1, i) * splat(frame[1, 0]))
    pack_columns(table, start, rows, frame, weights, panel)
    return count, mass


@kernel
def fill_panel(table: Table, start: int, rows: int, frame: Matrix, weights: OutMatrix, panel: OutMatrix) -> int:
    """`pack`, for callers that hand the panel to LAPACK or NumPy."""
    return pack(table, start, rows, False, frame, weights, panel)[0]
