"""What each kind of robust covariance is given, and gives."""

from typing import NamedTuple

import numpy as np

from ..influence import Influence, PieceInfluence


class Scores(NamedTuple):
    """A row's score is its w·residual times the row. Each target has its `units`, to stay in range."""

    influence: Influence
    units: np.ndarray
    n_rows: int
    rank: int

    def to_factors(self, residuals: np.ndarray, targets: int | np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """w·residual in the targets' units. It takes the place of the residuals, to save memory."""
        residuals /= self.units[targets, None]
        return residuals if weights is None else np.multiply(residuals, weights, out=residuals)

    def factors(self, piece: PieceInfluence, t: int) -> np.ndarray:
        return self.to_factors(piece.residuals[t], t, piece.problem.weights)


class Meat(NamedTuple):
    """For each target, the covariance in white coordinates, and white rows of leverage 1, which it leaves out."""

    name: str
    dof: int
    covariances: dict[int, np.ndarray]
    unmeasured: dict[int, np.ndarray] = {}
    is_difference: bool = False  # so that it may be indefinite
