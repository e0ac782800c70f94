"""Sums that wait for more chunks: a row of them for each fit, in double-double, with the origin that they are about."""

from typing import Annotated

import numpy as np
from numba import types

from ..jit import AnyMatrix, Indices, Matrix, OutAnyMatrix, Spec, kernel
from ..numbers import plus, plus_product
from .batch import Batch

Entries = Annotated[np.ndarray, Spec(types.int64, 2)]


@kernel
def merge_sums(
    entry: Entries, sums: AnyMatrix, origins: Matrix, places: Indices, totals: OutAnyMatrix, about: Matrix
) -> None:
    """Add each row of `sums` to the total at its place, which is about another origin."""
    for r, place in enumerate(places):
        for a in range(len(entry)):
            gap_a = plus(origins[r, a] + 0j, -about[place, a])
            total_a = plus_product(sums[r, entry[0, a]], gap_a, sums[r, 0])
            for b in range(a, len(entry)):
                gap_b = plus(origins[r, b] + 0j, -about[place, b])
                moved = plus_product(plus_product(sums[r, entry[a, b]], gap_a, sums[r, entry[0, b]]), gap_b, total_a)
                totals[place, entry[a, b]] = plus(totals[place, entry[a, b]], moved)


@kernel
def fill_batch(
    sums: AnyMatrix, origins: Matrix, n_rows: Indices, chosen: Indices, places: Indices, batch: Batch
) -> None:
    """With the chosen fits, whose results go to these places."""
    for f, r in enumerate(chosen):
        batch.n_rows[f], batch.places[f] = n_rows[r], places[f]
        for e in range(sums.shape[1]):
            batch.sums[e, f] = sums[r, e]
        for j in range(origins.shape[1]):
            batch.origin[j, f] = origins[r, j]
