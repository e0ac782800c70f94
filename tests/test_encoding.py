"""How columns become features: baselines, booleans and names."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from interfaces import EVERY, STREAMS
from numpy.testing import assert_allclose
from oracles import lstsq
from scipy.sparse import csr_array

import fastgd
from fastgd import GaussianBasis, Polynomial

every = pytest.mark.parametrize("fit", EVERY.values(), ids=EVERY)
LEVELS = {"g": ["a", "b", "c"], "h": ["p", "q"]}


@pytest.fixture
def table(rng):
    g, x = np.repeat([1, 0, 2], 16), rng.normal(size=48)
    y = 10 * (g + 1) + x + rng.normal(size=48)
    return pd.DataFrame({"x": x, "g": np.array(LEVELS["g"])[g], "h": rng.choice(LEVELS["h"], 48), "y": y})


def dummies(table):
    return np.c_[table.g == "a", table.g == "b", table.g == "c", table.h == "q"].astype(float)


@every
def test_without_an_intercept_the_first_categorical_keeps_all_its_levels(fit, table):
    result, peer = fit(table, "y", fit_intercept=False, categorical=LEVELS), smf.ols("y ~ 0 + g + h + x", table).fit()
    assert (result.feature_names, result.rank) == (("x", "g=a", "g=b", "g=c", "h=q"), 5)
    assert_allclose([result.theta, result.stderr], np.roll([peer.params, peer.bse], 1, axis=1), rtol=1e-11)
    assert_allclose(result.predict(table), peer.fittedvalues)
    assert_allclose(result.score(table, "y"), peer.rsquared)
    assert_allclose(fastgd.cost(table, "y", result.theta, fit_intercept=False), peer.ssr / 96)


@every
def test_all_levels_beside_a_feature_map_weights_and_a_ridge(fit, table):
    table["w"] = np.linspace(1, 3, 48)
    options = {"fit_intercept": False, "categorical": LEVELS, "sample_weight": "w", "ridge": 2.0}
    X = np.c_[table.x, table.x**2, dummies(table)]
    assert_allclose(fit(table, "y", features=Polynomial(2), **options).theta, lstsq(X, table.y, table.w, 2, False))
    biased = fit(table, "y", features=Polynomial(2, include_bias=True), **options)
    assert biased.feature_names == ("1", "x", "x^2", "g=b", "g=c", "h=q")


@pytest.mark.parametrize("fit", STREAMS.values(), ids=STREAMS)
@pytest.mark.parametrize("levels", [["none", "a", "b", "c"], ["a", "none", "b", "c"]])
def test_a_level_without_rows_gets_no_slope(fit, table, levels):
    result = fit(table[["g", "y"]], "y", fit_intercept=False, categorical={"g": levels})
    assert_allclose(result.theta, table.groupby("g").y.mean().reindex(levels, fill_value=0), atol=1e-12)
    assert result.collinear == ("g=none",)


@every
def test_one_level_stands_for_the_intercept(fit, table):
    result = fit(table[["x", "y"]].assign(g="a"), "y", fit_intercept=False, categorical={"g": ["a"]})
    assert_allclose(result.theta[::-1], lstsq(table.x, table.y))


def test_all_levels_in_a_sparse_design_and_under_descent(rng, table):
    code = rng.integers(0, 300, 3000)
    wide = fastgd.fit(pd.DataFrame({"code": code, "y": code + 5.0}), "y", categorical="code", fit_intercept=False)
    assert_allclose(wide.theta, np.unique(code) + 5)
    options = {"fit_intercept": False, "method": "gd", "scale": "range"}
    assert_allclose(
        fastgd.fit(dd.from_pandas(table, npartitions=4), "y", **options).theta, fastgd.fit(table, "y", **options).theta
    )


def test_any_byte_but_zero_is_true(rng):
    bits = rng.integers(0, 2, (40, 4), dtype=np.uint8)
    stored = (bits * 255).view(bool)
    X, y, expected = stored[:, :2], stored[:, 2], lstsq(bits[:, :2], bits[:, 2], bits[:, 3])
    for form in (np.asarray, pd.DataFrame, csr_array, da.from_array):
        fit = fastgd.fit(form(X), y, sample_weight=stored[:, 3])
        assert_allclose(fit.theta, expected, atol=1e-13)
        assert_allclose(fit.predict(form(X)), expected[0] + bits[:, :2] @ expected[1:])
    assert_allclose(fastgd.fit(pd.DataFrame(X), y, categorical=[0]).theta, lstsq(bits[:, :2], bits[:, 2]))


@pytest.fixture
def flagged(rng):
    return pd.DataFrame({"flag": rng.uniform(size=30) < 0.5, "x": rng.normal(size=30), "y": rng.normal(size=30)})


@every
@pytest.mark.parametrize("dtype", [bool, "boolean"])
def test_booleans_pass_through_a_feature_map(fit, flagged, dtype):
    result = fit(flagged.astype({"flag": dtype}), "y", features=Polynomial(2))
    X = np.c_[flagged.x, flagged.x**2, flagged.flag]
    assert (result.feature_names, result.collinear) == (("x", "x^2", "flag"), ())
    assert_allclose(result.theta, lstsq(X, flagged.y))
    inputs = flagged[["flag", "x"]].astype(float)
    for rows in (inputs, inputs.to_numpy(), csr_array(inputs.to_numpy())):
        assert_allclose(result.predict(rows), X @ result.coef + result.intercept)
        assert_allclose(result.score(rows, flagged.y), result.r2)


def test_booleans_in_arrays_pass_through_a_feature_map(flagged):
    flags = np.c_[flagged.flag, flagged.x > 0]
    for form in (np.asarray, np.ndarray.tolist, csr_array, da.from_array):
        assert_allclose(
            fastgd.fit(form(flags), flagged.y.to_numpy(), features=Polynomial(3)).theta, lstsq(flags, flagged.y)
        )
    mixed = fastgd.fit(flagged[["flag", "x"]].to_numpy(), flagged.y, features=Polynomial(2))
    assert mixed.feature_names == ("x1", "x1^2", "x0")
    assert_allclose(mixed.theta, lstsq(np.c_[flagged.x, flagged.x**2, flagged.flag], flagged.y))
    assert_allclose(mixed.score(flagged[["flag", "x"]], flagged.y), mixed.r2)


@every
def test_centres_decide_whether_a_gaussian_basis_takes_booleans(fit, flagged):
    bell = np.exp(-(flagged.x**2) / 2)
    beside = fit(flagged, "y", features=GaussianBasis([[0.0]], 1.0, 1.0))
    assert_allclose(beside.theta, lstsq(np.c_[bell, flagged.flag], flagged.y))
    within = fit(flagged, "y", features=GaussianBasis([[0.0, 0.0]], 1.0, 1.0))
    assert_allclose(within.theta, lstsq(bell * np.exp(-0.5 * flagged.flag), flagged.y))


def test_feature_names_are_unique(rng, table):
    for name in ("g=b", "g=b (2)", "(intercept)", "x^2"):
        table[name] = rng.normal(size=48)
    fit = fastgd.fit(table, "y")
    assert fit.feature_names == ("x", "g=b", "g=c", "h=q", "g=b (3)", "g=b (2)", "(intercept) (2)", "x^2")
    for result in (fit, fastgd.fit(table, "y", features=Polynomial(2))):
        assert list(result.to_dict()["coef"].values()) == result.coef.tolist()
        assert list(result.to_dict()["stderr"].values()) == result.stderr.tolist()
