"""Gradient descent on dense rows, one parameter at a time.

θ has a row for each target: the intercept, then a slope for each column of X − shift. Step s takes the rows
at positions edges[s] to edges[s + 1] of `order`, or of 0, 1, 2, … over and over if `order` is empty. After
it, θ is copied to `path[slots[s]]`, unless that slot is negative. Empty `weights` mean 1.

`shift` decides what is compiled: None for no shift, an array, or for a few columns a tuple, whose length is
then a constant that unrolls the loops.
"""

from typing import Any

import numpy as np

from .jit import AnyMatrix, Indices, Matrix, OutCube, OutIndices, OutMatrix, Vector, helper, kernel, reordering_helper
from .relay import await_turn, claim_leg, finish_leg
from .simd import address, touch
from .vectors import add_multiple, dot

_LEG_BYTES = 2**17  # rows are fetched this much at a time, which L2 holds


@helper
def _row_at(order: np.ndarray, position: int) -> Any:
    return np.uint64(order[np.uint64(position)] if len(order) else position)


@helper
def _rows_per_leg(X: np.ndarray) -> int:
    return _LEG_BYTES // (X.strides[0] + 128) + 1


@helper
def _fetch(X: np.ndarray, y: np.ndarray, weights: np.ndarray, order: np.ndarray, start: int, stop: int) -> None:
    """Ask for shuffled rows all at once, instead of waiting on memory for each in its turn."""
    for position in range(start, stop if len(order) else start):
        i = order[position]
        line = address(X) + i * X.strides[0]
        end = line + X.strides[0]
        line &= -64
        while line < end:
            touch(line)
            line += 64
        touch(address(y) + i * y.strides[0])
        if len(weights):
            touch(address(weights) + i * 8)


@helper
def _width(X: np.ndarray, shift: Any) -> int:
    return X.shape[1] if shift is None else len(shift)


@helper
def _feature(X: np.ndarray, shift: Any, i: int, j: int) -> float:
    return np.float64(X[i, j]) if shift is None else X[i, j] - shift[j]


@reordering_helper
def _error(X: np.ndarray, y: np.ndarray, weights: np.ndarray, shift: Any, i: int, theta: np.ndarray, t: int) -> float:
    """w·(ŷ − y) for row i and target t."""
    error = theta[t, 0] - y[i, t]
    for j in range(_width(X, shift)):
        error += theta[t, 1 + j] * _feature(X, shift, i, j)
    return error * weights[i] if len(weights) else error


@reordering_helper
def _add_row(X: np.ndarray, shift: Any, i: int, amount: float, sums: np.ndarray, t: int) -> None:
    sums[t, 0] += amount
    for j in range(_width(X, shift)):
        sums[t, 1 + j] += amount * _feature(X, shift, i, j)


