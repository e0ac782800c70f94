"""Every exact route gives the least squares answer, to the digits promised."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import EXACT, conditioned, exact, lstsq, problem, scaled_error, with_ones

import fastgd


@pytest.mark.parametrize("method", [*EXACT, "cg"])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("ridge", "weighted", "k"), [(0, False, None), (2.5, True, None), (0, True, 3), (7, False, 6)])
def test_methods_agree_with_lstsq(rng, method, fit_intercept, ridge, weighted, k):
    X, y = problem(rng, 70, 5, k)
    w = rng.uniform(0, 3, 70) if weighted else np.ones(70)
    options = {"sample_weight": w if weighted else None, "ridge": ridge, "fit_intercept": fit_intercept}
    fit = fastgd.fit(X, y, method=method, **options)
    assert_allclose(fit.theta, lstsq(X, y, **options), rtol=1e-9)
    rss = w @ (X @ fit.coef + fit.intercept - y) ** 2
    assert_allclose([fit.rss, fit.mse], [rss, rss / w.sum()], rtol=1e-12)
    assert_allclose(fit.cost, (rss + ridge * np.sum(fit.coef**2, axis=0)) / (2 * w.sum()), rtol=1e-12)
    assert fit.method == ("normal" if method == "auto" else method)
    assert fit.converged is True


@pytest.mark.parametrize(("n", "d"), [(3_000_000, 1), (40_000, 7), (9000, 49), (5000, 100), (2000, 260), (1500, 330)])
@pytest.mark.parametrize("method", ["auto", "normal", "qr"])
def test_every_route_at_size(rng, n, d, method):
    X, y = problem(rng, n, d)
    w = rng.uniform(0.5, 2, n)
    for options in ({}, {"sample_weight": w, "ridge": 3.0}, {"fit_intercept": False}):
        fit, truth = fastgd.fit(X, y, method=method, **options), lstsq(X, y, **options)
        assert np.linalg.norm(fit.theta - truth) < 1e-12 * np.linalg.norm(truth)
        assert_allclose(fit.rss, np.sum(options.get("sample_weight", 1) * (fit.predict(X) - y) ** 2), rtol=1e-9)
    assert_allclose(fastgd.fit(X, y).r2, 1 - np.var(with_ones(X) @ lstsq(X, y) - y) / y.var(), rtol=1e-11)


@pytest.mark.parametrize("condition", [1, 30, 1e3, 1e5, 1e8])
@pytest.mark.parametrize("noise", [0, 1e-8, 10])
@pytest.mark.parametrize("repeats", [1, 3000])
def test_twelve_digits(rng, condition, noise, repeats):
    """Repeating the rows leaves the exact answer as it is, and takes the fit past free refinement."""
    X = (conditioned(rng, 90, 6, condition) + 0.3) * 10.0 ** rng.integers(-6, 6, 6)
    y = X @ (rng.normal(size=6) / X.std(axis=0)) + 1 + noise * rng.normal(size=90)
    w = rng.uniform(0.1, 5, 90)
    for weights in (None, w):
        many = None if weights is None else np.repeat(weights, repeats)
        fit = fastgd.fit(np.repeat(X, repeats, axis=0), np.repeat(y, repeats), sample_weight=many)
        assert scaled_error(fit.theta, exact(X, y, weights), X) < 1e-12


@pytest.mark.parametrize("condition", [1, 5, 100, 1e4])
def test_twelve_digits_with_many_columns(rng, condition):
    """Whole numbers make y exact, so that θ is known."""
    X = np.round(conditioned(rng, 4000, 120, condition) * 2**20)
    theta = rng.integers(-9, 9, 121).astype(float)
    noise = rng.integers(-(2**20), 2**20, 4000)
    fit = fastgd.fit(np.vstack([X, X]), np.r_[with_ones(X) @ theta + noise, with_ones(X) @ theta - noise])
    assert scaled_error(fit.theta, theta, X) < 1e-12


@pytest.mark.parametrize("condition", [1e10, 1e12, 1e15])
def test_fitted_values_beyond_the_limit(rng, condition):
    X = conditioned(rng, 80, 5, condition)
    y = X @ rng.normal(size=5) + 1
    peer = np.linalg.norm(with_ones(X) @ np.linalg.lstsq(with_ones(X), y)[0] - y)
    assert np.linalg.norm(fastgd.fit(X, y).predict(X) - y) <= 10 * peer


def test_ridge_is_refined_too(rng):
    X = conditioned(rng, 50, 4, 1e7)
    y = rng.normal(size=50)
    assert scaled_error(fastgd.fit(X, y, ridge=1e-13).theta, exact(X, y, ridge=1e-13), X) < 1e-13


def test_normal_hands_over_and_says_so(rng):
    X, y = conditioned(rng, 80, 4, 1e7), rng.normal(size=80)
    assert fastgd.fit(X, y, method="normal").method == "qr"
    assert fastgd.fit(X[:, [0, 0, 1]], y, method="normal").method == "svd"


@pytest.mark.parametrize("x_unit", [1e-150, 1, 1e150])
@pytest.mark.parametrize("y_unit", [1e-150, 1e150])
@pytest.mark.parametrize("method", [*EXACT, "cg"])
def test_extreme_magnitudes(rng, x_unit, y_unit, method):
    X, y = problem(rng)
    plain, fit = fastgd.fit(X, y), fastgd.fit(X * x_unit, y * y_unit, method=method)
    assert_allclose(fit.coef, lstsq(X, y)[1:] * y_unit / x_unit, rtol=1e-9)
    assert_allclose(fit.r2, plain.r2, rtol=1e-12)
    if method != "cg":
        assert_allclose(fit.tvalues, plain.tvalues, rtol=1e-9)


@pytest.mark.parametrize("size", [1e-160, 1e160])
def test_extremes_that_sampling_misses(rng, size):
    X, y = problem(rng, 400)
    X[:, 1] = 0
    X[[0, 1], 1] = size, -2 * size
    assert scaled_error(fastgd.fit(X, y).theta, exact(X, y), X) < 1e-14


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_of_the_weights_is_free(rng, unit):
    X, y = problem(rng)
    w = rng.uniform(1, 2, 60)
    assert_allclose(fastgd.fit(X, y, sample_weight=w * unit).theta, lstsq(X, y, w), rtol=1e-12)


@pytest.mark.parametrize(("n", "d"), [(50_000, 3), (4000, 100)])
def test_a_close_fit_keeps_its_residual(rng, n, d):
    X = rng.normal(size=(n, d))
    y = X.sum(axis=1) + 1e-9 * rng.normal(size=n)
    assert_allclose(fastgd.fit(X, y).rss, np.linalg.lstsq(with_ones(X), y)[1][0], rtol=1e-6)


NIST = "Norris Pontius NoInt1 NoInt2 Filip Longley Wampler1 Wampler2 Wampler3 Wampler4 Wampler5"


@pytest.mark.parametrize("name", NIST.split())
@pytest.mark.parametrize("method", EXACT)
def test_nist(reference, name, method):
    certified = json.loads((reference / "nist/certified.json").read_text())[name]
    table = np.loadtxt(reference / "nist" / certified["file"], delimiter=",", skiprows=1)
    X, y, degree = table[:, 1:], table[:, 0], certified["degree"]
    theta, stderr = (np.array(certified[key], float) for key in ("coefficients", "coefficient_sd"))
    options = {"method": method, "fit_intercept": certified["intercept"]}
    fit = fastgd.fit(X, y, features=degree and fastgd.Polynomial(degree), **options)
    assert_allclose(fit.theta, theta, rtol=1e-13)
    assert_allclose(fit.stderr, stderr, rtol=1e-7, atol=0 if stderr.any() else 1e-7)
    assert_allclose(fit.r2, float(certified["r_squared"]), rtol=1e-11)
    if degree:
        rounded = fastgd.fit(X ** np.arange(1, degree + 1), y, **options)
        assert_allclose(rounded.theta, theta, rtol=1e-7 if name == "Filip" else 1e-13)


@pytest.mark.parametrize(("ratio", "noise"), [(1, 0), (10, 0), (1, 1), (1, 100), (1, 10_000)])
@pytest.mark.parametrize("method", EXACT)
def test_wampler_polynomials(ratio, noise, method):
    """Quintics on 0 to 20, after Wampler's five sets. Sixth differences are orthogonal to them, so θ is known."""
    x, theta = np.arange(21), float(ratio) ** -np.arange(6)
    residual = noise * np.diff(np.pad(32 * (-1) ** np.arange(15), 6), 6)
    y = np.polyval(ratio ** np.arange(6), x) / ratio**5 + residual
    for X, features in ((x, fastgd.Polynomial(5)), (x[:, None] ** np.arange(1, 6), None)):
        fit = fastgd.fit(X, y, features=features, method=method)
        assert_allclose(fit.theta, theta, rtol=1e-13)
        assert_allclose(fit.rss, residual @ residual, rtol=1e-12, atol=1e-20)


