"""The part of a fit that is applied to rows."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..core.design import Design
from ..core.problem import Problem
from ..errors import BadRowError
from ..inputs.audit import Audit
from ..inputs.encoder import Encoder
from ..inputs.new_rows import NewRows, read_new_rows
from ..inputs.reading import Data, encode
from ..passes.moments import target_summary
from ..passes.residuals import residual_norms


class Score(NamedTuple):
    """How well a fit predicts some rows. The figures have an entry for each target."""

    r2: np.ndarray
    mse: np.ndarray
    n_rows: int
    n_dropped: int


def explained(residual: np.ndarray, total: np.ndarray) -> np.ndarray:
    """R² from norms. A target without variation scores 1 if it is met and 0 if not."""
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        return np.where(total > 0, 1 - (residual / total) ** 2, residual == 0)


def mean_square(residual: np.ndarray, weight: float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return (residual / math.sqrt(weight)) ** 2


def _require_finite(result: np.ndarray, design: Design) -> None:
    """Bad input shows in the product, so X is searched only then."""
    if not np.isfinite(result).all():
        design.require_finite()
        raise BadRowError("The prediction overflows float64 at row ", np.argwhere(~np.isfinite(result))[0, 0])


class Predictor(NamedTuple):
    """`theta` is (1 + d, k), as in a `Solution`."""

    encoder: Encoder
    theta: np.ndarray

    def read(self, X: Any, sample_weight: Any = None) -> NewRows:
        return read_new_rows(self.encoder, X, sample_weight)

    def mean(self, design: Design) -> np.ndarray:
        """ŷ, with a column for each target."""
        with np.errstate(over="ignore", invalid="ignore"):
            prediction = design.times(self.theta[1:])
            prediction += self.theta[0]
        _require_finite(prediction, design)
        return prediction

    def shaped(self, values: np.ndarray, rows: NewRows) -> Any:
        """Values for the rows of the design, in the shape that the caller's X and y call for."""
        if rows.skipped is not None:
            values, known = np.full((len(rows.skipped), values.shape[1]), np.nan), values
            values[~rows.skipped] = known
        values = values[:, 0] if self.encoder.flat else values
        return values[0] if rows.is_single else values

    def predict(self, X: Any) -> Any:
        rows = self.read(X)
        return self.shaped(self.mean(rows.design), rows)

    def problem(self, data: Data) -> Problem:
        """Other data, read the way that the fit read its own."""
        encoded = encode(self.encoder, data)
        encoded.audit.require_complete_rows()
        encoded.problem.require_rows(self.theta.shape[1])
        return encoded.problem

    def unmapped(self) -> "Predictor":
        """For reading the inputs themselves, not their features."""
        return self._replace(encoder=self.encoder._replace(features=None))

    def score(self, chunks: Iterable[Data]) -> Score:
        """The score on all these chunks together."""
        targets, audit, residual = None, Audit(), np.zeros(self.theta.shape[1])
        for chunk in chunks:
            encoded = encode(self.encoder, chunk)
            audit, problem = audit.merge(encoded.audit), encoded.problem
            if problem.n_rows and (problem.weights is None or problem.weights.any()):
                problem.require_rows(len(residual))
                summary = target_summary(problem)
                targets = targets.merge(summary) if targets else summary
                residual = np.hypot(residual, residual_norms(problem, self.theta[None])[0])
                _require_finite(residual, problem.design)
        audit.require_complete_rows()
        if targets is None:
            raise ValueError("X has no rows of positive weight")
        r2 = explained(residual, targets.moments.centred[1:])
        return Score(r2, mean_square(residual, targets.weight), targets.n_rows, audit.n_dropped)
