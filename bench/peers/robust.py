"""Races to robust standard errors."""

import functools

import numpy as np

import fastgd

from .. import data
from .r_session import r_with
from .race import Race

_FORMULA = "y ~ x0 + x1 + x2 + x3 + x4"


def _by_statsmodels(A, y, cov, clusters):
    import statsmodels.api as sm

    options = {"cov_type": "cluster", "cov_kwds": {"groups": clusters}} if cov == "cluster" else {"cov_type": cov}
    return sm.OLS(y, A).fit(**options).bse


def _by_pyfixest(table, cov):
    import pyfixest

    vcov = {"CRV1": "c"} if cov == "cluster" else cov
    return pyfixest.feols(_FORMULA, table, vcov=vcov, copy_data=False).se()


def robust_errors(shrink):
    """Robust standard errors (errors are against statsmodels')"""
    import pandas as pd

    n = 2_000_000 // shrink
    X, y = data.conditioned(n, 5, 10)
    clusters = np.random.default_rng(4).integers(0, 100_000 // shrink, n)
    plain = pd.DataFrame(data.named(X, y))
    table, A = plain.assign(c=clusters), data.with_ones(X)
    with r_with("fixest") as r:
        if r:
            r.load("rows", table)
        for cov, in_r, target in (("HC1", "'hetero'", 10), ("HC3", "'hc3'", 10), ("cluster", "~c", 8)):
            peers = {
                "statsmodels": functools.partial(_by_statsmodels, A, y, cov, clusters),
                "pyfixest": functools.partial(_by_pyfixest, table, cov),
            }
            if r:
                peers["fixest"] = functools.partial(r.run, f"se(feols({_FORMULA}, rows, vcov = {in_r}, nthreads = 2))")
            call = (
                functools.partial(fastgd.fit, table, cluster="c")
                if cov == "cluster"
                else functools.partial(fastgd.fit, plain, cov=cov)
            )
            error = functools.partial(data.relative_error, truth=peers["statsmodels"]())
            label = f"{100_000 // shrink:,} clusters" if cov == "cluster" else cov
            yield Race(f"{n:,} × 5, {label}", lambda call=call: call(y="y").stderr, [(target, peers)], error)
