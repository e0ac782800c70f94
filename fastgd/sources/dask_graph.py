"""Run a task on each chunk of a Dask array or data frame, and merge the results in a tree."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import dask
import dask.array as da
import numpy as np

from ..core.design import library_of
from ..errors import BadRowError, Message, OptionName
from ..inputs.beside import named_columns
from ..inputs.lazy import ONE_FRAME_REMEDY, require_one_order
from ..inputs.reading import Data
from ..support.checks import real_array
from ..support.progress import showing
from ..support.threads import single_thread

_FAN_IN = 8


def _boxed(task: Callable[..., Any], X: Any, y: Any, weights: Any) -> np.ndarray:
    """A task's result as a block of one object. Dask fills the cores, so the task keeps to its thread."""
    box = np.empty(1, dtype=object)
    try:
        with single_thread(), showing(False):
            box[0] = task(Data(X, y, weights))
    except BadRowError as error:
        raise ValueError(f"{error.before}{error.row} of a chunk{error.after}") from None
    return box


def _keeping_partitions() -> Any:
    """Dask joins Parquet partitions by how many of their columns are read, which would differ between X and y."""
    return dask.config.set({"optimization.tune.active": False})


def _as_array(table: Any, X: da.Array) -> da.Array:
    """A Dask series or frame as an array that can be cut like X."""
    sizes_known = bool(np.isfinite(X.shape[0]))
    if not sizes_known and (array := table.to_dask_array()).numblocks[0] == X.numblocks[0]:
        return array  # Dask joined the partitions of both alike
    with _keeping_partitions():
        return table.to_dask_array(lengths=sizes_known or None)


def _like_rows_of(X: da.Array, value: Any, name: str) -> Any:
    if isinstance(value, str):
        raise TypeError(f"{name} is the column name {value!r:.60}, but X is not a data frame")
    if library_of(value) != "dask":
        value = value if isinstance(value, np.ndarray) else real_array(value, name)  # each chunk judges its own
        return da.from_array(value, name=False) if value.ndim else value.item()
    return value if isinstance(value, da.Array) else _as_array(value, X)


def _array_blocks(task: Callable[..., Any], X: da.Array, y: Any, weights: Any) -> Any:
    arguments: list[Any] = []
    for name, value, columns in (("X", X, "j"), ("y", y, "k"), ("sample_weight", weights, "l")):
        value = None if value is None else _like_rows_of(X, value, name)
        if not isinstance(value, da.Array):
            arguments += [value, None]
            continue
        if value is not X:
            require_one_order(X, value)
        if value.ndim not in (1, 2):
            raise ValueError(f"{name} must have 1 or 2 dimensions, but has shape {value.shape}")
        if np.isfinite(X.shape[0] + value.shape[0]):
            if len(value) != len(X):
                raise ValueError(f"X has {len(X)} rows, but {name} has {len(value)}")
            value = value.rechunk({0: X.chunks[0]})
        elif value.numblocks[0] != X.numblocks[0]:
            raise ValueError(
                f"X and {name} have different chunks of unknown size. {ONE_FRAME_REMEDY}, "
                "or call compute_chunk_sizes() on them"
            )
        arguments += [value, "i" + columns[: value.ndim - 1]]
    meta = np.empty(0, dtype=object)
    boxed = functools.partial(_boxed, task)
    options = {"concatenate": True, "align_arrays": False, "adjust_chunks": {"i": 1}, "meta": meta}
    return da.blockwise(boxed, "i", *arguments, **options).to_delayed()


def _boxed_partition(X: Any, y: Any, weights: Any, task: Callable[..., Any]) -> Any:
    import pandas as pd

    return pd.Series(_boxed(task, X, y, weights), dtype=object)


def _frame_blocks(task: Callable[..., Any], X: Any, y: Any, weights: Any) -> Any:
    import dask.dataframe as dd
    from dask.dataframe.dask_expr import new_collection

    for name, value in (("y", y), ("sample_weight", weights)):
        alike = isinstance(value, dd.Series | dd.DataFrame) and value.npartitions == X.npartitions
        if not (alike or value is None or named_columns(value)):
            raise TypeError(
                f"With a Dask data frame, {name} must be a column name, or a Dask series partitioned like X. "
                f"{ONE_FRAME_REMEDY}"
            )
    options = {"meta": (None, object), "enforce_metadata": False, "transform_divisions": False}
    blocks = dd.map_partitions(_boxed_partition, X, y, weights, task=task, align_dataframes=False, **options)
    with _keeping_partitions():
        # The arguments as they will run: Dask rewrites a shuffle to carry only the columns that are used.
        require_one_order(*map(new_collection, blocks.optimize(fuse=False).expr.dependencies()))
        return blocks.to_delayed()


def _with_labels(task: Callable[[Data], Any], labels: Mapping[str, Any], chunk: Data) -> Any:
    return task(chunk._replace(labels=labels))


def _unboxed(box: Any) -> Any:
    return next(iter(box))


def for_each_chunk(task: Callable[..., Any], data: Data) -> list[Any]:
    """`task(chunk)` for each chunk, in one graph, so that what X and y share is read once."""
    for option, value in data.labels.items():
        if isinstance(data.X, da.Array) or not named_columns(value):
            raise TypeError(Message("With Dask, ", OptionName(option), " must name columns of a data frame"))
    task = functools.partial(_with_labels, task, data.labels) if data.labels else task
    blocks = (_array_blocks if isinstance(data.X, da.Array) else _frame_blocks)(task, data.X, data.y, data.weights)
    return [dask.delayed(_unboxed)(block) for block in blocks]


def _itself(chunk: Data) -> Data:
    return chunk


def _on_chunk(task: Callable[[Data], Any], chunk: Data) -> Any:
    return _unboxed(_boxed(functools.partial(_with_labels, task, chunk.labels), chunk.X, chunk.y, chunk.weights))


def for_each_chunk_its_own(tasks: list[Callable[[Data], Any]], data: Data) -> list[Any]:
    """`for_each_chunk`, with a task for each."""
    chunks = zip(tasks, for_each_chunk(_itself, data), strict=True)
    return [dask.delayed(functools.partial(_on_chunk, task))(chunk) for task, chunk in chunks]


def merged(merge: Callable[[Any, Any], Any], parts: list[Any]) -> Any:
    """Compute the parts and merge them, a few at a time, so that only one result comes back."""
    while len(parts) > 1:
        parts = [dask.delayed(functools.reduce)(merge, parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)]
    return parts[0].compute()
