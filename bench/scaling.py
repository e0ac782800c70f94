"""Time against the number of threads: `python -m bench.scaling`."""

import functools
import os
import timeit

import numpy as np
from threadpoolctl import threadpool_limits

import fastgd

from . import data

_REPEATS = 5


def _jobs():
    for n, d in ((8_000_000, 10), (400_000, 200), (40_000, 1000)):
        yield f"{n:,} × {d}", functools.partial(fastgd.fit, *data.correlated(n, d))
    X, y = data.correlated(400_000, 200)
    yield '400,000 × 200, `lasso="cv"`', functools.partial(fastgd.fit, X, y, lasso="cv")
    yield (
        "400,000 × 200, 20 Numba steps",
        functools.partial(fastgd.fit, X, y, method="gd", engine="numba", n_iter=20, lr=1e-3),
    )
    yield "1,600,000 × 50, condition 1e7", functools.partial(fastgd.fit, *data.conditioned(1_600_000, 50, 1e7))
    codes = [data.level_codes(8_000_000, count) for count in (150, 75)]
    table = data.level_table(*data.with_levels(codes), codes)
    yield "8,000,000 × 5 and 225 levels", functools.partial(fastgd.fit, table, "y")
    X, y, labels = data.grouped(8_000_000, 3, 400_000)
    yield "8,000,000 × 3 in 400,000 groups", functools.partial(fastgd.fit_groups, X, y, by=labels)
    yield "8,000,000 × 3, windows", functools.partial(fastgd.fit_rolling, X, y, window=252)


def _best_seconds(call, n_threads):
    with threadpool_limits(n_threads):
        return min(timeit.repeat(call, number=1, repeat=_REPEATS))


def main():
    counts = (2 ** np.arange(os.process_cpu_count().bit_length())).tolist()
    print(f"| Work | 1 thread | {' | '.join(map(str, counts[1:]))} |\n|---{'|--:' * len(counts)}|")
    for name, call in _jobs():
        call()
        alone, *shared = (_best_seconds(call, count) for count in counts)
        print(
            f"| {name} | {alone * 1e3:.0f} ms | {' | '.join(f'{alone / each:.1f}×' for each in shared)} |", flush=True
        )


if __name__ == "__main__":
    main()
