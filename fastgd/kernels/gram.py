"""The Gram matrix of [1 | X | y], a panel at a time.

Each 4 × 3 tile of the result is twelve dot products held in twelve registers, so seven loads feed twelve
fused multiply-adds. The tile's four columns stay in L1 while a block of columns streams past from L2. A
float32 panel doubles the speed; its sums gather in float64.
"""

from typing import Any

import numpy as np

from .jit import Matrix, OutAnyMatrix, OutCube, OutMatrix, Table, helper, kernel
from .panel import pack, padded
from .simd import fma, lanes, load, total, zeros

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
def _add_tile(panel: np.ndarray, rows: int, j: int, k: int, gram: np.ndarray) -> None:
    zero = zeros(panel)
    s0 = s1 = s2 = s3 = (zero, zero, zero)
    for i in range(0, rows, lanes(panel)):
        b = load(panel, k, i), load(panel, k + 1, i), load(panel, k + 2, i)
        s0 = _add_products(load(panel, j, i), b, s0)
        s1 = _add_products(load(panel, j + 1, i), b, s1)
        s2 = _add_products(load(panel, j + 2, i), b, s2)
        s3 = _add_products(load(panel, j + 3, i), b, s3)
    _add_totals(gram, j, k, s0)
    _add_totals(gram, j + 1, k, s1)
    _add_totals(gram, j + 2, k, s2)
    _add_totals(gram, j + 3, k, s3)


@helper
def sum_of_squares(panel: np.ndarray, rows: int, j: int) -> float:
    sums = zeros(panel)
    for i in range(0, rows, lanes(panel)):
        sums = fma(load(panel, j, i), load(panel, j, i), sums)
    return total(sums)


@helper
def four_dots(panel: np.ndarray, rows: int, j: int, k: int) -> tuple[float, float, float, float]:
    """The dot products of column j with the four columns from k on, which share its loads."""
    s0 = s1 = s2 = s3 = zeros(panel)
    for i in range(0, rows, lanes(panel)):
        v = load(panel, j, i)
        s0, s1 = fma(v, load(panel, k, i), s0), fma(v, load(panel, k + 1, i), s1)
        s2, s3 = fma(v, load(panel, k + 2, i), s2), fma(v, load(panel, k + 3, i), s3)
    return total(s0), total(s1), total(s2), total(s3)


@helper
def _move(source: np.ndarray, target: np.ndarray) -> None:
    for j in range(source.shape[0]):
        for k in range(source.shape[1]):
            target[j, k] += source[j, k]
            source[j, k] = 0.0


@kernel
def add_gram(
    panel: OutAnyMatrix,
    weights: OutMatrix,
    height: int,
    table: Table,
    start: int,
    stop: int,
    frame: Matrix,
    size: int,
    sums: OutCube,
) -> int:
    """Add to the upper triangle of the first `size` rows of `sums[0]`, and the targets' squares to its last.

    `sums[1]` is scratch: it takes over the sums now and then, so that none runs long enough to gather a bias.
    Returns how many rows have positive weight.
    """
    width = len(table)
    tiled = min(width, (size + TILE - 1) & -TILE)  # the tiles also reach the squares of the first targets
    gram, count = sums[0], 0
    for first in range(start, stop, height):
        if (first - start) % (_RUN * height) == 0 and first > start:
            _move(gram, sums[1])
        rows = min(height, stop - first)
        present, mass = pack(table, first, rows, first > start and rows == height, frame, weights, panel)
        count += present
        gram[0, 0] += mass * frame[1, 0] * frame[1, 0]
        rows = padded(rows)
        for block in range(1, width, _BLOCK):
            end = min(block + _BLOCK, width)
            for j in range(0, min(size, end), TILE):
                for k in range(max(j - (j - 1) % 3, block), end, 3):
                    _add_tile(panel, rows, j, k, gram)
        for j in range(tiled, width):
            gram[-1, j] += sum_of_squares(panel, rows, j)
    if stop - start > _RUN * height:
        _move(sums[1], gram)
    for j in range(size, tiled):
        gram[-1, j] = gram[j, j]
    return count
