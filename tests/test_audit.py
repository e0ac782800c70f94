"""Data that would fit, but wrongly. The verdict is on all the rows, however they are chunked."""

import io

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from interfaces import EVERY, WHOLE
from numpy.testing import assert_allclose
from oracles import lstsq
from scipy.sparse import csr_array

import fastgd

every = pytest.mark.parametrize("fit", EVERY.values(), ids=EVERY)
whole = pytest.mark.parametrize("fit", WHOLE.values(), ids=WHOLE)
NAMED = {name: fit for name, fit in EVERY.items() if name != "arrow"}  # whose columns know their names
named = pytest.mark.parametrize("fit", NAMED.values(), ids=NAMED)
EPOCH = 1_760_000_000_000_000_000
STEPS = np.arange(0, 1000, 25)
SECONDS = np.arange(40) * 123_456_789

INTEGERS = {
    "int64": lambda ticks: ticks,
    "negative": lambda ticks: -ticks,
    "uint64": lambda ticks: ticks.astype(np.uint64) * np.uint64(10),
    "list": np.ndarray.tolist,
    "beyond 64 bits": lambda ticks: [tick + 10**20 for tick in ticks.tolist()],
    "beside floats": lambda ticks: [[tick, 0.5 * row**2] for row, tick in enumerate(ticks.tolist())],
    "masked": np.ma.masked_array,
    "nullable": lambda ticks: pd.Series(ticks, dtype="Int64"),
    "objects": lambda ticks: pd.Series(ticks, dtype=object),
    "Int128": lambda ticks: pl.Series(ticks, dtype=pl.Int128),
    "decimals": lambda ticks: pl.Series(ticks).cast(pl.Decimal(38, 0)),
}


@pytest.mark.parametrize("form", INTEGERS.values(), ids=INTEGERS)
def test_ticks_are_refused_in_any_type(form):
    for X, y in ((form(EPOCH + STEPS), STEPS), (STEPS, form(EPOCH + STEPS))):
        with pytest.raises(ValueError, match=r"span only 9,?750?, .* Subtract an origin"):
            fastgd.fit(X, y)
    assert fastgd.fit(form(EPOCH + SECONDS), SECONDS).r2 > 1 - 1e-9


def test_ticks_in_sparse_and_dask_arrays_and_in_cost():
    X = np.c_[STEPS**2, EPOCH + STEPS]
    for form in (csr_array, lambda X: da.from_array(X, chunks=1)):
        with pytest.raises(ValueError, match=f"column 1 of X span only 975.* such as {EPOCH}"):
            fastgd.fit(form(X), STEPS)
    with pytest.raises(ValueError, match="Subtract an origin"):
        fastgd.cost(X, STEPS, [0, 0, 1])


@every
def test_ticks_are_refused_and_timestamps_fit(fit, rng):
    y = 2e-9 * SECONDS + rng.normal(size=40)
    with pytest.raises(ValueError, match="column 't' span only 975"):
        fit(pd.DataFrame({"t": EPOCH + STEPS, "y": y}), "y")
    timestamps = fit(pd.DataFrame({"t": EPOCH + SECONDS, "y": y}), "y")
    assert_allclose(timestamps.coef, np.polyfit(SECONDS, y, 1)[:1], rtol=1e-6)
    assert timestamps.score(pd.DataFrame({"t": EPOCH + STEPS, "y": y}), "y") < 0


@every
def test_start_and_end_ticks(fit):
    start, duration = EPOCH + SECONDS, np.where(np.arange(40) == 17, 900, 5)
    for y in ("y", "end"):
        with pytest.raises(ValueError, match="difference of the integers in column 'start' and column 'end' spans 895"):
            fit(pd.DataFrame({"start": start, "end": start + duration, "y": duration}), y)
    constants = pd.DataFrame({"start": start, "end": start + 2**20, "run": EPOCH + 1, "y": SECONDS})
    assert_allclose(fit(constants, "y").predict(constants), SECONDS, atol=2000)


@every
def test_rows_that_do_not_count_hide_no_ticks(fit):
    table = pd.DataFrame({"t": pd.array([None, 0, *(EPOCH + STEPS)]), "w": [1, 0] + [1] * 40, "y": np.arange(42)})
    with pytest.raises(ValueError, match="column 't' span only 975"):
        fit(table, "y", sample_weight="w", missing="drop")


@pytest.fixture
def table(rng):
    return pd.DataFrame({"x": rng.normal(size=40), "y": rng.uniform(1, 2, 40)})


