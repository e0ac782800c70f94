"""The passes of many fits of one target, with the room that their kernels need."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.layout import Layout
from ..core.problem import Problem
from ..kernels.many.batch import WIDTH, Batch, Results, Rule
from ..kernels.many.groups import Tile, fit_groups
from ..kernels.many.rank import RUN
from ..kernels.many.rows import Ranges, Rows
from ..kernels.many.windows import Room, fit_ranges, sum_ranges
from ..kernels.simd import LANES
from ..support.threads import thread_count, together
from .panels import aligned_rows, described

PAIRS = np.complex128  # how double-double numbers are stored


@functools.lru_cache(maxsize=16)
def _products(width: int) -> tuple[np.ndarray, np.ndarray]:
    first, second = np.triu_indices(width)
    return first.astype(np.int64), second.astype(np.int64)


def entries(width: int) -> np.ndarray:
    """Where the product of two columns stands among the packed ones."""
    first, second = _products(width)
    entry = np.empty((width, width), np.int64)
    entry[first, second] = entry[second, first] = np.arange(len(first))
    return entry


def new_batch(width: int, dtype: type) -> Batch:
    def matrix(n_rows: int, dtype: type = np.float64) -> np.ndarray:
        # A spare cache line in each row keeps a column's entries out of one cache set.
        return aligned_rows(n_rows, WIDTH * np.dtype(dtype).itemsize // 8 + 8).view(dtype)

    n_products = width * (width + 1) // 2
    return Batch(
        sums=matrix(n_products, dtype),
        origin=matrix(width),
        n_rows=np.zeros(WIDTH, np.int64),
        places=np.zeros(WIDTH, np.int64),
        spare=matrix(n_products, dtype),
        ratios=matrix(width + 1, dtype),
        squares=matrix(width),
        totals=matrix(width),
        sizes=matrix(width),
        is_swept=matrix(width),
        spread=np.zeros(WIDTH),
    )


def _new_room(width: int, longest: int, dtype: type) -> Room:
    def sums(n_rows: int) -> np.ndarray:
        return np.zeros((n_rows, width * (width + 1) // 2), dtype)

    return Room(
        np.zeros(width), np.zeros((2, width), dtype), sums(3), sums(min(longest, RUN) + 1), sums(longest // RUN + 1)
    )


def _new_tile(width: int) -> Tile:
    padded = (width + LANES) & -LANES  # with a spare column, as products are summed for two at a time
    rows = aligned_rows(RUN, padded)
    rows[:, 0] = 1.0
    return Tile(rows, np.zeros(RUN), np.zeros(2, np.int64), aligned_rows(1, padded), aligned_rows(width + 1, padded))


def _rows(problem: Problem, layout: Layout) -> Rows:
    assert problem.design.parts is not None
    columns = described([*problem.design.parts, problem.y], problem.width, problem.weights)
    return Rows(columns, layout.order, *_products(problem.width))


def _share(layout: Layout, width: int, task: Callable[[int, int], Any]) -> None:
    """Call `task(first, last)` on threads, for runs of fits that reach over equally many rows."""
    n_fits, first_row, last_row = len(layout.starts), layout.starts[0], layout.stops[-1]
    count = thread_count(float(last_row - first_row) * width * 2 + n_fits * width**3 / 4)
    bounds = np.linspace(layout.stops[0] if layout.overlaps else first_row, last_row, count + 1)[1:-1]
    edges = [0, *np.searchsorted(layout.stops, bounds.astype(layout.stops.dtype), side="right").tolist(), n_fits]
    together([functools.partial(task, *run) for run in itertools.pairwise(edges) if run[0] < run[1]])


def fit_all(problem: Problem, layout: Layout, rule: Rule, results: Results, dtype: type) -> None:
    """Fill in the results of the layout's fits, from sums in float64 or in `PAIRS`."""
    rows, ranges, width = _rows(problem, layout), Ranges(layout.starts, layout.stops, layout.places), problem.width

    def task(first: int, last: int) -> None:
        batch = new_batch(width, dtype)
        if dtype is PAIRS or layout.overlaps or len(layout.places):
            room = _new_room(width, int(layout.stops[last - 1] - layout.starts[first]), dtype)
            fit_ranges(rule, rows, ranges, first, last, room, batch, results)
        else:
            fit_groups(rule, rows, ranges, first, last, _new_tile(width), batch, results)

    _share(layout, width, task)


def exact_sums(problem: Problem, layout: Layout, intercept: bool) -> tuple[np.ndarray, np.ndarray]:
    """For groups: the sums of each in `PAIRS`, and the origin that they are about."""
    width, rows = problem.width, _rows(problem, layout)
    sums, origins = np.zeros((layout.n_fits, len(rows.first)), PAIRS), np.zeros((layout.n_fits, width))

    def task(first: int, last: int) -> None:
        ranges = Ranges(layout.starts[first:last], layout.stops[first:last], layout.places)
        sum_ranges(rows, ranges, intercept, _new_room(width, 0, PAIRS), sums[first:last], origins[first:last])

    _share(layout, width, task)
    return sums, origins
