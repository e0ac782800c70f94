"""Dask arrays and data frames."""

import os
import time
from collections import Counter
from unittest import mock

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from oracles import descent, lstsq, problem

import fastgd
from fastgd.inputs.lazy import computed_together

READS = Counter()


def counted(number, part):
    READS[number] += 1
    return part


@pytest.fixture(autouse=True)
def environment():
    """A cluster sets OMP_NUM_THREADS=1 in this process, which would keep all later tests to one thread."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture
def table(rng):
    READS.clear()
    return pd.DataFrame(np.c_[*problem(rng, 200, 2), rng.uniform(size=200)], columns=["a", "b", "y", "w"])


def lazy_frame(table):
    parts = [table[start : start + 10] for start in range(0, len(table), 10)]
    return dd.from_map(counted, range(len(parts)), parts, meta=table[:0])


def lazy_array(table):
    blocks = enumerate(np.split(table.to_numpy(), 20))
    return da.concatenate([da.from_delayed(dask.delayed(counted)(*block), (10, 4), float) for block in blocks])


@pytest.mark.parametrize("how", ["array", "names", "series"])
def test_each_chunk_is_read_once(table, how):
    whole = lazy_array(table) if how == "array" else lazy_frame(table)
    if how == "array":
        X, y, w = whole[:, :2], whole[:, 2], whole[:, 3]
    else:
        X, y, w = (whole, "y", "w") if how == "names" else (whole[["a", "b"]], whole.y, whole.w)
    fit = fastgd.fit(X, y, sample_weight=w, ridge=1)
    assert_allclose(fit.theta, lstsq(table[["a", "b"]], table.y, table.w, 1))
    prediction = fit.predict(X)
    assert dict.fromkeys(range(20), 1) == READS
    assert_allclose(prediction.compute(), table[["a", "b"]] @ fit.coef + fit.intercept)


def test_unaligned_unknown_and_empty_chunks(rng):
    X, y = problem(rng, k=2)
    lazy_X, lazy_y = da.from_array(X, chunks=(7, 2)), da.from_array(y, chunks=(25, 1))
    fit = fastgd.fit(lazy_X, lazy_y)
    assert_allclose(fit.theta, lstsq(X, y))
    assert_allclose(fit.predict(lazy_X).compute(), fit.predict(X))
    keep = da.arange(60, chunks=7) > 20
    assert_allclose(fastgd.fit(lazy_X[keep], lazy_y.rechunk(7)[keep]).theta, lstsq(X[21:], y[21:]))
    line = fastgd.fit(lazy_X[:, 0], y)
    assert_allclose(line.predict(lazy_X[:, 0]).compute(), np.c_[np.ones(60), X[:, 0]] @ lstsq(X[:, 0], y))


@pytest.mark.parametrize("scale", [None, "standard", "range"])
def test_full_batch_descent(rng, scale):
    X, y = problem(rng)
    fit = fastgd.fit(da.from_array(X, chunks=9), y, method="gd", scale=scale, history=True)
    assert_allclose(fit.history.theta, descent(X, y, 0.01, 100, scale=scale), atol=1e-12)


def test_refusals(rng):
    X, y = problem(rng)
    for options, message in (({"method": "gd", "batch_size": 8}, "no mini-batches"), ({"method": "cg"}, "every step")):
        with pytest.raises(ValueError, match=message):
            fastgd.fit(da.from_array(X), y, **options)
    X[12, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 2 of a chunk, column 1"):
        fastgd.fit(da.from_array(X, chunks=10), y)


@pytest.mark.parametrize("dtype", ["string", "category"])
def test_a_level_in_one_partition_only(table, dtype):
    table["kind"] = ["m", "z"] * 99 + ["a", None]
    table.loc[:9, "kind"] = None
    fit = fastgd.fit(dd.from_pandas(table, npartitions=20).astype({"kind": dtype}), "y", missing="drop")
    kept = table.dropna()
    assert (fit.feature_names[-2:], fit.n_dropped) == (("kind=m", "kind=z"), 11)
    assert_allclose(fit.theta, lstsq(np.c_[kept[["a", "b", "w"]], kept.kind == "m", kept.kind == "z"], kept.y))


def test_a_worker_dies_in_mid_fit(table, tmp_path):
    def fatal(block, block_id=None):
        if block_id[0] == 13 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            time.sleep(0.2)
            os._exit(1)
        return block

    whole = da.from_array(table.to_numpy(), chunks=(10, 4))
    mined = whole.map_blocks(fatal, meta=np.empty((0, 0)))
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster):
        calm, struck = (fastgd.fit(source[:, :2], source[:, 2]) for source in (whole, mined))
    assert (tmp_path / "died").exists()
    assert_array_equal(struck.theta, calm.theta)
    assert_allclose(struck.theta, lstsq(table[["a", "b"]], table.y))


def test_score_reads_dask_frames_by_name(table):
    fit = fastgd.fit(table, "y")
    assert_allclose(fit.score(lazy_frame(table)[["w", "y", "b", "a"]], "y"), fit.r2)


REORDERINGS = {
    "merge": lambda frame, keys: frame.merge(keys, on="key", broadcast=False),
    "broadcast": lambda frame, keys: frame.merge(keys, on="key", broadcast=True),
    "shuffle": lambda frame, keys: frame.shuffle("key"),
    "sort": lambda frame, keys: frame.sort_values("key"),
}
FORMS = {
    "table": lambda columns: columns,
    "array": lambda columns: columns.values,
    "sized array": lambda columns: columns.to_dask_array(lengths=True),
    "memory": lambda columns: columns.compute().to_numpy(),
}
NAME_THE_TARGET = "name the target"


@pytest.fixture(params=REORDERINGS)
def reordered(request, table):
    frame = dd.from_pandas(table.assign(key=np.arange(200) % 7), npartitions=5)
    return REORDERINGS[request.param](frame, dd.from_pandas(pd.DataFrame({"key": range(7)}), npartitions=2))


def test_columns_of_one_shuffle_fit(table, reordered):
    expected = lstsq(table[["a", "b"]], table.y, table.w)
    whole, kept = reordered[["a", "b", "y", "w"]].values, reordered.persist()
    for X, y, w in (
        (reordered[["a", "b", "y", "w"]], "y", "w"),
        (reordered[["a", "b"]], reordered.y, reordered.w),
        (whole[:, :2], whole[:, 2], whole[:, 3]),
        (kept[["a", "b"]].values, kept.y, kept.w.values),
        (kept[["a", "b"]].to_dask_array(lengths=True), kept.y.compute(), kept.w),
        computed_together(reordered[["a", "b"]], reordered.y, reordered.w),
    ):
        assert_allclose(fastgd.fit(X, y, sample_weight=w).theta, expected)


@pytest.mark.parametrize("x_form", FORMS)
def test_columns_shuffled_apart_are_refused(reordered, x_form):
    X = FORMS[x_form](reordered[["a", "b"]])
    for y_form in FORMS:
        if x_form == y_form and x_form in ("table", "memory"):
            continue
        y = FORMS[y_form](reordered.y)
        with pytest.raises(ValueError, match=NAME_THE_TARGET):
            computed_together(X, y, None)
        if x_form != "memory":
            with pytest.raises((TypeError, ValueError), match=NAME_THE_TARGET):
                fastgd.fit(X, y)


def test_weights_or_a_series_from_another_order_are_refused(table, reordered):
    whole, unshuffled = reordered[["a", "b", "y"]].values, dd.from_pandas(table, npartitions=5)
    for X, y, w in (
        (whole[:, :2], whole[:, 2], reordered.w),
        (whole[:, :2], whole[:, 2], table.w),
        (reordered[["a", "b", "y"]], "y", unshuffled.w),
        (unshuffled[["a", "b"]], reordered.y, None),
    ):
        with pytest.raises((TypeError, ValueError), match=NAME_THE_TARGET):
            fastgd.fit(X, y, sample_weight=w)


@pytest.mark.parametrize("method", ["p2p", "tasks"])
def test_shuffles_on_a_cluster(table, method):
    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster), dask.config.set({"dataframe.shuffle.method": method}):
        frame = dd.from_pandas(table.assign(key=np.arange(200) % 7), npartitions=5)
        keys = dd.from_pandas(pd.DataFrame({"key": range(7)}), npartitions=2)
        for name in ("merge", "shuffle"):
            reordered = REORDERINGS[name](frame, keys)
            assert_allclose(fastgd.fit(reordered[["a", "b"]], reordered.y).theta, lstsq(table[["a", "b"]], table.y))
            with pytest.raises(ValueError, match=NAME_THE_TARGET):
                fastgd.fit(reordered[["a", "b"]].values, reordered.y)


def test_partitions_whose_indexes_differ_are_refused(table):
    frame = dd.from_pandas(table, npartitions=4)
    with pytest.raises(ValueError, match="indexes of X and y differ"):
        fastgd.fit(frame[["a", "b"]], frame.y.map_partitions(lambda part: part[::-1]))


def test_two_parquet_sets(table, tmp_path):
    """Dask would join more partitions of a set the fewer of its columns are read."""
    frame = dd.from_pandas(table.assign(**{f"unused{j}": table.w * j for j in range(6)}), npartitions=8)
    sets = {"X": frame[["a", "b"]], "y": frame[["y"]], "wide X": frame.drop(columns="y"), "wide y": frame}
    for name, columns in sets.items():
        columns.to_parquet(tmp_path / name)
    X, y, wide_X, wide_y = (dd.read_parquet(tmp_path / name) for name in sets)
    sized = da.from_array(table[["a", "b"]].to_numpy(), chunks=30)
    for target in (y.y, wide_y.y):
        for inputs in (X, wide_X[["a", "b"]], X.values, sized):
            assert_allclose(fastgd.fit(inputs, target).theta, lstsq(table[["a", "b"]], table.y))
