"""Minimise ½‖target − Σ βⱼ·columnⱼ‖² + ½ Σ ridgeⱼ·βⱼ² + penalty·Σ pricesⱼ·|βⱼ|, perhaps with β ≥ 0.

Once the signs are known this is least squares. So Newton steps are taken on an active set: a slope that reaches zero
leaves it, and a column whose gradient exceeds its price joins. The columns and the target have norm 1, so no
tolerance depends on units.
"""

import math
from typing import NamedTuple

import numpy as np

from .active_set import CORRECTION, SLOPES, ActiveSet, Columns, admit, dismiss, project
from .jit import OutMatrix, OutVector, Vector, helper, inlined_helper, kernel
from .triangular import EPS, solve_lower, solve_upper
from .vectors import add_multiple, dot

TIE = 1e-9  # a gradient within this share of its price equals it
_FIRST_SWEEPS = 40
_MOST_ROUNDS_PER_COLUMN = 200
_ROUNDING = 32 * EPS  # of a gradient, for a residual of norm 1
_LEAST_RESIDUAL = 1e-3  # that the rounding is reckoned on


class Terms(NamedTuple):
    prices: Vector
    nonnegative: bool


class Point(NamedTuple):
    """`gradient` is that of the squares, downhill. The residual starts as the target."""

    slopes: OutVector
    gradient: OutMatrix  # of one row, as is the residual
    residual: OutMatrix
    change: OutVector  # of the slopes, which the residual has yet to follow
    pull: OutVector  # on each member


@inlined_helper
def shrunk(value: float, price: float, nonnegative: bool) -> float:
    """The soft threshold."""
    return max(value - price, 0.0) if nonnegative or value > 0 else min(value + price, 0.0)


@helper
def _follow(columns: Columns, point: Point) -> None:
    """The residual is updated, and never made afresh: large slopes that cancel would bury it in their rounding."""
    for j, change in enumerate(point.change):
        if change:
            add_multiple(point.residual, 0, -change, columns.values, j, 0, columns.lengths[j])
            point.change[j] = 0.0
    for j, slope in enumerate(point.slopes):
        along = dot(point.residual, 0, columns.values, j, 0, columns.lengths[j])
        point.gradient[0, j] = along - columns.ridge[j] * slope


@helper
def _guess_signs(columns: Columns, terms: Terms, penalty: float, point: Point, active: ActiveSet) -> None:
    """A few sweeps of coordinate descent cost far less than admitting the wrong columns."""
    slopes, size = point.slopes, len(point.slopes)
    for j in range(size):
        point.change[j] = slopes[j]
    _follow(columns, point)
    for _ in range(_FIRST_SWEEPS):
        n_switched = 0
        for j in range(size):
            curvature = 1 + columns.ridge[j]
            best = shrunk(point.gradient[0, j] + curvature * slopes[j], penalty * terms.prices[j], terms.nonnegative)
            step = best / curvature - slopes[j]
            if step:
                n_switched += best * slopes[j] <= 0
                add_multiple(point.gradient, 0, -step, columns.gram, j, 0, size)
                point.gradient[0, j] -= step * columns.ridge[j]
                slopes[j], point.change[j] = best / curvature, point.change[j] + step
        if not n_switched:
            break
    for j in range(size):
        if slopes[j] and not admit(columns, active, j, math.copysign(1.0, slopes[j])):
            slopes[j], point.change[j] = 0.0, point.change[j] - slopes[j]
    _follow(columns, point)


@helper
def _move(point: Point, active: ActiveSet, longest: float) -> float:
    """Go along the direction in `work` until a slope reaches zero, and dismiss each that has. Returns how far."""
    length, direction = longest, active.work[CORRECTION]
    for i in range(active.size[0]):
        if direction[i] * active.signs[active.members[i]] < 0:
            length = min(length, -point.slopes[active.members[i]] / direction[i])
    for i in range(active.size[0] - 1, -1, -1):
        j = active.members[i]
        ends = direction[i] * active.signs[j] < 0 and -point.slopes[j] / direction[i] <= length
        step = -point.slopes[j] if ends else length * direction[i]
        point.slopes[j] += step
        point.change[j] += step
        if ends:
            dismiss(active, i)
    return length


@helper
def _settle(point: Point, active: ActiveSet) -> None:
    """Newton steps, until one is whole."""
    left = 1.0
    while left:
        for i in range(active.size[0]):
            active.work[CORRECTION, i] = left * point.pull[active.members[i]]
        solve_lower(active.factor, active.work, CORRECTION, active.size[0])
        solve_upper(active.factor, active.work, CORRECTION, active.size[0])
        left *= 1 - _move(point, active, 1.0)


@helper
def _exchange(columns: Columns, terms: Terms, j: int, sign: float, point: Point, active: ActiveSet) -> bool:
    """Column j depends on the members. If it does their work for less, it takes the place of one."""
    saving, spent = -terms.prices[j], terms.prices[j]
    for i in range(active.size[0]):
        member = active.members[i]
        active.work[CORRECTION, i] = -sign * active.work[SLOPES, i]
        saving -= active.work[CORRECTION, i] * active.signs[member] * terms.prices[member]
        spent += abs(active.work[SLOPES, i]) * terms.prices[member]
    if saving <= TIE * spent:
        return False
    length = _move(point, active, math.inf)
    if admit(columns, active, j, sign):
        point.slopes[j], point.change[j] = sign * length, sign * length
    return True


