"""The effects of the absorbed columns, as the caller reads them."""

import itertools

import numpy as np
import scipy  # its submodules load on first use

from ...core.solution import Absorbed, Links
from ...core.summary import Summary
from .elimination import Elimination
from .levelled import Levelled


def absorbed_part(fit: Levelled, point: np.ndarray, summary: Summary) -> Absorbed:
    """The first column's effects carry the constant. The others' have a mean of zero in each connected set."""
    crossings, terms, columns = fit.crossings, fit.absorbed, fit.columns
    effects = [point[crossings.of(t)].copy() for t in terms]
    weights = [crossings.weights[crossings.of(t)] for t in terms]
    effects[0] += fit.coordinates.constant(point)
    for t, own, weight in zip(terms[1:], effects[1:], weights[1:], strict=True):
        first_sets, sets = crossings.connected_sets(terms[0], t)
        members = scipy.sparse.csr_array(
            (weight, (sets, np.arange(len(sets)))), (max(first_sets.max(), sets.max()) + 1, len(sets))
        )
        means = members @ own / np.maximum(members.sum(axis=1), np.finfo(float).tiny)[:, None]
        own -= means[sets]
        effects[0] += means[first_sets]
    pairs = itertools.combinations(enumerate(terms), 2)
    links = [Links(i, j, *crossings.connected_sets(a, b)) for (i, a), (j, b) in pairs]
    spread = summary.moments.centred[summary.size :]
    if terms != fit.eliminated:
        elimination = Elimination(crossings, terms)
        centred = columns.about(columns.origin + columns.offset)
        sums, norms = centred.sums[elimination.levels, fit.n_inputs :], columns.centred[fit.n_inputs :]
        spread = np.sqrt(np.maximum(norms**2 - np.sum(sums * elimination.solve(sums, norms), axis=0), 0.0))
    return Absorbed(effects, weights, [link for link in links if link.divides], spread)