@pytest.mark.parametrize("d", [100, 500])
def test_two_valued_columns_whose_rounding_does_not_cancel(rng, d):
    X = (rng.normal(size=(20_000, d)) > 1) * 0.1
    y = X @ rng.uniform(1, 2, d) + 0.03 * rng.normal(size=20_000)
    fit, careful = fastgd.fit(X, y), fastgd.fit(X, y, method="qr")
    assert scaled_error(fit.theta, lstsq(X, y), X) < 5e-13
    assert_allclose(fit.stderr, careful.stderr, rtol=1e-5)


def neighbours(rng, n, d, correlation):
    columns = rng.normal(size=(d, n))
    for j in range(1, d):
        columns[j] = correlation * columns[j - 1] + np.sqrt(1 - correlation**2) * columns[j]
    return columns.T


@pytest.mark.parametrize("correlation", [0.5, 0.9, 0.97, 0.995])  # float32 sums serve the first of these
@pytest.mark.parametrize("kind", ["normal", "two-valued", "rounded", "skewed", "one collinear"])
@pytest.mark.parametrize("order", "CF")
def test_correlated_columns_keep_their_digits(rng, correlation, kind, order):
    X = neighbours(rng, 4000, 180, correlation)
    X = {"two-valued": (X > 0.5) * 0.1, "rounded": X.round() / 3 + 7, "skewed": np.exp(X)}.get(kind, X)
    y, w = X @ rng.normal(size=180) + rng.normal(size=4000), rng.choice([0, 1, 2], 4000)
    X[:, -1] = X[:, 0] + X[:, 1] if kind == "one collinear" else X[:, -1]
    fit, careful = (fastgd.fit(np.asarray(X, order=order), y, sample_weight=w, method=m) for m in ("auto", "qr"))
    assert scaled_error(fit.theta, lstsq(X, y, w), X) < 1e-12
    assert_allclose(fit.stderr, careful.stderr, rtol=5e-6)
    assert_allclose(fit.rss, careful.rss, rtol=1e-10)


