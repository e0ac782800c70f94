"""From a meat in white coordinates to the covariance that a fit keeps."""

import math

import numpy as np

from ...errors import Message
from ...passes.pieces import Pieces
from ..fit import Fit
from ..influence import Influence
from ..record import Record, Sandwich
from .choice import Robust
from .clustered import clustered
from .heteroskedastic import heteroskedastic
from .meat import Meat, Scores
from .serial import serially_correlated


def _sandwich(scores: Scores, meat: Meat) -> Sandwich:
    """Roots keep the digits of a nearly singular covariance, which its own entries would not."""
    parts = {}
    for t, whitening in scores.influence.each_target():
        variances, directions = np.linalg.eigh(meat.covariances[t])
        variances = variances if meat.is_difference else np.maximum(variances, 0.0)
        unmeasured = meat.unmeasured.get(t, directions[:0])
        white = np.hstack([directions * np.sqrt(np.abs(variances)) * scores.units[t], unmeasured.T])
        signs = np.r_[np.where(variances < 0, -1.0, 1.0), np.full(len(unmeasured), np.nan)]
        parts[t] = whitening.to_parameters @ white, signs
    k, width = len(parts), max(len(signs) for _, signs in parts.values())
    all_roots, all_signs = np.zeros((k, scores.influence.size, width)), np.ones((k, width))
    for t, (roots, signs) in parts.items():
        all_roots[t, :, : len(signs)], all_signs[t, : len(signs)] = roots, signs
    return Sandwich(meat.name, meat.dof, all_roots, all_signs)


def with_sandwich(record: Record, rows: Pieces, robust: Robust) -> Record:
    """The record with its robust covariance, from another pass over its rows."""
    fit, solution = Fit(record), record.solution
    if fit.dof is not None and fit.dof <= 0:
        return record  # whose summary says why it has no errors
    if fit.no_inference or fit.rank is None:
        raise ValueError(Message("This fit can have no robust errors: ", fit.no_inference or ""))
    units = np.where(solution.residual > 0, solution.residual, 1.0) * math.sqrt(solution.moments.weight) / fit.n_rows
    scores = Scores(Influence(record, rows), units, fit.n_rows, fit.rank)
    match robust.kind:
        case "cluster":
            meat = clustered(scores, rows)
        case "HAC":
            meat = serially_correlated(scores, rows, robust.lags)
        case kind:
            meat = heteroskedastic(scores, rows, kind)
    return record._replace(sandwich=_sandwich(scores, meat))
