"""Sums of the columns of a wide matrix whose rows are contiguous. A panel would hold too few of them."""

from .jit import AnyMatrix, OutMatrix, Vector, kernel


@kernel
def add_moments(X: AnyMatrix, weights: Vector, origin: Vector, start: int, stop: int, sums: OutMatrix) -> None:
    """Add Σ w·(x − origin) to the first row, and Σ w·(x − origin)² to the second. No weights stand for ones."""
    for i in range(start, stop):
        weight = weights[i] if len(weights) else 1.0
        for j in range(len(origin)):
            value = X[i, j] - origin[j]
            sums[0, j] += weight * value
            sums[1, j] += weight * value * value
