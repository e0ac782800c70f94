"""Tests, whole-model figures and frames, against statsmodels."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from oracles import problem, with_ones
from statsmodels.stats.outliers_influence import variance_inflation_factor

import fastgd
from fastgd.results import frames

N = 120
GROUPS = np.arange(N) % 15
COVARIANCES = {
    "classical": ({}, {}),
    "HC1": ({"cov": "HC1"}, {"cov_type": "HC1"}),
    "HC3": ({"cov": "HC3"}, {"cov_type": "HC3"}),
    "HAC": ({"cov": "HAC", "lags": 3}, {"cov_type": "HAC", "cov_kwds": {"maxlags": 3}}),
    "clustered": ({"cluster": GROUPS}, {"cov_type": "cluster", "cov_kwds": {"groups": GROUPS}}),
}
each_covariance = pytest.mark.parametrize(("ours", "theirs"), COVARIANCES.values(), ids=COVARIANCES)


def assert_same_test(test, peer, rtol=1e-7):
    assert_allclose([test.statistic, test.pvalue], [peer.fvalue, peer.pvalue], rtol=rtol)
    assert test.dof == (peer.df_num, peer.df_denom)


@pytest.fixture
def table(rng):
    table = pd.DataFrame({"a": rng.normal(size=N), "b": rng.normal(size=N), "kind": rng.choice(list("pqrs"), N)})
    return table.assign(y=0.2 * table.a + 0.4 * (table.kind == "q") + rng.normal(size=N) * (1 + table.b.abs()))


def dummies(table):
    return with_ones(pd.get_dummies(table.drop(columns="y"), drop_first=True).to_numpy(float))


@each_covariance
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_agrees_with_statsmodels(rng, ours, theirs, fit_intercept):
    X, Y, w = rng.normal(1, 1, (N, 3)), rng.normal(0.2, 1, (N, 2)), rng.uniform(0.2, 4, N)
    design = with_ones(X) if fit_intercept else X
    fit = fastgd.fit(X, Y, sample_weight=w, fit_intercept=fit_intercept, **ours)
    matrix, values = rng.normal(size=(2, design.shape[1])), [0.1, -0.1]
    test, bounds = fit.test(matrix, values), fit.predict(X[:5], interval="prediction")
    for t in range(2):
        peer = sm.WLS(Y[:, t], design, w).fit(use_t=True, **theirs)
        assert_allclose(fit.covariance[..., t], peer.cov_params(), rtol=1e-7)
        assert_allclose([fit.stderr[:, t], fit.pvalues[:, t]], [peer.bse, peer.pvalues])
        figures = np.array([fit.f_statistic, fit.f_pvalue, fit.aic, fit.bic, fit.rmse])[:, t]
        assert_allclose(figures, [peer.fvalue, peer.f_pvalue, peer.aic, peer.bic, np.sqrt(peer.ssr / w.sum())])
        assert_same_test(
            test._replace(statistic=test.statistic[t], pvalue=test.pvalue[t]), peer.f_test((matrix, values))
        )
        expected = peer.get_prediction(design[:5], weights=np.ones(5))
        critical = (peer.conf_int()[0, 1] - peer.params[0]) / peer.bse[0]
        assert_allclose((bounds.upper - bounds.mean)[:, t], critical * expected.se_obs)


@each_covariance
def test_names_and_redundant_restrictions(table, ours, theirs):
    fit, peer = fastgd.fit(table, "y", **ours), sm.OLS(table.y.to_numpy(), dummies(table)).fit(**theirs)
    assert fit.theta_names == ("(intercept)", "a", "b", "kind=q", "kind=r", "kind=s")
    assert_same_test(fit.test("kind"), peer.f_test(np.eye(6)[3:]))
    assert_same_test(fit.test(["kind=r", "a", "kind"]), peer.f_test(np.eye(6)[[1, 3, 4, 5]]))
    assert_same_test(fit.test({"a": 1, "b": -2}, 0.5), peer.f_test("x1 - 2 * x2 = 0.5"))
    assert_same_test(fit.test([{"a": 1}, {"b": 1}, {"a": 1, "b": 1}], [1, 2, 3]), peer.f_test("x1 = 1, x2 = 2"))
    assert f"F(5, {fit.test('a').dof[1]}) {peer.fvalue:.6g}" in fit.summary()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["knd"], "Did you mean 'kind'"),
        ([["a", "a"], [0, 1]], "contradict"),
        ([np.eye(5)], "length 6"),
        ([[]], "length 6"),
        ([np.zeros(6)], "nothing to test"),
        ([np.full(6, np.nan)], "NaN"),
        (["kind", [1, 2]], "each of the 3"),
        ([pd.DataFrame(np.eye(6), columns=list("abcdef"))], "labels"),
    ],
)
def test_bad_restrictions(table, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fastgd.fit(table, "y").test(*arguments)


@each_covariance
def test_collinear_columns(table, ours, theirs):
    fit = fastgd.fit(table.assign(twice=2 * table.a), "y", **ours)
    peer = sm.OLS(table.y.to_numpy(), dummies(table)).fit(**theirs)
    assert np.isnan(fit.test("a").statistic)
    assert "collinear" in fit.test(["a", "b"]).reason
    assert_same_test(fit.test({"a": 1, "twice": 2}), peer.f_test("x1 = 0"))
    assert_allclose([fit.f_statistic, fit.aic], [peer.fvalue, peer.aic])
    known = np.ix_([0, 2, 3, 4, 5], [0, 2, 3, 4, 5])
    assert_allclose(fit.covariance[known], peer.cov_params()[known])
    assert np.isnan([fit.covariance[1], fit.covariance[:, 6]]).all()
    assert np.isinf(fit.vif).tolist() == [True, False, False, False, False, True]


@each_covariance
def test_the_overall_f_of_models_that_hold_their_constant_elsewhere(table, ours, theirs):
    peer = sm.OLS(table.y.to_numpy(), dummies(table)).fit(**theirs)
    assert_allclose(fastgd.fit(table, "y", fit_intercept=False, **ours).f_statistic, peer.fvalue)
    absorbing = fastgd.fit(table, "y", absorb="kind", **ours)
    assert_same_test(absorbing.f_test, peer.f_test(np.eye(6)[1:3]))
    assert_same_test(absorbing.test("b", 1), peer.f_test("x2 = 1"))
    assert_allclose(absorbing.covariance, peer.cov_params()[1:3, 1:3])
    assert_allclose(absorbing.bic, peer.bic)
    with pytest.raises(ValueError, match="absorbed"):
        absorbing.test("kind")


@each_covariance
@pytest.mark.parametrize("constant", [1.0, 0.1, 1.7e9])
def test_a_constant_column_changes_no_other_standard_error(rng, ours, theirs, constant):
    X, y = problem(rng, N)
    peer, wider = sm.OLS(y, with_ones(X)).fit(**theirs), np.c_[np.full(N, constant), X]
    fit = fastgd.fit(wider, y, **ours)
    assert_allclose(fit.stderr, np.insert(peer.bse, 1, np.nan))
    assert_same_test(fit.test("(intercept)", peer.params[0] + 0.01), peer.f_test(([1, 0, 0, 0], peer.params[0] + 0.01)))
    assert_allclose(fastgd.fit(wider, y, fit_intercept=False, **ours).stderr * [constant, 1, 1, 1], peer.bse)


@each_covariance
@pytest.mark.parametrize(("origin", "degree"), [(1_700_000_000, 1), (2000, 3)])
def test_tests_keep_their_digits_far_from_zero(rng, ours, theirs, origin, degree):
    x, y = rng.integers(-20, 20, N).astype(float), rng.normal(size=N)
    fit = fastgd.fit(np.vander(x + origin, degree + 1, increasing=True)[:, 1:], y, **ours)
    peer = sm.OLS(y, np.vander(x, degree + 1, increasing=True)).fit(**theirs)
    assert_same_test(fit.test(fit.theta_names), peer.f_test(np.eye(degree + 1)), rtol=1e-6)
    assert_allclose(fit.f_statistic, peer.fvalue, rtol=1e-6)


def test_more_restrictions_than_clusters(table):
    fit = fastgd.fit(table, "y", cluster=np.arange(N) % 4)
    assert np.isnan(fit.f_statistic)
    assert "only 3 of the 5 restrictions" in fit.summary()
    assert fit.test("kind").dof == (3, 3)
    assert np.isfinite(fit.test("kind").statistic)


def test_a_row_of_leverage_one(table):
    table.loc[0, "kind"] = "z"
    fit = fastgd.fit(table, "y", cov="HC3")
    peer = sm.OLS(table.y.to_numpy()[1:], dummies(table[1:])).fit(cov_type="HC3")
    assert_allclose(fit.stderr, [*peer.bse, np.nan])
    assert_allclose(fit.test(["a", "b"]).statistic, peer.f_test(np.eye(6)[1:3]).fvalue)
    assert "leverage 1" in fit.test("kind").reason
    assert "No standard error for kind=z: the estimate rests on a row of leverage 1" in fit.summary()
    assert np.isnan(fit.predict(table[:2], interval="confidence").lower).tolist() == [True, False]


def test_a_negative_variance():
    first, second = np.divmod(np.arange(16) // 4, 2)
    x = np.tile([-1.0, 1.0], 8)
    fit = fastgd.fit(x, x * (first == second) + np.tile([1, 1, -1, -1], 4), cluster=[first, second])
    assert np.isnan([fit.stderr[1], fit.f_statistic]).all()
    assert "x0: two-way clustering gives a negative variance" in fit.summary()


def test_vif(rng):
    X = with_ones(rng.normal(size=(N, 3)) @ rng.normal(size=(3, 3)) + 5)
    y, expected = rng.normal(size=N), [variance_inflation_factor(X, j) for j in range(1, 4)]
    assert_allclose(fastgd.fit(X[:, 1:], y).vif, expected)
    assert_allclose(fastgd.fit(X, y, fit_intercept=False).vif[1:], expected)
    about_zero = sm.OLS(X[:, 1], X[:, 2:]).fit().rsquared
    assert_allclose(fastgd.fit(X[:, 1:], y, fit_intercept=False).vif[0], 1 / (1 - about_zero))


def test_weighted_likelihood_survives_chunks_and_files(rng, tmp_path):
    (X, y), w = problem(rng, 1000), 10.0 ** rng.uniform(-2, 2, 1000)
    w[::7] = 0
    stream = fastgd.Accumulator()
    for rows in np.array_split(np.arange(1000), 3):
        stream.update(X[rows], y[rows], w[rows])
    stream.fit().save(tmp_path / "fit.json")
    expected = sm.WLS(y[w > 0], with_ones(X[w > 0]), w[w > 0]).fit().aic
    assert_allclose(fastgd.load(tmp_path / "fit.json").aic, expected)
    assert_allclose([fastgd.fit(X, y, sample_weight=w * unit).aic for unit in (1, 1e-21, 1e40)], expected)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_to_frame_follows_the_table(table, convert):
    data = convert(table)
    fit = pickle.loads(pickle.dumps(fastgd.fit(data, "y")))
    frame, peer = fit.to_frame(), sm.OLS(table.y, dummies(table)).fit()
    assert type(frame) is type(data)
    assert np.asarray(frame["term"]).tolist() == list(fit.theta_names)
    figures = [np.asarray(frame[name]) for name in ("coef", "stderr", "tvalue", "pvalue", "lower", "upper")]
    assert_allclose(figures, [peer.params, peer.bse, peer.tvalues, peer.pvalues, *peer.conf_int().T.to_numpy()])


def test_a_fit_of_arrays_without_inference(rng, monkeypatch):
    fit = fastgd.fit(*problem(rng, k=2), ridge=1)
    frame = fit.to_frame()
    assert_allclose(frame[frame.target == "y1"].coef, fit.theta[:, 1])
    assert frame.stderr.isna().all()
    assert [fit.covariance, fit.f_statistic, fit.aic] == [None] * 3
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["rmse"] == pytest.approx(np.sqrt(fit.mse))
    with pytest.raises(ValueError, match="ridge"):
        fit.test("x0")
    monkeypatch.setattr(frames, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match="pip install pandas"):
        fit.to_frame()


@pytest.mark.parametrize("odd_one", [1.0, 0.0, 1e-310])
def test_the_likelihood_counts_every_block_of_weights(rng, odd_one):
    x, y, w = rng.normal(size=1_000_003), rng.normal(size=1_000_003), rng.uniform(0.5, 2, 1_000_003)
    w[500_000] = odd_one
    expected = sm.WLS(y[w > 0], with_ones(x[w > 0, None]), w[w > 0]).fit().aic
    assert_allclose(fastgd.fit(x, y, sample_weight=w).aic, expected, rtol=1e-12)
