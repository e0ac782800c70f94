"""The loop of `loop.py` on dense rows, tuned. `steps` has what it shares with sparse rows.

Nothing here changes the iterates: rows are shifted as they are read, fetched ahead, and taken four at a time.
"""

import operator
from typing import Any, NamedTuple, cast

import numpy as np
from numba import types
from numba.extending import overload

from .jit import LOOP_OPTIONS, AnyMatrix, Matrix, OutMatrix, Vector, helper, kernel, reordering_helper
from .loop import add_row_gradient, row_error, sum_gradient
from .relay import Runner, await_turn, claim_leg, finish_leg
from .simd import address, touch
from .steps import Batch, Rule, Span, State, batch_of, record, row_at, update
from .vectors import add_multiple, dot

_LEG_BYTES = 2**17  # rows are fetched this much at a time, which L2 holds


class DenseRows(NamedTuple):
    """The rows of X − shift, and their targets. In a kernel `rows[i, j]` reads X − shift, so it stands in for X.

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


@overload(operator.getitem, jit_options=cast(Any, LOOP_OPTIONS), strict=False)
def _read_shifted(rows: Any, index: Any) -> Any:
    if getattr(rows, "instance_class", None) is DenseRows and isinstance(index, types.BaseTuple):
        return lambda rows, index: _feature(rows.X, rows.shift, index[0], index[1])
    return None


@reordering_helper
def _require_width(rows: DenseRows, parameters: np.ndarray) -> None:
    """Past this check the compiler knows the length of the loops over θ, if `shift` is a tuple."""
    if parameters.shape[1] != 1 + _width(rows.X, rows.shift):
        raise ValueError("θ does not match the columns")


@reordering_helper
def _sum_in_fours(rows: Any, y: np.ndarray, theta: np.ndarray, batch: Batch, sums: np.ndarray) -> None:
    """`sum_gradient`, unrolled: four rows share their loads of θ and their stores to the sums."""
    weights, order = rows.weights, batch.order
    for p in range(batch.start, batch.stop, 4):
        a, b, c, d = row_at(order, p), row_at(order, p + 1), row_at(order, p + 2), row_at(order, p + 3)
        ea, eb, ec, ed = theta[0] - y[a], theta[0] - y[b], theta[0] - y[c], theta[0] - y[d]
        for j in range(len(theta) - 1):
            ea += theta[1 + j] * rows[a, j]
            eb += theta[1 + j] * rows[b, j]
            ec += theta[1 + j] * rows[c, j]
            ed += theta[1 + j] * rows[d, j]
        if len(weights):
            ea, eb, ec, ed = ea * weights[a], eb * weights[b], ec * weights[c], ed * weights[d]
        sums[0] += ea + eb + ec + ed
        for j in range(len(sums) - 1):
            sums[1 + j] += ea * rows[a, j] + eb * rows[b, j] + ec * rows[c, j] + ed * rows[d, j]


@reordering_helper
def _add_batch(rows: DenseRows, batch: Batch, theta: np.ndarray, sums: np.ndarray) -> None:
    whole = batch.start + (batch.stop - batch.start) // 4 * 4
    for t in range(len(theta)):
        y = rows.y[:, t]
        _sum_in_fours(rows, y, theta[t], Batch(batch.order, batch.start, whole), sums[t])
        for p in range(whole, batch.stop):
            sum_gradient(rows, y, rows.weights, theta[t], (row_at(batch.order, p),), sums[t])


@reordering_helper
def _weighted_error(rows: Any, i: Any, theta: np.ndarray, t: int) -> float:
    error = row_error(rows, rows.y[:, t], theta[t], i)
    return error * rows.weights[i] if len(rows.weights) else error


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
    _require_width(rows, theta)
    _require_width(rows, sums)
    length = 4 * (_rows_per_leg(rows.X) // 4 + 1)
    for start in range(batch.start, batch.stop, length):
        part = Batch(batch.order, start, min(start + length, batch.stop))
        _fetch(rows, part)
        _add_batch(rows, part, theta, sums)


@kernel
def dense_steps(rows: DenseRows, rule: Rule, span: Span, state: State, runner: Runner) -> None:
    """Take a span of steps, each O(batch·d), alone or in relay."""
    _require_width(rows, state.theta)
    _require_width(rows, state.sums)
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
            if size == 1 and rule.plain and not span.momentum:  # the row's gradient can go straight into θ
                i, rate = row_at(batch.order, batch.start), span.rates[s] / rule.mean_weight
                for t in range(len(theta)):
                    add_row_gradient(rows, i, -rate * _weighted_error(rows, i, theta, t), theta[t])
                    if rule.gain[0] == 0:  # no intercept
                        theta[t, 0] = 0.0
            else:
                _add_batch(rows, batch, theta, state.sums)
                update(state, rule, size * rule.mean_weight, span, s)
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
        update(state, rule, weight, span, s)
        n_kept = record(state, span, s, n_kept)
