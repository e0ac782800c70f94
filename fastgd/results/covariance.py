"""The sampling covariance of θ."""

import math
from typing import Protocol

import numpy as np

from .geometry import Geometry, NetGeometry


class Covariance(Protocol):
    """Results have a last axis for the targets, and NaN for what the data do not determine."""

    dof: int  # of the t distribution

    def stderr(self) -> np.ndarray:
        """The standard deviation of the intercept and of each slope."""

    def spread_at(self, rows: np.ndarray) -> np.ndarray:
        """The standard deviation of ŷ at each of these rows of the design."""


class Classical:
    """For independent errors whose variance is inverse to the weights: σ²(XᵀWX)⁻¹."""

    def __init__(self, geometry: Geometry | NetGeometry, residual: np.ndarray, dof: int) -> None:
        self._geometry, self.dof = geometry, dof
        self.noise = residual / math.sqrt(dof)

    def stderr(self) -> np.ndarray:
        return self._geometry.spread_of_theta * self.noise

    def spread_at(self, rows: np.ndarray) -> np.ndarray:
        return self._geometry.spread_at(rows) * self.noise
