"""Gradient descent on dense rows, one parameter at a time. `steps` has what it shares with sparse rows."""

from typing import Any, NamedTuple

import numpy as np

from .jit import AnyMatrix, Matrix, OutMatrix, Vector, helper, kernel, reordering_helper
from .relay import Runner, await_turn, claim_leg, finish_leg
from .simd import address, touch
from .steps import Batch, Rule, Span, State, batch_of, record, row_at, update
from .vectors import add_multiple, dot

_LEG_BYTES = 2**17  # rows are fetched this much at a time, which L2 holds


class DenseRows(NamedTuple):
    """The rows of X − shift, and their targets.

    `shift` decides what is compiled: None for no shift, an array, or for a few columns a tuple, whose length is
    then a constant that unrolls the loops.
    """

    X: AnyMatrix
    shift: Any
    y: Matrix
    weights: Vector  # empty if all are 1


@helper
def _width(X: np.ndarray, shift: Any) -> int:
    return X.shape[1] if shift is None else len(shift)


@helper
def _feature(X: np.ndarray, shift: Any, i: Any, j: int) -> float:
    return np.float64(X[i, j]) if shift is None else X[i, j] - shift[j]


@reordering_helper
def _error(rows: DenseRows, i: Any, theta: np.ndarray, t: int) -> float:
    """w·(ŷ − y) for row i and target t."""
    error = theta[t, 0] - rows.y[i, t]
    for j in range(_width(rows.X, rows.shift)):
        error += theta[t, 1 + j] * _feature(rows.X, rows.shift, i, j)
    return error * rows.weights[i] if len(rows.weights) else error


@reordering_helper
def _add_row(rows: DenseRows, i: Any, amount: float, sums: np.ndarray, t: int) -> None:
    """Add amount·[1, x − shift] of row i to the sums of target t."""
    sums[t, 0] += amount
    for j in range(_width(rows.X, rows.shift)):
        sums[t, 1 + j] += amount * _feature(rows.X, rows.shift, i, j)


@reordering_helper
def _add_batch(rows: DenseRows, batch: Batch, theta: np.ndarray, sums: np.ndarray) -> None:
    """Add each row's error times its features. Four rows share their loads of θ and their stores to the sums."""
    X, shift, y, weights, order = rows.X, rows.shift, rows.y, rows.weights, batch.order
    whole = batch.start + (batch.stop - batch.start) // 4 * 4
    for t in range(len(theta)):
        for p in range(batch.start, whole, 4):
            a, b, c, d = row_at(order, p), row_at(order, p + 1), row_at(order, p + 2), row_at(order, p + 3)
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
        for p in range(whole, batch.stop):
            i = row_at(order, p)
            _add_row(rows, i, _error(rows, i, theta, t), sums, t)


@helper
def _rows_per_leg(X: np.ndarray) -> int:
    return _LEG_BYTES // (X.strides[0] + 128) + 1


@helper
def _fetch(rows: DenseRows, batch: Batch) -> None:
    """Ask for shuffled rows all at once, instead of waiting on memory for each in its turn."""
    if len(batch.order) == 0:
        return
    X, y, weights = rows.X, rows.y, rows.weights
    for position in range(batch.start, batch.stop):
        i = batch.order[position]
        line = address(X) + i * X.strides[0]
        end = line + X.strides[0]
        line &= -64
        while line < end:
            touch(line)
            line += 64
        touch(address(y) + i * y.strides[0])
        if len(weights):
            touch(address(weights) + i * 8)


@kernel
def add_dense_gradient(rows: DenseRows, batch: Batch, theta: Matrix, sums: OutMatrix) -> None:
    """Add Σ w·(ŷ − y)·[1, x − shift] over a batch to `sums`."""
    length = 4 * (_rows_per_leg(rows.X) // 4 + 1)
    for start in range(batch.start, batch.stop, length):
        part = Batch(batch.order, start, min(start + length, batch.stop))
        _fetch(rows, part)
        _add_batch(rows, part, theta, sums)


@kernel
def dense_steps(rows: DenseRows, rule: Rule, span: Span, state: State, runner: Runner) -> None:
    """Take a span of steps, each O(batch·d), alone or in relay."""
    theta, n_steps, n_kept = state.theta, len(span.rates), np.int64(0)
    length = _rows_per_leg(rows.X) // (span.edges[1] - span.edges[0]) + 1
    n_legs = (n_steps + length - 1) // length
    leg = claim_leg(runner, n_legs)
    while leg < n_legs:
        first, last = leg * length, min(leg * length + length, n_steps)
        _fetch(rows, Batch(span.order, span.edges[first], span.edges[last]))
        while n_kept < len(span.kept) and span.kept[n_kept] < first:  # in the other runner's legs
            n_kept += 1
        await_turn(runner.baton, leg)
        for s in range(first, last):
            batch = batch_of(span, s, len(rows.y))
            size = batch.stop - batch.start
            if size == 1 and rule.plain:
                i = row_at(batch.order, batch.start)
                for t in range(len(theta)):
                    _add_row(rows, i, -span.rates[s] / rule.mean_weight * _error(rows, i, theta, t), theta, t)
                    if rule.gain[0] == 0:  # no intercept
                        theta[t, 0] = 0.0
            else:
                _add_batch(rows, batch, theta, state.sums)
                update(state, rule, size * rule.mean_weight, span.rates[s])
            n_kept = record(state, span, s, n_kept)
        finish_leg(runner.baton)
        leg = claim_leg(runner, n_legs)


@kernel
def summary_steps(factor: Matrix, weight: float, rule: Rule, span: Span, state: State) -> None:
    """Take a span of full-batch steps, each O(d²): the rows of [R | z] have the gradient of all the data."""
    size, n_kept = len(factor), np.int64(0)
    for s in range(len(span.rates)):
        for j in range(size):
            for t in range(len(state.theta)):
                error = dot(factor, j, state.theta, t, j, size) - factor[j, size + t]
                add_multiple(state.sums, t, error, factor, j, j, size)
        update(state, rule, weight, span.rates[s])
        n_kept = record(state, span, s, n_kept)
