"""Σ log w, which the likelihood of a weighted fit needs."""

import numpy as np

_FACTORS = 16


def sum_of_logs(weights: np.ndarray | None) -> float:
    """Over the positive weights. Logarithms are slow, so they are taken of products, if those stay in range."""
    if weights is None:
        return 0.0
    whole = len(weights) // _FACTORS * _FACTORS
    try:
        with np.errstate(all="raise"):
            products = weights[:whole].reshape(_FACTORS, -1).prod(axis=0, dtype=float)
            return float(np.log(np.append(products, weights[whole:])).sum())
    except FloatingPointError:
        return float(np.log(weights[weights > 0], dtype=float).sum())
