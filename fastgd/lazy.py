"""Apply a function of rows to a Dask collection without computing it."""

from collections.abc import Callable
from typing import Any

import numpy as np


def map_rows(function: Callable[[Any], np.ndarray], X: Any, trailing: tuple[int, ...]) -> Any:
    """A Dask array of `function(chunk)`, which gives shape `trailing` for each row."""
    import dask.array as da

    meta = np.empty((0, *trailing))
    if not isinstance(X, da.Array):
        return (X.to_frame() if X.ndim == 1 else X).map_partitions(function, meta=meta)
    X = (X[:, None] if X.ndim == 1 else X).rechunk({1: -1})
    return X.map_blocks(function, chunks=(X.chunks[0], *trailing), drop_axis=() if trailing else 1, meta=meta)
