"""Take a table of plain numbers in one piece. Column by column, its library's overhead would outweigh the fit."""

from typing import Any

import numpy as np

from ..core.design import library_of
from .integers import LARGE

_MOST_ROWS = 16_000  # beyond, a copy costs more than that overhead
_NUMPY_TYPES = frozenset(map(np.dtype, ("f8", "i8", "i4", "i2", "i1")))


def _is_one_block(table: Any) -> bool:
    """pandas hands out its own memory read-only, and a copy writable."""
    return not table.iloc[:1].to_numpy(np.float64).flags.writeable


def _from_pandas(table: Any) -> np.ndarray | None:
    dtypes = [table.dtype] if table.ndim == 1 else table.dtypes.to_numpy()
    if not _NUMPY_TYPES.issuperset(dtypes) or (len(table) > _MOST_ROWS and not _is_one_block(table)):
        return None
    matrix = table.to_numpy(np.float64)
    return matrix[:, None] if table.ndim == 1 else matrix


def _from_polars(table: Any) -> np.ndarray | None:
    import polars as pl

    is_plain = isinstance(table, pl.DataFrame) and {pl.Float64, pl.Int64, pl.Int32}.issuperset(table.dtypes)
    return table.to_numpy().astype(np.float64, copy=False) if is_plain and len(table) <= _MOST_ROWS else None


def plain_numbers(table: Any) -> np.ndarray | None:
    """A float64 matrix, with NaN for gaps, if that is cheap and loses nothing that a fit would judge."""
    read = {"pandas": _from_pandas, "polars": _from_polars}.get(library_of(table))
    matrix = read(table) if read else None
    return matrix if matrix is not None and matrix.size and abs(matrix[0]).max() < LARGE else None
