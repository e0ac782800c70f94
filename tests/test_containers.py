"""Containers and column types beyond the usual ones."""

import collections
from decimal import Decimal

import dask.array as da
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import lstsq, problem, with_ones

import fastgd


class Exporting:
    """A table of another library, known only by the Arrow protocol."""

    def __init__(self, table):
        self.table = pa.table(table)

    def __arrow_c_stream__(self, requested_schema=None):
        return self.table.__arrow_c_stream__(requested_schema)


class Converting:
    """A labelled array in the manner of xarray."""

    def __init__(self, table):
        self.to_pandas = table.copy

    def __array__(self, dtype=None, copy=None):
        return self.to_pandas().to_numpy()


class Labelled:
    """Column names, and no way to get at the columns."""

    def __init__(self, table):
        self.columns, self.values = list(table), table.to_numpy()

    def __array__(self, dtype=None, copy=None):
        return self.values


def by_formula(library, function, **options):
    return lambda table: getattr(pytest.importorskip(library), function)("0 + " + " + ".join(table), table, **options)


MATCHED = {
    "batch": pa.RecordBatch.from_pandas,
    "reader": lambda table: pa.table(table).to_reader(max_chunksize=7),
    "narwhals": nw.from_native,
    "formulaic": by_formula("formulaic", "model_matrix"),
    "formulaic array": by_formula("formulaic", "model_matrix", output="numpy"),
    "patsy": by_formula("patsy", "dmatrix"),
    "arrow protocol": Exporting,
    "to_pandas": Converting,
}
REFUSED = {
    "records": lambda table: table.to_records(index=False),
    "structured": lambda table: np.asarray(table.to_records(index=False)),
    "named tuples": lambda table: list(table.itertuples(index=False)),
    "one named tuple": lambda table: collections.namedtuple("Row", table.columns)(*table.iloc[0]),
    "list of series": lambda table: [row for _, row in table.iterrows()],
    "labelled": Labelled,
}


@pytest.fixture
def table(rng):
    return pd.DataFrame(np.c_[problem(rng, d=2)], columns=["a", "b", "y"])


@pytest.mark.parametrize("form", MATCHED.values(), ids=MATCHED)
def test_names_are_matched(table, form):
    expected, turned = lstsq(table[["a", "b"]], table.y), table[["y", "b", "a"]]
    fit = fastgd.fit(form(table), "y")
    assert_allclose(fit.theta, expected)
    assert_allclose(fit.predict(form(turned)), with_ones(table[["a", "b"]]) @ expected)
    assert_allclose(fit.score(form(turned), "y"), fit.r2)
    assert_allclose(fastgd.Accumulator().update(form(table), "y").update(form(turned), "y").fit().theta, expected)
    both = fastgd.fit(table[["a"]], form(table[["b", "y"]]))
    assert_allclose(both.score(table, form(table[["y", "b"]])), both.r2)


@pytest.mark.parametrize("form", REFUSED.values(), ids=REFUSED)
def test_names_that_cannot_be_matched_are_refused(table, form):
    fit, turned = fastgd.fit(table, "y"), form(table[["b", "a"]])
    for use in (fit.predict, lambda X: fit.score(X, table.y), lambda X: fastgd.fit(X, table.y)):
        with pytest.raises(TypeError, match=r"Convert it to a .*table"):
            use(turned)


def test_weights_at_predict_follow_the_rules_of_fit(table):
    table["w"] = np.linspace(1, 2, 60)
    read = fastgd.fit(table, "y", sample_weight="w").predictor.read
    turned = table.sort_values("a")
    for X, weights in ((turned, "w"), (pl.from_pandas(turned), "w"), (turned, turned.w), (turned, turned[["w"]])):
        assert_array_equal(read(X, weights).weights, turned.w, strict=True)
    assert_array_equal(read(table.iloc[59], "w").weights, [2])
    assert_array_equal(read(table).weights, 1)
    with pytest.raises(ValueError, match="indexes of X and sample_weight differ"):
        read(turned, table.w)
    with pytest.raises(TypeError, match="not a data frame"):
        read(np.ones((3, 2)), "w")
    with pytest.raises(ValueError, match="NaN at row 1"):
        read(table[:2], [1, np.nan])
    with pytest.raises(ValueError, match="indexes of y and sample_weight differ"):
        fastgd.fit(table[["a"]].to_numpy(), table.y, sample_weight=turned.w)


