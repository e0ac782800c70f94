"""Plots hold the right numbers, and GIFs the right frames."""

import imageio.v3 as iio
import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from oracles import lstsq, noisy_line

import fastgd
from fastgd import plot

x, y = noisy_line()


@pytest.fixture(autouse=True)
def leaves_matplotlib_alone():
    before = dict(dict.items(matplotlib.rcParams))
    yield
    assert dict(dict.items(matplotlib.rcParams)) == before
    assert pyplot.get_fignums() == []


@pytest.fixture
def run():
    return fastgd.fit(x, y, method="gd", lr=0.1, n_iter=30, history=True)


def test_line_on_given_axes_with_names():
    table, ax = pd.DataFrame({"$angle_": x, "$y$": y}), Figure().add_subplot()
    assert plot.line(fastgd.fit(table, "$y$", features=fastgd.Polynomial(2)), table, "$y$", ax) is ax
    grid, curve = ax.lines[1].get_data()
    assert_allclose(curve, np.polyval(np.polyfit(x, y, 2), grid))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$angle_", "$y$")
    ax.figure.draw_without_rendering()


def test_cost_predictions_residuals_and_basis(run):
    ax = plot.cost({"a": run, "b": run})
    assert [line.get_label() for line in ax.lines] == ["a", "b"]
    assert_allclose(ax.lines[0].get_ydata()[0], np.mean(y**2) / 2)
    fitted = run.theta[0] + run.theta[1] * x
    assert_allclose(plot.predicted(run, x, y).lines[0].get_data(), [y, fitted])
    assert_allclose(plot.residuals(run, x, y).lines[0].get_data(), [fitted, y - fitted])
    table = pd.DataFrame({"y": y, "x": x})
    first, second = plot.basis(fastgd.fit(table, "y", features=fastgd.Polynomial(2)), table).lines
    assert_allclose(second.get_ydata(), np.linspace(x[0], x[-1], len(first.get_xdata())) ** 2)


def test_surface_and_contour_show_path_and_optimum(run):
    ax = plot.contour(run, x, y)
    optimum, path = (np.transpose(line.get_data()) for line in ax.lines)
    assert_allclose(optimum[0], lstsq(x, y))
    assert_allclose(path, run.history.theta)
    assert_allclose(np.diff(np.log(ax.collections[0].levels), 2), 0, atol=1e-9)
    assert ax.get_xlim()[0] < path[:, 0].min() < path[:, 0].max() < ax.get_xlim()[1]
    heights = plot.surface(run, x, y).lines[1].get_data_3d()[2]
    assert_allclose(heights[0] * 1e3, np.sum(y**2))


@pytest.mark.parametrize("kind", ["surface", "line", "contour", "all"])
def test_gif(run, tmp_path, kind):
    path = plot.animate(run, x, y, tmp_path / "run.gif", kind=kind, n_frames=4, frames_dir=tmp_path / "frames")
    frames = iio.imread(path, index=None)
    assert frames.shape[:3] == (5, 450, 1650 if kind == "all" else 550)
    assert iio.immeta(path)["loop"] == 0
    kept = [iio.imread(png) for png in sorted((tmp_path / "frames").iterdir())]
    assert len(kept) == 5
    assert (kept[0][60:] != kept[4][60:]).any()
    assert (kept[0][-35:] == kept[4][-35:]).all()  # the axes stand still


@pytest.mark.parametrize("lr", [0.2, 1e6])
def test_a_diverging_run_can_be_drawn(tmp_path, lr):
    with pytest.raises(fastgd.DivergenceError) as caught:
        fastgd.fit(x, y, method="gd", lr=lr)
    run = caught.value.fit
    assert len(iio.imread(plot.animate(run, x, y, tmp_path / "run.gif", n_frames=5), index=None)) == 6
    for ax in (plot.cost(run), plot.contour(run, x, y)):
        ax.figure.draw_without_rendering()


def test_clear_errors(tmp_path):
    with pytest.raises(ValueError, match="history=True"):
        plot.animate(fastgd.fit(x, y), x, y, tmp_path / "run.gif")
    plane = fastgd.fit(np.c_[x, -x], y, method="gd", history=True)
    with pytest.raises(ValueError, match="exactly two parameters"):
        plot.animate(plane, np.c_[x, -x], y, tmp_path / "run.gif")
    with pytest.raises(ValueError, match="one numeric input column"):
        plot.line(plane, np.c_[x, -x], y)
    assert not list(tmp_path.iterdir())
