"""From an effect for every level, to the caller's θ: baselines, the constant, and the slopes of least norm.

A *point* has a row for each level, the constant's last, and then one for each numeric column about its origin.
"""

from typing import Any

import numpy as np
import scipy  # its submodules load on first use

from ...core.crossings import Crossings
from ...core.design import Coded

_CANCELLED = 1e-9  # a sum this small beside its terms is rounding
_PROJECTIONS = 2  # the second removes what the first left


class Coordinates:
    def __init__(self, design: Coded, crossings: Crossings, origin: np.ndarray) -> None:
        self._design, self._crossings, self._origin = design, crossings, origin
        self.n_levels = len(crossings.weights)
        listed = [(term, crossings.of(t).start) for t, term in enumerate(design.terms) if term.first is not None]
        self._baselines = [level for term, level in listed if term.has_baseline]
        self._listed = listed

    def constant(self, point: np.ndarray) -> np.ndarray:
        """The value at zero and at every baseline."""
        return point[[self.n_levels - 1, *self._baselines]].sum(axis=0) - self._origin @ point[self.n_levels :]

    def slopes(self, point: np.ndarray) -> np.ndarray:
        slopes = np.empty((self._design.shape[1], point.shape[1]))
        slopes[self._design.places] = point[self.n_levels :]
        for term, level in self._listed:
            effects, features = point[level : level + term.n_levels], slice(term.features.start, term.features.stop)
            slopes[features] = effects[1:] - effects[0] if term.has_baseline else effects + self.constant(point)
        return slopes

    def point_of(self, slopes: np.ndarray) -> np.ndarray:
        """The point with these slopes, in which the baselines and the absorbed levels have no effect."""
        point = np.zeros((self.n_levels + len(self._origin), slopes.shape[1]))
        point[self.n_levels :] = slopes[self._design.places]
        for term, level in self._listed:
            point[level + term.has_baseline : level + term.n_levels] = slopes[term.features.start : term.features.stop]
        return point

    def _to_slopes(self) -> Any:
        """`slopes` as a sparse matrix."""
        size = self.n_levels + len(self._origin)
        pick = scipy.sparse.eye_array(size, format="csr")
        constant = np.zeros((1, size))
        constant[0, [self.n_levels - 1, *self._baselines]], constant[0, self.n_levels :] = 1.0, -self._origin
        blocks, features = [pick[self.n_levels :]], [self._design.places]
        for term, level in self._listed:
            shared = -pick[[level]] if term.has_baseline else scipy.sparse.csr_array(constant)
            own = pick[level + term.has_baseline : level + term.n_levels]
            blocks.append(own + scipy.sparse.csr_array(np.ones((own.shape[0], 1))) @ shared)
            features.append(np.arange(term.features.start, term.features.stop))
        return scipy.sparse.vstack(blocks, format="csr")[np.argsort(np.concatenate(features))]

    def shortest(self, point: np.ndarray, idle: Any) -> tuple[np.ndarray, np.ndarray]:
        """The point moved along the sparse `idle` columns to the slopes of least norm, and which slopes those move."""
        to_slopes = self._to_slopes()
        moves = to_slopes @ idle
        moves = moves.multiply(abs(moves) > _CANCELLED * (abs(to_slopes) @ abs(idle))).tocsc()
        moves.eliminate_zeros()
        moving = np.flatnonzero(np.diff(moves.indptr))
        if not len(moving):
            return point, np.empty(0, int)
        unit = scipy.sparse.diags_array(1 / abs(moves[:, moving]).max(axis=0).toarray().ravel())
        moves, idle = moves[:, moving] @ unit, idle[:, moving] @ unit
        unit = scipy.sparse.diags_array(1 / scipy.sparse.linalg.norm(moves, axis=0))
        moves, idle = (moves @ unit).tocsr(), idle @ unit
        rows = np.flatnonzero(np.diff(moves.indptr))
        options = {"atol": 1e-15, "btol": 1e-15, "conlim": 0, "maxiter": 10 * len(moving) + 100}
        for _ in range(_PROJECTIONS):
            steps = [
                scipy.sparse.linalg.lsmr(moves[rows], slopes[rows], **options)[0] for slopes in self.slopes(point).T
            ]
            point = point - idle @ np.transpose(steps)
        return point, rows
