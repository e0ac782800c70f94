"""Cross-validation, against real refits."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from oracles import lstsq, problem
from test_penalties import KINDS, columns_of_kind

import fastgd
from fastgd.core.design import as_design
from fastgd.core.problem import Labels, Problem
from fastgd.passes.folds import Folding, held_rows
from fastgd.passes.pieces import Pieces
from fastgd.solvers.penalised import fit as routes


def refitted(X, y, folds, w, **model):
    """The squared error of each row, from a fit without its fold."""
    errors = np.empty(len(y))
    for fold in np.unique(folds):
        held = folds == fold
        errors[held] = fastgd.fit(X[~held], y[~held], sample_weight=w[~held], **model).predict(X[held]) - y[held]
    return errors**2


@pytest.mark.parametrize("shape", [(90, 10), (30, 50)], ids=str)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("option", "model"),
    [
        ("ridge", {}),
        ("lasso", {}),
        ("ridge", {"fit_intercept": False, "standardize": False}),
        ("lasso", {"nonnegative": True}),
        ("ridge", {"nonnegative": True}),
    ],
    ids=str,
)
def test_held_out_errors_are_those_of_refits(rng, monkeypatch, shape, kind, option, model):
    X, y = columns_of_kind(rng, kind, *shape)
    folds, w = np.arange(len(y)) % 3, rng.choice([0, 1, 1, 1, 3], len(y))
    found = fastgd.cross_validate(X, y, folds=folds, sample_weight=w, **model | {option: "cv"})
    path, model = found.path, {"standardize": True} | model
    assert len(path.penalties) == 100
    assert found.mse == pytest.approx(path.mse.min())
    assert getattr(found.best, option) == path.penalties[path.mse.argmin()]
    for p in (0, 30, 60, 98, 99):
        own = model | {option: path.penalties[p]}
        assert_allclose(path.mse[p], np.average(refitted(X, y, folds, w, **own), weights=w), rtol=1e-9)
        assert_allclose(X @ path.coef[p], X @ fastgd.fit(X, y, sample_weight=w, **own).coef, atol=1e-8)
    monkeypatch.setattr(routes, "summary_pays", lambda problem: False)
    for form in (X, scipy.sparse.csr_array(X)):
        other = fastgd.cross_validate(
            form, y, folds=folds, sample_weight=w, **model | {option: path.penalties[10:70:15]}
        )
        assert_allclose(other.path.mse, path.mse[10:70:15], rtol=1e-9)


@pytest.mark.parametrize("d", [98, 99])  # from which the folds' Gram matrices are added
@pytest.mark.parametrize("kind", ["plain", "outlier", "rare"])
@pytest.mark.parametrize("option", ["ridge", "lasso"])
def test_many_columns(rng, d, kind, option):
    X, y = problem(rng, 900, d)
    X[:, 0] = {"plain": X[:, 0], "outlier": np.r_[1e7, X[1:, 0]], "rare": np.arange(900) == 5}[kind]
    folds = np.arange(900) % 3
    path = fastgd.cross_validate(X, y, folds=folds, **{option: "cv"}).path
    for p in (20, 60, 99):
        errors = refitted(X, y, folds, np.ones(900), standardize=True, **{option: path.penalties[p]})
        assert_allclose(path.mse[p], errors.mean(), rtol=1e-9)


@pytest.mark.parametrize("d", [509, 510, 512])  # from which every fold is read before any is factored
def test_folds_that_lapack_factors(rng, d):
    X, y = problem(rng, 1800, d)
    X[:, 0], folds = np.arange(1800) % 3 == 1, np.arange(1800) % 3
    found = fastgd.cross_validate(X, y, folds=folds, lasso=0.05, standardize=False)
    assert_allclose(found.mse, refitted(X, y, folds, np.ones(1800), lasso=0.05).mean(), rtol=1e-9)
    X[1000, 7] = np.nan
    with pytest.raises(ValueError, match=r"row 1,?000"):
        fastgd.cross_validate(X, y, folds=folds, lasso=0.05)


def test_a_model_is_scored(rng):
    X, y = problem(rng)
    folds = np.arange(60) % 4
    errors = [
        np.mean((y[folds == f] - np.c_[np.ones(15), X[folds == f]] @ lstsq(X[folds != f], y[folds != f])) ** 2)
        for f in range(4)
    ]
    found = fastgd.cross_validate(X, y, folds=folds)
    assert_allclose([found.mse, found.r2], [np.mean(errors), 1 - np.mean(errors) / y.var()])
    assert_allclose(found.path.stderr, np.std(errors, ddof=1) / 2)
    assert_allclose(found.best.stderr, fastgd.fit(X, y).stderr)
    assert f"Held-out R² {found.r2:.6f}" in found.best.summary()


def test_leaving_one_out(rng):
    X, y = problem(rng, 40)
    found = fastgd.fit(X, y).diagnose(X, y)
    assert_allclose(fastgd.cross_validate(X, y, folds=40).mse, np.mean((found.residual / (1 - found.leverage)) ** 2))


def test_random_folds_are_even_and_follow_the_seed():
    rows = Problem(as_design(np.zeros(1003)), np.zeros((1003, 1)), None)
    first, second = (held_rows(Pieces.of(rows), Folding(5, seed, False))(rows, 0) for seed in (0, 1))
    assert_array_equal(np.sort(np.concatenate(list(first.values()))), np.arange(1003))
    assert {len(held) for held in first.values()} == {200, 201}
    assert 20 < len(np.intersect1d(first[0,], second[0,])) < 60
    assert np.bincount(first[0,] % 5).min() > 20  # not in step with a period of the rows


def test_groups_stay_together(rng):
    codes = np.r_[np.zeros(100), rng.integers(1, 8, 100)].astype(np.int32)
    rows = Problem(
        as_design(np.zeros(200)), np.zeros((200, 1)), None, {"groups": [Labels("g", codes, list("abcdefgh"))]}
    )
    found = [set(codes[held]) for held in held_rows(Pieces.of(rows), Folding(4, 0, True))(rows, 0).values()]
    assert sorted(map(len, found)) == [2, 2, 2, 2]
    assert set.union(*found) == set(range(8))


def test_rows_sorted_by_the_target(rng):
    X, y = problem(rng, 500)
    order = np.argsort(y)
    assert fastgd.cross_validate(X[order], y[order]).r2 == pytest.approx(fastgd.fit(X, y).r2, abs=0.02)


@pytest.mark.parametrize("option", ["ridge", "lasso"])
def test_the_grid_comes_from_the_data(rng, option):
    X, y = problem(rng, 300, 20)
    plain, scaled = (fastgd.fit(X * unit, y, **{option: "cv"}) for unit in (1, np.r_[1e6, np.ones(19)]))
    assert_allclose(scaled.predict(X * np.r_[1e6, np.ones(19)]), plain.predict(X), rtol=1e-10)
    exact = fastgd.cross_validate(X, X.sum(axis=1), **{option: "cv"})
    assert getattr(exact.best, option) == 0
    assert np.abs(exact.path.coef[0]).max() <= (0 if option == "lasso" else 1e-3)
    assert fastgd.fit(X, rng.normal(size=300), ridge="cv").ridge > 100


@pytest.fixture
def table(rng):
    X, y = problem(rng, 600, 2)
    columns = {"x": X[:, 0], "z": X[:, 1], "kind": rng.choice(list("abc"), 600), "shop": rng.integers(0, 30, 600)}
    table = pd.DataFrame(columns | {"w": rng.choice([0, 1, 2], 600), "y": y})
    table.loc[5, "x"], table.loc[7, ["kind", "w"]] = np.nan, ("rare", 1)
    return table


@pytest.mark.parametrize("option", ["ridge", "lasso"])
@pytest.mark.parametrize("groups", [None, "shop"])
def test_files_and_dask_draw_the_same_folds(table, run, small_chunks, option, groups):
    options = {option: "cv", "sample_weight": "w", "missing": "drop", "groups": groups, "seed": 3}
    expected = fastgd.cross_validate("y ~ x * z + kind", table, **options)
    by_dask = fastgd.cross_validate("y ~ x * z + kind", dd.from_pandas(table, npartitions=7), **options)
    assert_allclose(by_dask.path.mse, expected.path.mse, rtol=1e-10)
    flags = [f"--{option}", "cv", "--weights", "w", "--missing", "drop", "--seed", 3] + ["--groups", "shop"] * bool(
        groups
    )
    found = json.loads(
        run("fit", "data.csv", "--formula", "y ~ x * z + kind", "--json", *flags, content=table.to_csv(index=False))
    )
    assert_allclose([found[option], found["held_out_r2"]], [getattr(expected.best, option), expected.r2], rtol=1e-10)


@pytest.mark.parametrize("option", ["ridge", "lasso"])
def test_many_levels_of_which_some_lie_in_one_fold(rng, option):
    codes, x, folds = rng.geometric(0.02, 3000) - 1, rng.normal(size=3000), np.arange(3000) % 3
    y = x + codes % 3 + rng.normal(size=3000)
    table = pd.DataFrame({"x": x, "g": pd.Categorical(codes), "fold": folds, "y": y})
    penalties = [0.5, 5.0] if option == "ridge" else [1e-4, 1e-3]
    found = fastgd.cross_validate(table, "y", folds="fold", **{option: penalties})
    X = np.c_[x, pd.get_dummies(codes, drop_first=True)]
    expected = [refitted(X, y, folds, np.ones(3000), **{option: value}).mean() for value in penalties]
    assert_allclose(found.path.mse, expected, rtol=1e-9)


def test_feature_maps_targets_and_the_estimator(rng):
    X, y = problem(rng, 200, 2, k=2)
    mapped = fastgd.cross_validate(X, y, ridge="cv", features=fastgd.Polynomial(3))
    assert mapped.path.coef.shape == (100, 6, 2)
    estimator = fastgd.LinearRegression(ridge="cv").fit(fastgd.Polynomial(3).transform(X), y)
    assert_allclose(estimator.fit_.held_out_mse, mapped.mse)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "2 or more"),
        ({"folds": 61}, "only 60 rows"),
        ({"folds": np.zeros(60)}, "one label"),
        ({"groups": np.arange(60) % 3}, "only 3 groups"),
        ({"folds": np.arange(60) % 3, "groups": np.arange(60)}, "nothing for groups"),
        ({"sample_weight": np.where(np.arange(60) == 41, np.nan, 1)}, "NaN at row 41"),
    ],
)
def test_refusals(rng, options, message):
    with pytest.raises(ValueError, match=message):
        fastgd.cross_validate(*problem(rng), **options)


def test_a_bad_value_is_named_by_its_own_row(rng):
    X, y = problem(rng)
    X[41, 2] = np.inf
    with pytest.raises(ValueError, match="infinity at row 41, column 2"):
        fastgd.fit(X, y, lasso="cv")


def test_the_path_is_drawn(rng):
    found = fastgd.cross_validate(*problem(rng, 100, 12), lasso="cv")
    left, right = fastgd.plot.path(found)
    assert_array_equal(left.lines[0].get_ydata(), found.path.mse[::-1])
    assert len(right.lines) == 12 + 1
