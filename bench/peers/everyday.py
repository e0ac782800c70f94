"""Races up to the figure that people read, on the small and awkward tables that they have."""

import functools

import numpy as np

import fastgd

from .. import data
from ..timing import peak_megabytes
from .race import Race


def _summary(X, y):
    return str(fastgd.fit(X, y).summary())


def _updates(accumulator, X, y):
    for i in range(len(X)):
        accumulator.update(X[i : i + 1], y[i : i + 1])


def _summaries(shrink):
    X, y = data.correlated(*((20_000, 1000) if shrink == 1 else (100, 10)))
    alone = {"the fit alone": functools.partial(fastgd.fit, X, y)}
    yield Race(f"{len(X):,} × {X.shape[1]}, with its summary", functools.partial(_summary, X, y), [(1 / 1.4, alone)])
    X, y = data.dense(1000, 10, targets=1000 // shrink * 10)
    tenth = np.ascontiguousarray(y[:, ::10])
    more = {"ten times the targets": functools.partial(_summary, X, y)}
    yield Race(f"The summary of {tenth.shape[1]} targets", functools.partial(_summary, X, tenth), [(None, more)])


def _small(shrink):
    import pandas as pd
    import statsmodels.api as sm
    from sklearn.linear_model import LinearRegression

    X, y = data.correlated(250, 3)
    A = data.with_ones(X)
    peer = {"statsmodels": lambda: sm.OLS(y, A).fit().bse}
    error = functools.partial(data.relative_error, truth=peer["statsmodels"]())
    yield Race("250 × 3, standard errors", lambda: fastgd.fit(X, y).stderr, [(2, peer)], error)
    for n, d, target in ((300, 4, 4), (250, 4000 // shrink, 2)):
        values, y = data.correlated(n, d)
        frame, series = pd.DataFrame(values).add_prefix("x"), pd.Series(y, name="y")
        peer = {"scikit-learn": functools.partial(LinearRegression().fit, frame, series)}
        yield Race(f"A pandas frame of {n} × {d}", functools.partial(fastgd.fit, frame, series), [(target, peer)])


def _dependent(shrink):
    from sklearn.linear_model import LinearRegression

    X, y = data.correlated(*((50_000, 400) if shrink == 1 else (500, 20)))
    X[:, -1] = X[:, 0] + X[:, 1]
    peer = {"lstsq": functools.partial(lambda A, y: np.linalg.lstsq(A, y)[0], data.with_ones(X), y)}
    error = functools.partial(data.relative_error, truth=peer["lstsq"]())
    yield Race(f"{len(X):,} × {X.shape[1]}, one collinear", lambda X=X, y=y: fastgd.fit(X, y).theta, [(4, peer)], error)
    X, y = data.correlated(100, 100_000 // shrink + 100 * (shrink > 1))
    X[-1] = X[0]
    ours, theirs = functools.partial(fastgd.fit, X, y), functools.partial(LinearRegression().fit, X, y)
    ours()
    name = f"100 × {X.shape[1]:,}, one repeated row, in {peak_megabytes(ours):.0f} MB"
    yield Race(name, ours, [(1.5, {f"scikit-learn, in {peak_megabytes(theirs):.0f} MB": theirs})])


def _streams(shrink):
    """The rows are enough for the cost of the factor to be spread over them."""
    calls = {}
    for d in (1000 // shrink, 2000 // shrink):
        X, y = data.correlated(10_000 // shrink, d)
        calls[d] = lambda X=X, y=y: _updates(fastgd.Accumulator(), X, y)
    (d, ours), (_, wider) = calls.items()
    yield Race(f"{len(X):,} one-row updates of {d} columns", ours, [(None, {"twice the columns": wider})])


def everyday(shrink):
    """Summaries, small frames and dependent data"""
    for races in (_summaries, _small, _dependent, _streams):
        yield from races(shrink)
