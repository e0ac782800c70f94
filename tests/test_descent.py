"""Gradient descent: the iterates, the verdicts and the history."""

import functools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import descent, lstsq, noisy_line, problem, with_ones
from scipy.sparse import csr_array

import fastgd
from fastgd.descent import driver, steps
from fastgd.kernels.relay import CAN_YIELD
from fastgd.solvers import route
from fastgd.support import threads

gd = functools.partial(fastgd.fit, method="gd")
ENGINES = "numba", "numpy", "autograd"


@pytest.fixture(params=["summary", "passes"])
def landscape(request, monkeypatch):
    """Small problems get a summary. This also runs them as large ones go, on passes over the data."""
    if request.param == "passes":
        monkeypatch.setattr(route, "factor_work", lambda *_: np.inf)


@pytest.mark.parametrize("engine", [*ENGINES, "gram"])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("scale", [None, "standard", "range"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_iterates_follow_the_definition(rng, landscape, engine, form, scale, fit_intercept):
    X, y = problem(rng, 23)
    X[rng.uniform(size=23) < 0.4, 1:] = 0
    w = rng.uniform(500, 5000, 23) * (np.arange(23) != 4)
    for batch_size in [None] if engine == "gram" else [None, 1, 5]:
        for extra, inverse in (({}, False), ({"sample_weight": w, "ridge": 900.0}, True)):
            options = {"batch_size": batch_size, "scale": scale, "fit_intercept": fit_intercept, **extra}
            schedule = "inverse" if inverse else "constant"
            fit = gd(
                form(X), y, lr=0.02, n_iter=30, shuffle=False, engine=engine, history=True, schedule=schedule, **options
            )
            path = descent(X, y, 0.02, 30, inverse=inverse, **options)
            assert_allclose(fit.history.theta, path, atol=1e-12)
            A, weights = with_ones(X) if fit_intercept else X, extra.get("sample_weight", np.ones(23))
            costs = (
                (path @ A.T - y) ** 2 @ weights + extra.get("ridge", 0) * np.sum(path[:, -3:] ** 2, 1)
            ) / weights.sum()
            assert_allclose(fit.history.cost, costs / 2, rtol=1e-10)
            assert (fit.engine, fit.n_iter) == (engine, 30)


@pytest.mark.parametrize("batch_size", [None, 30_000])
def test_threaded_batches(rng, batch_size):
    X, y = problem(rng, 70_000, 40)
    fit = gd(X, y, engine="numba", n_iter=5, batch_size=batch_size, shuffle=False)
    assert_allclose(fit.theta, descent(X, y, 0.01, 5, batch_size)[-1], atol=1e-12)


@pytest.mark.parametrize("engine", [*ENGINES, "gram"])
def test_several_targets_descend_independently(rng, engine):
    X, y = problem(rng, k=3)
    options = {"engine": engine, "batch_size": None if engine == "gram" else 7, "scale": "standard", "history": 10}
    fit = gd(X, y, **options)
    assert fit.history.theta.shape == (11, 4, 3)
    for t in range(3):
        assert_allclose(fit.history.theta[..., t], gd(X, y[:, t], **options).history.theta, atol=1e-12)


def test_each_epoch_takes_every_row_once_in_a_fresh_order():
    """With X = I, a step changes only the slope of its row."""

    def rows(seed):
        fit = gd(np.eye(9), np.ones(9), batch_size=1, epochs=300, lr=1e-3, fit_intercept=False, history=True, seed=seed)
        return np.diff(fit.history.theta, axis=0).argmax(axis=1).reshape(300, 9)

    assert (np.sort(rows(0), axis=1) == np.arange(9)).all()
    assert len(np.unique(rows(0), axis=0)) > 295
    assert np.bincount(rows(0)[:, 0]).min() > 15
    assert_array_equal(rows(1), rows(1))
    assert (rows(0) != rows(2**70)).any()


@pytest.mark.parametrize(
    "options", [{"batch_size": 7, "epochs": 40, "history": 3}, {"lr": 0.1, "tol": 1e-6, "history": True}]
)
def test_results_do_not_depend_on_the_span(rng, monkeypatch, options):
    X, y = problem(rng)
    long = gd(X, y, **options)
    monkeypatch.setattr(driver, "_SPAN_LENGTH", 1)
    monkeypatch.setattr(driver, "_FIRST_SPAN_WORK", 1)
    assert_array_equal(gd(X, y, **options).history.theta, long.history.theta)


def test_schedule_start_epochs_and_thinned_history(rng):
    X, y = problem(rng)
    assert_allclose(gd(X, y, schedule=lambda t: 1 / t).theta, descent(X, y, 0.01, 100, inverse=True)[-1])
    assert gd(X, y, batch_size=25, epochs=4).n_iter == 12
    assert gd(X, y).history is None
    assert_array_equal(gd(X, y, n_iter=25, history=10).history.step, [0, 10, 20])
    for scale in (None, "standard"):
        half = gd(X, y, n_iter=50, scale=scale).theta
        assert_allclose(gd(X, y, n_iter=50, theta0=half, scale=scale).theta, gd(X, y, scale=scale).theta, rtol=1e-12)
        assert_allclose(gd(X, y, n_iter=0, theta0=half, scale=scale).theta, half, rtol=1e-14)


@pytest.mark.parametrize("engine", [*ENGINES, "gram"])
def test_tol_stops_at_the_first_step_that_meets_it(rng, landscape, engine):
    X, y = problem(rng)
    fit = gd(X, y, lr="auto", tol=1e-6, history=True, engine=engine, ridge=2)
    gaps = np.linalg.norm((fit.history.theta - lstsq(X, y, ridge=2)) @ with_ones(X).T, axis=1) / np.linalg.norm(
        y - y.mean()
    )
    assert gaps[-1] <= 1e-6 < gaps[-2]
    assert fit.converged is True
    assert gd(X, y * 1e-4, lr="auto", tol=1e-6, engine=engine, ridge=2).n_iter == fit.n_iter


def test_an_optimum_that_was_not_reached_is_never_claimed(rng, landscape):
    X, y = problem(rng)
    X[:, 0] *= 1e-6  # the gradient is tiny long before the optimum
    fit = gd(X, y, lr=0.1, n_iter=3000)
    assert not fit.converged
    assert "not " in repr(fit)
    assert fit.stderr is None
    with pytest.warns(fastgd.ConvergenceWarning, match="3000 steps"):
        assert gd(X, y, lr=0.1, n_iter=3000, tol=1e-6).converged is False


@pytest.mark.parametrize("engine", [*ENGINES, "gram"])
@pytest.mark.parametrize("n_iter", [5, 3000])
def test_divergence(rng, landscape, engine, n_iter):
    X = np.c_[rng.uniform(40, 300, 50), rng.integers(1, 6, 50)]
    y = X @ [3, 10]
    with pytest.raises(fastgd.DivergenceError, match=r'step \d+.*lr="auto".*scale="standard"') as caught:
        gd(X, y, n_iter=n_iter, engine=engine)
    error = pickle.loads(pickle.dumps(caught.value))
    assert_allclose(error.stable_lr, 2 / np.linalg.eigvalsh(with_ones(X).T @ with_ones(X) / 50)[-1], rtol=1e-6)
    assert error.step == 5 if n_iter == 5 else 115 < error.step < 130
    assert error.fit.converged is False
    assert_allclose(error.fit.history.theta[:6], descent(X, y, 0.01, 5), rtol=1e-9)
    assert np.isfinite(error.fit.theta).all()
    assert "not converged" in error.fit.summary()


@pytest.mark.parametrize("batch_size", [1, 4, 33])
@pytest.mark.parametrize("shuffle", [True, False])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_the_advised_rate_is_stable(rng, landscape, batch_size, shuffle, form):
    X = np.sort(rng.standard_t(2, (100, 4)) * 30, axis=0)
    y = X.sum(axis=1) + rng.normal(size=100)
    options = {"batch_size": batch_size, "shuffle": shuffle, "sample_weight": rng.lognormal(size=100)}
    with pytest.raises(fastgd.DivergenceError, match=f"batch_size={batch_size} ") as caught:
        gd(form(X), y, **options)
    for lr in (caught.value.stable_lr, "auto"):
        assert gd(form(X), y, lr=lr, epochs=100, **options).r2 > 0.9


def test_noise_and_recovery_are_not_divergence(rng):
    x, y = noisy_line()
    best = fastgd.fit(x, y)
    assert best.cost < gd(x, y, batch_size=1, theta0=best.theta).cost
    assert_allclose(gd(x, y, theta0=best.theta).theta, best.theta)
    recovered = gd(x, y, lr=1.0, schedule="inverse", history=True)
    assert recovered.history.cost.max() > 100 * recovered.history.cost[0] > 100 * recovered.cost
    assert gd(x, 2 * x + 1, theta0=[1, 2]).cost < 1e-25


def test_sgd_finds_the_weighted_optimum(rng):
    x = rng.uniform(-1, 1, 200)
    y, w = x**2, np.exp(2 * x)
    fit = gd(x, y, sample_weight=w, batch_size=1, epochs=500, lr=0.05, schedule=lambda t: 1 / (1 + t / 2000))
    assert_allclose(fit.theta, lstsq(x, y, w), atol=0.01)
    assert abs(lstsq(x, y)[1] - fit.coef[0]) > 0.3


@pytest.mark.parametrize("shape", [(), (3,), (20, 30)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_cost_on_a_grid(rng, shape, fit_intercept):
    X, y = problem(rng)
    w, grid = rng.uniform(size=60), rng.normal(size=(*shape, 3 + fit_intercept))
    A = with_ones(X) if fit_intercept else X
    expected = ((grid @ A.T - y) ** 2 @ w + 2 * np.sum(grid[..., -3:] ** 2, axis=-1)) / (2 * w.sum())
    costs = fastgd.cost(X, y, grid, sample_weight=w, ridge=2, fit_intercept=fit_intercept)
    assert np.shape(costs) == shape
    assert_allclose(costs, expected, rtol=1e-11)


def test_cost_of_several_targets(rng):
    X, y = problem(rng, k=2)
    theta = lstsq(X, y)
    assert_allclose(fastgd.cost(X, y, theta), np.mean((with_ones(X) @ theta - y) ** 2, axis=0) / 2)


@pytest.mark.parametrize("engine", ["numba", "gram"])
def test_a_start_at_the_optimum_of_timestamps_is_not_divergence(rng, landscape, engine):
    for _ in range(20):
        x = 1.7e9 + rng.integers(0, 1000, 20)
        y = 0.37 * (x - 1.7e9) + 1e-3 * rng.normal(size=20)
        assert gd(x, y, lr="auto", engine=engine, theta0=fastgd.fit(x, y).theta).r2 > 0.999


def test_a_loose_tol_gives_no_standard_errors(rng):
    X, y = problem(rng)
    for target, tol in ((y, 0.1), (np.full(60, 0.1), 1e-6)):
        fit = gd(X, target, lr="auto", tol=tol)
        assert (fit.converged, fit.pvalues) == (True, None)


@pytest.mark.skipif(not CAN_YIELD, reason="the relay needs sched_yield")
@pytest.mark.parametrize(("n", "d"), [(250_000, 3), (20_000, 60)])
@pytest.mark.parametrize("batch_size", [1, 32])
def test_a_relay_of_two_threads_gives_the_bits_of_one(rng, monkeypatch, n, d, batch_size):
    X, y = problem(rng, n, d)
    options = {"batch_size": batch_size, "n_iter": 60_000 // batch_size, "lr": 1e-3, "history": 7}
    team_sizes = []

    def together(tasks):
        team_sizes.append(len(tasks))
        return threads.together(tasks)

    monkeypatch.setattr(steps, "together", together)
    monkeypatch.setattr(driver, "_SPAN_SECONDS", np.inf)  # spans grow however slow the machine is
    monkeypatch.setattr(threads, "usable_cores", lambda: 2)
    relayed = gd(X, y, **options).history.theta
    assert set(team_sizes) == {2}
    assert_allclose(relayed, gd(X, y, engine="numpy", **options).history.theta, atol=1e-11)
    team_sizes.clear()
    with threads.single_thread():
        assert_array_equal(gd(X, y, **options).history.theta, relayed)
    assert not team_sizes
