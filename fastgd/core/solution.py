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
    """What is minimised. With `standardize`, the slopes of numeric columns are penalised per standard deviation."""

    intercept: bool
    ridge: float
    lasso: float = 0.0
    nonnegative: bool = False
    standardize: bool = False

    @classmethod
    def checked(
        cls,
        fit_intercept: object,
        ridge: object,
        lasso: object = 0.0,
        nonnegative: object = False,
        standardize: object = None,
    ) -> Model:
        is_plain = fit_intercept is True and nonnegative is False and standardize is None
        if is_plain and type(ridge) is type(lasso) is float and ridge == lasso == 0:
            return ORDINARY
        return cls(
            checks.flag(fit_intercept, "fit_intercept"),
            checks.number(ridge, "ridge", zero=True),
            checks.number(lasso, "lasso", zero=True),
            checks.flag(nonnegative, "nonnegative"),
            standardize is not None and checks.flag(standardize, "standardize"),
        )

    @property
    def is_smooth(self) -> bool:
        """Whether the optimum solves linear equations."""
        return not (self.lasso or self.nonnegative)

    @property
    def is_plain(self) -> bool:
        """Whether it is least squares with at most a ridge in the caller's units, which every route takes."""
        return not (self.lasso or self.nonnegative or (self.standardize and self.ridge))

    def with_penalty(self, option: str, value: float) -> Model:
        return self._replace(lasso=value) if option == "lasso" else self._replace(ridge=value)

    def cost(self, coef: np.ndarray, residual: np.ndarray, weight: float) -> np.ndarray:
        """J from the residual norms (..., k) and the slopes (..., d, k), in the units of the penalty."""
        with np.errstate(over="ignore"):
            penalty = self.ridge / weight * np.sum(coef**2, axis=-2) if self.ridge else 0.0
            squares = ((residual / np.sqrt(weight)) ** 2 + penalty) / 2
            return squares + self.lasso * np.abs(coef).sum(axis=-2) if self.lasso else squares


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
    units: np.ndarray | None = None  # what each slope is multiplied by in a standardised penalty


class Validation(NamedTuple):
    """The norms of the held-out residuals of all the folds, and which option was `chosen` by them, if any."""

    chosen: str | None
    n_folds: int
    residual: np.ndarray
