"""Tests and intervals, from θ and whichever covariance it is given."""

from functools import cached_property

import numpy as np
import scipy  # its submodules load on first use

from ..inputs.new_rows import NewRows
from ..support import checks
from .covariance import Covariance


class Inference:
    """Arrays are laid out as `theta`, (1 + d, k). `noise` is the deviation of an observation of weight 1."""

    def __init__(self, theta: np.ndarray, covariance: Covariance, noise: np.ndarray) -> None:
        self._theta, self._covariance, self._noise = theta, covariance, noise

    @cached_property
    def stderr(self) -> np.ndarray:
        return self._covariance.stderr()

    def tvalues(self) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._theta / self.stderr

    def pvalues(self) -> np.ndarray:
        return 2 * scipy.special.stdtr(self._covariance.dof, -np.abs(self.tvalues()))

    def _critical(self, alpha: float) -> float:
        return float(-scipy.special.stdtrit(self._covariance.dof, checks.number(alpha, "alpha", below=1) / 2))

    def bounds(self, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        half = self._critical(alpha) * self.stderr
        return self._theta - half, self._theta + half

    def half_width(self, rows: NewRows, interval: str, alpha: float) -> np.ndarray:
        """Of the "confidence" or "prediction" interval at each row."""
        design = rows.design
        spread = np.empty((design.shape[0], len(self._noise)))
        for start, stop in design.ranges():
            spread[start:stop] = self._covariance.spread_at(design.rows(start, stop))
        if interval == "prediction":
            spread = np.hypot(spread, self._noise / np.sqrt(rows.weights)[:, None])
        return spread * self._critical(alpha)
