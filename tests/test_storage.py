"""Saved fits."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import problem

import fastgd

VERSION_1 = Path(__file__).with_name("fixtures") / "version1.json"
OPTIONS = [
    {},
    {"fit_intercept": False, "ridge": 0.1},
    {"method": "cg"},
    {"method": "gd", "history": 10},
    {"features": fastgd.Polynomial(3, include_bias=True), "missing": "drop"},
    {"features": fastgd.GaussianBasis([[0, 1], [1, 0]], 2.0, height=1.0)},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("y", ["y", ["y", "z"]])
def test_round_trip_bit_for_bit(rng, tmp_path, options, y):
    table = pd.DataFrame(rng.normal(size=(40, 4)), columns=["größe", "b", "y", "z"]).drop(columns=["z"] * (y == "y"))
    table = table.assign(kind=rng.choice(["α", "b"], 40), code=rng.integers(0, 3, 40))
    fit = fastgd.fit(table, y, categorical="code", **options)
    fit.save(tmp_path / "fit.json")
    loaded = fastgd.load(tmp_path / "fit.json")
    assert_array_equal(loaded.predict(table), fit.predict(table))
    assert (loaded.summary(), loaded.to_dict(), loaded.features) == (fit.summary(), fit.to_dict(), fit.features)
    for ours, theirs in zip(loaded.history or (), fit.history or (), strict=True):
        assert_array_equal(ours, theirs, strict=True)


def test_a_diverged_run_is_strict_json(rng, tmp_path):
    with pytest.raises(fastgd.DivergenceError) as caught:
        fastgd.fit(*problem(rng), method="gd", lr=1e6)
    caught.value.fit.save(tmp_path / "fit.json")
    json.loads((tmp_path / "fit.json").read_text(), parse_constant=pytest.fail)
    assert_array_equal(fastgd.load(tmp_path / "fit.json").history.cost, caught.value.fit.history.cost)


def test_version_1_opens_whole():
    """The file holds a converged descent on y = 1 + 2x − x²/2 + 3·[kind = b] ± 0.25, with one row dropped."""
    fit = fastgd.load(VERSION_1)
    assert_allclose(fit.predict(pd.DataFrame({"kind": ["a", "b"], "x": [2, 4]})), [3, 4], rtol=1e-8)
    assert (fit.feature_names, fit.n_rows, fit.n_dropped, fit.rank) == (("x", "x^2", "kind=b"), 16, 1, 4)
    assert_allclose([fit.mse, fit.stderr[-1]], [1 / 16, (1 / 12 / 4) ** 0.5])
    assert_array_equal(fit.history.theta[0], 0)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "not valid JSON"),
        (lambda text: "[" * 100_000, "not valid JSON"),
        (lambda text: "[1]", "not a saved fastgd fit"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "newer format version 2"),
        (lambda text: text.replace('"n_dropped": 1', '"n_dropped": 7'), "damaged"),
    ],
)
def test_damaged_files(tmp_path, damage, message):
    (tmp_path / "fit.json").write_text(damage(VERSION_1.read_text()))
    with pytest.raises(ValueError, match=message):
        fastgd.load(tmp_path / "fit.json")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    path = tmp_path / "fit.json"
    path.write_text("old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        fastgd.fit(np.arange(3), np.arange(3)).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
