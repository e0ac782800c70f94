"""Formulas, against statsmodels and formulaic."""

import hashlib
import json
import tracemalloc

import dask.dataframe as dd
import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal

import fastgd

pytestmark = pytest.mark.filterwarnings("ignore:The design matrix is rank")


def make(n, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "x": rng.uniform(1, 3, n),
            "z": rng.normal(size=n),
            "k": rng.integers(0, 4, n),
            "a": rng.choice(["p", "q", "r"], n),
            "b": rng.choice(["s", "t", "u", "v"], n),
            "flag": rng.random(n) < 0.4,
            "w": rng.uniform(0.5, 2, n),
        }
    )
    return table.assign(y=np.exp(0.3 * table.x * (table.a == "q") + 0.2 * table.z + rng.normal(0, 0.2, n)))


TABLE = make(600, 0)
NEW = make(60, 1).query("1.1 < x < 2.9 and -2 < z < 2").reset_index(drop=True)
AS_IN_STATSMODELS = [
    "y ~ x + z",
    "np.log(y) ~ np.log(x) * a + b + z + I(z**2)",
    "y ~ a * b",
    "y ~ a:b",
    "y ~ 0 + a:b + x",
    "y ~ 0 + x + b + a",
    "y ~ 0 + x:a",
    "y ~ a / x",
    "y ~ a / b - 1",
    "y ~ (a + b + x)**2 - b:x",
    "y ~ a:b:C(k) + x:z:a",
    "y ~ x:a:b + x:b",
    "y ~ 0 + flag + x:flag",
    "y ~ z:I(x > 2) + I((x > 2) & (z <= 0)) + I((z > 0) * x)",
    "y ~ I(a == 'q') + I((b != 's') * z)",
    "y ~ C(a, Treatment('q')) * x + C(k, Treatment(reference=2))",
    "y ~ C(k // 2) + k + C(b, levels=['v', 'u', 't', 's'])",
    "y ~ center(x):a + scale(z):center(np.log(x))",
    "center(y) ~ 0 + scale(center(x)**2)",
    "y ~ np.exp(z) + np.sqrt(x) + np.abs(z) + np.sin(x):np.cos(z) + np.log1p(k) + I(-x % 2 / w)",
    "y ~ bs(x, df=6) + bs(z, 3, degree=1):a",
    "y ~ 0 + bs(x, knots=[1.5, 2], degree=2, include_intercept=True, lower_bound=0, upper_bound=4)",
]


@pytest.mark.parametrize("formula", AS_IN_STATSMODELS)
def test_fits_predicts_and_saves_as_statsmodels(formula, tmp_path):
    fit, oracle = fastgd.fit(formula, TABLE), smf.ols(formula, TABLE).fit()
    assert_allclose(fit.predict(TABLE), oracle.fittedvalues, atol=1e-9)
    assert_allclose(fit.predict(NEW), oracle.predict(NEW), atol=1e-9)
    assert_allclose(np.sort(fit.theta), np.sort(oracle.params), atol=1e-8)
    assert_allclose(np.sort(fit.stderr), np.sort(oracle.bse), rtol=1e-7)
    fit.save(tmp_path / "fit.json")
    loaded = fastgd.load(tmp_path / "fit.json")
    assert_array_equal(loaded.predict(NEW), fit.predict(NEW))
    assert (loaded.formula, str(loaded.summary())) == (formula, str(fit.summary()))


def test_each_name_has_its_own_slope():
    fit = fastgd.fit("log(y) ~ log(x) * a + a * b", data=TABLE)
    oracle = smf.ols("np.log(y) ~ np.log(x) * a + a * b", TABLE).fit().params
    oracle.index = [name.replace("np.", "").replace("[T.", "=").replace("]", "") for name in oracle.index]
    assert_allclose(fit.coef, oracle[list(fit.feature_names)], atol=1e-10)
    assert "on the scale of log(y)" in fit.summary()
    assert "scale of" not in fastgd.fit("y ~ log(x)", TABLE).summary()


@pytest.mark.parametrize("formula", ["y ~ poly(x, 4) + z", "y ~ poly(k, degree=3):a"])
def test_poly_is_that_of_formulaic(formula):
    y, X = formulaic.model_matrix(formula, TABLE)
    theta = np.linalg.lstsq(X, y.y)[0]
    fit = fastgd.fit(formula, TABLE)
    assert_allclose(np.sort(fit.theta), np.sort(theta), atol=1e-9)
    assert_allclose(fit.predict(NEW), X.model_spec.get_model_matrix(NEW) @ theta, atol=1e-9)


