"""The fit of numeric columns beside categorical codes: partial the levels out, and then solve as for any columns.

One pass sums the numeric columns by level, and a second summarises what the levels' effects leave of them. The
indicators of listed terms are stacked on that summary, as many as a dense factor should hold.
"""

import itertools
import math
from typing import Any

import numpy as np
import scipy  # its submodules load on first use

from ...core.design import Coded, Dense
from ...core.problem import Problem
from ...core.significance import Centred, split_by_target
from ...core.solution import Absorbed, Eliminated, Links, Model, Solution
from ...core.summary import Moments, Sizes, Summary, arithmetic_noise
from ...kernels.givens import rotate_in
from ...passes.levels import LevelSums, level_sums
from ...passes.pieces import Pieces
from ...passes.summarise import GRAM_LIMIT, HOUSEHOLDER_ONLY, STREAM_LIMIT, summarise
from .. import costs
from .coordinates import Coordinates
from ..direct import residual_at, solve_summary
from .elimination import Elimination
from .level_system import LevelSystem
from .partialling import Within, partial_out, sizes_behind, summary_of_rest

_NEGLIGIBLE = 1e-9  # share of a direction that a level must carry to take part in it
_DIRECTIONS_AT_ONCE = 32


def _factored_terms(design: Coded) -> list[int]:
    """The listed terms whose indicators get a factor, smallest first for as long as they fit in it."""
    listed = sorted(
        (t for t, term in enumerate(design.terms) if term.first is not None), key=lambda t: design.terms[t].n_levels
    )
    totals = itertools.accumulate(len(design.terms[t].features) for t in listed)
    return sorted(t for t, total in zip(listed, totals, strict=True) if total <= costs.MOST_FACTORED_LEVELS)


