"""Gradient descent against the normal equation, as N and d grow."""

import fastgd

from . import data
from .timing import Timed

SHAPES = [(1000, 2), (10_000, 10), (100_000, 10), (1_000_000, 10), (10_000, 100), (10_000, 1000)]


class Descent(Timed):
    params = SHAPES, ["numba", "python", "numpy", "autograd", "gram"], ["batch", "mini-batch", "sgd"]
    param_names = "shape", "engine", "batches"

    def prepare(self, shape, engine, batches):
        if (engine == "gram" and batches != "batch") or (engine == "python" and shape != SHAPES[0]):
            raise NotImplementedError  # asv's way to skip a combination
        X, y = data.dense(*shape)
        size = {"batch": None, "mini-batch": 32, "sgd": 1}[batches]
        steps = 2000 if size else 100
        return lambda: fastgd.fit(X, y, method="gd", engine=engine, batch_size=size, n_iter=steps, lr=0.01 / shape[1])


class Momentum(Timed):
    """To the optimum of columns whose Hessian has a condition number of 10,000."""

    params = ["numba", "gram"], [0.0, "auto"]
    param_names = "engine", "momentum"

    def prepare(self, engine, momentum):
        X, y = data.conditioned(1000, 10, 100)
        return lambda: fastgd.fit(X, y, method="gd", engine=engine, lr="auto", momentum=momentum, tol=1e-8)


class Exact(Timed):
    params = [(15, 2), *SHAPES], ["auto", "normal", "qr", "svd", "cg"]
    param_names = "shape", "method"

    def prepare(self, shape, method):
        X, y = data.dense(*shape)
        return lambda: fastgd.fit(X, y, method=method)
