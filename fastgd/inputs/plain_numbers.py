"""Take a short table of plain numbers in one piece. Column by column, its library's overhead would outweigh the fit."""

from typing import Any

import numpy as np

from ..core.design import library_of
from .integers import LARGE

_MOST_ROWS = 4000  # beyond, a copy costs more than that overhead
_NUMPY_TYPES = frozenset(map(np.dtype, ("f8", "i8", "i4", "i2", "i1")))


def _from_pandas(table: Any) -> np.ndarray | None:
    if table.ndim == 1:
        return table.to_numpy(np.float64)[:, None] if table.dtype in _NUMPY_TYPES else None
    return table.to_numpy(np.float64) if _NUMPY_TYPES.issuperset(table.dtypes.to_numpy()) else None


def _from_polars(table: Any) -> np.ndarray | None:
    import polars as pl

    is_plain = isinstance(table, pl.DataFrame) and {pl.Float64, pl.Int64, pl.Int32}.issuperset(table.dtypes)
    return table.to_numpy().astype(np.float64, copy=False) if is_plain else None


def plain_numbers(table: Any) -> np.ndarray | None:
    """A float64 matrix, with NaN for gaps, if that loses nothing that a fit would judge."""
    read = {"pandas": _from_pandas, "polars": _from_polars}.get(library_of(table))
    if read is None or not 0 < len(table) <= _MOST_ROWS:
        return None
    matrix = read(table)
    return matrix if matrix is not None and matrix.size and abs(matrix[0]).max() < LARGE else None
