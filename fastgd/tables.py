"""Read the arguments of a fit, or of a prediction, where some of them are tables."""

import re
from typing import Any

import numpy as np

from .categories import declared_levels
from .checks import gaps, real_array
from .design import Design, library_of
from .frames import Frame, is_table
from .schema import Schema


def named_columns(value: Any) -> list[str]:
    """The column names that an argument gives, if it is a name or a list of names."""
    if isinstance(value, str):
        return [value]
    is_names = isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
    return list(value) if is_names else []


def input_columns(frame: Frame, y: Any, weights: Any) -> list[str]:
    """All but the targets, the weights and the row index that Arrow keeps of a pandas frame."""
    taken = named_columns(y) + named_columns(weights)
    return [name for name in frame.columns if name not in taken and not re.fullmatch(r"__index_level_\d+__", name)]


def read_beside(
    X: Any, frame: Frame | None, value: Any, argument: str, expected: list[str] | None = None
) -> tuple[np.ndarray, list[str] | None]:
    """y or the weights, given as column names, a series, a table or an array; and their names if any."""
    if frame and (names := named_columns(value)):
        source, flat = frame, isinstance(value, str)
    elif is_table(value):
        if library_of(X) == library_of(value) == "pandas" and len(X) == len(value) and not X.index.equals(value.index):
            raise ValueError(
                f"The indexes of X and {argument} differ, so their rows may not belong together. Align them with "
                f"{argument}.loc[X.index], or pair them by position with {argument}.to_numpy()"
            )
        source = Frame(value, argument)
        flat, names = source.is_series, list(source.columns)
    else:
        return real_array(value, argument), None
    if expected and len(expected) > 1:
        if set(names) != set(expected):
            raise ValueError(f"The targets are {expected}, but {argument} has {names}")
        names = expected
    columns = [source.numbers(name) for name in names]
    return columns[0] if flat else real_array(np.array(columns).T, argument), names


def training_design(
    schema: Schema, frame: Frame, columns: list[str], y: np.ndarray, weights: np.ndarray | None, categorical: Any
) -> tuple[Schema, Design, np.ndarray, int]:
    """The schema with its levels, the design, which rows it leaves out, and how many of those were incomplete."""
    skipped = frame.incomplete(columns) | gaps(y, weights) if schema.drop_missing else np.zeros(frame.n_rows, bool)
    n_dropped = int(skipped.sum()) if schema.drop_missing else 0
    declared = declared_levels(categorical)
    if weights is not None and (schema.levels or frame.categorical_columns(columns, declared)):
        skipped |= weights == 0  # such rows must not bring levels of their own
    if schema.is_new:
        schema = schema._replace(
            n_inputs=len(columns), columns=columns, levels=frame.levels(columns, declared, skipped)
        )
    return (
        schema,
        frame.design(schema, schema.ordered_columns() if schema.columns else columns, skipped),
        skipped,
        n_dropped,
    )


def is_one_row(schema: Schema, X: Any) -> bool:
    """Whether a table is a series that stands for a row, not a column."""
    if hasattr(X, "columns"):
        return False
    labelled = library_of(X) == "pandas" and X.index.dtype.kind == "O" and (schema.columns or ["x0"])[0] in X.index
    return schema.n_inputs > 1 or labelled


def prediction_design(schema: Schema, X: Any) -> tuple[Design, np.ndarray]:
    """The design, matched by name if the fit has names, and which rows it leaves out as incomplete."""
    frame = Frame(X, unnamed=(schema.columns or ["x0"])[0])
    names = schema.ordered_columns() if schema.columns else input_columns(frame, None, None)
    skipped = frame.incomplete(names) if schema.drop_missing else np.zeros(frame.n_rows, bool)
    return frame.design(schema, names, skipped), skipped
