"""From the caller's array-like to a design."""

import functools
from typing import Any

import numpy as np

from ...support.checks import real_matrix
from .base import Dense
from .sparse import Sparse


def library_of(value: Any) -> str:
    """The package that a value's class, or its nearest foreign base, comes from. It imports nothing."""
    own: Any = type(value)
    return _library_of(own)


@functools.lru_cache(maxsize=256)
def _library_of(own: Any) -> str:
    roots = (kind.__module__.partition(".")[0] for kind in own.__mro__)
    return next((root for root in roots if root in ("scipy", "pandas", "polars", "pyarrow", "dask")), "")


def original_cells(value: Any, columns: Any = slice(None)) -> np.ndarray:
    """Columns of an array-like, in the types that it has before it is rounded to floats."""
    if library_of(value) == "scipy":
        return value.reshape((value.shape[0], -1)).tocsr()[:, columns].toarray()
    cells = np.asarray(value, dtype=None if isinstance(value, np.ndarray) else object)
    return (cells[:, None] if cells.ndim == 1 else cells)[:, columns]


def as_design(X: Any) -> Dense | Sparse:
    """Wrap an array, a list or a sparse matrix. A vector is one column."""
    if type(X) is not np.ndarray and library_of(X) == "scipy":
        return Sparse(X)
    matrix = real_matrix(X, "X")
    return Dense([matrix], len(matrix))
