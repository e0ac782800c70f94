"""Stable rates, and the verdict on whether a run diverged."""

import numpy as np

from ..problem import Problem
from .landscape import Landscape, steepest_row
from .plan import Plan

NOISE_ALLOWANCE = 10  # mini-batches have diverged above this multiple of the reference cost


def _batch_curvature(problem: Problem, landscape: Landscape, plan: Plan) -> float:
    """The expected smoothness of the smallest batch: between the steepest row's and that of all rows."""
    n, size = plan.n_rows, plan.last_batch_size if plan.shuffled else 1  # unshuffled batches may be all alike
    row_share = (n - size) / (size * (n - 1))
    return row_share * steepest_row(problem, landscape) + (1 - row_share) * landscape.curvature()[1]


def stable_rate(problem: Problem | None, landscape: Landscape, plan: Plan) -> float:
    """For a full batch, the limit of the stable rates. For mini-batches, a rate that is stable."""
    if plan.full_batch or problem is None:
        return 2 / (landscape.curvature()[1] or 1.0)
    return 1 / (_batch_curvature(problem, landscape, plan) or 1.0)


def fast_rate(problem: Problem | None, landscape: Landscape, plan: Plan) -> float:
    """The rate of `lr="auto"`. It keeps clear of the limit, where the steepest direction never settles."""
    if not plan.full_batch:
        return stable_rate(problem, landscape, plan) / 2
    least, greatest = landscape.curvature()
    return min(2 / (least + greatest), 1.8 / greatest) if greatest else 1.0


def has_diverged(landscape: Landscape, plan: Plan, start_cost: np.ndarray, end_cost: np.ndarray) -> bool:
    moments, k = landscape.moments, landscape.n_targets
    rounding = (1e-12 * moments.uncentred[-k:]) ** 2 / moments.weight
    if plan.full_batch:
        return not np.all(end_cost <= start_cost * (1 + 1e-9) + rounding)
    cost_of_mean = moments.centred[-k:] ** 2 / moments.weight / 2
    return not np.all(end_cost <= NOISE_ALLOWANCE * np.maximum(start_cost, cost_of_mean) + rounding)


def explain_divergence(plan: Plan, lr: float, stable: float, step: int, symptom: str, scaled: bool) -> str:
    if plan.full_batch:
        advice = f"The largest stable constant rate for the full batch is {stable:.6g}"
    else:
        advice = f"A stable rate for batch_size={plan.batch_size} is {stable:.6g}"
    remedy = 'Lower lr or use lr="auto"' + ("" if scaled else ', scale the columns with scale="standard"')
    return (
        f"Gradient descent diverged with lr={lr:.6g}: {symptom} at step {step}. {advice}. "
        f'{remedy}, or get the exact answer with method="auto".'
    )
