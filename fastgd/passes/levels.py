"""The two passes over a coded design: sum its numeric columns by level, and read them with the levels' effects off."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy  # its submodules load on first use

from ..core.crossings import Crossings, Pair
from ..core.design import Coded, Dense, Design
from ..core.problem import Problem
from ..kernels.crossings import NewLinks, link_levels
from ..kernels.levels import TILE_ROWS, Coding, LevelTally, add_level_sums, add_pair_weights, subtract_effects
from ..kernels.panel import Rescaling
from ..kernels.simd import LANES
from ..kernels.triangular import EPS
from ..support.threads import sweep
from .gradient import summed
from .gram import NoWeightError
from .panels import Panels, aligned_rows
from .rescaling import from_extremes, from_samples

_ROWS_A_SWEEP = 2**21  # the threads' sums are added up this often, so that few are held at once
_ALWAYS_DENSE_PAIRS = 2**16


def padded_width(width: int) -> int:
    return -(-width // LANES) * LANES


def coded_part(problem: Problem) -> Coded:
    coded = problem.design.coded()
    if coded is None:
        raise TypeError("The design has no categorical codes")
    return coded


class _Reader:
    """The numeric columns and targets of a problem beside its codes, as the kernels take them."""

    def __init__(self, numeric: Problem, codes: np.ndarray, sizes: Iterable[int]) -> None:
        self.panels, self.codes, self.firsts = Panels(numeric), codes, np.cumsum([0, *sizes])

    def blocks(self, start: int, stop: int) -> Iterator[tuple[np.ndarray, int, int, Coding]]:
        for columns, first, last in self.panels.blocks(start, stop):
            yield columns, first, last, Coding(self.codes, self.firsts, start - first)
            start += last - first


class ColumnSums(NamedTuple):
    """For each level its weight, and Σ w·(x − origin) of each of [X | y]. The last level is the constant's."""

    origin: np.ndarray
    weights: np.ndarray
    sums: np.ndarray
    centred: np.ndarray  # each column's norm about its mean
    n_rows: int

    @property
    def weight(self) -> float:
        return float(self.weights[-1])

    @property
    def offset(self) -> np.ndarray:
        """Of the means from the origin."""
        return self.sums[-1] / self.weight

    @property
    def uncentred(self) -> np.ndarray:
        return np.hypot(self.centred, (self.origin + self.offset) * math.sqrt(self.weight))

    def about(self, origin: np.ndarray) -> ColumnSums:
        return self._replace(origin=origin, sums=self.sums + np.outer(self.weights, self.origin - origin))

    def merge(self, other: ColumnSums) -> ColumnSums:
        """About the origin of the heavier, which lies among most of the rows."""
        if other.weight > self.weight:
            return other.merge(self)
        other = other.about(self.origin)
        between = (other.offset - self.offset) * math.sqrt(other.weight / (1 + other.weight / self.weight))
        centred = np.hypot.reduce([self.centred, other.centred, between])
        return ColumnSums(
            self.origin, self.weights + other.weights, self.sums + other.sums, centred, self.n_rows + other.n_rows
        )


def _tallied(reader: _Reader, unweighted: Rescaling) -> tuple[np.ndarray, np.ndarray, int]:
    """The sums by level, with a spare row; the squares; and the count of rows that have weight."""
    problem = reader.panels.problem
    width, n_levels = padded_width(problem.width), int(reader.firsts[-1]) + 1

    def new_tally() -> tuple[LevelTally, list[int]]:
        return LevelTally(
            aligned_rows(n_levels, width),
            aligned_rows(1, width),
            aligned_rows(TILE_ROWS, width),
            np.empty((TILE_ROWS, 1)),
        ), []

    sums, squares, n_rows = None, np.zeros(width), 0
    for offset in range(0, problem.n_rows, _ROWS_A_SWEEP):

        def advance(state: tuple[LevelTally, list[int]], start: int, stop: int, offset: int = offset) -> None:
            for columns, first, last, coding in reader.blocks(offset + start, offset + stop):
                state[1].append(add_level_sums(columns, first, last, unweighted, coding, state[0]))

        count = min(_ROWS_A_SWEEP, problem.n_rows - offset)
        for tally, counts in sweep(count, problem.width * (0.5 + 0.2 * len(reader.codes)), new_tally, advance):
            sums = tally.sums if sums is None else np.add(sums, tally.sums, out=sums)
            squares, n_rows = squares + tally.squares[0], n_rows + sum(counts)
    assert sums is not None  # a problem has rows
    return sums, squares, n_rows


