"""Σ log w, which the likelihood of a weighted fit needs."""

import numpy as np

from ..core.design import BLOCK_FLOATS
from ..support.threads import sweep

_FACTORS = 16


def _of_block(weights: np.ndarray) -> float:
    """Logarithms are slow, so they are taken of products, if those stay in range."""
    whole = len(weights) // _FACTORS * _FACTORS
    try:
        with np.errstate(all="raise"):
            products = weights[:whole].reshape(_FACTORS, -1).prod(axis=0, dtype=float)
            return float(np.log(np.append(products, weights[whole:])).sum())
    except FloatingPointError:
        return float(np.log(weights[weights > 0], dtype=float).sum())


def sum_of_logs(weights: np.ndarray | None) -> float:
    """Over the positive weights."""
    if weights is None:
        return 0.0

    def advance(sums: list[float], start: int, stop: int) -> None:
        sums += [_of_block(weights[first:stop][:BLOCK_FLOATS]) for first in range(start, stop, BLOCK_FLOATS)]

    return float(sum(map(sum, sweep(len(weights), 1.0, list, advance))))
