"""Momentum: its iterates, what "auto" achieves, and the verdict on divergence."""

import functools
import itertools

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import lstsq, problem, with_ones
from scipy.sparse import csr_array

import fastgd
from fastgd.cli.main import main
from fastgd.descent import driver
from fastgd.solvers import route

gd = functools.partial(fastgd.fit, method="gd")
tuned = functools.partial(gd, lr="auto", momentum="auto", tol=1e-8)


@pytest.fixture(params=["summary", "passes"])
def landscape(request, monkeypatch):
    if request.param == "passes":
        monkeypatch.setattr(route, "factor_work", lambda *_: np.inf)


def heavy_ball(X, y, rates, momentum, batch_size=None):
    """θ after each step, by the rule of PyTorch's SGD, with the rows in order."""
    A, size = with_ones(X), batch_size or len(y)
    theta, velocity = np.zeros(A.shape[1]), np.zeros(A.shape[1])
    path = [theta]
    for rate, first in zip(rates, itertools.cycle(range(0, len(y), size))):
        rows, targets = A[first : first + size], y[first : first + size]
        velocity = momentum * velocity + rows.T @ (rows @ theta - targets) / len(rows)
        theta = theta - rate * velocity
        path.append(theta)
    return np.array(path)


def valley(rng, kappa, n=80, d=6):
    """Centred columns whose Hessian, with the intercept, has eigenvalues from 1 / kappa to 1."""
    basis = np.linalg.qr(with_ones(rng.normal(size=(n, d))))[0][:, 1:] * np.sqrt(n)
    rotation = np.linalg.qr(rng.normal(size=(d, d)))[0]
    X = basis * np.geomspace(1, kappa**-0.5, d) @ rotation
    return X, 3 + basis.sum(axis=1) + 0.1 * rng.normal(size=n)


def spectrum(A, weights=None, ridge=0.0):
    """The Hessian's eigenvalues above zero, ascending."""
    weights = np.ones(len(A)) if weights is None else weights
    hessian = (A.T * weights @ A + ridge * np.diag(np.arange(A.shape[1]) > 0)) / weights.sum()
    eigenvalues = np.linalg.eigvalsh(hessian)
    return eigenvalues[eigenvalues > 1e-13 * eigenvalues[-1]]


@pytest.mark.parametrize(
    ("engine", "batch_size"),
    [("gram", None), *itertools.product(["numba", "python", "numpy", "autograd"], [None, 1, 7])],
)
def test_iterates_carry_the_velocity_across_spans(rng, monkeypatch, engine, batch_size):
    monkeypatch.setattr(driver, "_FIRST_SPAN_WORK", 1)
    X, y = problem(rng)
    options = {"engine": engine, "batch_size": batch_size, "shuffle": False, "history": True}
    fit = gd(X, y, lr=0.01, momentum=0.8, schedule="inverse", n_iter=40, **options)
    assert_allclose(fit.history.theta, heavy_ball(X, y, 0.01 / np.arange(1, 41), 0.8, batch_size), atol=1e-12)


@pytest.mark.parametrize("kappa", [1, 1.5, 4, 30, 1e3, 1e5])
def test_auto_converges_in_thirty_root_kappa_steps(rng, landscape, kappa):
    X, y = valley(rng, kappa)
    fit = tuned(X, y, history=True)
    gaps = np.linalg.norm((fit.history.theta[-2:] - lstsq(X, y)) @ with_ones(X).T, axis=1)
    assert gaps[1] <= 1e-8 * np.linalg.norm(y - y.mean()) < gaps[0]
    assert fit.n_iter <= 30 * np.sqrt(kappa)


def test_auto_in_the_narrowest_valley_and_on_dask(rng):
    assert tuned(*valley(rng, 1e8)).n_iter <= 30 * 1e4
    X, y = valley(rng, 1e4)
    assert tuned(da.from_array(X, (30, -1)), da.from_array(y, 30)).n_iter == tuned(X, y).n_iter


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("case", ["collinear", "wide", "weights", "ridge", "no intercept", "scale"])
def test_auto_follows_the_nonzero_spectrum(rng, landscape, form, case):
    X, y = valley(rng, 1e3)
    X = np.c_[X, X[:, 0] - X[:, 1], np.full(80, 0.3), np.zeros(80)]
    if case == "wide":
        X, y = X[:5], y[:5]
    weights = rng.lognormal(size=len(y))
    options, eigenvalues = {
        "weights": ({"sample_weight": weights}, spectrum(with_ones(X), weights)),
        "ridge": ({"ridge": 0.05}, spectrum(with_ones(X), ridge=0.05)),
        "no intercept": ({"fit_intercept": False}, spectrum(X)),
        "scale": ({"scale": "standard"}, spectrum(with_ones(X[:, :7] / X[:, :7].std(axis=0)))),
    }.get(case, ({}, spectrum(with_ones(X))))
    fit = tuned(form(X), y, **options)
    assert fit.converged
    assert fit.n_iter <= 30 * np.sqrt(eigenvalues[-1] / eigenvalues[0])


@pytest.mark.parametrize("given", [{"lr": 0.2}, {"lr": 3.5}, {"momentum": 0.9}])
def test_one_auto_beside_a_given_value_beats_plain_descent(rng, landscape, given):
    X, y = valley(rng, 1e3)
    assert tuned(X, y, **given).n_iter < tuned(X, y, momentum=0).n_iter / 5


@pytest.mark.parametrize("n_iter", [1, 10, 100, 1000])
def test_a_short_auto_run_does_not_end_in_mid_swing(rng, landscape, n_iter):
    X, y = valley(rng, 1e8)
    assert tuned(X, y, tol=None, n_iter=n_iter).cost <= 1.001 * gd(X, y, lr="auto", n_iter=n_iter).cost


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_auto_takes_as_many_steps_in_any_units(rng, landscape, unit):
    X, y = valley(rng, 100)
    assert tuned(X * unit, y, fit_intercept=False).n_iter == tuned(X, y, fit_intercept=False).n_iter


