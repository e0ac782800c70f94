"""Groups and windows, against a fresh fit of each one's rows."""

import datetime
import io
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import exact, lstsq, problem, scaled_error, with_ones

import fastgd
from fastgd.kernels.many.rank import RUN


def assert_fresh(fits, i, X, y, **options):
    """Fit i is that of these rows, with NaN for whatever they leave open."""
    fresh = fastgd.fit(X, y, **options)
    assert (fits.n_rows[i], fits.rank[i]) == (fresh.n_rows, fresh.rank)
    A = with_ones(X) if fresh.fit_intercept else X
    is_open = np.zeros(A.shape[1], bool)
    if fresh.rank < A.shape[1] and not fresh.ridge:
        A = A[options["sample_weight"] > 0]
        A = A / np.maximum(np.linalg.norm(A, axis=0), 1e-300)
        is_open = np.abs(np.linalg.svd(np.linalg.qr(A.astype(float), mode="r"))[2][fresh.rank :]).max(axis=0) > 1e-6
    assert_array_equal(np.isnan(fits.theta[i]), is_open)
    assert_allclose(fits.theta[i][~is_open], fresh.theta[~is_open], rtol=1e-10, atol=1e-11)
    if np.ptp(y[options["sample_weight"] > 0]):
        assert_allclose(fits.r2[i], fresh.r2, atol=1e-10)
    if fits.stderr is not None and fresh.dof:
        assert_allclose(fits.stderr[i][~is_open], fresh.stderr[~is_open], rtol=1e-9, atol=1e-12)
        assert np.isnan(fits.stderr[i][is_open]).all()


def awkward(rng, kind, n):
    X = rng.normal(size=(n, 3))
    if kind == "discrete":
        X = (rng.random((n, 3)) < [0.5, 0.1, 0.9]).astype(float)
    elif kind == "collinear":
        X[:, 2] = X[:, 0] + 273.15
    elif kind == "dummies":
        X = np.eye(3)[rng.integers(0, 3, n)]
    elif kind == "close":
        X[:, 1] = X[:, 0] + 1e-4 * X[:, 1]
    elif kind == "skewed":
        X = np.exp(3 * X)
    return X, X @ [1, 2, 3] + rng.normal(size=n)


KINDS = "plain", "discrete", "collinear", "dummies", "close", "skewed"
OPTIONS = {"stderr": True}, {"fit_intercept": False, "stderr": True}, {"ridge": 0.5}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_each_fit_is_a_fresh_one(rng, kind, options):
    X, y = awkward(rng, kind, 700)
    w, by = rng.choice([0, 0.5, 1, 7], 700), np.where(rng.random(700) < 0.5, 0, rng.integers(0, 70, 700))
    model = {name: value for name, value in options.items() if name != "stderr"}
    groups = fastgd.fit_groups(X, y, by=by, sample_weight=w, **options)
    assert_array_equal(groups.keys, np.unique(by[w > 0]))
    for i, key in enumerate(groups.keys):
        assert_fresh(groups, i, X[by == key], y[by == key], sample_weight=w[by == key], **model)
    windows = fastgd.fit_rolling(X, y, window=12, sample_weight=w, **options)
    assert np.isnan(windows.theta[:11]).all()
    for i in range(11, 700, 13):
        assert_fresh(windows, i, X[i - 11 : i + 1], y[i - 11 : i + 1], sample_weight=w[i - 11 : i + 1], **model)


@pytest.mark.parametrize("window", [RUN - 1, RUN, RUN + 1, 2 * RUN + 1, 5 * RUN, None])
@pytest.mark.parametrize("kind", ["plain", "close"])
def test_windows_of_any_length(rng, window, kind):
    X, y = awkward(rng, kind, 30_000)  # enough for two threads
    fits = fastgd.fit_rolling(X, y, window=window, min_rows=5)
    for i in [*range(4, 3000, 67), *range(3000, 30_000, 2999)]:
        rows = slice(max(i + 1 - (window or i + 1), 0), i + 1)
        assert scaled_error(fits.theta[i], lstsq(X[rows], y[rows]), X[rows]) < 1e-9
    assert_array_equal(fits.n_rows, np.minimum(np.arange(1, 30_001), window or 30_000))