@inlined_helper
def _excess(terms: Terms, penalty: float, point: Point, j: int) -> float:
    """How far the gradient of a column without a slope is above its price."""
    gradient = point.gradient[0, j]
    return (gradient if terms.nonnegative else abs(gradient)) - penalty * terms.prices[j]


@helper
def _has_newcomer(point: Point) -> bool:
    """Whether a slope has come away from zero by more than rounding."""
    for j, change in enumerate(point.change):  # noqa: SIM110
        if abs(change) > 4 * EPS and change == point.slopes[j]:
            return True
    return False


@helper
def _admit_wanting(
    columns: Columns, terms: Terms, penalty: float, margin: float, is_settled: bool, point: Point, active: ActiveSet
) -> bool:
    """Admit the columns whose gradient exceeds their price by the margin. Returns whether one took another's place.

    The keenest goes first. Once the members span all the rows, each step is an exchange, as in the simplex method.
    """
    keenest, most, before = 0, -math.inf, active.size[0]
    for j in range(len(point.slopes)):
        if not active.signs[j] and _excess(terms, penalty, point, j) > most:
            keenest, most = j, _excess(terms, penalty, point, j)
    for turn in range(len(point.slopes) if most > margin else 0):
        j = (keenest + turn) % len(point.slopes)
        if active.signs[j] or _excess(terms, penalty, point, j) <= margin:
            continue
        sign = math.copysign(1.0, point.gradient[0, j])
        if not admit(columns, active, j, sign) and penalty:
            if not is_settled or active.size[0] > before:
                break
            if _exchange(columns, terms, j, sign, point, active):
                return True
    return False


@helper
def _optimise(columns: Columns, terms: Terms, penalty: float, point: Point, active: ActiveSet) -> float:
    """Returns the tolerance within which the optimality conditions hold, or infinity."""
    slack, last_error, size = 1.0, math.inf, len(point.slopes)
    for _ in range(_MOST_ROUNDS_PER_COLUMN * (size + 5)):
        length = math.sqrt(dot(point.residual, 0, point.residual, 0, 0, point.residual.shape[1]))
        tolerance, error = slack * _ROUNDING * max(length, _LEAST_RESIDUAL), 0.0
        for j in range(size):
            sign = active.signs[j] or math.copysign(1.0, point.gradient[0, j])
            point.pull[j] = point.gradient[0, j] - penalty * terms.prices[j] * sign
            error = max(error, abs(point.pull[j] * active.signs[j]))
        is_settled, before = error <= tolerance or error > last_error / 2, active.size[0]
        has_exchanged = _admit_wanting(columns, terms, penalty, tolerance + 4 * error, is_settled, point, active)
        has_grown = active.size[0] > before
        if is_settled and not (has_grown or has_exchanged):
            return tolerance + 4 * error
        if not has_exchanged:
            _settle(point, active)
        if has_grown and is_settled and not _has_newcomer(point):
            slack *= 4  # those columns were admitted on rounding alone
        last_error = math.inf if has_grown or has_exchanged or active.size[0] < before else error
        _follow(columns, point)
    return math.inf


@helper
def _mark_ties(
    columns: Columns, terms: Terms, penalty: float, tolerance: float, point: Point, active: ActiveSet, tied: np.ndarray
) -> None:
    """Mark with 1 the columns that other optima may share out differently."""
    length = math.sqrt(dot(point.residual, 0, point.residual, 0, 0, point.residual.shape[1]))
    for j in range(len(tied)):
        margin = TIE * penalty * terms.prices[j] + 4 * (tolerance + columns.noise[j] * length)
        if not active.signs[j] and _excess(terms, penalty, point, j) >= -margin:
            tied[j], is_free = 1.0, project(columns, active, j) > 0
            for i in range(active.size[0]):
                if is_free or abs(active.work[SLOPES, i]) > TIE:
                    tied[active.members[i]] = 1.0


@kernel
def lasso_path(
    columns: Columns,
    terms: Terms,
    penalties: Vector,
    point: Point,
    active: ActiveSet,
    slopes: OutMatrix,
    signs: OutMatrix,
) -> bool:
    """Fill a row for each penalty, starting from the point. `signs` are those of the tied columns, or zero."""
    _guess_signs(columns, terms, penalties[0], point, active)
    for p, penalty in enumerate(penalties):
        tolerance = _optimise(columns, terms, penalty, point, active)
        if not tolerance < math.inf:
            return False
        _mark_ties(columns, terms, penalty, tolerance, point, active, signs[p])
        for j, slope in enumerate(point.slopes):
            slopes[p, j] = slope
            if signs[p, j] and not terms.nonnegative:
                signs[p, j] = active.signs[j] or math.copysign(1.0, point.gradient[0, j])
    return True
