"""Read the arguments of a fit, or of a prediction, where some of them are tables."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from ..core.design import Design, library_of
from ..support.checks import gaps, real_array
from ..support.names import matching
from . import categories
from .audit import Audit, Suspect
from .encoder import Schema
from .evidence import Beside, Rows
from .frames import Frame, is_table
from .leaks import EchoedTarget, RowIndex, may_be_index
from .text import Text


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


def require_same_index(first: Any, first_name: str, second: Any, second_name: str) -> None:
    both_indexed = all(library_of(value) == "pandas" and is_table(value) for value in (first, second))
    if both_indexed and len(first) == len(second) and not first.index.equals(second.index):
        raise ValueError(
            f"The indexes of {first_name} and {second_name} differ, so their rows may not belong together. Align them "
            f"with {second_name}.loc[{first_name}.index], or pair them by position with {second_name}.to_numpy()"
        )


def read_beside(
    X: Any, frame: Frame | None, value: Any, argument: str, expected: list[str] | None
) -> tuple[np.ndarray, list[str], Frame]:
    """y or the weights, given as column names, a series or a table: the numbers, their names and their table."""
    if frame and (names := named_columns(value)):
        source, flat = frame, isinstance(value, str)
    else:
        require_same_index(X, "X", value, argument)
        source = Frame(value, argument)
        flat, names = source.is_series, list(source.columns)
    if expected and len(expected) > 1:
        matches = matching(expected, names)
        if len(matches) < len(set(expected)) or set(names) != set(matches.values()):
            raise ValueError(f"The targets are {expected}, but {argument} has {names}")
        names = [matches[name] for name in expected]
    columns = [source.numbers(name) for name in names]
    return columns[0] if flat else real_array(np.array(columns).T, argument), names, source


def rows_to_fit(
    schema: Schema, frame: Frame, columns: list[str], y: np.ndarray, weights: np.ndarray | None, categorical: Any
) -> Rows:
    skipped = frame.incomplete(columns) | gaps(y, weights) if schema.drop_missing else np.zeros(frame.n_rows, bool)
    n_dropped = int(skipped.sum()) if schema.drop_missing else 0
    declared = categories.declared_levels(categorical)
    if weights is not None and (schema.levels or frame.categorical_columns(columns, declared)):
        skipped |= weights == 0  # such rows must not bring levels of their own
    return Rows(y, weights, skipped, n_dropped)


def learn_columns(
    schema: Schema, frame: Frame, columns: list[str], skipped: Any, categorical: Any
) -> tuple[Schema, dict[str, Text]]:
    """A new schema with the columns of this table, and those that are plain text."""
    levels, texts = frame.levels(columns, categories.declared_levels(categorical), skipped)
    schema = schema._replace(n_inputs=len(columns), columns=columns, levels=levels)
    if schema.features:
        numeric = (name for name in columns if name not in levels)
        schema = schema.with_booleans([name for name in numeric if categories.holds_booleans(frame[name])])
    return schema, texts


def _echoed_targets(
    frame: Frame, inputs: list[str], target: Beside, y: np.ndarray, row: int
) -> dict[Hashable, Suspect]:
    """The inputs that a target follows. `row` is one that counts."""
    found: dict[Hashable, Suspect | None] = {}
    for t, values in enumerate(y.T):
        label = target.source[target.names[t]].name if target.names else None
        if label and isinstance(label, str):
            if label in inputs:
                found[t, label] = EchoedTarget.by_name(label, frame.numbers(label), values)
        elif len(frame.columns) > 1:
            for name in inputs:
                if frame.numbers(name)[row] == values[row]:
                    found[t, name] = EchoedTarget.by_value(name, frame.numbers(name), values)
    return {key: suspect for key, suspect in found.items() if suspect}


def audit_table(
    schema: Schema, frame: Frame, columns: list[str], target: Beside, weight: Beside | None, rows: Rows
) -> Audit:
    row = rows.first_used()
    if row is None:
        counts = {repr(name): int(frame.incomplete([name]).sum()) for name in columns}
        return rows.audit_of_none(counts, target, weight)
    numeric = [name for name in columns if name not in (schema.levels or ())]
    suspects = rows.large_integers(frame.large_columns(numeric, row), target, row)
    if not frame.is_series:  # which the caller chose by hand
        suspects |= {name: RowIndex.of(name, frame.numbers(name)) for name in filter(may_be_index, numeric)}
        if target.source is not frame:
            coded = [name for name in schema.levels or () if frame[name].dtype.is_numeric()]
            suspects |= _echoed_targets(frame, numeric + coded, target, rows.y, row)
    return Audit(frame.n_rows, rows.n_dropped, suspects)


def is_one_row(schema: Schema, X: Any) -> bool:
    """Whether a table is a series that stands for a row, not a column."""
    if hasattr(X, "columns"):
        return False
    labelled = library_of(X) == "pandas" and X.index.dtype.kind == "O" and (schema.columns or ["x0"])[0] in X.index
    return schema.n_inputs > 1 or labelled


def prediction_design(schema: Schema, X: Any) -> tuple[Design, np.ndarray]:
    """The design, matched by name if the fit has names, and which rows it leaves out as incomplete."""
    frame = Frame(X, unnamed=(schema.columns or ["x0"])[0], expected=schema.columns)
    names = schema.ordered_columns() if schema.columns else input_columns(frame, None, None)
    skipped = frame.incomplete(names) if schema.drop_missing else np.zeros(frame.n_rows, bool)
    return frame.design(schema, names, skipped), skipped
