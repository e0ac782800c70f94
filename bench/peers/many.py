"""Races to a fit for each group or window, from a Polars frame."""

import datetime
import functools

import numpy as np

import fastgd

from .. import data
from .race import Race

_CHECKED = 200  # fits


def _frame(X, y, **more):
    import polars as pl

    return pl.DataFrame(data.named(X, y) | more)


def _inputs(table):
    return [name for name in table.columns if name.startswith("x")]


def _worst_error(truths, theta):
    """`theta` may be a function that unpacks a peer's answer, which is not timed."""
    theta = theta() if callable(theta) else theta
    return max(data.relative_error(theta[i], truth) for i, truth in truths.items())


def _intercept_first(theta):
    return np.roll(np.asarray(theta, np.float64), 1, axis=1)


def _groups_by_ds(table):
    import polars_ds

    found = table.group_by("g").agg(theta=polars_ds.lin_reg(*_inputs(table), target="y", add_bias=True))
    return lambda: _intercept_first(found.sort("g")["theta"].to_list())


def _groups_by_ols(table):
    import polars as pl
    import polars_ols  # noqa: F401, which adds the namespace

    fit = pl.col("y").least_squares.ols(*map(pl.col, _inputs(table)), add_intercept=True, mode="coefficients")
    found = table.group_by("g").agg(theta=fit)
    return lambda: _intercept_first(found.sort("g")["theta"].struct.unnest())


def _batched(A, y):
    At = A.transpose(0, 2, 1)
    return np.linalg.solve(At @ A, At @ y)[..., 0]


def _ours(table, **options):
    return fastgd.fit_groups(table, "y", by="g", **options).theta


def _group_error(X, y, labels):
    keys = np.unique(labels)
    chosen = np.linspace(0, len(keys) - 1, min(_CHECKED, len(keys)), dtype=int)
    rows = {i: np.flatnonzero(labels == keys[i]) for i in chosen}
    return functools.partial(_worst_error, {i: data.optimum(X[r], y[r]) for i, r in rows.items() if len(r) > 12})


def _variations(name, table, X, labels):
    """Against the plain call: 0.5× is twice its cost."""
    import polars as pl

    plain = [(0.5, {"fastgd, plain": functools.partial(_ours, table)})]
    yield Race(f"{name}, standard errors", functools.partial(_ours, table, stderr=True), plain)
    text = table.with_columns(pl.format("store{}", pl.col("g").cast(pl.String).str.zfill(6)).alias("g"))
    yield Race(f"{name}, text keys", functools.partial(_ours, text), plain)
    flat, collinear = labels % 20 == 0, labels % 20 == 10
    degenerate = table.with_columns(x1=np.where(flat, 1.0, np.where(collinear, 2 * X[:, 0] + 1, X[:, 1])))
    yield Race(f"{name}, a tenth flat or collinear", functools.partial(_ours, degenerate), plain)
    half = np.where(np.arange(len(labels)) % 2, labels, labels.max() // 2)
    uneven = table.with_columns(g=np.sort(half) if table["g"].is_sorted() else half)
    yield Race(f"{name}, one holds half the rows", functools.partial(_ours, uneven), plain)


def groups(shrink):
    """A fit for each group (errors are the worst of 200 groups)"""
    n = 2_000_000 // shrink
    for d, count, order, target in (
        (3, 100_000, "sorted", 30),
        (3, 100_000, "shuffled", 15),
        (10, 2000, "shuffled", 2),
    ):
        X, y, labels = data.grouped(n, d, count // shrink, order)
        table, name = _frame(X, y, g=labels), f"{n:,} × {d} in {count // shrink:,} groups, {order}"
        peers = {
            "polars-ds": functools.partial(_groups_by_ds, table),
            "polars-ols": functools.partial(_groups_by_ols, table),
        }
        yield Race(name, functools.partial(_ours, table), [(target, peers)], _group_error(X, y, labels))
        yield from _variations(name, table, X, labels)
    X, y, labels = data.grouped(n, 3, n // 20, "equal")
    peers = {"batched NumPy": functools.partial(_batched, data.with_ones(X).reshape(-1, 20, 4), y.reshape(-1, 20, 1))}
    ours = functools.partial(_ours, _frame(X, y, g=labels))
    yield Race(f"{n:,} × 3 in equal sorted groups", ours, [(1.5, peers)], _group_error(X, y, labels))


def _windows_by_ds(table, window):
    import polars_ds

    found = table.select(fit=polars_ds.rolling_lin_reg(*_inputs(table), target="y", window_size=window, add_bias=True))
    return lambda: _ByRow(found["fit"].struct.field("coeffs"))


class _ByRow:
    def __init__(self, lists):
        self._lists = lists

    def __getitem__(self, row):
        return np.roll(self._lists[int(row)].to_numpy(), 1)


def _windows_by_ols(table, window):
    import polars as pl
    import polars_ols  # noqa: F401, which adds the namespace

    options = {"window_size": window, "min_periods": window, "add_intercept": True, "mode": "coefficients"}
    found = table.select(theta=pl.col("y").least_squares.rolling_ols(*map(pl.col, _inputs(table)), **options))
    return lambda: _intercept_first(found["theta"].struct.unnest())


def _windows_by_statsmodels(A, y, window):
    from statsmodels.regression.rolling import RollingOLS

    return RollingOLS(y, A, window).fit(params_only=True).params


def _rolling(table, window, **options):
    return fastgd.fit_rolling(table, "y", window=window, **options).theta


def windows(shrink):
    """A fit for each window of 252 rows (errors are the worst of 200 windows)"""
    window = 252
    for n, d, target in ((1_000_000 // shrink, 1, 10), (1_000_000 // shrink, 3, 8), (500_000 // shrink, 10, 4)):
        X, y = data.conditioned(n, d, 3)
        table, name = _frame(X, y), f"{n:,} × {d}"
        rows = {i: slice(i + 1 - window, i + 1) for i in np.linspace(window, n - 1, _CHECKED, dtype=int)}
        error = functools.partial(_worst_error, {i: data.optimum(X[r], y[r]) for i, r in rows.items()})
        peers = {
            "polars-ds": functools.partial(_windows_by_ds, table, window),
            "polars-ols": functools.partial(_windows_by_ols, table, window),
            "RollingOLS": functools.partial(_windows_by_statsmodels, data.with_ones(X), y, window),
        }
        ours = functools.partial(_rolling, table, window)
        yield Race(name, ours, [(target, peers)], error)
        plain = [(0.5, {"fastgd, plain": ours})]
        yield Race(f"{name}, standard errors", functools.partial(ours, stderr=True), plain)
        yield Race(f"{name}, windows of {n // 4:,}", functools.partial(_rolling, table, n // 4), plain)
        timed = table.with_columns(t=np.arange(n).astype("M8[ms]"))
        span = datetime.timedelta(milliseconds=window)
        yield Race(f"{name}, windows of time", functools.partial(_rolling, timed, span, on="t"), plain)
