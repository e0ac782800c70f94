"""An exact fit of data that is seen once, a chunk at a time."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..core.solution import ORDINARY, Model
from ..inputs.audit import Audit
from ..inputs.features import FeatureMap
from ..inputs.reading import Data
from ..inputs.recipe import Recipe
from ..results.fit import Fit
from ..results.record import Record
from ..solvers.direct import solve_summary
from ..solvers.penalised.summarised import Summarised
from ..support.checks import choice
from ..support.choices import EXACT_METHODS
from .total import Total, read_chunk, require_declared_levels, total_of


class Accumulator:
    """Least squares in one pass and O(d²) memory, as accurate as Householder QR on the centred data.

    >>> accumulator = Accumulator().update([1, 2], [3, 5]).update([3], [7])
    >>> accumulator.fit().theta.round(12)
    array([1., 2.])

    Args:
        features: A feature map to apply to every chunk.
        categorical: The levels of each categorical column. A stream cannot look ahead to find them.
        missing: "raise", or "drop" to leave out the rows that miss a value.
        method: "auto", "normal", "qr" or "svd", as for `fit`.
    """

    def __init__(
        self,
        features: FeatureMap | None = None,
        *,
        categorical: Mapping[str, Iterable[Any]] | None = None,
        missing: str = "raise",
        method: str = "auto",
    ) -> None:
        self._method = choice(method, "method", EXACT_METHODS)
        self._recipe = Recipe.checked(features, missing, categorical)
        self._total = Total()

    @property
    def n_rows(self) -> int:
        """The rows of positive weight so far."""
        return self._total.n_rows

    def __repr__(self) -> str:
        return f"Accumulator(n_rows={self.n_rows})"

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds sums alone, and never the caller's rows."""
        return vars(self) | {"_total": self._total.settled()}

    def update(self, X: Any, y: Any, sample_weight: Any = None) -> Accumulator:
        """Add a chunk, given as to `fit`, and return self. A rejected chunk changes nothing."""
        chunk = total_of(read_chunk(self._recipe, self._total.encoder, Data(X, y, sample_weight)), self._method)
        if chunk.encoder and not self._total.encoder:
            require_declared_levels(chunk.encoder, self._recipe.categorical)
        self._total = self._total.merge(chunk)
        return self

    def merge(self, other: Accumulator) -> Accumulator:
        """A new accumulator of the rows of both. Neither changes."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"An Accumulator merges with another, not with {type(other).__name__}")
        merged = copy.copy(self)
        merged._total = self._total.merge(other._total)
        return merged

    def fit(
        self,
        *,
        ridge: float = 0.0,
        lasso: float = 0.0,
        nonnegative: bool = False,
        standardize: bool = False,
        fit_intercept: bool = True,
        cov: str = "classical",
        lags: None = None,
        cluster: None = None,
    ) -> Fit:
        """The exact fit of the rows so far. More may be added afterwards.

        Faults that no single chunk can prove, such as a row index among the inputs, are raised here.
        """
        if cov != "classical" or lags is not None or cluster is not None:
            raise ValueError(
                "Robust errors need a second pass over the rows, which an Accumulator cannot make. Use fit"
            )
        if not (np.ndim(ridge) == np.ndim(lasso) == 0) or "cv" in (ridge, lasso):
            raise ValueError("An Accumulator keeps no folds, so it cannot choose a penalty. Give a number, or use fit")
        model = Model.checked(fit_intercept, ridge, lasso, nonnegative, standardize)
        self._total = self._total.settled()  # or the next fit would summarise the same rows again
        encoder, summary, _ = self._total.for_model(model)
        if model.is_plain:
            solution = solve_summary(summary, model, method=self._method)
        else:
            solution = Summarised(summary, encoder.is_numeric(summary.size - 1), model).solve(model)
        return Fit(Record.of(solution, model, encoder, self._total.audit))


def resumed(record: Record, method: str) -> Accumulator:
    """An accumulator that holds the rows of a fit of arrays."""
    solution, summary = record.solution, record.solution.summary
    if summary is None or solution.eliminated:
        raise ValueError(f"Rows cannot be added to this fit: its route ({solution.method}) kept no factor of X")
    if solution.method == "normal" and record.model == ORDINARY:
        summary = summary.solved_by(solution.theta[1:], solution.residual)
    accumulator = Accumulator(method=method)
    audit = Audit(summary.n_rows, suspects={}, log_weights=record.log_weights)
    accumulator._total = Total(record.encoder, (summary,), audit)
    return accumulator
