"""The scikit-learn estimator."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import conditioned, lstsq, problem, with_ones
from scipy.sparse import csr_array
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastgd import LinearRegression, Polynomial


@parametrize_with_checks([LinearRegression()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("k", [None, 1, 2])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_swapping_the_import(rng, k, fit_intercept):
    X, y = problem(rng, k=k)
    ours, theirs = (
        kind(fit_intercept=fit_intercept).fit(X, y) for kind in (LinearRegression, linear_model.LinearRegression)
    )
    for name in ("coef_", "intercept_", "rank_", "singular_", "n_features_in_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), strict=name != "rank_")
    ours.coef_ = theirs.coef_ = 2 * ours.coef_
    assert_allclose(ours.predict(X), theirs.predict(X), strict=True)


def test_pandas_rows_pair_by_position(rng):
    X, y = problem(rng)
    model = LinearRegression().fit(pd.DataFrame(X, columns=list("abc")), pd.Series(y, index=range(60, 0, -1)))
    assert_allclose(model.coef_, lstsq(X, y)[1:])
    assert list(model.feature_names_in_) == list("abc")


@pytest.mark.parametrize("first", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    ("n", "d", "options"), [(60, 3, {"ridge": 2.0}), (60, 3, {"fit_intercept": False}), (8000, 100, {})]
)
def test_partial_fit_is_exact(rng, first, n, d, options):
    X, y = problem(rng, n, d)
    model = getattr(LinearRegression(**options), first)(X[: n // 2], y[: n // 2])
    model.partial_fit(X[n // 2 : -1], y[n // 2 : -1]).partial_fit(X[-1:], y[-1:])
    assert_allclose(model.coef_, lstsq(X, y, **options)[-d:], atol=1e-12)
    assert not hasattr(LinearRegression(method="gd"), "partial_fit")


def test_grid_search_over_a_pipeline(rng):
    X = rng.normal(size=(80, 2))
    grid = {"linearregression__features": [None, Polynomial(2)], "linearregression__ridge": [0.0, 100.0]}
    search = GridSearchCV(make_pipeline(StandardScaler(), LinearRegression()), grid, n_jobs=2).fit(X, X[:, 0] ** 2)
    assert list(search.best_params_.values()) == [Polynomial(2), 0.0]
    assert search.best_score_ > 1 - 1e-12


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("condition", [1, 1000])
def test_partial_fit_goes_on_from_a_factor_of_full_accuracy(rng, form, condition):
    X, y = conditioned(rng, 9000, 100, condition), rng.normal(size=9000)
    model = LinearRegression().fit(form(X[:8000]), y[:8000]).partial_fit(form(X[8000:]), y[8000:])
    assert_allclose(model.coef_, lstsq(X, y)[1:], atol=1e-12 * np.abs(model.coef_).max())


def test_the_options_of_scikit_learn_are_accepted(rng):
    X, y = problem(rng)
    model = LinearRegression(n_jobs=2, copy_X=False, tol=1e-6).fit(X[:30], y[:30]).partial_fit(X[30:], y[30:])
    assert_allclose(model.coef_, lstsq(X, y)[1:])


def test_masks_are_refused(rng):
    X, y = problem(rng)
    model, masked_X, masked_y = LinearRegression().fit(X, y), np.ma.masked_less(X, 0), np.ma.masked_less(y, y.mean())
    for method in (model.fit, model.partial_fit):
        for arguments in ((masked_X, y), (X, masked_y), (X, y, masked_y**2)):
            with pytest.raises(ValueError, match="masked value"):
                method(*arguments)
    with pytest.raises(ValueError, match="masked value"):
        model.predict(masked_X)


def test_booleans_pass_a_feature_map(rng):
    table, y = pd.DataFrame(rng.uniform(size=(40, 2)) < 0.5, columns=["a", "b"]), rng.normal(size=40)
    model = LinearRegression(features=Polynomial(2)).fit(table, y)
    assert model.fit_.feature_names == ("a", "b")
    assert_allclose(model.predict(table), with_ones(table) @ lstsq(table, y))


def test_ticks_beside_floats_are_refused(rng):
    table = pd.DataFrame({"ticks": 1_760_000_000_000_000_000 + np.arange(100), "x": rng.normal(size=100)})
    with pytest.raises(ValueError, match="Subtract an origin"):
        LinearRegression().fit(table, np.arange(100))
