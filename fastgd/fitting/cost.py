"""`cost`."""

from typing import Any

import numpy as np

from ..descent.landscape import SummaryLandscape
from ..descent.scaling import unscaled
from ..inputs.features import FeatureMap
from ..inputs.reading import Data, read_all
from ..passes.moments import target_moments
from ..passes.residuals import residual_norms
from ..solvers.direct import standalone_summary
from ..solvers.route import summary_pays_for_costs
from ..support import checks
from .options import checked_options


def cost(
    X: Any,
    y: Any,
    theta: Any,
    *,
    fit_intercept: bool = True,
    sample_weight: Any = None,
    ridge: float = 0.0,
    lasso: float = 0.0,
    features: FeatureMap | None = None,
) -> Any:
    """J(θ) for one θ, laid out as `Fit.theta`, or for a grid of them along any leading axes.

    >>> cost([1, 2, 3], [3, 5, 7], [[1, 2], [0, 2]])
    array([0. , 0.5])
    """
    options = checked_options(locals())
    if options.search:
        raise TypeError("cost takes a number for each penalty")
    model, (encoder, problem, *_) = options.model, read_all(options.recipe, Data(X, y, sample_weight))
    problem = problem.expanded()
    theta = checks.real_array(theta, "theta")
    size, k = 1 + problem.n_features, problem.y.shape[1]
    count = size - (not model.intercept)
    layout = (count,) if encoder.flat or (k == 1 and theta.shape[-2:] != (count, 1)) else (count, k)
    if theta.shape[-len(layout) :] != layout:
        raise ValueError(f"theta must end in shape {layout}, laid out as Fit.theta, but has shape {theta.shape}")
    checks.require_finite(theta.reshape(-1, count * k), "theta")
    thetas = np.zeros((theta.size // (count * k), size, k))
    thetas[:, size - count :] = theta.reshape(-1, count, k)

    if not model.lasso and summary_pays_for_costs(problem, len(thetas)):
        summary = standalone_summary(problem)
        costs = SummaryLandscape(model, unscaled(size, k, True), summary, None).cost(thetas.swapaxes(1, 2))
    else:
        weight = target_moments(problem).weight
        costs = model.cost(thetas[:, 1:], residual_norms(problem, thetas) if len(thetas) else thetas[:, 0], weight)
        if not np.isfinite(costs).all():
            problem.design.require_finite()
    costs = costs.reshape(theta.shape[: -len(layout)] + ((k,) if len(layout) == 2 else ()))
    return costs if costs.ndim else float(costs)
