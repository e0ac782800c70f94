"""The rank rule of a single fit (`core.rank` and `core.significance`), on sums in double-double.

Sums in float64 never judge a rank: they only tell when it is beyond doubt.
"""

import math

import numpy as np

from ..jit import helper, inlined_helper
from ..numbers import holds_pairs, plus, reciprocal, zero_of
from ..triangular import EPS, ESTIMABLE, LARGE_SHARE, SIGNIFICANT
from .batch import NEEDS_DIGITS, NEEDS_RANGE, SETTLED, WIDTH, Batch, Rule, at_zero, sweep, variance_at_zero

RUN = 256  # rows are summed in runs of this many, and then the runs, so that rounding grows slowly
_MOST_ERROR = 5e-12  # of θ from float64 sums
_CLOSE = 1e-4  # a residual below this share of its terms has lost digits that standard errors need
_NOISE_MARGIN = 400
LEAST_SQUARES, MOST_SQUARES = 1e-140, 1e140  # so that their products stay in range


@helper
def _carried_noise(rule: Rule, batch: Batch, j: int, f: int, share: float, least: float) -> float:
    """The rounding in what the swept columns leave of column j: `share` of each one's precision, or `least`."""
    squares = 0.0
    for i in range(1, len(rule.entry)):
        slope = 1.0 if i == j else batch.sums[rule.entry[i, j], f].real * batch.is_swept[i, f]
        noise = max(share * rule.precision[i], least) * batch.sizes[i, f]
        squares += (slope * (noise + rule.rounding * math.sqrt(batch.squares[i, f]))) ** 2
    return math.sqrt(squares)


@helper
def _explains_target(rule: Rule, batch: Batch, j: int, f: int) -> bool:
    """Whether what is left of a column, though it could be rounding, explains the target far beyond chance."""
    sums, entry, y = batch.sums, rule.entry, len(rule.entry) - 1
    left, dof = math.sqrt(max(sums[entry[j, j], f].real, 0.0)), batch.n_rows[f] - 1
    for i in range(y):
        dof -= int(batch.is_swept[i, f])
    if dof < 1 or left <= _carried_noise(rule, batch, j, f, 0.0, EPS / 2):
        return False
    gain = abs(sums[entry[j, y], f].real) / left
    if gain <= _carried_noise(rule, batch, y, f, 0.0, 4 * EPS):
        return False
    share, row = gain * gain / sums[entry[y, y], f].real, min(dof, len(rule.unlikely)) - 1
    if left > _carried_noise(rule, batch, j, f, 0.5, 4 * EPS):
        return bool(share * dof > rule.unlikely[row] * (1 - share))
    return bool(share * dof > rule.beyond_chance[row] * (1 - share) and share > LARGE_SHARE)


@helper
def spans_constant(rule: Rule, batch: Batch, f: int) -> bool:
    """Whether the swept columns add up to a constant, in a fit without an intercept."""
    return bool(holds_pairs(batch.sums) and batch.sums[0, f].real <= _carried_noise(rule, batch, 0, f, 4.0, 0.0) ** 2)


@helper
def sweep_independent(rule: Rule, batch: Batch, judges: bool) -> None:
    """Sweep each column that has a positive pivot, or if this `judges`, one that passes the rank rule."""
    sums, inverse, y = batch.sums, len(rule.entry), len(rule.entry) - 1
    for j in range(y + 1):
        for f in range(WIDTH):
            batch.is_swept[j, f] = 0.0
    for j in range(0 if rule.intercept else 1, y):
        pivot = np.uint64(rule.entry[j, j])
        for f in range(WIDTH):
            least = _carried_noise(rule, batch, j, f, 4.0, 0.0) ** 2 if holds_pairs(sums) and judges and j else 0.0
            batch.ratios[inverse, f] = reciprocal(sums[pivot, f]) if sums[pivot, f].real > least else zero_of(sums)
        sweep(rule, batch, j)
    if holds_pairs(sums) and judges:
        for j in range(1, y):
            n_kept = 0
            for f in range(WIDTH):
                is_kept = not batch.is_swept[j, f] and _explains_target(rule, batch, j, f)
                batch.ratios[inverse, f] = reciprocal(sums[rule.entry[j, j], f]) if is_kept else zero_of(sums)
                n_kept += is_kept
            if n_kept:
                sweep(rule, batch, j)


@inlined_helper
def _is_in_range(batch: Batch, j: int, f: int) -> bool:
    """Squares that are zero must come from a flat column, and not from one too small to square."""
    squares, origin = batch.squares[j, f], batch.origin[j, f]
    if squares == 0:
        return bool(batch.totals[j, f] == 0 and (origin == 0 or LEAST_SQUARES < origin * origin < MOST_SQUARES))
    return bool(LEAST_SQUARES < squares < MOST_SQUARES)


@inlined_helper
def verdict(rule: Rule, batch: Batch, f: int, needs_residual: bool) -> int:
    """Float64 is enough where every column that varies is far from the others' span and from its own noise."""
    sums, entry, y = batch.sums, rule.entry, len(rule.entry) - 1
    for j in range(y + 1):
        if not _is_in_range(batch, j, f):
            return NEEDS_RANGE
    inflation, terms, weight = 0.0, batch.squares[y, f], batch.totals[0, f]
    for j in range(1, y):
        inverse, noise = -sums[entry[j, j], f].real, _NOISE_MARGIN * rule.precision[j] * batch.origin[j, f]
        if batch.squares[j, f] != 0 and not (batch.is_swept[j, f] and inverse * noise * noise * weight < 1):
            return NEEDS_DIGITS
        inflation += batch.squares[j, f] * inverse
        terms += batch.squares[j, f] * sums[entry[j, y], f].real ** 2
    if not rule.intercept and min(sums[entry[0, 0], f].real / weight, 1.0) < _CLOSE:
        return NEEDS_DIGITS  # R² must know whether the columns add up to a constant
    if needs_residual and sums[entry[y, y], f].real < _CLOSE * terms:
        return NEEDS_DIGITS
    additions = min(batch.n_rows[f], RUN) + batch.n_rows[f] / RUN
    return SETTLED if (inflation * EPS) ** 2 * (4 + additions / 16) < _MOST_ERROR**2 else NEEDS_DIGITS


@helper
def blank_undetermined(rule: Rule, batch: Batch, f: int, out: np.ndarray) -> None:
    """NaN for each parameter that takes part in a dependency."""
    sums, entry, first, place = batch.sums, rule.entry, 0 if rule.intercept else 1, batch.places[f]
    for j in range(1, len(entry) - 1):
        if batch.is_swept[j, f]:
            continue
        out[place, j - first] = np.nan
        noise = _carried_noise(rule, batch, j, f, 4.0, 0.0) if batch.squares[j, f] and holds_pairs(sums) else 0.0
        for i in range(1, len(entry) - 1):
            slack = SIGNIFICANT * noise * math.sqrt(abs(sums[entry[i, i], f].real))
            if batch.is_swept[i, f] and abs(sums[entry[i, j], f].real) > slack:
                out[place, i - first] = np.nan
        if rule.intercept:
            gap = plus(at_zero(rule, batch, j, f), batch.origin[j, f]).real
            if abs(gap) > ESTIMABLE * noise * math.sqrt(variance_at_zero(rule, batch, f)):
                out[place, 0] = np.nan
