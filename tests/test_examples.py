"""Worked examples with independently computed answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import noisy_line
from sklearn.datasets import load_iris

import fastgd


def test_noisy_line():
    x, y = noisy_line()
    fit = fastgd.fit(x, y)
    assert_allclose([*fit.theta, fit.cost], [7.1620958770, 4.0997425933, 3.5908346], rtol=2e-8)
    assert_allclose(fastgd.fit(x, y, method="gd").cost, 5.1846311, rtol=2e-8)
    assert_allclose(fastgd.fit(x, y, method="gd", schedule="inverse").cost, 64.130208, rtol=2e-8)


def test_noisy_line_by_degree():
    x, y = noisy_line()
    largest = [np.abs(fastgd.fit(x, y, features=fastgd.Polynomial(p)).theta).max() for p in range(1, 10)]
    assert_allclose(
        largest, [7.16210, 8.25171, 7.18350, 19.9198, 107.207, 205.969, 1381.68, 3678.83, 19267.8], rtol=5e-6
    )


@pytest.mark.parametrize(("degree", "lr", "limit"), [(1, 0.2, 0.16679), (2, 0.011, 0.010371), (3, None, 5.4e-4)])
def test_noisy_line_stable_rates(degree, lr, limit):
    with pytest.raises(fastgd.DivergenceError) as caught:
        fastgd.fit(*noisy_line(), method="gd", lr=lr, features=fastgd.Polynomial(degree))
    assert_allclose(caught.value.stable_lr, limit, rtol=1e-4 if degree < 3 else 1e-2)


def test_overdetermined_system():
    x0 = [0.11, 0.01, 0.98, 0.12, 0.98, 0.85, 0.03, 0.55, 0.49, 0.99, 0.02, 0.31, 0.55, 0.87, 0.63]
    x1 = [0.09, 0.02, 0.91, 0.21, 0.99, 0.87, 0.14, 0.45, 0.51, 0.01, 0.89, 0.47, 0.29, 0.76, 0.24]
    y = [-0.80, -0.97, 0.89, -0.67, 0.97, 0.72, -0.83, 0.00, 0.00, 0.00, -0.09, -0.22, -0.16, 0.63, 0.37]
    assert_allclose(
        fastgd.fit(np.c_[x0, x1], y).theta, [-0.9581693627436, 1.0766176144525, 0.8976167166284], rtol=1e-12
    )


@pytest.mark.parametrize("engine", ["numba", "numpy", "autograd", "gram"])
def test_food_truck(reference, engine):
    x, y = np.loadtxt(reference / "course/ex1data1.txt", delimiter=",").T
    assert_allclose(fastgd.cost(x, y, [[0, 0], [-1, 2]]), [32.0727338775, 54.2424550820], rtol=1e-11)
    fit = fastgd.fit(x, y, method="gd", n_iter=1500, engine=engine)
    assert_allclose([*fit.theta, fit.predict(3.5)], [-3.6302914394, 1.1663623503, 0.451976786770], rtol=1e-10)
    assert fit.converged is False
    assert_allclose(fastgd.fit(x, y).theta, [-3.8957808783, 1.1930336442], rtol=1e-10)
    with pytest.raises(fastgd.DivergenceError, match=r"0\.0243239"):
        fastgd.fit(x, y, method="gd", lr=0.025, engine=engine)


@pytest.mark.parametrize("options", [{}, {"method": "gd", "lr": "auto", "scale": "standard", "tol": 1e-12}])
def test_house_prices(reference, options):
    table = np.loadtxt(reference / "course/ex1data2.txt", delimiter=",")
    fit = fastgd.fit(table[:, :2], table[:, 2], **options)
    assert_allclose(
        [*fit.theta, fit.predict([1650, 3])], [89597.9095428, 139.210674018, -8738.01911233, 293081.464335], rtol=1e-9
    )
    with pytest.raises(fastgd.DivergenceError):
        fastgd.fit(table[:, :2], table[:, 2], method="gd")


def test_gaussian_basis_on_iris():
    X, y = load_iris().data[:, :3], load_iris().data[:, 3]
    basis = fastgd.GaussianBasis(np.linspace([1.4, 1.4, 1.3], [5.1, 4.9, 4.7], 10), 10)
    outputs = basis.transform(X)
    corners = [0.00081185, 0.00100599, 0.00119015, 0.00154612, 0.00161495, 0.00161053]
    assert_allclose(np.r_[outputs[0, :3], outputs[-1, -3:]], corners, atol=5e-9, rtol=0)
    fit = fastgd.fit(X, y, features=basis, ridge=0.001, fit_intercept=False)
    weights = [3.04661879, 8.98364452, 17.87352659, 29.86144389, 44.59162487]
    weights += [61.12887842, 78.01047234, 93.44289728, 105.61212037, 113.03406275]
    assert_allclose(fit.coef, weights, atol=5e-9, rtol=0)
    predictions = [0.72174704, 0.71462572, 0.72048698, 0.72763469, 0.76905279]
    assert_allclose(fit.predict(X)[[0, 1, 2, -2, -1]], predictions, atol=5e-9, rtol=0)
    assert_allclose([fit.mse, fit.score(X, y)], [0.890903, -0.543671], atol=5e-7, rtol=0)
