"""Give a summary the column of a categorical's first level, which a model without an intercept needs."""

import math

import numpy as np

from ..core.summary import Summary, fold
from ..kernels.triangular import EPS


def with_baseline(summary: Summary, others: range) -> Summary:
    """The summary with 1 − Σ others in front of these indicators, which count among the features."""
    first, columns = 1 + others.start, slice(1 + others.start, 1 + others.stop)  # among [1 | X | y]
    column, origin = -summary.factor[:, columns].sum(axis=1), 1 - summary.origin[columns].sum()
    norm = math.hypot(origin * summary.factor[0, 0] + column[0], *column[1:])
    noise = summary.rounding * summary.moments.uncentred[columns].sum()
    if norm <= noise:  # no row has this level, and what is left of the subtraction must not pass for data
        column, origin, precision = np.zeros_like(column), 0.0, EPS
    else:
        precision = max(noise / norm, EPS)

    rows = np.insert(np.insert(summary.factor, first, column, axis=1), first, 0.0, axis=0)
    still_triangular = np.zeros_like(rows)
    still_triangular[:first] = rows[:first]
    factor, left = fold(still_triangular, rows[first:])
    return summary.replace(
        origin=np.insert(summary.origin, first, origin),
        factor=factor,
        residual=np.hypot(summary.residual, left),
        precision=np.insert(summary.precision, others.start, precision),
    )
