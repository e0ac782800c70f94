"""Stable rates, and the verdict on whether a run diverged."""

import numpy as np

from ..core.problem import Problem
from ..errors import Message, Option, OptionName
from .landscape import Landscape, steepest_row
from .plan import Plan

NOISE_ALLOWANCE = 10  # mini-batches have diverged above this multiple of the reference cost


def stable_rate(problem: Problem | None, landscape: Landscape, plan: Plan) -> float:
    """For a full batch, the limit of the stable rates. For mini-batches, a rate that is stable."""
    greatest = landscape.curvature()[1] or 1.0
    if plan.full_batch or problem is None:
        return 2 / greatest
    n, steepest = plan.n_rows, steepest_row(problem, landscape)

    def smoothness(size: int) -> float:
        """The expected curvature of a batch: between the steepest row's and that of all rows."""
        row_share = (n - size) / (size * (n - 1)) if plan.shuffled else 1  # unshuffled rows may be all alike
        return row_share * steepest + (1 - row_share) * greatest or 1.0

    # The short last batch comes once an epoch, so it need only stay within its limit.
    return min(1 / smoothness(plan.batch_size), 2 / smoothness(plan.last_batch_size))


def fast_rate(problem: Problem | None, landscape: Landscape, plan: Plan) -> float:
    """The rate of `lr="auto"`. It keeps clear of the limit, where the steepest direction never settles."""
    if not plan.full_batch:
        return stable_rate(problem, landscape, plan) / 2
    least, greatest = landscape.curvature()
    return min(2 / (least + greatest), 1.8 / greatest) if greatest else 1.0


def has_diverged(
    landscape: Landscape, plan: Plan, start: np.ndarray, start_cost: np.ndarray, end_cost: np.ndarray
) -> bool:
    moments, k = landscape.moments, landscape.n_targets
    reference = start_cost
    if not plan.full_batch:
        reference = NOISE_ALLOWANCE * np.maximum(start_cost, moments.centred[-k:] ** 2 / moments.weight / 2)
    # A residual is rounded in proportion to the terms that cancel in it.
    terms = moments.uncentred[-k:] / np.sqrt(moments.weight) + np.abs(start[:, 0])
    if len(moments.uncentred) > 1 + k:
        terms = terms + np.abs(start[:, 1:]) @ moments.uncentred[1:-k] / np.sqrt(moments.weight)
    return not np.all(np.sqrt(end_cost) <= np.sqrt(reference) * (1 + 1e-9) + 1e-13 * terms)


def explain_divergence(plan: Plan, lr: float, stable: float, step: int, symptom: str, scaled: bool) -> Message:
    failure = Message("Gradient descent diverged with ", Option("lr", float(lr)), f": {symptom} at step {step}")
    if plan.full_batch:
        advice = Message(f"The largest stable constant rate for the full batch is {stable:.6g}")
    else:
        advice = Message("A stable rate for ", Option("batch_size", plan.batch_size), f" is {stable:.6g}")
    remedies = [Message("Lower ", OptionName("lr"), " or use ", Option("lr", "auto"))]
    if not scaled:
        remedies.append(Message("scale the columns with ", Option("scale", "standard")))
    remedies.append(Message("or get the exact answer with ", Option("method", "auto")))
    return Message(failure, ". ", advice, ". ", Message.joined(", ", remedies), ".")
