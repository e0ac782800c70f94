"""The sums of products of ranges of rows that move forwards. Nothing is ever subtracted from a sum.

A range is a suffix of the rows up to some *pivot*, plus a prefix of those after it, both about the pivot's values.
Once a range starts past the pivot, its last row is the new one. So each row joins one prefix and one set of suffixes,
whatever the length of the ranges. Suffixes are kept for one run of rows at a time, and summed again on reaching it.
"""

from typing import NamedTuple

import numpy as np

from ..columns import cell, column
from ..jit import OutAnyMatrix, OutMatrix, OutVector, helper, inlined_helper, kernel
from ..numbers import plus, plus_product, times, zero_of
from .batch import WIDTH, Batch, Results, Rule
from .rank import RUN
from .rows import Ranges, Rows, int64, ordered
from .solve import solve_batch

_PARTIAL_RUN, _WHOLE_RUNS, _CARRIED = range(3)  # the rows of `Room.prefix`


class Room(NamedTuple):
    origin: OutVector
    row: OutAnyMatrix  # [1 | x − origin | y − origin], and the same times its weight
    prefix: OutAnyMatrix  # its last run; its whole runs; and those plus the suffix's whole runs
    suffixes: OutAnyMatrix  # of one run, from the empty one on
    checkpoints: OutAnyMatrix  # the sums of 0, 1, 2, … whole runs, counted back from the pivot


@helper
def _take_origin(rows: Rows, position: int, intercept: bool, origin: np.ndarray) -> None:
    for j in range(1, len(origin)):
        origin[j] = cell(column(rows.columns, j - 1), ordered(rows.order, position)) if intercept else 0.0


@inlined_helper
def _add_row(rows: Rows, position: int, room: Room, sums: np.ndarray, source: int, target: int) -> None:
    """sums[target] = sums[source] + the products of a row."""
    row, i, zero = room.row, ordered(rows.order, position), zero_of(room.row)
    weight = cell(column(rows.columns, len(rows.columns) - 1), i)
    row[0, 0], row[1, 0] = 1.0, weight
    for j in range(1, len(rows.columns)):
        row[0, j] = value = plus(cell(column(rows.columns, j - 1), i) + zero, -room.origin[j])
        row[1, j] = times(value, weight)
    at, to = np.uint64(source), np.uint64(target)
    for e in range(len(rows.first)):
        sums[to, e] = plus_product(sums[at, e], row[0, np.uint64(rows.first[e])], row[1, np.uint64(rows.second[e])])


@helper
def _sum_run(rows: Rows, room: Room, last: int, start: int) -> None:
    """Fill suffixes[k] with the sums of the k rows that end at `last`, for a run or down to `start`."""
    for k in range(min(RUN, last - start + 1)):
        _add_row(rows, last - k, room, room.suffixes, k, k + 1)


@helper
def _carry(room: Room, run: int) -> None:
    for e in range(room.prefix.shape[1]):
        room.prefix[_CARRIED, e] = plus(room.prefix[_WHOLE_RUNS, e], room.checkpoints[run, e])


@helper
def _begin(rows: Rows, room: Room, intercept: bool, start: int, pivot: int) -> int:
    """Sum the suffixes of a new pivot. Returns the run that they end in."""
    _take_origin(rows, pivot, intercept, room.origin)
    farthest, n_products = (pivot - start) // RUN, len(rows.first)
    for run in range(farthest + 1):
        _sum_run(rows, room, pivot - run * RUN, start)
        for e in range(n_products if run < farthest else 0):
            room.checkpoints[run + 1, e] = plus(room.checkpoints[run, e], room.suffixes[RUN, e])
    for e in range(n_products):
        room.prefix[_PARTIAL_RUN, e] = room.prefix[_WHOLE_RUNS, e] = 0.0
    _carry(room, farthest)
    return farthest


@helper
def _close_run(room: Room, run: int) -> None:
    for e in range(room.prefix.shape[1]):
        room.prefix[_WHOLE_RUNS, e] = plus(room.prefix[_WHOLE_RUNS, e], room.prefix[_PARTIAL_RUN, e])
        room.prefix[_PARTIAL_RUN, e] = 0.0
    _carry(room, run)


@kernel
def fit_ranges(
    rule: Rule, rows: Rows, ranges: Ranges, first: int, last: int, room: Room, batch: Batch, results: Results
) -> None:
    """Fit the ranges from `first` to `last`."""
    pivot, summed, run, count = int64(-1), int64(0), int64(0), int64(0)
    for r in range(first, last):
        start, stop, f = int64(ranges.starts[r]), int64(ranges.stops[r]), np.uint64(count)
        batch.n_rows[f], batch.places[f] = stop - start, ordered(ranges.places, r)
        if stop == start:
            for e in range(len(rows.first)):
                batch.sums[e, f] = 0.0
        else:
            if start > pivot:
                pivot, summed = stop - 1, stop
                run = _begin(rows, room, rule.intercept, start, pivot)
            while summed < stop:
                _add_row(rows, summed, room, room.prefix, _PARTIAL_RUN, _PARTIAL_RUN)
                summed += 1
                if (summed - pivot) % RUN == 0:
                    _close_run(room, run)
            if pivot - start < run * RUN:
                run = (pivot - start) // RUN
                _sum_run(rows, room, pivot - run * RUN, start)
                _carry(room, run)
            suffix = np.uint64(1 + pivot - start - run * RUN)
            for e in range(len(rows.first)):
                ends = plus(room.suffixes[suffix, e], room.prefix[_PARTIAL_RUN, e])
                batch.sums[e, f] = plus(ends, room.prefix[_CARRIED, e])
        for j in range(len(room.origin)):
            batch.origin[j, f] = room.origin[j] if stop > start else 0.0
        count += 1
        if count == WIDTH or r == last - 1:
            solve_batch(rule, batch, count, results)
            count = int64(0)


@kernel
def sum_ranges(rows: Rows, ranges: Ranges, intercept: bool, room: Room, sums: OutAnyMatrix, origins: OutMatrix) -> None:
    """Add each range's products, about its first row, to its row of `sums`. None is empty."""
    for r in range(len(ranges.starts)):
        _take_origin(rows, int64(ranges.starts[r]), intercept, room.origin)
        for j in range(len(room.origin)):
            origins[r, j] = room.origin[j]
        for position in range(int64(ranges.starts[r]), int64(ranges.stops[r])):
            _add_row(rows, position, room, sums, r, r)
