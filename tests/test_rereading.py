"""Chunks that can be read again give the fit of the whole table, in as few passes as that takes."""

import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from oracles import EXACT, conditioned, exact, lstsq, problem, scaled_error

import fastgd
from fastgd.errors import BadRowError, spelled
from fastgd.fitting.options import checked_options
from fastgd.inputs.reading import Data
from fastgd.sources import batches, rereading

NIST = "Norris Pontius NoInt1 NoInt2 Filip Longley Wampler1 Wampler2 Wampler3 Wampler4 Wampler5"
LEVELS = {"kind": ["a", "b", "c"]}


class Chunks:
    """A table in pieces, which counts its passes and the chunks drawn."""

    def __init__(self, table, count):
        self.table, self.count, self.passes, self.drawn = table, count, 0, 0

    def __call__(self):
        self.passes += 1
        for rows in np.array_split(np.arange(len(self.table)), self.count):
            self.drawn += 1
            yield self.table[rows]


@pytest.fixture(params=["joined", "apart"])
def short_chunks(request, monkeypatch):
    """Short chunks are joined, so small tables are also tried without that, as large ones would go."""
    if request.param == "apart":
        monkeypatch.setattr(batches, "ROWS_PER_COLUMN", 0)


def table_of(X, y, **others):
    return pl.DataFrame({f"x{j}": column for j, column in enumerate(X.T)} | {"y": y} | others)


def fit_chunks(tables, target, weights=None, **options):
    recipe, model, method, *_ = checked_options(options)
    return rereading.fit_chunks(lambda: (Data(table, target, weights) for table in tables()), recipe, model, method)


def assert_as_in_memory(chunks, weights=None, **options):
    fit = fit_chunks(chunks, "y", weights, **options)
    whole = fastgd.fit(chunks.table, "y", sample_weight=weights, **options)
    for name in "rank", "collinear", "feature_names", "n_rows", "n_dropped", "r2_is_centred", "no_inference":
        assert getattr(fit, name) == getattr(whole, name), name
    assert_allclose(fit.theta, whole.theta, rtol=1e-10, atol=1e-12)
    assert_allclose(fit.r2, whole.r2, rtol=1e-12)
    if whole.stderr is not None:
        assert_allclose(fit.stderr, whole.stderr, rtol=1e-8)
    return fit


@pytest.mark.parametrize("name", NIST.split())
@pytest.mark.parametrize("count", [2, 5])
@pytest.mark.parametrize("method", EXACT)
def test_nist(reference, short_chunks, name, count, method):
    certified = json.loads((reference / "nist/certified.json").read_text())[name]
    data = np.loadtxt(reference / "nist" / certified["file"], delimiter=",", skiprows=1)
    table, degree = table_of(data[:, 1:], data[:, 0]), certified["degree"]
    options = {"method": method, "fit_intercept": certified["intercept"]}
    options["features"] = degree and fastgd.Polynomial(degree)
    fit = fit_chunks(Chunks(table, count), "y", **options)
    theta, stderr = (np.array(certified[key], float) for key in ("coefficients", "coefficient_sd"))
    assert_allclose(fit.theta, theta, rtol=1e-13)
    assert_allclose(fit.theta, fastgd.fit(table, "y", **options).theta, rtol=2e-15)
    assert_allclose(fit.stderr, stderr, rtol=1e-7, atol=0 if stderr.any() else 1e-7)
    assert_allclose(fit.r2, float(certified["r_squared"]), rtol=1e-11)


@pytest.mark.parametrize("count", [3, 20])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("ridge", [0.0, 2.5])
@pytest.mark.parametrize("features", [None, fastgd.Polynomial(3), fastgd.Polynomial(2, include_bias=True)])
@pytest.mark.parametrize("collinear", [False, True])
def test_options_together(rng, short_chunks, count, fit_intercept, ridge, features, collinear):
    X, y = problem(rng, 240)
    X = np.column_stack([X, X[:, 0] - X[:, 1], np.full(240, 0.1)]) if collinear else X
    w = rng.uniform(0.5, 2, 240)
    w[:12] = 0.0
    X[12:30, 0] = y[::17] = np.nan
    table = table_of(X, y, w=w, kind=np.sort(rng.choice(LEVELS["kind"], 240)), flag=rng.random(240) < 0.5)
    options = {"fit_intercept": fit_intercept, "ridge": ridge, "features": features}
    assert_as_in_memory(Chunks(table, count), "w", categorical=LEVELS, missing="drop", **options)


@pytest.mark.parametrize("method", EXACT)
@pytest.mark.parametrize("n", [200, 20_000])
def test_noisy_independent_columns_take_one_pass(rng, method, n):
    X, y = problem(rng, n)
    chunks = Chunks(table_of(X, y), 4)
    assert_allclose(fit_chunks(chunks, "y", method=method).theta, lstsq(X, y), rtol=1e-12)
    assert chunks.passes == 1