def test_poly_keeps_its_digits_on_timestamps():
    table = TABLE.assign(t=np.arange(600.0), late=np.arange(600) + 1.7e12)
    assert_allclose(fastgd.fit("y ~ poly(late, 6)", table).theta, fastgd.fit("y ~ poly(t, 6)", table).theta, rtol=1e-10)


def test_full_stop_and_quoted_names():
    table = TABLE[["y", "x", "a", "w"]].rename(columns={"x": "floor area", "y": "sale price"})
    expected = smf.wls("np.log(y) ~ x + a + np.log(x)", TABLE, weights=TABLE.w).fit().fittedvalues
    for formula in ("log(`sale price`) ~ . + log(`floor area`)", "log(Q('sale price')) ~ . + log(Q('floor area'))"):
        assert_allclose(fastgd.fit(formula, table, sample_weight="w").predict(table), expected)


@pytest.mark.parametrize(("absorbed", "listed"), [("a + k", "a + C(k)"), ("a:b", "a:b"), ("a^k + b", "a:C(k) + b")])
def test_absorbing(absorbed, listed, tmp_path):
    fit, oracle = fastgd.fit(f"y ~ x + z:a | {absorbed}", TABLE), smf.ols(f"y ~ x + z:a + {listed}", TABLE).fit()
    assert_allclose(fit.stderr[0], oracle.bse["x"])
    fit.save(tmp_path / "fit.json")
    assert_allclose(fastgd.load(tmp_path / "fit.json").predict(NEW), oracle.predict(NEW))


def test_an_unseen_combination_of_absorbed_levels():
    fit = fastgd.fit("y ~ x | a:b", TABLE.query("a != 'r' or b != 'v'"))
    rows = {"x": [1, 1], "a": ["p", "r"], "b": ["v", "v"]}
    with pytest.raises(ValueError, match="unseen combination at row 1"):
        fit.predict(rows)
    assert_array_equal(np.isnan(fit.predict(rows, unseen="nan")), [False, True])


def test_other_tables_dicts_and_scores():
    formula = "log(y) ~ center(x) * a + flag + I(b == 's')"
    fit = fastgd.fit(formula, TABLE)
    expected = fit.predict(NEW)
    for convert in (pl.from_pandas, pa.table):
        assert_allclose(fastgd.fit(formula, convert(TABLE)).predict(convert(NEW)), expected)
    assert_allclose(fit.predict(NEW.to_dict("list")), expected)
    assert_allclose([fit.predict(NEW.iloc[3].to_dict()), fit.predict(NEW.iloc[3])], expected[3])
    logs = np.log(NEW.y)
    r2 = 1 - np.sum((logs - expected) ** 2) / np.sum((logs - logs.mean()) ** 2)
    assert_allclose([fit.score(NEW), fit.score(NEW.drop(columns="y"), logs)], r2)
    for raw in ("y", NEW.y):
        with pytest.raises(ValueError, match=r"predicts log\(y\)"):
            fit.score(NEW, raw)


def test_several_targets_and_other_methods():
    both = fastgd.fit("y + log(w) ~ x * a", TABLE)
    assert_allclose(both.predict(NEW)[:, 1], smf.ols("np.log(w) ~ x * a", TABLE).fit().predict(NEW))
    for options in ({"method": "qr"}, {"method": "svd"}, {"method": "cg", "tol": 1e-10}):
        assert_allclose(fastgd.fit("y ~ x * a", TABLE, **options).theta, both.theta[:, 0], atol=1e-6)
    descent = fastgd.fit("y ~ x * a", TABLE, method="gd", lr="auto", momentum="auto", scale="standard", tol=1e-9)
    assert_allclose(descent.theta, both.theta[:, 0], atol=1e-6)


def test_dropped_and_weightless_rows_teach_nothing():
    formula = "log(y) ~ poly(x, 2) * a + I(z > 0)"
    extra = NEW[:3].assign(x=[np.nan, 50, 60], a="new", z=[0, np.nan, 0], w=[1, 1, 0])
    table = pd.concat([extra, TABLE], ignore_index=True)
    fit = fastgd.fit(formula, table, sample_weight="w", missing="drop")
    assert_allclose(fit.theta, fastgd.fit(formula, TABLE, sample_weight="w").theta)
    assert fit.n_dropped == 2
    with pytest.raises(ValueError, match="'z' has 1 missing value, at row 1"):
        fastgd.fit("y ~ I(z > 0)", table)


