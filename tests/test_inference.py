"""Standard errors, intervals and the summary, against statsmodels."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from oracles import EXACT, problem, with_ones

import fastgd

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
