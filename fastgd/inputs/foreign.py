"""Bring whatever has column names into a table that is read by name, or refuse it."""

from typing import Any

import numpy as np

from ..core.design import library_of

_SIGNS_OF_NAMES = "columns", "column_names", "colnames", "_fields", "keys"
_IS_TABLE: dict[type, bool] = {}  # asking narwhals takes longer than a small fit


def _has_names(value: Any) -> bool:
    return any(hasattr(value, sign) for sign in _SIGNS_OF_NAMES) or bool(
        getattr(getattr(value, "dtype", None), "names", None)
    )


def is_table(value: Any) -> bool:
    """Tables are read through narwhals, which a fit of arrays should not wait for. So its users are imported late."""
    if type(value) is np.ndarray or library_of(value) not in ("pandas", "polars", "pyarrow"):
        return False
    if type(value) not in _IS_TABLE:
        import narwhals as nw

        _IS_TABLE[type(value)] = nw.from_native(value, allow_series=True, pass_through=True) is not value
    return _IS_TABLE[type(value)]


def _arrow_table(value: Any) -> Any:
    import pyarrow as pa

    return pa.table(value)


def _model_matrix(matrix: Any, names: Any) -> Any:
    """formulaic and patsy keep the names of an array's columns beside it."""
    if not (isinstance(matrix, np.ndarray) and matrix.ndim == 2 and names):
        return matrix
    import pandas as pd

    return pd.DataFrame(np.asarray(matrix), columns=list(names), copy=False)


def as_native(value: Any, name: str) -> Any:
    """A pandas, Polars or Arrow table for anything that names its columns. Other values pass unchanged."""
    if value is None or type(value) is np.ndarray:
        return value
    if library := library_of(value):
        is_batches = library == "pyarrow" and type(value).__name__.startswith("RecordBatch")
        return _arrow_table(value) if is_batches else value
    if hasattr(value, "model_spec") and hasattr(value, "__wrapped__"):
        return as_native(_model_matrix(value.__wrapped__, value.model_spec.column_names), name)
    if hasattr(value, "design_info"):
        return _model_matrix(value, value.design_info.column_names)
    if hasattr(value, "to_native"):  # narwhals
        return as_native(value.to_native(), name)
    if hasattr(value, "to_pandas"):
        return value.to_pandas()
    if hasattr(value, "__arrow_c_stream__"):
        return _arrow_table(value)
    first_row = value[0] if isinstance(value, list | tuple) and value else None
    if _has_names(value) or _has_names(first_row):
        raise TypeError(
            f"{name} is a {type(value).__name__} with names, which cannot be matched. Convert it to a pandas, Polars "
            "or Arrow table, or to a plain array to pair its columns by position"
        )
    return value
