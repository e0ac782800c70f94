"""How far each row lies from a fit, and how much the fit rests on it."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..errors import Message
from ..inputs.reading import Data, encode
from ..passes.pieces import Pieces
from .influence import ALL_LEVERAGE, Influence

if TYPE_CHECKING:
    from .fit import Fit


class Diagnosis(NamedTuple):
    """A value for each row; NaN for one that the fit left out. With k targets, each has a last axis of length k.

    Attributes:
        residual: y − ŷ.
        leverage: How far ŷ moves with the row's own y, from 0 to 1.
        studentized: The residual over its standard deviation, with the noise measured on the other rows.
        cooks: Cook's distance: how far the fit would move without the row.
    """

    residual: np.ndarray
    leverage: np.ndarray
    studentized: np.ndarray
    cooks: np.ndarray


def diagnose(fit: Fit, X: Any, y: Any, sample_weight: Any = None) -> Diagnosis:
    if fit.no_inference or not (fit.dof and fit.rank):
        raise ValueError(Message("This fit has no diagnosis: ", fit.no_inference or "it has no parameters"))
    record, solution = fit.record, fit.record.solution
    _, problem, skipped, *_ = encode(record.encoder, Data(X, y, sample_weight))
    problem.require_rows(len(solution.residual))
    problem.require_valid()
    weights = np.ones(problem.n_rows) if problem.weights is None else problem.weight_vector()
    if np.count_nonzero(weights) != fit.n_rows or not np.isclose(weights.sum(), solution.moments.weight, 1e-9, 0):
        raise ValueError(
            f"diagnose takes the rows and weights that were fitted: {fit.n_rows:,} rows of total weight "
            f"{solution.moments.weight:g}, not {np.count_nonzero(weights):,} of {weights.sum():g}"
        )
    influence = Influence(record, Pieces.of(problem))
    influence.require_leverage("diagnose")
    rows = influence.read(problem)
    leverage = np.empty(rows.residuals.shape)
    for whitening in influence.whitenings:
        leverage[whitening.targets] = np.minimum(rows.leverage(whitening), 1.0)

    with np.errstate(divide="ignore", invalid="ignore"):
        share = rows.residuals * np.sqrt(weights / (1 - leverage)) / solution.residual[:, None]  # of the residual norm
        share[(leverage >= ALL_LEVERAGE) | (weights == 0)] = np.nan
        studentized = share * np.sqrt((fit.dof - 1) / np.maximum(1 - share**2, 0.0))
        cooks = fit.dof * share**2 * leverage / (1 - leverage) / fit.rank

    def for_all_rows(values: np.ndarray) -> np.ndarray:
        if skipped is not None:
            values, kept = np.full((len(values), len(skipped)), np.nan), values
            values[:, ~skipped] = kept
        return values[0] if record.encoder.flat else values.T

    return Diagnosis(*map(for_all_rows, (rows.residuals, leverage, studentized, cooks)))
