"""The Gram matrix of [1 | X | y], a panel at a time.

Each 4 × 3 tile of the result is twelve dot products held in twelve registers, so seven loads feed twelve
fused multiply-adds. The tile's four columns stay in L1 while a block of columns streams past from L2. A
float32 panel doubles the speed; its sums gather in float64.
"""

from typing import Any

import numpy as np

from .columns import Columns
from .jit import OutCube, helper, reordering_helper, trusting_kernel
from .panel import Panel, Rescaling, pack, padded
from .simd import LANES, fma, lanes, load, total, zeros

TILE = 4  # panels and sums have this many spare columns for tiles to overhang
_RUN = 64  # panels
_BLOCK = 48  # columns; a multiple of both sides of a tile


@helper
def _add_products(a: Any, b: Any, sums: Any) -> Any:
    return fma(a, b[0], sums[0]), fma(a, b[1], sums[1]), fma(a, b[2], sums[2])


@helper
def _add_totals(gram: np.ndarray, j: int, k: int, sums: Any) -> None:
    gram[j, k] += total(sums[0])
    gram[j, k + 1] += total(sums[1])
    gram[j, k + 2] += total(sums[2])


@helper
def _add_tile(values: np.ndarray, rows: int, j: int, k: int, gram: np.ndarray) -> None:
    zero = zeros(values)
    s0 = s1 = s2 = s3 = (zero, zero, zero)
    for i in range(0, rows, lanes(values)):
        b = load(values, k, i), load(values, k + 1, i), load(values, k + 2, i)
        s0 = _add_products(load(values, j, i), b, s0)
        s1 = _add_products(load(values, j + 1, i), b, s1)
        s2 = _add_products(load(values, j + 2, i), b, s2)
        s3 = _add_products(load(values, j + 3, i), b, s3)
    _add_totals(gram, j, k, s0)
    _add_totals(gram, j + 1, k, s1)
    _add_totals(gram, j + 2, k, s2)
    _add_totals(gram, j + 3, k, s3)


@helper
def sum_of_squares(values: np.ndarray, rows: int, j: int) -> float:
    sums = zeros(values)
    for i in range(0, rows, lanes(values)):
        sums = fma(load(values, j, i), load(values, j, i), sums)
    return total(sums)


@helper
def four_dots(values: np.ndarray, rows: int, j: int, k: int) -> tuple[float, float, float, float]:
    """The dot products of column j with the four columns from k on, which share its loads."""
    s0 = s1 = s2 = s3 = zeros(values)
    for i in range(0, rows, lanes(values)):
        v = load(values, j, i)
        s0, s1 = fma(v, load(values, k, i), s0), fma(v, load(values, k + 1, i), s1)
        s2, s3 = fma(v, load(values, k + 2, i), s2), fma(v, load(values, k + 3, i), s3)
    return total(s0), total(s1), total(s2), total(s3)


@reordering_helper
def _squares_in_double(values: np.ndarray, rows: int, j: int) -> float:
    squares = 0.0
    for i in range(rows):
        squares += np.float64(values[j, i]) * np.float64(values[j, i])
    return squares


@helper
def _move(source: np.ndarray, target: np.ndarray) -> None:
    for j in range(source.shape[0]):
        for k in range(source.shape[1]):
            target[j, k] += source[j, k]
            source[j, k] = 0.0


@trusting_kernel
def add_gram(
    panel: Panel, columns: Columns, start: int, stop: int, rescaling: Rescaling, size: int, sums: OutCube
) -> int:
    """Add to the upper triangle of the first `size` rows of the Gram matrix, and the targets' squares to its last.

    `sums` stacks that matrix and a spare one, which takes over the sums now and then, so that none runs long enough
    to gather a bias. For a float32 panel the last row also gets the squares of X in float64, which show that bias.
    Returns how many rows have positive weight.
    """
    gram, spare = sums[0], sums[1]
    width, height = len(columns), panel.height
    tiled = min(width, (size + TILE - 1) & -TILE)  # the tiles also reach the squares of the first targets
    count = 0
    for first in range(start, stop, height):
        if (first - start) % (_RUN * height) == 0 and first > start:
            _move(gram, spare)
        rows = min(height, stop - first)
        present, mass = pack(panel, columns, first, rows, rescaling, first > start and rows == height)
        count += present
        gram[0, 0] += mass * rescaling.scale[0] * rescaling.scale[0]
        rows = padded(rows)
        for block in range(1, width, _BLOCK):
            end = min(block + _BLOCK, width)
            for j in range(0, min(size, end), TILE):
                for k in range(max(j - (j - 1) % 3, block), end, 3):
                    _add_tile(panel.values, rows, j, k, gram)
        for j in range(1, size if lanes(panel.values) > LANES else 0):
            gram[-1, j] += _squares_in_double(panel.values, rows, j)
        for j in range(tiled, width):
            gram[-1, j] += sum_of_squares(panel.values, rows, j)
    if stop - start > _RUN * height:
        _move(spare, gram)
    for j in range(size, tiled):
        gram[-1, j] = gram[j, j]
    return count
