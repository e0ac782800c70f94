"""Races of the lasso, of non-negative slopes and of choosing a penalty."""

import functools
import warnings

import numpy as np

import fastgd

from .. import data
from .r_session import r_with
from .race import Race

SHAPES = (500_000, 20), (100_000, 200), (20_000, 1000)
_FRESH_ROWS = 20_000
_GAP = 1e-10  # as a share of the cost of the empty model


def _shrunk(n, d, shrink):
    return (n, d) if shrink == 1 else (n // 50, d // 20 + 5)


def _theta(model, X, y):
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y)
    return np.r_[model.intercept_, model.coef_]


def _ours(X, y, **options):
    return lambda: fastgd.fit(X, y, **options).theta


def _unexplained(X, y, theta):
    return np.mean((y - theta[0] - X @ theta[1:]) ** 2) / y.var()


def cross_validation(shrink):
    """Choosing among 100 penalties by 5 folds (errors are 1 − R² on fresh rows)"""
    from sklearn.linear_model import LassoCV, RidgeCV

    with r_with("glmnet") as r:
        for shape, ridge_target, lasso_target in zip(SHAPES, (40, 40, 20), (20, 20, 5), strict=True):
            n, d = _shrunk(*shape, shrink)
            X, y = data.correlated(n + _FRESH_ROWS, d, n_true=max(d // 10, 5))
            error, X, y = functools.partial(_unexplained, X[n:], y[n:]), X[:n], y[:n]
            ridges = fastgd.cross_validate(X, y, ridge="cv").path.penalties[:-1]
            # Its default, leaving one out, is far faster than its folds.
            peers = {"RidgeCV": functools.partial(_theta, RidgeCV(np.r_[ridges, ridges[-1] / 2]), X, y)}
            yield Race(f"{n:,} × {d}, ridge", _ours(X, y, ridge="cv"), [(ridge_target, peers)], error)
            peers = {"LassoCV": functools.partial(_theta, LassoCV(n_jobs=2), X, y)}
            if r:
                r.load_matrix("X", X)
                r.load_matrix("y", y[:, None])
                call = "as.vector(coef(cv.glmnet(X, y, nfolds = 5, type.gaussian = 'covariance'), s = 'lambda.min'))"
                peers["cv.glmnet"] = functools.partial(r.run, call)
            yield Race(f"{n:,} × {d}, lasso", _ours(X, y, lasso="cv"), [(lasso_target, peers)], error)


def _duality_gap(X, y, lasso, theta):
    residual, centred = y - theta[0] - X @ theta[1:], y - y.mean()
    dual = (residual - residual.mean()) / max(1, np.abs((residual - residual.mean()) @ X).max() / len(y) / lasso)
    gap = residual @ residual + 2 * len(y) * lasso * np.abs(theta[1:]).sum() - 2 * dual @ centred + dual @ dual
    return abs(gap) / (centred @ centred)


def _at_gap(make, X, y, gap):
    """The call with the loosest tolerance, of the powers of ten, that closes the gap."""
    for tol in 10.0 ** -np.arange(4, 15):
        if gap(_theta(make(tol=tol), X, y)) <= _GAP:
            break
    return functools.partial(_theta, make(tol=tol), X, y)


def _lasso_race(name, X, y, share, target, makers, theirs):
    lasso = share * np.abs((y - y.mean()) @ X).max() / len(y)
    gap = functools.partial(_duality_gap, X, y, lasso)
    peers = {peer: _at_gap(functools.partial(make, alpha=lasso), theirs, y, gap) for peer, make in makers.items()}
    n_slopes = np.count_nonzero(fastgd.fit(X, y, lasso=lasso).coef)
    return Race(f"{name}, lasso with {n_slopes:,} slopes", _ours(X, y, lasso=lasso), [(target, peers)], gap)


def _excess_cost(X, y, least, theta):
    return abs(_unexplained(X, y, theta) / least - 1)


def single_fits(shrink):
    """One lasso (errors are duality gaps), and one non-negative fit (errors are of the cost, against SciPy's)"""
    import celer
    import skglm
    from sklearn.linear_model import Lasso, LinearRegression

    plain = functools.partial(Lasso, max_iter=100_000)
    for shape, target in zip(SHAPES, (4, 2, 1.5), strict=True):
        n, d = _shrunk(*shape, shrink)
        X, y = data.correlated(n, d, n_true=max(d // 10, 5))
        makers = {"Lasso, precomputed": functools.partial(plain, precompute=True)}
        yield _lasso_race(f"{n:,} × {d}", X, y, 0.01, target, makers, np.asfortranarray(X))
        peers = {"LinearRegression": functools.partial(_theta, LinearRegression(positive=True), X, y)}
        error = functools.partial(_excess_cost, X, y, _unexplained(X, y, peers["LinearRegression"]()))
        yield Race(f"{n:,} × {d}, non-negative", _ours(X, y, nonnegative=True), [(target, peers)], error)
    makers = {"celer": celer.Lasso, "skglm": functools.partial(skglm.Lasso, max_iter=500), "Lasso": plain}
    X, y = data.correlated(*((1000, 50_000) if shrink == 1 else (50, 500)), n_true=50)
    yield _lasso_race(f"{len(y):,} × {X.shape[1]:,}", X, y, 0.05, 2, makers, np.asfortranarray(X))
    X, y = data.texts(*((20_000, 200_000) if shrink == 1 else (100, 1000)))
    yield _lasso_race(f"{len(y):,} × {X.shape[1]:,}, TF-IDF", X, y, 0.02, 2, makers, X.tocsc())
