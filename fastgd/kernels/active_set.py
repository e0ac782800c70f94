"""The columns that have a slope, with the Cholesky factor of their Gram matrix, as they come and go."""

import math
from typing import NamedTuple

import numpy as np

from .jit import Indices, Matrix, OutIndices, OutMatrix, OutVector, Vector, helper, kernel
from .triangular import solve_lower, solve_upper
from .vectors import add_multiple, dot

COLUMN, SLOPES, CORRECTION = range(3)  # the rows of `ActiveSet.work`
_CLOSE = 1e-5  # a squared pivot below this has lost too many digits to the Gram matrix


class Columns(NamedTuple):
    """Of norm 1, one to a row of `values`, and zero past their `lengths`. The ridge is not in `gram`."""

    values: Matrix
    lengths: Indices
    gram: Matrix
    ridge: Vector
    noise: Vector


class ActiveSet(NamedTuple):
    """The first `size[0]` members are in the order of the upper triangular `factor`. Other columns have no sign."""

    size: OutIndices
    members: OutIndices
    signs: OutVector
    factor: OutMatrix
    work: OutMatrix
    remainder: OutMatrix  # of one row


@kernel
def mirror_upper(matrix: OutMatrix) -> None:
    """In strips, so that the columns that are read stay in cache."""
    for first in range(0, len(matrix), 16):
        for i in range(first, len(matrix)):
            for j in range(first, min(first + 16, i)):
                matrix[i, j] = matrix[j, i]


@helper
def _measure_remainder(columns: Columns, active: ActiveSet, j: int) -> float:
    """Find column j's slopes on the members, and what they leave of it. Returns the squares of that."""
    work, remainder, count = active.work, active.remainder, active.size[0]
    for i in range(count):
        work[SLOPES, i] = work[COLUMN, i]
    solve_upper(active.factor, work, SLOPES, count)
    for row in range(remainder.shape[1]):
        remainder[0, row] = columns.values[j, row]
    squares = columns.ridge[j]
    for i in range(count):
        member = active.members[i]
        add_multiple(remainder, 0, -work[SLOPES, i], columns.values, member, 0, columns.lengths[member])
        squares += columns.ridge[member] * work[SLOPES, i] * work[SLOPES, i]
    return squares + dot(remainder, 0, remainder, 0, 0, remainder.shape[1])


@helper
def project(columns: Columns, active: ActiveSet, j: int) -> float:
    """Put the factor's column for j in `work`, and return its pivot.

    That is zero if j depends on the members, and `work` then has its slopes on them. Near a dependency the columns
    themselves correct the Gram matrix (the corrected seminormal equations), so the condition number is not squared.
    """
    work, count, least = active.work, active.size[0], 1.0
    for i in range(count):
        work[COLUMN, i] = columns.gram[j, active.members[i]]
        least = min(least, active.factor[i, i] * active.factor[i, i])
    solve_lower(active.factor, work, COLUMN, count)
    squares = 1 + columns.ridge[j] - dot(work, COLUMN, work, COLUMN, 0, count)
    if min(squares, least) > _CLOSE:
        return math.sqrt(squares)
    for _ in range(2):
        _measure_remainder(columns, active, j)
        for i in range(count):
            member = active.members[i]
            along = dot(active.remainder, 0, columns.values, member, 0, columns.lengths[member])
            work[CORRECTION, i] = along - columns.ridge[member] * work[SLOPES, i]
        solve_lower(active.factor, work, CORRECTION, count)
        add_multiple(work, COLUMN, 1.0, work, CORRECTION, 0, count)
    pivot, noise = math.sqrt(_measure_remainder(columns, active, j)), columns.noise[j]
    for i in range(count):
        noise += abs(work[SLOPES, i]) * columns.noise[active.members[i]]
    return pivot if pivot > noise else 0.0


@helper
def admit(columns: Columns, active: ActiveSet, j: int, sign: float) -> bool:
    """False if the column depends on the members."""
    pivot, count = project(columns, active, j), active.size[0]
    if pivot:
        for i in range(count):
            active.factor[i, count] = active.work[COLUMN, i]
        active.factor[count, count], active.members[count], active.signs[j] = pivot, j, sign
        active.size[0] += 1
    return pivot > 0


@helper
def dismiss(active: ActiveSet, place: int) -> None:
    """Close the gap that a member leaves in the factor, and make that triangular again by Givens rotations."""
    factor, last = active.factor, active.size[0] - 1
    active.signs[active.members[place]], active.size[0] = 0.0, last
    for i in range(last + 1):
        for k in range(np.uint64(max(place, i - 1)), np.uint64(last)):
            factor[i, k] = factor[i, k + np.uint64(1)]
    for i in range(place, last):
        active.members[i] = active.members[i + 1]
        length = math.hypot(factor[i, i], factor[i + 1, i])
        cos, sin = factor[i, i] / length, factor[i + 1, i] / length
        for k in range(np.uint64(i), np.uint64(last)):
            upper, lower = factor[i, k], factor[i + 1, k]
            factor[i, k], factor[i + 1, k] = cos * upper + sin * lower, cos * lower - sin * upper
