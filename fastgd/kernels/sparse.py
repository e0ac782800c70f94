"""Kernels on CSR matrices. The arguments of the descent kernels are those of their dense twins."""

from typing import Any, NamedTuple

import numpy as np

from .jit import AnyVector, Matrix, OutMatrix, OutVector, Vector, helper, kernel, reordering_helper
from .simd import address, fma, load_pair, prefetch, splat_pair, store
from .steps import Batch, Rule, Span, State, batch_of, record, row_at, update

_AHEAD = 8
_LANES = np.eye(2)
_ONE = np.uint64(1)  # unsigned indices need no check for wrapping


class Csr(NamedTuple):
    """Row i has the entries starts[i] to starts[i + 1]."""

    columns: AnyVector
    starts: AnyVector
    values: Vector


class SparseRows(NamedTuple):
    """The rows of X − shift, and their targets."""

    X: Csr
    shift: Vector
    y: Matrix
    weights: Vector  # empty if all are 1


@reordering_helper
def _fetch(csr: Csr, y: np.ndarray, order: np.ndarray, position: int) -> int:
    """The row at a position. Later rows are prefetched in two stages: their extent, then their entries."""
    if len(order) == 0:
        return position
    columns, starts, values = csr
    far, near = (
        order[min(position + 2 * _AHEAD, len(order) - 1)],
        order[min(position + _AHEAD, len(order) - 1)],
    )
    prefetch(address(starts) + far * starts.itemsize)
    prefetch(address(y) + near * y.strides[0])
    for entry in (starts[near], starts[near + 1]):
        prefetch(address(columns) + entry * columns.itemsize)
        prefetch(address(values) + entry * 8)
    return order[position]


@reordering_helper
def _row_dot(csr: Csr, i: Any, slopes: np.ndarray) -> float:
    columns, starts, values = csr
    result = 0.0
    for p in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
        result += values[p] * slopes[np.uint64(columns[p])]
    return result


@reordering_helper
def _add_row(csr: Csr, i: Any, factor: float, target: np.ndarray) -> None:
    columns, starts, values = csr
    for p in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
        target[np.uint64(columns[p])] += factor * values[p]


@reordering_helper
def _add_batch(rows: SparseRows, batch: Batch, theta: np.ndarray, sums: np.ndarray) -> None:
    """The shift would fill the rows, so it is applied to the intercept and to the finished sums."""
    csr, shift, y, weights = rows.X, rows.shift, rows.y, rows.weights
    for t in range(len(theta)):
        slopes, slope_sums = theta[t, 1:], sums[t, 1:]
        constant, errors = theta[t, 0], 0.0
        for j in range(len(shift)):
            constant -= shift[j] * slopes[j]
        for position in range(batch.start, batch.stop):
            i = _fetch(csr, y, batch.order, position)
            error = (constant + _row_dot(csr, i, slopes) - y[i, t]) * (weights[i] if len(weights) else 1.0)
            _add_row(csr, i, error, slope_sums)
            errors += error
        sums[t, 0] += errors
        for j in range(len(shift)):
            slope_sums[j] -= errors * shift[j]


@kernel
def add_sparse_gradient(rows: SparseRows, batch: Batch, theta: Matrix, sums: OutMatrix) -> None:
    _add_batch(rows, batch, theta, sums)


@helper
def _value(values: Any, p: int) -> float:
    return 1.0 if values is None else values[p]


@kernel
def add_pair_gradient(
    columns: AnyVector,
    starts: AnyVector,
    values: Any,
    weights: Vector,
    first_y: Vector,
    second_y: Vector,
    start: int,
    stop: int,
    pair: Matrix,
    sums: OutMatrix,
) -> None:
    """Add Σ w·(ŷ − y)·[1, x] for two θ. They are the columns of `pair`, so that both lie in one cache line.

    An empty y is zero, and `values` is None if all are 1.
    """
    first_lane, second_lane = load_pair(_LANES, 0, 0), load_pair(_LANES, 1, 0)
    constant, total = load_pair(pair, 0, 0), load_pair(sums, 0, 0)
    for i in range(np.uint64(start), np.uint64(stop)):
        first, last = np.uint64(starts[i]), np.uint64(starts[i + _ONE])
        error = constant
        if len(first_y):
            error = fma(splat_pair(-first_y[i]), first_lane, error)
        if len(second_y):
            error = fma(splat_pair(-second_y[i]), second_lane, error)
        for p in range(first, last):
            error = fma(splat_pair(_value(values, p)), load_pair(pair, 1 + columns[p], 0), error)
        if len(weights):
            error = error * splat_pair(weights[i])
        for p in range(first, last):
            j = 1 + columns[p]
            store(sums, j, 0, fma(splat_pair(_value(values, p)), error, load_pair(sums, j, 0)))
        total = total + error
    store(sums, 0, 0, total)


@kernel
def sparse_steps(rows: SparseRows, rule: Rule, span: Span, state: State, errors: OutVector) -> None:
    """Take a span of steps. `errors` has room for a batch.

    Under a plain rule, which allows no shift, a step without momentum touches only its non-zeros.
    """
    csr, y, weights, theta, n_kept = rows.X, rows.y, rows.weights, state.theta, np.int64(0)
    for s in range(len(span.rates)):
        batch = batch_of(span, s, len(y))
        size = batch.stop - batch.start
        if rule.plain and not span.momentum:
            step = -span.rates[s] / (size * rule.mean_weight)
            for t in range(len(theta)):
                for b in range(size):
                    i = _fetch(csr, y, batch.order, batch.start + b)
                    error = theta[t, 0] + _row_dot(csr, i, theta[t, 1:]) - y[i, t]
                    errors[b] = step * error * (weights[i] if len(weights) else 1.0)
                for b in range(size):
                    _add_row(csr, np.int64(row_at(batch.order, batch.start + b)), errors[b], theta[t, 1:])
                    theta[t, 0] += rule.gain[0] * errors[b]
        else:
            _add_batch(rows, batch, theta, state.sums)
            update(state, rule, size * rule.mean_weight, span, s)
        n_kept = record(state, span, s, n_kept)


@kernel
def scatter(columns: AnyVector, starts: AnyVector, values: Vector, start: int, block: OutMatrix) -> None:
    """Add the rows from `start` on to a dense block."""
    for i in range(len(block)):
        _add_row(Csr(columns, starts, values), start + i, 1.0, block[i])


@kernel
def add_stored_moments(
    columns: AnyVector,
    starts: AnyVector,
    values: Vector,
    weights: Vector,
    origin: Vector,
    start: int,
    stop: int,
    sums: OutMatrix,
) -> None:
    """Over each column's entries of positive weight, add [1, w, wv, wv²] to its row, with v = x − origin."""
    for i in range(start, stop):
        weight = weights[i] if len(weights) else 1.0
        for p in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            j = np.uint64(columns[p])
            value = values[p] - origin[j]
            sums[j, 0] += weight > 0
            sums[j, 1] += weight
            sums[j, 2] += weight * value
            sums[j, 3] += weight * value * value
