"""The sparse matrix of the weight that each level of one term shares with each level of another."""

from typing import Any, NamedTuple

import numpy as np

from .jit import AnyVector, Matrix, OutAnyVector, OutMatrix, OutVector, Vector, helper, kernel
from .levels import Codes
from .simd import LANES, fma, load, splat, store


class Links(NamedTuple):
    """Compressed rows, whose columns need not be in order."""

    starts: AnyVector
    columns: AnyVector
    weights: Vector


class NewLinks(NamedTuple):
    starts: OutAnyVector
    columns: OutAnyVector
    weights: OutVector


@kernel
def link_levels(first: Codes, second: Codes, weights: Vector, out: NewLinks, places: OutAnyVector) -> int:
    """Sort the rows by their first code, and join those that share both. Returns how many links there are.

    `out.starts` begins as zeros, with two more than the first term has levels. `places` has one for each of the
    second's. `weights` is empty if all are 1.
    """
    starts, columns = out.starts, out.columns
    for i in range(len(first)):
        starts[np.uint64(first[i] + 2)] += 1
    for level in range(2, len(starts)):
        starts[level] += starts[level - 1]
    for i in range(len(first)):
        place = np.uint64(starts[np.uint64(first[i] + 1)])
        starts[np.uint64(first[i] + 1)] += 1
        columns[place] = second[i]
        if len(weights):
            out.weights[place] = weights[i]

    places[:] = -1
    count = begin = 0
    for level in range(len(starts) - 2):
        own, end = count, starts[level + 1]
        for i in range(begin, end):
            column, weight = np.uint64(columns[i]), out.weights[i] if len(weights) else 1.0
            is_new = places[column] < own  # written without a branch, as either is likely
            link = count if is_new else places[column]
            out.weights[np.uint64(link)] = weight + (0.0 if is_new else out.weights[np.uint64(link)])
            columns[np.uint64(link)], places[column] = column, link
            count += is_new
        starts[level + 1], begin = count, end
    return count


@helper
def _root(parents: np.ndarray, level: Any) -> Any:
    while parents[level] != level:
        parents[level] = parents[parents[level]]
        level = parents[level]
    return level


@kernel
def join_sets(links: Links, parents: OutAnyVector) -> None:
    """Give each column's level the least one that a chain of rows links it to. `parents` begins as 0, 1, 2, …"""
    for row in range(len(links.starts) - 1):
        begin, end = links.starts[row], links.starts[row + 1]
        own = _root(parents, np.int64(links.columns[begin])) if end > begin else 0
        for i in range(begin + 1, end):
            other = _root(parents, np.int64(links.columns[i]))
            if other != own:
                parents[max(own, other)] = min(own, other)
                own = min(own, other)
    for level in range(len(parents)):
        parents[level] = _root(parents, level)


@kernel
def add_explained(links: Links, inverse: Vector, x: Matrix, start: int, stop: int, out: OutMatrix) -> None:
    """Add Cᵀ·diag(inverse)·C·x over these rows of C. The rows of x and `out` are whole registers."""
    for j in range(0, x.shape[1], LANES):
        for row in range(start, stop):
            begin, end, total = links.starts[row], links.starts[row + 1], splat(0.0)
            for i in range(np.uint64(begin), np.uint64(end)):
                total = fma(splat(links.weights[i]), load(x, np.int64(links.columns[i]), j), total)
            total = total * splat(inverse[row])
            for i in range(np.uint64(begin), np.uint64(end)):
                column = np.int64(links.columns[i])
                store(out, column, j, fma(splat(links.weights[i]), total, load(out, column, j)))
