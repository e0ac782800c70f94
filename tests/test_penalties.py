"""Lasso, non-negative and standardised fits, against their optimality conditions and other solvers."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from oracles import conditioned, exact, lstsq, problem
from sklearn import linear_model

import fastgd
from fastgd.solvers.penalised import fit as routes
from fastgd.solvers.penalised import working_set


def assert_optimal(fit, X, y, w=None, is_scaled=True):
    """Each column's correlation with the residual is its price, or no more if its slope is zero."""
    X, w = X.toarray() if scipy.sparse.issparse(X) else np.asarray(X, float), np.ones(len(y)) if w is None else w
    mean = np.average(X, axis=0, weights=w)
    deviation = np.sqrt(np.average((X - mean) ** 2, axis=0, weights=w))
    units = np.where(is_scaled & (deviation > 1e-14 * np.abs(mean)), deviation, 1.0) if fit.standardize else 1.0
    X, y = X - mean * fit.fit_intercept, y - np.average(y, weights=w) * fit.fit_intercept
    pull = (w * (y - X @ fit.coef)) @ X - fit.ridge * units**2 * fit.coef
    price = fit.lasso * w.sum() * units
    idle = np.maximum((pull if fit.nonnegative else np.abs(pull)) - price, 0)
    breach = np.where(fit.coef == 0, idle, np.abs(pull - price * np.sign(fit.coef)))
    assert np.all(breach <= 1e-10 * np.sqrt(w @ X**2) * np.sqrt(w @ y**2))
    assert not fit.nonnegative or fit.coef.min() >= 0
    squares = w @ (y - X @ fit.coef) ** 2 + fit.ridge * np.sum((units * fit.coef) ** 2)
    assert_allclose(fit.cost, squares / 2 / w.sum() + fit.lasso * np.abs(units * fit.coef).sum(), rtol=1e-8, atol=1e-20)


def columns_of_kind(rng, kind, n, d):
    X = rng.normal(size=(n, d))
    if kind == "correlated":
        X = 0.03 * X + rng.normal(size=(n, 1))
    elif kind == "binary":
        X = (X > 1.5).astype(float)
    elif kind == "repeated":
        X[:, 1], X[:, 3], X[:, 4], X[:, 5] = X[:, 0], -X[:, 2], X[:, 0] + X[:, 2], 0.1
    elif kind == "one-hot":
        X[:, :4] = np.eye(4)[np.arange(n) % 4]
    elif kind == "units":
        X = (X + 3) * np.geomspace(1e-3, 1e3, d)
    return X, (X[:, :6] / np.abs(X[:, :6]).max(axis=0).clip(1e-9)) @ [3, 1, -2, 2, 1, 0] + 0.3 * rng.normal(size=n)


KINDS = "plain", "correlated", "binary", "repeated", "one-hot", "units"
MODELS = [
    {"lasso": 0.01},
    {"lasso": 0.002, "standardize": True},
    {"lasso": 0.01, "ridge": 2.0, "fit_intercept": False},
    {"nonnegative": True},
    {"nonnegative": True, "lasso": 0.01, "ridge": 1.0, "standardize": True},
    {"ridge": 3.0, "standardize": True},
]


@pytest.mark.parametrize("shape", [(80, 12), (25, 60)], ids=str)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_every_route_finds_the_same_optimum(rng, monkeypatch, shape, kind, model):
    X, y = columns_of_kind(rng, kind, *shape)
    w = rng.choice([0, 1, 1, 3], len(y))
    fit = fastgd.fit(X, y, sample_weight=w, **model)
    assert_optimal(fit, X, y, w)
    others = [fastgd.Accumulator().update(X[:9], y[:9], w[:9]).update(X[9:], y[9:], w[9:]).fit(**model)]
    monkeypatch.setattr(routes, "summary_pays", lambda problem: False)
    monkeypatch.setattr(working_set, "_FIRST_SIZE", 8)
    others += [fastgd.fit(form, y, sample_weight=w, **model) for form in (X, scipy.sparse.csr_array(X))]
    norms = np.linalg.norm(X, axis=0)
    for other in others:
        assert_allclose(other.coef * norms, fit.coef * norms, atol=2e-7 * np.linalg.norm(y))
        assert_array_equal(other.coef * norms != 0, fit.coef * norms != 0) if not fit.ridge or fit.lasso else None


@pytest.mark.parametrize("d", [180, 1000])
@pytest.mark.parametrize("spread", [0, 2])
@pytest.mark.parametrize(
    "model", [{"lasso": 1e-5}, {"ridge": 1e-3, "nonnegative": True}, {"ridge": 1e13, "nonnegative": True}], ids=str
)
def test_wide_fits_that_all_but_interpolate(rng, d, spread, model):
    X, y = rng.normal(size=(60, d)) * 10 ** rng.uniform(-spread, spread, d), rng.normal(size=60)
    for form in (X, scipy.sparse.csr_array(X)):
        assert_optimal(fastgd.fit(form, y, **model), X, y)


def test_conventions_are_those_of_scikit_learn(rng):
    X, y = problem(rng, 100, 8)
    for ours, theirs in (
        ({"lasso": 0.3}, linear_model.Lasso(0.3, tol=1e-14)),
        ({"lasso": 0.1, "ridge": 10}, linear_model.ElasticNet(0.2, l1_ratio=0.5, tol=1e-14)),
        ({"positive": True}, linear_model.LinearRegression(positive=True)),
    ):
        found = fastgd.LinearRegression(**ours).fit(X[:50], y[:50]).partial_fit(X[50:], y[50:])
        assert_allclose(
            np.r_[found.intercept_, found.coef_], np.r_[theirs.fit(X, y).intercept_, theirs.coef_], atol=1e-9
        )


