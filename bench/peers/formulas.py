"""Races from a formula and a table to the coefficients."""

import functools

import numpy as np

import fastgd

from .. import data
from .race import Race

_WITH_NUMPY = data.DIAMONDS.replace("log(", "np.log(")


def _square_of_depth(names, values):
    """The one slope whose name is plain to find in every library."""
    return [value for name, value in zip(names, values, strict=True) if name.startswith("I(depth")]


def _ours(table):
    fit = fastgd.fit(data.DIAMONDS, table)
    return _square_of_depth(fit.feature_names, fit.coef)


def _glum(table):
    from glum import GeneralizedLinearRegressor

    options = {"family": "normal", "alpha": 0, "solver": "closed-form", "drop_first": True}
    model = GeneralizedLinearRegressor(formula=_WITH_NUMPY, **options).fit(table, context={"np": np})
    return _square_of_depth(model.feature_names_, model.coef_)


def _pyfixest(table):
    import pyfixest

    coef = pyfixest.feols(_WITH_NUMPY, table, vcov="iid", lean=True, copy_data=False, store_data=False).coef()
    return _square_of_depth(coef.index, coef)


def _statsmodels(table):
    import statsmodels.formula.api as smf

    coef = smf.ols(_WITH_NUMPY, table).fit().params
    return _square_of_depth(coef.index, coef)


def formulas(shrink):
    """Formulas (errors are of one slope, against statsmodels')"""
    table = data.diamonds(1_000_000 // shrink)
    peers = {"glum": _glum, "pyfixest": _pyfixest, "statsmodels": _statsmodels}
    calls = {name: functools.partial(peer, table) for name, peer in peers.items()}
    error = functools.partial(data.relative_error, truth=np.array(_statsmodels(table)))
    yield Race(f"{len(table):,} generated diamonds, `{data.DIAMONDS}`", lambda: _ours(table), [(3, calls)], error)
