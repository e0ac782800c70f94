"""The Gram matrix of [1 | X | y], a panel at a time.

Each 4 × 3 tile of the result is twelve dot products held in twelve registers, so seven loads feed twelve
fused multiply-adds. The tile's four columns stay in L1 while a block of columns streams past from L2, and
each tile prefetches a piece of the next panel. A float32 panel doubles the speed; its sums gather in float64.
"""

from typing import Any

import numpy as np

from .jit import Matrix, OutAnyMatrix, OutMatrix, Table, helper, kernel
from .panel import pack, padded, upcoming
from .simd import fma, lanes, load, prefetch, total, zeros

TILE = 4  # panels and sums have this many spare columns for tiles to overhang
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
def _add_tile(panel: np.ndarray, rows: int, j: int, k: int, ahead: int, gram: np.ndarray) -> None:
    zero = zeros(panel)
    s0 = s1 = s2 = s3 = (zero, zero, zero)
    for i in range(0, rows, lanes(panel)):
        prefetch(ahead + 8 * i)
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
    gram: OutMatrix,
) -> int:
    """Add to the upper triangle of the first `size` rows of `gram`, and the targets' squares to its last.

    Returns how many rows have positive weight.
    """
    width = len(table)
    tiled = min(width, (size + TILE - 1) & -TILE)  # the tiles also reach the squares of the first targets
    count = 0
    for first in range(start, stop, height):
        rows = min(height, stop - first)
        present = pack(table, first, rows, first > start and rows == height, frame, weights, panel)
        count += present
        rows = padded(rows)
        tile = 0
        for block in range(1, width, _BLOCK):
            end = min(block + _BLOCK, width)
            for j in range(0, min(size, end), TILE):
                for k in range(max(j - (j - 1) % 3, block), end, 3):
                    _add_tile(panel, rows, j, k, upcoming(table, first + height, height, tile, panel[k]), gram)
                    tile += 1
        for j in range(tiled, width):
            gram[-1, j] += sum_of_squares(panel, rows, j)
        uniform = table[-1, 1] == 0
        gram[0, 0] += present * np.float64(panel[0, 0]) ** 2 if uniform else sum_of_squares(panel, rows, 0)
    for j in range(size, tiled):
        gram[-1, j] = gram[j, j]
    return count
