"""Penalties on columns and a target of norm 1, which is how every solver here takes them."""

from typing import NamedTuple

import numpy as np

from ...core.solution import Model
from ...core.summary import Moments


def penalty_units(moments: Moments, is_numeric: np.ndarray, model: Model) -> np.ndarray:
    """What each slope is multiplied by before it is penalised. A constant column is not divided by zero."""
    columns = slice(1, 1 + len(is_numeric))
    is_scaled = is_numeric & (moments.centred[columns] > moments.noise[columns]) & model.standardize
    return np.where(is_scaled, moments.centred[columns] / np.sqrt(moments.weight), 1.0)


class Unit(NamedTuple):
    """For the `places` of the columns that vary: their norms, their shares of noise, and their penalty units.

    `sizes` are the norms in those units.
    """

    places: np.ndarray
    norms: np.ndarray
    noise: np.ndarray
    sizes: np.ndarray
    weight: float

    @classmethod
    def of(cls, norms: np.ndarray, noise: np.ndarray, units: np.ndarray, weight: float) -> Unit:
        places = np.flatnonzero(norms > noise)
        return cls(places, norms[places], noise[places] / norms[places], norms[places] / units[places], weight)

    def only(self, chosen: np.ndarray) -> Unit:
        return Unit(self.places[chosen], self.norms[chosen], self.noise[chosen], self.sizes[chosen], self.weight)

    def ridge(self, ridge: float) -> np.ndarray:
        return ridge / self.sizes / self.sizes

    def prices(self, target_norm: float) -> np.ndarray:
        """Of each slope, for a lasso of 1."""
        return self.weight / target_norm / self.sizes