@pytest.mark.parametrize("ridge", [0.0, 1e-9])
def test_ill_conditioned_weighted_columns_are_refined(rng, ridge):
    X, w = conditioned(rng, 4000, 4, 1e6) + 3, rng.uniform(0.5, 2, 4000)
    y = X @ rng.normal(size=4) + rng.normal(size=4000)
    chunks = Chunks(table_of(X, y, w=w), 5)
    assert scaled_error(fit_chunks(chunks, "y", "w", ridge=ridge).theta, exact(X, y, w, ridge), X) < 5e-13
    assert 2 <= chunks.passes <= 3


def test_the_residual_of_a_nearly_exact_fit(rng):
    X = rng.integers(-100, 100, (5000, 3)).astype(float)
    errors = rng.integers(-8, 9, 5000) * 2.0**-30
    chunks = Chunks(table_of(X, X @ [1, 2, 3] + errors), 5)
    theta = lstsq(X, errors)
    assert_allclose(fit_chunks(chunks, "y").rss, np.sum((errors - theta[0] - X @ theta[1:]) ** 2), rtol=1e-6)
    assert 2 <= chunks.passes <= 3


def test_collinear_as_a_whole_but_in_no_chunk(rng):
    X, y = problem(rng, 400)
    half = np.repeat([0.0, 1.0], 200)
    X = np.column_stack([X, half, 1 - half])
    chunks = Chunks(table_of(X, y), 2)
    fit = assert_as_in_memory(chunks)
    assert (fit.rank, chunks.passes) == (5, 2)
    assert_allclose(fit.theta, lstsq(X, y), rtol=1e-10)


@pytest.mark.parametrize("count", [3, 100])
def test_float32_rank_decisions(rng, short_chunks, count):
    year = rng.integers(2018, 2025, 600).astype(np.float32)
    a, b = rng.normal(size=(2, 600)).astype(np.float32)
    noise = rng.normal(size=600)
    assert assert_as_in_memory(Chunks(table_of(np.c_[year, year**2], (year - 2021) ** 2 + noise), count)).rank == 3
    assert assert_as_in_memory(Chunks(table_of(np.c_[a, b, a + b], a + noise), count)).rank == 3


@pytest.mark.parametrize("n", [100, 500, 1300])
def test_wide_chunks(rng, n):
    X, y = problem(rng, n, 260)
    chunks = Chunks(table_of(X, y), 10)
    assert_allclose(fit_chunks(chunks, "y").theta, lstsq(X, y), atol=1e-10)
    assert chunks.passes == 1


def test_many_levels_in_short_chunks(rng):
    X, y = problem(rng, 1260)
    table = table_of(X, y, store=rng.permutation(1260) % 210)
    assert_as_in_memory(Chunks(table, 6), categorical={"store": range(210)})


@pytest.mark.parametrize("size", [5, 50])
@pytest.mark.parametrize(("column", "value"), [("x1", np.nan), ("x1", np.inf), ("y", None), ("w", -1), ("kind", "z")])
def test_a_bad_row_is_raised_before_the_next_chunk(rng, size, column, value):
    table = table_of(*problem(rng, 4 * size), w=np.ones(4 * size), kind=rng.choice(LEVELS["kind"], 4 * size))
    table[size + 3, column] = value
    chunks = Chunks(table, 4)
    with pytest.raises(BadRowError) as caught:
        fit_chunks(chunks, "y", "w", categorical=LEVELS)
    assert (caught.value.row, chunks.drawn) == (3, 2)


def test_a_bad_row_in_a_chunk_without_weight(rng):
    table = table_of(*problem(rng, 100), w=np.repeat([0.0, 1.0], 50))
    table[3, "x0"] = np.nan
    with pytest.raises(BadRowError, match="row 3"):
        fastgd.fit(table, "y", sample_weight="w")
    with pytest.raises(BadRowError, match="row 3"):
        fit_chunks(Chunks(table, 2), "y", "w")


def test_data_that_change_between_passes(rng):
    X = rng.normal(size=(300, 2))
    table = table_of(X, X @ [1, 2])
    versions = iter([table, table[:-1]])
    with pytest.raises(ValueError, match="changed during the fit: 300 rows were read first, then 299"):
        fit_chunks(lambda: next(versions).iter_slices(100), "y")
    once = table.iter_slices(100)
    with pytest.raises(ValueError, match="then 0"):
        fit_chunks(lambda: once, "y")


def test_refusals(rng):
    table = table_of(*problem(rng, 60), w=np.zeros(60))
    with pytest.raises(ValueError, match="no rows to fit"):
        fit_chunks(list, "y")
    with pytest.raises(ValueError, match="no rows to fit"):
        fit_chunks(Chunks(table, 2), "y", "w")
    with pytest.raises(ValueError, match="leaves no rows"):
        fit_chunks(Chunks(table.with_columns(x0=np.nan), 2), "y", missing="drop")
    with pytest.raises(ValueError, match="cannot look ahead") as caught:
        fit_chunks(Chunks(table.with_columns(kind=rng.choice(LEVELS["kind"], 60)), 2), "y")
    assert "--categorical" in spelled(caught.value, lambda option: f"--{option.name}")
