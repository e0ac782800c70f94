"""Seeded properties: what must not change the answer."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from oracles import EXACT, lstsq, problem

import fastgd


@st.composite
def problems(draw, full_rank=False):
    rng, d = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(1, 14))
    X, y = problem(rng, draw(st.integers(2 * d + 5 if full_rank else 1, 600)), d)
    if not full_rank and draw(st.booleans()):
        X[:, -1] = 2 * X[:, 0]
    return rng, X, y


methods, ridges = st.sampled_from(EXACT), st.sampled_from([0, 0.3])


@given(problems(), methods, ridges, st.booleans())
def test_row_order_layout_and_chunking(case, method, ridge, fit_intercept):
    rng, X, y = case
    options, order = {"ridge": ridge, "fit_intercept": fit_intercept}, rng.permutation(len(y))
    expected = lstsq(X, y, **options)
    fit = fastgd.fit(X[order], y[order], method=method, **options)
    assert_allclose(fit.theta, expected, atol=1e-9)
    assert_array_equal(fastgd.fit(np.asfortranarray(X[order]), y[order], method=method, **options).theta, fit.theta)
    total = fastgd.Accumulator()
    for rows in np.split(order, np.sort(rng.integers(0, len(y), 4))):
        part = fastgd.Accumulator(method=method).update(X[rows], y[rows])
        total = total.merge(part) if rng.integers(2) else part.merge(total)
    assert_allclose(total.fit(**options).theta, expected, atol=1e-9)


@given(problems(full_rank=True), methods)
def test_column_units(case, method):
    rng, X, y = case
    units = 10 ** rng.uniform(-100, 100, X.shape[1])
    assert_allclose(fastgd.fit(X * units, y, method=method).coef * units, lstsq(X, y)[1:], atol=1e-11)


@given(problems(), methods, ridges)
def test_integer_weights_repeat_rows(case, method, ridge):
    rng, X, y = case
    counts = np.r_[1, rng.integers(0, 4, len(y) - 1)]
    expected = lstsq(np.repeat(X, counts, axis=0), np.repeat(y, counts), ridge=ridge)
    assert_allclose(fastgd.fit(X, y, sample_weight=counts, ridge=ridge, method=method).theta, expected, atol=1e-9)


@given(problems(), st.none() | st.integers(1, 40), st.sampled_from([None, "standard", "range"]), ridges, st.booleans())
def test_engines_agree(case, batch_size, scale, ridge, shuffle):
    rng, X, y = case
    options = {"batch_size": batch_size, "scale": scale, "ridge": ridge, "shuffle": shuffle, "lr": "auto", "n_iter": 25}
    engines = ["numpy", "numba", "autograd"] + ["gram"] * (batch_size is None)
    w = rng.uniform(0.5, 2, len(y))
    first, *others = (fastgd.fit(X, y, method="gd", engine=e, sample_weight=w, **options).theta for e in engines)
    for theta in others:
        assert_allclose(theta, first, atol=1e-10)
