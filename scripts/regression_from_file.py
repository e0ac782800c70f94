"""Regression on one or two variables from a text file whose last column is the target."""

import sys
from pathlib import Path

import numpy as np
from _study import flags, in_3d, panels, save

import fastgd


def more_flags(parser):
    parser.add_argument("file", nargs="?", type=Path, help="two or three columns of numbers (default: generated data)")
    parser.add_argument("--at", type=float, nargs="+", help="the inputs to predict for (default: their medians)")


def read(path):
    rows = [line.replace(",", " ") for line in path.read_text(encoding="utf-8-sig").splitlines()]
    table = np.loadtxt(rows, ndmin=2, comments=None)
    if table.shape[1] not in (2, 3):
        raise ValueError(f"it has {table.shape[1]} columns, not 2 or 3")
    return table


def generated():
    generator = np.random.default_rng(0)
    population, area = 5 + generator.exponential(3.5, 100), generator.uniform(40, 300, 100)
    rooms = np.round(area / 60 + generator.uniform(0, 2, 100))
    yield np.c_[population, 1.2 * population - 4 + generator.normal(0, 3, 100)]
    yield np.c_[area, rooms, 2.5 * area + 15 * rooms + 50 + generator.normal(0, 40, 100)]


def draw_plane(fit, X, y, ax):
    x0, x1 = np.meshgrid(*np.linspace(X.min(axis=0), X.max(axis=0), 8).T)
    plane = fit.predict(np.c_[x0.ravel(), x1.ravel()]).reshape(x0.shape)
    ax.plot(*X.T, y, "o", ms=4, mew=0, alpha=0.8, label="data")
    ax.plot_surface(x0, x1, plane, color="C3", edgecolor="C3", lw=0.4, alpha=0.2, shade=False, label="fitted plane")
    ax.set(xlabel="x0", ylabel="x1", zlabel="y")
    ax.locator_params(nbins=4)
    ax.view_init(elev=22, azim=-128)
    ax.legend(loc="upper left", frameon=False)


def study(table, at, out):
    X, y = table[:, :-1], table[:, -1]
    one = X.shape[1] == 1
    fit = fastgd.fit(X, y, method="gd", lr=0.3, scale="standard", tol=1e-10, history=True)
    at = np.median(X, axis=0) if at is None else np.array(at)
    gap = np.abs(fit.predict(X) - fastgd.fit(X, y).predict(X)).max()
    print(
        f"θ = {fit.theta.round(4).tolist()} after {fit.n_iter} steps; the exact fit's predictions differ by {gap:.0e}"
    )
    print(
        f"The cost falls from {fit.history.cost[0]:.4f} to {fit.cost:.4f}; "
        f"at {at.round(2).tolist()} it predicts {fit.predict([at])[0]:.4f}"
    )

    figure, axes = panels(2, 2, inches=(4.8, 4.2))
    fastgd.plot.cost(fit, axes[1])
    if one:
        fastgd.plot.line(fit, X, y, axes[0])
        fastgd.plot.surface(fit, X, y, in_3d(axes[2]))
        fastgd.plot.contour(fit, X, y, axes[3])
    else:
        draw_plane(fit, X, y, in_3d(axes[0]))
        fastgd.plot.predicted(fit, X, y, axes[2])
        fastgd.plot.residuals(fit, X, y, axes[3])
    save(figure, out / f"regression_{'one_variable' if one else 'two_variables'}.png")


options = flags(__doc__, more_flags)
try:
    for table in [read(options.file)] if options.file else generated():
        study(table, options.at, options.out)
except (OSError, ValueError) as error:
    sys.exit(f"{options.file or 'generated data'}: {error}")
