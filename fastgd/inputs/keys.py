"""Number the values of a table's column: by the codes that it has, if any, or else by its library's own hashing."""

import functools
from typing import Any

import narwhals as nw
import numpy as np

from ..support.checks import real_array
from .distinct import Keyed, numbered, whole_numbers

_MOST_SEEDS = 4
WIDER_THAN_NUMPY = nw.Int128, nw.UInt128


def is_category(series: nw.Series[Any]) -> bool:
    return series.dtype in (nw.Categorical, nw.Enum)


def absent_rows(series: nw.Series[Any]) -> np.ndarray:
    return np.isnan(series.to_numpy()) if series.dtype.is_float() else series.is_null().to_numpy().astype(bool)


def _values_at(series: nw.Series[Any], rows: np.ndarray) -> list[Any]:
    return series[rows].to_list()


def _gaps(series: nw.Series[Any]) -> np.ndarray | None:
    if not (series.dtype.is_float() or series.null_count()):
        return None
    absent = absent_rows(series)
    return absent if absent.any() else None


def _whole_numbers(series: nw.Series[Any]) -> Keyed | None:
    cells = series.to_numpy() if series.implementation.is_pandas() else None
    absent = None if cells is not None and cells.dtype.kind in "iub" else _gaps(series)
    if absent is not None:
        cells = series.fill_null(series[int(absent.argmin())]).to_numpy()
    cells = series.to_numpy() if cells is None else cells
    if series.dtype == nw.Boolean:
        bits = real_array(cells.astype(bool, copy=False), "X")
        return Keyed(bits, lambda rows: bits[rows].astype(bool).tolist(), absent, is_ordered=True, bounds=(0, 1))
    return whole_numbers(cells, absent)


def _from_arrow(column: Any) -> Keyed:
    import pyarrow as pa
    import pyarrow.compute as pc

    is_ordered = pa.types.is_dictionary(column.type)
    encoded = (column if is_ordered else column.dictionary_encode()).combine_chunks()
    indices, values = encoded.indices, encoded.dictionary
    if is_ordered and len(values.unique().drop_null()) < len(values):  # Arrow allows repeats and nulls among them
        once = values.dictionary_encode()
        indices, values = once.indices.take(indices), once.dictionary
    absent = indices.is_null().to_numpy(zero_copy_only=False) if indices.null_count else None
    keys = (indices if absent is None else indices.fill_null(0)).to_numpy()
    keys = keys.view(np.int64) if keys.dtype == np.uint64 else keys
    if pa.types.is_floating(values.type) and (is_nan := np.isnan(values.to_numpy())).any():
        absent = is_nan[keys] if absent is None else absent | is_nan[keys]

    def argsort_at(rows: np.ndarray) -> np.ndarray:
        return pc.sort_indices(values.take(keys[rows])).to_numpy()

    return Keyed(keys, lambda rows: values.take(keys[rows]).to_pylist(), absent, is_ordered, argsort_at=argsort_at)


def _from_pandas(series: nw.Series[Any]) -> Keyed:
    column = series.to_native()
    if is_ordered := is_category(series):
        keys, values = column.array.codes, column.array.categories
    elif str(getattr(column.dtype, "storage", "")).startswith("pyarrow"):
        return _from_arrow(column.array.__arrow_array__())
    else:
        keys, values = column.factorize()
        keys = keys.astype(np.int32)
    absent = keys < 0 if keys.min() < 0 else None
    return Keyed(keys, lambda rows: values.take(keys[rows]).to_numpy(object).tolist(), absent, is_ordered)


def _by_hashes(column: Any) -> np.ndarray:
    """Several times as fast as Polars' own categories. Should two values share a hash, another seed parts them."""
    for seed in range(_MOST_SEEDS):
        keys, first_rows = numbered(column.hash(seed).to_numpy())
        if column.gather(first_rows).gather(keys.view(np.uint32)).eq_missing(column).all():
            return keys
    raise TypeError(f"Column {column.name!r} holds values of type {column.dtype}, which cannot be told apart")


def _from_polars(series: nw.Series[Any]) -> Keyed:
    import polars as pl

    column = series.to_native()
    if getattr(column.dtype, "time_unit", None) == "ns" and (column.to_physical() % 1000 != 0).any():
        problem = f"Column {column.name!r} has times finer than a microsecond, which would be merged as levels"
        raise ValueError(f"{problem}. Round them, or cast them to integers")
    keys = column.to_physical().fill_null(0).to_numpy() if is_category(series) else _by_hashes(column)

    def argsort_at(rows: np.ndarray) -> np.ndarray:
        cells = column.gather(rows)
        cells = cells.cast(pl.String) if is_category(series) else cells
        return np.arange(len(rows)) if cells.dtype == pl.String and cells.is_sorted() else cells.arg_sort().to_numpy()

    is_ordered = series.dtype == nw.Enum
    return Keyed(keys, functools.partial(_values_at, series), _gaps(series), is_ordered, argsort_at=argsort_at)


def keyed(series: nw.Series[Any]) -> Keyed:
    dtype = series.dtype
    if not len(series) or (absent_rows(series[:1])[0] and absent_rows(series).all()):
        return Keyed(np.zeros(len(series), np.int32), functools.partial(_values_at, series), np.ones(len(series), bool))
    is_whole = dtype == nw.Boolean or (dtype.is_integer() and dtype not in WIDER_THAN_NUMPY)
    if is_whole and (direct := _whole_numbers(series)):
        return direct
    if series.implementation.is_pyarrow():
        return _from_arrow(series.to_native())
    return _from_polars(series) if series.implementation.is_polars() else _from_pandas(series)
