"""Categoricals as codes, listed and absorbed, against the explicit dummy regression."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from oracles import exact, independent, lstsq

import fastgd
from fastgd.solvers import costs
from fastgd.solvers.coded import elimination
from fastgd.solvers.route import Route, forcing


@pytest.fixture(params=[2500, 6, 0], ids=["all factored", "some factored", "none factored"])
def factored(request, monkeypatch):
    monkeypatch.setattr(costs, "MOST_FACTORED_LEVELS", request.param)


def coded(*arguments, **options):
    with forcing(Route.CODED):
        return fastgd.fit(*arguments, **options)


def dummies(table, columns, drop_first=False):
    return np.hstack([pd.get_dummies(table[name], drop_first=drop_first, dtype=float) for name in columns])


def panel(rng, first, second, unit=1.0):
    n = len(first)
    effects = rng.normal(size=first.max() + 1)[first] + rng.normal(size=second.max() + 1)[second]
    table = pd.DataFrame({"a": first, "b": second, "x": rng.normal(size=n) + effects, "z": rng.poisson(2, n) * 1.0})
    table["y"] = 2 * table.x - table.z + 3 * effects + rng.normal(size=n)
    table[["x", "z", "y"]] *= unit
    return table


def assert_as_dummies(fit, table, absorbed, inputs=("x", "z"), weights=None):
    X = table[list(inputs)].to_numpy()
    unit, D = np.abs(X).max(), independent(dummies(table, absorbed))
    weights = np.ones(len(X)) if weights is None else weights
    expected = sm.WLS(table.y / unit, np.c_[X / unit, D], weights).fit()
    assert_allclose(fit.theta, expected.params[: len(inputs)], rtol=1e-10)
    assert_allclose(fit.stderr, expected.bse[: len(inputs)], rtol=1e-8)
    assert (fit.dof, fit.r2) == (expected.df_resid, pytest.approx(expected.rsquared))
    assert fit.within_r2 == pytest.approx(1 - expected.ssr / sm.WLS(table.y / unit, D, weights).fit().ssr)
    assert_allclose(fit.predict(table) / unit, expected.fittedvalues, atol=1e-8)


pytestmark = pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")


@pytest.mark.parametrize("unit", [1, 1e-8, 1e8])
@pytest.mark.parametrize("shape", ["connected", "30 sets", "chain"])
def test_two_absorbed_columns(rng, shape, unit):
    first, step = np.repeat(np.arange(300), 4), rng.integers(0, 2, 1200)
    second = {
        "connected": rng.integers(0, 40, 1200),
        "30 sets": first // 10 * 2 + step,
        "chain": first + np.arange(1200) % 2,
    }
    table = panel(rng, first, second[shape], unit)
    assert_as_dummies(fastgd.fit(table, "y", absorb=["a", "b"]), table, "ab")


def test_three_absorbed_columns_with_weights(rng):
    table = panel(rng, rng.integers(0, 60, 900), rng.integers(0, 30, 900))
    table["c"], weights = table.b // 7, rng.lognormal(size=900)
    assert_as_dummies(
        fastgd.fit(table, "y", absorb=["c", "a", "b"], sample_weight=weights), table, "abc", weights=weights
    )


@pytest.mark.parametrize("order", ["abc", "cab"])
def test_three_columns_that_share_sets_in_every_pair(rng, order):
    i, j, t = rng.integers(4, size=(3, 700))
    table = panel(rng, 4 * i + t, 4 * j + t).assign(c=4 * i + j)
    assert_as_dummies(fastgd.fit(table, "y", absorb=list(order)), table, order)


def test_absorbed_columns_alone_explain_nothing_within(rng):
    fit = fastgd.fit(panel(rng, np.arange(30) % 3, np.arange(30) % 2)[["a", "y"]], "y", absorb="a")
    assert fit.within_r2 == pytest.approx(0, abs=1e-12)


def test_a_long_chain_converges_by_a_factor_or_raises(rng, monkeypatch):
    first = np.repeat(np.arange(5000), 4)
    table = panel(rng, first, first + np.arange(20_000) % 2)
    cells = table.groupby(["a", "b"])[["x", "z", "y"]]  # a chain has no loop, so each cell has an effect of its own
    within = table[["x", "z", "y"]] - cells.transform("mean")
    assert_allclose(
        fastgd.fit(table, "y", absorb=["a", "b"]).theta, lstsq(within[["x", "z"]], within.y)[1:], rtol=1e-11
    )
    monkeypatch.setattr(elimination.Elimination, "_factor", lambda _: None)
    with pytest.raises(ValueError, match="did not converge"):
        fastgd.fit(table, "y", absorb=["a", "b"])


@pytest.mark.parametrize("n_stores", [20, 500, 4000])
@pytest.mark.parametrize("option", ["absorb", "categorical"])
def test_a_floor_area_beside_its_store(rng, n_stores, option):
    store = rng.permutation(np.arange(5 * n_stores) % n_stores)
    table = pd.DataFrame(
        {"store": store, "area": rng.uniform(50, 900, n_stores)[store], "x": rng.normal(size=len(store))}
    )
    table["y"] = table.x + table.area / 100 + rng.normal(size=len(store))
    fit, without = (fastgd.fit(columns, "y", **{option: "store"}) for columns in (table, table.drop(columns="area")))
    assert "area" in fit.collinear
    assert "x" not in fit.collinear
    assert (fit.rank, np.isnan(fit.stderr[-2])) == (n_stores + 1, True)
    assert_allclose([fit.theta[-1], fit.stderr[-1]], [without.theta[-1], without.stderr[-1]], rtol=1e-9)


def test_a_worker_effect_plus_a_firm_effect_is_collinear(rng):
    first = np.repeat(np.arange(2000), 5)
    table = panel(rng, first, (first // 4 + (rng.random(10_000) < 0.2)) % 500)
    table["z"] = rng.normal(size=2000)[table.a] + rng.normal(size=500)[table.b]
    fit = fastgd.fit(table, "y", absorb=["a", "b"])
    assert (fit.collinear, fit.theta[1]) == (("z",), 0)


@pytest.mark.parametrize("seed", range(25))
def test_listed_levels_agree_with_indicators(factored, seed):
    rng = np.random.default_rng(seed)
    n = rng.choice([15, 300])
    a = np.minimum(rng.zipf(1.6, n), 25) * -1  # the baseline is rare
    table = panel(rng, -a, rng.integers(0, 4, n)).assign(a=a)
    table["b"] = table.a // 3 if seed % 3 == 0 else table.b
    table["z"] = [table.z, rng.normal(size=99)[a] * 50 + 1000, 0.1, 2 * table.x + 1, table.z + 1.7e9][seed % 5]
    table["t"] = rng.normal(size=n)
    options = {
        "categorical": ["a", "b"],
        "ridge": rng.choice([0, 0, 1e-3, 3]),
        "fit_intercept": bool(rng.random() < 0.7),
    }
    options |= {"sample_weight": rng.lognormal(size=n)} if seed % 2 else {}
    options |= {"features": fastgd.Polynomial(2)} if seed % 10 == 0 else {}
    table = table[rng.permutation(table.columns)]
    with forcing(Route.HOUSEHOLDER):
        expected = fastgd.fit(table, ["y", "t"], **options)
    fit = coded(table, ["y", "t"], **options)
    assert_allclose(fit.theta, expected.theta, atol=1e-8 * np.abs(expected.theta).max())
    assert_allclose(fit.r2, expected.r2, atol=1e-9)
    assert (fit.rank, fit.collinear) == (expected.rank, expected.collinear)
    if expected.stderr is not None:
        numeric = [fit.fit_intercept + fit.feature_names.index(name) for name in "xz"]
        assert_allclose(fit.stderr[numeric], expected.stderr[numeric], rtol=1e-7)


def test_two_thousand_levels_have_standard_errors(rng):
    table = pd.DataFrame({"g": np.arange(6000) % 2000, "y": rng.normal(size=6000)})
    fit = fastgd.fit(table, "y", categorical="g")
    noise = np.sqrt(table.groupby("g").y.var().mean())
    assert_allclose(fit.stderr, noise * np.sqrt(np.r_[1, np.full(1999, 2)] / 3))


@pytest.mark.parametrize("ridge", [0, 2.0])
def test_listed_beside_absorbed(rng, factored, ridge):
    table = panel(rng, rng.integers(0, 50, 600), rng.integers(0, 5, 600))
    fit = fastgd.fit(table, "y", absorb="a", categorical="b", ridge=ridge)
    X, D = np.c_[dummies(table, "b", drop_first=True), table.x, table.z, table.y], dummies(table, "a")
    X -= D @ np.linalg.lstsq(D, X)[0]
    assert_allclose(fit.theta, np.linalg.solve(X[:, :-1].T @ X[:, :-1] + ridge * np.eye(6), X[:, :-1].T @ X[:, -1]))
    assert_allclose(np.mean((fit.predict(table) - table.y) ** 2), fit.mse)
    assert fit.within_r2 == pytest.approx(1 - fit.rss / np.sum(X[:, -1] ** 2))


@pytest.mark.parametrize("noise", [0, 1])
def test_ill_conditioned_columns_keep_their_digits(rng, factored, noise):
    year, g = rng.integers(1950, 2026, 200) * 1.0, rng.integers(0, 8, 200)
    table = pd.DataFrame({"year": year, "g": g, "y": year**3 - 3 * year**2 + 7 * g + noise * rng.normal(size=200)})
    X = np.c_[year[:, None] ** [1, 2, 3], dummies(table, "g", drop_first=True)]
    expected, norms = exact(X, table.y.to_numpy())[1:4], X[:, :3].std(axis=0)
    fit = coded(table, "y", categorical="g", features=fastgd.Polynomial(3))
    assert np.linalg.norm((fit.coef[:3] - expected) * norms) < 1e-12 * np.linalg.norm(expected * norms)


def test_timestamps_within_days(rng):
    day = rng.integers(0, 1000, 5000)
    seconds = rng.uniform(0, 60, 5000).round(3)
    table = pd.DataFrame(
        {"day": day, "t": 1.7e12 + day * 8.64e7 + seconds * 1000, "y": seconds + rng.normal(size=5000)}
    )
    within = table[["t", "y"]].assign(t=table.t - 1.7e12 - day * 8.64e7)
    within -= within.groupby(day).transform("mean")
    assert_allclose(fastgd.fit(table, "y", absorb="day").theta, within.t @ within.y / (within.t @ within.t), rtol=1e-12)


@pytest.mark.parametrize("option", ["absorb", "categorical"])
def test_files_and_dask_give_the_same_fit(rng, run, tmp_path, small_chunks, option):
    table = panel(rng, np.sort(rng.integers(0, 260, 2000)), rng.integers(0, 9, 2000)).assign(w=rng.poisson(2, 2000))
    table.loc[:300, "x"] = np.nan
    options = {option: ["a", "b"], "missing": "drop", "sample_weight": "w"}
    expected = fastgd.fit(table, "y", **options)
    flags = f"--{option} a b --missing drop --weights w --save m.json --json".split()
    assert json.loads(run("fit", "data.csv", *flags, content=table.to_csv(index=False)))["n_dropped"] == 301
    for fit in (fastgd.fit(dd.from_pandas(table, 10), "y", **options), fastgd.load(tmp_path / "m.json")):
        assert_allclose(fit.theta, expected.theta, atol=1e-10)
        assert_allclose(fit.stderr, expected.stderr)
        assert (fit.rank, fit.n_rows, fit.r2) == (expected.rank, expected.n_rows, pytest.approx(expected.r2))
    assert "--unseen" in run("predict", "m.json", "data.csv", content="a,b,x,z\n999,1,0,0\n", fails=True)
    assert run("predict", "m.json", "data.csv", "--unseen", "nan").split()[1] == "nan"


@pytest.mark.parametrize(("column", "value"), [("x", np.nan), ("y", np.inf), ("w", -1.0)])
def test_a_bad_value_is_named(rng, column, value):
    table = panel(rng, rng.integers(0, 9, 99), rng.integers(0, 9, 99)).assign(w=1.0)
    table.loc[41, column] = value
    with pytest.raises(ValueError, match="row 41"):
        fastgd.fit(table, "y", absorb="a", sample_weight="w")


def test_absorbing_needs_an_exact_method(rng):
    with pytest.raises(ValueError, match='absorb is not built for method="gd"'):
        fastgd.fit(panel(rng, np.arange(9) % 2, np.arange(9) % 3), "y", absorb="a", method="gd")


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_estimator(rng, fit_intercept):
    table = panel(rng, np.arange(3000) % 250, rng.integers(0, 3, 3000)).assign(
        b=lambda t: t.b.map(dict(enumerate("pqr")))
    )
    table.loc[5, "x"] = np.nan
    X, options = table.drop(columns="y"), {"categorical": ["a"], "missing": "drop", "fit_intercept": fit_intercept}
    expected = fastgd.fit(table, "y", **options)
    model = fastgd.LinearRegression(**options).fit(X[:1500], table.y[:1500]).partial_fit(X[1500:], table.y[1500:])
    assert_allclose(model.coef_, expected.coef, atol=1e-9)
    assert_allclose(model.predict(X), expected.predict(X))
    assert_allclose(model.predict(X.iloc[0].to_dict()), expected.predict(X)[0])
