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


class Links(NamedTuple):
    """The connected set of each level of two absorbed columns, which are given by their places among those."""

    first: int
    second: int
    first_sets: np.ndarray
    second_sets: np.ndarray

    @property
    def divides(self) -> bool:
        return bool(np.any(self.second_sets != self.second_sets[0]))


class Absorbed(NamedTuple):
    """For each absorbed column, the effects (levels × k) and the weight of each level.

    `links` covers the pairs of columns that have several connected sets. `spread` is each target's norm net of
    these columns.
    """

    effects: list[np.ndarray]
    weights: list[np.ndarray]
    links: list[Links]
    spread: np.ndarray


class Eliminated(NamedTuple):
    """The categoricals that the summary is net of: the absorbed ones, and listed ones too large for a factor.

    Their `rank` counts the constant. The summary has the `covered` features alone, about a mean of zero. Of all the
    features, the data leave the `open` ones undetermined.
    """

    rank: int
    covered: np.ndarray
    open: np.ndarray
    absorbed: Absorbed | None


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
    eliminated: Eliminated | None = None
