"""Saved fits."""

import copy
import functools
import hashlib
import json
import operator
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import problem

import fastgd
from fastgd.solvers import costs
from fastgd.solvers.route import Route, forcing

FIXTURES = Path(__file__).with_name("fixtures")
VERSION_1 = FIXTURES / "version1.json"
VERSION_1_CASES = sorted(path.name.split(".")[0] for path in FIXTURES.glob("version1/*.expected.json"))
OPTIONS = [
    {},
    {"fit_intercept": False, "ridge": 0.1},
    {"method": "cg"},
    {"lasso": "cv", "ridge": 0.5, "nonnegative": True},
    {"method": "gd", "history": 10},
    {"features": fastgd.Polynomial(3, include_bias=True), "missing": "drop"},
    {"features": fastgd.GaussianBasis([[0, 1], [1, 0]], 2.0, height=1.0)},
]


def full_fit(rng, features):
    """A fit that gives nearly every saved field a value."""
    table = pd.DataFrame(rng.normal(size=(40, 4)), columns=["a", "b", "y", "z"])
    table = table.assign(kind=rng.choice(["p", "q"], 40), flag=rng.random(40) < 0.5)
    return fastgd.fit(table, ["y", "z"], features=features, fit_intercept=False, method="gd", n_iter=2, history=True)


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


def eliminating_fit(rng, monkeypatch, absorb):
    """Shops have no factor. Workers and firms form two connected sets, and one shop lies in the second alone."""
    monkeypatch.setattr(costs, "MOST_FACTORED_LEVELS", 0)
    region = np.arange(80) % 2
    table = pd.DataFrame(rng.normal(size=(80, 3)), columns=["a", "y", "z"])
    table = table.assign(worker=rng.integers(0, 5, 80) + 5 * region, firm=rng.integers(0, 3, 80) + 3 * region)
    table["shop"] = np.where(region, "r", rng.choice(["p", "q"], 80))
    with forcing(Route.CODED):
        return table, fastgd.fit(table, ["y", "z"], **{"absorb" if absorb else "categorical": ["worker", "firm"]})


def unpacked(value):
    if isinstance(value, list):
        return [unpacked(item) for item in value]
    if hasattr(value, "_asdict") or hasattr(value, "factor"):
        fields = value._asdict() if isinstance(value, tuple) else value.fields()
        return {name: unpacked(field) for name, field in fields.items()}
    return value


@pytest.mark.parametrize("absorb", [False, True])
def test_eliminated_terms_are_saved(rng, monkeypatch, tmp_path, absorb):
    table, fit = eliminating_fit(rng, monkeypatch, absorb)
    fit.save(tmp_path / "fit.json")
    loaded = fastgd.load(tmp_path / "fit.json")
    assert fit.record.solution.eliminated.open.size
    np.testing.assert_equal(unpacked(loaded.record), unpacked(fit.record))
    assert_array_equal(loaded.predict(table), fit.predict(table))
    assert (loaded.summary(), loaded.to_dict()) == (fit.summary(), fit.to_dict())


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("covered", 0), 3),
        (("open", 0), 3),
        (("rank",), 99),
        (("absorbed",), None),
        (("absorbed", "weights", 1), [0.0] * 6),
        (("absorbed", "links", 0, "second"), 2),
        (("absorbed", "links", 0, "first_sets", 0), 16),
    ],
    ids=str,
)
def test_eliminated_terms_out_of_range(rng, monkeypatch, tmp_path, path, value):
    eliminating_fit(rng, monkeypatch, absorb=True)[1].save(tmp_path / "sound.json")
    document = json.loads((tmp_path / "sound.json").read_text())
    with pytest.raises(ValueError, match=f"is damaged: .*eliminated.{path[0]}"):
        load_with(document, tmp_path, ("solution", "eliminated", *path), setting(value))


def test_every_field_in_memory_is_saved(rng, tmp_path):
    fit = full_fit(rng, fastgd.Polynomial(2))
    fit = fastgd.Fit(
        fit.record._replace(solution=fit.record.solution._replace(spans_constant=True, rank=3), n_dropped=4)
    )
    fit.save(tmp_path / "fit.json")
    loaded = fastgd.load(tmp_path / "fit.json")
    assert (fit.record.encoder.no_baseline, fit.record.encoder.booleans) == ("kind", ["flag"])
    for ours, theirs in zip(loaded.__reduce__()[1], fit.__reduce__()[1], strict=True):
        np.testing.assert_equal(unpacked(ours), unpacked(theirs))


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


@pytest.mark.parametrize("case", VERSION_1_CASES)
def test_version_1_gives_the_figures_that_it_gave(case, tmp_path):
    expected = json.loads((FIXTURES / f"version1/{case}.expected.json").read_text())
    migrated = fastgd.load(FIXTURES / f"version1/{case}.json")
    migrated.save(tmp_path / "fit.json")
    assert json.loads((tmp_path / "fit.json").read_text())["version"] == 2
    for fit in (migrated, fastgd.load(tmp_path / "fit.json")):
        assert_allclose(fit.predict(pd.DataFrame(expected["rows"])), expected["predictions"], rtol=1e-11)
        assert (fit.rank, list(fit.feature_names)) == (expected["rank"], expected["feature_names"])
        assert_allclose(np.array(fit.stderr, float), np.array(expected["stderr"], float), rtol=1e-9)


