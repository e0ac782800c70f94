"""`fastgd predict`, `score` and `summary`."""

import csv
import gzip
import io
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import fastgd

COMMAND = [sys.executable, "-m", "fastgd"]


@pytest.fixture
def doubling(run):
    run("fit", "data.csv", "--save", "m.json", content="x,y\n1,2\n2,4\n4,8\n")


@pytest.fixture
def table(run, rng):
    table = pd.DataFrame({"x": rng.normal(size=600), "g": rng.choice(list("abc"), 600), "w": rng.uniform(1, 2, 600)})
    table["y"] = table.x + (table.g == "b") + rng.normal(size=600) + np.arange(600) / 100
    run("fit", "data.csv", "--weights", "w", "--save", "m.json", content=table.to_csv(index=False))
    return table


def test_one_column_keeps_its_empty_lines(run, doubling):
    content = "x\n1\n\n3\n\n5\n"
    assert "2 missing values, the first at line 3" in run("predict", "m.json", "data.csv", content=content, fails=True)
    output = run("predict", "m.json", "data.csv", "--missing", "drop")
    assert output.split()[2] == "nan"
    assert_allclose(np.array(output.split()[1:], float), [2, np.nan, 6, np.nan, 10])


def test_kept_cells_are_copied_but_never_run(run, doubling):
    cells = ["007", "1.50", "NA", "", " a ", "-3.2", "-", 'a,\n"b', "=1+1", "+cmd", "-2+3", "@SUM(A1)", " =A1"]
    written = io.StringIO()
    csv.writer(written).writerows([["=id", "x"], *([cell, "1.00"] for cell in cells)])
    output = run("predict", "m.json", "data.csv", "--keep", "=id", "x", content=written.getvalue())
    header, *rows = csv.reader(io.StringIO(output))
    assert header == ["'=id", "x", "predicted_y"]
    assert [row[0] for row in rows] == cells[:8] + ["'" + cell for cell in cells[8:]]
    assert {row[1] for row in rows} == {"1.00"}


def test_kept_parquet_cells(run, tmp_path, doubling):
    pd.DataFrame({"id": [2**60 + 1, 3], "x": [1, 2], "n": pd.Categorical(["=a", "b"])}).to_parquet(
        tmp_path / "d.parquet"
    )
    rows = [line.split(",")[:2] for line in run("predict", "m.json", "d.parquet", "--keep", "id,n").split()]
    assert rows == [["id", "n"], [str(2**60 + 1), "'=a"], ["3", "b"]]


@pytest.mark.parametrize(("interval", "kind"), [("confidence", "mean"), ("prediction", "obs")])
def test_intervals(run, table, small_chunks, interval, kind):
    weights = ["--weights", "w"] if interval == "prediction" else []
    output = run("predict", "m.json", "data.csv", "--interval", interval, "--alpha", 0.1, *weights)
    expected = smf.wls("y ~ x + g", table, weights=table.w).fit().get_prediction().summary_frame(0.1)
    written = pd.read_csv(io.StringIO(output))
    assert list(written) == ["predicted_y", "lower_y", "upper_y"]
    assert_allclose(written, expected[["mean", f"{kind}_ci_lower", f"{kind}_ci_upper"]])


def test_score_and_summary(run, tmp_path, table, small_chunks):
    expected = smf.wls("y ~ x + g", table, weights=table.w).fit()
    score = json.loads(run("score", "m.json", "data.csv", "--weights", "w", "--json"))
    assert [score["r2"], score["mse"], score["n_rows"]] == pytest.approx(
        [expected.rsquared, expected.ssr / table.w.sum(), 600]
    )
    renamed = table.rename(columns={"y": "price"}).to_csv(index=False)
    assert "no column 'y'" in run("score", "m.json", "data.csv", content=renamed, fails=True)
    assert f"R² {expected.rsquared:.6f}" in run("score", "m.json", "data.csv", "--target", "price", "--weights", "w")
    assert run("summary", "m.json").strip() == fastgd.load(tmp_path / "m.json").summary()


def test_a_fit_of_arrays(run, tmp_path):
    fastgd.fit([[1, 0], [0, 1], [1, 1], [2, 0]], [1, 10, 11, 2]).save(tmp_path / "m.json")
    output = run("predict", "m.json", "data.csv", "--keep", "id", content="id,p,q\nk,2,3\n")
    assert float(output.split(",")[-1]) == pytest.approx(32)
    score = json.loads(run("score", "m.json", "data.csv", "--json", content="p,q,out\n2,3,33\n1,1,10\n"))
    assert score["mse"] == pytest.approx(1)


def test_every_absent_column_and_unseen_level_is_named(run, table):
    assert "no column 'x', 'g'" in run("predict", "m.json", "data.csv", content="a,b\n1,2\n", fails=True)
    assert "'z' at line 4" in run("predict", "m.json", "data.csv", content="x,g\n1,a\n\n2,z\n", fails=True)


def test_compressed_output(run, tmp_path, doubling):
    run("predict", "m.json", "data.csv", "-o", "out.csv.gz")
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode() == run("predict", "m.json", "data.csv")


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
def test_standard_output_by_name_is_appended_to(tmp_path, doubling):
    (tmp_path / "log").write_text("old\n")
    with (tmp_path / "log").open("a") as log:
        subprocess.run([*COMMAND, "predict", "m.json", "data.csv", "-o", "/dev/stdout"], stdout=log, check=True)
    assert (tmp_path / "log").read_text().startswith("old\npredicted_y\n")


def test_a_reader_that_stops_early(tmp_path, doubling):
    (tmp_path / "data.csv").write_text("x\n" + "1.2345678\n" * 3_000_000)
    process = subprocess.Popen(
        [*COMMAND, "predict", "m.json", "data.csv"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    assert process.stdout.readline() == b"predicted_y\n"
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_console_without_superscripts(run, doubling, monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr(sys, "stdout", console)
    run("summary", "m.json")
    assert b"R^2 1.000000" in console.buffer.getvalue()