def sums_by_set(problem: Problem, origin: np.ndarray, codes: np.ndarray, n_sets: int) -> np.ndarray:
    """Σ w·[1, X − origin, y − origin] for each set of rows. The weights may have either sign."""
    reader = _Reader(problem, codes[None], [n_sets])
    return _tallied(reader, Rescaling(origin, np.ones(len(origin))))[0][:-1, : problem.width]


def _sums_under(reader: _Reader, rescaling: Rescaling) -> ColumnSums:
    problem = reader.panels.problem
    unweighted = Rescaling(rescaling.origin[1:], rescaling.scale[1:] / rescaling.scale[0])
    sums, squares, n_rows = _tallied(reader, unweighted)
    if not n_rows:
        problem.require_valid()
        raise NoWeightError
    sums[-1] = sums[: reader.firsts[1]].sum(axis=0)
    columns = slice(1, problem.width)
    centred = np.sqrt(np.maximum(squares[columns] - sums[-1, columns] * (sums[-1, columns] / sums[-1, 0]), 0.0))
    scale = unweighted.scale
    return ColumnSums(unweighted.origin, sums[:, 0].copy(), sums[:, columns] / scale, centred / scale, n_rows)


@np.errstate(over="ignore", invalid="ignore")
def column_sums(problem: Problem, numeric: Problem) -> ColumnSums:
    """Those of the columns of `numeric`, by the levels of `problem`."""
    reader = _Reader(numeric, coded_part(problem).codes, coded_part(problem).sizes)
    sums = _sums_under(reader, from_samples(reader.panels))
    if not np.isfinite(sums.centred).all():
        problem.require_valid()
        sums = _sums_under(reader, from_extremes(numeric))
    return sums


def _sparse_pair_weights(first: np.ndarray, second: np.ndarray, shape: tuple[int, int], weights: np.ndarray) -> Any:
    """Compressed along the larger term, as its elimination reads it."""
    if shape[1] > shape[0]:
        return _sparse_pair_weights(second, first, shape[::-1], weights).T
    index = np.int32 if len(first) < 2**31 else np.int64
    links = NewLinks(np.zeros(shape[0] + 2, index), np.empty(len(first), index), np.empty(len(first)))
    count = link_levels(first, second, weights, links, np.empty(shape[1], index))
    return scipy.sparse.csr_array((links.weights[:count], links.columns[:count], links.starts[:-1]), shape)


