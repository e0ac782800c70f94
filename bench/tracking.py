"""Figures other than plain times: exponents, errors, memory and start-up. Lower is better in all."""

import functools
import os
import subprocess
import sys
import tempfile
import timeit

import numpy as np

import fastgd

from . import data
from .timing import peak_megabytes

ROUTES = {
    "auto": {},
    "normal": {"method": "normal"},
    "qr": {"method": "qr"},
    "descent": {"method": "gd", "engine": "numba", "n_iter": 20},
}


class Exponent:
    """The fitted power of N, or of d, in the time."""

    params = list(ROUTES), ["N", "d"]
    param_names = "route", "axis"
    unit = "exponent"
    timeout = 300

    def track_exponent(self, route, axis):
        sizes = np.array([1, 2, 4, 8])
        times = []
        for size in sizes:
            X, y = data.dense(*((250_000 * size, 20) if axis == "N" else (20_000, 100 * size)))
            times.append(min(timeit.repeat(functools.partial(fastgd.fit, X, y, **ROUTES[route]), number=1, repeat=4)))
        return float(np.polyfit(np.log(sizes), np.log(times), 1)[0])


class Error:
    """The relative error of θ against exact rational arithmetic, no lower than eps so that ratios make sense."""

    params = [1e0, 1e2, 1e4, 1e8], ["auto", "qr", "svd", "stream"]
    param_names = "condition", "route"
    unit = "relative error"

    def track_error(self, condition, route):
        X, y = data.conditioned(4000, 5, condition)
        fit = data.stream(X, y, 500) if route == "stream" else fastgd.fit(X, y, method=route)
        return max(data.relative_error(fit.theta, data.rational_optimum(X, y)), float(np.finfo(float).eps))


class Memory:
    """The peak of what a fit of 160 MB allocates."""

    params = ["C", "F", "float32", "memmap", "weights", "qr", "descent", "sgd"], [2, 20, 200]
    param_names = "case", "d"
    unit = "MB"

    def track_extra_memory(self, case, d):
        X, y = data.dense(
            20_000_000 // d, d, "F" if case == "F" else "C", np.float32 if case == "float32" else np.float64
        )
        special = {
            "weights": {"sample_weight": data.weights(len(X))},
            "sgd": {"method": "gd", "batch_size": 1, "epochs": 1, "lr": 1e-4},
        }
        options = (ROUTES | special).get(case, {})
        with tempfile.NamedTemporaryFile(suffix=".npy") as file:
            if case == "memmap":
                np.save(file.name, X)
                X = np.load(file.name, mmap_mode="r")
            fastgd.fit(X, y, **options)
            return peak_megabytes(lambda: fastgd.fit(X, y, **options))


class StartUp:
    """A new process."""

    params = ["import", "cached fit", "first compile"]
    param_names = ("what",)
    number, repeat, rounds, warmup_time, timeout = 1, 3, 1, 0, 300

    def setup(self, what):
        fastgd.fit(*data.dense(100, 3))

    def time_process(self, what):
        fit = "; import numpy as np; X = np.random.rand(100, 4); fastgd.fit(X[:, :3], X.sum(axis=1))"
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if what == "first compile" else {})
            subprocess.run(
                [sys.executable, "-c", "import fastgd" + fit * (what != "import")], env=environment, check=True
            )
