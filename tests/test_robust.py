"""Robust and clustered errors, and the diagnosis of rows, against statsmodels and pyfixest."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from scipy.sparse import csr_array

import fastgd
from fastgd.solvers import costs
from fastgd.solvers.route import Route, forcing

KINDS = [{"cov": f"HC{i}"} for i in range(4)] + [{"cov": "HAC", "lags": 0}, {"cov": "HAC", "lags": 5}, {"cluster": "c"}]


@pytest.fixture
def table(rng):
    n = 700
    table = pd.DataFrame({"x": rng.lognormal(size=n), "z": rng.poisson(2, n) * 1.0, "w": rng.uniform(1, 9, n)})
    table = table.assign(g=rng.integers(0, 12, n), h=rng.integers(0, 5, n), c=rng.integers(0, 30, n))
    table["y"] = table.x - table.z + table.g / 3 + rng.normal(size=30)[table.c] + table.x * rng.normal(size=n)
    return table


def oracle(formula, table, weights, cov=None, lags=None, cluster=None):
    model = smf.wls(formula, table, weights=table.w if weights else 1.0)
    if cluster:
        return model.fit(cov_type="cluster", cov_kwds={"groups": table[cluster]}, use_t=True)
    return model.fit(cov_type=cov, cov_kwds=None if lags is None else {"maxlags": lags}, use_t=True)


def fitted(table, inputs, weights=None, y="y", **options):
    labels = np.atleast_1d(options.get("cluster", [])).tolist()
    columns = dict.fromkeys([*inputs, *np.atleast_1d(y), *labels, *([weights] if weights else [])])
    return fastgd.fit(table[list(columns)], y, sample_weight=weights, **options)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize(
    ("formula", "inputs", "options"),
    [
        ("y ~ x + z", "xz", {}),
        ("y ~ 0 + x + z", "xz", {"fit_intercept": False}),
        ("y ~ C(g) + x + z", "gxz", {"categorical": "g"}),
        ("y ~ x + I(x**2)", "x", {"features": fastgd.Polynomial(2)}),
    ],
)
def test_as_statsmodels(table, formula, inputs, options, kind, weights):
    fit, expected = fitted(table, inputs, weights, **options, **kind), oracle(formula, table, weights, **kind)
    assert_allclose(fit.stderr, expected.bse, rtol=1e-8)
    assert_allclose(fit.pvalues, expected.pvalues, rtol=1e-6, atol=1e-200)


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("how", ["absorbed", "eliminated", "coded"])
def test_beside_levels(table, monkeypatch, kind, how):
    monkeypatch.setattr(costs, "MOST_FACTORED_LEVELS", 6 if how == "eliminated" else 2500)
    options = {"absorb": "g", "categorical": "h"} if how == "absorbed" else {"categorical": ["g", "h"]}
    with forcing(Route.CODED):
        fit = fitted(table, "ghxz", "w", **options, **kind)
    assert_allclose(fit.stderr[-6:], oracle("y ~ C(g) + C(h) + x + z", table, "w", **kind).bse[-6:], rtol=1e-8)


@pytest.mark.parametrize("cluster", [["c"], ["g"], ["c", "h"], ["g", "h"]])
@pytest.mark.parametrize("absorb", [[], ["g"], ["g", "h"]])
def test_as_pyfixest(table, absorb, cluster):
    pyfixest = pytest.importorskip("pyfixest")
    formula = "y ~ x + z" + (" | " + " + ".join(absorb) if absorb else "")
    expected = pyfixest.feols(formula, table, vcov={"CRV1": "+".join(cluster)}, weights="w", fixef_rm="none")
    fit = fitted(table, ["x", "z", *absorb], "w", absorb=absorb or None, cluster=cluster)
    assert_allclose(fit.stderr, expected.se(), rtol=1e-6)
    assert_allclose(fit.pvalues, expected.pvalue(), rtol=1e-4, atol=1e-12)


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_targets_timestamps_and_collinear_columns(table, kind):
    table = table.assign(x=np.round(table.x * 1000), t=table.y**2)
    expected = [oracle(f"{y} ~ x + z", table, None, **kind).bse[1:] for y in "yt"]
    table = table.assign(x=table.x + 1.7e12, one=0.1)
    fit = fitted(table, ["x", "z", "one"], y=["y", "t"], **kind)
    assert_allclose(fit.stderr[1:3], np.transpose(expected), rtol=1e-9)
    assert np.isnan(fit.stderr[3]).all()


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_rows_of_no_weight_are_absent(table, kind):
    absent = (table.index % 7 == 0) | (table.c == 3)
    expected = oracle("y ~ x + z", table[~absent], "w", **kind)
    table.loc[absent, ["x", "w"]] = -9999, 0
    assert_allclose(fitted(table, "xz", "w", **kind).stderr, expected.bse, rtol=1e-8)


def test_arrays_sparse_and_vectors_of_labels(table):
    X, expected = table[["x", "z"]].to_numpy(), fitted(table, "xz", cluster=["c", "h"]).stderr
    for design in (X, csr_array(X)):
        for labels in ([table.c.to_numpy(), [f"h{h}" for h in table.h]], table[["c", "h"]].to_numpy()):
            assert_allclose(fastgd.fit(design, table.y.to_numpy(), cluster=labels).stderr, expected)
        assert_allclose(fastgd.fit(design, table.y, cov="HC3").stderr, oracle("y ~ x + z", table, None, "HC3").bse)


@pytest.mark.parametrize("cov", ["HC2", "HC3"])
def test_a_row_of_leverage_one(table, cov):
    fit = fitted(table.assign(own=table.index == 5), ["x", "z", "own"], cov=cov)
    assert_allclose(fit.stderr, [*oracle("y ~ x + z", table.drop(5), None, cov).bse, np.nan], rtol=1e-8)


def test_four_clusters_give_t_on_three_degrees(table):
    fit = fitted(table.assign(c=table.c % 4), "xz", cluster="c")
    assert_allclose(fit.pvalues, 2 * stats.t.sf(np.abs(fit.tvalues), 3))
    assert "clustered by c (4 clusters)" in fit.summary()


def test_a_negative_variance_is_nan():
    table = pd.DataFrame({"a": [0, 0, 1, 1] * 2, "b": [0, 1, 0, 1] * 2, "x": [1.0] * 4 + [-1.0] * 4})
    fit = fastgd.fit(table.assign(y=[1.0, -1, -1, 1] * 2), "y", cluster=["a", "b"])
    assert np.isnan(fit.stderr[0])
    assert "negative" in fit.summary()


@pytest.mark.parametrize("absorb", [None, "g"])
@pytest.mark.parametrize(
    "kind", [{"cov": "HC3"}, {"cov": "HAC", "lags": 150}, {"cluster": "g"}, {"cluster": ["c", "h"]}], ids=str
)
def test_files_dask_and_saving(table, run, tmp_path, small_chunks, kind, absorb):
    options = kind | ({"absorb": absorb} if absorb else {})
    named = dict.fromkeys([*np.atleast_1d(kind.get("cluster", [])).tolist(), *(absorb or "")])
    table = table.sort_values("c")[["x", "z", *named, "y"]]
    expected = fastgd.fit(table, "y", **options)
    flags = [word for name, value in options.items() for word in (f"--{name}", *np.atleast_1d(value))]
    result = json.loads(run("fit", "data.csv", *flags, "--json", "--save", "m.json", content=table.to_csv(index=False)))
    assert_allclose(list(result["stderr"].values()), expected.stderr)
    assert_allclose(fastgd.load(tmp_path / "m.json").conf_int(), expected.conf_int())
    if "lags" not in kind:
        assert_allclose(fastgd.fit(dd.from_pandas(table, 5), "y", **options).stderr, expected.stderr)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cov": "HAC"}, "needs lags"),
        ({"lags": 3}, "goes with"),
        ({"cov": "HAC", "lags": 700}, "below the number of rows"),
        ({"cov": "HC1", "cluster": "c"}, "of its own"),
        ({"cov": "HC1", "ridge": 1.0}, "has none"),
        ({"cov": "HC1", "method": "gd", "n_iter": 1, "lr": 1e-4}, "no robust errors"),
        ({"cov": "HC3", "absorb": ["g", "h"]}, "two or more absorbed"),
        ({"cluster": ["c", "g", "h"]}, "one or two"),
        ({"cluster": [1] * 700}, "two clusters"),
        ({"cluster": [1, 2]}, "each of the 700 rows"),
        ({"cluster": "firm"}, "no column 'firm'"),
        ({"cluster": [None] + [1, 2, 3] * 233}, "missing value, at row 0"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(ValueError, match=message):
        fastgd.fit(table, "y", **options)


def test_an_accumulator_says_that_it_cannot():
    with pytest.raises(ValueError, match="second pass"):
        fastgd.Accumulator().update([1, 2, 3], [1, 3, 2]).fit(cov="HC1")


@pytest.mark.parametrize("option", ["categorical", "absorb"])
def test_diagnosis(table, option):
    table = table[["x", "z", "g", "y", "w"]].copy()
    table.loc[9, "x"] = np.nan
    fit = fastgd.fit(table, "y", sample_weight="w", missing="drop", **{option: "g"})
    model = smf.wls("y ~ C(g) + x + z", table, weights=table.w).fit()
    whitened = sm.OLS(model.model.wendog, model.model.wexog).fit().get_influence()
    expected = model.resid, whitened.hat_matrix_diag, whitened.resid_studentized_external, whitened.cooks_distance[0]
    assert_allclose(fit.diagnose(table, "y", "w"), np.insert(expected, 9, np.nan, axis=1), rtol=1e-7)
    with pytest.raises(ValueError, match="rows and weights that were fitted"):
        fit.diagnose(table[:50], "y", "w")


@pytest.mark.parametrize("options", [{"cov": "HC1"}, {"cov": "HC3"}, {"cluster": np.arange(40) % 4}], ids=str)
@pytest.mark.parametrize("level", [0.0, 1.0])
def test_a_constant_target_has_errors_of_zero(rng, options, level):
    assert not fastgd.fit(rng.normal(size=(40, 2)), np.full(40, level), **options).stderr.any()