@pytest.mark.parametrize("d", [1, 2, 5, 6, 7, 14, 15, 40])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_any_width(rng, d, is_sorted):
    X, y = problem(rng, 900, d)
    by = rng.integers(0, 3, 900)
    by = np.sort(by) if is_sorted else by
    assert_allclose(fastgd.fit_groups(X, y, by=by).theta, [lstsq(X[by == g], y[by == g]) for g in range(3)], atol=1e-11)
    assert_allclose(fastgd.fit_rolling(X, y, window=100).theta[-1], lstsq(X[-100:], y[-100:]), atol=1e-11)


@pytest.mark.parametrize("n_groups", [2, 1800, 1900])  # the rows are scattered to few groups, and gathered for many
@pytest.mark.parametrize("kind", ["discrete", "collinear"])
def test_many_shuffled_rows(rng, n_groups, kind):
    X, y = awkward(rng, kind, 60_000)
    by, w = rng.integers(0, n_groups, 60_000), rng.uniform(1, 2, 60_000)
    fits = fastgd.fit_groups(X, y, by=pl.Series(by).cast(pl.String), sample_weight=w, stderr=True)
    assert fits.keys.tolist() == sorted(map(str, range(n_groups)))
    for i in range(0, n_groups, 97):
        rows = by == int(fits.keys[i])
        assert_fresh(fits, i, X[rows], y[rows], sample_weight=w[rows])


def test_a_degenerate_group_leaves_the_others_alone():
    fits = fastgd.fit_groups([5, 2, 2, 2, 1, 2, 3, 0], [1, 1, 2, 3, 3, 5, 7, 4], by=list("abbbcccd"), stderr=True)
    assert_allclose(fits.theta, [[np.nan, np.nan], [np.nan, np.nan], [1, 2], [4, np.nan]], atol=1e-14)
    assert (fits.rank.tolist(), fits.n_rows.tolist()) == ([1, 1, 2, 1], [1, 3, 3, 1])
    assert np.isnan(fits.stderr[[0, 1, 3]]).all()


@pytest.mark.parametrize("outlier", [1e9, 1e200, np.nan])
@pytest.mark.parametrize("column", [0, 1])
def test_what_has_left_the_window_leaves_no_trace(rng, outlier, column):
    table = np.column_stack(problem(rng, 300, 1))
    table[100, column] = outlier
    fits = fastgd.fit_rolling(*table.T, window=50, missing="drop")
    for i in range(49, 300, 5):
        x, y = table[i - 49 : i + 1].T
        known = ~np.isnan(x + y)
        if outlier == 1e200 and 100 <= i < 150:
            assert_allclose(fits.coef[i], fastgd.fit(x, y).coef, rtol=1e-10)
        else:
            assert_allclose(fits.theta[i], exact(x[known], y[known]), rtol=1e-10)


def test_flat_windows_and_epoch_seconds(rng):
    x = 1.7e9 + np.r_[np.arange(100.0), np.full(50, 100), 100 + np.arange(100)]
    y = 0.5 * (x - 1.7e9) + rng.normal(size=250)
    fits = fastgd.fit_rolling(x, y, window=30)
    assert np.isnan(fits.theta[129:151]).all()
    for i in [29, 60, 128, 151, 249]:
        assert_allclose(fits.theta[i], exact(x[i - 29 : i + 1], y[i - 29 : i + 1]), rtol=1e-11)


def test_a_raw_cubic_in_the_year(rng):
    year = np.tile(np.arange(1950.0, 2026), 2)
    y = np.sin(year / 20) + rng.normal(size=152) / 10
    fits = fastgd.fit_groups(year[:, None] ** [1, 2, 3], y, by=np.repeat([0, 1], 76))
    assert_allclose(fits.theta[1], exact(year[76:], y[76:], degree=3), rtol=1e-12)


def test_float32_follows_the_rank_rule(rng):
    a, b = rng.normal(size=(2, 200)).astype(np.float32)
    by, noise = np.arange(200) // 100, rng.normal(size=200)
    assert fastgd.fit_groups(np.c_[a, b, a + b], a + noise, by=by).rank.tolist() == [3, 3]
    start = rng.uniform(1.6e9, 1.7e9, 200).astype(np.float32)
    end = start + rng.uniform(0, 1000, 200).astype(np.float32)
    fits = fastgd.fit_groups(np.c_[start, end], end - start + noise, by=by)
    assert_allclose(fits.theta[0], exact(np.c_[start, end][:100], (end - start + noise)[:100]), rtol=1e-9)


