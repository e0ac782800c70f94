"""Levels and codes from each kind of column, and predictions from them."""

import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastgd
from fastgd.core.solution import Model
from fastgd.inputs.reading import Data, read_all
from fastgd.inputs.recipe import Recipe
from fastgd.results.predictor import Predictor
from fastgd.results.record import Record
from fastgd.solvers.route import solve
from fastgd.sources.survey import all_levels, survey

WORDS, WHOLE, FAR = ["b", "é", "a"], [5, -128, 127], [0, -(2**63), 2**63 - 1]
DAYS = [datetime.date(2020, 1, day) for day in (2, 3, 1)]


def pandas_of(dtype):
    return lambda cells: pd.Series(cells, dtype=dtype).to_frame("g")


def polars_of(dtype):
    return lambda cells: pl.Series("g", cells, dtype).to_frame()


def arrow_of(kind, encoded=False):
    def make(cells):
        chunks = [pa.array(part, kind) for part in (cells[:2], cells[2:])]
        return pa.table({"g": pa.chunked_array([chunk.dictionary_encode() if encoded else chunk for chunk in chunks])})

    return make


# A maker of tables, some values, and their levels where those are not the sorted values.
COLUMNS = {
    "pandas str": (pandas_of("string"), WORDS, None),
    "pandas object": (pandas_of(object), ["b", 2, 0.5], [0.5, 2, "b"]),
    "pandas category": (pandas_of(pd.CategoricalDtype(["z", *WORDS])), WORDS, WORDS),
    "pandas Int8": (pandas_of("Int8"), WHOLE, None),
    "pandas far": (pandas_of("Int64"), FAR, None),
    "pandas float": (pandas_of(float), [2.0, 0.5, -1.0], None),
    "pandas boolean": (pandas_of("boolean"), [True, False], None),
    "pandas Arrow": (pandas_of("int16[pyarrow]"), WHOLE, None),
    "polars str": (polars_of(pl.String), WORDS, None),
    "polars categorical": (polars_of(pl.Categorical), WORDS, None),
    "polars enum": (polars_of(pl.Enum(["z", *WORDS])), WORDS, WORDS),
    "polars int8": (polars_of(pl.Int8), WHOLE, None),
    "polars far": (polars_of(pl.Int64), FAR, None),
    "polars uint64": (polars_of(pl.UInt64), [2**64 - 1, 2**64 - 3], None),
    "polars int128": (polars_of(pl.Int128), [2**70, 1], None),
    "polars float": (polars_of(pl.Float64), [2.0, 0.5, -1.0], None),
    "polars boolean": (polars_of(pl.Boolean), [True, False], None),
    "polars date": (polars_of(pl.Date), DAYS, sorted(map(str, DAYS))),
    "arrow str": (arrow_of(pa.string()), WORDS, None),
    "arrow dictionary": (arrow_of(pa.string(), encoded=True), WORDS, WORDS),
    "arrow uint64": (arrow_of(pa.uint64()), [7, 3, 5], None),
    "arrow far": (arrow_of(pa.int64()), FAR, None),
    "arrow boolean": (arrow_of(pa.bool_()), [True, False], None),
    "arrow decimal": (arrow_of(pa.decimal128(4, 2)), [Decimal("2.50"), Decimal("0.10")], [0.1, 2.5]),
}


def predictor_of(table, y="y", weights=None, **options):
    recipe = Recipe.checked(**options).for_model(True)
    encoder, problem, *_ = read_all(recipe, Data(table, y, weights))
    model = Model(not recipe.absorb, 0.0)
    return Predictor.of(Record(solve(problem, model, "auto", None), model, encoder))


