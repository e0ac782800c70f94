"""The passes of many fits of one target, with the room that their kernels need."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.design.base import is_whole
from ..core.layout import Layout
from ..core.problem import Problem
from ..kernels.many.batch import WIDTH, Batch, Results, Rule
from ..kernels.many.groups import Running, Tile, fit_groups, scatter_products
from ..kernels.many.rank import RUN
from ..kernels.many.rows import Ranges, Rows
from ..kernels.many.solve import solve_batch
from ..kernels.many.stored import fill_batch
from ..kernels.many.windows import Room, fit_ranges, sum_ranges
from ..kernels.simd import LANES
from ..kernels.triangular import EPS
from ..support.threads import sweep, thread_count, together
from .panels import aligned_rows, described

PAIRS = np.complex128  # how double-double numbers are stored
_CACHED_FLOATS = 2**19
_ROWS_TO_SCATTER = 32  # in the mean group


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


def _padded(width: int) -> int:
    """With a spare column, as products are summed for two at a time."""
    return (width + LANES) & -LANES


def _new_tile(width: int) -> Tile:
    padded = _padded(width)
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


def solve_stored(
    rule: Rule,
    sums: np.ndarray,
    origins: np.ndarray,
    n_rows: np.ndarray,
    chosen: np.ndarray,
    places: np.ndarray,
    results: Results,
) -> None:
    """The results of the chosen fits, whose packed sums and origins lie in a row each, go to these places."""
    batch = new_batch(len(rule.entry), sums.dtype.type)
    for first in range(0, len(chosen), WIDTH):
        fill_batch(sums, origins, n_rows, chosen[first : first + WIDTH], places[first:], batch)
        solve_batch(rule, batch, min(WIDTH, len(chosen) - first), results)


def _running_places(width: int) -> np.ndarray:
    """Where `Running` has each of the packed products."""
    first, second = _products(width)
    registers_before = np.cumsum([0, *range(LANES, width, LANES)])
    return (registers_before[second // LANES] + first) * LANES + second % LANES


def _scattering_pays(problem: Problem, layout: Layout) -> bool:
    """Gathering a shuffled row misses the cache in every column, unless the groups' sums would miss it more."""
    if layout.codes is None or not len(layout.order) or problem.n_rows < _ROWS_TO_SCATTER * layout.n_fits:
        return False
    return bool(layout.n_fits * _running_places(problem.width)[-1] < _CACHED_FLOATS)


def _fit_scattered(problem: Problem, layout: Layout, rule: Rule, results: Results) -> None:
    width, count, rows = problem.width, layout.n_fits, _rows(problem, layout)._replace(order=layout.order[:0])
    places, origins = _running_places(width), aligned_rows(count, _padded(width))
    if rule.intercept:
        firsts = layout.order[layout.starts]
        origins[:, 1:width] = np.hstack([part[firsts] for part in (*(problem.design.parts or ()), problem.y)])

    def new_running() -> Running:
        length = (places[-1] + LANES) & -LANES
        return Running(aligned_rows(count, length), aligned_rows(count, length), np.zeros(count, np.int64))

    def advance(running: Running, start: int, stop: int) -> None:
        assert layout.codes is not None
        scatter_products(rows, layout.codes, start, stop, origins, _new_tile(width), running)

    parts = sweep(problem.n_rows, 2 * width + places[-1] / LANES, new_running, advance)
    sums = np.add.reduce([(part.earlier + part.recent).take(places, axis=1) for part in parts])
    n_rows = (layout.stops - layout.starts).astype(np.int64)
    solve_stored(rule, sums, origins[:, :width].copy(), n_rows, np.arange(count), np.arange(count), results)


def fit_all(problem: Problem, layout: Layout, rule: Rule, results: Results, dtype: type) -> None:
    """Fill in the results of the layout's fits, from sums in float64 or in `PAIRS`."""
    if dtype is not PAIRS and _scattering_pays(problem, layout):
        with np.errstate(over="ignore", invalid="ignore"):
            _fit_scattered(problem, layout, rule, results)
        return
    rows, ranges, width = _rows(problem, layout), Ranges(layout.starts, layout.stops, layout.places), problem.width

    def task(first: int, last: int) -> None:
        batch = new_batch(width, dtype)
        if dtype is PAIRS or layout.overlaps or len(layout.places):
            room = _new_room(width, int(layout.stops[last - 1] - layout.starts[first]), dtype)
            fit_ranges(rule, rows, ranges, first, last, room, batch, results)
        else:
            fit_groups(rule, rows, ranges, first, last, _new_tile(width), batch, results)

    _share(layout, width, task)


def whole_in_each(problem: Problem, layout: Layout) -> np.ndarray:
    """For each fit, which of the columns that are coarser than float64 hold only whole numbers."""
    design, found = problem.design, np.zeros((len(layout.starts), problem.n_features), bool)
    columns = [column for part in design.parts or () for column in part.T]
    for j in np.flatnonzero(design.precision > EPS):
        is_broken = ~is_whole(columns[j])
        n_before = np.append(0, np.cumsum(is_broken[layout.order] if len(layout.order) else is_broken))
        found[:, j] = n_before[layout.stops] == n_before[layout.starts]
    return found


def exact_sums(problem: Problem, layout: Layout, intercept: bool) -> tuple[np.ndarray, np.ndarray]:
    """For groups: the sums of each in `PAIRS`, and the origin that they are about."""
    width, rows = problem.width, _rows(problem, layout)
    sums, origins = np.zeros((layout.n_fits, len(rows.first)), PAIRS), np.zeros((layout.n_fits, width))

    def task(first: int, last: int) -> None:
        ranges = Ranges(layout.starts[first:last], layout.stops[first:last], layout.places)
        sum_ranges(rows, ranges, intercept, _new_room(width, 0, PAIRS), sums[first:last], origins[first:last])

    _share(layout, width, task)
    return sums, origins
