"""Passes over categorical codes. Whatever belongs to a level lies in one row of a matrix, padded to whole registers."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numba import types

from .columns import Columns, cell, column, gather
from .jit import Indices, Matrix, OutMatrix, Spec, Vector, helper, kernel
from .panel import Rescaling
from .simd import LANES, fma, lane, load, prefetch, splat, store

Codes = Annotated[np.ndarray, Spec(types.int32, 1)]
TILE_ROWS = 256


class Coding(NamedTuple):
    """Row i of the columns has, for term c, level firsts[c] + codes[c, i + shift] among those of all terms."""

    codes: Annotated[np.ndarray, Spec(types.int32, 2)]
    firsts: Indices
    shift: int


class LevelTally(NamedTuple):
    """Σ w·[1, x] for each level, Σ w·x² in the one row of `squares`, and room for `TILE_ROWS` rows and weights."""

    sums: OutMatrix
    squares: OutMatrix
    tile: OutMatrix
    weights: OutMatrix


@helper
def _read_column(source: Any, start: int, count: int, origin: float, scale: float, tile: np.ndarray, j: int) -> None:
    """Fill column j of the tile with (x − origin)·scale."""
    whole, address, stride = count & -LANES, source[0], source[1]
    for i in range(0, whole, LANES):
        prefetch(address + (start + i + TILE_ROWS) * stride)  # the next tile's
        values = (gather(source, start + i) - splat(origin)) * splat(scale)
        for k in range(LANES):
            tile[np.uint64(i + k), np.uint64(j)] = lane(values, k)
    for i in range(whole, count):
        tile[i, j] = (cell(source, start + i) - origin) * scale


@helper
def _read_rows(columns: np.ndarray, start: int, count: int, rescaling: Rescaling, tile: np.ndarray, first: int) -> None:
    """All of `columns` but the weights, from the tile's column `first` on."""
    for j in range(len(columns) - 1):
        _read_column(column(columns, j), start, count, rescaling.origin[j], rescaling.scale[j], tile, first + j)


@kernel
def add_level_sums(
    columns: Columns, start: int, stop: int, rescaling: Rescaling, coding: Coding, tally: LevelTally
) -> int:
    """Returns how many rows have positive weight. A negative weight makes a square NaN, but is summed."""
    sums, tile, weights, codes, n_rows = tally.sums, tally.tile, tally.weights, coding.codes, 0
    for first in range(start, stop, TILE_ROWS):
        count = min(TILE_ROWS, stop - first)
        _read_rows(columns, first, count, rescaling, tile, 1)
        _read_column(column(columns, len(columns) - 1), first, count, 0.0, 1.0, weights, 0)
        for i in range(count):
            n_rows += weights[i, 0] > 0
            tile[i, 0] = 1.0
            if weights[i, 0] < 0:
                tally.squares[0, 1] = np.nan
        for j in range(0, tile.shape[1], LANES):
            squares = splat(0.0)
            for i in range(count):
                values = load(tile, i, j)
                squares = fma(values * splat(weights[i, 0]), values, squares)
            store(tally.squares, 0, j, load(tally.squares, 0, j) + squares)
            for c in range(len(codes)):
                offset, row = coding.firsts[c], first + coding.shift
                for i in range(count):
                    level = offset + codes[c, np.uint64(row + i)]
                    store(sums, level, j, fma(load(tile, i, j), splat(weights[i, 0]), load(sums, level, j)))
    return n_rows


@kernel
def subtract_effects(
    columns: Columns, start: int, stop: int, rescaling: Rescaling, coding: Coding, effects: Matrix, out: OutMatrix
) -> None:
    """Fill `out` with the rows of x − origin, less the effect of each of their levels."""
    codes = coding.codes
    for first in range(start, stop, TILE_ROWS):
        count = min(TILE_ROWS, stop - first)
        tile = out[first - start : first - start + count]
        _read_rows(columns, first, count, rescaling, tile, 0)
        for j in range(0, tile.shape[1], LANES):
            for c in range(len(codes)):
                offset, row = coding.firsts[c], first + coding.shift
                for i in range(count):
                    store(tile, i, j, load(tile, i, j) - load(effects, offset + codes[c, np.uint64(row + i)], j))


@kernel
def add_pair_weights(first: Codes, second: Codes, weights: Vector, totals: OutMatrix) -> None:
    """`weights` is empty if all are 1."""
    for i in range(len(first)):
        totals[np.uint64(first[i]), np.uint64(second[i])] += weights[i] if len(weights) else 1.0


@kernel
def add_effects(codes: Codes, effects: Matrix, out: OutMatrix) -> None:
    for t in range(out.shape[1]):
        for i in range(len(codes)):
            out[i, t] += effects[np.uint64(codes[i]), t]
