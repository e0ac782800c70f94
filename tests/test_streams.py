"""The Accumulator."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from oracles import conditioned, exact, lstsq, problem, scaled_error, with_ones

from fastgd import Accumulator, Polynomial


def accumulated(X, y, size, **options):
    accumulator = Accumulator(**options)
    for start in range(0, len(y), size):
        accumulator.update(X[start : start + size], y[start : start + size]).update(X[:0], y[:0])
    return accumulator


@pytest.mark.parametrize("size", [1, 3, 50, 400])
@pytest.mark.parametrize("condition", [1, 8, 1e3, 1e7])
def test_any_chunking_is_as_accurate_as_householder(rng, size, condition):
    X = conditioned(rng, 400, 5, condition) + 100
    X[:, 0] += np.arange(400) // 100
    y = X @ rng.normal(size=5) + 1e-9 * rng.normal(size=400)
    assert scaled_error(accumulated(X, y, size).fit().theta, exact(X, y), X) < 1e-14 * condition


@pytest.mark.parametrize("size", [1, 20])
def test_standard_errors_with_columns_constant_within_chunks(rng, size):
    X, y = problem(rng)
    X[:, 1] = 0.1 * (np.arange(60) // 20)
    fit, peer = accumulated(X, y, size).fit(), sm.OLS(y, with_ones(X)).fit()
    assert_allclose([fit.theta, fit.stderr], [peer.params, peer.bse], rtol=1e-11)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_merge_weights_ridge_and_pickle(rng, fit_intercept):
    X, y = problem(rng, k=2)
    w = rng.uniform(size=60) * (np.arange(60) >= 10)
    a, b, c = (Accumulator().update(X[rows], y[rows], w[rows]) for rows in np.split(np.arange(60), [10, 12]))
    for merged in (a.merge(b).merge(c), c.merge(Accumulator().merge(pickle.loads(pickle.dumps(b.merge(a)))))):
        fit = merged.fit(ridge=2, fit_intercept=fit_intercept)
        assert_allclose(fit.theta, lstsq(X, y, w, 2, fit_intercept), rtol=1e-11)
    assert [part.n_rows for part in (a, b, c)] == [0, 2, 48]


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_feature_map(rng, fit_intercept):
    X, y = problem(rng, d=1)
    fit = accumulated(X, y, 7, features=Polynomial(3, include_bias=True)).fit(fit_intercept=fit_intercept)
    assert_allclose(fit.theta, exact(X, y, degree=3), rtol=1e-10)


def test_a_rejected_chunk_changes_nothing(rng):
    X, y = problem(rng)
    accumulator = Accumulator()
    with pytest.raises(ValueError, match="NaN"):
        accumulator.update([[np.nan]], [1])
    with pytest.raises(ValueError, match="no rows"):
        accumulator.fit()
    accumulator.update(X, y)
    for chunk in ((X[:, :2], y), (X, np.c_[y, y]), (X, y * np.nan), (X, y, -np.ones(60)), (X, y[1:])):
        with pytest.raises(ValueError, match=r"columns|NaN|negative|rows"):
            accumulator.update(*chunk)
    with pytest.raises(ValueError, match="features differ"):
        accumulator.merge(Accumulator(Polynomial(1)).update(X, y))
    assert_allclose(accumulator.fit().theta, lstsq(X, y))


def test_frames_take_declared_levels_and_match_by_name(rng):
    table = pd.DataFrame({"x": rng.normal(size=30), "kind": ["a"] * 10 + ["b", "c"] * 10, "y": rng.normal(size=30)})
    with pytest.raises(ValueError, match=r"categorical=\{'kind'"):
        Accumulator().update(table, "y")
    accumulator = Accumulator(categorical={"kind": ["c", "a", "b"]}, missing="drop")
    accumulator.update(table[:10], "y").update(table[10:][["y", "kind", "x"]], "y").update(
        table[:2].assign(x=np.nan), "y"
    )
    fit = accumulator.fit()
    assert (fit.feature_names, fit.n_dropped) == (("x", "kind=a", "kind=b"), 2)
    assert_allclose(fit.theta, lstsq(np.c_[table.x, table.kind == "a", table.kind == "b"], table.y))


def test_a_merge_never_pairs_different_columns(rng):
    table = pd.DataFrame(rng.normal(size=(30, 3)), columns=["a", "b", "y"])
    first, second = Accumulator().update(table[:10], "y"), Accumulator().update(table[10:][["b", "y", "a"]], "y")
    with pytest.raises(ValueError, match="columns differ"):
        first.merge(second)


@pytest.mark.parametrize("fits_every", [1, 7, 1000])
@pytest.mark.parametrize("n", [10, 35, 36, 200])  # rows wait until there are 36
def test_one_row_at_a_time(rng, n, fits_every):
    X = np.c_[1.7e9 + rng.normal(size=n), np.eye(3)[np.arange(n) % 3], np.full(n, 0.1), rng.normal(size=(n, 2))]
    y, w, row = X[:, 1] + X[:, 5] + rng.normal(size=n), rng.choice([1, 2.5], n), np.empty((1, 7))
    accumulator = Accumulator().update(X[:1], y[:1], [0])
    for i in range(n):
        row[:] = X[i]  # the caller may reuse its array
        accumulator.update(row, y[i : i + 1], w[i : i + 1])
        if (i + 1) % fits_every == 0:
            accumulator.fit()
    assert X[-1, 5].tobytes() not in pickle.dumps(accumulator)
    fit = accumulator.fit()
    assert (accumulator.n_rows, fit.rank) == (n, 6)
    assert_allclose(fit.coef, lstsq(X - [1.7e9, 0, 0, 0, 0.1, 0, 0], y, w)[1:], atol=1e-10)