@pytest.mark.parametrize(("make", "values", "levels"), COLUMNS.values(), ids=COLUMNS)
def test_each_kind_of_column(make, values, levels):
    cells, y = values * 3, np.tile(np.arange(len(values)) ** 2.0, 3)
    for gap in ([], [None]):
        table, target = make(cells + gap), np.r_[y, [9.0] * len(gap)]
        fit = fastgd.fit(table, target, categorical="g", missing="drop")
        assert list(fit.levels["g"]) == (levels or sorted(values))
        for X in (table, {"g": cells + gap}, {"g": table["g"]}):
            assert_allclose(fit.predict(X), np.r_[y, [np.nan] * len(gap)], atol=1e-12)
    assert_allclose(fit.predict({"g": values[1]}), 1.0)
    assert_array_equal(fit.predict(make([None] * 3)), np.nan)
    with pytest.raises(ValueError, match=f"'g' has 1 missing value, at row {len(cells)}"):
        fastgd.fit(table, target, categorical="g")

    absorbing = predictor_of(make(values[:1] * 3), np.array([1.0, 2, 6]), absorb="g")
    with pytest.raises(ValueError, match=r'unseen level .* at row 1\. .*unseen="nan".*unseen="mean"'):
        absorbing.predict(make(cells))
    assert_allclose(absorbing.predict(make(cells), "nan"), np.where(y == 0, 3, np.nan))


def test_an_arrow_dictionary_may_repeat_a_value():
    column = pa.DictionaryArray.from_arrays([0, 1, 2, 1], ["b", "a", "b"])
    fit = fastgd.fit(pa.table({"g": column}), [1.0, 5, 3, 7])
    assert fit.levels == {"g": ("b", "a")}
    assert_allclose(fit.theta, [2, 4])


@pytest.fixture
def panel(rng):
    """Workers 0 to 9 are at firms 0 and 1, and the others at firms 2 and 3."""
    worker = np.arange(200) % 20
    table = pd.DataFrame({"worker": worker, "kind": rng.choice(list("abc"), 200), "x": rng.normal(size=200)})
    table["firm"] = 2 * (worker >= 10) + rng.integers(2, size=200)
    return table.assign(w=rng.uniform(1, 3, 200), y=table.x + np.sin(worker) + table.firm + rng.normal(size=200))


def fitted_with_dummies(table, *extra):
    X = np.column_stack([pd.get_dummies(table[["worker", "firm", "kind"]].astype(str)), table.x, *extra]).astype(float)
    roots = np.sqrt(table.w.to_numpy())
    return X @ np.linalg.lstsq(X * roots[:, None], table.y * roots, rcond=1e-10)[0]


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("degree", [1, 2])
def test_absorbed_effects_are_predicted_and_scored(panel, form, degree):
    features = fastgd.Polynomial(2, include_bias=True) if degree == 2 else None
    predictor = predictor_of(form(panel), weights="w", absorb=["worker", "firm"], features=features)
    expected = fitted_with_dummies(panel, panel.x**degree)
    assert len(predictor.theta) == 1 + degree + 2
    assert_allclose(pickle.loads(pickle.dumps(predictor)).predict(form(panel)), expected, atol=1e-9)
    assert_allclose(predictor.predict(panel.to_dict("list")), expected, atol=1e-9)
    assert_allclose([predictor.predict(row) for row in panel.to_dict("records")[:5]], expected[:5], atol=1e-9)
    mse = np.average((panel.y - expected) ** 2, weights=panel.w)
    assert_allclose(predictor.score([Data(form(panel), "y", "w")]).mse, [mse])


@pytest.mark.parametrize("option", ["categorical", "absorb"])
def test_the_mean_effect_is_that_of_the_rows_seen(panel, option):
    table = panel.drop(columns="firm")
    predictor = predictor_of(table, weights="w", **{option: "worker"})
    for column, stranger in (("worker", 99), ("kind", "z")):
        row = {"worker": 3, "kind": "b", "x": 0.5}
        every_level = pd.DataFrame(row | {column: table[column]})
        expected = np.average(predictor.predict(every_level), weights=table.w)
        assert_allclose(predictor.predict(row | {column: stranger}, "mean"), expected)
        assert np.isnan(predictor.predict(row | {column: stranger}, "nan"))


