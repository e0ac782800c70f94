"""Combinations of the columns of a matrix with long contiguous rows. A panel would cost more than the arithmetic."""

from .jit import AnyMatrix, Matrix, OutMatrix, Vector, kernel
from .vectors import add_multiple, dot


@kernel
def combine_rows(
    X: AnyMatrix, origin: Vector, weights: Vector, coef: Matrix, values: OutMatrix, row: OutMatrix, sums: OutMatrix
) -> None:
    """values += (X − origin) @ coef.T. Then, unless it is empty, sums += (w·values).T @ (X − origin)."""
    d = len(origin)
    for i in range(len(X)):
        for j in range(d):
            row[0, j] = X[i, j] - origin[j]
        for t in range(len(coef)):
            values[i, t] += dot(row, 0, coef, t, 0, d)
        for t in range(len(sums)):
            add_multiple(sums, t, values[i, t] * (weights[i] if len(weights) else 1.0), row, 0, 0, d)
