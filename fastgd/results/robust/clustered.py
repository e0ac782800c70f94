"""Errors clustered one or two ways, with the small-sample factors of fixest and pyfixest (CRV1)."""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np

from ...core.problem import Labels, Problem, paired
from ...errors import Message, OptionName
from ...passes.centred import RowSums
from ...passes.pieces import Pieces
from .meat import Meat, Scores


def _cells(ways: list[Labels]) -> tuple[np.ndarray, list[Labels]]:
    """The cell of each row, where a cell is a label of each way; and the labels of those cells."""
    if len(ways) == 1:
        return ways[0].codes, [ways[0]._replace(codes=np.arange(len(ways[0].levels)))]
    first, second = ways
    codes, of_first, of_second = paired(first.codes, second.codes, len(second.levels))
    return codes, [first._replace(codes=of_first), second._replace(codes=of_second)]


def _after(first: Labels, later: Labels) -> Labels:
    """The rows of both, with the levels of both."""
    places = dict(zip(first.matchable(), itertools.count()))
    codes = np.array([places.setdefault(level, len(places)) for level in later.matchable()])[later.codes]
    return Labels(first.name, np.concatenate([first.codes, codes]), list(places))


class _Cells(NamedTuple):
    """The scores of each target, summed by cell."""

    ways: list[Labels]
    sums: dict[int, RowSums]

    def merge(self, later: _Cells) -> _Cells:
        codes, ways = _cells(list(map(_after, self.ways, later.ways, strict=True)))
        sums = {t: own.stacked_on(later.sums[t]).joined(codes, len(ways[0].codes)) for t, own in self.sums.items()}
        return _Cells(ways, sums)


class _Part(NamedTuple):
    """Cells wait until they are as many as those before them, so that merging costs N·log N.

    `homes` has, for each absorbed term and way in which no level spans two clusters, the cluster of each level.
    """

    waiting: list[_Cells]
    homes: dict[tuple[int, int], dict[int, Any]]

    def merge(self, later: _Part) -> _Part:
        waiting = self.waiting + later.waiting
        while len(waiting) > 1 and 2 * len(waiting[-1].ways[0].codes) >= len(waiting[-2].ways[0].codes):
            waiting[-2:] = [waiting[-2].merge(waiting[-1])]
        homes = {}
        for key in self.homes.keys() & later.homes.keys():
            ours, theirs = self.homes[key], later.homes[key]
            if all(ours.get(level, home) == home for level, home in theirs.items()):
                homes[key] = ours | theirs
        return _Part(waiting, homes)


def _homes(problem: Problem, ways: list[Labels]) -> dict[tuple[int, int], dict[int, Any]]:
    design, homes = problem.design.coded(), {}
    for t, term in enumerate(design.terms if design else ()):
        for w, way in enumerate(ways if term.first is None else ()):
            home, is_present = np.zeros(term.n_levels, np.int32), np.zeros(term.n_levels, bool)
            home[design.codes[t]] = way.codes
            if np.array_equal(home[design.codes[t]], way.codes):
                is_present[design.codes[t]] = True
                clusters = map(way.matchable().__getitem__, home[is_present].tolist())
                homes[t, w] = dict(zip(np.flatnonzero(is_present).tolist(), clusters, strict=True))
    return homes


def _part(scores: Scores, problem: Problem) -> _Part:
    ways = problem.labels["cluster"]
    if len(ways) > 2:
        raise ValueError(Message(OptionName("cluster"), f" takes one or two columns, not {len(ways)}"))
    piece, (codes, cells) = scores.influence.read(problem), _cells(ways)
    sums = {
        t: piece.rows.sums_by(codes, len(cells[0].codes), scores.factors(piece, t)) for t in range(len(scores.units))
    }
    return _Part([_Cells(cells, sums)], _homes(problem, ways))


def clustered(scores: Scores, rows: Pieces) -> Meat:
    part = rows.total(functools.partial(_part, scores), _Part.merge)
    ways, sums = functools.reduce(_Cells.merge, part.waiting)
    counts = [len(way.levels) for way in ways]
    if (fewest := min(counts)) < 2:
        raise ValueError(
            Message(OptionName("cluster"), f" needs two clusters, but {ways[counts.index(1)].name!r} has one")
        )
    # The levels of an absorbed column that lie within clusters cost no degrees of freedom.
    nested = {term: len(homes) for (term, _), homes in part.homes.items()}
    listed = max(whitening.of_rows.shape[1] for whitening in scores.influence.whitenings)
    rank = max(scores.rank - sum(count - 1 for count in nested.values()), listed + 1) if nested else scores.rank
    factor = (scores.n_rows - 1) / (scores.n_rows - rank) * fewest / (fewest - 1)

    covariances = {}
    for t, whitening in scores.influence.each_target():
        meat = sums[t].gram_of_product(whitening.of_rows)
        if len(ways) == 2:
            meat = (
                sum(sums[t].joined(way.codes, len(way.levels)).gram_of_product(whitening.of_rows) for way in ways)
                - meat
            )
        covariances[t] = factor * meat
    described = " and ".join(f"{way.name} ({count:,} clusters)" for way, count in zip(ways, counts, strict=True))
    return Meat(f"clustered by {described}", fewest - 1, covariances, is_difference=len(ways) == 2)
