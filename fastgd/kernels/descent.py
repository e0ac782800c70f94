"""Gradient descent on dense rows, one parameter at a time.

θ has a row for each target: the intercept, then a slope for each column of X − shift. Step s takes the rows
at positions edges[s] to edges[s + 1] of `order`, or of 0, 1, 2, … over and over if `order` is empty. After a
step that `keep` marks, θ is copied to the next slot of `path`. Empty `weights` mean 1.
"""

import numpy as np

from .jit import (
    AnyMatrix,
    Flags,
    Indices,
    Matrix,
    OutCube,
    OutMatrix,
    Vector,
    helper,
    kernel,
    reordering_helper,
)
from .simd import address, prefetch
from .vectors import add_multiple, dot

_AHEAD = 16  # shuffled rows are asked for this many rows before their turn
_AHEAD_BYTES = 1024  # of each row; the hardware follows on from there


@reordering_helper
def _fetch(X: np.ndarray, y: np.ndarray, weights: np.ndarray, order: np.ndarray, position: int) -> int:
    """The row at a position. A shuffled run would otherwise wait on memory for every row."""
    if len(order) == 0:
        return position
    later = order[min(position + _AHEAD, len(order) - 1)]
    row, length = address(X) + later * X.strides[0], min(X.strides[0], _AHEAD_BYTES)
    prefetch(row + length - 1)
    offset = 0
    while offset < length:
        prefetch(row + offset)
        offset += 64
    prefetch(address(y) + later * y.strides[0])
    if len(weights):
        prefetch(address(weights) + later * 8)
    return order[position]


@reordering_helper
def _add_row(x: np.ndarray, y: float, w: float, shift: np.ndarray, theta: np.ndarray, sums: np.ndarray) -> None:
    """The textbook gradient of one row: its error, times each feature."""
    error = theta[0] - y
    for j in range(len(x)):
        error += theta[1 + j] * (x[j] - shift[j])
    error *= w
    sums[0] += error
    for j in range(len(x)):
        sums[1 + j] += error * (x[j] - shift[j])


@reordering_helper
def _add_four_rows(rows: tuple, y: tuple, w: tuple, shift: np.ndarray, theta: np.ndarray, sums: np.ndarray) -> None:
    """`_add_row` for four rows, which share their loads of θ and their stores to the sums."""
    a, b, c, d = rows
    ea, eb, ec, ed = theta[0] - y[0], theta[0] - y[1], theta[0] - y[2], theta[0] - y[3]
    for j in range(len(a)):
        ea += theta[1 + j] * (a[j] - shift[j])
        eb += theta[1 + j] * (b[j] - shift[j])
        ec += theta[1 + j] * (c[j] - shift[j])
        ed += theta[1 + j] * (d[j] - shift[j])
    ea, eb, ec, ed = ea * w[0], eb * w[1], ec * w[2], ed * w[3]
    sums[0] += ea + eb + ec + ed
    for j in range(len(a)):
        s = shift[j]
        sums[1 + j] += ea * (a[j] - s) + eb * (b[j] - s) + ec * (c[j] - s) + ed * (d[j] - s)


@reordering_helper
def _add_batch(
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    shift: np.ndarray,
    order: np.ndarray,
    start: int,
    stop: int,
    theta: np.ndarray,
    sums: np.ndarray,
) -> None:
    while start + 4 <= stop:
        a, b = _fetch(X, y, weights, order, start), _fetch(X, y, weights, order, start + 1)
        c, d = _fetch(X, y, weights, order, start + 2), _fetch(X, y, weights, order, start + 3)
        w = (weights[a], weights[b], weights[c], weights[d]) if len(weights) else (1.0, 1.0, 1.0, 1.0)
        for t in range(len(theta)):
            targets = y[a, t], y[b, t], y[c, t], y[d, t]
            _add_four_rows((X[a], X[b], X[c], X[d]), targets, w, shift, theta[t], sums[t])
        start += 4
    for position in range(start, stop):
        i = _fetch(X, y, weights, order, position)
        for t in range(len(theta)):
            _add_row(X[i], y[i, t], weights[i] if len(weights) else 1.0, shift, theta[t], sums[t])


@reordering_helper
def update(theta: np.ndarray, sums: np.ndarray, mass: float, rate: float, rule: np.ndarray) -> None:
    """Move every θⱼ against its gradient, and clear the sums. `rule` holds each one's gain and penalty."""
    share = 1.0 / mass
    for t in range(len(theta)):
        for j in range(theta.shape[1]):
            theta[t, j] -= rate * rule[0, j] * (sums[t, j] * share + rule[1, j] * theta[t, j])
            sums[t, j] = 0.0


@helper
def record(theta: np.ndarray, slot: np.ndarray) -> None:
    for t in range(len(theta)):
        for j in range(theta.shape[1]):
            slot[t, j] = theta[t, j]


@reordering_helper
def batch_start(edges: np.ndarray, s: int, n_rows: int, order: np.ndarray) -> int:
    return edges[s] if len(order) or edges[s] < n_rows else edges[s] % n_rows


@kernel
def add_dense_gradient(
    X: AnyMatrix,
    y: Matrix,
    weights: Vector,
    shift: Vector,
    order: Indices,
    start: int,
    stop: int,
    theta: Matrix,
    sums: OutMatrix,
) -> None:
    """Add Σ w·(ŷ − y)·[1, x − shift] over a range of positions to `sums`."""
    _add_batch(X, y, weights, shift, order, start, stop, theta, sums)


@kernel
def dense_steps(
    X: AnyMatrix,
    y: Matrix,
    weights: Vector,
    shift: Vector,
    rule: Matrix,
    mean_weight: float,
    order: Indices,
    edges: Indices,
    rates: Vector,
    keep: Flags,
    theta: OutMatrix,
    sums: OutMatrix,
    path: OutCube,
) -> None:
    """Take a span of steps, each O(batch·d)."""
    kept = 0
    for s in range(len(rates)):
        start, size = batch_start(edges, s, len(y), order), edges[s + 1] - edges[s]
        _add_batch(X, y, weights, shift, order, start, start + size, theta, sums)
        update(theta, sums, size * mean_weight, rates[s], rule)
        if keep[s]:
            record(theta, path[kept])
            kept += 1


@kernel
def summary_steps(
    factor: Matrix,
    rule: Matrix,
    weight: float,
    rates: Vector,
    keep: Flags,
    theta: OutMatrix,
    sums: OutMatrix,
    path: OutCube,
) -> None:
    """Take a span of full-batch steps, each O(d²): the rows of [R | z] have the gradient of all the data."""
    size = len(factor)
    kept = 0
    for s in range(len(rates)):
        for j in range(size):
            row = factor[j, j:size]
            for t in range(len(theta)):
                add_multiple(sums[t, j:], dot(row, theta[t, j:]) - factor[j, size + t], row)
        update(theta, sums, weight, rates[s], rule)
        if keep[s]:
            record(theta, path[kept])
            kept += 1
