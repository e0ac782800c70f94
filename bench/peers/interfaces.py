"""Races of everything around the core: sparse data, streams, Dask, frames, features, GIFs and the shell."""

import functools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import fastgd

from .. import data
from .descent import EPOCHS, descend, excess_cost, sgd_regressor
from .exact import python, rows_for
from .race import Race


def _scaled_lsmr(X, y, tolerance):
    from scipy.sparse import diags_array, hstack
    from scipy.sparse.linalg import lsmr

    A = hstack([np.ones((X.shape[0], 1)), X], format="csr")
    norms = np.sqrt(np.bincount(A.indices, A.data**2, A.shape[1]))
    scale = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
    return lsmr(A @ diags_array(scale), y, atol=tolerance, btol=tolerance, maxiter=5000)[0] * scale


def sparse(shrink):
    """One-hot designs with Zipf counts (errors are of the fitted values, relative to y's spread)"""
    from sklearn.linear_model import LinearRegression

    for d in (2500, 20_000, 100_000):
        X, y = data.one_hot(500_000 // shrink, max(d // shrink, 250))
        truth = _scaled_lsmr(X, y, 1e-15)

        def error(theta, X=X, y=y, truth=truth):
            return np.std(X @ (theta - truth)[1:] + theta[0] - truth[0]) / np.std(y)

        def scikit_learn(X=X, y=y):
            model = LinearRegression().fit(X, y)
            return np.r_[model.intercept_, model.coef_]

        # LSMR gets the loosest tolerance at which it meets the accuracy that fastgd promises.
        tolerance = next(tol for tol in 10.0 ** -np.arange(6, 16) if error(_scaled_lsmr(X, y, tol)) <= 1e-8)
        rivals = [
            (2, {"scaled lsmr": functools.partial(_scaled_lsmr, X, y, tolerance)}),
            (10, {"scikit-learn": scikit_learn}),
        ]
        name = f"{X.shape[0]:,} × {X.shape[1]:,}"
        yield Race(name, lambda X=X, y=y: fastgd.fit(X, y).theta, rivals, error)
        peer = {"SGDRegressor": functools.partial(sgd_regressor, X, y, 0.01)}
        yield Race(f"{name}, SGD", descend(X, y, batch_size=1, epochs=EPOCHS), [(2, peer)], excess_cost(X, y))


def sources(shrink):
    """Streams, Dask, data frames and the estimator"""
    import dask.array as da
    import pandas as pd
    import polars as pl
    import pyarrow as pa
    from sklearn.linear_model import LinearRegression

    for d in (2, 10, 50, 200):
        X, y = data.dense(rows_for(d, shrink), d)
        shape, array = f"{len(X):,} × {d}", {"fastgd, array": functools.partial(fastgd.fit, X, y)}
        if d <= 50:
            yield Race(f"{shape}, chunks of 50,000", functools.partial(data.stream, X, y, 50_000), [(0.5, array)])
        for library, make in (("pandas", pd.DataFrame), ("Polars", pl.DataFrame), ("Arrow", pa.table)):
            yield Race(
                f"{shape}, {library}", functools.partial(fastgd.fit, make(data.named(X, y)), "y"), [(1 / 1.5, array)]
            )
        peer = {"scikit-learn": functools.partial(LinearRegression().fit, X, y)}
        yield Race(f"{shape}, estimator", functools.partial(fastgd.LinearRegression().fit, X, y), [(8, peer)])

    X, y = data.dense(2_000_000 // shrink, 20)
    error = functools.partial(data.relative_error, truth=data.optimum(X, y))
    X, A, y = (da.from_array(a, chunks=(len(a) // 20, -1)[: a.ndim]).persist() for a in (X, data.with_ones(X), y))
    peer = {"dask lstsq": lambda: da.linalg.lstsq(A, y)[0].compute()}
    yield Race(f"{len(X):,} × 20, Dask in 20 chunks", lambda: fastgd.fit(X, y).theta, [(10, peer)], error)


def _plain_animation(fit, X, y, path, kind):
    """The same figure through FuncAnimation, which redraws all of it for each frame."""
    from matplotlib.animation import FuncAnimation

    from fastgd.plot.animation import build_scene

    figure, movers, count = build_scene(fit, X, y, kind, 10, None)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # laying the figure out for every frame would be an unfair burden
    FuncAnimation(figure, lambda frame: [move(frame) for move in movers], count).save(path, writer="pillow", fps=2)


def features_and_gifs(shrink):
    """Gaussian basis and GIFs"""
    from scipy.stats import multivariate_normal

    X = data.dense(100_000 // shrink, 3)[0]
    basis = fastgd.GaussianBasis(X[:50], 2.0)

    def scipy():
        return np.array([multivariate_normal(centre, 2.0).pdf(X) for centre in X[:50]]).T

    error = functools.partial(data.relative_error, truth=scipy())
    yield Race(f"{len(X):,} × 3, 50 centres", lambda: basis.transform(X), [(5, {"multivariate_normal": scipy})], error)

    X, y = data.dense(100, 1)
    fit = fastgd.fit(X, y, method="gd", lr=0.2, history=True)
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("surface", "line", "contour", "all"):
            arguments = fit, X, y, Path(folder, "run.gif"), kind
            peer = {"FuncAnimation": functools.partial(_plain_animation, *arguments)}
            yield Race(f"GIF, {kind}", functools.partial(fastgd.plot.animate, *arguments), [(2, peer)])


def _command(*arguments):
    return functools.partial(
        subprocess.run, [sys.executable, "-m", "fastgd", *arguments], check=True, capture_output=True
    )


def command_line(shrink):
    """The whole command on a CSV file"""
    with tempfile.TemporaryDirectory() as folder:
        table, model, pickled, output = (str(Path(folder, name)) for name in ("t.csv", "m.json", "m.pickle", "p.csv"))
        n = 2_000_000 // shrink
        data.write_csv(table, n)
        read = f"import pickle, pandas; X = pandas.read_csv({table!r}); y = X.pop('y'); "
        fit = "from sklearn.linear_model import LinearRegression; model = LinearRegression().fit(X, y); "
        save = f"pickle.dump(model, open({pickled!r}, 'wb'))"
        predict = f"pandas.Series(pickle.load(open({pickled!r}, 'rb')).predict(X)).to_csv({output!r}, index=False)"
        for name, ours, script in (
            ("fit", _command("fit", table, "--save", model), read + fit + save),
            ("predict", _command("predict", model, table, "-o", output), read + predict),
        ):
            yield Race(
                f"{n:,} × 11, {name}", ours, [(2, {"pandas and scikit-learn": functools.partial(python, script)})]
            )