def _pair_weights(first: np.ndarray, second: np.ndarray, shape: tuple[int, int], problem: Problem) -> Any:
    weights = problem.weight_vector()
    if shape[0] * shape[1] > max(problem.n_rows // 2, _ALWAYS_DENSE_PAIRS):
        return _sparse_pair_weights(first, second, shape, weights)

    def advance(totals: np.ndarray, start: int, stop: int) -> None:
        add_pair_weights(first[start:stop], second[start:stop], weights[start:stop], totals)

    return scipy.sparse.csr_array(summed(problem.n_rows, 1.0, shape, advance))


def _added(earlier: list[Any], later: list[Any]) -> list[Any]:
    """Sparse terms of a sum. They are added once they are of like size, so that many small ones cost N·log N."""
    terms = earlier + later
    while len(terms) > 1 and 2 * terms[-1].nnz >= terms[-2].nnz:
        terms[-2:] = [terms[-2] + terms[-1]]
    return terms


class LevelSums(NamedTuple):
    """All that the first pass finds. It merges across chunks. `layout` is their design, without any rows."""

    columns: ColumnSums
    layout: Coded
    pairs: dict[Pair, list[Any]]

    def merge(self, other: LevelSums) -> LevelSums:
        pairs = {pair: _added(terms, other.pairs[pair]) for pair, terms in self.pairs.items()}
        return LevelSums(self.columns.merge(other.columns), self.layout.stacked_on([other.layout]), pairs)

    def crossings(self) -> Crossings:
        pairs = {pair: sum(terms[1:], terms[0]) for pair, terms in self.pairs.items()}
        return Crossings(self.layout.sizes, self.columns.weights, pairs)


def level_sums(problem: Problem) -> LevelSums:
    coded = coded_part(problem)
    columns, sizes = column_sums(problem, problem.with_design(coded.numeric)), coded.sizes
    pairs = {
        (a, b): [_pair_weights(coded.codes[a], coded.codes[b], (sizes[a], sizes[b]), problem)]
        for a, b in itertools.combinations(range(len(sizes)), 2)
    }
    no_rows = Dense([np.empty((0, coded.numeric.shape[1]))], 0).with_precision(coded.numeric.precision)
    return LevelSums(columns, Coded(no_rows, np.empty((len(sizes), 0), np.int32), coded.terms), pairs)


class Effects:
    """What is taken off each of [X | y]: the origin, and then a row of `by_level` for each level that a row has."""

    def __init__(self, origin: np.ndarray, by_level: np.ndarray, n_first: int) -> None:
        """The last row is the constant's, and goes to the `n_first` levels of the first term."""
        self.rescaling = Rescaling(origin, np.ones(len(origin)))
        self.by_level = aligned_rows(len(by_level), padded_width(len(origin)))
        self.by_level[:, : len(origin)] = by_level
        self.by_level[:n_first] += self.by_level[-1]


class Partialled(Design):
    """The numeric columns and then the targets of a coded problem, less their effects."""

    def __init__(self, problem: Problem, effects: Effects, trusts_whole_numbers: bool = False) -> None:
        coded = coded_part(problem)
        self._numeric, self._effects = problem.with_design(coded.numeric), effects
        if trusts_whole_numbers:
            self._numeric = self._numeric.trusting_whole_numbers()
        self._reader = _Reader(self._numeric, coded.codes, coded.sizes)
        self.shape = problem.n_rows, self._numeric.width - 1
        self.precision = np.r_[self._numeric.design.precision, np.full(problem.y.shape[1], EPS)]

    def rows(self, start: int, stop: int) -> np.ndarray:
        effects = self._effects
        out, done = np.empty((stop - start, effects.by_level.shape[1])), 0
        for columns, first, last, coding in self._reader.blocks(start, stop):
            subtract_effects(columns, first, last, effects.rescaling, coding, effects.by_level, out[done:])
            done += last - first
        return out[:, : self.shape[1]]

    def rounding_errors(self, start: int, stop: int) -> np.ndarray:
        """What `rows` loses, in its subtractions and in any feature map."""
        numeric, reader, width = self._numeric, self._reader, self.shape[1]
        values = np.hstack([numeric.design.rows(start, stop), numeric.y[start:stop]])
        errors = np.zeros(values.shape)
        if unrounded := numeric.design.with_rounding_errors():
            errors[:, : numeric.n_features] = unrounded.rows(start, stop)[:, numeric.n_features :]
        levels = reader.firsts[:-1, None] + reader.codes[:, start:stop]
        for part in (self._effects.rescaling.origin, *(self._effects.by_level[rows, :width] for rows in levels)):
            values, before = values - part, values
            moved = values - before
            errors += (before - (values - moved)) - (part + moved)  # Knuth's exact error of a sum
        return errors


class _Columns(Design):
    """Some columns of a partialled problem, followed by the rounding errors of some."""

    def __init__(self, whole: Partialled, columns: slice, errors: slice, knows_errors: bool = False) -> None:
        self._whole, self._columns, self._errors, self._knows_errors = whole, columns, errors, knows_errors
        self.precision = np.r_[whole.precision[columns], whole.precision[errors]]
        self.shape = whole.shape[0], len(self.precision)

    def ranges(self, start: int = 0, stop: int | None = None, least: int = 1) -> Iterator[tuple[int, int]]:
        """A block is cut from one of the whole, however few its own columns are."""
        return self._whole.ranges(start, stop, least)

    def rows(self, start: int, stop: int) -> np.ndarray:
        rows = self._whole.rows(start, stop)[:, self._columns]
        if rows.shape[1] == self.shape[1]:
            return rows
        return np.hstack([rows, self._whole.rounding_errors(start, stop)[:, self._errors]])

    def with_rounding_errors(self) -> Design | None:
        return _Columns(self._whole, self._columns, self._columns) if self._knows_errors else None


def all_as_inputs(problem: Problem, effects: Effects) -> Problem:
    """The targets stay columns of the design, so that none is stored."""
    return Problem(Partialled(problem, effects), np.empty((problem.n_rows, 0)), problem.weights)


def within_problem(problem: Problem, effects: Effects, exact: bool) -> Problem:
    """The fit of what the effects leave. If `exact`, each target is followed by its rounding errors as another."""
    whole, none = Partialled(problem, effects, trusts_whole_numbers=exact), slice(0)
    inputs, targets = slice(whole.shape[1] - problem.y.shape[1]), slice(-problem.y.shape[1], None)
    y = _Columns(whole, targets, targets if exact else none).dense()
    return Problem(_Columns(whole, inputs, none, knows_errors=exact), y, problem.weights)
