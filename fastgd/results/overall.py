"""Figures that judge a model as a whole."""

import math

import numpy as np

from ..core.solution import Solution
from .geometry import Geometry, NetGeometry
from .inference import Inference
from .record import Record
from .wald import WaldTest


def f_tests(record: Record, geometry: Geometry | NetGeometry, inference: Inference) -> list[WaldTest] | None:
    """Each target's test against a constant, or the absorbed columns alone, or else zero. None if there is none."""
    solution, residual = record.solution, record.solution.residual
    absorbed = solution.eliminated.absorbed if solution.eliminated else None
    if (record.sandwich or absorbed) and len(geometry.covered) < len(solution.theta) - 1:
        return None
    n_slopes = geometry.net_rank if absorbed else geometry.rank - geometry.spans_constant
    if not n_slopes:
        return None
    if record.sandwich:
        return inference.test_of_slopes()
    # The classical test needs only the residual norms of the two models.
    moments, dof = solution.moments, (n_slopes, inference.dof)
    totals = moments.centred if geometry.spans_constant else moments.uncentred
    restricted = absorbed.spread if absorbed else totals[-len(residual) :]
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        statistics = np.maximum((restricted / residual) ** 2 - 1, 0) * inference.dof / n_slopes
    varies = restricted > moments.noise[-len(residual) :]
    return [
        WaldTest.of(statistic, dof) if has_variation else WaldTest.impossible("there is nothing to explain", dof)
        for statistic, has_variation in zip(statistics.tolist(), varies, strict=True)
    ]


def deviance(solution: Solution, log_weights: float) -> np.ndarray:
    """−2·log likelihood, for normal errors whose variance is inverse to the weights. `log_weights` is Σ log w."""
    n = solution.moments.n_rows
    with np.errstate(divide="ignore"):
        return n * (2 * np.log(solution.residual) + math.log(2 * math.pi / n) + 1) - log_weights
