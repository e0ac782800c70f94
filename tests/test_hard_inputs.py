"""Ordinary data on which least squares tools go wrong, through every path that accepts it."""

import functools

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import EXACT, exact, lstsq, problem, scaled_error, streamed, with_ones
from scipy.sparse import csr_array

import fastgd

DIRECT = {method: functools.partial(fastgd.fit, method=method) for method in EXACT} | {
    "sparse": lambda X, y, **options: fastgd.fit(csr_array(X), y, **options),
    "stream": streamed,
    "dask": lambda X, y, **options: fastgd.fit(da.from_array(X, chunks=(len(X) // 3, 1)), y, **options),
}
ITERATIVE = {
    "cg": functools.partial(fastgd.fit, method="cg"),
    "sparse cg": lambda X, y, **options: fastgd.fit(csr_array(X), y, method="cg", **options),
    "gd": functools.partial(fastgd.fit, method="gd", lr="auto", scale="standard", tol=1e-10),
}
direct = pytest.mark.parametrize("solve", DIRECT.values(), ids=DIRECT)
iterative = pytest.mark.parametrize("solve", ITERATIVE.values(), ids=ITERATIVE)


def revenue_and_rate(rng):
    return np.c_[rng.normal(5e7, 1e7, 200), rng.uniform(size=200)]


def timestamps(rng):
    return 1.7e12 + 1000 * np.arange(300.0)[:, None]


def city_in_float32(rng):
    return rng.normal([40.7, -74.0], 0.05, (3000, 2)).astype(np.float32)


def first_rows_unlike_the_rest(rng):
    return np.vstack([rng.normal(1e6, 1e-3, (40, 2)), rng.normal(size=(1000, 2)) * [1, 1e5]])


def huge_first_row(rng):
    return np.vstack([[1e9, 0.5], rng.normal(size=(500, 2))])


def spanning_scales(rng):
    return rng.normal(size=(300, 6)) * np.logspace(0, 5, 6) * (rng.uniform(size=(300, 6)) < 0.3)


FULL_RANK = revenue_and_rate, timestamps, city_in_float32, first_rows_unlike_the_rest, huge_first_row, spanning_scales


def signal(rng, X):
    X = X.astype(float)
    spread = np.where(X.std(axis=0) > 1e-9, X.std(axis=0), 1)
    return (X - X.mean(axis=0)) / spread @ rng.uniform(1, 2, X.shape[1]) + 5 + 0.1 * rng.normal(size=len(X))


@direct
@pytest.mark.parametrize("make", FULL_RANK)
def test_full_rank(rng, solve, make):
    X = make(rng)
    y = signal(rng, X)
    fit = solve(X, y)
    assert_allclose(fit.theta, exact(X, y), rtol=1e-12)
    assert fit.rank == X.shape[1] + 1


@direct
def test_cubic_in_the_year(rng, solve):
    X = np.arange(1950.0, 2026)[:, None] ** [1, 2, 3]
    y = 1e-4 * (X[:, 0] - 1990) ** 3 + rng.normal(size=76)
    assert scaled_error(solve(X, y).theta, exact(X, y), X) < 1e-10


def all_levels(rng):
    return np.eye(4)[rng.integers(0, 4, 200)]


def constant(rng):
    return np.c_[rng.normal(size=200), np.full(200, 0.1)]


def constant_give_or_take_an_ulp(rng):
    return np.c_[rng.normal(size=200), 0.1 + np.spacing(0.1) * rng.integers(-1, 2, 200)]


def celsius_and_kelvin(rng):
    celsius = rng.normal(15, 8, 200)
    return np.c_[celsius, celsius + 273.15]


def start_duration_end(rng):
    start, duration = rng.uniform(1.7e9, 1.7e9 + 1e5, 200), rng.uniform(0, 3600, 200)
    return np.c_[start, duration, start + duration]


def sum_in_float32(rng):
    a, b = rng.normal(size=(2, 200)).astype(np.float32)
    return np.c_[a, b, a + b]


COLLINEAR = all_levels, constant, constant_give_or_take_an_ulp, celsius_and_kelvin, start_duration_end, sum_in_float32


@direct
@pytest.mark.parametrize("make", COLLINEAR)
def test_collinear(rng, solve, make):
    X = make(rng)
    y = signal(rng, X)
    fit = solve(X, y)
    centred = X - X.mean(axis=0, dtype=float)
    assert_allclose(fit.coef, np.linalg.pinv(centred, rcond=1e-6) @ (y - y.mean()), rtol=1e-6, atol=1e-12)
    assert fit.rank == X.shape[1]
    assert fit.condition == np.inf


@iterative
@pytest.mark.parametrize("make", FULL_RANK + COLLINEAR)
def test_iterative_methods_reach_the_same_fitted_values(rng, solve, make):
    X = make(rng)
    y = signal(rng, X)
    kept = X[:, :-1] if make in COLLINEAR else X
    rounding = 1e-6 if make is sum_in_float32 else 1e-8
    if make is sum_in_float32 and solve is ITERATIVE["gd"]:
        solve = functools.partial(solve, tol=1e-7)  # which direction is noise is itself known to 1e-7
    fit = solve(X, y)
    assert fit.converged
    assert np.std(fit.predict(X) - with_ones(kept) @ exact(kept, y)) < rounding * y.std()
    assert np.abs(fit.coef * X.std(axis=0)).max() < 100


@pytest.mark.parametrize("make", COLLINEAR)
def test_collinear_with_a_million_rows(rng, make):
    X = make(rng)
    y = signal(rng, X)
    fit = fastgd.fit(np.tile(X, (5000, 1)), np.tile(y, 5000))
    assert fit.rank == X.shape[1]
    assert_allclose(fit.coef, fastgd.fit(X, y).coef, rtol=1e-6, atol=1e-12)


@direct
def test_a_dependency_leaves_columns_in_other_units_alone(rng, solve):
    big, small = rng.normal(size=(2, 100)) * [[1e9], [1e-9]]
    y = big * 1e-9 + small * 1e9 + rng.normal(size=100)
    intercept, both, slope = exact(np.c_[big, small], y)
    fit = solve(np.c_[big, small, 2 * big], y)
    assert_allclose(fit.theta, [intercept, both / 5, slope, 2 * both / 5], rtol=1e-9)
    assert fit.collinear == ("x0", "x2")


@direct
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("ridge", [0, 0.5])
@pytest.mark.parametrize(("n", "d"), [(12, 25), (30, 400)])
def test_more_columns_than_rows(rng, solve, fit_intercept, ridge, n, d):
    X, y = problem(rng, n, d)
    options = {"fit_intercept": fit_intercept, "ridge": ridge, "sample_weight": rng.uniform(1, 3, n)}
    assert_allclose(solve(X, y, **options).theta, lstsq(X, y, **options), atol=1e-10)


@direct
def test_rows_of_zero_weight_are_absent(rng, solve):
    X, y = problem(rng, 90)
    w = (np.arange(90) % 3 == 0) & (np.arange(90) > 20)
    X[~w], y[~w] = -9999, -9999
    fit, clean = solve(X, y, sample_weight=w * 1.0), fastgd.fit(X[w], y[w])
    assert_allclose([fit.theta, fit.stderr], [lstsq(X[w], y[w]), clean.stderr], rtol=1e-11)
    assert fit.n_rows == w.sum()


@pytest.mark.parametrize("solve", (DIRECT | ITERATIVE).values(), ids=DIRECT | ITERATIVE)
def test_ridge_spares_the_intercept(rng, solve):
    X, y = problem(rng)
    assert_allclose(solve(X, y + 1000, ridge=30).theta, exact(X, y + 1000, ridge=30), rtol=1e-7)


@direct
def test_a_constant_target_and_a_single_row(rng, solve):
    X, _ = problem(rng)
    assert_allclose(solve(X, np.full(60, 0.1)).theta, [0.1, 0, 0, 0], atol=1e-16)
    assert_allclose(fastgd.fit(X[:1], [4.0]).theta, [4, 0, 0, 0])