@pytest.mark.parametrize("ridge", [0, 1e-9, 1e-4, 1e-2])
@pytest.mark.parametrize("gap", [0, 1e-7])
def test_wide_data_with_rows_that_depend_on_others(rng, ridge, gap):
    X, y = problem(rng, 20, 300)
    X[7], X[9] = X[0] + gap * rng.normal(size=300), (X[1] + X[2]) / 2
    fit = fastgd.fit(X, y, ridge=ridge)
    assert fit.rank == (None if ridge else 19 if gap else 18)
    assert scaled_error(fit.theta, lstsq(X, y, ridge=ridge), X) < (1e-6 if gap else 1e-12)


@pytest.mark.parametrize("shape", [(10, 30), (26, 30)], ids=str)
def test_a_timestamp_among_more_columns_than_rows(rng, shape):
    for _ in range(60):
        X, y = problem(rng, *shape)
        X[:, 0] = np.arange(len(y))
        expected = lstsq(X, y)[1:]
        X[:, 0] += 1.7e12
        assert_allclose(fastgd.fit(X, y).coef, expected, atol=1e-11)


@pytest.mark.parametrize(("unit", "weights"), [(0, None), (1, [0, 0, 1, 0, 0]), (1e-150, None)])
def test_a_wide_ridge_with_nothing_to_fit(rng, unit, weights):
    X, y = rng.normal(size=(5, 201)) * unit, np.arange(5.0)
    expected = np.r_[2, (y - 2) @ X / 1e12 * (weights is None)]
    assert_allclose(fastgd.fit(X, y, ridge=1e12, sample_weight=weights).theta, expected, rtol=1e-10)


@pytest.mark.parametrize("n", [199_999, 200_000])  # from which a kernel predicts for few columns
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8])
def test_predictions_for_long_thin_arrays(rng, n, dtype):
    X = (rng.normal(size=(n, 2)) * 10).astype(dtype)
    fit = fastgd.fit(X[:50], rng.normal(size=(50, 2)))
    assert_allclose(fit.predict(X), X.astype(float) @ fit.theta[1:] + fit.theta[0], atol=1e-13)
    if dtype != np.int8:
        X[-1, 1] = np.nan
        with pytest.raises(ValueError, match="NaN"):
            fit.predict(X)
