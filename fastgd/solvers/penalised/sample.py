"""What is asked of the rows that a penalised model is fitted to, however they are held."""

from abc import ABC, abstractmethod

import numpy as np

from ...core.solution import Model, Solution
from ...core.summary import Moments
from .unit import penalty_units


class Sample(ABC):
    """`model` says whether there is an intercept, and how slopes are scaled and bounded; penalties are given apart.

    Slopes are (d, k), after an axis for the penalties if there are several.
    """

    def __init__(self, moments: Moments, is_numeric: np.ndarray, model: Model) -> None:
        self.moments, self.model, self.units = moments, model, penalty_units(moments, is_numeric, model)
        self.features, self.targets = slice(1, 1 + len(is_numeric)), slice(1 + len(is_numeric), None)
        self.mean = moments.mean * model.intercept
        self.norms = moments.centred if model.intercept else moments.uncentred

    @abstractmethod
    def products(self) -> np.ndarray:
        """Those of the columns with the targets, centred if there is an intercept."""

    @abstractmethod
    def least_curvature(self) -> float:
        """A bound from below on the ridge that matters, or zero if the slopes are not known to be determined."""

    @abstractmethod
    def path_work(self, option: str, n_penalties: int) -> float:
        """Rough nanoseconds of a path that another thread could take over; none where BLAS fills the cores."""

    @abstractmethod
    def _smooth(self, ridge: float) -> Solution:
        """The fit without a lasso or bounds."""

    @abstractmethod
    def _ridge_path(self, ridges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slopes for ridges that fall, and for which of those it can vouch."""

    @abstractmethod
    def _lasso_path(self, lassos: np.ndarray, ridges: np.ndarray) -> np.ndarray:
        """The slopes for pairs of penalties that fall, each with a lasso or with bounds."""

    @abstractmethod
    def _solution(self, slopes: np.ndarray) -> Solution: ...

    def theta(self, slopes: np.ndarray) -> np.ndarray:
        intercept = self.mean[self.targets] - self.mean[self.features] @ slopes
        return np.concatenate([intercept[..., None, :], slopes], axis=-2)

    def solve(self, model: Model, slopes: np.ndarray | None = None) -> Solution:
        """`slopes` are the model's own, if a path has found them already."""
        if model.is_smooth:
            solution = self._smooth(model.ridge)
        elif slopes is None:
            solution = self._solution(self._lasso_path(np.array([model.lasso]), np.array([model.ridge]))[0])
        else:
            solution = self._solution(slopes)
        return solution._replace(units=self.units if model.standardize else None)

    def path(self, option: str, penalties: np.ndarray) -> np.ndarray:
        """The slopes for each value of "ridge" or "lasso". They must fall."""
        model, positive = self.model, penalties[penalties > 0]
        slopes = np.empty((len(penalties), len(self.units), len(self.mean[self.targets])))
        is_done = np.zeros(len(penalties), bool)
        if option == "ridge" and model.is_smooth:
            slopes, is_done = self._ridge_path(penalties) if len(penalties) > 1 else (slopes, is_done)
        elif count := len(positive):
            lassos, ridges = (
                positive if name == option else np.full(count, getattr(model, name)) for name in ("lasso", "ridge")
            )
            slopes[:count], is_done[:count] = self._lasso_path(lassos, ridges), True
        for p in np.flatnonzero(~is_done):
            slopes[p] = self.solve(model.with_penalty(option, penalties[p])).theta[1:]
        return slopes
