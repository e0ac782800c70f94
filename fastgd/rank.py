"""Which columns are independent, beyond their rounding noise, and how the others depend on them."""

import numpy as np
from scipy.linalg import qr, solve_triangular, svdvals

from .summary import column_norms, fold

_SIGNIFICANT = 4  # a dependency coefficient counts from this many times its uncertainty


class Basis:
    """A split of a matrix's columns: matrix[:, free] ≈ matrix[:, basic] @ dependency.

    Columns are measured in units of their noise, so the caller's units play no part, and a direction counts
    if its singular value is above 1.
    """

    def __init__(self, matrix: np.ndarray, noise: np.ndarray, n_rows: int) -> None:
        # Where columns outnumber rows, their noise adds up in every direction.
        noise = np.where(noise > 0, noise, 1.0) * max(1.0, np.sqrt(len(noise) / n_rows))
        q, r, order = qr(matrix / noise, mode="economic", pivoting=True, overwrite_a=True)
        rank = int(np.sum(svdvals(r) > 1))
        self.basic, self.free = order[:rank], order[rank:]
        self._q = q[:, :rank]
        self._triangle = r[:rank, :rank] * noise[self.basic]

        inverse = _solve(r[:rank, :rank], np.eye(rank))
        dependency = _solve(r[:rank, :rank], r[:rank, rank:])
        slack = _SIGNIFICANT * np.hypot(1, column_norms(dependency))
        involved = np.abs(dependency) > np.outer(column_norms(inverse, axis=1), slack)
        # In the caller's units a noise coefficient can be huge, so clear those that the data do not need.
        harmless = column_norms(r[:rank, :rank] @ np.where(involved, 0.0, dependency)) <= slack * np.sqrt(rank)
        dependency[~involved & harmless] = 0.0

        self.involved = involved
        self.dependency = dependency * noise[self.free] / noise[self.basic, None]
        self.inverse = inverse / noise[self.basic, None]  # of the basic columns' triangle

    def least_norm(self, targets: np.ndarray, ridge: float) -> np.ndarray:
        """The coefficients of least norm among those that minimise the (penalised) squared residual."""
        rank = len(self.basic)
        coef = np.zeros((rank + len(self.free), targets.shape[1]))
        if rank == 0:
            return coef
        # Such coefficients lie in the span of [I; Tᵀ] = QU. Heavy rows go first, which keeps QR accurate.
        span = np.vstack([np.eye(rank), self.dependency.T])
        rows = np.argsort(-np.abs(span).max(axis=1), kind="stable")
        q, upper, columns = qr(span[rows], mode="economic", pivoting=True, overwrite_a=True)
        to_coordinates = _solve(upper, np.eye(rank)[columns], trans="T")

        system = np.hstack([self._triangle, self._q.T @ targets])
        if ridge:
            system, _ = fold(system, np.hstack([np.sqrt(ridge) * to_coordinates, np.zeros_like(system[:, rank:])]))
        combined = _solve(system[:, :rank], system[:, rank:])
        coef[self.free] = (q @ (to_coordinates @ combined))[np.argsort(rows)][rank:]
        coef[self.basic] = combined - self.dependency @ coef[self.free]
        return coef


def _solve(upper: np.ndarray, right: np.ndarray, trans: str = "N") -> np.ndarray:
    return solve_triangular(upper, right, trans=trans) if right.size else right.copy()