@reordering_helper
def _add_batch(
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    shift: Any,
    order: np.ndarray,
    start: int,
    stop: int,
    theta: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each row's error times its features. Four rows share their loads of θ and their stores to the sums."""
    whole = start + (stop - start) // 4 * 4
    for t in range(len(theta)):
        for p in range(start, whole, 4):
            a, b, c, d = _row_at(order, p), _row_at(order, p + 1), _row_at(order, p + 2), _row_at(order, p + 3)
            ea, eb = theta[t, 0] - y[a, t], theta[t, 0] - y[b, t]
            ec, ed = theta[t, 0] - y[c, t], theta[t, 0] - y[d, t]
            for j in range(_width(X, shift)):
                ea += theta[t, 1 + j] * _feature(X, shift, a, j)
                eb += theta[t, 1 + j] * _feature(X, shift, b, j)
                ec += theta[t, 1 + j] * _feature(X, shift, c, j)
                ed += theta[t, 1 + j] * _feature(X, shift, d, j)
            if len(weights):
                ea, eb, ec, ed = ea * weights[a], eb * weights[b], ec * weights[c], ed * weights[d]
            sums[t, 0] += ea + eb + ec + ed
            for j in range(_width(X, shift)):
                first = ea * _feature(X, shift, a, j) + eb * _feature(X, shift, b, j)
                sums[t, 1 + j] += first + ec * _feature(X, shift, c, j) + ed * _feature(X, shift, d, j)
        for p in range(whole, stop):
            i = _row_at(order, p)
            _add_row(X, shift, i, _error(X, y, weights, shift, i, theta, t), sums, t)


@reordering_helper
def update(theta: np.ndarray, sums: np.ndarray, mass: float, rate: float, rule: np.ndarray) -> None:
    """Move every θⱼ against its gradient, and clear the sums. `rule` holds each one's gain and penalty."""
    share = 1.0 / mass
    for t in range(len(theta)):
        for j in range(theta.shape[1]):
            theta[t, j] -= rate * rule[0, j] * (sums[t, j] * share + rule[1, j] * theta[t, j])
            sums[t, j] = 0.0


@helper
def record(theta: np.ndarray, path: np.ndarray, slot: int) -> None:
    for t in range(len(theta)):
        for j in range(theta.shape[1]):
            path[slot, t, j] = theta[t, j]


@helper
def batch_start(edges: np.ndarray, s: int, n_rows: int, order: np.ndarray) -> int:
    return edges[s] if len(order) or edges[s] < n_rows else edges[s] % n_rows


@kernel
def add_dense_gradient(
    X: AnyMatrix,
    y: Matrix,
    weights: Vector,
    shift: Any,
    order: Indices,
    start: int,
    stop: int,
    theta: Matrix,
    sums: OutMatrix,
) -> None:
    """Add Σ w·(ŷ − y)·[1, x − shift] over a range of positions to `sums`."""
    rows = 4 * (_rows_per_leg(X) // 4 + 1)
    for first in range(start, stop, rows):
        _fetch(X, y, weights, order, first, min(first + rows, stop))
        _add_batch(X, y, weights, shift, order, first, min(first + rows, stop), theta, sums)


@kernel
def dense_steps(
    X: AnyMatrix,
    baton: OutIndices,
    helping: bool,
    y: Matrix,
    weights: Vector,
    shift: Any,
    rule: Matrix,
    plain: bool,
    mean_weight: float,
    order: Indices,
    edges: Indices,
    rates: Vector,
    slots: Indices,
    theta: OutMatrix,
    sums: OutMatrix,
    path: OutCube,
) -> None:
    """Take a span of steps, each O(batch·d), alone or in relay. A `plain` rule has no gain or penalty on slopes."""
    length = _rows_per_leg(X) // (edges[1] - edges[0]) + 1
    leg = claim_leg(baton, helping)
    while leg * length < len(rates):
        first, last = leg * length, min(leg * length + length, len(rates))
        _fetch(X, y, weights, order, edges[first], edges[last])
        await_turn(baton, leg)
        for s in range(first, last):
            start, size = batch_start(edges, s, len(y), order), edges[s + 1] - edges[s]
            if size == 1 and plain:  # one row's gradient can go straight into θ
                i = _row_at(order, start)
                for t in range(len(theta)):
                    _add_row(X, shift, i, -rates[s] / mean_weight * _error(X, y, weights, shift, i, theta, t), theta, t)
                    if rule[0, 0] == 0:
                        theta[t, 0] = 0.0
            else:
                _add_batch(X, y, weights, shift, order, start, start + size, theta, sums)
                update(theta, sums, size * mean_weight, rates[s], rule)
            if slots[s] >= 0:
                record(theta, path, slots[s])
        finish_leg(baton)
        leg = claim_leg(baton, helping)


@kernel
def summary_steps(
    factor: Matrix,
    rule: Matrix,
    weight: float,
    rates: Vector,
    slots: Indices,
    theta: OutMatrix,
    sums: OutMatrix,
    path: OutCube,
) -> None:
    """Take a span of full-batch steps, each O(d²): the rows of [R | z] have the gradient of all the data."""
    size = len(factor)
    for s in range(len(rates)):
        for j in range(size):
            for t in range(len(theta)):
                error = dot(factor, j, theta, t, j, size) - factor[j, size + t]
                add_multiple(sums, t, error, factor, j, j, size)
        update(theta, sums, weight, rates[s], rule)
        if slots[s] >= 0:
            record(theta, path, slots[s])
