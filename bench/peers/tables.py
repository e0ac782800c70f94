"""Races on tables with categorical columns, listed and absorbed."""

import functools
import itertools

import fastgd

from .. import data
from .r_session import r_with
from .race import Race

ROWS = 2_000_000
NUMERIC = [f"x{j}" for j in range(5)]
_R_THREADS = 2


def _names(codes):
    return [f"c{j}" for j in range(len(codes))]


def _codes(n, counts, skewed):
    """The codes of columns with these many levels, and a label for them."""
    label = f"{' + '.join(f'{count:,}' for count in counts)} {'skewed' if skewed else 'uniform'} levels"
    return [data.level_codes(n, count, skewed, seed) for seed, count in enumerate(counts)], label


def _our_slopes(table, **options):
    return fastgd.fit(table, "y", **options).coef[: len(NUMERIC)]


def _glum(inputs, y):
    """Its direct solver, which needs a baseline for each categorical."""
    from glum import GeneralizedLinearRegressor

    return GeneralizedLinearRegressor(family="normal", alpha=0, solver="closed-form", drop_first=True).fit(inputs, y)


def _listed(n, counts, skewed, target):
    codes, label = _codes(n, counts, skewed)
    X, y = data.with_levels(codes)
    slopes, fitted = data.within_optimum(X, y, codes)
    error, name = functools.partial(data.relative_error, truth=slopes), f"{n:,} × 5 and {label}"
    table, text = data.level_table(X, y, codes), data.level_table(X, y, codes, "text")
    inputs = table.drop(columns="y")

    glum = {"glum": lambda: _glum(inputs, y).coef_[: len(NUMERIC)]}
    yield Race(name, lambda: _our_slopes(table), [(target, glum)], error)

    converted = {
        "to categories, then fastgd": lambda: _our_slopes(text.astype(dict.fromkeys(_names(codes), "category")))
    }
    yield Race(f"{name}, as text", lambda: _our_slopes(text, categorical=_names(codes)), [(1, converted)], error)

    ours, theirs = (functools.partial(model.predict, inputs) for model in (fastgd.fit(table, "y"), _glum(inputs, y)))
    yield Race(f"{name}, predict", ours, [(3, {"glum": theirs})], functools.partial(data.relative_error, truth=fitted))


def _one_row(n):
    import pandas as pd
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LinearRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    codes, label = _codes(n, (40, 20), skewed=False)
    X, y = data.with_levels(codes)
    table = data.level_table(X, y, codes)
    inputs = table.drop(columns="y")
    encoder = OneHotEncoder(drop="first", sparse_output=False)
    columns = make_column_transformer((encoder, _names(codes)), remainder="passthrough")
    pipeline, fit = make_pipeline(columns, LinearRegression()).fit(inputs, y), fastgd.fit(table, "y")
    row = inputs.iloc[0].to_dict()
    peer = {"scikit-learn pipeline": lambda: pipeline.predict(pd.DataFrame([row]))}
    error = functools.partial(data.relative_error, truth=data.within_optimum(X, y, codes)[1][0])
    return Race(f"One row from a dict, 5 columns and {label}", lambda: fit.predict(row), [(20, peer)], error)


def _absorbed(r, codes, label, fixest_target, pyfixest_target, *, well_connected=True):
    """The peers keep every row, store no copy of the data and give classical standard errors, as fastgd does."""
    import pyfixest

    X, y = data.with_levels(codes)
    table = data.level_table(X, y, codes, "integer")
    formula = f"y ~ {' + '.join(NUMERIC)} | {' + '.join(_names(codes))}"

    def by_pyfixest(demeaner):
        options = {"vcov": "iid", "lean": True, "copy_data": False, "store_data": False, "fixef_rm": "none"}
        return pyfixest.feols(formula, table, demeaner=demeaner, **options).coef()

    peers = {"pyfixest, LSMR": functools.partial(by_pyfixest, pyfixest.LsmrDemeaner())}
    if well_connected:  # or else its default, alternating projections, does not converge
        peers["pyfixest"] = functools.partial(by_pyfixest, pyfixest.MapDemeaner())
    rivals = [(pyfixest_target, peers)]
    if r:
        r.load("rows", table)
        options = f"vcov = 'iid', lean = TRUE, fixef.rm = 'none', notes = FALSE, nthreads = {_R_THREADS}"
        rivals.insert(0, (fixest_target, {"fixest": lambda: r.run(f"feols({formula}, rows, {options})$coefficients")}))
    error = functools.partial(data.relative_error, truth=data.within_optimum(X, y, codes)[0])
    name = f"{len(y):,} × 5, absorbing {label}"
    return Race(name, lambda: _our_slopes(table, absorb=_names(codes)), rivals, error)


def categoricals(shrink):
    """Categorical columns (errors are of the numeric slopes, or of the predictions)"""
    n, many = ROWS // shrink, 100_000 // shrink
    fewer = min(shrink, 10)
    listed = ((40, 20), 4), ((150, 75, 25), 4), ((1000 // fewer, 500 // fewer), 3)
    for (counts, target), skewed in itertools.product(listed, (False, True)):
        yield from _listed(n, counts, skewed, target)
    yield _one_row(max(n // 100, 1000))

    with r_with("fixest") as r:
        absorbed = ((many,), 8, 16), ((many, 20), 4, 7), ((many, 2000 // fewer), 2, 4)
        for (counts, *targets), skewed in itertools.product(absorbed, (False, True)):
            yield _absorbed(r, *_codes(n, counts, skewed), *targets)
        label = f"{many:,} workers who seldom move among {many // 10:,} firms"
        yield _absorbed(r, data.careers(many, many // 10), label, 5, None, well_connected=False)
