"""Many fits of one problem: which rows each has, and what comes back."""

import functools
from typing import Any, NamedTuple

import numpy as np

from .problem import Labels, paired


def index_type(n_rows: int) -> type:
    return np.int32 if n_rows < 2**31 - 1 else np.int64


class Groups(NamedTuple):
    """Each row's place among the sorted keys. `ways` has, for each column of the key, the label of each group."""

    codes: np.ndarray
    ways: list[Labels]

    @classmethod
    def of(cls, ways: list[Labels]) -> Groups:
        singles = (cls(way.codes, [way._replace(codes=np.arange(len(way.levels)))]) for way in ways)
        return functools.reduce(cls._within, singles)

    def _within(self, finer: Groups) -> Groups:
        codes, outer, inner = paired(self.codes, finer.codes, finer.n_groups)
        ways = [way._replace(codes=way.codes[outer]) for way in self.ways]
        return Groups(codes, ways + [way._replace(codes=way.codes[inner]) for way in finer.ways])

    @property
    def n_groups(self) -> int:
        return len(self.ways[0].codes)


def keys_of(ways: list[Labels]) -> list[tuple[Any, ...]]:
    """The labels of each row, or of each group."""
    return list(zip(*(map(way.matchable().__getitem__, way.codes.tolist()) for way in ways), strict=True))


class Layout(NamedTuple):
    """Fit i has the rows order[starts[i]:stops[i]], and stands at places[i] among `n_fits` results.

    An empty `order` or `places` stands for 0, 1, 2, … Neither bound ever falls.
    """

    order: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    places: np.ndarray
    n_fits: int
    overlaps: bool
    codes: np.ndarray | None = None  # each row's fit, if the fits are all the groups

    def rows(self, i: int) -> Any:
        positions = slice(self.starts[i], self.stops[i])
        return self.order[positions] if len(self.order) else positions

    def of_fits(self, values: np.ndarray) -> np.ndarray:
        """From the order of the results to that of the fits."""
        return values[self.places] if len(self.places) else values

    def only(self, chosen: np.ndarray) -> Layout:
        """With these fits, in rising order."""
        places = self.places[chosen] if len(self.places) else chosen.astype(self.starts.dtype)
        return self._replace(starts=self.starts[chosen], stops=self.stops[chosen], places=places, codes=None)

    def without(self, unused: np.ndarray, skipped: np.ndarray | None = None) -> Layout:
        """Each fit less the rows of a mask. Those that are `skipped` too are no longer counted in row numbers."""
        index = self.starts.dtype
        order = self.order if len(self.order) else np.arange(len(unused), dtype=index)
        is_used = ~unused[order]
        before = np.zeros(len(order) + 1, index)
        np.cumsum(is_used, out=before[1:])
        order = order[is_used]
        if skipped is not None:
            order -= np.cumsum(skipped, dtype=index)[order]
        return self._replace(order=order, starts=before[self.starts], stops=before[self.stops])


class Figures(NamedTuple):
    """Each has an axis for the fits, and the first three have one for the targets before it."""

    theta: np.ndarray
    stderr: np.ndarray | None
    r2: np.ndarray
    rank: np.ndarray
    n_rows: np.ndarray

    def blank(self, places: np.ndarray) -> None:
        self.theta[:, places] = self.r2[:, places] = np.nan
        if self.stderr is not None:
            self.stderr[:, places] = np.nan
