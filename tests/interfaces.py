"""The same pandas table, fitted through each interface. `y` is a column's name, or a function of the table."""

import dask.dataframe as dd
import polars as pl
import pyarrow as pa

import fastgd


def in_memory(convert):
    def fit(table, y, **options):
        table = convert(table)
        return fastgd.fit(table, y(table) if callable(y) else y, **options)

    return fit


def streamed(size):
    def fit(table, y, sample_weight=None, fit_intercept=True, ridge=0.0, **options):
        accumulator, target = fastgd.Accumulator(**options), y(table) if callable(y) else None
        for start in range(0, len(table), size):
            rows = slice(start, start + size)
            accumulator.update(table[rows], y if target is None else target[rows], sample_weight)
        return accumulator.fit(fit_intercept=fit_intercept, ridge=ridge)

    return fit


LIBRARIES = {
    "pandas": in_memory(lambda table: table),
    "polars": in_memory(pl.from_pandas),
    "arrow": in_memory(lambda table: pa.Table.from_pandas(table, preserve_index=False)),
}
WHOLE = LIBRARIES | {"dask": in_memory(lambda table: dd.from_pandas(table, chunksize=max(len(table) // 12, 2)))}
STREAMS = {"rows": streamed(1), "chunks": streamed(7)}
EVERY = WHOLE | STREAMS
