"""Where several sets of slopes are optimal, choose the one of least norm, so that the route does not show."""

import numpy as np

from ...core.rank import Basis
from .unit import Unit

_SLACK = 1e-13  # keeps the dual problem bounded
_NEGLIGIBLE = 1e-10  # share of the largest slope
_MOST_STEPS, _MOST_HALVINGS = 100, 60


def _support(rows: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Of the shortest x ≥ 0 with rows @ x = sums. That is max(rowsᵀu, 0), so Newton's method seeks u."""

    def cost(u: np.ndarray) -> float:
        return float(np.sum(np.maximum(u @ rows, 0) ** 2) + _SLACK * (u @ u)) / 2 - float(sums @ u)

    u = sums
    for _ in range(_MOST_STEPS):
        is_positive = u @ rows > 0
        used = rows[:, is_positive]
        step = np.linalg.solve(used @ used.T + _SLACK * np.eye(len(u)), sums) - u
        if np.array_equal((u + step) @ rows > 0, is_positive):
            return is_positive
        lengths = 0.5 ** np.arange(_MOST_HALVINGS)
        if not (length := next((length for length in lengths if cost(u + length * step) < cost(u)), 0.0)):
            break
        u = u + length * step
    return u @ rows > 0


def _shortest(rows: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The shortest vector without negative entries that has the same product with the rows."""
    if len(rows) == 1:  # copies of one column
        direction = np.maximum(rows[0] / np.abs(rows).max() * np.sign(rows[0] @ x), 0.0)
        return direction * (rows[0] @ x / (rows[0] @ direction or 1.0))
    rows = np.linalg.qr(rows.T)[0].T
    sums, shortest = rows @ x, np.zeros(len(x))
    support = _support(rows, sums)
    shortest[support] = np.linalg.lstsq(rows[:, support], sums, rcond=_NEGLIGIBLE)[0]
    shortest[shortest < _NEGLIGIBLE * shortest.max()] = 0.0
    return shortest if np.linalg.norm(rows @ shortest - sums) <= 10 * _NEGLIGIBLE * np.linalg.norm(sums) else x


def least_norm(columns: np.ndarray, unit: Unit, slopes: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Slopes with these signs and the same fitted values, for unit columns whose gradients all equal their prices."""
    basis, slopes = Basis(columns, unit.noise, max(len(columns), 1)), slopes.copy()
    for basic, free in basis.groups():
        own = np.r_[basis.basic[basic], basis.free[free]]
        if slopes[own].any():
            to_slopes = signs[own] * unit.sizes[own]
            rows = np.hstack([np.eye(len(basic)), basis.dependency[np.ix_(basic, free)]]) * to_slopes
            slopes[own] = _shortest(rows, slopes[own] / to_slopes) * to_slopes
    return slopes