@pytest.mark.parametrize("n_iter", [5, 20, 100])
def test_auto_keeps_a_high_rate_stable_in_a_short_run(rng, n_iter):
    X, y = valley(rng, 100)
    assert np.abs(gd(X, y, lr=3.3, momentum="auto", n_iter=n_iter).theta).max() < 100


def test_auto_on_a_flat_landscape(landscape):
    assert not gd(np.zeros((9, 2)), np.arange(9.0), lr="auto", momentum="auto", fit_intercept=False).theta.any()


@pytest.mark.parametrize("momentum", [0.3, 0.9, 0.99])
def test_the_stable_rate_is_the_limit(rng, landscape, momentum):
    X, y = problem(rng)
    limit = 2 * (1 + momentum) / spectrum(with_ones(X))[-1]
    with pytest.raises(fastgd.DivergenceError, match=f"momentum={momentum}.* this momentum is {limit:.6g}") as caught:
        gd(X, y, lr=1.001 * limit, momentum=momentum, n_iter=3000)
    assert_allclose(caught.value.stable_lr, limit, rtol=1e-6)
    assert gd(X, y, lr=0.99 * limit, momentum=momentum, tol=1e-6).converged


def test_overflow_is_found_at_its_step(rng):
    X, y = problem(rng)
    with pytest.raises(fastgd.DivergenceError, match="overflowed") as caught:
        gd(X, y, lr=30.0, momentum=0.9, n_iter=5000)
    last = caught.value.fit.theta
    assert np.abs(last).max() > 1e300
    assert_allclose(last, heavy_ball(X, y, [30.0] * (caught.value.step - 1), 0.9)[-1], rtol=1e-9)


@pytest.mark.parametrize("options", [{}, {"schedule": lambda t: float(t > 4)}, {"batch_size": 2000}])
def test_a_stable_overshoot_is_not_divergence(rng, landscape, options):
    X, y = valley(rng, 100, n=4000)
    costs = [gd(X, y, lr=3.75, momentum=0.9, n_iter=n_iter, **options).cost for n_iter in range(12)]
    assert max(costs) > 10 * costs[0]


def test_a_schedule_that_resonates_is_divergence(rng):
    X, y = valley(rng, 1)
    with pytest.raises(fastgd.DivergenceError):
        gd(X, y, lr=3.0, momentum=0.9, schedule=lambda t: 1 if t % 2 else 0.3)


@pytest.mark.parametrize("momentum", [0.5, 0.97, "auto"])
@pytest.mark.parametrize("batch_size", [1, 4, 33])
@pytest.mark.parametrize("shuffle", [True, False])
def test_mini_batch_rates_are_stable(rng, momentum, batch_size, shuffle):
    X = np.sort(rng.standard_t(2, (100, 4)) * 30, axis=0)
    y = X.sum(axis=1) + rng.normal(size=100)
    options = {"batch_size": batch_size, "shuffle": shuffle, "momentum": momentum}
    with pytest.raises(fastgd.DivergenceError) as caught:
        gd(X, y, lr=1.0, **options)
    for lr in (caught.value.stable_lr, "auto"):
        assert gd(X, y, lr=lr, epochs=1000, **options).r2 > 0.9


def test_rows_in_order_do_not_resonate():
    for half in range(2, 30, 3):
        x = np.repeat([1.0, 0.0], half)
        options = {"batch_size": 1, "shuffle": False, "momentum": 0.97, "fit_intercept": False}
        assert_allclose(gd(x, 2 * x, lr="auto", n_iter=20_000, **options).theta, 2)


def test_auto_speeds_large_batches_up(rng, landscape):
    X, y = valley(rng, 1e3, n=4000)
    options = {"lr": "auto", "batch_size": 500, "epochs": 100}
    assert gd(X, y, momentum="auto", **options).cost < gd(X, y, **options).cost / 3


@pytest.mark.parametrize("momentum", [1, -0.1, np.nan, "fast", True, [0.5]])
def test_a_bad_momentum_is_refused(momentum):
    with pytest.raises((ValueError, TypeError), match="momentum must be"):
        gd([1, 2, 3], [3, 5, 7], momentum=momentum)


def test_only_descent_takes_a_momentum():
    for none in (None, 0, 0.0):
        assert_allclose(fastgd.fit([1, 2, 3], [3, 5, 7], momentum=none).theta, [1, 2])
    with pytest.raises(ValueError, match=r'momentum: only.*method="gd"'):
        fastgd.fit([1, 2, 3], [3, 5, 7], momentum=0.9)
    with pytest.raises(ValueError, match='method="gd" with batch_size=1'):
        fastgd.fit([1, 2, 3], [3, 5, 7], method="sgd")


def test_the_estimator_and_the_command(rng, tmp_path, capsys):
    X, y = problem(rng)
    expected = heavy_ball(X, y, [0.01] * 100, 0.5)[-1]
    assert_allclose(fastgd.LinearRegression(method="gd", momentum=0.5).fit(X, y).fit_.theta, expected)
    table, model = str(tmp_path / "table.csv"), str(tmp_path / "model")
    np.savetxt(table, np.c_[X, y], delimiter=",")
    assert main(["fit", table, "--no-header", "--method", "gd", "--momentum", "0.5", "--save", model]) == 0
    assert_allclose(fastgd.load(model).theta, expected)
    assert main(["fit", table, "--no-header", "--method", "sgd"]) != 0
    assert "--method gd with --batch-size 1" in capsys.readouterr().err
