"""The rate and the momentum that "auto" stands for."""

import math

from ..core.solution import DEFAULT_TOL
from .landscape import Landscape
from .options import DescentOptions
from .plan import Pace, Plan
from .stability import Stability

_OF_THE_LIMIT = 0.9  # at the limit itself, the steepest direction never settles
_FOR_BATCHES = 0.9, 0.8, 0.7, 0.6
_LEAST_GAIN = 2  # in the speed along flat directions, for which noisy batches are given momentum


def _plain_rate(least: float, greatest: float) -> float:
    return min(2 / (least + greatest), 2 * _OF_THE_LIMIT / greatest) if greatest else 1.0


def _most_momentum(options: DescentOptions, plan: Plan) -> float:
    """Its swing shrinks by √momentum a step, and must die down within the run."""
    return max(options.tol or DEFAULT_TOL, DEFAULT_TOL) ** (2 / plan.n_steps) if plan.n_steps else 0.0


def _for_full_batch(lr: float | None, least: float, greatest: float) -> float:
    """The least momentum at which every direction oscillates, and so all converge at the same speed."""
    if lr is not None:
        return max(1 - math.sqrt(lr * least), math.sqrt(lr * greatest) - 1, 0.0) ** 2
    gap = _plain_rate(least, greatest) * least
    return ((1 - gap) / (1 + math.sqrt(gap * (2 - gap)))) ** 2


def _for_batches(lr: float | None, stability: Stability, most: float) -> float:
    """Momentum amplifies the noise of batches, which lowers the stable rate. It must gain more than that loses."""
    for momentum in _FOR_BATCHES:
        if lr is None:
            suits = stability.rate(momentum) / (1 - momentum) >= _LEAST_GAIN * stability.rate(0.0)
        else:
            suits = lr <= stability.rate(momentum) / 2
        if suits and momentum <= most:
            return momentum
    return 0.0


def choose_pace(options: DescentOptions, landscape: Landscape, plan: Plan, stability: Stability) -> Pace:
    lr = None if isinstance(options.lr, str) else options.lr
    momentum = None if isinstance(options.momentum, str) else options.momentum
    if lr is not None and momentum is not None:
        return Pace(lr, momentum)
    if not plan.full_batch:
        if momentum is None:
            momentum = _for_batches(lr, stability, _most_momentum(options, plan))
        return Pace(stability.rate(momentum) / 2 if lr is None else lr, momentum)

    least, greatest = landscape.curvature
    if momentum is None and 0 < greatest < math.inf:
        least = landscape.least_positive_curvature(most_passes=max(plan.n_steps, 2))
        momentum = _for_full_batch(lr, least, greatest)
        # Past a momentum of 1 no run is stable, and one that is given too high a rate should diverge without any.
        needed = _for_full_batch(lr, greatest, greatest) if lr and lr * greatest > 1 else 0.0  # to be stable
        momentum = min(momentum, max(_most_momentum(options, plan), needed)) if momentum < 1 else 0.0
    momentum = momentum or 0.0
    return Pace((1 + momentum) * _plain_rate(least, greatest) if lr is None else lr, momentum)
