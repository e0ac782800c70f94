"""Races of the exact fit. Each generator takes the factor by which to shrink its data."""

import functools
import importlib.util
import os
import subprocess
import sys
import tempfile

import numpy as np

import fastgd
from fastgd.support.threads import together

from .. import data
from .race import Race

WIDTHS = 2, 10, 20, 50, 100, 200, 1000
FLOATS = 20_000_000  # 160 MB


def rows_for(d, shrink, floats=FLOATS):
    return max(floats // d // shrink, 2 * d)


def _theta(model):
    return np.r_[model.intercept_, model.coef_]


def _libraries(X, y, A):
    import polars as pl
    import polars_ols
    import statsmodels.api as sm
    from glum import GeneralizedLinearRegressor
    from sklearn.linear_model import LinearRegression

    frame = pl.DataFrame(data.named(X, y))
    ols = polars_ols.compute_least_squares("y", *frame.columns[:-1], add_intercept=True, mode="coefficients")
    peers = {
        "scikit-learn": lambda: _theta(LinearRegression().fit(X, y)),
        "glum": lambda: _theta(GeneralizedLinearRegressor(alpha=0).fit(X, y)),
        "polars-ols": lambda: np.roll(list(frame.select(ols).item().values()), 1),
        "statsmodels": lambda: sm.OLS(y, A).fit().params,
    }
    if importlib.util.find_spec("sklearnex"):
        from sklearnex.linear_model import LinearRegression as Intel

        peers["scikit-learn-intelex"] = lambda: _theta(Intel().fit(X, y))
    return peers


def _by_hand(A, y):
    return {"normal equation": lambda: np.linalg.solve(A.T @ A, A.T @ y)}


def _lstsq(A, y):
    return {"lstsq": lambda: np.linalg.lstsq(A, y)[0]}


def _ours(X, y, **options):
    return lambda: fastgd.fit(X, y, **options).theta


def _with_errors(X, y):
    """The peers' clocks stop at θ."""
    fit = fastgd.fit(X, y)
    return fit.theta if fit.stderr.all() else None


def _against(truth):
    return functools.partial(data.relative_error, truth=truth)


def default_fit(shrink):
    """The default fit of 160 MB, with its standard errors, on columns whose neighbours are correlated 0.9"""
    for d in WIDTHS:
        rows, y = data.correlated(rows_for(d, shrink), d)
        error = _against(data.optimum(rows, y))
        for order in "CF":
            X = np.asarray(rows, order=order)
            A = data.with_ones(X)
            rivals = [
                (2, _libraries(X, y, A)),
                (2 if d <= 50 else 1.5, _by_hand(A, y)),
                (15 if d <= 200 else 6, _lstsq(A, y)),
            ]
            yield Race(f"{len(X):,} × {d}, {order}", functools.partial(_with_errors, X, y), rivals, error)


def hard_and_small(shrink):
    """Ill-conditioned, collinear and small problems"""
    for d in (10, 50):
        X, y = data.conditioned(rows_for(d, shrink), d, 1e7)
        yield Race(
            f"{len(X):,} × {d}, condition 1e7",
            _ours(X, y),
            [(2, _lstsq(data.with_ones(X), y))],
            _against(data.optimum(X, y)),
        )
        X, y = data.dense(rows_for(d, shrink), d)
        X[:, -1] = X[:, 0] + X[:, 1]
        A = data.with_ones(X)
        fitted = A[:, :-1] @ data.optimum(X[:, :-1], y)
        error = lambda theta, A=A, fitted=fitted: data.relative_error(A @ theta, fitted)  # noqa: E731
        yield Race(f"{len(X):,} × {d}, one collinear", _ours(X, y), [(2, _lstsq(A, y))], error)
    for n, d, target in ((1000, 10, 1.5), (15, 2, 1 / 3)):
        X, y = data.dense(n, d)
        yield Race(f"{n} × {d}", _ours(X, y), [(target, _lstsq(data.with_ones(X), y))], _against(data.optimum(X, y)))


def variations(shrink):
    """Weights, float32 and `predict`"""
    for d in (2, 20, 200):
        X, y = data.dense(rows_for(d, shrink), d)
        shape, plain = f"{len(X):,} × {d}", {"fastgd, plain": _ours(X, y)}
        yield Race(f"{shape}, weights", _ours(X, y, sample_weight=data.weights(len(X))), [(1 / 1.3, plain)])
        yield Race(f"{shape}, float32", _ours(X.astype(np.float32), y.astype(np.float32)), [(1, plain)])
        fit = fastgd.fit(X, y)
        product = {"X @ coef + intercept": lambda X=X, coef=fit.coef, intercept=fit.intercept: X @ coef + intercept}
        yield Race(f"{shape}, predict", functools.partial(fit.predict, X), [(0.8, product)])


def limits(shrink):
    """Distance from the machine's limits (a ratio of 1 is the limit)"""
    for d in WIDTHS:
        X, y = data.dense(rows_for(d, shrink), d)
        parts = np.array_split(np.c_[X, y], os.cpu_count())
        side = round((len(X) * d * d / 2) ** (1 / 3))
        square = np.ones((side, side))
        reading = {"reading X and y once": functools.partial(together, [part.max for part in parts])}
        product = {"dgemm, N·d²/2 multiply-adds": functools.partial(np.matmul, square, square.copy())}
        yield Race(f"{len(X):,} × {d}, default fit", _ours(X, y), [(None, reading if d <= 20 else product)])
        if d in (2, 50, 1000):
            passes = {"reading them 20 times": lambda read=reading: [call() for call in [*read.values()] * 20]}
            yield Race(
                f"{len(X):,} × {d}, 20 numba steps",
                _ours(X, y, method="gd", engine="numba", n_iter=20),
                [(None, passes)],
            )


def untuned(shrink):
    """Shapes and options that no threshold was tuned on"""
    shapes = [
        (10**7, 1),
        (10**6, 3),
        (100, 3),
        (10**4, 7),
        (10**6, 7),
        (1000, 17),
        (10**5, 17),
        (10**4, 33),
        (10**6, 33),
    ]
    for n, d in [*shapes, (1000, 64), (10**5, 64), (10**4, 129), (10**5, 129), (1000, 400), (10**5, 400)]:
        X, y = data.correlated(max(n // shrink, 2 * d), d)
        A = data.with_ones(X)
        rivals = [(None, _by_hand(A, y)), (None, _lstsq(A, y))]
        yield Race(f"{len(X):,} × {d}", _ours(X, y), rivals, _against(data.optimum(X, y)))
    n = 300_000 // shrink
    X, y = data.correlated(n, 33)
    A, w = data.with_ones(X), data.weights(n)
    weighted = {"normal equation": lambda: np.linalg.solve((B := A.T * w) @ A, B @ y)}
    yield Race(
        f"{n:,} × 33, weights", _ours(X, y, sample_weight=w), [(None, weighted)], _against(data.optimum(X, y, w))
    )
    ridge = {"normal equation": lambda: np.linalg.solve(A.T @ A + np.diag([0] + [5] * 33), A.T @ y)}
    yield Race(f"{n:,} × 33, ridge", _ours(X, y, ridge=5), [(None, ridge)])
    generator = np.random.default_rng(1)
    noise = generator.normal(size=(n, 50))
    many = X @ generator.normal(size=(33, 50)) + 3 * noise
    yield Race(f"{n:,} × 33, 50 targets", _ours(X, many), [(None, _by_hand(A, many))])
    yield Race(f"{n:,} × 33, 50 targets of pure noise", _ours(X, noise), [(None, _by_hand(A, noise))])
    yield Race(f"{n:,} × 16, every other column", _ours(X[:, 1::2], y), [(None, _by_hand(A[:, ::2], y))])


def python(code, **environment):
    subprocess.run([sys.executable, "-c", code], env=os.environ | environment, check=True)


def start_up(shrink):
    """A new process that fits 100 rows"""
    setup = "import numpy as np; X = np.random.rand(100, 3); y = np.random.rand(100); "
    script = setup + "import fastgd; fastgd.fit(X, y)"
    peer = setup + "from sklearn.linear_model import LinearRegression; LinearRegression().fit(X, y)"
    rivals = {"scikit-learn": lambda: python(peer)}

    def first_ever():
        with tempfile.TemporaryDirectory() as cache:
            python(script, NUMBA_CACHE_DIR=cache)

    yield Race("kernels cached", lambda: python(script), [(1 / 0.65, rivals)])
    yield Race("nothing compiled", first_ever, [(1 / 4, rivals)])
