"""Run a panel kernel over the rows of a problem."""

import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..core.problem import Problem
from ..kernels.columns import COLUMN, DTYPE_CODES, describe
from ..kernels.gram import TILE
from ..kernels.panel import PADDING, Panel
from ..support.threads import sweep

_ONE = np.ones(1)
_UNIT_WEIGHTS = np.array((_ONE.ctypes.data, 0, DTYPE_CODES[_ONE.dtype], np.iinfo(np.int64).max), COLUMN)
_CACHE_LINE = 64
_PANEL_FLOATS = 2**21
_LEAST_BLOCK_ROWS = 512


def described(parts: Sequence[np.ndarray], width: int, weights: np.ndarray | None) -> np.ndarray:
    """The records of these arrays' columns, and then of the weights."""
    columns = np.empty(width, COLUMN)
    first = 0
    for part in parts if weights is None else (*parts, weights[:, None]):
        describe(part, DTYPE_CODES[part.dtype], columns, first)
        first += part.shape[1]
    if weights is None:
        columns[-1] = _UNIT_WEIGHTS
    return columns


def _aligned(n_columns: int, height: int, dtype: type) -> np.ndarray:
    """Columns on cache lines, one line longer than asked, so that they do not compete for one cache set."""
    length = height * np.dtype(dtype).itemsize + _CACHE_LINE
    raw = np.zeros(n_columns * length + _CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % _CACHE_LINE :][: n_columns * length].view(dtype).reshape(n_columns, -1)


def aligned_rows(n_rows: int, width: int) -> np.ndarray:
    """Zeros that start on a cache line."""
    raw = np.zeros(n_rows * width + _CACHE_LINE // 8)
    return raw[-raw.ctypes.data % _CACHE_LINE // 8 :][: n_rows * width].reshape(n_rows, width)


def _new_panel(width: int, height: int, dtype: type) -> Panel:
    height = max(min(height, _PANEL_FLOATS // width) // (2 * PADDING), 1) * 2 * PADDING
    weights, roots = np.split(_aligned(2, height, np.float64), 2)
    return Panel(_aligned(width + TILE, height, dtype), weights, roots, height)


class _Scratch(threading.local):
    """Each thread keeps its last few panels, since making one costs as much as a small fit."""

    def __init__(self) -> None:
        self.panel = functools.lru_cache(maxsize=3)(_new_panel)


scratch = _Scratch()


class Tally:
    """One thread's sums, and how many rows of positive weight went into them."""

    __slots__ = ("n_rows", "sums")

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.n_rows, self.sums = 0, np.zeros(shape)


class Panels:
    """A problem as panel kernels read it. Arrays are described once, however many sweeps follow."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        parts = problem.design.parts
        self._columns = None if parts is None else described([*parts, problem.y], problem.width, problem.weights)

    def blocks(self, start: int, stop: int) -> Iterator[tuple[np.ndarray, int, int]]:
        """Described columns and the range of their rows to read. Each is valid only while this iterator rests on it.

        A design that does not lie in arrays is made dense a block at a time, and each block counts its rows from zero.
        """
        if self._columns is not None:
            yield self._columns, start, stop
            return
        problem = self.problem
        for first, last in problem.design.ranges(start, stop, least=_LEAST_BLOCK_ROWS):
            block = problem.design.rows(first, last)
            weights = None if problem.weights is None else problem.weights[first:last]
            yield described([block, problem.y[first:last]], problem.width, weights), 0, last - first

    def sweep(
        self,
        kernel: Callable[..., int],
        *arguments: Any,
        sums_shape: tuple[int, ...],
        work_per_row: float,
        height: int,
        dtype: type = np.float64,
    ) -> list[Tally]:
        """Call `kernel(panel, columns, start, stop, *arguments, sums)` on ranges that cover the rows.

        Each thread has its own panel, of at most about `height` rows, and its own sums, which start at zero. The
        kernel returns how many of its rows have positive weight.
        """

        def advance(tally: Tally, start: int, stop: int) -> None:
            panel = scratch.panel(self.problem.width, height, dtype)
            for columns, first, last in self.blocks(start, stop):
                tally.n_rows += kernel(panel, columns, first, last, *arguments, tally.sums)

        return sweep(self.problem.n_rows, work_per_row, lambda: Tally(sums_shape), advance, reports=True)
