"""Races of gradient descent. Full-batch errors are against the NumPy loop; others are the excess cost."""

import functools
import warnings

import numpy as np

import fastgd

from .. import data
from .exact import WIDTHS, rows_for
from .race import Race

STEPS, EPOCHS, BATCH = 100, 3, 32


def _jax():
    import jax

    jax.config.update("jax_enable_x64", True)
    return jax


def _step(X, y, lr, intercept, coef):
    errors = X @ coef + intercept - y
    return intercept - lr * errors.mean(), coef - lr / len(y) * (errors @ X)


def _numpy_full(X, y):
    theta = 0.0, np.zeros(X.shape[1])
    for _ in range(STEPS):
        theta = _step(X, y, 0.01, *theta)
    return np.r_[theta]


def _jax_full(X, y):
    jax = _jax()
    start = np.float64(0), np.zeros(X.shape[1])
    run = jax.jit(lambda X, y: jax.lax.fori_loop(0, STEPS, lambda _, theta: _step(X, y, 0.01, *theta), start))
    X, y = jax.device_put((X, y))
    return lambda: np.hstack(run(X, y))


def _batches(n):
    generator = np.random.default_rng(0)
    return [generator.permutation(n)[: n - n % BATCH].reshape(-1, BATCH) for _ in range(EPOCHS)]


def _numpy_batches(X, y, lr):
    theta = 0.0, np.zeros(X.shape[1])
    for epoch in _batches(len(X)):
        for rows in epoch:
            theta = _step(X[rows], y[rows], lr, *theta)
    return np.r_[theta]


def _jax_batches(X, y, lr):
    jax = _jax()
    start = np.float64(0), np.zeros(X.shape[1])

    @jax.jit
    def run(X, y, batches):
        return jax.lax.scan(lambda theta, rows: (_step(X[rows], y[rows], lr, *theta), None), start, batches)[0]

    X, y = jax.device_put((X, y))
    return lambda: np.hstack(run(X, y, np.concatenate(_batches(len(X)))))


def sgd_regressor(X, y, lr):
    from sklearn.linear_model import SGDRegressor

    model = SGDRegressor(penalty=None, learning_rate="constant", eta0=lr, max_iter=EPOCHS, tol=None, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y)
    return np.r_[model.intercept_, model.coef_]


def descend(X, y, **options):
    return lambda: fastgd.fit(X, y, method="gd", **options).theta


def excess_cost(X, y):
    least = fastgd.fit(X, y).mse
    return lambda theta: np.mean((X @ theta[1:] + theta[0] - y) ** 2) / least - 1


def _problems(shrink):
    for d in WIDTHS:
        X, y = data.dense(rows_for(d, shrink), d)
        yield f"{len(X):,} × {d}", X, y, 0.01 / d


def full_batch(shrink):
    """100 full-batch steps"""
    for name, X, y, _ in _problems(shrink):
        peers = {"NumPy loop": functools.partial(_numpy_full, X, y), "JAX": _jax_full(X, y)}
        error = functools.partial(data.relative_error, truth=_numpy_full(X, y))
        yield Race(f"{name}, default engine", descend(X, y), [(20 if X.shape[1] <= 200 else 4, peers)], error)
        yield Race(f"{name}, numba", descend(X, y, engine="numba"), [(1.5, peers)], error)


def sgd(shrink):
    """3 shuffled SGD epochs"""
    for name, X, y, lr in _problems(shrink):
        peers = {"SGDRegressor": functools.partial(sgd_regressor, X, y, lr)}
        yield Race(name, descend(X, y, batch_size=1, epochs=EPOCHS, lr=lr), [(2.5, peers)], excess_cost(X, y))


def mini_batch(shrink):
    """3 shuffled epochs in batches of 32"""
    for name, X, y, _ in _problems(shrink):
        peers = {"NumPy loop": functools.partial(_numpy_batches, X, y, 0.01), "jax.lax.scan": _jax_batches(X, y, 0.01)}
        yield Race(name, descend(X, y, batch_size=BATCH, epochs=EPOCHS), [(2, peers)], excess_cost(X, y))
