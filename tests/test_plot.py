"""Plots hold the right numbers, and GIFs the right frames."""

import imageio.v3 as iio
import matplotlib
import numpy as np
import pandas as pd
import pytest
import scipy.stats
import statsmodels.api as sm
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from oracles import lstsq, noisy_line

import fastgd
from fastgd import plot
from fastgd.plot.animation import build_scene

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
    assert np.abs(frames.astype(int) - kept).mean() < 4  # the palette costs little
    assert (kept[0][60:] != kept[4][60:]).any()
    assert (kept[0][-35:] == kept[4][-35:]).all()  # the axes stand still


def test_a_gif_without_a_path_can_be_saved(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gif = plot.animate(run, x, y, kind="line", n_frames=2)
    assert not list(tmp_path.iterdir())
    assert len(iio.imread(gif.save("run.gif"), index=None)) == 3


def test_contours_carry_their_values(run):
    ax = plot.contour(run, x, y)
    assert len(ax.texts) >= 6
    for text in ax.texts:
        intercept, slope = text.get_position()
        assert float(text.get_text().replace(",", "")) == pytest.approx(np.sum((intercept + slope * x - y) ** 2), 0.02)


@pytest.mark.filterwarnings("error")
def test_contours_of_a_perfect_fit():
    assert plot.contour(fastgd.fit(x, 0 * y), x, 0 * y).texts


def test_runs_share_a_landscape(run):
    runs = {"batch": run, "SGD": fastgd.fit(x, y, method="gd", batch_size=1, n_iter=7, theta0=[20, -5], history=True)}
    ax = plot.contour(runs, x, y)
    assert [text.get_text() for text in ax.get_legend().texts] == ["optimum", "batch", "SGD", "equal RSS"]
    assert ax.lines[1].get_color() != ax.lines[2].get_color()
    assert ax.get_xlim()[1] > 20
    in_3d = plot.surface(list(runs.values()), x, y)
    for fit, flat, raised in zip(runs.values(), ax.lines[1:], in_3d.lines[1:], strict=True):
        assert_allclose(flat.get_xydata(), fit.history.theta)
        assert_allclose(raised.get_data_3d()[:2], fit.history.theta.T)


def test_runs_of_different_lengths_advance_together(run):
    short = fastgd.fit(x, y, method="gd", n_iter=2, history=True)
    _, movers, count = build_scene([short, run], x, y, "all", 4, None)
    assert count == 5
    for frame in range(count):
        *lines, title = (move(frame) for move in movers)
        assert title.get_text() == f"iteration {frame}"
        for fit, raised, curve, flat in zip([short, run], lines[:2], lines[2:4], lines[4:], strict=True):
            path = fit.history.theta[: frame + 1]
            assert_allclose(raised.get_data_3d()[:2], path.T)
            assert_allclose(curve.get_ydata(), path[-1, 0] + path[-1, 1] * curve.get_xdata())
            assert_allclose(flat.get_xydata(), path)


@pytest.mark.parametrize("draw", [plot.contour, plot.surface, plot.animate])
def test_runs_of_different_models_are_refused(draw):
    table = pd.DataFrame({"x": x, "z": x**2, "y": y})

    def descend(inputs, target="y", **options):
        return fastgd.fit(table[[*inputs, target]], target, method="gd", lr=1e-3, history=True, **options)

    others = {
        "ridge": descend(["x"], ridge=1.0),
        "inputs": descend(["z"]),
        "target": descend(["x"], "z"),
        "fit_intercept": descend(["x", "z"], fit_intercept=False),
    }
    for difference, other in others.items():
        with pytest.raises(ValueError, match=f"'a' and 'b' differ in {difference}"):
            draw({"a": descend(["x"]), "b": other}, table, "y")
    with pytest.raises(ValueError, match="no runs"):
        draw([], x, y)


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


def test_diagnostics():
    peer = sm.OLS(y, sm.add_constant(x)).fit()
    influence = peer.get_influence()
    studentized = influence.resid_studentized_external
    residuals, quantiles, leverage = plot.diagnostics(fastgd.fit(x, y), x, y)
    assert_allclose(residuals.lines[0].get_data(), [peer.fittedvalues, studentized])
    normal = scipy.stats.norm.ppf((np.arange(len(x)) + 0.5) / len(x))
    assert_allclose(quantiles.lines[0].get_data(), [normal, np.sort(studentized)])
    assert_allclose(leverage.lines[0].get_data(), [influence.hat_matrix_diag, studentized])
    assert leverage.get_legend_handles_labels()[1] == [f"row {i}" for i in np.argsort(-influence.cooks_distance[0])[:3]]


def test_diagnostics_of_many_rows_count_them_all_and_keep_the_tails(rng):
    X, noise = rng.normal(size=(2, 20_000))
    noise[0] = np.nan
    fit = fastgd.fit(X, X + noise, missing="drop")
    residuals, quantiles, _ = plot.diagnostics(fit, X, X + noise)
    assert residuals.collections[0].get_array().sum() == 19_999
    drawn, ordered = quantiles.lines[0].get_ydata(), np.sort(fit.diagnose(X, X + noise).studentized[1:])
    assert len(drawn) <= 5000
    assert_allclose([drawn[:20], drawn[-20:]], [ordered[:20], ordered[-20:]])


def test_coefficients(rng):
    X, Y = rng.normal(size=(2, 50, 2))
    ax = plot.coefficients(fastgd.fit(X, Y), alpha=0.1)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x0", "x1"]
    for target, bars in zip(Y.T, ax.collections, strict=True):
        assert_allclose(
            np.array(bars.get_segments())[..., 0], sm.OLS(target, sm.add_constant(X)).fit().conf_int(0.1)[1:]
        )
    with pytest.raises(ValueError, match="no coefficient named 'z'"):
        plot.coefficients(fastgd.fit(X, Y), ["z"])
    with pytest.raises(ValueError, match="ridge"):
        plot.coefficients(fastgd.fit(X, Y, ridge=1))