def test_an_unseen_level_is_an_error_with_the_row():
    fit = fastgd.fit("y ~ x + x:a + b", TABLE)
    rows = {"x": [1, 1, 1], "a": ["p", "p", "new"], "b": ["s", "new", "s"]}
    with pytest.raises(ValueError, match=r"unseen level 'new' at row [12]"):
        fit.predict(rows)
    assert_array_equal(np.isnan(fit.predict(rows, unseen="nan")), [False, True, True])
    with pytest.raises(ValueError, match=r"at row 2. An interaction has no mean"):
        fit.predict(rows, unseen="mean")


@pytest.mark.parametrize("value", [0.0, -1.0])
@pytest.mark.parametrize("formula", ["log(x) ~ z", "y ~ log(x)", "y ~ I(1 / log(x) > 0)"])
def test_a_bad_logarithm_is_an_error_with_the_row(formula, value):
    table = TABLE.copy()
    table.loc[2, ["y", "z"]], table.loc[7, "x"] = np.nan, value
    with pytest.raises(ValueError, match=rf"log\(x\) is not a finite number at row 7, where x is {value:g}"):
        fastgd.fit(formula, table, missing="drop")


def test_a_spline_does_not_extrapolate():
    with pytest.raises(ValueError, match=r"but meets 9 at row 1"):
        fastgd.fit("y ~ bs(x, df=4)", TABLE).predict({"x": [2, 9]})


NOT_ALLOWED = ["I(x - x.mean())", "print(x)", "np.linalg.norm(x)", "I(x[0])", "I(x.real)", "poly(x, len(x))", "{[x]}"]


@pytest.mark.parametrize("term", NOT_ALLOWED)
def test_nothing_else_is_evaluated(term, tmp_path):
    with pytest.raises(ValueError, match=r"not allowed.*log1p"):
        fastgd.fit(f"y ~ {term}", TABLE)
    with pytest.raises(ValueError, match=r"not allowed.*log1p"):
        fastgd.load(edited(tmp_path, text=f"y ~ {term}"))


def edited(tmp_path, **fields):
    path = tmp_path / "fit.json"
    fastgd.fit("y ~ scale(x) + a", TABLE).save(path)
    document = json.loads(path.read_text())
    document["fit"]["schema"]["formula"] |= fields
    text = json.dumps(document["fit"], sort_keys=True, separators=(",", ":"))
    path.write_text(json.dumps(document | {"sha256": hashlib.sha256(text.encode()).hexdigest()}))
    return path