@pytest.mark.parametrize("unit", [1e-200, 1e-100, 1e100, 1e200])
def test_any_units(rng, unit):
    X, y = problem(rng)
    by = np.arange(60) % 3
    units = np.where(by == 1, unit, 1.0)
    plain, scaled = (fastgd.fit_groups(X * u[:, None], y, by=by, stderr=True) for u in (np.ones(60), units))
    for name in ("theta", "stderr"):
        assert_allclose(getattr(scaled, name)[:, 1:] * [[1], [unit], [1]], getattr(plain, name)[:, 1:], rtol=1e-11)


@pytest.fixture
def panel(rng):
    """Shuffled days of three tickers, with ties and gaps."""
    X, y = problem(rng, 300, 2)
    days = np.datetime64("2020-01-01") + rng.integers(0, 200, 300)
    columns = {"ticker": rng.choice(["b", "a", "c"], 300), "date": days.astype("M8[us]"), "x": X[:, 0], "z": X[:, 1]}
    return pd.DataFrame(columns | {"y": y}, index=rng.permutation(300))


@pytest.mark.parametrize("window", [20, datetime.timedelta(days=40), np.timedelta64(950, "h"), None])
def test_windows_by_group_along_dates(panel, window):
    panel.iloc[[7, 50], 2], panel.iloc[9, 1], panel.iloc[11, 0] = np.nan, pd.NaT, None
    fits = fastgd.fit_rolling("y ~ x + z", panel, window=window, by="ticker", on="date", missing="drop")
    expected, in_rows = pd.DataFrame(np.nan, panel.index, range(3)), isinstance(window, int)
    for _, rows in panel.dropna(subset="date").sort_values("date", kind="stable").groupby("ticker"):
        for i, (label, date) in enumerate(rows["date"].items()):
            own = rows.iloc[: i + 1]
            own = own.tail(20) if in_rows else own if window is None else own[own["date"] > date - window]
            if len(own) == 20 if in_rows else len(own.dropna()) >= 3:
                expected.loc[label] = lstsq(own.dropna()[["x", "z"]], own.dropna()["y"])
    assert_allclose(fits.theta, expected, rtol=1e-8, atol=1e-10)
    assert fits.to_frame().index.equals(panel.index)


