"""Stable rates, and the verdict on whether a run diverged."""

from functools import cached_property

import numpy as np

from ..core.problem import Problem
from ..errors import Message, Option, OptionName
from .landscape import Landscape, steepest_row
from .plan import Pace, Plan

NOISE_ALLOWANCE = 10  # mini-batches have diverged above this multiple of the reference cost


class Stability:
    """Which rates are stable for a plan's batches. `problem` may be None for a full batch."""

    def __init__(self, problem: Problem | None, landscape: Landscape, plan: Plan) -> None:
        self._problem, self._landscape, self._plan = problem, landscape, plan

    @property
    def _greatest(self) -> float:
        return self._landscape.curvature[1] or 1.0

    @cached_property
    def _steepest(self) -> float:
        return self._greatest if self._problem is None else steepest_row(self._problem, self._landscape)

    def _full_batch_limit(self, momentum: float) -> float:
        return 2 * (1 + momentum) / self._greatest

    def _smoothness(self, size: int, momentum: float) -> float:
        """The curvature that a batch acts as if it had: between the steepest row's and that of all rows."""
        if not self._plan.shuffled:
            # The rows may be all alike, and their cycle may resonate. The circle criterion covers any order.
            return self._steepest * (1 + momentum) / (1 - momentum) ** 2 or 1.0
        n = self._plan.n_rows
        row_share = (n - size) / (size * (n - 1))
        # The velocity holds each batch's noise for 1 / (1 − momentum) steps.
        return row_share * self._steepest / (1 - momentum) + (1 - row_share) * self._greatest or 1.0

    def rate(self, momentum: float) -> float:
        """For a full batch, the limit of the stable rates. For mini-batches, a rate that is stable."""
        plan = self._plan
        if plan.full_batch:
            return self._full_batch_limit(momentum)
        # The short last batch comes once an epoch, so it need only stay within its limit.
        return min(
            1 / self._smoothness(plan.batch_size, momentum), 2 / self._smoothness(plan.last_batch_size, momentum)
        )

    def overshoot(self, lr: float, momentum: float) -> float:
        """The factor by which momentum can lift the cost of a stable run whose highest rate is `lr`."""
        limit = self._full_batch_limit(momentum)
        if not (momentum and lr < limit):
            return 1.0
        # Along curvature λ, (1 + momentum)·(eₜ − eₜ₋₁)² / 2 + lr·λ·eₜ·eₜ₋₁ never grows, which bounds the error eₜ.
        swing = 1 / (1 - lr / limit)
        # A schedule that rises meets a velocity of up to 1 / (1 − momentum) gradients.
        return swing / (1 - momentum) ** 2 if self._plan.full_batch else swing


def has_risen(
    landscape: Landscape, plan: Plan, start: np.ndarray, start_cost: np.ndarray, end_cost: np.ndarray
) -> bool:
    """Whether the cost ended higher than rounding and the noise of batches explain."""
    moments, k = landscape.moments, landscape.n_targets
    reference = start_cost
    if not plan.full_batch:
        reference = NOISE_ALLOWANCE * np.maximum(start_cost, moments.centred[-k:] ** 2 / moments.weight / 2)
    # A residual is rounded in proportion to the terms that cancel in it.
    terms = moments.uncentred[-k:] / np.sqrt(moments.weight) + np.abs(start[:, 0])
    if len(moments.uncentred) > 1 + k:
        terms = terms + np.abs(start[:, 1:]) @ moments.uncentred[1:-k] / np.sqrt(moments.weight)
    return not np.all(np.sqrt(end_cost) <= np.sqrt(reference) * (1 + 1e-9) + 1e-13 * terms)


def explain_divergence(plan: Plan, pace: Pace, stable: float, step: int, symptom: str, scaled: bool) -> Message:
    settings = [Option("lr", float(pace.lr))]
    if pace.momentum:
        settings.append(Option("momentum", float(pace.momentum)))
    failure = Message(
        "Gradient descent diverged with ", Message.joined(" and ", settings), f": {symptom} at step {step}"
    )
    verdict = f"at this momentum is {stable:.6g}" if pace.momentum else f"is {stable:.6g}"
    if plan.full_batch:
        advice = Message(f"The largest stable constant rate for the full batch {verdict}")
    else:
        advice = Message("A stable rate for ", Option("batch_size", plan.batch_size), f" {verdict}")
    remedies = [Message("Lower ", OptionName("lr"), " or use ", Option("lr", "auto"))]
    if not scaled:
        remedies.append(Message("scale the columns with ", Option("scale", "standard")))
    remedies.append(Message("or get the exact answer with ", Option("method", "auto")))
    return Message(failure, ". ", advice, ". ", Message.joined(", ", remedies), ".")
