"""Time and extra memory at ten times the usual rows, levels, groups and folds: `python -m bench.growth`."""

import functools
import timeit

import numpy as np

import fastgd

from . import data
from .timing import peak_megabytes

_ROWS = 1_000_000


def _levels(n, count, **options):
    codes = [data.level_codes(n, count), data.level_codes(n, 20)]
    table = data.level_table(*data.with_levels(codes), codes, "integer")
    return functools.partial(fastgd.fit, table, "y", **options)


def _groups(n, count):
    X, y, labels = data.grouped(n, 3, count, "shuffled")
    return functools.partial(fastgd.fit_groups, X, y, by=labels)


def _fit(n, d=10, function=fastgd.fit, **options):
    return functools.partial(function, *data.correlated(n, d), **options)


# Each takes 1 or 10.
JOBS = {
    "rows: a fit": lambda times: _fit(_ROWS * times),
    "rows: HC3": lambda times: _fit(_ROWS * times, cov="HC3"),
    "rows: a formula": lambda times: functools.partial(fastgd.fit, data.DIAMONDS, data.diamonds(_ROWS * times)),
    'rows: `lasso="cv"`': lambda times: _fit(_ROWS * times, lasso="cv"),
    "rows: absorbing": lambda times: _levels(_ROWS * times, 10_000, absorb=["c0", "c1"]),
    "rows: groups": lambda times: _groups(_ROWS * times, 50_000),
    "rows: windows": lambda times: _fit(_ROWS * times, 3, fastgd.fit_rolling, window=252),
    "levels: 200 listed": lambda times: _levels(2 * _ROWS, 200 * times, categorical=["c0", "c1"]),
    "levels: 50,000 absorbed": lambda times: _levels(2 * _ROWS, 50_000 * times, absorb=["c0", "c1"]),
    "clusters: 50,000": lambda times: _fit(2 * _ROWS, cluster=np.arange(2 * _ROWS) % (50_000 * times)),
    "groups: 30,000": lambda times: _groups(2 * _ROWS, 30_000 * times),
    "folds: 5": lambda times: _fit(100_000, 200, fastgd.cross_validate, ridge="cv", folds=5 * times),
}


def _measured(call):
    return min(timeit.repeat(call, number=1, repeat=3)) * 1e3, peak_megabytes(call)


def main():
    print("| Ten times the | Time | At ten times | Memory | At ten times |\n|---|--:|--:|--:|--:|")
    for name, job in JOBS.items():
        (ms, megabytes), (more_ms, more_megabytes) = (_measured(job(times)) for times in (1, 10))
        print(f"| {name} | {ms:.0f} ms | {more_ms:.0f} ms | {megabytes:.1f} MB | {more_megabytes:.1f} MB |", flush=True)


if __name__ == "__main__":
    main()
