"""The studies print the right numbers and write their pictures."""

import re
import runpy
import sys
import timeit

import imageio.v3 as iio
import numpy as np
import pytest
from oracles import ROOT


@pytest.fixture
def study(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "scripts")

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments), "--small", "--out", str(tmp_path / "out")])
        runpy.run_path(ROOT / "scripts" / f"{name}.py", run_name="__main__")
        return capsys.readouterr().out

    return run


STUDIES = {
    "batch_sizes_and_engines": ([r"ends at 5\.1846 .* at 64\.1302", r"at most \de-1[4-6]"], 1),
    "theta_by_degree": ([r"N = 60: 7\.1621, 7\.1835, 107\.207, 1381\.68, 19267\.8"], 1),
    "theta_by_sample_size": ([r"degree 9 shows N\^-0\.[4-6]"], 1),
    "descent_gifs": ([r"the least is 430\.9"], 4),
    "time_against_size": ([r"normal equation, d = 20: N\^-?\d"], 1),
    "momentum_in_a_valley": ([r"no momentum: .* κ\^(0\.9|1\.0)", r'"auto": .* κ\^0\.[45]'], 2),
    "multicollinearity": ([r"rank 2 of 3:\n  pseudo-inverse +slopes \( (\S+),  \1\)", r"\( 3\.9\d, -2\.\d\d\)"], 1),
    "learning_rates_and_scaling": ([r"largest stable rate is 0\.16679", r"needs [\d,]{5,} times fewer"], 1),
    "overdetermined_system": ([r"1\.0766176145·x0 \+ 0\.8976167166·x1 -0\.9581693627"], 1),
    "pricing_a_table": ([r"clustered by dealer", r"Colour matters", r"the 3 mistyped prices"], 1),
    "regression_from_file": ([r"θ = \[-[34]\.\d+, 1\.[12]\d+\]", r"θ = \[\S+, 2\.[3-7]\d*, \S+\]"], 2),
    "gaussian_basis_on_iris": ([r"classroom: MSE 0\.890903, R² -0\.543671", r"and R² 0\.9"], 1),
}


@pytest.mark.parametrize("name", [path.stem for path in sorted((ROOT / "scripts").glob("[a-z]*.py"))])
def test_study(study, tmp_path, name):
    patterns, n_pictures = STUDIES[name]
    output = study(name)
    for pattern in patterns:
        assert re.search(pattern, output), output
    pictures = [iio.imread(path) for path in (tmp_path / "out").iterdir()]
    assert len(pictures) == n_pictures
    assert all(np.ptp(picture) > 200 for picture in pictures)


@pytest.mark.parametrize(
    ("exponent", "verdict"),
    [(2, "The crossover is near d = 100."), (1, "These sizes are too small to show a crossover.")],
)
def test_the_crossover_is_read_from_the_times(study, monkeypatch, exponent, verdict):
    def modelled_times(call, **_):
        """Descent is linear in d, and the two routes take one second each at d = 100."""
        n_columns = call.args[0].shape[1]
        return [(n_columns / 100) ** (1 if call.keywords["method"] == "gd" else exponent)]

    monkeypatch.setattr(timeit, "repeat", modelled_times)
    assert verdict in study("time_against_size")


@pytest.mark.parametrize("text", ["1,3\n2,5\n4,9\n", "\ufeff1 3\r\n2\t5\r\n\r\n4  9"])
def test_regression_from_a_file(study, tmp_path, text):
    (tmp_path / "data.txt").write_text(text, encoding="utf-8", newline="")
    assert "predicts 21.0000" in study("regression_from_file", tmp_path / "data.txt", "--at", 10)


def test_iris_says_what_to_install(study, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.datasets", None)
    with pytest.raises(SystemExit, match="pip install scikit-learn"):
        study("gaussian_basis_on_iris")