def test_the_mean_effect_without_an_intercept():
    fit = fastgd.fit(pd.DataFrame({"g": list("aaab")}), [1.0, 2, 3, 10], fit_intercept=False)
    assert_allclose(Predictor.of(fit.record).predict({"g": ["c", "b"]}, "mean"), [4, 10])
    with pytest.raises(ValueError, match="share of each level of 'g'"):
        Predictor(fit.record.encoder, fit.record.solution.theta).predict({"g": "c"}, "mean")


def test_levels_that_no_rows_link_are_unseen(panel):
    predictor = predictor_of(panel, weights="w", absorb={"worker": range(21), "firm": None}, missing="drop")
    rows = pd.DataFrame({"worker": 3, "firm": [0, 0, 3], "kind": "a", "x": [np.nan, 1, 1], "y": 0.0})
    for use in (predictor.predict, lambda X: predictor.score([Data(X, "y")])):
        with pytest.raises(ValueError, match="'worker' and 'firm' have the unseen pair 3 and 3 at row 2"):
            use(rows)
    row = rows.to_dict("records")[2]
    assert np.isnan(predictor.predict(row, "nan"))
    assert_array_equal(np.isnan(predictor.predict(rows, "nan")), [True, False, True])
    assert_allclose(predictor.predict(rows, "mean")[2], predictor.predict(row | {"firm": 99}, "mean"))
    with pytest.raises(ValueError, match="unseen level 20 at row 0"):
        predictor.predict(row | {"worker": 20})


def test_unseen_rows_have_no_interval(panel):
    fit = fastgd.fit(panel[["kind", "x", "y"]], "y")
    rows = Predictor.of(fit.record).read({"kind": ["a", "z"], "x": [1, 1]}, None, "mean")
    assert_array_equal(np.isnan(fit.inference.half_width(rows, "prediction", 0.05)[:, 0]), [False, True])


@pytest.mark.parametrize(
    ("X", "complaint"),
    [
        ({"kind": "a"}, "no column 'x'"),
        ({"kind": "a", "x": "1"}, "'x' must hold real numbers"),
        ({"kind": "a", "x": np.nan}, "'x' has 1 missing value"),
        ({"kind": None, "x": 1}, "'kind' has 1 missing value"),
        ({"kind": "a", "x": np.inf}, "'x' has infinity"),
        ({"kind": "a", "x": [1, 2]}, "'kind' has one value, but 'x' has length 2"),
        ({"kind": {0: "a"}, "x": {0: 1}}, "must be a value, a list"),
        ({"kind": pd.Series(["a", "b"]), "x": pd.Series([1, 2], [1, 0])}, "indexes of"),
    ],
)
def test_bad_dicts(panel, X, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        fastgd.fit(panel[["kind", "x", "y"]], "y").predict(X)


def test_long_columns_are_shared_among_threads(rng):
    n = 200_000
    a, b, x = rng.integers(5000, size=n), rng.integers(7, size=n), rng.normal(size=n)
    table = pl.DataFrame({"a": a.astype(str), "b": b, "x": x, "y": np.sin(a) + b**2 + x})
    assert_allclose(predictor_of(table, absorb="a", categorical="b").predict(table), table["y"], atol=1e-9)


def test_a_survey_finds_absorbed_levels_without_judging_them():
    table = pl.DataFrame({"id": [str(i) for i in range(120)], "g": ["b", "a"] * 60, "y": np.arange(120.0)})
    recipe = Recipe.checked(absorb="id")
    recipe = recipe.with_levels(all_levels(survey(recipe, Data(chunk, "y")) for chunk in table.iter_slices(70)))
    assert (recipe.absorb, recipe.categorical) == ({"id": sorted(table["id"])}, {"g": ["a", "b"]})


def test_what_cannot_be_absorbed(panel):
    with pytest.raises(ValueError, match="'firm' is in both categorical="):
        Recipe.checked(categorical="firm", absorb="firm")
    with pytest.raises(ValueError, match="absorb= names columns"):
        predictor_of(np.eye(3), np.ones(3), absorb="x0")
    with pytest.raises(ValueError, match="absorb names 'plant'"):
        predictor_of(panel, absorb="plant")