def test_equal_columns_share_their_slope(rng):
    x = rng.normal(size=50)
    assert_allclose(fastgd.fit(np.c_[x, x, -x], 3 * x, lasso=1e-9).coef, [1, 1, -1], rtol=1e-7)
    assert_allclose(fastgd.fit(np.c_[x, 2 * x, -x], 5 * x, nonnegative=True).coef, [1, 2, 0], rtol=1e-9)
    assert fastgd.fit(np.c_[x, 2 * x], 4 * x, lasso=1e-9).coef[0] == 0


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-12, 1), (1, 1e-12), (1e-12, 1e-12), (1e100, 1e-100)])
def test_units_do_not_matter(rng, x_unit, y_unit):
    X, y = problem(rng, 60, 8)
    scaled = fastgd.fit(X * x_unit, y * y_unit, nonnegative=True).coef * x_unit / y_unit
    assert_allclose(scaled, scipy.optimize.nnls(X - X.mean(axis=0), y - y.mean())[0], rtol=1e-10)
    scaled = fastgd.fit(X * x_unit, y * y_unit, lasso=0.2 * x_unit * y_unit).coef * x_unit / y_unit
    assert_allclose(scaled, fastgd.fit(X, y, lasso=0.2).coef, rtol=1e-10)


@pytest.mark.parametrize("condition", [1e4, 1e7, 1e10])
def test_the_condition_number_is_not_squared(rng, condition):
    X = conditioned(rng, 200, 8, condition)
    y = X @ rng.normal(size=8) + 1e-3 * rng.normal(size=200)
    X *= np.sign(exact(X, y)[1:])  # so that the bounds do not bind
    assert_allclose(fastgd.fit(X, y, nonnegative=True).theta, exact(X, y), rtol=1e-13 * condition)


def test_timestamps_and_powers(rng):
    x = 1.7e12 + 1000.0 * np.arange(300)
    y = np.sin(np.arange(300) / 50) + rng.normal(size=300) / 10
    assert_optimal(fastgd.fit(x, y, lasso=0.01, standardize=True), x[:, None], y)
    year = np.linspace(1950, 2025, 300)
    fit = fastgd.fit(year, y, lasso=1e-5, standardize=True, features=fastgd.Polynomial(5))
    assert_optimal(fit, year[:, None] ** np.arange(1, 6), y)


@pytest.mark.parametrize("d", [200, 201, 3000])
def test_sparse_counts_with_rare_words(rng, d):
    X = scipy.sparse.csr_array((rng.random((150, d)) < 3 / np.arange(5, d + 5)).astype(float))
    y = X @ rng.normal(size=d) + rng.normal(size=150)
    fits = [fastgd.fit(form, y, lasso=0.05, standardize=True) for form in (X, X.toarray())]
    assert_optimal(fits[0], X, y)
    assert_allclose(fits[0].coef, fits[1].coef, atol=1e-8)


@pytest.mark.parametrize("n_levels", [4, 300])
def test_indicators_are_not_standardised(rng, n_levels):
    table = pd.DataFrame({"x": rng.normal(0, 50, 2000), "g": rng.integers(0, n_levels, 2000)})
    table["y"] = table.x / 50 + table.g % 3 + rng.normal(size=2000)
    fit = fastgd.fit("y ~ C(g) + x", table, lasso=0.002, standardize=True)
    X = np.c_[pd.get_dummies(table.g, drop_first=True), table.x]
    assert_optimal(fit, X, table.y.to_numpy(), is_scaled=np.arange(n_levels) == n_levels - 1)


def test_several_targets_and_dask(rng):
    X, y = problem(rng, k=2)
    y = np.c_[y, np.full(60, 2.0)]
    fit = fastgd.fit(da.from_array(X, chunks=(25, 3)), da.from_array(y, chunks=(25, 3)), lasso=0.5)
    assert_allclose(fit.theta.T, [fastgd.fit(X, column, lasso=0.5).theta for column in y.T], atol=1e-12)
    assert_allclose(fit.theta[:, 2], [2, 0, 0, 0], atol=1e-14)
    assert_allclose(fastgd.fit(X, y[:, 0], standardize=True).theta, lstsq(X, y[:, 0]))


@pytest.mark.parametrize(("model", "why"), [({"lasso": 0.1}, "lasso biases"), ({"nonnegative": True}, "cuts")])
def test_no_standard_errors(rng, model, why):
    fit = fastgd.fit(*problem(rng), **model)
    assert fit.stderr is None
    assert why in fit.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lasso": -1}, "lasso must be"),
        ({"lasso": "auto"}, '"cv" or a list'),
        ({"ridge": []}, "at least one"),
        ({"ridge": "cv", "lasso": "cv"}, "Only one"),
        ({"lasso": 1, "method": "gd"}, "route of its own"),
        ({"nonnegative": True, "cov": "HC1"}, "no standard errors"),
        ({"ridge": "cv", "absorb": "g"}, "not built for absorbed"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fastgd.fit(pd.DataFrame({"x": [1, 2, 3], "g": [1, 1, 2], "y": [1, 2, 4]}), "y", **options)
