"""Read the caller's X, y and weights: as a problem to fit, or as rows to predict."""

from typing import Any

import numpy as np

from .checks import choice, real_array
from .design import Dense, Design, as_design, library_of
from .errors import BadRowError
from .features import FeatureMap
from .problem import Problem
from .schema import Schema


def _is_table(value: Any) -> bool:
    if type(value) is np.ndarray or library_of(value) not in ("pandas", "polars", "pyarrow"):
        return False
    from .frames import is_table

    return is_table(value)


def _checked_shapes(n_rows: int, y: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """y as a matrix and the weights as a vector."""
    if y.ndim not in (1, 2) or y.shape[1:] == (0,):
        raise ValueError(f"y must be a vector, or a matrix with a column for each target, but has shape {y.shape}")
    if len(y) != n_rows:
        hint = ". If X came from transform(x), which reads a 1-D array as one sample, use transform(x[:, None])"
        raise ValueError(f"X has {n_rows} rows, but y has {len(y)}{hint if n_rows % max(len(y), 1) < 2 else ''}")
    if weights is not None:
        if weights.shape not in ((), (n_rows,), (n_rows, 1)):
            raise ValueError(
                f"sample_weight must have one value for each of the {n_rows} rows, not shape {weights.shape}"
            )
        weights = np.broadcast_to(weights.reshape(-1), n_rows)
    return y[:, None] if y.ndim == 1 else y, weights


def _gaps(*arrays: np.ndarray | None) -> np.ndarray:
    """The rows in which any of these arrays has NaN."""
    present = [array for array in arrays if array is not None]
    return np.any([np.isnan(array).any(axis=tuple(range(1, array.ndim))) for array in present], axis=0)


def _without_gaps(design: Design, *others: np.ndarray | None) -> tuple[Design, np.ndarray]:
    if not isinstance(design, Dense):
        raise ValueError('missing="drop" needs a table or a dense array, but X is sparse')
    skipped = _gaps(*design.parts, *others)
    return as_design(design.parts[0][~skipped]) if skipped.any() else design, skipped


def _require_width(schema: Schema, design: Design, is_table: bool) -> None:
    if schema.levels and not is_table:
        raise ValueError(
            f"The fit has categorical columns, so X must be a table with {', '.join(map(repr, schema.levels))}"
        )
    if not schema.levels and design.shape[1] != schema.n_inputs:
        raise ValueError(f"X has {design.shape[1]} columns, but the fit was made with {schema.n_inputs}")


def new_schema(features: Any, missing: Any) -> Schema:
    """A schema that has seen no data yet."""
    if features is not None and not isinstance(features, FeatureMap):
        raise TypeError(f"features must be a Polynomial or a GaussianBasis, not {features!r:.60}")
    return Schema(-1, True, features, missing != "raise" and choice(missing, "missing", ("raise", "drop")) == "drop")


def read_problem(
    schema: Schema, X: Any, y: Any, weights: Any, categorical: Any = None, progress: bool | None = False
) -> tuple[Schema, Problem, int]:
    """The schema, learnt from the data if it is new; the problem, which may be empty; and the rows dropped."""
    is_new = schema.n_inputs < 0
    if _is_table(X) or _is_table(y) or (weights is not None and _is_table(weights)):
        from .categories import declared_levels
        from .frames import Frame, named_columns, read_beside

        frame = Frame(X) if _is_table(X) else None
        taken = (named_columns(y) or []) + (named_columns(weights) or [])
        y, targets = read_beside(X, frame, y, "y")
        weights, weight_names = (None, None) if weights is None else read_beside(X, frame, weights, "sample_weight")
    else:
        if isinstance(y, str):
            raise TypeError(f"y is the column name {y!r:.60}, but X is not a data frame")
        frame, targets, weight_names = None, None, None
        y, weights = real_array(y, "y"), None if weights is None else real_array(weights, "sample_weight")

    flat, skipped = y.ndim == 1, None
    design: Design
    if frame is None:
        if categorical is not None and is_new:
            raise ValueError("categorical= names columns, so X must be a data frame")
        design = as_design(X)
        y, weights = _checked_shapes(design.shape[0], y, weights)
        if schema.drop_missing:
            design, skipped = _without_gaps(design, y, weights)
        if is_new:
            schema = Schema(design.shape[1], flat, schema.features, schema.drop_missing, targets=targets)
    else:
        y, weights = _checked_shapes(frame.n_rows, y, weights)
        columns = schema.columns or [name for name in frame.columns if name not in taken]
        skipped = frame.incomplete(columns) | _gaps(y, weights) if schema.drop_missing else None
        if is_new:
            ignored = np.zeros(frame.n_rows, dtype=bool) if skipped is None else skipped
            levels = frame.levels(columns, declared_levels(categorical), ignored)
            schema = Schema(len(columns), flat, schema.features, schema.drop_missing, columns, levels, targets)
        design = frame.design(schema, schema.ordered_columns() if schema.columns else columns, skipped)
    if not is_new:
        _require_width(schema, design, frame is not None)
    if schema.n_inputs == 0:
        raise ValueError("X has no columns")

    n_dropped = 0 if skipped is None else int(skipped.sum())
    if skipped is not None and n_dropped:
        y, weights = y[~skipped], None if weights is None else weights[~skipped]
    if targets or weight_names:
        beside = [*zip(targets or (), y.T, strict=False), *zip(weight_names or (), [weights], strict=False)]
        design.named = [*design.named, *beside]
    return schema, Problem(schema.mapped(design), y, weights, progress), n_dropped


def read_rows(schema: Schema, X: Any) -> tuple[Design, np.ndarray | None, bool]:
    """The design of rows to predict; which rows were skipped for a missing value; and if X was a single row."""
    skipped, single = None, False
    if is_table := _is_table(X):
        from .frames import Frame

        if not hasattr(X, "columns") and schema.n_inputs > 1:  # a series is one row, named by its index if any
            single = True
            X = X.to_frame().T.infer_objects() if library_of(X) == "pandas" else np.asarray(X)[None]
            is_table = _is_table(X)
    if is_table:
        frame = Frame(X)
        if not hasattr(X, "columns") and schema.columns:
            frame.alias(schema.columns[0])
        names = schema.ordered_columns() if schema.columns else list(frame.columns)
        skipped = frame.incomplete(names) if schema.drop_missing else None
        design = frame.design(schema, names, skipped)
    else:
        if library_of(X) != "scipy" and not schema.levels:
            X = real_array(X, "X")
        if isinstance(X, np.ndarray | np.generic) or library_of(X) == "scipy":
            single = single or X.ndim == 0 or (X.ndim == 1 and schema.n_inputs > 1)
            X = X.reshape((1, -1)) if single else X
        design = Dense([], 0) if schema.levels else as_design(X)
        if schema.drop_missing and not schema.levels:
            design, skipped = _without_gaps(design)
    _require_width(schema, design, is_table)
    return schema.mapped(design), skipped, single


def require_finite_result(result: np.ndarray, design: Design) -> None:
    """Bad input shows in the product, so X is searched only then."""
    if not np.isfinite(result).all():
        design.require_finite()
        raise BadRowError("The prediction overflows float64 at row ", np.argwhere(~np.isfinite(result))[0, 0])
