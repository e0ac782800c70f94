"""The data of one least squares problem, and passes over it."""

import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ..errors import BadRowError, Message, OptionName
from ..kernels.columns import DTYPE_CODES, describe
from ..kernels.gram import TILE
from ..kernels.panel import PADDING
from ..kernels.triangular import EPS
from ..support.checks import require_finite
from ..support.threads import sweep
from .design import Dense, Design

_ONE = np.ones(1)
_UNIT_WEIGHTS = np.array([_ONE.ctypes.data, 0, DTYPE_CODES[_ONE.dtype], np.iinfo(np.int64).max])
_CACHE_LINE = 64
_PANEL_FLOATS = 2**21
NO_WEIGHTS = np.empty(0)


def _table(parts: Sequence[np.ndarray], width: int, weights: np.ndarray | None) -> np.ndarray:
    table = np.empty((width, 4), np.int64)
    first = 0
    for part in parts if weights is None else (*parts, weights[:, None]):
        describe(part, DTYPE_CODES[part.dtype], table, first)
        first += part.shape[1]
    if weights is None:
        table[-1] = _UNIT_WEIGHTS
    return table


def _aligned(n_columns: int, height: int, dtype: type) -> np.ndarray:
    """Columns on cache lines, one line longer than asked, so that they do not compete for one cache set."""
    length = height * np.dtype(dtype).itemsize + _CACHE_LINE
    raw = np.zeros(n_columns * length + _CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % _CACHE_LINE :][: n_columns * length].view(dtype).reshape(n_columns, -1)


class _Scratch(threading.local):
    """Each thread keeps its last few panels, since making one costs as much as a small fit."""

    def __init__(self) -> None:
        self.panel = functools.lru_cache(maxsize=3)(self._new_panel)

    @staticmethod
    def _new_panel(width: int, height: int, dtype: type) -> tuple[np.ndarray, np.ndarray, int]:
        height = max(min(height, _PANEL_FLOATS // width) // (2 * PADDING), 1) * 2 * PADDING
        return _aligned(width + TILE, height, dtype), _aligned(2, height, np.float64), height


scratch = _Scratch()


class Problem:
    """X, the targets y (N × k) and optional weights. `width` counts the columns of [1 | X | y]."""

    def __init__(self, design: Design, y: np.ndarray, weights: np.ndarray | None) -> None:
        self.design, self.y, self.weights = design, y, weights
        self.n_rows, self.n_features = design.shape
        self.width = 1 + self.n_features + y.shape[1]
        self._table = _table([*design.parts, y], self.width, weights) if type(design) is Dense else None

    def with_design(self, design: Design) -> "Problem":
        return Problem(design, self.y, self.weights)

    def trusting_whole_numbers(self) -> "Problem":
        """Counts and years are exact in float32 too. Finding them takes a pass, so ask only where rank is in doubt."""
        coarse = self.design.precision > EPS
        if not (coarse.any() and (whole := self.design.whole_columns(coarse)).any()):
            return self
        return self.with_design(self.design.with_precision(np.where(whole, EPS, self.design.precision)))

    def for_targets(self, targets: np.ndarray) -> "Problem":
        if len(targets) == self.y.shape[1]:
            return self
        return Problem(self.design, self.y[:, targets], self.weights)

    def tables(self, start: int, stop: int) -> Iterator[tuple[np.ndarray, int, int]]:
        """Column tables and the rows to read from each. A table is valid until the next is asked for."""
        if self._table is not None:
            yield self._table, start, stop
            return
        for first, last in self.design.ranges(start, stop, least=512):
            block = self.design.rows(first, last)
            weights = None if self.weights is None else self.weights[first:last]
            yield _table([block, self.y[first:last]], self.width, weights), 0, last - first

    def sweep(
        self,
        kernel: Callable[..., Any],
        arguments: tuple[Any, ...],
        shape: tuple[int, ...],
        *,
        work_per_row: float,
        height: int,
        dtype: type = np.float64,
    ) -> list["Tally"]:
        """Run a panel kernel over all rows. Each thread adds to its own sums, of the given shape."""

        def advance(tally: Tally, start: int, stop: int) -> None:
            panel = scratch.panel(self.width, height, dtype)
            for piece in self.tables(start, stop):
                tally.n_rows += kernel(*panel, *piece, *arguments, tally.sums) or 0

        return sweep(self.n_rows, work_per_row, lambda: Tally(shape), advance, reports=True)

    def weight_vector(self) -> np.ndarray:
        """The weights as contiguous float64, or an empty array."""
        return NO_WEIGHTS if self.weights is None else np.ascontiguousarray(self.weights, np.float64)

    def require_rows(self, n_targets: int | None = None) -> None:
        if n_targets not in (None, self.y.shape[1]):
            raise ValueError(f"y has {self.y.shape[1]} columns, but {n_targets} were expected")
        if self.n_rows == 0:
            raise ValueError("X has no rows, or no complete ones")

    def require_valid(self) -> None:
        """Name the first bad value. Passes call this only once a NaN has reached their sums."""
        self.design.require_finite()
        require_finite(self.y if self.y.shape[1] > 1 else self.y[:, 0], "y")
        if self.weights is not None:
            weights = OptionName("sample_weight")
            require_finite(self.weights, weights)
            for row in np.flatnonzero(self.weights < 0)[:1]:
                raise BadRowError(Message(weights, " is negative at row "), row, f": {self.weights[row]}")


class Tally:
    """One thread's sums, and how many rows of positive weight went into them."""

    __slots__ = ("n_rows", "sums")

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.n_rows, self.sums = 0, np.zeros(shape)
