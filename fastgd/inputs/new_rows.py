"""Read the rows that a fit is to predict."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.design import Design, library_of
from ..support.checks import masked_as_nan, positive_weights, real_array, require_finite
from .beside import named_columns, read_beside
from .encoder import Encoder
from .foreign import as_native, is_table
from .from_array import ArrayInputs
from .from_dict import DictColumns
from .named import NamedColumns, design_of
from .reading import in_memory, table_of

_UNIT_WEIGHT = np.ones(1)


class NewRows(NamedTuple):
    """The design of those rows that are not `skipped`, and their weights. `is_single` says that X was one row."""

    design: Design
    weights: np.ndarray
    skipped: np.ndarray | None
    is_single: bool

    def shaped(self, values: np.ndarray, flat: bool) -> Any:
        """Values for the rows of the design, in the shape that the caller's X and y call for."""
        if self.skipped is not None:
            values, known = np.full((len(self.skipped), values.shape[1]), np.nan), values
            values[~self.skipped] = known
        values = values[:, 0] if flat else values
        return values[0] if self.is_single else values


def _is_one_row(encoder: Encoder, table: Any) -> bool:
    """Whether a table is a series that stands for a row, not a column."""
    if hasattr(type(table), "columns"):
        return False
    is_labelled = library_of(table) == "pandas" and table.index.dtype.kind == "O"
    names = encoder.table_columns() or encoder.input_names()
    return len(names) > 1 or (is_labelled and names[0] in table.index)


def _as_rows(encoder: Encoder, X: Any) -> tuple[Any, bool]:
    """X as a table or a matrix, and whether it was a single row."""
    X = as_native(X, "X")
    if is_table(X):
        if not _is_one_row(encoder, X):
            return X, False
        return X.to_frame().T.infer_objects() if library_of(X) == "pandas" else np.asarray(X)[None], True
    encoder.require_no_levels()
    if library_of(X) != "scipy":
        X = real_array(masked_as_nan(X, "X") if encoder.drop_missing else X, "X")
    is_single = X.ndim == 0 or (X.ndim == 1 and encoder.n_inputs > 1)
    return X.reshape((1, -1)) if is_single else X, is_single


def _weights(X: Any, table: Any, value: Any, drop_missing: bool) -> np.ndarray:
    """By the rules of a fit. Where incomplete rows are dropped, a missing one is NaN."""
    value = as_native(in_memory(value)[0], "sample_weight")
    weights = read_beside(X, table, value, "sample_weight", drop_missing).values
    if not drop_missing:
        require_finite(np.atleast_1d(weights), "sample_weight")
    return weights[:, 0] if weights.shape[1:] == (1,) else weights


def _named(encoder: Encoder, X: Any) -> tuple[NamedColumns | None, list[str]]:
    """X as a table, if it is one, and its inputs in the order of the design."""
    columns = encoder.table_columns()
    table = None if type(X) is np.ndarray else table_of(X, columns, (columns or ["x0"])[0])
    if table is None:
        return None, []
    from .from_table import input_columns

    table.require(columns or ())
    return table, encoder.ordered_columns() if encoder.columns else input_columns(table, ())


def read_new_rows(encoder: Encoder, X: Any, sample_weight: Any = None, unseen: str = "raise") -> NewRows:
    table: NamedColumns | None
    if type(X) is not np.ndarray and isinstance(X, Mapping) and library_of(X) != "scipy":
        encoder = encoder._replace(columns=encoder.input_names())
        table = DictColumns(X, (encoder.table_columns() or []) + named_columns(sample_weight))
        X, is_single, names = table.indexed, table.is_single, encoder.ordered_columns()
    else:
        X, is_single = _as_rows(encoder, X)
        table, names = _named(encoder, X)
    skipped = None
    if table:
        if encoder.drop_missing and (incomplete := table.incomplete(encoder.table_columns() or names)).any():
            skipped = incomplete
        n_rows = table.n_rows
        if encoder.formula:
            from .formula.inputs import new_design

            design, skipped = new_design(encoder, table, skipped, unseen)
        else:
            design = design_of(table, names, encoder, skipped, allow_unseen=unseen != "raise")
    else:
        array = ArrayInputs(X, encoder.drop_missing)
        if encoder.drop_missing and (incomplete := array.incomplete()).any():
            skipped = incomplete
        n_rows, design = array.n_rows, array.design(encoder, skipped, ())
    weights = _UNIT_WEIGHT
    if sample_weight is not None:
        weights = positive_weights(_weights(X, table, sample_weight, encoder.drop_missing), n_rows)
        weights = weights if skipped is None else weights[~skipped]
    return NewRows(encoder.mapped(design), weights, skipped, is_single)
