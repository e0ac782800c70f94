"""From a batch's sums to its results."""

import math

import numpy as np

from ..jit import helper, inlined_helper, kernel
from ..numbers import holds_pairs, plus, plus_product, reciprocal, times, zero_of
from ..triangular import EPS, ESTIMABLE
from .batch import SETTLED, WIDTH, Batch, Results, Rule, at_zero, variance_at_zero
from .rank import blank_undetermined, spans_constant, sweep_independent, verdict


@helper
def _measure(rule: Rule, batch: Batch) -> None:
    """Keep what sweeping destroys."""
    sums, entry, y = batch.sums, rule.entry, len(rule.entry) - 1
    for j in range(y + 1):
        own, with_one = np.uint64(entry[j, j]), np.uint64(entry[0, j])
        for f in range(WIDTH):
            batch.squares[j, f], batch.totals[j, f] = sums[own, f].real, sums[with_one, f].real
        for f in range(WIDTH if holds_pairs(sums) else 0):
            moved = batch.origin[j, f] * (2 * batch.totals[j, f] + batch.origin[j, f] * batch.totals[0, f])
            batch.sizes[j, f] = math.sqrt(max(batch.squares[j, f] + moved, 0.0))
    total, own = np.uint64(entry[0, y]), np.uint64(entry[y, y])
    for f in range(WIDTH):
        mean = times(sums[total, f], reciprocal(sums[0, f]))
        batch.spread[f] = plus_product(sums[own, f], -mean, sums[total, f]).real


@inlined_helper
def _write_rank(rule: Rule, batch: Batch, f: int, results: Results) -> None:
    y, rank = len(rule.entry) - 1, 0.0
    for j in range(y):
        rank += batch.is_swept[j, f]
    needs_residual = len(results.stderr) > 0 and batch.n_rows[f] > rank
    results.rank[batch.places[f]] = rank
    results.verdict[batch.places[f]] = SETTLED if holds_pairs(batch.sums) else verdict(rule, batch, f, needs_residual)
    if not (rule.intercept or spans_constant(rule, batch, f)):
        batch.spread[f] = batch.squares[y, f]  # R² is about zero


@inlined_helper
def _write_stderr(rule: Rule, batch: Batch, f: int, squares: float, results: Results) -> None:
    place, first = batch.places[f], 0 if rule.intercept else 1
    dof = batch.n_rows[f] - results.rank[place]
    variance = squares / dof if dof > 0 else np.nan
    for j in range(1, len(rule.entry) - 1):
        results.stderr[place, j - first] = math.sqrt(abs(variance * batch.sums[rule.entry[j, j], f].real))
    if rule.intercept:
        results.stderr[place, 0] = math.sqrt(variance * variance_at_zero(rule, batch, f))


@inlined_helper
def _write_fit(rule: Rule, batch: Batch, f: int, results: Results) -> None:
    sums, entry, y, place = batch.sums, rule.entry, len(rule.entry) - 1, batch.places[f]
    first, residual = 0 if rule.intercept else 1, sums[entry[y, y], f]
    for j in range(1, y):
        slope = sums[entry[j, y], f] if batch.is_swept[j, f] else zero_of(sums)
        results.theta[place, j - first] = slope.real
        if rule.is_penalised:
            residual = plus_product(residual, times(slope, slope), -rule.penalty[j])
    if rule.intercept:
        results.theta[place, 0] = plus(at_zero(rule, batch, y, f), batch.origin[y, f]).real
    squares, spread = max(residual.real, 0.0), batch.spread[f]
    is_met = squares <= (ESTIMABLE * EPS) ** 2 * batch.squares[y, f]  # all that a flat target can score
    results.r2[place] = 1 - squares / spread if spread > 0 else 1.0 * is_met
    if len(results.stderr):
        _write_stderr(rule, batch, f, squares, results)
    if results.rank[place] < y - first and not rule.is_penalised:
        blank_undetermined(rule, batch, f, results.theta)
        if len(results.stderr):
            blank_undetermined(rule, batch, f, results.stderr)


@helper
def _write_nothing(place: int, results: Results) -> None:
    results.r2[place] = np.nan
    for j in range(results.theta.shape[1]):
        results.theta[place, j] = np.nan
        if len(results.stderr):
            results.stderr[place, j] = np.nan


@helper
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for e in range(len(source)):
        for f in range(WIDTH):
            target[e, f] = source[e, f]


@kernel
def solve_batch(rule: Rule, batch: Batch, count: int, results: Results) -> None:
    """Solve the first `count` fits. One with too few rows is NaN. The rank is that of the rows, without a penalty."""
    sums = batch.sums
    for e in range(len(sums)):
        for f in range(count, WIDTH):
            sums[e, f] = 0.0
    _measure(rule, batch)
    if rule.is_penalised:
        _copy(sums, batch.spare)
    sweep_independent(rule, batch, True)
    for f in range(count):
        _write_rank(rule, batch, f, results)
    if rule.is_penalised:
        _copy(batch.spare, sums)
        for j in range(1, len(rule.entry) - 1):
            for f in range(WIDTH):
                sums[rule.entry[j, j], f] = plus(sums[rule.entry[j, j], f], rule.penalty[j])
        sweep_independent(rule, batch, False)
    for f in range(count):
        if batch.n_rows[f] >= rule.min_rows:
            _write_fit(rule, batch, f, results)
        else:
            _write_nothing(batch.places[f], results)
