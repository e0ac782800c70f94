"""Gradient descent against the normal equation, as N and d grow."""

import fastgd

from . import data
from .timing import Timed

SHAPES = [(1000, 2), (10_000, 10), (100_000, 10), (1_000_000, 10), (10_000, 100), (10_000, 1000)]


class Descent(Timed):
    params = SHAPES, ["numba", "numpy", "autograd", "gram"], ["batch", "mini-batch", "sgd"]
    param_names = "shape", "engine", "batches"

    def prepare(self, shape, engine, batches):
        if engine == "gram" and batches != "batch":
            raise NotImplementedError  # asv's way to skip a combination
        X, y = data.dense(*shape)
        size = {"batch": None, "mini-batch": 32, "sgd": 1}[batches]
        steps = 2000 if size else 100
        return lambda: fastgd.fit(X, y, method="gd", engine=engine, batch_size=size, n_iter=steps, lr=0.01 / shape[1])


class Exact(Timed):
    params = [(15, 2), *SHAPES], ["auto", "normal", "qr", "svd", "cg"]
    param_names = "shape", "method"

    def prepare(self, shape, method):
        X, y = data.dense(*shape)
        return lambda: fastgd.fit(X, y, method=method)
