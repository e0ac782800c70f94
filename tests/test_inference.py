"""Standard errors, intervals and the summary, against statsmodels."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from oracles import EXACT, problem, with_ones

import fastgd
from fastgd.solvers import costs
from fastgd.solvers.route import Route, forcing

ROUTES = [{"method": method} for method in EXACT] + [{"method": "gd", "lr": "auto", "scale": "standard", "tol": 1e-10}]


@pytest.mark.parametrize("options", ROUTES, ids=str)
@pytest.mark.parametrize(("n", "d", "fit_intercept"), [(40, 3, True), (40, 3, False), (3000, 100, True)])
def test_agrees_with_statsmodels(rng, options, n, d, fit_intercept):
    X, y = problem(rng, n, d)
    w = rng.uniform(0.2, 4, n)
    design = with_ones if fit_intercept else np.asarray
    fit, peer = fastgd.fit(X, y, sample_weight=w, fit_intercept=fit_intercept, **options), sm.WLS(y, design(X), w).fit()
    close = {"rtol": 1e-5, "atol": 1e-7}
    assert_allclose([fit.stderr, fit.tvalues, fit.pvalues], [peer.bse, peer.tvalues, peer.pvalues], **close)
    assert_allclose(fit.conf_int(0.1), peer.conf_int(0.1), **close)
    assert_allclose([fit.r2, fit.adjusted_r2, fit.dof], [peer.rsquared, peer.rsquared_adj, peer.df_resid], rtol=1e-9)
    new = peer.get_prediction(design(X[:5] * 2), weights=w[:5])
    assert_allclose(np.transpose(fit.predict(X[:5] * 2, interval="confidence")[1:]), new.conf_int(), **close)
    bounds = fit.predict(X[:5] * 2, interval="prediction", alpha=0.2, sample_weight=w[:5])
    assert_allclose(np.transpose(bounds[1:]), new.conf_int(obs=True, alpha=0.2), **close)
    columns = (X - np.average(X, 0, w) * fit_intercept) * np.sqrt(w)[:, None]
    assert_allclose(fit.condition, np.linalg.cond(columns / np.linalg.norm(columns, axis=0)), rtol=1e-5)


@pytest.mark.parametrize("method", ["auto", "cg"])
def test_a_column_of_ones_counts_as_an_intercept_in_r2(rng, method):
    X, y = problem(rng)
    fit = fastgd.fit(with_ones(X), y, fit_intercept=False, method=method)
    assert_allclose(fit.r2, sm.OLS(y, with_ones(X)).fit().rsquared)


def test_several_targets(rng):
    X, y = problem(rng, k=2)
    fit = fastgd.fit(X, y)
    for t in range(2):
        peer = sm.OLS(y[:, t], with_ones(X)).fit()
        assert_allclose([fit.stderr[:, t], fit.pvalues[:, t]], [peer.bse, peer.pvalues])
        assert_allclose(fit.conf_int()[:, t], peer.conf_int())
        assert f"Fit of y{t}" in fit.summary()


def test_only_undetermined_figures_are_withheld(rng):
    X, y = problem(rng)
    wider = np.c_[X, 2 * X[:, 1]]
    fit, peer = fastgd.fit(wider, y), sm.OLS(y, with_ones(X)).fit()
    assert_allclose(fit.stderr, [*peer.bse[:2], np.nan, peer.bse[3], np.nan])
    assert fit.collinear == ("x1", "x3")
    assert "not determined by the data: x1, x3" in fit.summary()
    bounds = fit.predict([wider[0], [1, 1, 1, 1]], interval="confidence")
    assert_allclose(bounds.lower, [peer.get_prediction(with_ones(X[:1])).conf_int()[0, 0], np.nan])
    assert np.isnan(fastgd.fit(np.c_[X, X[:, 1] + 273.15], y).stderr[0])
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["stderr"]["x1"] is None


@pytest.mark.parametrize(
    ("options", "n", "reason"),
    [
        ({"ridge": 1}, 60, "ridge"),
        ({"method": "gd"}, 60, "optimum"),
        ({"method": "cg"}, 60, "no factor"),
        ({}, 4, "freedom"),
    ],
)
def test_no_numbers_where_they_have_no_meaning(rng, options, n, reason):
    X, y = problem(rng, n)
    fit = fastgd.fit(X, y, **options)
    assert [fit.stderr, fit.tvalues, fit.pvalues, fit.conf_int(), fit.adjusted_r2] == [None] * 5
    assert reason in fit.summary()
    with pytest.raises(ValueError, match=reason):
        fit.predict(X, interval="confidence")


def test_summary_as_text_and_html(rng):
    X, y = problem(rng, d=1)
    fit = fastgd.fit(pd.DataFrame({"<b>": X[:, 0], "price": y}), "price")
    summary, peer = fit.summary(), sm.OLS(y, with_ones(X)).fit()
    assert repr(summary) == str(summary)
    assert summary.startswith("Fit of price on 60 rows")
    assert summary.splitlines()[-1].split()[:3] == ["<b>", f"{peer.params[1]:.6g}", f"{peer.bse[1]:.4g}"]
    assert "<td>&lt;b&gt;</td>" in summary._repr_html_()


def test_the_weights_of_new_rows_follow_the_rules_of_a_fit(rng):
    table = pd.DataFrame({"x": rng.normal(size=30), "w": rng.uniform(1, 9, 30), "y": rng.normal(size=30)})
    fit, peer = fastgd.fit(table, "y", sample_weight="w"), sm.WLS(table.y, with_ones(table.x), table.w).fit()
    rows = table.sort_values("x")
    expected = peer.get_prediction(with_ones(rows.x), weights=rows.w.to_numpy()).conf_int(obs=True)[:, 1]
    for weights in ("w", rows.w):
        assert_allclose(fit.predict(rows, interval="prediction", sample_weight=weights).upper, expected)
    with pytest.raises(ValueError, match="indexes of X and sample_weight differ"):
        fit.predict(rows, interval="prediction", sample_weight=table.w)


def test_a_row_of_zero_weight_adds_nothing_to_the_cost():
    assert fastgd.cost([1, 2, 1e308], [3, 5, 0], [1, 3], sample_weight=[1, 1, 0]) == pytest.approx(5 / 4)


@pytest.mark.parametrize("d", [100, 101, 300, 301])
@pytest.mark.parametrize("correlation", [0, 0.999])
def test_many_columns_in_any_units(rng, d, correlation):
    X = rng.normal(size=(700, d)) * np.sqrt(1 - correlation) + rng.normal(size=(700, 1)) * np.sqrt(correlation)
    y, units = rng.normal(size=700), 10.0 ** rng.integers(-100, 100, d)
    fit = fastgd.fit(X * units, y, method="qr")
    assert_allclose(fit.stderr * np.r_[1, units], sm.OLS(y, with_ones(X)).fit().bse, rtol=1e-9)
    assert_allclose(fit.condition, np.linalg.cond((X - X.mean(0)) / X.std(0)), rtol=1e-3)


@pytest.mark.parametrize("extra", ["constant", "copy"])
def test_the_bread_inverts_the_gram_matrix_of_the_basic_columns(rng, extra):
    X, y = problem(rng, k=2)
    X = np.c_[np.full(len(X), 3.0) if extra == "constant" else X[:, 1], X]
    fit = fastgd.fit(X, y)
    ((targets, basic, inverse),) = fit.geometry.breads()
    centred = (X - X.mean(0))[:, basic]
    assert (targets.tolist(), len(basic)) == ([0, 1], 3)
    assert_allclose(inverse @ inverse.T, np.linalg.inv(centred.T @ centred))
    assert_allclose(fit.stderr[-1, 0], sm.OLS(y[:, 0], with_ones(X[:, 1:])).fit().bse[-1])
    assert np.isnan(fit.stderr[1]).all()


@pytest.fixture
def panel(rng):
    """Workers and firms in three connected sets."""
    region = rng.integers(0, 3, 600)
    worker, firm = rng.integers(0, 10, 600) + 10 * region, rng.integers(0, 2, 600) + 2 * region
    table = pd.DataFrame({"worker": worker, "kind": rng.choice(["a", "b", "c"], 600), "firm": firm})
    table["x"] = rng.normal(size=600) + worker / 10
    return table.assign(y=table.x + np.sin(worker) + firm + rng.normal(size=600), w=rng.uniform(0.5, 3, 600))


def test_an_unseen_level_has_no_interval(panel):
    fit, rows = fastgd.fit(panel[["kind", "x", "y"]], "y"), pd.DataFrame({"kind": ["a", "new"], "x": 1.0})
    peer = dummy_regression(panel.assign(w=1.0), ["kind", "x"])
    seen = peer.get_prediction([0, 0, 1, 1])
    average = peer.predict([*peer.model.exog[:, :2].mean(0), 1, 1])[0]
    for unseen, expected in [("nan", np.nan), ("mean", average)]:
        bounds = fit.predict(rows, interval="confidence", unseen=unseen)
        assert_allclose(bounds.mean, [seen.predicted_mean[0], expected])
        assert_allclose(bounds.upper, [seen.conf_int()[0, 1], np.nan])
        assert_allclose(fit.predict(dd.from_pandas(rows, 2), unseen=unseen).compute(), bounds.mean)
    with pytest.raises(ValueError, match="unseen"):
        fit.predict(dd.from_pandas(rows, 2), unseen="zero")


def dummy_regression(table, columns):
    """The coefficients are those of the columns' features, in order, and then the constant's."""
    coded = table[columns].astype(dict.fromkeys({"worker", "kind", "firm"} & set(columns), "category"))
    parts = [pd.get_dummies(coded[[column]], drop_first=True, dtype=float) for column in columns]
    design = pd.concat(parts, axis=1).assign(constant=1.0)
    ranks = [np.linalg.matrix_rank(design.iloc[:, [*range(count), -1]]) for count in range(design.shape[1])]
    is_new = np.append(np.diff(ranks) > 0, True)  # several connected sets make some levels redundant
    return sm.WLS(table.y, design.loc[:, is_new], table.w).fit()


@pytest.mark.parametrize("absorb", [["worker"], ["worker", "firm"]], ids=str)
def test_absorbed_columns_agree_with_the_dummy_regression(panel, absorb):
    fit = fastgd.fit(panel[["kind", "x", *absorb, "y", "w"]], "y", sample_weight="w", absorb=absorb)
    peer, alone = dummy_regression(panel, ["kind", "x", *absorb]), dummy_regression(panel, absorb)
    assert_allclose([fit.theta, fit.stderr, fit.pvalues], [peer.params[:3], peer.bse[:3], peer.pvalues[:3]])
    assert_allclose([fit.r2, fit.adjusted_r2, fit.dof], [peer.rsquared, peer.rsquared_adj, peer.df_resid])
    assert_allclose([fit.within_r2, fit.to_dict()["within_r2"]], 1 - peer.ssr / alone.ssr)
    from_levels = sum(panel[column].map(dict(fit.effects[column])) for column in absorb)
    assert_allclose(from_levels + peer.model.exog[:, :3] @ fit.coef, peer.fittedvalues)
    assert_allclose(fit.predict(panel), peer.fittedvalues)
    assert fit.collinear == ()
    assert "Absorbing worker (30 levels)" in fit.summary()
    assert fit.to_dict()["absorbed"] == panel[absorb].nunique().to_dict()
    with pytest.raises(TypeError):
        fit.effects["worker"][0] = 1.0
    with pytest.raises(ValueError, match=r"no intervals.*absorbed"):
        fit.predict(panel, interval="confidence")


def test_without_absorbed_columns_there_are_no_effects(rng):
    fit = fastgd.fit(*problem(rng))
    assert (fit.effects, fit.within_r2) == ({}, None)


def test_absorbed_columns_alone(panel):
    fit = fastgd.fit(panel[["worker", "y", "w"]], ["y", "w"], absorb="worker")
    assert_allclose(list(fit.effects["worker"].values()), panel.groupby("worker")[["y", "w"]].mean())
    assert (fit.rank, fit.stderr.shape) == (30, (0, 2))
    assert "Fit of w" in fit.summary()


def test_a_worker_effect_plus_a_firm_effect_is_collinear(panel):
    table = panel.drop(columns="kind").assign(both=np.cos(panel.worker) + np.sqrt(panel.firm))
    fit = fastgd.fit(table, "y", sample_weight="w", absorb=["worker", "firm"])
    peer = dummy_regression(panel, ["x", "worker", "firm"])
    assert (fit.collinear, fit.dof) == (("both",), peer.df_resid)
    assert_allclose(fit.stderr, [peer.bse["x"], np.nan])


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_levels_without_a_factor_leave_the_rest_their_errors(panel, monkeypatch, fit_intercept):
    monkeypatch.setattr(costs, "MOST_FACTORED_LEVELS", 5)
    table, options = panel[["kind", "worker", "x", "y", "w"]], {"sample_weight": "w", "categorical": ["kind", "worker"]}
    with forcing(Route.CODED):
        fit = fastgd.fit(table, "y", fit_intercept=fit_intercept, **options)
        wider = fastgd.fit(table.assign(age=np.sqrt(table.worker)), "y", **options)
    peer = dummy_regression(panel, ["kind", "worker", "x"])
    kinds = peer.bse[:2] if fit_intercept else [np.nan] * 2
    assert_allclose(fit.stderr, [np.nan, *kinds, *[np.nan] * 29, peer.bse["x"]])
    assert_allclose([fit.r2, fit.adjusted_r2, fit.dof], [peer.rsquared, peer.rsquared_adj, peer.df_resid])
    assert fit.collinear == ()
    assert "No standard errors for 29 levels of worker" in fit.summary()
    assert wider.collinear == (*(f"worker={level}" for level in range(1, 30)), "age")
    assert "not determined by the data: 29 levels of worker, age." in wider.summary()


@pytest.mark.parametrize(("n_columns", "n_levels", "n_lines"), [(1, 21, 20), (1, 22, 1), (1, 3000, 1), (55, 21, 1100)])
def test_the_summary_shows_numeric_columns_after_any_number_of_levels(rng, n_columns, n_levels, n_lines):
    table = pd.DataFrame({f"g{j}": rng.permutation(6000) % n_levels for j in range(n_columns)})
    fit = fastgd.fit(table.assign(x=rng.normal(size=6000)), rng.normal(size=6000), categorical=list(table))
    _heading, _intercept, *levels, numeric = fit.summary().split("\n\n")[1].splitlines()
    assert len(levels) == n_lines
    assert numeric.split()[:3] == ["x", f"{fit.coef[-1]:.6g}", f"{fit.stderr[-1]:.4g}"]
