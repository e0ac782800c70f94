"""The exact lasso or non-negative optimum on dense columns of norm 1."""

import numpy as np

from ...kernels.active_set import ActiveSet, Columns
from ...kernels.lasso import Point, Terms, lasso_path
from .ties import least_norm
from .unit import Unit

NOT_FOUND = "The search for the optimum did not end, as the penalty is lost in rounding. Raise it, or add a ridge"
_NEGLIGIBLE = 1e-14  # share of the target


def _new_set(size: int, n_rows: int) -> ActiveSet:
    return ActiveSet(
        size=np.zeros(1, np.int64),
        members=np.zeros(size, np.int64),
        signs=np.zeros(size),
        factor=np.empty((size, size + 8)),  # rows of a power of two would share cache sets
        work=np.zeros((3, size)),
        remainder=np.zeros((1, n_rows)),
    )


def optima(
    columns: Columns,
    unit: Unit,
    target: np.ndarray,
    terms: Terms,
    penalties: np.ndarray,
    start: np.ndarray,
    *,
    unties: bool = True,
) -> np.ndarray:
    """The slopes for each penalty. It is fastest if those fall. Unless it `unties`, they are any optimum."""
    size = len(columns.values)
    point = Point(start.copy(), np.zeros((1, size)), target[None].copy(), np.zeros(size), np.zeros(size))
    slopes, signs = np.zeros((2, len(penalties), size))
    if not lasso_path(columns, terms, penalties, point, _new_set(size, len(target)), slopes, signs):
        raise ValueError(NOT_FOUND)
    for p in np.flatnonzero(signs.any(axis=1) & (unties and not columns.ridge.any())):
        tied = np.flatnonzero(signs[p])
        slopes[p, tied] = least_norm(columns.values[tied].T, unit.only(tied), slopes[p, tied], signs[p, tied])
    slopes[np.abs(slopes) * (1 + columns.ridge) < _NEGLIGIBLE] = 0.0
    return slopes
