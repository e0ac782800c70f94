"""The summary and the moments of the caller's features, from the levels' factor and what the levels leave."""

import math

import numpy as np

from ...core.summary import Moments, Sizes, Summary, arithmetic_noise
from ...kernels.givens import rotate_in
from ...kernels.triangular import EPS
from .levelled import Levelled
from .partialling import Within, sizes_behind


def all_moments(fit: Levelled) -> Moments:
    """Those of [1 | X | y], before anything is partialled out."""
    columns, k = fit.columns, len(fit.columns.origin) - fit.n_inputs
    weights = np.r_[0.0, fit.crossings.weights[fit.level_of], np.zeros(k)]
    mean, uncentred = weights / columns.weight, np.sqrt(weights)
    centred = np.sqrt(np.maximum(weights * (1 - mean), 0.0))
    numeric = 1 + np.r_[fit.design.places, fit.design.shape[1] + np.arange(k)]
    mean[numeric], centred[numeric] = columns.origin + columns.offset, columns.centred
    uncentred[numeric] = columns.uncentred
    precision = np.r_[0.0, fit.design.precision, np.full(k, EPS)]
    noise = 4 * precision * uncentred + arithmetic_noise(fit.design.shape[1]) * centred
    return Moments(columns.weight, columns.n_rows, mean, centred, uncentred, noise)


def stacked(fit: Levelled, within: Within, moments: Moments) -> Summary:
    """The summary of the covered features, in the caller's order, net of the eliminated terms."""
    system, columns, p = fit.system, fit.columns, fit.n_inputs
    k = len(columns.origin) - p
    rest = within.summary.for_targets(np.arange(k)) if within.is_exact else within.summary
    size, n_kept = 1 + len(fit.covered), len(system.kept)
    numeric = np.r_[1 + np.searchsorted(fit.covered, fit.design.places), size + np.arange(k)]
    indicators = np.setdiff1d(np.arange(1, size), numeric)

    rows = np.zeros((n_kept + p, size + k))
    rows[:p, numeric] = rest.factor[1:, 1:]  # first, so that they are rotated in last
    rows[p:, numeric] = system.upper @ within.effects[system.levels[system.kept]]
    if fit.factored:
        places = np.searchsorted(system.levels, fit.level_of[fit.covered[indicators - 1]])
        rows[p:, indicators] = system.factor_columns(places)
    factor, residual = np.zeros((size, size + k)), rest.residual.copy()
    rotate_in(factor, residual, rows)

    whole = np.r_[0, 1 + fit.covered, len(moments.mean) - k + np.arange(k)]
    precision = fit.design.precision[fit.covered]
    precision[numeric[:p] - 1] = rest.precision
    factor[0, 0], origin, sizes = math.sqrt(columns.weight), np.zeros(size + k), None
    if fit.eliminated:
        sizes = Sizes(moments.centred[whole[1:]], moments.uncentred[whole[1:]])
        sizes.centred[numeric - 1] = sizes_behind(columns, within.effects).centred
    else:
        origin = moments.mean[whole]
        origin[numeric], factor[0, numeric] = columns.origin, columns.offset * factor[0, 0]
    return Summary(
        origin, factor, residual, columns.weight, columns.n_rows, precision, rest.depth + 1, rest.gram_error, sizes
    )
