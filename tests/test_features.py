"""Polynomial and Gaussian feature maps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import EXACT, exact, lstsq, problem
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris

import fastgd
from fastgd import GaussianBasis, Polynomial


def test_polynomial_layout():
    assert_array_equal(Polynomial(2, include_bias=True).transform([2, 3]), [1, 2, 3, 4, 9])
    assert_array_equal(Polynomial(3).transform(np.array([[3000]], np.int32)), [[3e3, 9e6, 27e9]])
    fit = fastgd.fit([[1, 2], [3, 5]], [1, 2], features=Polynomial(2))
    assert fit.feature_names == ("x0", "x1", "x0^2", "x1^2")


@pytest.mark.parametrize("bias", [True, False])
def test_a_mix_up_of_sample_and_column_is_explained(bias):
    x = np.arange(10.0)
    with pytest.raises(ValueError, match=r"x\[:, None\]"):
        fastgd.fit(Polynomial(2, bias).transform(x), x)


@pytest.mark.parametrize("method", [*EXACT, "cg", "gd"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_bias_column_gives_one_intercept(rng, method, fit_intercept):
    X, y = problem(rng, d=2)
    options = {"lr": "auto", "scale": "standard", "tol": 1e-11} if method == "gd" else {}
    fit = fastgd.fit(X, y, features=Polynomial(2, True), method=method, fit_intercept=fit_intercept, **options)
    theta = lstsq(np.c_[X, X**2], y)
    assert_allclose(fit.theta, theta, rtol=1e-7)
    assert_allclose(fit.predict(X), np.c_[X, X**2] @ theta[1:] + theta[0], atol=1e-7)


@pytest.mark.parametrize("repeats", [1, 500])
def test_powers_are_not_rounded(rng, repeats):
    x = rng.uniform(-9, -3, 80)
    y = np.sin(x) + 0.01 * rng.normal(size=80)
    fit = fastgd.fit(np.tile(x, repeats), np.tile(y, repeats), features=Polynomial(10))
    assert_allclose(fit.theta, exact(x, y, degree=10), rtol=1e-13 if repeats == 1 else 1e-12)


def test_limits_are_named():
    with pytest.raises(ValueError, match=r"degree 1,000,000 needs .* GB.*Lower the degree"):
        fastgd.fit([1, 2], [1, 2], features=Polynomial(10**6))
    with pytest.raises(ValueError, match="overflows float64 at row 1"):
        fastgd.fit([1, 1e100], [1, 2], features=Polynomial(4))
    with pytest.raises(ValueError, match="X has infinity at row 0, column 1"):
        GaussianBasis([[0, 0]], 1).transform([[1, np.inf]])
    with pytest.raises(ValueError, match="X has 3 columns, but the centers have 2"):
        GaussianBasis([[0, 0]], 1).transform([1, 2, 3])
    with pytest.raises(ValueError, match="only 2 distinct rows"):
        GaussianBasis.from_data([1, 1, 2], 3)
    for make in (lambda: Polynomial(0), lambda: GaussianBasis([[0]], 0), lambda: GaussianBasis([[np.nan]], 1)):
        with pytest.raises(ValueError, match=r"degree|variance|centers"):
            make()


@pytest.mark.parametrize(("n", "offset"), [(7, 0), (30_000, 1e9)])
def test_gaussians_equal_scipy(rng, n, offset):
    X, centres = rng.normal(size=(n, 3)) + offset, rng.normal(size=(6, 3)) + offset
    expected = np.transpose([multivariate_normal(centre, 0.7).pdf(X) for centre in centres])
    assert_allclose(GaussianBasis(centres, 0.7).transform(X), expected, rtol=1e-13)
    assert_allclose(GaussianBasis(centres, 0.7).transform(X[0]), expected[0], rtol=1e-13)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("unit", [1, 1e-6])
def test_from_data_fits_iris_untuned(seed, unit):
    table = np.random.default_rng(seed).permutation(load_iris().data)
    train, test = table[:105] * unit, table[105:] * unit
    fit = fastgd.fit(train[:, :3], train[:, 3], features=GaussianBasis.from_data(train[:, :3], 10))
    assert fit.score(test[:, :3], test[:, 3]) > 0.9


def test_from_data_in_100_dimensions(rng):
    X = rng.normal(size=(400, 100)) * 1000
    outputs = GaussianBasis.from_data(X, 10).transform(X)
    assert outputs.min() > 0.01
    assert np.linalg.matrix_rank(outputs) == 10


def test_float32_rounding_is_no_noise_between_powers(rng):
    years = np.arange(1950, 2026, dtype=np.float32)
    y = (years - 1990.0) ** 3 + rng.normal(size=76)
    assert_allclose(fastgd.fit(years, y, features=Polynomial(3)).theta, exact(years, y, degree=3), rtol=1e-12)
    a, b = rng.normal(size=(2, 76)).astype(np.float32)
    assert fastgd.fit(np.c_[a, b, a + b], y, features=Polynomial(2)).collinear == ("x0", "x1", "x2")
