"""The sums of each group's rows, which merge across chunks. They are in double-double, as no row is seen again."""

import copy
import itertools
from typing import Any

import numpy as np

from ..core.layout import Figures, Groups, keys_of
from ..core.problem import Labels, Problem
from ..inputs.from_dict import DictColumns
from ..inputs.labels import LabelColumn
from ..kernels.many.rank import LEAST_SQUARES, MOST_SQUARES
from ..kernels.many.stored import merge_sums
from ..kernels.triangular import EPS
from ..passes.layouts import layout_of_groups
from ..passes.many import entries, exact_sums, solve_stored, whole_in_each
from .many import OUT_OF_RANGE, Request, blank_figures, each_target, judging, results_for, rule_of, stored, weightless


def _grown(array: np.ndarray, length: int, axis: int) -> np.ndarray:
    room = [(0, length - array.shape[axis] if place == axis else 0) for place in range(array.ndim)]
    return np.pad(array, room)


class GroupSums:
    """Groups stand in the order in which they were met. The arrays may have room for more."""

    def __init__(self, problem: Problem, intercept: bool) -> None:
        weightless(problem)  # refuses negative weights; rows with labels and none are left out already
        groups, problem = Groups.of(problem.labels["by"]), stored(problem)
        layout = layout_of_groups(groups)
        sums, origins = zip(*(exact_sums(single, layout, intercept) for single in each_target(problem)), strict=True)
        self._sums, self._origins = np.array(sums), np.array(origins)  # by target, and then by group
        self._n_rows = (layout.stops - layout.starts).astype(np.int64)
        self._precision, self._entry = problem.design.precision, entries(problem.n_features + 2)
        self._is_fractional = ~whole_in_each(problem, layout) & (self._precision > EPS)
        self._names = [way.name for way in groups.ways]
        self._places: dict[tuple[Any, ...], int] = dict(zip(keys_of(groups.ways), itertools.count()))
        if not self._is_in_range():
            problem.require_valid()
            raise ValueError(OUT_OF_RANGE)

    def _is_in_range(self) -> bool:
        squares, totals = self._sums.real[..., self._entry.diagonal()], self._sums.real[..., self._entry[0]]
        with np.errstate(over="ignore"):
            sizes = np.where(squares == 0, self._origins**2, squares)
        is_zero = (squares == 0) & (totals == 0) & (self._origins == 0)
        return bool(np.all(is_zero | ((sizes > LEAST_SQUARES) & (sizes < MOST_SQUARES))))

    def add(self, later: GroupSums) -> GroupSums:
        """In place, at a cost that does not grow with the groups so far."""
        known, count = len(self._places), len(later._places)
        places = np.fromiter(
            (self._places.setdefault(key, len(self._places)) for key in later._places), np.int64, count
        )
        if len(self._places) > len(self._n_rows):
            room = max(len(self._places), len(self._n_rows) * 3 // 2)
            self._sums, self._origins = _grown(self._sums, room, 1), _grown(self._origins, room, 1)
            self._n_rows, self._is_fractional = _grown(self._n_rows, room, 0), _grown(self._is_fractional, room, 0)
        self._origins[:, places[places >= known]] = later._origins[:, np.flatnonzero(places >= known)]
        for t, (sums, origins) in enumerate(zip(later._sums, later._origins, strict=True)):
            merge_sums(self._entry, sums, origins, places, self._sums[t], self._origins[t])
        self._n_rows[places] += later._n_rows[:count]
        self._is_fractional[places] |= later._is_fractional[:count]
        self._precision = np.maximum(self._precision, later._precision)
        return self

    def merge(self, later: GroupSums) -> GroupSums:
        """Neither changes, so that a scheduler may run it again."""
        twin = copy.copy(self)
        twin._sums, twin._origins, twin._n_rows = self._sums.copy(), self._origins.copy(), self._n_rows.copy()
        twin._places, twin._is_fractional = self._places.copy(), self._is_fractional.copy()
        return twin.add(later)

    def solve(self, request: Request) -> tuple[Figures, list[Labels]]:
        """The fits in the order of their keys, and those keys."""
        columns = DictColumns(dict(zip(self._names, zip(*self._places, strict=True), strict=True)), self._names)
        groups = Groups.of([LabelColumn(columns, name).labels(None) for name in self._names])
        order, rule = np.argsort(groups.codes), rule_of(request, self._precision)
        figures = blank_figures(self._n_rows[order], len(self._precision), len(self._sums), request)
        for t, (sums, origins) in enumerate(zip(self._sums, self._origins, strict=True)):
            results = results_for(figures, t)
            for own_rule, fits in judging(rule, ~self._is_fractional[order] & (self._precision > EPS)):
                solve_stored(own_rule, sums, origins, self._n_rows, order[fits], fits, results)
            np.maximum(figures.rank, results.rank, out=figures.rank)
        return figures, groups.ways
