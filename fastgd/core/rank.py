"""Which columns are independent, beyond their rounding noise, and how the others depend on them."""

from collections.abc import Iterator

import numpy as np
import scipy  # its submodules load on first use

from ..kernels.inverse import invert_upper
from ..kernels.triangular import SIGNIFICANT
from .summary import column_norms, fold

_CANCELLING = 100
_NEGLIGIBLE = 1e-12  # share of a column
_MOST_COLUMNS_WITHOUT_LAPACK = 256


class Basis:
    """A split of a matrix's columns: matrix[:, free] ≈ matrix[:, basic] @ dependency.

    Columns are measured in units of their noise, so the caller's units play no part, and a direction counts
    if its singular value is above 1.
    """

    def __init__(self, matrix: np.ndarray, noise: np.ndarray, n_rows: int) -> None:
        self.noise = noise
        # Where columns outnumber rows, their noise adds up in every direction.
        noise = np.where(noise > 0, noise, 1.0) * max(1.0, np.sqrt(np.count_nonzero(matrix.any(axis=0)) / n_rows))
        q, r, order = scipy.linalg.qr(matrix / noise, mode="economic", pivoting=True, overwrite_a=True)
        rank, inverse = _rank_and_inverse(r)
        self.basic, self.free = order[:rank], order[rank:]
        self._q = q[:, :rank]
        self._triangle = r[:rank, :rank] * noise[self.basic]

        dependency = _solve(r[:rank, :rank], r[:rank, rank:])
        slack = SIGNIFICANT * np.hypot(1, column_norms(dependency))
        involved = np.abs(dependency) > np.outer(column_norms(inverse, axis=1), slack)
        # In the caller's units a noise coefficient can be huge, so clear those that the data do not need.
        cleared = column_norms(r[:rank, :rank] @ np.where(involved, 0.0, dependency))
        harmless = cleared <= slack * np.sqrt(rank)
        if rank >= n_rows - 1:  # then every column depends on all the basic ones, and on a few only slightly, by chance
            harmless &= (2 * involved.sum(axis=0) <= rank) | (cleared <= _NEGLIGIBLE * column_norms(r[:, rank:]))
        dependency[~involved & harmless] = 0.0

        self.collinear = np.sort(np.r_[self.free, self.basic[involved.any(axis=1)]])
        self.dependency = dependency * noise[self.free] / noise[self.basic, None]
        self.inverse = inverse / noise[self.basic, None]  # of the basic columns' triangle

    def remainder(self, columns: np.ndarray) -> np.ndarray:
        """What the basic columns leave unexplained of these."""
        return columns - self._q @ (self._q.T @ columns)

    def basic_slopes(self, targets: np.ndarray) -> np.ndarray:
        """The fit on the basic columns alone."""
        return self.inverse @ (self._q.T @ targets)

    def null_space(self) -> np.ndarray:
        """A column of coefficients for each free column, which the matrix takes to zero."""
        directions = np.zeros((len(self.basic) + len(self.free), len(self.free)))
        directions[self.basic] = -self.dependency
        directions[self.free, np.arange(len(self.free))] = 1.0
        return directions

    def groups(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The places among the basic and the free columns of each separate dependency."""
        linked = (self.dependency != 0).astype(np.float32)
        _, labels = scipy.sparse.csgraph.connected_components(linked @ linked.T, directed=False)
        for label in np.unique(labels[linked.any(axis=1)]):
            yield np.flatnonzero(labels == label), np.flatnonzero(linked[labels == label].any(axis=0))

    def least_norm(self, targets: np.ndarray, ridge: float) -> np.ndarray:
        """The coefficients of least norm among those that minimise the (penalised) squared residual.

        With T the dependency, the data see only u = basic + T·free. The least-norm coefficients for a given u
        lie in the span of [I; Tᵀ] = QU, at the coordinates U⁻ᵀu, which therefore have the same norm.
        """
        rank = len(self.basic)
        coef = np.zeros((rank + len(self.free), targets.shape[1]))
        if rank == 0:
            return coef
        to_coordinates, spans = np.eye(rank), []
        for basic, free in self.groups():  # one at a time, so that rounding cannot leak between them
            span = np.vstack([np.eye(len(basic)), self.dependency[np.ix_(basic, free)].T])
            rows = np.argsort(-np.abs(span).max(axis=1), kind="stable")  # heavy rows first keeps QR accurate
            q, upper, columns = scipy.linalg.qr(span[rows], mode="economic", pivoting=True, overwrite_a=True)
            to_coordinates[np.ix_(basic, basic)] = _solve(upper, np.eye(len(basic))[columns], trans="T")
            spans.append((basic, np.r_[self.basic[basic], self.free[free]][rows], q))

        system = np.hstack([self._triangle, self._q.T @ targets])
        if ridge:
            system, _ = fold(system, np.hstack([np.sqrt(ridge) * to_coordinates, np.zeros_like(system[:, rank:])]))
        combined = _solve(system[:, :rank], system[:, rank:])
        coordinates, reach = to_coordinates @ combined, np.full(combined.shape, np.inf)
        for basic, columns, q in spans:
            coef[columns], reach[basic] = q @ coordinates[basic], column_norms(coordinates[basic])
        # Subtracting keeps the fitted values exact, but where its terms outweigh the slopes it leaves only rounding.
        subtracted = combined - self.dependency @ coef[self.free]
        cancels = np.abs(self.dependency) @ np.abs(coef[self.free]) > _CANCELLING * reach
        coef[self.basic] = np.where(cancels, coef[self.basic], subtracted)
        return coef


class Independent:
    """What a `Basis` would find in an upper triangle whose columns are clearly independent, or else zero."""

    def __init__(self, upper: np.ndarray, noise: np.ndarray) -> None:
        self.noise = noise
        (self.basic,) = upper.diagonal().nonzero()
        self.free = self.collinear = self.basic[:0]
        if len(self.basic) < len(upper):
            self.free = self.collinear = np.flatnonzero(upper.diagonal() == 0)
            upper = upper[np.ix_(self.basic, self.basic)]
        self.dependency = np.zeros((len(self.basic), len(self.free)))
        self.inverse = _inverse(upper)

    def remainder(self, columns: np.ndarray) -> np.ndarray:
        """What the basic columns leave unexplained of these, without the rows of zeros."""
        return columns[self.free]


def _inverse(upper: np.ndarray) -> np.ndarray:
    if len(upper) > _MOST_COLUMNS_WITHOUT_LAPACK:
        return scipy.linalg.lapack.dtrtri(upper.T, lower=True)[0].T
    inverse = np.zeros(upper.shape)
    invert_upper(np.ascontiguousarray(upper), inverse)
    return inverse


def _rank_and_inverse(upper: np.ndarray) -> tuple[int, np.ndarray]:
    """How many singular values of a pivoted factor are above 1, and the inverse of that much of it.

    Usually a wide gap in the diagonal settles that, as the norms on either side of it bound the singular values.
    """
    rank = int(np.count_nonzero(np.abs(upper.diagonal()) > 1))
    inverse = _inverse(upper[:rank, :rank])
    if max(column_norms(part.ravel()) for part in (inverse, upper[rank:, rank:])) < 1:
        return rank, inverse
    rank = int(np.count_nonzero(scipy.linalg.svdvals(upper) > 1))
    return rank, _inverse(upper[:rank, :rank])


def _solve(upper: np.ndarray, right: np.ndarray, trans: str = "N") -> np.ndarray:
    return scipy.linalg.solve_triangular(upper, right, trans=trans) if right.size else right.copy()
