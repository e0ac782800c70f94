"""The float64 sums of products of groups of rows, a register of products at a time."""

from typing import NamedTuple

import numpy as np

from ..columns import cell, column
from ..jit import Matrix, OutIndices, OutMatrix, OutVector, helper, inlined_helper, kernel
from ..levels import Codes
from ..simd import LANES, fma, load, prefetch, splat, store
from .batch import WIDTH, Batch, Results, Rule
from .rank import RUN
from .rows import Ranges, Rows, int64, ordered
from .solve import solve_batch

_AHEAD = 24  # rows that are fetched before their turn


class Tile(NamedTuple):
    """Rows of [1 | X | y] from position `span[0]` to `span[1]`, padded to whole registers, and one group's sums."""

    rows: OutMatrix
    weights: OutVector
    span: OutIndices
    origin: OutMatrix  # of one row
    sums: OutMatrix


class Running(NamedTuple):
    """A row of sums for each group: a register for each column, in turn for each register of columns from it on."""

    recent: OutMatrix  # of less than a run of rows
    earlier: OutMatrix
    counts: OutIndices


@helper
def _fill(rows: Rows, tile: Tile, start: int, end: int) -> None:
    count, last = min(RUN, end - start), len(rows.columns) - 1
    tile.span[0], tile.span[1] = start, start + count
    for j in range(last + 1):
        source = column(rows.columns, j)
        for k in range(count):
            if len(rows.order) or k % 8 == 0:
                ahead = _AHEAD if len(rows.order) else RUN
                prefetch(source[0] + ordered(rows.order, min(start + k + ahead, end - 1)) * source[1])
            value = cell(source, ordered(rows.order, start + k))
            if j < last:
                tile.rows[np.uint64(k), np.uint64(1 + j)] = value
            else:
                tile.weights[np.uint64(k)] = value


@inlined_helper
def _add_products(tile: Tile, first: int, last: int, size: int) -> None:
    """Move these rows of the tile to the origin, and add their products. Two rows of the sums share each load."""
    rows, sums = tile.rows, tile.sums
    for c in range(0, rows.shape[1], LANES):
        origin = load(tile.origin, 0, c)
        for k in range(first, last):
            store(rows, k, c, load(rows, k, c) - origin)
    for a in range(0, size, 2):
        for c in range(a & -LANES, rows.shape[1], LANES):
            upper = lower = splat(0.0)
            for k in range(first, last):
                weighted = load(rows, k, c) * splat(tile.weights[np.uint64(k)])
                upper = fma(weighted, splat(rows[np.uint64(k), np.uint64(a)]), upper)
                lower = fma(weighted, splat(rows[np.uint64(k), np.uint64(a + 1)]), lower)
            store(sums, a, c, load(sums, a, c) + upper)
            store(sums, a + 1, c, load(sums, a + 1, c) + lower)


@inlined_helper
def _sum_group(rule: Rule, rows: Rows, tile: Tile, start: int, stop: int, end: int) -> None:
    """The tile is filled on to `end`, so that small groups share it."""
    size, position = len(rule.entry), start
    for a in range(len(tile.sums)):
        for c in range(0, tile.sums.shape[1], LANES):
            store(tile.sums, a, c, splat(0.0))
    while position < stop:
        if not tile.span[0] <= position < tile.span[1]:
            _fill(rows, tile, position, end)
        first, last = position - tile.span[0], min(stop, tile.span[1]) - tile.span[0]
        if position == start and rule.intercept:
            for j in range(1, size):
                tile.origin[0, j] = tile.rows[first, j]
        _add_products(tile, first, last, size)
        position += last - first


@kernel
def scatter_products(
    rows: Rows, codes: Codes, start: int, stop: int, origins: Matrix, tile: Tile, running: Running
) -> None:
    """Add each row's products to its group's sums, for groups that are few enough to stay in cache."""
    values, size, sums = tile.rows, len(rows.columns), running.recent
    for first in range(start, stop, RUN):
        _fill(rows, tile, first, stop)
        for k in range(tile.span[1] - first):
            group, weight = int64(codes[first + k]), splat(tile.weights[k])
            for c in range(0, size, LANES):
                store(values, k, c, load(values, k, c) - load(origins, group, c))
            at = int64(0)
            for c in range(0, size, LANES):
                weighted = load(values, k, c) * weight
                for a in range(min(c + LANES, size)):
                    store(sums, group, at, fma(weighted, splat(values[k, a]), load(sums, group, at)))
                    at += LANES
            running.counts[group] += 1
            if running.counts[group] % RUN == 0:
                for e in range(0, at, LANES):
                    store(running.earlier, group, e, load(running.earlier, group, e) + load(sums, group, e))
                    store(sums, group, e, splat(0.0))


@kernel
def fit_groups(
    rule: Rule, rows: Rows, ranges: Ranges, first: int, last: int, tile: Tile, batch: Batch, results: Results
) -> None:
    """Fit the ranges from `first` to `last`, which follow one another."""
    count, end = int64(0), int64(ranges.stops[last - 1])
    tile.span[:] = 0
    for r in range(first, last):
        start, stop = int64(ranges.starts[r]), int64(ranges.stops[r])
        _sum_group(rule, rows, tile, start, stop, end)
        batch.n_rows[count], batch.places[count] = stop - start, r
        for e in range(len(rows.first)):
            batch.sums[e, np.uint64(count)] = tile.sums[np.uint64(rows.first[e]), np.uint64(rows.second[e])]
        for j in range(len(rule.entry)):
            batch.origin[j, np.uint64(count)] = tile.origin[0, j]
        count += 1
        if count == WIDTH or r == last - 1:
            solve_batch(rule, batch, count, results)
            count = int64(0)