class _CodedFit:
    """`design` tells the terms and the places of the columns. Its rows are not read."""

    def __init__(self, rows: Pieces, design: Coded, model: Model) -> None:
        self.rows, self.design, self.model = rows, design, model
        sums = rows.total(level_sums, LevelSums.merge)
        self.columns, self.crossings, self.n_inputs = sums.columns, sums.crossings(), len(design.places)
        self.factored = _factored_terms(design)
        self.eliminated = [t for t in range(len(design.terms)) if t not in self.factored]
        self.absorbed = [t for t in self.eliminated if design.terms[t].first is None]
        self.system = LevelSystem(self.crossings, self.eliminated, self.factored)
        self.coordinates = Coordinates(design, self.crossings, self.columns.origin[: self.n_inputs])
        self.level_of = self._level_of_features()
        is_covered = np.isin(self.level_of, self.system.levels)
        is_covered[design.places] = True
        self.covered = np.flatnonzero(is_covered)  # the features that the summary has

    def _level_of_features(self) -> np.ndarray:
        """Each indicator's level among those of all terms. A numeric column has the constant's."""
        levels = np.full(self.design.shape[1], len(self.crossings.weights) - 1)
        for t, term in enumerate(self.design.terms):
            own = self.crossings.of(t)
            levels[term.features.start : term.features.stop] = np.arange(own.stop - len(term.features), own.stop)
        return levels

    def moments(self) -> Moments:
        """Those of [1 | X | y], before anything is partialled out."""
        columns, k = self.columns, len(self.columns.origin) - self.n_inputs
        weights = np.r_[0.0, self.crossings.weights[self.level_of], np.zeros(k)]
        mean, uncentred = weights / columns.weight, np.sqrt(weights)
        centred = np.sqrt(np.maximum(weights * (1 - mean), 0.0))
        numeric = 1 + np.r_[self.design.places, self.design.shape[1] + np.arange(k)]
        mean[numeric], centred[numeric] = columns.origin + columns.offset, columns.centred
        uncentred[numeric] = columns.uncentred
        precision = np.r_[0.0, self.design.precision, np.full(k, self.design.precision.min(initial=1.0))]
        noise = 4 * precision * uncentred + arithmetic_noise(self.design.shape[1]) * centred
        return Moments(columns.weight, columns.n_rows, mean, centred, uncentred, noise)

    def stacked(self, within: Within, moments: Moments) -> Summary:
        """The summary of the covered features, in the caller's order, net of the eliminated terms."""
        system, columns, p = self.system, self.columns, self.n_inputs
        k = len(columns.origin) - p
        rest = within.summary.for_targets(np.arange(k)) if within.is_exact else within.summary
        size, n_kept = 1 + len(self.covered), len(system.kept)
        numeric = np.r_[1 + np.searchsorted(self.covered, self.design.places), size + np.arange(k)]
        indicators = np.setdiff1d(np.arange(1, size), numeric)

        rows = np.zeros((n_kept + p, size + k))
        rows[:p, numeric] = rest.factor[1:, 1:]  # first, so that they are rotated in last
        rows[p:, numeric] = system.upper @ within.effects[system.levels[system.kept]]
        if self.factored:
            places = np.searchsorted(system.levels, self.level_of[self.covered[indicators - 1]])
            rows[p:, indicators] = system.factor_columns(places)
        factor, residual = np.zeros((size, size + k)), rest.residual.copy()
        rotate_in(factor, residual, rows)

        whole = np.r_[0, 1 + self.covered, len(moments.mean) - k + np.arange(k)]
        precision = self.design.precision[self.covered]
        precision[numeric[:p] - 1] = rest.precision
        factor[0, 0], origin, sizes = math.sqrt(columns.weight), np.zeros(size + k), None
        if self.eliminated:
            sizes = Sizes(moments.centred[whole[1:]], moments.uncentred[whole[1:]])
            sizes.centred[numeric - 1] = sizes_behind(columns, within.effects).centred
        else:
            origin = moments.mean[whole]
            origin[numeric], factor[0, numeric] = columns.origin, columns.offset * factor[0, 0]
        return Summary(
            origin, factor, residual, columns.weight, columns.n_rows, precision, rest.depth + 1, rest.gram_error, sizes
        )

    def _point(self, effects: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        return np.vstack([effects[:, self.n_inputs :] - effects[:, : self.n_inputs] @ slopes, slopes])

    def unpenalised(self, within: Within, method: str) -> tuple[np.ndarray, np.ndarray, str]:
        """A point, the residual norms and the method that ran."""
        solution = solve_summary(within.summary, Model(True, 0.0), within.rows, method)
        slopes, residual = solution.theta[1:], solution.residual
        if within.is_exact:
            slopes, residual = np.add(*np.hsplit(slopes, 2)), residual[: len(residual) // 2]
        return self._point(within.effects, slopes), residual, solution.method

    def _completed(self, covered_slopes: np.ndarray, targets: np.ndarray | float) -> np.ndarray:
        """The points with these slopes whose eliminated terms fit what is left of the targets' sums."""
        slopes = np.zeros((self.design.shape[1], covered_slopes.shape[1]))
        slopes[self.covered] = covered_slopes
        point, columns, p = self.coordinates.point_of(slopes), self.columns, self.n_inputs
        effects, numeric = point[: len(point) - p], point[len(point) - p :]
        norms = np.sqrt(columns.weights) @ np.abs(effects) + columns.centred[:p] @ np.abs(numeric)
        sums = targets - columns.sums[:, :p] @ numeric
        norms = norms + (columns.centred[p:] if np.ndim(targets) else 0.0)
        effects[self.system.elimination.levels] = self.system.offsetting(sums, effects, norms)
        if not np.ndim(targets):
            effects[math.sqrt(columns.weight) * np.abs(effects) < _NEGLIGIBLE * norms] = 0.0
        return point

    def penalised_on_summary(self, summary: Summary, method: str) -> tuple[np.ndarray, np.ndarray, str]:
        """For absorbed terms beside listed ones that all have a factor."""
        solution = solve_summary(summary, self.model._replace(intercept=True), method=method)
        return (
            self._completed(solution.theta[1:], self.columns.sums[:, self.n_inputs :]),
            solution.residual,
            solution.method,
        )

    def penalised(self, method: str) -> tuple[np.ndarray, np.ndarray, str]:
        """The penalty on the levels joins the elimination, and what it costs the numeric columns joins their rows."""
        crossings, ridge, p = self.crossings, self.model.ridge, self.n_inputs
        penalty, terms = np.zeros(len(crossings.weights)), list(range(len(self.design.terms)))
        for t, term in enumerate(self.design.terms):
            if term.first is not None:
                penalty[crossings.of(t)] = ridge
                penalty[crossings.of(t).start] = math.inf if term.has_baseline else ridge
        has_constant = self.model.intercept or bool(self.absorbed)
        columns = self.columns if has_constant else self.columns.about(np.zeros(len(self.columns.origin)))
        elimination = Elimination(crossings, terms + [crossings.constant] * self.model.intercept, penalty)
        effects = np.zeros(columns.sums.shape)
        norms = columns.centred if has_constant else columns.uncentred
        effects[elimination.levels] = elimination.solve(columns.sums[elimination.levels], norms)

        rest = summary_of_rest(self.rows, columns, effects, crossings.sizes[0], STREAM_LIMIT)
        shrunk = math.sqrt(ridge) * effects[penalty == ridge]
        penalty_rows = summarise(Problem(Dense([shrunk[:, :p]], len(shrunk)), shrunk[:, p:], None), STREAM_LIMIT)
        solution = solve_summary(rest.merge(penalty_rows), Model(False, ridge), method=method)
        point = self._point(effects, solution.theta[1:])
        moved = columns.origin - self.columns.origin
        point[len(effects) - 1] += moved[p:] - moved[:p] @ solution.theta[1:]
        return point, residual_at(rest.through_origin(), solution.theta[1:]), solution.method

    def _idle(self, dependencies: np.ndarray) -> Any:
        """Sparse points that change no row, from the dependencies among the covered features."""
        among_levels = self.crossings.idle_directions(self.eliminated)
        among_levels.resize((among_levels.shape[0] + self.n_inputs, among_levels.shape[1]))
        starts = range(0, dependencies.shape[1], _DIRECTIONS_AT_ONCE)
        points = (self._completed(dependencies[:, i : i + _DIRECTIONS_AT_ONCE], 0.0) for i in starts)
        return scipy.sparse.hstack([among_levels, *map(scipy.sparse.csc_array, points)], format="csc")

    def shortest(self, point: np.ndarray, summary: Summary) -> tuple[np.ndarray, np.ndarray]:
        """The point of least norm among those that fit as well, and the features that the data leave open."""
        has_constant = self.model.intercept or self.eliminated
        system = summary if has_constant else summary.through_origin()
        n_listed = len(self.eliminated) - len(self.absorbed)
        has_empty = not self.crossings.weights.all()
        open_features = np.empty(0, int)
        if system.clearly_independent:
            constants = np.flatnonzero(system.factor.diagonal()[1:] == 0)
            if not (len(constants) or has_empty or (n_listed and len(self.eliminated) > 1)):
                return point, open_features
            unit = np.zeros((len(self.covered), len(constants)))
            unit[constants, np.arange(len(constants))] = 1.0
            return self.coordinates.shortest(point, self._idle(unit))
        for basis, targets in split_by_target(Centred.of(system), penalised=self.model.ridge > 0):
            point[:, targets], moved = self.coordinates.shortest(point[:, targets], self._idle(basis.null_space()))
            open_features = np.union1d(open_features, moved)
        return point, open_features

    def absorbed_part(self, point: np.ndarray, summary: Summary) -> Absorbed:
        """The first column's effects carry the constant. The others' have a mean of zero in each connected set."""
        crossings, terms, columns = self.crossings, self.absorbed, self.columns
        effects = [point[crossings.of(t)].copy() for t in terms]
        weights = [crossings.weights[crossings.of(t)] for t in terms]
        effects[0] += self.coordinates.constant(point)
        for t, own, weight in zip(terms[1:], effects[1:], weights[1:], strict=True):
            first_sets, sets = crossings.connected_sets(terms[0], t)
            members = scipy.sparse.csr_array(
                (weight, (sets, np.arange(len(sets)))), (max(first_sets.max(), sets.max()) + 1, len(sets))
            )
            means = members @ own / np.maximum(members.sum(axis=1), np.finfo(float).tiny)[:, None]
            own -= means[sets]
            effects[0] += means[first_sets]
        pairs = itertools.combinations(enumerate(terms), 2)
        links = [Links(i, j, *crossings.connected_sets(a, b)) for (i, a), (j, b) in pairs]
        spread = summary.moments.centred[summary.size :]
        if terms != self.eliminated:
            elimination = Elimination(crossings, terms)
            centred = columns.about(columns.origin + columns.offset)
            sums, norms = centred.sums[elimination.levels, self.n_inputs :], columns.centred[self.n_inputs :]
            spread = np.sqrt(np.maximum(norms**2 - np.sum(sums * elimination.solve(sums, norms), axis=0), 0.0))
        return Absorbed(effects, weights, [link for link in links if link.divides], spread)


def solve_coded(rows: Pieces, design: Coded, model: Model, method: str, limit: float = GRAM_LIMIT) -> Solution:
    """`design` is that of any piece of the rows."""
    fit = _CodedFit(rows, design, model)
    if method in ("qr", "svd"):
        limit = HOUSEHOLDER_ONLY
    within = partial_out(rows, fit.system, fit.columns, min(limit, STREAM_LIMIT if model.ridge else GRAM_LIMIT))
    moments = fit.moments()
    summary = fit.stacked(within, moments)
    if model.ridge and not fit.eliminated:
        return solve_summary(summary, model, method=method)
    if not model.ridge:
        point, residual, used = fit.unpenalised(within, method)
    elif fit.eliminated == fit.absorbed:
        point, residual, used = fit.penalised_on_summary(summary, method)
    else:
        point, residual, used = fit.penalised(method)
    point[len(fit.crossings.weights) - 1] += fit.columns.origin[fit.n_inputs :]
    point, open_features = fit.shortest(point, summary)

    intercept = fit.coordinates.constant(point) * model.intercept
    theta = np.vstack([intercept, fit.coordinates.slopes(point)])
    if not fit.eliminated:
        return Solution(theta, residual, summary.moments, used, summary)
    absorbed = fit.absorbed_part(point, summary) if fit.absorbed else None
    eliminated = Eliminated(
        fit.crossings.rank(fit.eliminated), fit.covered, np.setdiff1d(open_features, fit.covered), absorbed
    )
    return Solution(theta, residual, moments, used, summary, eliminated=eliminated)