def test_every_form_of_dates(panel):
    inputs, span = (panel[["x", "z"]], panel["y"]), datetime.timedelta(days=30)
    expected = fastgd.fit_rolling(*inputs, window=span, on=panel["date"]).theta
    dates = panel["date"].dt
    for on in (
        dates.date,
        dates.strftime("%Y-%m-%d"),
        dates.tz_localize("Asia/Tokyo"),
        panel["date"].to_numpy("M8[D]"),
    ):
        assert_array_equal(fastgd.fit_rolling(*inputs, window=span, on=on).theta, expected)
    table = pl.from_pandas(panel).with_columns(pl.col("date").cast(pl.Date))
    for form in (table, table.to_arrow()):
        assert_array_equal(fastgd.fit_rolling("y ~ x + z", form, window=span, on="date").theta, expected)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_keys_predictions_and_frames(panel, library):
    panel = panel.assign(month=panel.pop("date").dt.month // 4).reset_index(drop=True)
    table = library(panel)
    fits = pickle.loads(pickle.dumps(fastgd.fit_groups(table, "y", by=["ticker", "month"], stderr=True)))
    expected = {key: lstsq(rows[["x", "z"]], rows["y"]) for key, rows in panel.groupby(["ticker", "month"])}
    assert fits.keys.tolist() == list(expected)
    assert_allclose(fits.theta, list(expected.values()), atol=1e-12)
    predicted = [expected[row.ticker, row.month] @ [1, row.x, row.z] for row in panel.itertuples()]
    assert_allclose(fits.predict(table), predicted)
    assert fits.predict(panel.iloc[0].to_dict()) == pytest.approx(predicted[0])
    frame = fits.to_frame()
    assert type(frame) is type(table)
    names = "ticker month (intercept) x z stderr_intercept stderr_x stderr_z r2 n_rows rank"
    assert " ".join(getattr(frame, "column_names", frame.columns)) == names
    with pytest.raises(ValueError, match="group 'q', 0 was not fitted, at row 0"):
        fits.predict(library(panel.assign(ticker="q", month=0)))
    assert np.isnan(fits.predict(library(panel.assign(ticker="q")), unseen="nan")).all()


@pytest.mark.parametrize(
    "labels",
    [
        [10, 9],
        [10**12, -5],
        [2.5, 0.5],
        ["b", "a"],
        [True, False],
        ["a", 3],
        [(10, "a"), (9, "b")],
        [datetime.date(2021, 1, 1), datetime.date(2020, 1, 1)],
    ],
    ids=str,
)
def test_labels_of_any_type(rng, labels):
    X, y = problem(rng, 200)
    by = labels * 100
    for given in (by, pd.Series(by), pd.Series(by).to_numpy()):
        fits = fastgd.fit_groups(X, y, by=given)
        assert fits.keys.tolist() == labels[::-1]
        assert_allclose(fits.theta, [lstsq(X[1::2], y[1::2]), lstsq(X[::2], y[::2])])
        assert_allclose(fits.predict(X, by=given)[::2], with_ones(X[::2]) @ fits.theta[1])


def test_several_targets(rng):
    X, y = problem(rng, k=2)
    fits = fastgd.fit_groups(X, y, by=np.arange(60) % 2, stderr=True)
    assert_allclose(fits.theta[1], lstsq(X[1::2], y[1::2]))
    assert fits.stderr.shape == (2, 4, 2)
    assert "y1: x0" in fits.to_frame()
    assert_allclose(fastgd.fit_rolling(X, y, window=9).theta[-1], lstsq(X[-9:], y[-9:]))


@pytest.mark.parametrize("formula", ["y ~ x + z + t", "y ~ 0 + x + x:z"])
def test_dask_and_files_give_the_same_fits(panel, formula, run, small_chunks):
    panel = panel.assign(t=1.7e9 + np.arange(300), store=np.arange(300) % 12).reset_index(drop=True)
    panel.loc[panel["store"] == 3, "z"], panel.loc[5, "x"] = 2.0, np.nan
    options = {"by": ["store", "ticker"], "missing": "drop", "stderr": True}
    expected = fastgd.fit_groups(formula, panel, **options).to_frame()
    assert expected.isna().any(axis=None)
    by_dask = fastgd.fit_groups(formula, dd.from_pandas(panel, npartitions=11), **options).to_frame()
    pd.testing.assert_frame_equal(by_dask, expected, rtol=1e-10, check_dtype=False)
    flags = "--formula", formula, "--by", "store", "ticker", "--missing", "drop", "--stderr"
    output = run("fit", "data.csv", *flags, content=panel.to_csv(index=False))
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(output)), expected, rtol=1e-10, check_dtype=False)


@pytest.mark.parametrize(("flag", "window"), [("20", 20), ("40d", datetime.timedelta(40)), ("all", None)])
def test_windows_from_the_command(panel, run, flag, window):
    panel["ticker"] = panel["ticker"].replace("a", "=1+1")
    run(
        "fit",
        "data.csv",
        "--window",
        flag,
        "--by",
        "ticker",
        "--on",
        "date",
        "-o",
        "out.csv",
        content=panel.to_csv(index=False),
    )
    found = pd.read_csv("out.csv")
    assert found["ticker"].tolist() == panel["ticker"].replace("=1+1", "'=1+1").tolist()
    expected = fastgd.fit_rolling(panel, "y", window=window, by="ticker", on="date")
    assert_allclose(found[["(intercept)", "x", "z"]], expected.theta, rtol=1e-9)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + ticker", {}, "'ticker' is categorical"),
        ("y ~ x | ticker", {}, "'ticker' is categorical"),
        ("y ~ center(x)", {}, "learns from all the rows"),
        ("y ~ x", {"window": 0}, "1 or more"),
        ("y ~ x", {"window": "5d"}, "a timedelta or None"),
        ("y ~ x", {"window": datetime.timedelta(1)}, "needs on="),
        ("y ~ x", {"window": datetime.timedelta(1), "on": "z"}, "holds numbers"),
        ("y ~ x", {"on": "ticker"}, "numbers or dates"),
        ("y ~ x", {"min_rows": 6}, "at most the window"),
        ("y ~ x", {"ridge": 1, "stderr": True}, "does not go with ridge"),
        ("y ~ x", {"sample_weight": "z"}, "negative at row"),
        ("y ~ gap", {}, "'gap' has 1 missing value, at row 4"),
        ("y ~ x", {"on": "gap"}, "'gap' has 1 missing value, at row 4"),
    ],
)
def test_refusals(panel, formula, options, message):
    panel["gap"] = np.where(np.arange(300) == 4, np.nan, 1.0)
    with pytest.raises((ValueError, TypeError), match=message):
        fastgd.fit_rolling(formula, panel, **{"window": 5} | options)


