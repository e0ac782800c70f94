"""Dask arrays and data frames."""

import os
import time
from collections import Counter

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

READS = Counter()


def counted(number, part):
    READS[number] += 1
    return part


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
