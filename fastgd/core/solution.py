"""What a solver hands back."""

from typing import NamedTuple

import numpy as np

from ..support import checks
from .summary import Moments, Summary

DEFAULT_TOL = 1e-8


class History(NamedTuple):
    """The path of a descent: `theta[i]` and `cost[i]` after `step[i]` updates."""

    theta: np.ndarray
    cost: np.ndarray
    step: np.ndarray


class Model(NamedTuple):
    """What is minimised."""

    intercept: bool
    ridge: float

    @classmethod
    def checked(cls, fit_intercept: object, ridge: object) -> "Model":
        if fit_intercept is True and type(ridge) is float and ridge == 0:
            return ORDINARY
        return cls(checks.flag(fit_intercept, "fit_intercept"), checks.number(ridge, "ridge", zero=True))

    def cost(self, coef: np.ndarray, residual: np.ndarray, weight: float) -> np.ndarray:
        """J from the residual norms (..., k) and the slopes (..., d, k)."""
        with np.errstate(over="ignore"):
            penalty = self.ridge / weight * np.sum(coef**2, axis=-2) if self.ridge else 0.0
            return ((residual / np.sqrt(weight)) ** 2 + penalty) / 2


ORDINARY = Model(intercept=True, ridge=0.0)


class Solution(NamedTuple):
    """`theta` is (1 + d, k), with a first row of zeros where there is no intercept.

    `residual` holds norms, whose squares might overflow. `moments` covers the targets, and X too where there is
    no intercept.
    """

    theta: np.ndarray
    residual: np.ndarray
    moments: Moments
    method: str
    summary: Summary | None = None
    rank: int | None = None
    converged: bool | None = True
    engine: str | None = None
    n_iter: int | None = None
    history: History | None = None
    spans_constant: bool = False  # whether the columns add up to a constant; a summary, if any, tells instead
