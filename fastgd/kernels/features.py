"""Feature maps. Each kernel reads and writes one column to a row of its arrays, so that it vectorises."""

import math

from .double_double import times, two_sum
from .jit import Matrix, OutMatrix, kernel


@kernel
def powers(columns: Matrix, high: OutMatrix, low: OutMatrix) -> None:
    """All first powers, then all squares and so on, each as its rounded value and its rounding error."""
    d, n = columns.shape
    for j in range(len(high)):
        x = columns[j % d]
        if j < d:
            for i in range(n):
                high[j, i], low[j, i] = x[i], 0.0
        else:
            below_high, below_low = high[j - d], low[j - d]
            for i in range(n):
                product = times((below_high[i], below_low[i]), x[i])
                high[j, i], low[j, i] = two_sum(product[0], product[1])


@kernel
def gaussians(columns: Matrix, centres: Matrix, variance: float, log_height: float, out: OutMatrix) -> None:
    """exp(log_height − ‖x − c‖² / 2·variance) for each centre c. Differences lose no digits to offsets."""
    d, n = columns.shape
    decay = -0.5 / variance
    for c in range(len(centres)):
        row = out[c]
        for i in range(n):
            row[i] = 0.0
        for j in range(d):
            centre = centres[c, j]
            for i in range(n):
                row[i] += (columns[j, i] - centre) ** 2
        for i in range(n):
            row[i] = math.exp(log_height + decay * row[i])