def test_version_2_opens_whole():
    """The file holds the exact fit of y = 2x − x²/2 + 5·flag + (10 for kind a, 20 for b) ± 0.25, with no intercept."""
    fit = fastgd.load(FIXTURES / "version2.json")
    rows = pd.DataFrame({"kind": ["a", "b"], "flag": [True, False], "x": [2, 4]})
    assert_allclose(fit.predict(rows), [17, 20])
    assert (fit.n_rows, fit.rank) == (32, 5)
    assert_allclose(fit.mse, 1 / 16)


def places(value, path=()):
    """The path to every field, and to the first item of every list."""
    keys = value if isinstance(value, dict) else range(len(value))[:1] if isinstance(value, list) else ()
    for key in keys:
        yield (*path, key)
        yield from places(value[key], (*path, key))


def wrong_values(path, value):
    """Values that the field cannot hold, whatever it holds now."""
    yield {"unknown": []}
    yield [[[[{}]]]]
    is_level = "levels" in path and not isinstance(value, list | dict)
    if not is_level:
        yield 1.5 if isinstance(value, str) or value is None else "text"
    if type(value) is int and not is_level:
        yield from (-1, 1.5, True, 10**400)
    if type(value) is float:
        yield from (None, True)
    if type(value) is bool:
        yield from (0, 1)
    if isinstance(value, list) and value:
        yield value + value[-1:]
        if path[-1] not in ("links", "open"):  # nothing else tells how many of these there are
            yield value[:-1]


def load_with(document, tmp_path, path, change):
    """Load the document with one field changed, under a fresh checksum."""
    document = copy.deepcopy(document)
    change(functools.reduce(operator.getitem, path[:-1], document["fit"]), path[-1])
    text = json.dumps(document["fit"], sort_keys=True, separators=(",", ":"))
    document["sha256"] = hashlib.sha256(text.encode()).hexdigest()
    (tmp_path / "fit.json").write_text(json.dumps(document))
    return fastgd.load(tmp_path / "fit.json")


def setting(value):
    return lambda parent, key: operator.setitem(parent, key, value)


@pytest.fixture(params=["polynomial", "gaussian", "absorbed", "version 1"])
def document(request, rng, monkeypatch, tmp_path):
    if request.param == "version 1":
        return json.loads(VERSION_1.read_text())
    fit = full_fit(rng, fastgd.Polynomial(2))
    if request.param == "gaussian":
        table = pd.DataFrame(rng.normal(size=(40, 3)), columns=["a", "b", "y"])
        fit = fastgd.fit(table, "y", features=fastgd.GaussianBasis([[0, 1], [1, 0]], 2.0, height=1.0))
    if request.param == "absorbed":
        _, fit = eliminating_fit(rng, monkeypatch, absorb=True)
    fit.save(tmp_path / "sound.json")
    return json.loads((tmp_path / "sound.json").read_text())


def test_a_wrong_value_in_any_field_is_named(document, tmp_path):
    for path in places(document["fit"]):
        value = functools.reduce(operator.getitem, path, document["fit"])
        names = [key for key in path if isinstance(key, str)]
        field = "levels" if "levels" in names else names[-1]
        # Of two fields that disagree, either may be the wrong one.
        named = {"table": "moments", "mean": "moments", "centers": "features", "absorbed": "(absorbed|theta)"}.get(
            field, field
        )
        for wrong in wrong_values(path, value):
            if wrong is None and field == "height":
                continue
            with pytest.raises(ValueError, match=f"is damaged: .*{named}"):
                load_with(document, tmp_path, path, setting(wrong))


def test_a_missing_or_unknown_field_is_named(document, tmp_path):
    for path in places(document["fit"]):
        if isinstance(path[-1], str) and "levels" not in path[:-1]:
            with pytest.raises(ValueError, match=f"is damaged: .*`{path[-1]}`"):
                load_with(document, tmp_path, path, operator.delitem)
            with pytest.raises(ValueError, match="unknown field `extra`"):
                load_with(document, tmp_path, (*path[:-1], "extra"), setting(1))


@pytest.mark.parametrize(
    ("field", "value", "named"),
    [
        ("schema.levels", {"kind": ["a", "b", "c"]}, "solution.theta"),
        ("schema.levels", {"other": ["a", "b"]}, "schema.levels"),
        ("schema.columns", None, "schema.levels"),
        ("schema.no_baseline", "x", "schema.no_baseline"),
        ("schema.no_baseline", None, "solution.theta"),
        ("schema.booleans", ["kind"], "schema.booleans"),
        ("schema.features.degree", 3, "solution.theta"),
        ("solution.theta", [["nan"]] * 6, "solution.theta"),
        ("solution.theta", [[1.0]] * 6, "solution.theta"),
        ("solution.rank", 7, "solution.rank"),
        ("solution.summary.n_rows", 5, "solution.summary.n_rows"),
        ("solution.moments.weight", 0.0, "solution.moments.weight"),
        ("model.ridge", -1.0, "model.ridge"),
    ],
)
def test_fields_that_disagree(tmp_path, field, value, named):
    document = json.loads((FIXTURES / "version2.json").read_text())
    with pytest.raises(ValueError, match=f"is damaged: .*{named}"):
        load_with(document, tmp_path, field.split("."), setting(value))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:200], "not valid JSON"),
        (lambda text: "[" * 100_000, "not valid JSON"),
        (lambda text: "[1]", "not a saved fastgd fit"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "newer format version 3"),
        (lambda text: text.replace('"version": 1', '"version": true'), "its version is True"),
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
