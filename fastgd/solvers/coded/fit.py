"""The fit of numeric columns beside categorical codes: partial the levels out, and then solve as for any columns.

One pass sums the numeric columns by level, and a second summarises what the levels' effects leave of them. The
indicators of listed terms are stacked on that summary, as many as a dense factor should hold.
"""

import numpy as np

from ...core.solution import Eliminated, Model, Solution
from ...core.summary import Summary
from ...passes.pieces import Pieces
from ...passes.summarise import GRAM_LIMIT, HOUSEHOLDER_ONLY, RESUME_LIMIT, STREAM_LIMIT
from ..direct import solve_summary
from .absorbed import absorbed_part
from .least_norm import shortest
from .levelled import Levelled
from .partialling import Within, partial_out
from .penalised import penalised, penalised_on_summary
from .stacking import all_moments, stacked


def _unpenalised(fit: Levelled, within: Within, method: str) -> tuple[np.ndarray, np.ndarray, str]:
    """A point, the residual norms and the method that ran."""
    solution = solve_summary(within.summary, Model(True, 0.0), within.rows, method)
    slopes, residual = solution.theta[1:], solution.residual
    if within.is_exact:
        slopes, residual = np.add(*np.hsplit(slopes, 2)), residual[: len(residual) // 2]
    return fit.point(within.effects, slopes), residual, solution.method


def coded_summary(rows: Pieces, model: Model) -> Summary:
    """For listed terms that all get a factor."""
    fit = Levelled(rows, model)
    return stacked(fit, partial_out(rows, fit.system, fit.columns, RESUME_LIMIT), all_moments(fit))


def solve_coded(rows: Pieces, model: Model, method: str, limit: float = GRAM_LIMIT) -> Solution:
    fit = Levelled(rows, model)
    if method in ("qr", "svd"):
        limit = HOUSEHOLDER_ONLY
    within = partial_out(rows, fit.system, fit.columns, min(limit, STREAM_LIMIT if model.ridge else GRAM_LIMIT))
    moments = all_moments(fit)
    summary = stacked(fit, within, moments)
    if model.ridge and not fit.eliminated:
        return solve_summary(summary, model, method=method)
    if not model.ridge:
        point, residual, used = _unpenalised(fit, within, method)
    elif fit.eliminated == fit.absorbed:
        point, residual, used = penalised_on_summary(fit, summary, method)
    else:
        point, residual, used = penalised(fit, method)
    point[len(fit.crossings.weights) - 1] += fit.columns.origin[fit.n_inputs :]
    point, open_features = shortest(fit, point, summary)

    intercept = fit.coordinates.constant(point) * model.intercept
    theta = np.vstack([intercept, fit.coordinates.slopes(point)])
    if not fit.eliminated:
        return Solution(theta, residual, summary.moments, used, summary)
    absorbed = absorbed_part(fit, point, summary) if fit.absorbed else None
    eliminated = Eliminated(fit.crossings.rank(fit.eliminated), fit.covered, open_features, absorbed)
    return Solution(theta, residual, moments, used, summary, eliminated=eliminated)
