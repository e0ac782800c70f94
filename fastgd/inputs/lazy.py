"""Work on Dask collections without losing track of their rows."""

import re
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.core import istask
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias

_REORDERING_TASK = re.compile(r"((disk|p2p|task|simple)shuffle|hashjoinp2p|broadcastjoin)-")

ONE_FRAME_REMEDY = 'Keep them in one data frame and name the target and the weights, as in fit(frame, "y")'


def map_rows(function: Callable[[Any], np.ndarray], X: Any, trailing: tuple[int, ...]) -> Any:
    """A Dask array of `function(chunk)`, which gives shape `trailing` for each row."""
    meta = np.empty((0, *trailing))
    if not isinstance(X, da.Array):
        return (X.to_frame() if X.ndim == 1 else X).map_partitions(function, meta=meta)
    X = (X[:, None] if X.ndim == 1 else X).rechunk({1: -1})
    return X.map_blocks(function, chunks=(X.chunks[0], *trailing), drop_axis=() if trailing else 1, meta=meta)


def _is_pending(task: Any) -> bool:
    """A persisted result keeps its task's name, but holds data or points to them."""
    return istask(task) and not isinstance(task, Alias)


def _shuffles(rows: Any) -> set[str]:
    """The names of the shuffles and joins that are still to run before these rows exist."""
    if not dask.is_dask_collection(rows):
        return set()
    graph = rows.__dask_graph__()
    is_layered = isinstance(graph, HighLevelGraph)
    layers = [layer for layer in graph.layers.values() if layer.is_materialized()] if is_layered else [graph]
    return {
        key[0]
        for layer in layers
        for key, task in layer.items()
        if isinstance(key, tuple) and _REORDERING_TASK.match(str(key[0])) and _is_pending(task)
    }


def _is_frame(value: Any) -> bool:
    return dask.is_dask_collection(value) and hasattr(value, "map_partitions")


def _has_rows(value: Any) -> bool:
    """Not so for None, a scalar or column names."""
    is_names = isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
    return not is_names and np.ndim(value) > 0


def require_one_order(X: Any, *others: Any) -> None:
    """A shuffle orders its rows anew on every run, so arguments line up only if they come from the very same one."""
    if any(_shuffles(value) != _shuffles(X) for value in others if _has_rows(value)):
        raise ValueError(
            "X, y and the weights do not come from the same run of a Dask shuffle, sort or merge, so their rows may "
            f"not line up. {ONE_FRAME_REMEDY}, or persist() the frame before taking its columns"
        )


def computed_together(*values: Any) -> tuple[Any, ...]:
    """X, y and the weights in memory, for a caller that has no chunked route."""
    if any(isinstance(value, da.Array) for value in values):
        # Frames beside arrays are optimised one by one, which can give each a shuffle of its own.
        values = tuple(value.optimize() if _is_frame(value) else value for value in values)
    require_one_order(*values)
    return dask.compute(*values, traverse=False)
