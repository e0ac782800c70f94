"""Solve (A + shift·I)·x = b for many shifts at about the price of one. A is positive semidefinite."""

from collections.abc import Callable

import numpy as np
import scipy  # its submodules load on first use

from ...kernels.triangular import EPS

_MOST_CONTRACTION = 1e-6  # of the error, in a step of refinement
_GOAL = 1e-12  # of a residual, as a share of b
_MOST_STEPS = 5000


class Tridiagonal:
    """A = Q·T·Qᵀ, which costs a third as much as its eigenvectors. Only A's upper triangle is read."""

    def __init__(self, matrix: np.ndarray) -> None:
        lapack, size = scipy.linalg.lapack, len(matrix)
        room = int(lapack.dsytrd_lwork(size, lower=True)[0])
        packed, self._diagonal, beside, self._scales, _ = lapack.dsytrd(matrix.T, lower=True, lwork=room)
        self._beside, self._reflectors = np.append(beside, 0.0), np.asfortranarray(packed[1:, :-1])
        least = scipy.linalg.eigvalsh_tridiagonal(self._diagonal, beside, select="i", select_range=(0, 0))[0]
        self._least, self._rounding = least, EPS * (self._diagonal.max() + 2 * np.abs(self._beside).max())

    def can_solve(self, shifts: np.ndarray) -> np.ndarray:
        return self._rounding < _MOST_CONTRACTION * (self._least + shifts)

    def _rotated(self, rows: np.ndarray, trans: str) -> np.ndarray:
        if len(self._scales):
            room = 64 * (len(rows) + 65)
            rows[:, 1:] = scipy.linalg.lapack.dormqr("L", trans, self._reflectors, self._scales, rows[:, 1:].T, room)[
                0
            ].T
        return rows

    def solve(self, right: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """A row for each shift. `right` has one row, or one for each. The systems are chained into a single one."""
        right = np.broadcast_to(self._rotated(right.copy(), "T"), (len(shifts), len(self._diagonal)))
        diagonal, beside = np.append(self._diagonal + shifts[:, None], 1.0), np.tile(self._beside, len(shifts))
        solved = scipy.linalg.lapack.dptsv(diagonal, beside, np.append(right, 0.0))[2]
        return self._rotated(solved[:-1].reshape(right.shape), "N")


def by_iteration(
    times: Callable[[np.ndarray], np.ndarray], right: np.ndarray, shifts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Conjugate gradients, for shifts that rise. Returns a row for each, and which of them have converged.

    The residuals of all the shifts are multiples of that of the least, so they share its products with A.
    """
    extra, size = shifts - shifts[0], np.linalg.norm(right) or 1.0
    residual = right / size
    solutions, directions = np.zeros((len(shifts), len(right))), np.tile(residual, (len(shifts), 1))
    multiples, earlier = np.ones((2, len(shifts)))
    squares, step, carry, n_open = residual @ residual, 1.0, 0.0, len(shifts) * bool(right.any())
    for _ in range(_MOST_STEPS):
        if not n_open:
            break
        image = times(directions[0]) + shifts[0] * directions[0]
        step, last_step = squares / (directions[0] @ image), step
        now, before = multiples[:n_open], earlier[:n_open]
        ratios = before * last_step / (step * carry * (before - now) + before * last_step * (1 + extra[:n_open] * step))
        solutions[:n_open] += (step * ratios)[:, None] * directions[:n_open]
        residual = residual - step * image
        squares, carry = (latest := residual @ residual), latest / squares
        earlier, multiples = now, now * ratios
        n_open = int(np.count_nonzero(np.abs(multiples) * np.sqrt(squares) > _GOAL))
        directions[:n_open] *= (carry * ratios[:n_open] ** 2)[:, None]
        directions[:n_open] += multiples[:n_open, None] * residual
    return solutions * size, np.arange(len(shifts)) >= n_open