@pytest.mark.parametrize("dtype", [float, int])
def test_masked_rows_are_dropped_on_request(rng, dtype):
    values = np.ma.masked_array(rng.integers(1, 50, (30, 4)).astype(dtype))
    values[3, 1] = values[5, 2] = values[8, 3] = np.ma.masked
    X, y, w = values[:, :2], values[:, 2], values[:, 3]
    kept = np.delete(values.data, [3, 5, 8], axis=0)
    expected = lstsq(kept[:, :2], kept[:, 2], kept[:, 3])
    lazy_X, lazy_y, lazy_w = (da.from_array(array, chunks=7) for array in (X, y, w))
    for fit in (
        fastgd.fit(X, y, sample_weight=w, missing="drop"),
        fastgd.fit(pd.DataFrame(X), y, sample_weight=w, missing="drop"),
        fastgd.fit(lazy_X, lazy_y, sample_weight=lazy_w, missing="drop"),
        fastgd.Accumulator(missing="drop").update(X, y, w).fit(),
    ):
        assert_allclose(fit.theta, expected)
        assert fit.n_dropped == 3
        assert_allclose(fit.predict(X), np.where(np.arange(30) == 3, np.nan, with_ones(X.data) @ expected))
        assert_allclose(fit.score(X, y, w), fit.r2)


def with_arrow_types(table):
    return table.to_pandas(types_mapper=pd.ArrowDtype)


TEXT = {
    "views": lambda columns: pa.table(pl.DataFrame(columns)),
    "categories of views": lambda columns: pa.table(pl.DataFrame(columns).cast({"g": pl.Enum(["a", "b", "c"])})),
    "views in pandas": lambda columns: with_arrow_types(pa.table(pl.DataFrame(columns))),
    "Arrow categories in pandas": lambda columns: with_arrow_types(
        pa.table(pd.DataFrame(columns).astype({"g": "category"}))
    ),
}


@pytest.mark.parametrize("form", TEXT.values(), ids=TEXT)
def test_arrow_text(form):
    table = form({"g": ["c", "a", "b", None, "a", "c"], "y": [7.0, 1, 4, 9, 3, 5]})
    fit = fastgd.fit(table, "y", missing="drop")
    assert_allclose(fit.theta, [2, 2, 4])
    assert_allclose(fit.predict(table), [6, 2, 4, np.nan, 2, 6])


@pytest.mark.parametrize(("name", "feature"), [(None, "x0=b"), (3, "3=b")])
def test_arrow_text_in_a_pandas_series(name, feature):
    series = pd.Series(["a", "b"] * 2, dtype=pd.ArrowDtype(pa.string()), name=name)
    assert fastgd.fit(series, [1, 2, 3, 4]).feature_names == (feature,)


LARGE = [2**60 + 1, None, 2**59, 2**58, 2**60 + 1]
COLUMNS = {
    "Int128": lambda: pl.DataFrame({"x": pl.Series(LARGE, dtype=pl.Int128)}),
    "polars": lambda: pl.DataFrame({"x": LARGE}),
    "arrow": lambda: pa.table({"x": LARGE}),
    "Arrow in pandas": lambda: with_arrow_types(pa.table({"x": LARGE})),
    "nullable": lambda: pd.DataFrame({"x": pd.array(LARGE)}),
}


@pytest.mark.parametrize("make", COLUMNS.values(), ids=COLUMNS)
def test_large_integers_with_a_gap(make):
    table, y = make(), [9, 0, 5, 3, 9]
    assert_allclose(fastgd.fit(table, y, missing="drop").theta, [1, 2.0**-57])
    assert_allclose(fastgd.fit(table[2:], y[2:]).theta, [1, 2.0**-57])
    assert fastgd.fit(table, y, missing="drop", categorical="x").levels == {"x": (2**58, 2**59, 2**60 + 1)}
    with pytest.raises(ValueError, match="'x' has 1 missing value, at row 1"):
        fastgd.fit(table, y)


@pytest.mark.parametrize(
    "make",
    [pd.DataFrame, pl.DataFrame, pa.table, lambda columns: pd.DataFrame(columns).astype({"dose": "category"})],
    ids=["pandas", "polars", "arrow", "category"],
)
def test_decimal_levels(make):
    doses = [Decimal(text) for text in ("10", "2.5", "0.10", "10.0", "2.50", "0.1")]
    table = make({"dose": doses, "y": [7.0, 4, 1, 5, 4, 3]})
    for categorical in ("dose", {"dose": sorted(set(doses))}):
        fit = fastgd.fit(table, "y", categorical=categorical)
        assert fit.levels == {"dose": (0.1, 2.5, 10)}
        assert_allclose(fit.predict(table), [6, 4, 2] * 2)


def test_decimal_levels_that_format_1_kept_as_text():
    table = pd.DataFrame({"dose": ["1.50", "2.00"] * 2, "y": [1.0, 4, 3, 6]})
    fit = fastgd.fit(table, "y", categorical="dose")
    assert_allclose(fit.predict(pl.DataFrame({"dose": [Decimal("2.00"), Decimal("1.50")]})), [5, 2])