@named
@pytest.mark.parametrize("function", [np.log, np.negative, lambda y: y > 1.5], ids=["log", "negative", "step"])
def test_a_function_of_an_input_is_no_target(fit, table, function):
    with pytest.raises(ValueError, match=r"y is the column 'y' of X, .* Drop that column"):
        fit(table, lambda table: function(table["y"]))


@every
def test_an_input_is_no_target(fit, table):
    with pytest.raises(ValueError, match="y is the column 'y' of X"):
        fit(table, lambda table: table["y"])


def test_a_leak_below_many_equal_rows_or_without_a_name(rng):
    table = pd.DataFrame({"x": rng.normal(size=3000), "y": np.arange(3000) >= 2500})
    for y in (table.y, table[["y"]], table.y.to_numpy()):
        with pytest.raises(ValueError, match="would explain itself"):
            fastgd.fit(table, y)


@named
@pytest.mark.parametrize("lag", [-1, 2])
@pytest.mark.parametrize("grows", [False, True])
def test_a_shifted_copy_is_a_fair_target(fit, table, lag, grows):
    table["y"] = table.y.cumsum() if grows else table.y
    result, kept = fit(table, lambda table: table["y"].shift(lag), missing="drop"), table.y.shift(lag).notna()
    assert_allclose(result.theta, lstsq(table[kept], table.y.shift(lag)[kept]))


def test_a_shared_name_alone_is_no_leak(table):
    assert_allclose(fastgd.fit(table, (table.y - 1.5) ** 2).theta, lstsq(table, (table.y - 1.5) ** 2))
    assert_allclose(fastgd.fit(table.x, 2 * table.x + 1).theta, [1, 2])
    assert_allclose(fastgd.fit(pd.DataFrame(table.x.to_numpy()), pd.DataFrame(table.x.to_numpy())).coef, [[1]])


@every
def test_a_saved_row_index(fit, table, rng):
    for saved in (table, table[table.x > 0], pd.concat([table[:9], table[:9]])):
        with pytest.raises(ValueError, match="'Unnamed: 0' counts up"):
            fit(pd.read_csv(io.StringIO(saved.to_csv())), "y")
    table["Unnamed: 0"] = np.r_[1:8, rng.integers(0, 9, 33)]
    assert_allclose(fit(table, "y").theta, lstsq(table.drop(columns="y"), table.y))


def test_a_saved_row_index_in_polars_or_declared(table):
    with pytest.raises(ValueError, match="'' counts up"):
        fastgd.fit(pl.read_csv(io.StringIO(table.to_csv())), "y")
    assert fastgd.fit(pd.read_csv(io.StringIO(table.to_csv())), "y", categorical="Unnamed: 0").rank == 40


@whole
def test_text_is_judged_as_a_whole(fit, table):
    table = table[:24].assign(g=list("abcdefghijklmnopqrstuvwx"))
    with pytest.raises(ValueError, match="'g' has a different value in every row"):
        fit(table, "y")
    assert fit(table, "y", categorical=["g"]).rank == 24
    with pytest.raises(ValueError, match=r"looks like numbers or dates: '\?' at row 21"):
        fit(table.assign(g=["1"] * 21 + ["?", "a", "b"]), "y")
    g = np.array(["1", "1"] + ["a", "b"] * 11)
    assert_allclose(fit(table.assign(g=g), "y").theta, lstsq(np.c_[table.x, g == "a", g == "b"], table.y))


@whole
def test_a_level_far_down(fit):
    table = pd.DataFrame({"g": ["a"] * 5000 + ["b"], "y": [1.0] * 5000 + [3.0]})
    assert_allclose(fit(table, "y").theta, [1, 2])


@every
def test_dropping_every_row_names_the_emptiest_columns(fit, table):
    holed = table.assign(note=table.x.where(table.index < 3), y=table.y.where(table.index >= 5))
    with pytest.raises(ValueError, match=r"leaves no rows: of 40, 'note' misses 37, 'y' misses 5\."):
        fit(holed, "y", missing="drop")


def test_dropping_every_row_of_arrays_or_of_a_score(table):
    X = np.c_[table.x, np.full(40, np.nan)]
    for form in (np.asarray, lambda X: da.from_array(X, chunks=7)):
        with pytest.raises(ValueError, match=r"of 40, column 1 of X misses 40\."):
            fastgd.fit(form(X), table.y.to_numpy(), missing="drop")
    with pytest.raises(ValueError, match="'x' misses 40"):
        fastgd.fit(table, "y", missing="drop").score(table.assign(x=np.nan), "y")