def test_bad_values_in_arrays(rng):
    X, y = problem(rng)
    X[7, 1] = np.inf
    with pytest.raises(ValueError, match="infinity at row 7, column 1"):
        fastgd.fit_groups(X, y, by=np.arange(60) % 2)
    for weights in (None, np.arange(60) != 7):
        with pytest.raises(ValueError, match="infinity at row 7, column 1"):
            fastgd.fit_rolling(X, y, window=5, sample_weight=weights)
    with pytest.raises(ValueError, match="at most 200 columns"):
        fastgd.fit_groups(np.ones((3, 201)), np.ones(3), by=[1, 1, 2])


@pytest.mark.parametrize(
    "on",
    [
        [f"2024-01-02T09:30:00.00000000{i}" for i in (3, 2, 1)] + [None],
        pd.Series([1_700_000_000_000_000_003 - i for i in range(3)] + [None], dtype="Int64"),
        pl.Series([2**63 + 3, 2**63 + 2, 2**63 - 1, None], dtype=pl.UInt64),
        pl.Series([2**70 + 3, 2**70 + 2, 2**70 + 1, None], dtype=pl.Int128),
        pd.DatetimeIndex([3, 2, 1, None]),
    ],
    ids=["text", "Int64", "UInt64", "Int128", "index"],
)
def test_close_times_keep_their_order(on):
    fits = fastgd.fit_rolling([1, 2, 3, 4], [1, 3, 2, 4], window=None, on=on, missing="drop")
    assert fits.n_rows.tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize("odd", ["20200103", "03/01/2020", "2020-13-01"])
def test_every_date_must_be_in_iso_form(odd):
    with pytest.raises(ValueError, match=f"numbers or dates.*{odd}"):
        fastgd.fit_rolling([1, 2, 3], [1, 2, 4], window=2, on=["2020-01-01", "2020-01-02", odd])


def test_times_as_keys():
    hours = pd.to_datetime(["2020-11-01 05:00Z"] * 2 + ["2020-11-01 06:00Z"] * 2).tz_convert("America/New_York")
    table = pl.from_pandas(pd.DataFrame({"g": hours, "x": [1, 2, 1, 2], "y": [1, 2, 10, 20]}))
    assert_allclose(fastgd.fit_groups("y ~ x", table, by="g").predict(table), table["y"])
    with pytest.raises(ValueError, match="finer than a microsecond"):
        fastgd.fit_groups("y ~ x", table.with_columns(g=pl.Series([1, 1, 2, 2]).cast(pl.Datetime("ns"))), by="g")


def test_pandas_containers_as_labels_and_a_dict_to_predict():
    for by in (pd.Index(list("aabb"), name="g"), pd.Categorical(list("aabb"))):
        fits = fastgd.fit_groups(pd.DataFrame({"x": [1, 2, 1, 2]}), [1, 2, 10, 20], by=by)
        assert_allclose(fits.predict({"x": [3], getattr(by, "name", "by"): ["b"]}), [30])


def test_large_integers_are_judged_by_their_least_gap():
    steps = np.r_[np.arange(39) * 1000, 10**12]
    with pytest.raises(ValueError, match="Subtract an origin"):
        fastgd.fit_rolling(1_700_000_000_000_000_000 + steps, steps, window=5)
    assert_allclose(fastgd.fit_rolling(1_700_000_000_000_000_000 + steps * 10**6, steps, window=5).coef[4:], 1e-6)


def test_whole_numbers_are_exact_whatever_other_rows_hold(rng):
    table = pd.DataFrame({"x": 4e6 + rng.integers(0, 2, 60), "y": rng.normal(size=60)}).astype(np.float32)
    table.loc[59, "x"], table["g"] = 0.5, np.arange(60) // 20
    expected = exact(table.x[:20], table.y[:20])
    assert_allclose(fastgd.fit_rolling("y ~ x", table, window=20).theta[19], expected)
    for form in (table, dd.from_pandas(table, npartitions=2)):
        assert_allclose(fastgd.fit_groups("y ~ x", form, by="g").theta[0], expected)
