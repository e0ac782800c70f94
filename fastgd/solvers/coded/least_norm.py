"""Choose among the points that fit equally well."""

from typing import Any

import numpy as np
import scipy  # its submodules load on first use

from ...core.significance import Centred, split_by_target
from ...core.summary import Summary
from .levelled import Levelled

_DIRECTIONS_AT_ONCE = 32


def _idle(fit: Levelled, dependencies: np.ndarray) -> Any:
    """Sparse points that change no row, from the dependencies among the covered features."""
    among_levels = fit.crossings.idle_directions(fit.eliminated)
    among_levels.resize((among_levels.shape[0] + fit.n_inputs, among_levels.shape[1]))
    starts = range(0, dependencies.shape[1], _DIRECTIONS_AT_ONCE)
    points = (fit.idle_points(dependencies[:, i : i + _DIRECTIONS_AT_ONCE]) for i in starts)
    return scipy.sparse.hstack([among_levels, *map(scipy.sparse.csc_array, points)], format="csc")


def shortest(fit: Levelled, point: np.ndarray, summary: Summary) -> tuple[np.ndarray, np.ndarray]:
    """The point of least norm among those that fit as well, and the features that the data leave open."""
    has_constant = fit.model.intercept or fit.eliminated
    system = summary if has_constant else summary.through_origin()
    n_listed = len(fit.eliminated) - len(fit.absorbed)
    has_empty = not fit.crossings.weights.all()
    open_features = np.empty(0, int)
    if system.clearly_independent:
        constants = np.flatnonzero(system.factor.diagonal()[1:] == 0)
        if not (len(constants) or has_empty or (n_listed and len(fit.eliminated) > 1)):
            return point, open_features
        unit = np.zeros((len(fit.covered), len(constants)))
        unit[constants, np.arange(len(constants))] = 1.0
        return fit.coordinates.shortest(point, _idle(fit, unit))
    for basis, targets in split_by_target(Centred.of(summary), penalised=fit.model.ridge > 0):
        point[:, targets], moved = fit.coordinates.shortest(point[:, targets], _idle(fit, basis.null_space()))
        open_features = np.union1d(open_features, moved)
    return point, open_features
