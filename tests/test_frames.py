"""pandas, Polars and Arrow tables."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from oracles import lstsq

import fastgd


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame, pa.table], ids=["pandas", "polars", "arrow"])
def make(request):
    return request.param


@pytest.fixture
def columns(rng):
    return {
        "size": rng.normal(size=40).tolist(),
        "town": rng.choice(["york", "bath", "ely"], 40).tolist(),
        "rooms": rng.integers(1, 4, 40).tolist(),
        "garden": (rng.uniform(size=40) < 0.5).tolist(),
        "price": rng.normal(size=40).tolist(),
    }


def encoded(columns):
    town = np.array(columns["town"])
    return np.c_[columns["size"], town == "ely", town == "york", columns["rooms"], columns["garden"]]


def test_names_text_weights_and_prediction(make, columns):
    w = np.linspace(1, 2, 40)
    fit = fastgd.fit(make(columns | {"w": w}), "price", sample_weight="w")
    assert fit.feature_names == ("size", "town=ely", "town=york", "rooms", "garden")
    assert_allclose(fit.theta, lstsq(encoded(columns), columns["price"], w))
    reordered = make({"extra": [None] * 40} | dict(reversed(columns.items())))
    assert_allclose(fit.predict(reordered), encoded(columns) @ fit.coef + fit.intercept)
    assert_allclose(fit.score(reordered, "price", w), fit.r2)
    with pytest.raises(ValueError, match="no column 'town'"):
        fit.predict(make({"size": [1.0]}))
    with pytest.raises(ValueError, match="must be a table with 'town'"):
        fit.predict(encoded(columns))
    with pytest.raises(ValueError, match="'town' has the unseen level 'hull' at row 39"):
        fit.predict(make(columns | {"town": [*columns["town"][1:], "hull"]}))


def test_series_and_several_targets(make, columns):
    table = make(columns)
    line = fastgd.fit(table["size"], table["price"])
    assert_allclose(line.theta, lstsq(columns["size"], columns["price"]))
    assert_allclose(line.predict(table["size"]), line.predict(columns["size"]))
    fit = fastgd.fit(table, ["price", "size"])
    assert fit.target_names == ("price", "size")
    assert_allclose(fit.theta, lstsq(encoded(columns)[:, 1:], np.c_[columns["price"], columns["size"]]))


def test_declared_categories_and_features(make, columns):
    fit = fastgd.fit(make(columns), "price", categorical=["rooms", "garden"], features=fastgd.Polynomial(2))
    assert fit.feature_names == ("size", "size^2", "town=ely", "town=york", "rooms=2", "rooms=3", "garden=True")
    A = encoded(columns)
    assert_allclose(
        fit.theta, lstsq(np.c_[A[:, :1] ** [1, 2], A[:, 1:3], A[:, 3:4] == [2, 3], A[:, 4]], columns["price"])
    )
    as_floats = make(columns | {"rooms": np.array(columns["rooms"], float)})
    assert_allclose(fit.predict(as_floats), fit.predict(make(columns)))


def test_categorical_dtypes_keep_their_order_and_lose_unused_levels(columns):
    order = ["york", "hull", "ely", "bath"]
    frames = (
        pd.DataFrame(columns).astype({"town": pd.CategoricalDtype(order)}),
        pl.DataFrame(columns).cast({"town": pl.Enum(order)}),
        pa.Table.from_pandas(pd.DataFrame(columns).astype({"town": pd.CategoricalDtype(order)})),
    )
    for frame in frames:
        assert fastgd.fit(frame, "price").levels == {"town": ("york", "ely", "bath")}
    assert fastgd.fit(pl.DataFrame(columns).cast({"town": pl.Categorical}), "price").levels["town"][0] == "bath"
    binned = pd.DataFrame({"bin": pd.cut(columns["size"], [-9, 0, 9]), "y": columns["price"]})
    assert_allclose(fastgd.fit(binned, "y").theta, lstsq(np.array(columns["size"]) > 0, columns["price"]))


def test_many_levels_go_sparse(rng, make):
    code, x = rng.integers(0, 600, 4000), rng.normal(size=4000)
    table = make({"code": code, "x": x, "y": x + code % 7})
    assert_allclose(fastgd.fit(table, "y", categorical="code").predict(table), x + code % 7, atol=1e-8)


@pytest.mark.parametrize("name", ["size", "town", "rooms", "garden", "price"])
def test_missing_values(make, columns, name):
    holed = make(columns | {name: [None if row in (3, 8) else value for row, value in enumerate(columns[name])]})
    with pytest.raises(ValueError, match=f"'{name}' has 2 missing values, the first at row 3"):
        fastgd.fit(holed, "price")
    fit, kept = fastgd.fit(holed, "price", missing="drop"), ~np.isin(np.arange(40), [3, 8])
    assert_allclose(fit.theta, lstsq(encoded(columns)[kept], np.array(columns["price"])[kept]))
    assert (fit.n_rows, fit.n_dropped) == (38, 2)
    assert "2 more dropped" in fit.summary()
    expected = np.where(kept | (name == "price"), encoded(columns) @ fit.coef + fit.intercept, np.nan)
    assert_allclose(fit.predict(holed), expected)
    assert_allclose(fit.predict(holed, interval="confidence").mean, expected)


def test_nan_is_missing_but_infinity_is_not(make):
    table = {"x": [1.0, np.nan, 3.0, 4.0], "y": [1.0, 2.0, 3.0, 4.0]}
    assert fastgd.fit(make(table), "y", missing="drop").n_dropped == 1
    assert fastgd.fit(table["x"], table["y"], missing="drop").n_dropped == 1
    with pytest.raises(ValueError, match="'x' has infinity at row 2"):
        fastgd.fit(make(table | {"x": [np.nan, 1.0, np.inf, 2.0]}), "y", missing="drop")


SPELLINGS = ["1,5", "$3", "5%", "1 200", "1,234.50", "(4.2)", "3 €", "12 kg", "1e-3", " 7", "2020-01-31", "31/01/2020"]
SPELLINGS += ["Jan 3, 2020", "3 March 2020", "20141013T000000", "12:30", "2020-01", "2020Q1"]
SPELLINGS += ["4g", "4K", "1.2B", "Dec 1", "Sept. 3", "Tuesday, 3 March 2020", "3. Dezember 2020"]


@pytest.mark.parametrize("text", SPELLINGS)
def test_text_that_looks_like_numbers_or_dates(make, text):
    with pytest.raises(ValueError, match=r"'x' is text that looks like numbers or dates: .* at row 0.*categorical="):
        fastgd.fit(make({"x": [text] * 3, "y": [1, 2, 3]}), "y")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "1", "oops", "1"], "'oops' at row 2"),
        (["Ely", "Bath", "ely "], "both 'Ely' and 'ely '"),
        (["S\u00e3o", "Sa\u0303o"], "may be one value"),
        ([f"name {chr(65 + i)}" for i in range(51)], "more than 50 different values"),
        ([datetime.datetime(2020, 1, day) for day in (1, 2)], "dates"),
        ([datetime.date(2020, 1, day) for day in (1, 2)], "dates"),
    ],
)
def test_refused_columns(make, values, message):
    with pytest.raises(ValueError, match=f"Column 'x'.*{message}"):
        fastgd.fit(make({"x": values, "y": np.arange(len(values))}), "y")


@pytest.mark.parametrize(
    "levels",
    [
        ["<1H OCEAN", "18-25", "4WD", "VS1", "May", "1st"],
        *([f"{word} {k}" for k in (1, 2, 3)] for word in ("Decile", "Market", "Junior", "Octane", "Separator")),
        ["1 Marketing", "2 Decor"],
        ["3G", "4G", "5G"],
        ["1A", "1B", "2A", "2B"],
        ["Version 1.2.3", "Version 1.2.4"],
    ],
    ids=lambda levels: levels[0],
)
def test_words_with_digits_are_categories(make, levels):
    y = np.arange(2 * len(levels)) ** 2
    fit = fastgd.fit(make({"x": levels * 2, "y": y}), "y")
    assert_allclose(fit.predict(make({"x": levels})), y.reshape(2, -1).mean(axis=0))


def test_decimals(make):
    assert_allclose(
        fastgd.fit(make({"x": [Decimal("1.5"), Decimal("2.5")], "y": [3, 5]}), "y").theta, [0, 2], atol=1e-14
    )


def test_pandas_indexes_rows_and_unnamed_columns(rng):
    table = pd.DataFrame(rng.normal(size=(20, 3)))
    with pytest.raises(ValueError, match="indexes of X and y differ"):
        fastgd.fit(table[[0, 1]], table[2].sort_values())
    fit = fastgd.fit(table[[0, 1]], table[2])
    assert_allclose(fit.theta, lstsq(table[[0, 1]], table[2]))
    assert_allclose(fit.predict(table.iloc[4][::-1]), fit.predict(table.to_numpy()[4, :2]))
    with pytest.raises(ValueError, match=r"unique|two columns"):
        fastgd.fit(table[[0, 0]], table[2])


def test_targets_and_rows_are_matched_by_name(make, columns):
    fit = fastgd.fit(make(columns), ["price", "size"])
    assert_allclose(fit.score(make(columns), ["size", "price"]), fit.r2)
    with pytest.raises(ValueError, match="'rooms' is an input"):
        fastgd.fit(make(columns), "price").score(make(columns), "rooms")
    table = pd.DataFrame(columns)
    line = fastgd.fit(table["size"], table["price"])
    assert_allclose(line.predict(table.iloc[3]), line.predict(columns["size"][3]), strict=True)
    with pytest.raises(ValueError, match="no column 'size'"):
        line.predict(table["rooms"])


def test_rows_of_zero_weight_bring_no_level(make, columns):
    w = np.array(columns["town"]) != "bath"
    fit = fastgd.fit(make(columns), "price", sample_weight=w)
    assert (fit.levels, fit.n_dropped) == ({"town": ("ely", "york")}, 0)
    assert_allclose(fit.theta, lstsq(encoded(columns)[w][:, [0, 2, 3, 4]], np.array(columns["price"])[w]))


def test_a_pandas_index_in_an_arrow_table_is_no_input(columns):
    assert len(fastgd.fit(pa.table(pd.DataFrame(columns).sample(frac=1, random_state=0)), "price").coef) == 5
