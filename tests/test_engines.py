"""Every engine against descent written out from its definition."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import descent, problem, with_ones
from scipy.sparse import csr_array

import fastgd
from fastgd.descent import driver
from fastgd.kernels import loop
from fastgd.kernels.jit import interpreted
from fastgd.support import threads

gd = functools.partial(fastgd.fit, method="gd", history=True)
DATA_ENGINES = "python", "numba", "numpy", "autograd"


@pytest.mark.parametrize("engine", [*DATA_ENGINES, "gram"])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("momentum", [0.0, 0.8])
@pytest.mark.parametrize(
    ("scale", "fit_intercept"), [(None, True), (None, False), ("standard", True), ("range", False)]
)
def test_iterates_follow_the_definition(rng, engine, form, momentum, scale, fit_intercept):
    X, Y = problem(rng, 23, k=2)
    X[rng.uniform(size=23) < 0.4, 1:] = 0
    weighted = {"sample_weight": rng.uniform(5, 50, 23) * (np.arange(23) != 4), "ridge": 9.0}
    for batch_size in [None] if engine == "gram" else [None, 1, 5]:
        for extra, schedule in (({}, "constant"), (weighted, "inverse")):
            options = {"batch_size": batch_size, "scale": scale, "fit_intercept": fit_intercept, **extra}
            options |= {"lr": 0.005, "n_iter": 25, "momentum": momentum}
            fit = gd(form(X), Y, engine=engine, shuffle=False, schedule=schedule, **options)
            paths = [descent(X, y, inverse=schedule == "inverse", **options) for y in Y.T]
            assert_allclose(fit.history.theta, np.stack(paths, axis=-1), atol=1e-12)
            assert fit.engine == engine


@pytest.mark.parametrize("engine", DATA_ENGINES)
@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("batch_size", [1, 7])
def test_shuffled_momentum_is_the_same_in_spans_of_one_step(rng, monkeypatch, engine, form, batch_size):
    X, y = problem(rng)
    options = {"batch_size": batch_size, "n_iter": 150, "lr": 0.002, "momentum": 0.9}
    whole = gd(form(X), y, engine=engine, **options).history.theta
    assert_allclose(whole, gd(X, y, engine="numpy", **options).history.theta, atol=1e-12)
    monkeypatch.setattr(driver, "_FIRST_SPAN_WORK", 0)
    monkeypatch.setattr(driver, "_SPAN_SECONDS", 0)
    assert_array_equal(gd(form(X), y, engine=engine, **options).history.theta, whole)


@pytest.mark.parametrize("batch_size", [None, 30_000])
def test_momentum_on_batches_that_threads_share(rng, monkeypatch, batch_size):
    monkeypatch.setattr(threads, "usable_cores", lambda: 2)
    X, y = problem(rng, 70_000, 40)
    options = {"lr": 0.01, "n_iter": 6, "batch_size": batch_size, "momentum": 0.7}
    fit = gd(X, y, engine="numba", shuffle=False, **options)
    assert_allclose(fit.history.theta, descent(X, y, **options), atol=1e-12)


def test_momentum_in_relay_gives_the_bits_of_one_thread(rng, monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 2)
    monkeypatch.setattr(driver, "_SPAN_SECONDS", np.inf)
    X, y = problem(rng, 20_000, 60)
    options = {"batch_size": 8, "n_iter": 8000, "lr": 1e-4, "momentum": 0.9, "history": 7}
    relayed = gd(X, y, **options).history.theta
    with threads.single_thread():
        assert_array_equal(gd(X, y, **options).history.theta, relayed)


@pytest.mark.parametrize("functions", [loop, interpreted(loop)], ids=["compiled", "interpreted"])
def test_the_loop_can_be_called_by_hand(rng, functions):
    X, y = problem(rng)
    theta, sums = rng.normal(size=4), np.zeros(4)
    functions.sum_gradient(X, y, np.ones(60), theta, np.arange(60), sums)
    assert_allclose(sums, with_ones(X).T @ (with_ones(X) @ theta - y))


def test_the_interpreted_loop_calls_nothing_compiled(rng):
    X, y = problem(rng)
    sums = [0.0] * 4
    interpreted(loop).sum_gradient(X.astype(object), y, [], [0.0] * 4, range(60), sums)  # Numba takes no objects
    assert_allclose(sums, -with_ones(X).T @ y)


def test_python_refuses_a_run_of_hours(rng):
    X, y = problem(rng, 10_000, 20)
    with pytest.raises(ValueError, match=r'about [\d.]+ hours for these 500,000 steps. Use engine="numba"'):
        gd(X, y, engine="python", n_iter=500_000)


def test_python_judges_a_run_with_tol_by_the_steps_that_it_needs(rng):
    X, y = problem(rng, 5000, 3)  # whose cap of a million steps would take hours
    options = {"lr": "auto", "scale": "standard", "tol": 1e-6}
    fit = gd(X, y, engine="python", **options)
    assert (fit.converged, fit.n_iter) == (True, gd(X, y, engine="gram", **options).n_iter)
    with pytest.raises(ValueError, match="over an hour to reach tol"):
        gd(X, y, engine="python", lr=1e-9, tol=1e-6)
