"""Regression on one or two variables from a text file whose last column is the target."""

import sys
from pathlib import Path

import numpy as np
from _study import flags, panels, save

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

    figure, axes = panels(2, 2)
    fastgd.plot.cost(fit, axes[1])
    if one:
        fastgd.plot.line(fit, X, y, axes[0])
        axes[2].remove()
        fastgd.plot.surface(fit, X, y, figure.add_subplot(axes[2].get_subplotspec(), projection="3d"))
        fastgd.plot.contour(fit, X, y, axes[3])
    else:
        figure.colorbar(axes[0].scatter(*X.T, c=y, s=18), label="y")
        axes[0].set(xlabel="x0", ylabel="x1")
        fastgd.plot.predicted(fit, X, y, axes[2])
        fastgd.plot.residuals(fit, X, y, axes[3])
    save(figure, out / f"regression_{'one_variable' if one else 'two_variables'}.png")


options = flags(__doc__, more_flags)
try:
    for table in [read(options.file)] if options.file else generated():
        study(table, options.at, options.out)
except (OSError, ValueError) as error:
    sys.exit(f"{options.file or 'generated data'}: {error}")
