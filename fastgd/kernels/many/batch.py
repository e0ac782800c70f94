"""A batch of small fits, as sums of products. Every inner loop runs across the fits, and so vectorises.

A fit's columns are [1 | X − origin | y − origin], about one of its own rows, so a flat column is exactly zero. Its
symmetric matrix of sums is packed, and `entry[a, b]` is where a product stands. Sweeping a column replaces the
matrix by minus the inverse for the swept columns, the others' slopes on those, and the sums of what the slopes leave.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numba import types

from ..jit import OutAnyMatrix, OutIndices, OutMatrix, OutVector, Spec, Vector, helper, inlined_helper
from ..numbers import plus_product, times

WIDTH = 64  # fits in a batch
SETTLED, NEEDS_DIGITS, NEEDS_RANGE = range(3)  # what float64 has made of a fit


class Rule(NamedTuple):
    """What all the fits share. The last two are the squared t values of the rank rule, by degrees of freedom."""

    entry: Annotated[np.ndarray, Spec(types.int64, 2)]
    precision: Vector  # of each column
    rounding: float
    intercept: bool
    is_penalised: bool
    penalty: Vector  # of each column
    min_rows: int
    unlikely: Vector
    beyond_chance: Vector


class Batch(NamedTuple):
    """A column for each fit. The caller fills the first four."""

    sums: OutAnyMatrix
    origin: OutMatrix
    n_rows: OutIndices
    places: OutIndices  # in the results
    spare: OutAnyMatrix  # as `sums`
    ratios: OutAnyMatrix  # a row for each column of the fit, and one for the inverse pivot
    squares: OutMatrix  # this and the next three have a row for each column
    totals: OutMatrix
    sizes: OutMatrix  # the norms about zero
    is_swept: OutMatrix
    spread: OutVector  # the target's squares, of which R² is a share


class Results(NamedTuple):
    """A row for each fit. `stderr` has none unless it is wanted."""

    theta: OutMatrix
    stderr: OutMatrix
    r2: OutVector
    rank: Annotated[np.ndarray, Spec(types.int32, 1, readonly=False)]
    verdict: Annotated[np.ndarray, Spec(types.uint8, 1, readonly=False)]


@helper
def sweep(rule: Rule, batch: Batch, j: int) -> None:
    """Sweep column j in the fits whose inverse pivot is not zero."""
    sums, ratios, entry, size = batch.sums, batch.ratios, rule.entry, len(rule.entry)
    for a in range(size):
        with_j = np.uint64(entry[a, j])
        for f in range(WIDTH):
            ratios[a, f] = times(sums[with_j, f], ratios[size, f])
    for a in range(size):
        for b in range(a, size):
            if a != j and b != j:
                own, with_j = np.uint64(entry[a, b]), np.uint64(entry[b, j])
                for f in range(WIDTH):
                    sums[own, f] = plus_product(sums[own, f], -ratios[a, f], sums[with_j, f])
    for f in range(WIDTH):
        ratios[j, f] = -ratios[size, f]
        batch.is_swept[j, f] += ratios[size, f].real != 0
    for a in range(size):
        with_j = np.uint64(entry[a, j])
        for f in range(WIDTH):
            swept, kept = ratios[a, f], sums[with_j, f]
            sums[with_j, f] = swept if ratios[size, f].real != 0 else kept


@inlined_helper
def at_zero(rule: Rule, batch: Batch, j: int, f: int) -> Any:
    """What the swept columns give for column j, or for its row of the inverse, where every x is zero."""
    value = batch.sums[rule.entry[0, j], f]
    for i in range(1, len(rule.entry) - 1):
        value = plus_product(value, batch.sums[rule.entry[i, j], f], -batch.origin[i, f] * batch.is_swept[i, f])
    return value


@inlined_helper
def variance_at_zero(rule: Rule, batch: Batch, f: int) -> float:
    """That of the intercept, for errors of variance 1."""
    value = at_zero(rule, batch, 0, f)
    for j in range(1, len(rule.entry) - 1):
        value = plus_product(value, at_zero(rule, batch, j, f), -batch.origin[j, f] * batch.is_swept[j, f])
    return abs(value.real)
