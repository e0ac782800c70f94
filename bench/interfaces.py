"""Every other public feature, through each interface, on small and large input."""

import functools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import fastgd

from . import data
from .timing import Timed

ROWS = [1000, 1_000_000]


def _input(X, y, form):
    """The arguments of `fit` for one form of the same data."""
    if form in ("pandas", "polars", "pyarrow"):
        library = __import__(form)
        return (library.table if form == "pyarrow" else library.DataFrame)(data.named(X, y)), "y"
    if form == "categories":
        import pandas as pd

        return pd.DataFrame(data.named(X, y)).assign(x0=np.where(X[:, 0] > 0, "up", "down")), "y"
    if form == "dask":
        import dask.array as da

        return da.from_array(X, chunks=(len(X) // 10, -1)), da.from_array(y, chunks=len(X) // 10)
    if form == "sparse":
        return data.one_hot(len(X), len(X) // 100)
    forms = {
        "C": X,
        "F": np.asfortranarray(X),
        "float32": X.astype(np.float32),
        "strided": np.repeat(X, 2, axis=1)[:, ::2],
    }
    return forms[form], y


class Diagnostics(Timed):
    params = ROWS, ["diagnose", "test", "to_frame", "vif"]
    param_names = "rows", "call"

    def prepare(self, n, call):
        X, y = data.correlated(n, 10)
        return {
            "diagnose": lambda: fastgd.fit(X, y).diagnose(X, y).cooks,
            "test": lambda: fastgd.fit(X, y).test(["x0", "x1"]),
            "to_frame": lambda: fastgd.fit(X, y).to_frame(),
            "vif": lambda: fastgd.fit(X, y).vif,
        }[call]


class Formulas(Timed):
    params = ROWS, [data.DIAMONDS, "log(price) ~ bs(carat, df=6) + poly(depth, 2) + cut * color"], ["fit", "predict"]
    param_names = "rows", "formula", "call"

    def prepare(self, n, formula, call):
        table = data.diamonds(n)
        fit = functools.partial(fastgd.fit, formula, table)
        return fit if call == "fit" else functools.partial(fit().predict, table)


class Forms(Timed):
    params = (
        ROWS,
        ["C", "F", "float32", "strided", "pandas", "polars", "pyarrow", "categories", "sparse", "dask"],
        ["fit", "predict"],
    )
    param_names = "rows", "form", "call"

    def prepare(self, n, form, call):
        X, y = _input(*data.dense(n, 10), form)
        fit = fastgd.fit(X, y)
        return functools.partial(fastgd.fit, X, y) if call == "fit" else lambda: np.asarray(fit.predict(X))


class Categoricals(Timed):
    params = ROWS, [60, 250], ["category", "text"], ["fit", "predict"]
    param_names = "rows", "levels", "form", "call"

    def prepare(self, n, levels, form, call):
        codes = [data.level_codes(n, count, skewed=True) for count in (2 * levels // 3, levels // 3)]
        table = data.level_table(*data.with_levels(codes), codes, form)
        fit = functools.partial(fastgd.fit, table, "y", categorical=["c0", "c1"])
        return fit if call == "fit" else functools.partial(fit().predict, table)


class Absorb(Timed):
    params = ROWS, ["one column", "two columns", "workers and firms"]
    param_names = "rows", "levels"

    def prepare(self, n, levels):
        codes = {
            "one column": [data.level_codes(n, n // 20)],
            "two columns": [data.level_codes(n, n // 20), data.level_codes(n, 20)],
            "workers and firms": data.careers(n // 10, n // 100),
        }[levels]
        table = data.level_table(*data.with_levels(codes), codes, "integer")
        return functools.partial(fastgd.fit, table, "y", absorb=[f"c{j}" for j in range(len(codes))])


class ManyFits(Timed):
    params = ROWS, ["sorted groups", "shuffled groups", "windows", "expanding windows"], [False, True]
    param_names = "rows", "fits", "stderr"

    def prepare(self, n, fits, stderr):
        X, y, labels = data.grouped(n, 3, n // 20, "sorted" if fits == "sorted groups" else "shuffled")
        if fits.endswith("groups"):
            return functools.partial(fastgd.fit_groups, X, y, by=labels, stderr=stderr)
        return functools.partial(fastgd.fit_rolling, X, y, window=252 if fits == "windows" else None, stderr=stderr)


class Penalties(Timed):
    OPTIONS = {
        "ridge by cv": {"ridge": "cv"},
        "lasso by cv": {"lasso": "cv"},
        "lasso": {"lasso": 0.05},
        "nonnegative": {"nonnegative": True},
    }
    params = [(200, 20), (100_000, 200), (200, 5000)], list(OPTIONS)
    param_names = "shape", "option"

    def prepare(self, shape, option):
        return functools.partial(fastgd.fit, *data.correlated(*shape, n_true=10), **self.OPTIONS[option])


class PredictDict(Timed):
    params = [10, 250]
    param_names = ("levels",)

    def prepare(self, levels):
        codes = [data.level_codes(1000, levels)]
        table = data.level_table(*data.with_levels(codes), codes)
        return functools.partial(fastgd.fit(table, "y").predict, table.drop(columns="y").iloc[0].to_dict())


class Options(Timed):
    OPTIONS = {
        "weights": lambda X: {"sample_weight": data.weights(len(X))},
        "ridge": lambda X: {"ridge": 1.0},
        "no intercept": lambda X: {"fit_intercept": False},
        "polynomial": lambda X: {"features": fastgd.Polynomial(3)},
        "gaussian": lambda X: {"features": fastgd.GaussianBasis(X[:20], 10.0)},
        "HC3": lambda X: {"cov": "HC3"},
        "HAC": lambda X: {"cov": "HAC", "lags": 10},
        "cluster": lambda X: {"cluster": np.arange(len(X)) % (len(X) // 20)},
        "history": lambda X: {"method": "gd", "batch_size": 32, "epochs": 1, "history": True},
        "momentum": lambda X: {"method": "gd", "lr": "auto", "momentum": "auto", "tol": 1e-8},
        "tol": lambda X: {"method": "gd", "lr": "auto", "scale": "standard", "tol": 1e-10},
    }
    params = ROWS, list(OPTIONS)
    param_names = "rows", "option"

    def prepare(self, n, option):
        X, y = data.dense(n, 10)
        return functools.partial(fastgd.fit, X, y, **self.OPTIONS[option](X))


class Calls(Timed):
    params = ROWS, "stream estimator partial_fit summary intervals cost transform from_data wide save gif cli".split()  # noqa: SIM905
    param_names = "rows", "call"

    def prepare(self, n, call):
        self.folder = tempfile.TemporaryDirectory()
        path = Path(self.folder.name, "file")
        X, y = data.dense(n, 10)
        fit, run = fastgd.fit(X, y), fastgd.fit(X[:, 0], y, method="gd", history=True)
        if call == "cli":
            data.write_csv(path, n)
        command = [sys.executable, "-m", "fastgd", "fit", path]
        return {
            "stream": lambda: data.stream(X, y, n // 20),
            "estimator": lambda: fastgd.LinearRegression().fit(X, y).predict(X),
            "partial_fit": lambda: fastgd.LinearRegression().partial_fit(X, y).partial_fit(X, y),
            "summary": lambda: fastgd.fit(X, y).summary(),
            "intervals": lambda: fit.predict(X, interval="prediction"),
            "cost": lambda: fastgd.cost(X, y, np.ones((100, 100, 11))),
            "transform": lambda: fastgd.Polynomial(3).transform(X),
            "from_data": lambda: fastgd.GaussianBasis.from_data(X, 20),
            "wide": lambda: fastgd.fit(X.reshape(20, -1), y[:20]),
            "save": lambda: (fit.save(path), fastgd.load(path)),
            "gif": lambda: fastgd.plot.animate(run, X[:, 0], y, path),
            "cli": lambda: subprocess.run(command, check=True, capture_output=True),
        }[call]

    def teardown(self, *params):
        self.folder.cleanup()