@pytest.mark.parametrize(
    "fields",
    [{"text": "y ~ scale(x) * a"}, {"states": {}}, {"states": {"scale(x)": [1.0]}}, {"levels": {"a": list("pqrs")}}],
)
def test_a_formula_must_agree_with_its_saved_fit(fields, tmp_path):
    with pytest.raises(ValueError, match=r"damaged.*schema.formula"):
        fastgd.load(edited(tmp_path, **fields))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("x + z", {}, "needs a target"),
        ("y ~ x +", {}, "cannot be read"),
        ("y ~ nothing", {}, "no column 'nothing'"),
        ("y ~ y + x", {}, "is the target"),
        ("y ~ I(x^2)", {}, r"power as \*\*"),
        ("y ~ I(~k)", {}, "must hold booleans"),
        ("y ~ 1", {}, "no input"),
        ("y ~ log(a)", {}, "must hold numbers"),
        ("y ~ log(poly(x, 2))", {}, "several columns"),
        ("y ~ poly(k, 4)", {}, "more than 4 different"),
        ("y ~ bs(x)", {}, "needs df or knots"),
        ("y ~ scale(0 * x)", {}, "constant"),
        ("y ~ C(a, Treatment('none'))", {}, "not among its levels"),
        ("y ~ a | a", {}, "both listed and absorbed"),
        ("y ~ x | a | b", {}, "takes one"),
        ("y ~ x | a", {"absorb": "b"}, "Choose one"),
        ("y ~ x | a", {"method": "gd"}, "not built"),
        ("y ~ x", {"fit_intercept": False}, r"0 \+"),
        ("y ~ x", {"features": fastgd.Polynomial(2)}, "does not go with"),
        ("y ~ x", {"categorical": "a"}, "does not use"),
        ("y ~ x", {"data": TABLE}, "one table"),
    ],
)
def test_errors_name_their_cause(formula, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fastgd.fit(formula, TABLE, **options)


def test_text_that_looks_like_numbers_must_be_declared():
    table = TABLE.assign(k=TABLE.k.astype(str))
    with pytest.raises(ValueError, match="looks like numbers"):
        fastgd.fit("y ~ k", table)
    assert_allclose(fastgd.fit("y ~ k", table, categorical="k").theta, fastgd.fit("y ~ C(k)", TABLE).theta)


def test_rounding_of_float32_is_no_new_column():
    table = TABLE.assign(x=TABLE.x.astype("f4"), triple=(3 * TABLE.x).astype("f4"))
    assert fastgd.fit("y ~ center(x) + center(triple) + a", table).rank == 4


def test_slopes_by_level_are_not_stored():
    rng = np.random.default_rng(2)
    table = pd.DataFrame({"x": rng.normal(size=200_000), "g": rng.integers(0, 60, 200_000)})
    table["y"] = table.x * table.g
    fastgd.fit("y ~ C(g) / x", table[:5000])
    tracemalloc.start()
    fit = fastgd.fit("y ~ C(g) / x", table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(fit.coef[-60:], np.arange(60), atol=1e-9)
    assert peak < 200_000 * 60 * 8 / 2


IN_CHUNKS = [
    "log(y) ~ log(x) + z",
    "log(y) ~ poly(x, 3) * a + bs(z, df=5) + flag",
    "y ~ 0 + a:b + poly(k, 2) + scale(center(x)**2)",
    "y ~ x:C(k, Treatment(2)) + I(b == 's') | a:k",
    "y ~ . - k",
]


@pytest.mark.parametrize("formula", IN_CHUNKS)
def test_dask(formula):
    table = TABLE.sort_values(["k", "a"], ignore_index=True)
    fit = fastgd.fit(formula, dd.from_pandas(table, npartitions=7), sample_weight="w")
    expected = fastgd.fit(formula, table, sample_weight="w")
    assert fit.feature_names == expected.feature_names
    assert_allclose(fit.theta, expected.theta, atol=1e-9)
    assert_allclose(fit.predict(dd.from_pandas(NEW, npartitions=2)).compute(), expected.predict(NEW))


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("formula", [*IN_CHUNKS, "log(y / x) ~ x + C(k, levels=[3, 2, 1, 0]) + I(k > 1):z"])
def test_files(formula, streams, run, request):
    if streams:
        request.getfixturevalue("small_chunks")
    table = TABLE.sort_values(["k", "a"], ignore_index=True)
    table.to_csv("data.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    run("fit", "data.csv", "--formula", formula, "--weights", "w", "--save", "fit.json")
    fit, expected = fastgd.load("fit.json"), fastgd.fit(formula, table, sample_weight="w")
    assert fit.feature_names == expected.feature_names
    assert_allclose(fit.theta, expected.theta, atol=1e-9)
    assert_allclose(np.array(run("predict", "fit.json", "new.csv").split("\n")[1:-1], float), expected.predict(NEW))
    assert_allclose(json.loads(run("score", "fit.json", "new.csv", "--json"))["r2"], expected.score(NEW))


def test_the_command_names_the_line_and_the_flag(run, small_chunks):
    TABLE.assign(x=TABLE.x.where(TABLE.index != 400, 0)).to_csv("data.csv", index=False)
    for formula in ("y ~ log(x)", "y ~ center(log(x))"):
        assert "at line 402, where x is 0" in run("fit", "data.csv", "--formula", formula, fails=True)
    for flags in (["--target", "y"], ["--degree", 2], ["--no-intercept"], ["--drop", "x"]):
        assert flags[0] in run("fit", "data.csv", "--formula", "y ~ x", *flags, fails=True)


def test_clusters_on_every_route(run, small_chunks):
    formula = "log(y) ~ center(x) * a + k"
    oracle = smf.ols(f"np.{formula}", TABLE).fit(cov_type="cluster", cov_kwds={"groups": TABLE.k})
    TABLE.to_csv("data.csv", index=False)
    run("fit", "data.csv", "--formula", formula, "--cluster", "k", "--save", "fit.json", "--plot", "fit.png")
    fits = [fastgd.fit(formula, table, cluster="k") for table in (TABLE, dd.from_pandas(TABLE, npartitions=3))]
    for fit in (*fits, fastgd.load("fit.json")):
        assert_allclose(np.sort(fit.stderr), np.sort(oracle.bse), rtol=1e-7)
    assert_allclose(fits[0].diagnose(TABLE).leverage, oracle.get_influence().hat_matrix_diag)


@pytest.mark.parametrize("transform", ["center", "scale"])
def test_centring_does_not_turn_rounding_into_a_column(rng, transform):
    celsius = rng.normal(20, 5, 200)
    table = pd.DataFrame({"c": celsius, "k": celsius + 273.15, "y": celsius + rng.normal(size=200)}).astype(np.float32)
    assert fastgd.fit(f"y ~ {transform}(c) + {transform}(k)", table).rank == 2
